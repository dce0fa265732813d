package setowner

import (
	"slices"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/rotation"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// finishRemovals sees through the removals that the roster has announced, and removes the leavers that are down or
// impaired, for whom everything else would wait.
// An announced removal is never taken back, since a call may be on its way.
func finishRemovals(s set) (work operation.Work) {
	var down, up []operation.Proposal
	for _, m := range s.Leavers {
		if m.Phase == phase.Leaving && !m.Live() {
			continue
		}
		switch {
		case s.lacksVia(m):
			if m.Phase == phase.Removing {
				work.Wait = s.AwaitQuorum(m.Name + " leaves")
			}
		case m.Expendable():
			down = append(down, s.remove(m))
		case m.Phase.Outbound() || m.Impaired:
			up = append(up, s.remove(m))
		}
	}
	work.Proposals = slices.Concat(down, up)
	if len(work.Proposals) > 0 {
		work.Wait = s.removing(work.Proposals[0])
	}
	return work
}

// lacksVia is true of a member that has yet to be taken off the list, while there is no quorum to ask for that.
func (s set) lacksVia(m *member.Member) bool {
	return m.Phase != phase.Leaving && s.Set.Spec.Managed() && s.Via(m) == nil
}

// shrink removes the next leaver that is not down, once the rest are as the spec has them.
func shrink(s set) operation.Work {
	// A member that has left may be stuck on a node that is gone, and keeps nobody waiting.
	m := member.First(s.Leavers, func(m *member.Member) bool {
		return m.Phase != phase.Leaving || (m.Pod != nil && !m.Failing)
	})
	switch {
	case m == nil || s.rollingOut() || s.ChangingMembers() || s.Shortfall > 0:
		return operation.Work{}
	case m.Phase == phase.Leaving:
		return operation.Work{Wait: s.AwaitGone(m)}
	case s.lacksVia(m):
		return operation.Work{Wait: s.AwaitQuorum(m.Name + " leaves")}
	case m.Expendable() || m.Impaired:
		return operation.Work{}
	}
	proposal := s.remove(m)
	return operation.Proposing(s.removing(proposal), proposal)
}

// remove is the next act that takes a leaver out of the set. Under Managed
// membership its pod is touched only once it has been seen to be off the list.
func (s set) remove(m *member.Member) operation.Proposal {
	proposal := operation.Proposal{
		Member:     m,
		Act:        operation.Stop,
		Why:        "to scale the set down",
		NextLeader: operation.NextLeader(s.State, m),
	}
	switch {
	case m.Phase == phase.Leaving:
		proposal.Why = "because it has left the system"
	case s.Replacing(m):
		return s.replace(m)
	case s.Set.Spec.Managed():
		proposal.Act = operation.Leave
		proposal.Via = s.Via(m)
	}
	return proposal
}

func (s set) removing(p operation.Proposal) *member.Wait {
	if p.Act == operation.Stop {
		return s.AwaitGone(p.Member)
	}
	return p.Calling(s.Snapshot)
}

// deleteClaims deletes the claims of members that have left, where the user has asked for that.
func deleteClaims(s set) (work operation.Work) {
	for _, m := range s.Where(func(m *member.Member) bool { return m.Phase == phase.Leaving }) {
		work.Wait = s.AwaitGone(m)
		if slices.ContainsFunc(m.Claims, lasting) && s.losesData(m) {
			work.Proposals = append(work.Proposals, operation.Proposal{Member: m, Act: operation.DeleteData})
		}
	}
	return work
}

// replaceNext starts the replacement of a member: it leaves, its claims are deleted, and the set then grows again.
func replaceNext(s set) operation.Work {
	removingDown := func(m *member.Member) bool { return m.Phase == phase.Removing && m.Expendable() }
	if len(s.Replacements) == 0 || s.Any(removingDown) {
		return operation.Work{}
	}
	proposal := s.replace(rotation.Next(s.Snapshot, s.Replacements)[0])
	return operation.Proposing(s.removing(proposal), proposal)
}

func (s set) replace(m *member.Member) operation.Proposal {
	return operation.Proposal{
		Member: m, Act: operation.Replace, To: s.firstRevision(m.Name), MoveTo: s.destination(m),
		Via: s.Via(m), NextLeader: operation.NextLeader(s.State, m),
	}
}
