package gate

import (
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

func notPaused(r Round, _ operation.Proposal) *member.Wait { return r.Paused() }

// notSuspended leaves even a pod that does not run.
// It lets go only one that has ended, which a StatefulSet would recreate too.
func notSuspended(r Round, p operation.Proposal) *member.Wait {
	if p.Member.Finished() {
		return nil
	}
	return r.Suspended()
}

func ownerAgrees(r Round, p operation.Proposal) *member.Wait { return r.owner.MayChange(r, p) }

func ownerBringsBack(r Round, p operation.Proposal) *member.Wait { return r.owner.MayTake(r, p) }

// healthKnown refuses to act on a member of which nothing is known:
// it is not healthy, and yet shows no fault of its own.
func healthKnown(r Round, p operation.Proposal) *member.Wait {
	m := p.Member
	if m.Expendable() || m.Impaired || m.Phase == phase.Leaving || (m.Healthy() && p.Act != operation.Recreate) {
		return nil
	}
	return r.Await(m, "it goes once it is healthy, or if you force it")
}

func othersHealthy(r Round, p operation.Proposal) *member.Wait {
	then := p.Member.Name + " goes once "
	if p.Act == operation.DeleteData {
		then = "the claims of " + p.Member.Name + " are deleted once "
		if absent := r.AwaitForget(); absent != nil {
			return member.ForVoter.Stall(absent.Reason, "%sthe system is whole, but %s", then, absent.Message)
		}
		counted := func(m *member.Member) bool { return m != p.Member && m.Phase == phase.Leaving && r.Counted(m) }
		if m := r.First(counted); m != nil {
			return member.ForVoter.Stall(v1alpha1.ReasonStillAVoter, "%s%s is known to have left the system too", then, m.Name)
		}
	}
	impairedMayGo := r.ImpairedMayGo(p)
	for _, m := range r.Members {
		if m == p.Member || r.alongside(p, m) {
			continue
		}
		if r.Goes(m) {
			return takingDown(m)
		}
		if r.needNotWait(p, m, impairedMayGo) {
			continue
		}
		if p.Member.Impaired && m.Unhealthy() {
			return r.Await(m, then+"the others can do without it, or if you force it")
		}
		if m.Unhealthy() || m.Changing() {
			return r.Await(m, then+m.Name+" is healthy")
		}
	}
	// A vacancy is filled only after a removal that has begun, and growth may be waiting for a member that is ill.
	if r.Vacancies > 0 && !impairedMayGo && !p.Member.Phase.Outbound() {
		return member.Scaling("%s goes once the set has all its members", p.Member.Name)
	}
	return nil
}

// needNotWait reports whether a proposal may go ahead whatever the health and the phase of another member.
func (r Round) needNotWait(p operation.Proposal, other *member.Member, impairedMayGo bool) bool {
	hasLeft := other.Phase == phase.Leaving && (other.NonVoter || other.Pod == nil)
	// Of two healthy members that are being removed, each would wait for the other's removal to end.
	// They cannot leave together, since the driver makes one call at a time.
	bothRemoved := other.Phase == phase.Removing && p.Member.Phase == phase.Removing && other.Healthy()
	// An impaired member waits only for one that serves while it joins or leaves, unless that one cannot go on before it.
	mendedFirst := !other.Changing() || !other.Serving() || r.BlocksItsOwner(p.Member) || r.Set.Spec.Size() == 0
	return hasLeft || bothRemoved || (impairedMayGo && mendedFirst)
}

// BlocksItsOwner is true of a member that has failed, and for which its owner waits before it adds or removes any pod.
func (r Round) BlocksItsOwner(m *member.Member) bool {
	return m.Ordered && !m.Ready() && r.HasFailed(m)
}

// alongside reports whether another member is restarting with the rest of the same domain.
func (r Round) alongside(p operation.Proposal, other *member.Member) bool {
	restarting := r.Goes(other) || ((other.Down() || other.Impaired) && !other.Failing)
	return p.Act.Restarts() && other.Domain == p.Member.Domain && restarting && pdb.ByDomain(r.Snapshot)
}

func noHold(r Round, p operation.Proposal) *member.Wait {
	if r.passesHold(p) {
		return nil
	}
	return r.AwaitHold()
}

func notCritical(_ Round, p operation.Proposal) *member.Wait {
	if p.Member.Critical == "" || p.Member.Expendable() || p.Act == operation.Patch {
		return nil
	}
	return member.WaitFor(v1alpha1.ReasonMemberCritical,
		"%s goes once the system can spare it, or if you force it: %s", p.Member.Name, p.Member.Critical)
}

// ImpairedMayGo lets members that are all ill be mended, one at a time. The member's fault must have
// lasted, every other must have come to rest, and none that may be working may be needed in its place.
func (r Round) ImpairedMayGo(p operation.Proposal) bool {
	m := p.Member
	othersGo := slices.ContainsFunc(r.going, func(other *member.Member) bool { return other != m })
	if !m.Impaired || othersGo || p.Act == operation.DeleteData {
		return false
	}
	if r.Set.Spec.Size() == 0 {
		return true // Members turn unready as the others stop.
	}
	if !r.Lasted(m) {
		return false
	}
	// A server that has worked is not given up for those that never have, or whose nodes are out of touch.
	mayWork, doubtful := 0, 0
	for _, other := range r.Members {
		switch {
		case other == m || (other.NonVoter && other.Unhealthy() && !other.Observer):
			continue
		case m.ServerReady && !other.Serving():
			return false
		case m.ServerReady && other.Unhealthy() && !r.Lasted(other):
			return false // The driver's view may be from before the other's probe failed.
		case other.Healthy() || (other.Impaired && !r.RestsAt(other).After(r.Now)):
			if other.NonVoter {
				continue
			}
			mayWork++
			nodeLost := other.Node != nil && !member.NodeReady(other.Node)
			if !other.Serving() && (!other.WasReady || nodeLost) {
				doubtful++
			}
		case r.CreatedAfter(other) != nil && r.CreatedAfter(other).Impaired:
			mayWork++ // It gets no pod until this member, or one like it, is mended.
		case !other.Down() || !r.HasFailed(other):
			return false
		}
	}
	needed := pdb.Quorum(r.Snapshot)
	lostAlready := mayWork+1 < min(needed, r.Voters()/2+1)
	if m.WasReady {
		mayWork -= doubtful
	}
	// A member that has yet to be added gets no pod until there is a quorum, so this one cannot wait for it.
	notAdded := r.Where(func(other *member.Member) bool {
		return other.Phase == phase.Adding && other.Pod == nil && !other.NonVoter
	})
	sparesNobody := mayWork+len(notAdded)+1 == r.Voters()
	// Where nobody serves, a member that says so may only lack the votes of those that are ill.
	answered := func(other *member.Member) bool { return other.Answered }
	saysSo := !r.Any((*member.Member).Serving) && r.Any(answered)
	// Under the Domain policy no count of members makes up for a second domain.
	downElsewhere := func(other *member.Member) bool {
		return other.Down() && other.Domain != m.Domain && r.CreatedAfter(other) == nil
	}
	secondDomain := r.Set.Spec.Disruption.Policy == v1alpha1.PolicyDomain && r.Any(downElsewhere)
	enough := mayWork >= needed && !secondDomain
	return enough || sparesNobody || lostAlready || saysSo
}

// Mends reports whether an act is for a member whose own server has failed, in a set that has no quorum to wait for.
func (r Round) Mends(p operation.Proposal) bool {
	return p.Act.Changes() && r.HasFailed(p.Member) && r.lacksQuorum() && r.ImpairedMayGo(p)
}
