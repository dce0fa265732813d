package member

import (
	"strings"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/phase"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// KeepsVoters reports whether the profile or the driver says that members vote,
// and that one which stops stays on the system's list.
func (s *Snapshot) KeepsVoters() bool {
	spec := &s.Set.Spec
	driven := spec.Membership.HasDriver() && spec.Disruption.Policy == v1alpha1.PolicyQuorum
	return !s.LeavesOnStop() && (driven || profiles.Of(spec.Profile).Votes)
}

// LeavesOnStop reports whether a member needs only to stop in order to leave.
// Unlike the rest of a view, that does not expire.
func (s *Snapshot) LeavesOnStop() bool { return s.Observation != nil && s.Observation.LeavesOnStop }

// MayHaveVoted reports whether the system may have counted a member as a voter.
func (s *Snapshot) MayHaveVoted(entry roster.Entry) bool {
	return (entry.Voted && !s.LeavesOnStop()) || (s.KeepsVoters() && !entry.Unplaced)
}

// Counted reports whether the system may count on a member's vote, for all that its list or
// the user has said. A set that is scaled to zero needs no vote.
func (s *Snapshot) Counted(m *Member) bool {
	return s.Set.Spec.Size() > 0 && s.MayBeListed(m)
}

// MayBeListed is Counted, also for a set that is scaled to zero.
func (s *Snapshot) MayBeListed(m *Member) bool {
	entry := s.Roster.Entry(m.Name)
	removed := s.Set.Spec.Managed() && m.Phase == phase.Leaving && !entry.Stopped
	return s.MayHaveVoted(entry) && (!m.NonVoter || m.Demoted) && !removed
}

// AbsentVoters names the voters that are not members. A set that is scaled to zero needs none of them.
func (s *Snapshot) AbsentVoters() []string {
	if s.Set.Spec.Size() == 0 {
		return nil
	}
	return s.Roster.Voters.Absent
}

// Forgotten reports whether the user has said that a member is off the system's list, since it was last wanted.
func (s *Snapshot) Forgotten(name string) bool {
	token := s.Set.Annotations[v1alpha1.AnnotationForgetPrefix+name]
	return token != "" && token != s.Roster.Voters.SpentForgets[name]
}

// AwaitForget is the wait for absent voters that no list can show to have left, or nil.
func (s *Snapshot) AwaitForget() *Wait {
	absent := s.AbsentVoters()
	if len(absent) == 0 || s.View.List != nil {
		return nil
	}
	return ForVoter.Wait(v1alpha1.ReasonStillAVoter,
		"the system may still count %s, and no list of its voters shows otherwise; "+
			"take each off the system's own list%s, then run kubectl quorate forget, as in kubectl quorate forget %s",
		List(absent), s.HowToRemove(absent[0]), absent[0])
}

// HowToRemove completes the sentence "take it off the system's own list...",
// with the system's command if that is known.
func (s *Snapshot) HowToRemove(name string) string {
	command := profiles.Of(s.Set.Spec.Profile).Remove
	if command == "" {
		return ""
	}
	return " (" + strings.ReplaceAll(command, system.MemberName, name) + ")"
}
