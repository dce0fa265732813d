package reconcile

import (
	"context"
	"slices"

	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/gate"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// Prober runs drivers beside the workers. None of its methods waits for a member.
type Prober interface {
	// Watch says what to observe, and returns the latest observation, or nil before the first.
	Watch(key cache.ObjectName, target prober.Target) *driver.Observation
	// Refresh asks for an observation now.
	Refresh(key cache.ObjectName)
	// Disrupted makes every observation begun so far out of date.
	Disrupted(key cache.ObjectName)
	// Call is Disrupted, and has the driver act before it observes again.
	Call(key cache.ObjectName, call driver.Call)
	Forget(key cache.ObjectName)
	// Run works until ctx is done, and calls wake for a set that has news.
	Run(ctx context.Context, wake func(cache.ObjectName))
}

// observe adds the driver's view to the facts. It reports false while the first
// is awaited: planning without it would close the budget of a healthy set.
func (s *Sync) observe(facts *member.Facts, generation int64) bool {
	if !profiles.Defaulted(facts.Set).Spec.Driven() {
		s.Prober.Forget(s.Key)
		return true
	}
	snapshot := member.Take(*facts)
	target := prober.Target{
		UID:        s.Set.UID,
		Generation: generation,
		Spec:       snapshot.Set.Spec.Membership,
		Members:    snapshot.Asked(),
	}
	facts.Observation = s.Prober.Watch(s.Key, target)
	return facts.Observation != nil
}

// callEvents say what each call does. They are given the member that it is about, and the one that is asked.
var callEvents = map[driver.Verb]string{
	driver.Join:          "Adding %s to the system's list of members, through %s",
	driver.Leave:         "Taking %s off the system's list of members, through %s",
	driver.HandOff:       "Handing leadership to %s, so that %s can stop without an election",
	driver.BeforeRestart: "Preparing the system for the restart of %s, through %s",
	driver.AfterRestart:  "Undoing the preparations for the restart of %s, through %s",
	driver.AfterHandOff:  "Finishing the hand-off from %s, through %s",
	driver.AfterJoin:     "Finishing the join of %s, through %s",
	driver.AfterRemoval:  "Finishing the removal of %s, through %s",
	driver.AfterRollout:  "Finishing the rollout that ended with %s, through %s",
}

// SyncMembership hands the call that the gate has permitted to the prober. The roster has announced it.
func (s *Sync) SyncMembership(ctx context.Context, p *plan.Plan, rotationErr error) {
	call := p.Call()
	switch {
	case call != nil:
		if p.LastCall(call.Verb, call.About.Name).Verb == "" {
			s.Announce(ctx, v1alpha1.ReasonChangingMembership, callEvents[call.Verb], call.About.Name, call.Via.Name)
		}
		s.Prober.Call(s.Key, *call)
		p.Called()
	case slices.ContainsFunc(p.Permits, Stops) && rotationErr == nil:
		// After a failure, the new view would wake the set to try again at once. If the
		// write went through all the same, the change in the pod outdates the view.
		s.Prober.Disrupted(s.Key)
	case p.Observe:
		s.Prober.Refresh(s.Key)
	}
}

// Stops reports whether a permit takes a pod away, or restarts its containers.
func Stops(permit gate.Permit) bool {
	return permit.Pod() != nil || permit.Act() == operation.RestartContainer
}
