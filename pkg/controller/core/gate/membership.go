package gate

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// notHalted lets a set have the members that it needs no word of the system's for, and lets a removal end.
func notHalted(r Round, p operation.Proposal) *member.Wait {
	if p.OnlyAddsPod() || (p.Act == operation.Replace && p.Member.Phase == phase.Removing) {
		return nil
	}
	return r.Halted
}

// mayJoin lets the system be told of a new member only while it is whole, and at rest.
func mayJoin(r Round, p operation.Proposal) *member.Wait {
	if p.Act != operation.Grow || p.OnlyAddsPod() {
		return nil
	}
	name := p.Member.Name
	if r.View.List == nil {
		return r.AwaitQuorum(name + " joins")
	}
	others := slices.DeleteFunc(r.NonMembers(), func(listed string) bool { return listed == name })
	if wait := awaitRemoval(others, name+" joins"); wait != nil {
		return wait
	}
	for _, m := range r.Members {
		// A member whose pod cannot finish terminating has left, and need not keep its replacement waiting.
		if m.Phase == phase.Leaving && m.Failing && !m.Live() {
			continue
		}
		if m.Phase == phase.Leaving {
			return member.Scaling("%s joins once %s is gone, with any claims that are being deleted", name, m.Name)
		}
		if m.Unhealthy() || m.Changing() {
			return r.Await(m, name+" joins once "+m.Name+" is healthy")
		}
	}
	return cmp.Or(operation.FollowUp(r.State).Wait, r.AwaitHold())
}

// successorMayJoin begins no replacement during an outage that may pass, or one that could not be finished.
func successorMayJoin(r Round, p operation.Proposal) *member.Wait {
	m := p.Member
	if p.Act != operation.Replace || m.Phase == phase.Removing {
		return nil
	}
	if out := r.Layout.Out(r.Snapshot); len(out) > 0 && r.Layout.Key() != corev1.LabelHostname && r.Moves[m.Name] == "" {
		return member.WaitFor(v1alpha1.ReasonDomainDown,
			"%s is not replaced while no node is ready in %s; if that is for good, move the members there to other domains",
			m.Name, member.List(out))
	}
	if p.Via == nil {
		return r.AwaitQuorum(m.Name + " leaves")
	}
	if m.Expendable() {
		return nil
	}
	return awaitRemoval(r.NonMembers(), m.Name+" is replaced")
}

// awaitRemoval is the wait for entries in the system's list that are not members, or nil.
func awaitRemoval(unknown []string, then string) *member.Wait {
	if len(unknown) == 0 {
		return nil
	}
	return member.StallOn(v1alpha1.ReasonStranger,
		"%s once you have removed %s, which is not in the set, from the system's list", then, member.List(unknown))
}

// letIn takes nothing away for good while members are judged by their pods alone.
func letIn(r Round, p operation.Proposal) *member.Wait {
	if p.Act == operation.DeleteData && r.Forgotten(p.Member.Name) && r.View.Refusal != "" {
		return nil // The members answer, and the user has said what the list would.
	}
	return r.AwaitAccess("the removal of " + p.Member.Name + " goes on")
}

// hasLeft keeps the pod and the data of a member that may still vote.
func hasLeft(r Round, p operation.Proposal) *member.Wait {
	m := p.Member
	if m.ScaledAway {
		return r.sparedForGood(m)
	}
	deletesData := p.Act == operation.DeleteData
	leaving := m.Phase == phase.Leaving
	noQuorum := r.Set.Spec.Driven() && r.View.List == nil && !r.Any((*member.Member).Healthy)
	switch {
	case (m.Voter || m.Demoted) && (deletesData || !r.View.LeavesOnStop):
		return member.ForVoter.Stall(v1alpha1.ReasonStillAVoter,
			"%s is still a voter; remove it from the system's own list%s, or set membership.mode to Managed to have Quorate do that",
			m.Name, r.HowToRemove(m.Name))
	case deletesData && (m.Pod != nil || !leaving):
		return r.AwaitGone(m)
	case !leaving && noQuorum && !m.NonVoter:
		return r.AwaitQuorum(m.Name + " leaves")
	case (deletesData || !leaving) && r.Counted(m):
		return member.ForVoter.Stall(v1alpha1.ReasonStillAVoter,
			"%s may still be a voter, and no list of the system's voters shows otherwise; "+
				"take it off the system's own list, then run kubectl quorate forget %[1]s", m.Name)
	}
	return nil
}

// followedUp lets nothing begin while the system has yet to be put back from
// something else. What a member's own restart or removal calls for comes after that.
func followedUp(r Round, p operation.Proposal) *member.Wait {
	if !r.makesCalls() {
		return nil
	}
	for _, due := range r.Due() {
		if due.Member != p.Member.Name || due.Verb == driver.AfterHandOff || due.Verb == driver.AfterJoin {
			call := operation.Proposal{Member: &member.Member{Name: due.Member}, Act: operation.Call, FollowUp: due}
			return call.Calling(r.Snapshot)
		}
	}
	return nil
}

// makesCalls is false while the driver is let in nowhere, or no server works. A restart may be what mends either.
func (r Round) makesCalls() bool {
	via := r.FollowUpVia()
	return via != nil && !via.Refused && r.View.Refusal == ""
}
