package gate

import (
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// quorumRemains matters where the system counts voters that are down or are not members, on whom nothing can rest.
func quorumRemains(r Round, p operation.Proposal) *member.Wait {
	if p.Member.Expendable() && !p.Act.Leaves() {
		return nil
	}
	if absent := r.AwaitForget(); absent != nil && !p.Member.NonVoter && !r.Mends(p) {
		others := r.Where(func(m *member.Member) bool { return m != p.Member && !m.NonVoter && m.Serving() && !r.Goes(m) })
		if len(others) < pdb.Quorum(r.Snapshot) {
			return member.ForVoter.Stall(absent.Reason,
				"without %s there may be no quorum, because %s", p.Member.Name, absent.Message)
		}
	}
	// A former voter may be given its vote back at any moment.
	if !p.Member.Voter && (!p.Member.Demoted || !p.Act.Leaves()) {
		return nil
	}
	others := len(r.Where(func(m *member.Member) bool { return m != p.Member && m.Voter && m.Serving() && !r.Goes(m) }))
	needed := pdb.Quorum(r.Snapshot)
	if p.Act.Leaves() {
		needed = (r.Voters()-1)/2 + 1
	}
	// A set that can spare nobody still restarts, if all the others are well.
	if others >= needed || (others+1 == r.Voters() && !p.Act.Leaves()) {
		return nil
	}
	if names := r.NonMembers(); len(names) > 0 {
		return member.StallOn(v1alpha1.ReasonStranger,
			"without %s there would be no quorum, because the system also counts %s; %s",
			p.Member.Name, member.List(names), r.WayWithNonMember(names[0]))
	}
	return r.AwaitQuorum(p.Member.Name + " goes")
}

// readyRemain looks at pods alone,
// so that nothing a driver says can have Ready ones go faster than the policy spares them.
func readyRemain(r Round, p operation.Proposal) *member.Wait {
	if (!p.Member.Ready() && !p.Member.OnlyServerReady) || p.Member.Copied || p.Act == operation.Patch {
		return nil
	}
	others := r.Where(func(m *member.Member) bool {
		return m != p.Member && m.Phase != phase.Adding && m.Phase != phase.Leaving
	})
	out := member.Where(others, func(m *member.Member) bool {
		// Where a sidecar fails in every pod, the servers are all that there is to count.
		up := m.Available || (m.OnlyServerReady && p.Member.OnlyServerReady)
		return !up || r.Goes(m)
	})
	elsewhere := slices.ContainsFunc(out, func(m *member.Member) bool { return m.Domain != p.Member.Domain })
	spare := pdb.Spare(&r.Set.Spec, len(others)+1)
	// A set that can spare nobody still restarts, but is not drained.
	if p.Act != operation.Evict || p.Member.Phase == phase.Leaving {
		spare = max(spare, 1)
	}
	if len(out) < spare || (!elsewhere && r.sparesDomain(p.Member.Domain)) {
		return nil
	}
	if len(out) == 0 {
		return member.WaitFor(v1alpha1.ReasonNoneSpare, "%s", pdb.NoneSpare(&r.Set.Spec, len(others)+1))
	}
	return r.Await(out[0], p.Member.Name+", whose server is ready, goes once the policy can spare it")
}
