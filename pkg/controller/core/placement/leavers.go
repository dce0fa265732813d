package placement

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
)

// Leavers chooses count of the members to remove, in the order in which they go.
func (l Layout) Leavers(seed string, s *member.Snapshot, members []*member.Member, count int) []*member.Member {
	var leavers []*member.Member
	members = slices.Clone(members)
	for range count {
		next := l.nextLeaver(seed, s, members)
		leavers = append(leavers, next)
		members = slices.DeleteFunc(members, func(m *member.Member) bool { return m == next })
	}
	return leavers
}

func (l Layout) nextLeaver(seed string, s *member.Snapshot, members []*member.Member) *member.Member {
	marked := func(m *member.Member) bool { return m.Marked }
	voteless := func(m *member.Member) bool {
		return m.Changing() || m.OffList() || (!m.Listed && s.Forgotten(m.Name))
	}
	if s.Set.Spec.Placement.ScaleIn == v1alpha1.ScaleInHighestOrdinal {
		candidates := preferring(members, voteless, marked)
		return candidates[len(candidates)-1]
	}
	outdated := (*member.Member).Outdated
	rolling := slices.ContainsFunc(members, outdated)
	// A member that is only restarting is no candidate, nor one that a rollout
	// broke: removing it would let the bad template go on to the next.
	broken := func(m *member.Member) bool {
		failed := m.Down() || (m.Impaired && !m.ServerReady && s.Lasted(m))
		return failed && m.Failing && (!rolling || outdated(m) || !s.Roster.Entry(m.Name).Restarted)
	}
	follows := func(m *member.Member) bool { return !m.Leads() }
	return l.Fullest(seed, members, preferring(preferring(members, voteless, marked, broken, outdated), follows))
}

// preferring is the items that pass the first test that any passes, else all.
func preferring[T any](items []T, tests ...func(T) bool) []T {
	for _, test := range tests {
		if passed := slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) }); len(passed) > 0 {
			return passed
		}
	}
	return items
}

// Fullest picks one of the candidates: one in no known domain, else one in the
// domain that has the most members. It returns nil if there is no candidate.
func (l Layout) Fullest(seed string, members, candidates []*member.Member) *member.Member {
	if len(candidates) == 0 {
		return nil
	}
	counts := member.CountByDomain(members)
	return slices.MaxFunc(preferring(candidates,
		func(m *member.Member) bool { return !l.Has(m.Domain) }), func(a, b *member.Member) int {
		return cmp.Or(cmp.Compare(counts[a.Domain], counts[b.Domain]), tieBreak(seed, a.Domain, b.Domain),
			cmp.Compare(a.Ordinal, b.Ordinal))
	})
}
