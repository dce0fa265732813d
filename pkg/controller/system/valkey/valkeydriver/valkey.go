// Package valkeydriver drives Valkey or Redis, either with a Sentinel beside each server, or in cluster mode.
package valkeydriver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

type valkey struct {
	spec   *v1alpha1.ValkeyDriver
	access driver.Access
}

// Kind makes the driver.
var Kind = driver.Kind{
	New: func(c driver.Config) (driver.Driver, error) { return valkey{c.Spec.Valkey, c.Access}, nil },
}

// Do has nothing to do for a join, since a new server follows the primary, and the Sentinels
// find it there. Nor has it for a leave, until the pod is gone.
func (v valkey) Do(ctx context.Context, call driver.Call, members []driver.Peer) error {
	switch call.Verb {
	case driver.HandOff:
		return v.handOff(ctx, call.Via, members)
	case driver.AfterRemoval:
		return v.forget(ctx, members)
	default:
		return nil
	}
}

// forget has the Sentinels forget a member that is gone. A Sentinel that is reset knows
// no other for some seconds, so each waits until the last has found the rest again.
func (v valkey) forget(ctx context.Context, members []driver.Peer) error {
	members = slices.DeleteFunc(slices.Clone(members), func(peer driver.Peer) bool { return peer.Phase.Outbound() })
	answers := driver.AskEach(ctx, members, driver.Timeout, v.ask)
	named := namesOf(members, answers)
	isGone := func(r instance) bool { return r.down() && !named.isMember(r) }
	var stale *driver.Answer[state]
	for _, answer := range answers {
		known := answer.Value.primary
		others := len(members) - 1
		switch {
		case answer.Err != nil:
			return fmt.Errorf("%s: %w", answer.Name, answer.Err)
		case known.Sentinels < others || known.Replicas < others:
			return fmt.Errorf("the Sentinel of %s has yet to find the other members", answer.Name)
		case known.Sentinels > others || slices.ContainsFunc(answer.Value.replicas, isGone):
			stale = cmp.Or(stale, answer)
		}
	}
	if stale == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, driver.Timeout)
	defer cancel()
	pattern := literally.Replace(stale.Value.primary.Name)
	if _, err := v.sentinel(ctx, stale.Peer).do("SENTINEL", "RESET", pattern); err != nil {
		return err
	}
	return fmt.Errorf("the Sentinel of %s has been reset, and has yet to find the other members", stale.Name)
}

// literally keeps a name from being read as a pattern.
var literally = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
