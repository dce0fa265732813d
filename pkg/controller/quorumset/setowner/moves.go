package setowner

import (
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// chooseMoves finds the members that are to go to another domain.
// One whose claims can follow it only restarts. Any other is replaced.
func (s set) chooseMoves() {
	for _, m := range s.Staying() {
		if m.Live() {
			s.Roster.AskMove(m.Name, m.Request(v1alpha1.AnnotationMoveTo))
		}
		to := s.Roster.Entry(m.Name).MoveTo
		if to == "" || to == m.Domain {
			continue
		}
		why := s.immovable(m, to)
		switch {
		case why != "":
			s.Declined = member.WaitFor(v1alpha1.ReasonCannotMove,
				"%s cannot move to %s: %s; or remove its %s annotation", m.Name, to, why, v1alpha1.AnnotationMoveTo)
		case m.Pod == nil && s.Layout.ClaimsFollow(s.Snapshot, m, to):
			s.Roster.Moved(m.Name)
			m.Domain = to
		default:
			s.move(m, to)
		}
	}
}

// rebalance applies placement.rebalance: Auto.
// It comes after all else, which must not wait for a move that cannot begin.
func (s set) rebalance() {
	s.Roster.ExpireUnfit(s.Set.Generation)
	if s.Set.Spec.Placement.Rebalance != v1alpha1.RebalanceAuto {
		s.Roster.Even()
		return
	}
	s.Classify()
	if !s.whole() || len(s.Moves)+len(s.Replacements)+len(s.Needs) > 0 {
		return
	}
	layout := s.Layout.DespiteTaints(s.Members)
	unfit := s.Roster.Rebalance.Unfit
	if moves := layout.Rebalance(s.seed(), s.Snapshot, unfit...); len(moves) > 0 {
		s.moveUnasked(moves[0])
		return
	}
	s.Roster.Even()
	if len(unfit) > 0 && len(layout.Rebalance(s.seed(), s.Snapshot)) > 0 {
		s.Declined = member.WaitFor(v1alpha1.ReasonCannotMove,
			"no member is moved to %s unasked, since one that was meant to go there ended up elsewhere; "+
				"once it has room, run kubectl quorate rebalance %s", member.List(unfit), s.Set.Name)
	}
}

// moveUnasked begins a move only once the need for one has lasted, since a node may be only passing through a state.
func (s set) moveUnasked(move placement.Move) {
	if why := s.immovable(move.Member, move.To); why != "" {
		s.Declined = member.WaitFor(v1alpha1.ReasonCannotMove,
			"%s cannot move to %s: %s; or set placement.rebalance to Manual", move.Member.Name, move.To, why)
		return
	}
	if due := s.Roster.Uneven(s.Now).Add(member.Lasting); due.After(s.Now) {
		s.RebalanceAt = due
		s.WakeAt(due)
		return
	}
	s.move(move.Member, move.To)
}

// immovable says why a member cannot move to a domain, and the way out, or returns "".
func (s set) immovable(m *member.Member, to string) string {
	next := s.firstRevision(m.Name)
	if s.Layout.ClaimsFollow(s.Snapshot, m, to) && !(Owner{}).TakesUpdate(s.State, m, true) {
		next = s.RevisionOf(m)
	}
	why := s.Layout.Immovable(s.Snapshot, m, to)
	layout := s.LayoutOf(next)
	if why != "" || (layout.Pinned && layout.Has(to)) {
		return why
	}
	return "it would come back on revision " + next.Name +
		", which does not have that domain; let the rollout reach it first"
}

func (s set) move(m *member.Member, to string) {
	// A member that has run has its volumes. Until the cache shows them, nothing says whether they can follow it.
	if m.Scheduled() && !s.NeverRan(m) && len(m.Volumes) < len(m.ClaimNames) && s.Layout.ClaimsFollow(s.Snapshot, m, to) {
		return
	}
	s.Moves[m.Name] = to
	if !s.Layout.ClaimsFollow(s.Snapshot, m, to) && m.Phase != phase.Adding && !s.AwaitsReplacement(m) {
		s.Replacements = append(s.Replacements, m)
	}
}

// destination is the domain that a member's replacement has to be in, or "" for the emptiest.
func (s set) destination(m *member.Member) string {
	entry := s.Roster.Entry(m.Name)
	switch {
	case entry.Replace:
		return entry.MoveTo
	case s.Moves[m.Name] == "" && s.differing(m) != "" && s.Layout.Has(m.Domain):
		return m.Domain
	}
	return s.Moves[m.Name]
}
