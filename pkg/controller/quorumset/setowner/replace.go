package setowner

import (
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// chooseReplacements finds the members that the user, or replaceAfter, wants replaced.
func (s set) chooseReplacements() {
	for _, m := range s.Members {
		dead := s.dead(m)
		if s.Leaves(m) || m.Phase == phase.Adding {
			continue
		}
		if m.ReplaceAsked && (!s.Set.Spec.Managed() || len(s.Members) == 1) {
			s.Declined = member.WaitFor(v1alpha1.ReasonCannotReplace,
				"replacing %s takes Managed membership and another member; remove its %s annotation",
				m.Name, v1alpha1.AnnotationReplace)
		} else if m.ReplaceAsked || dead {
			s.Replacements = append(s.Replacements, m)
		}
	}
}

// cordonedPatience multiplies replaceAfter for a member whose node is under maintenance.
const cordonedPatience = 3

// dead applies replaceAfter. The time is kept in the roster, because pods come and go.
func (s set) dead(m *member.Member) bool {
	patience := s.Set.Spec.Membership.Patience()
	// Time without a quorum does not count, nor does a member that a rollout broke lose its data for it.
	if patience == 0 || !s.Set.Spec.Managed() || m.Healthy() || m.Changing() || s.aheadInRollout(m) || s.View.List == nil {
		s.Roster.Up(m.Name)
		return false
	}
	if !m.Down() || !m.Failing {
		return false
	}
	if s.underMaintenance(m) {
		patience *= cordonedPatience
	}
	due := s.Roster.Down(m.Name, s.Now).Add(patience)
	s.WakeAt(due)
	return !due.After(s.Now)
}

// aheadInRollout reports whether a member has a revision, or data under restartOn, that an unfinished rollout gave it.
func (s set) aheadInRollout(m *member.Member) bool {
	if s.Roster.Rollout.To == m.Revision && s.Roster.Entry(m.Name).Restarted && s.CurrentRevision() != m.Revision {
		return true
	}
	behind := func(m *member.Member) bool { return m.Behind != "" }
	return m.Live() && m.Scheduled() && !behind(m) && s.Any(behind)
}

func (s set) underMaintenance(m *member.Member) bool {
	if m.Scheduled() {
		return m.Cordoned()
	}
	nodes, _ := placement.Fit(s.Snapshot, m, s.Successor(m, s.RevisionOf(m)).Normal)
	return slices.ContainsFunc(nodes, member.NodeCordoned)
}

// whole reports whether the set has just the members that it should, and all are healthy.
// Only then is one replaced that nobody has named.
func (s set) whole() bool {
	return len(s.Leavers) == 0 && s.Shortfall == 0 && s.AllHealthy() && !s.Any((*member.Member).Changing)
}
