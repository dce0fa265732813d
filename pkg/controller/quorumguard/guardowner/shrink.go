package guardowner

import (
	"cmp"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/state"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// shrink removes the next of the members that a held StatefulSet has scaled away.
func (o *Owner) shrink(s *state.State) operation.Work {
	// A pod that is stuck on a node that is gone keeps nobody waiting.
	if going := member.First(s.Leavers, func(m *member.Member) bool { return !m.Live() && !m.Failing }); going != nil {
		return operation.Work{Wait: s.AwaitGone(going)}
	}
	live := member.Where(s.Leavers, (*member.Member).Live)
	if len(live) == 0 {
		return operation.Work{}
	}
	// One that has left and is down comes first, then a removal that has begun,
	// and then a member that all the others would wait for.
	ended := member.First(live, func(m *member.Member) bool { return m.OffList() && m.Expendable() })
	begun := member.First(live, func(m *member.Member) bool { return m.Phase == phase.Removing })
	ill := member.First(live, func(m *member.Member) bool { return m.Impaired })
	m := cmp.Or(ended, begun, member.First(live, (*member.Member).Expendable), ill, live[0])

	proposal := operation.Proposal{
		Member: m, Act: operation.Stop, Why: "to scale its StatefulSet down", NextLeader: operation.NextLeader(s, m),
	}
	if !o.removesVoters || !s.Set.Spec.Driven() || m.OffList() {
		return operation.Proposing(s.AwaitGone(m), proposal)
	}
	proposal.Act = operation.Leave
	proposal.Via = s.Via(m)
	if proposal.Via == nil {
		return operation.Work{Wait: s.AwaitQuorum(m.Name + " leaves")}
	}
	return operation.Proposing(proposal.Calling(s.Snapshot), proposal)
}
