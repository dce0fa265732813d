package state

import (
	"slices"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// FormerMembers names those that may still be on the system's list.
type FormerMembers struct {
	// Removed are the voters that have been taken away since the last plan, with no word to the roster.
	Removed []string
	// WithData are those whose data is there, and is not known to have left the system.
	WithData []string
	// Unseen is set if a member may have come and gone between two plans, so that only its data shows that.
	Unseen bool
}

// followVoters keeps count of the voters that are not members. A voter counts until the
// system's list shows that it has left, or the user says so.
func (s *State) followVoters(former FormerMembers) {
	s.applyForgets()
	s.discountDeparted()
	absent := slices.Concat(s.Roster.Voters.Absent, former.Removed)
	if len(s.Members) == 0 {
		// The system's list lasts as long as any member's data does.
		if len(former.WithData) == 0 {
			absent = nil
		}
		s.Roster.CountAbsent(absent, false)
		return
	}
	if s.Set.Spec.Size() == 0 {
		// The stop may be called off before the last member has gone, and those that went may have left no claim.
		s.Roster.CountAbsent(absent, false)
		return
	}
	counted := s.Roster.Voters.ClaimsCounted
	if s.KeepsVoters() && (!counted || former.Unseen) {
		absent = append(absent, former.WithData...)
		// The claims of a StatefulSet that is missing cannot be told by their names.
		counted = s.Unreliable == nil
	}
	switch {
	case s.LeavesOnStop():
		absent = nil
	case s.View.List != nil:
		absent = s.listedVoters()
	default:
		absent = slices.DeleteFunc(absent, s.Forgotten)
	}
	s.Roster.CountAbsent(absent, counted)
}

// applyForgets takes the vote from each member that is on its way out, and that the user has said to have left.
func (s *State) applyForgets() {
	leaving := func(m *member.Member) bool { return s.Leaves(m) || m.Phase.Outbound() }
	s.Roster.SpendForgets(s.Set.Annotations, func(name string) bool {
		return s.Roster.Has(name) && !leaving(s.Member(name))
	})
	for _, m := range s.Members {
		if s.View.List == nil && s.Forgotten(m.Name) && leaving(m) {
			m.NonVoter = true
		}
	}
}

// discountDeparted takes the vote from each member of which only claims are left,
// where the system never counted it or has let it go.
func (s *State) discountDeparted() {
	for _, m := range s.Members {
		if s.View.List == nil && m.Phase == phase.Leaving && m.Pod == nil && !s.MayBeListed(m) {
			m.NonVoter = true
		}
	}
}

func (s *State) listedVoters() (names []string) {
	for _, listed := range s.View.List {
		if listed.Voter {
			names = append(names, listed.Name)
		}
	}
	return names
}
