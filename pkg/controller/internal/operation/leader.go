package operation

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/pkg/controller/internal/gate"
	"quorate.dev/quorate/pkg/controller/internal/state"
	"quorate.dev/quorate/pkg/controller/member"
)

// nextLeader prefers a member that has no reason to give leadership up again. It
// is nil if there is nobody to take over from those that are going.
func nextLeader(s *state.State, going ...*member.Member) *member.Member {
	able := member.Where(s.Staying(), func(m *member.Member) bool {
		return m.Healthy() && !m.NonVoter && !m.Unelectable && m.Phase == "" && !slices.Contains(going, m)
	})
	if len(able) == 0 || !handsOff(s) {
		return nil
	}
	drawbacks := func(m *member.Member) (n int) {
		if m.Cordoned() {
			n += 2
		}
		if dueToStop(s, m) {
			n++
		}
		return n
	}
	return slices.MinFunc(able, func(a, b *member.Member) int { return cmp.Compare(drawbacks(a), drawbacks(b)) })
}

func dueToStop(s *state.State, m *member.Member) bool {
	return s.Steps[m].Disruptive() || s.Replacing(m)
}

func handsOff(s *state.State) bool {
	// Members that OnDelete or a partition leaves behind may run an older version too.
	midway := slices.ContainsFunc(s.Members, func(m *member.Member) bool {
		return s.Steps[m].Disruptive() || (s.Guard == nil && m.Revision != s.Members[0].Revision) || (s.Guard != nil && s.Outdated(m))
	})
	return s.Set.Spec.Membership.HandsOff() && !s.View.NoHandOff && (!s.View.NoHandOffInRollout || !midway)
}

// ClearCordoned gets ahead of a drain. Leadership moves in an orderly way, and a
// member that is down but still Ready, whose eviction the budget would refuse, goes.
func ClearCordoned(s *state.State) (work Work) {
	for _, m := range s.Where((*member.Member).Cordoned) {
		if m.Down() && m.Failing && m.Ready() {
			work.Proposals = append(work.Proposals, recreate(m, "from cordoned node "+m.Node.Name+", because it "+m.Why))
			if s.Guard != nil { // It may not be the guard's to delete, and then a drain waits for the user.
				work.Wait = s.Await(m, "it makes way for a drain")
			}
		} else if to := nextLeader(s, m); m.Leads() && to != nil && keepsOffCordons(s, to) {
			handOff := gate.Proposal{Member: m, Act: gate.HandOff, NextLeader: to}
			work.Proposals, work.Wait = append(work.Proposals, Proposal{Proposal: handOff}), gate.Calling(s.Snapshot, handOff)
		}
	}
	return work
}

// keepsOffCordons reports whether leadership that a member takes would stay off
// cordoned nodes. One that has yet to restart or be replaced might hand it straight back.
func keepsOffCordons(s *state.State, m *member.Member) bool {
	next := nextLeader(s, m)
	return !m.Cordoned() && (!dueToStop(s, m) || next == nil || !next.Cordoned())
}
