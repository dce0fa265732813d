package main

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"sync/atomic"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober"
	"quorate.dev/quorate/pkg/controller/system/prober/probe"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// probeDrivers returns the first driver that sees the members.
// With none it returns nil, and notes why the likeliest does not.
func (g *guarding) probeDrivers(ctx context.Context) *v1alpha1.MembershipSpec {
	members := member.Take(g.facts)
	var forwarded atomic.Bool
	dial := func(ctx context.Context, peer driver.Peer, port int32) (net.Conn, error) {
		conn, err := g.forward(ctx, g.n.Name, peer, port)
		if err == nil {
			forwarded.Store(true)
		}
		return conn, err
	}
	for _, candidate := range g.drivers {
		set := profiles.Defaulted(g.with(&candidate).AsSet())
		run := probe.Live{Members: members.Asked(), Dial: dial}
		run.Namespace = g.n.Name
		run.Spec = &set.Spec.Membership
		run.Exec = prober.ExecThrough(g.n.Config, g.n.Kube)
		var result probe.Result
		var err error
		run.Access, _, err = prober.ReadAccess(ctx, g.n.Kube.CoreV1().Secrets(g.n.Name), run.Spec)
		asked := err == nil
		if asked {
			result, err = run.Run(ctx)
		}
		if err == nil {
			err = seesMembers(result, set, members)
		}
		if err == nil && g.Connection.NotRun {
			err = seesNoFault(result)
		}
		if err == nil {
			g.seen = &result
			g.blind = ""
			return &candidate
		}
		g.blind = cmp.Or(g.blind, err.Error())
		// Other credentials are of no use where no pod can be reached.
		if asked && !forwarded.Load() {
			break
		}
	}
	return nil
}

// seesNoFault is for a driver that has never been run against a real server.
// A fault that it reports may be the driver's own, and would block drains for good.
func seesNoFault(result probe.Result) error {
	const prefix = "it has not been run against a real server, so it has to find nothing wrong, and it reports "
	for _, m := range result.Members {
		if fault := cmp.Or(m.Message, m.Critical); fault != "" {
			return errors.New(prefix + "of " + m.Name + ": " + fault)
		}
	}
	if result.Hold != "" {
		return errors.New(prefix + "that " + result.Hold)
	}
	return nil
}

// seesMembers requires a quorum, and an answer from each StatefulSet that has a Ready pod.
// It accepts other members that are unhealthy, since a working driver reports those too.
func seesMembers(result probe.Result, set *v1alpha1.QuorumSet, members *member.Snapshot) error {
	if result.Refusal != "" {
		return errors.New(result.Refusal)
	}
	answered := map[string]bool{}
	for _, m := range result.Members {
		owner, _, _ := v1alpha1.SplitOrdinal(m.Name)
		answered[owner] = answered[owner] || (!m.Failed && m.Health != v1alpha1.Down)
	}
	for _, m := range result.Members {
		owner, _, _ := v1alpha1.SplitOrdinal(m.Name)
		ready := members.Any(func(other *member.Member) bool { return other.Name == m.Name && other.Ready() })
		if m.Failed && ready && !answered[owner] {
			return errors.New(m.Name + ": " + m.Message)
		}
	}
	why := result.NoQuorum(quorumPolicy(set))
	if why == "" {
		return nil
	}
	if i := slices.IndexFunc(result.Members, func(m probe.Member) bool { return m.Message != "" }); i >= 0 {
		why += "; " + result.Members[i].Name + ": " + result.Members[i].Message
	}
	return errors.New(why)
}
