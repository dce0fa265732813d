// Package probe runs a driver once, outside the controller, against live members
// or recorded replies. It makes no call that changes a system.
package probe

import (
	"context"
	"fmt"
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober"
	"quorate.dev/quorate/pkg/controller/system/profiles"
	"quorate.dev/quorate/pkg/controller/system/wire"
	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

// Live is a probe of running members.
type Live struct {
	driver.Config
	Members []driver.Peer
	// Dial connects to a member's port. With none, its pod's address is used.
	Dial wire.Dialer
	// Record is a new folder in which to save the replies, or is empty.
	Record string
}

// Run asks the members.
func (l Live) Run(ctx context.Context) (Result, error) {
	kept := &recording.Recording{Membership: *l.Spec, Members: l.Members}
	result, err := observe(wire.With(ctx, wire.Route{Dial: l.Dial, Tap: kept.Recorder(l.Access)}), l.Config, l.Members)
	if err == nil && l.Record != "" {
		err = kept.Write(l.Record)
	}
	return result, err
}

func observe(ctx context.Context, config driver.Config, members []driver.Peer) (Result, error) {
	d, err := prober.New(config)
	if err != nil {
		return Result{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, prober.Timeout(config.Spec))
	defer cancel()
	view := d.Observe(ctx, members)
	result := resultOf(view, members)
	recipe := config.Spec.Recipe
	// A built-in recipe has the name of its system's profile.
	result.majority = !view.LeavesOnStop && (recipe == nil || profiles.Of(recipe.Name).Policy == v1alpha1.PolicyQuorum)
	return result, nil
}

// Result is a driver's view, as a person reads it.
type Result struct {
	// Members has the set's, and then any others in the system's list.
	Members []Member `json:"members"`
	Hold    string   `json:"hold,omitempty"`
	Alarm   string   `json:"alarm,omitempty"`
	// Refusal says why the driver was not let in to read the state of the system as a whole.
	Refusal string `json:"refusal,omitempty"`
	// Spare is the system's cap on the budget, if it has one.
	Spare *int `json:"spare,omitempty"`
	// Action is set if one was played.
	Action *Action `json:"action,omitempty"`

	// majority is false for a system whose members stand by, or hold shards.
	majority bool
}

// Member is one line of a result.
type Member struct {
	Name   string          `json:"name"`
	Health v1alpha1.Health `json:"health"`
	Role   v1alpha1.Role   `json:"role,omitempty"`
	Shard  string          `json:"shard,omitempty"`
	// Vote is empty if the system gives no list.
	Vote Vote `json:"vote,omitempty"`
	// Message says why the member is not healthy.
	// Failed is set if that is because it gave no answer, or one that does not fit.
	Message string `json:"message,omitempty"`
	Failed  bool   `json:"failed,omitempty"`
	// Critical says why the member may not stop now.
	Critical string `json:"critical,omitempty"`
}

// Vote is a member's place in the system's own list.
type Vote string

// An observer is meant to have no vote, and a non-voter has yet to get one.
const (
	Voter    Vote = "Voter"
	Observer Vote = "Observer"
	NonVoter Vote = "NonVoter"
	Unlisted Vote = "Unlisted"
)

func resultOf(view driver.View, peers []driver.Peer) Result {
	result := Result{Hold: view.Hold, Alarm: view.Alarm, Refusal: view.Refusal, Spare: view.Spare}
	for _, peer := range peers {
		report := view.Reports[peer.Name]
		m := Member{
			Name:     peer.Name,
			Health:   v1alpha1.Unknown,
			Role:     report.Role,
			Shard:    report.Shard,
			Message:  report.Message,
			Failed:   report.Silent,
			Critical: report.Critical,
		}
		var listed driver.ListEntry
		if i := slices.IndexFunc(view.List, func(listed driver.ListEntry) bool { return listed.Name == peer.Name }); i >= 0 {
			listed = view.List[i]
		}
		if view.List != nil {
			m.Vote = voteOf(listed)
		}
		switch {
		case peer.IP == "":
			m.Health = v1alpha1.Down
			m.Message = "it is not running"
		case listed.Down && !report.Healthy:
			m.Health = v1alpha1.Down
		case report.Healthy && m.Vote == Unlisted:
			m.Message = "it is not in the system's own list of members"
		case report.Healthy:
			m.Health = v1alpha1.Healthy
		}
		result.Members = append(result.Members, m)
	}
	for _, listed := range view.List {
		if !slices.ContainsFunc(peers, func(peer driver.Peer) bool { return peer.Name == listed.Name }) {
			outsider := Member{
				Name:    listed.Name,
				Health:  v1alpha1.Unknown,
				Vote:    voteOf(listed),
				Message: "it is not in the set",
			}
			result.Members = append(result.Members, outsider)
		}
	}
	return result
}

func voteOf(listed driver.ListEntry) Vote {
	switch {
	case listed.Name == "":
		return Unlisted
	case listed.Voter:
		return Voter
	case listed.Observer:
		return Observer
	}
	return NonVoter
}

// NoQuorum says how far the healthy voters fall short of a quorum, or returns "". A system
// that takes no votes needs one healthy member. The policy is the set's, or "" if there is no set.
func (r Result) NoQuorum(policy v1alpha1.Policy) string {
	voters, healthy := 0, 0
	for _, m := range r.Members {
		if m.Vote != "" && m.Vote != Voter && r.majority {
			continue
		}
		voters++
		if m.Health == v1alpha1.Healthy {
			healthy++
		}
	}
	needed := 1
	if r.majority && (policy == "" || policy == v1alpha1.PolicyQuorum) {
		needed = voters/2 + 1
	}
	if healthy >= needed {
		return ""
	}
	return fmt.Sprintf("the driver sees no quorum: %d of %d healthy, %d needed", healthy, voters, needed)
}
