package setowner

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
)

// inRange reports whether the spec allows a member's ordinal. Ordinals may have gaps,
// so they have an upper bound only while ordinals.start is being changed.
func (s set) inRange(name string) bool {
	first := s.Set.Spec.FirstOrdinal()
	ordinal := v1alpha1.Ordinal(name)
	return ordinal >= first && (first == s.Roster.FirstOrdinal || ordinal < s.rangeEnd())
}

// rangeEnd is the ordinal after the last that the set needs. Under Managed membership no
// member can have the ordinal of one that has left its claims, so the range goes on past those.
func (s set) rangeEnd() int {
	first := s.Set.Spec.FirstOrdinal()
	end := first + s.Set.Spec.Size()
	for ordinal := first; ordinal < end && s.Set.Spec.Managed(); ordinal++ {
		name := s.Set.MemberName(ordinal)
		entry := s.Roster.Entry(name)
		left := !s.Roster.Has(name) || (!entry.Replace && entry.Phase.Outbound())
		if left && len(s.Claims[name]) > 0 {
			end++
		}
	}
	return end
}

// wanted is Staying, even before the leavers have been chosen.
func (s set) wanted() []*member.Member {
	return member.Where(s.Staying(), func(m *member.Member) bool { return s.inRange(m.Name) })
}

func (s set) shortfall() int { return max(0, s.Set.Spec.Size()-len(s.wanted())) }

// returning names those that the set can grow by, and that the system may count
// already. Under Managed membership, recall has brought back all of those.
func (s set) returning() []string {
	if s.Set.Spec.Managed() || s.Shortfall == 0 {
		return nil
	}
	names := sets.New[string]()
	// Short of a sign that the system counts it, an old claim leaves no gap in the ordinals.
	gapless := s.Set.Spec.Placement.ScaleIn != v1alpha1.ScaleInFullestDomain &&
		(!s.Set.Spec.Driven() || s.View.List != nil)
	for _, name := range slices.Concat(s.former(), s.Roster.Voters.Absent) {
		ordinal := v1alpha1.Ordinal(name)
		below := len(s.Where(func(m *member.Member) bool { return s.inRange(m.Name) && m.Ordinal < ordinal }))
		if !gapless || ordinal-s.Set.Spec.FirstOrdinal()-below < s.Shortfall {
			names.Insert(name)
		}
	}
	names.Insert(s.NonMembers()...)
	return slices.DeleteFunc(byOrdinal(maps.Keys(names)), func(name string) bool {
		return !s.names(name) || !s.inRange(name) || s.Roster.Has(name)
	})
}

// smallestTolerant is the fewest voters of whom one can be spared.
const smallestTolerant = 3

// vacancies is the part of the shortfall that comes before any healthy member goes: the replacement of one
// that has left, those without whom the set can spare nobody, or those that the system may still count.
func (s set) vacancies() int {
	if s.Set.Spec.Managed() {
		replaced := s.Where(func(m *member.Member) bool { return s.Roster.Entry(m.Name).Replace })
		return min(s.Shortfall, max(len(s.Roster.Vacancies)+len(replaced), smallestTolerant-len(s.Staying())))
	}
	if !pdb.Tolerates(&s.Set.Spec, len(s.Staying())) && pdb.Tolerates(&s.Set.Spec, s.Set.Spec.Size()) {
		return s.Shortfall
	}
	return min(s.Shortfall, len(s.returning()))
}

// chooseLeavers settles who goes before anything is restarted,
// so that no restart is spent on a member that is about to be removed.
func (s set) chooseLeavers() {
	wanted := s.wanted()
	s.Leavers = s.Where(func(m *member.Member) bool { return !slices.Contains(wanted, m) })
	slices.Reverse(s.Leavers)
	s.Roster.LimitVacancies(s.shortfall())
	if !s.Any(func(m *member.Member) bool { return !s.inRange(m.Name) }) {
		s.Roster.AgreeOnOrdinals(s.Set.Spec.FirstOrdinal())
	}
	if surplus := len(wanted) - s.Set.Spec.Size(); surplus > 0 {
		s.Leavers = append(s.Leavers, s.Layout.Leavers(s.seed(), s.Snapshot, wanted, surplus)...)
	}
}
