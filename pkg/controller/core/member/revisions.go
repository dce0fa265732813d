package member

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/restarton"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// Suspect is a member that has taken the update revision and is not healthy, or nil.
func (s *Snapshot) Suspect() *Member {
	rollingOut := s.Roster.Rollout.To == s.Update.Name
	return s.illWith(func(m *Member) bool {
		// A change in place that is still being watched is part of the update too, whichever edit made it.
		return m.Updated() && (m.InPlace.Watched() || (rollingOut && s.Roster.Entry(m.Name).Restarted))
	})
}

// illWith finds a member that has a change and is not healthy, if possible one that is failing.
// Otherwise it returns nil.
func (s *Snapshot) illWith(hasChange func(*Member) bool) *Member {
	var ill *Member
	for _, m := range s.Where((*Member).Unhealthy) {
		if hasChange(m) && !s.AwaitsOthers(m) && (ill == nil || (m.Failing && !ill.Failing)) {
			ill = m
		}
	}
	return ill
}

// AwaitsOthers is true of a member that gets no pod until the others are well. It says nothing of a change.
func (s *Snapshot) AwaitsOthers(m *Member) bool {
	return m.Phase == phase.Adding || s.CreatedAfter(m) != nil
}

// Proven reports whether a healthy member runs a revision.
func (s *Snapshot) Proven(revision string) bool {
	return s.Any(func(m *Member) bool { return m.Revision == revision && m.Healthy() })
}

// ConfigSuspect is a member that has new data under restartOn, which others have yet to read, and is not healthy.
// Otherwise it is nil.
func (s *Snapshot) ConfigSuspect() *Member {
	if !s.Any(func(m *Member) bool { return m.Behind != "" }) {
		return nil
	}
	// Whatever starts next reads the new data.
	return s.illWith(func(m *Member) bool { return m.Phase == phase.Full && (!m.Live() || m.Behind == "") })
}

// ConfigProven reports whether a healthy member has the latest data under restartOn.
func (s *Snapshot) ConfigProven() bool {
	return s.Any(func(m *Member) bool { return m.Behind == "" && m.Healthy() })
}

// Revision finds a revision by name, or returns nil if it is lost.
func (s *Snapshot) Revision(name string) *revision.Revision {
	if name == s.Update.Name && s.Update.HasTemplate() {
		return s.Update
	}
	return s.Revisions[name]
}

// RevisionOf is the member's own revision, or its update revision if that is lost.
func (s *Snapshot) RevisionOf(m *Member) *revision.Revision {
	return cmp.Or(s.Revision(m.Revision), m.Update)
}

// CurrentRevision is the revision that the members are being taken from, or the update revision if all are on it.
func (s *Snapshot) CurrentRevision() string {
	outdated := s.Where((*Member).Outdated)
	if len(outdated) == 0 {
		return s.Update.Name
	}
	from := s.Roster.Rollout.From
	if slices.ContainsFunc(outdated, func(m *Member) bool { return m.Revision == from }) {
		return from
	}
	return outdated[0].Revision
}

// OnDelete reports whether the set's own strategy gives a pod an update only when something else takes it away.
func (s *Snapshot) OnDelete() bool {
	return s.Set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
}

// AfterEviction is the revision that a member comes back on if somebody evicts it.
func (s *Snapshot) AfterEviction(m *Member) *revision.Revision {
	if s.OnDelete() {
		return m.Update
	}
	return m.Next
}

// Canaries lists the members that have been restarted onto the update revision, while
// that has yet to be approved. Limited is false if it need not be.
func (s *Snapshot) Canaries() (canaries []*Member, limited bool) {
	if s.Set.Spec.Rotation.PauseAfter == 0 || s.Roster.Canary.Passed {
		return nil, false
	}
	return s.Where(func(m *Member) bool { return s.Roster.Entry(m.Name).Canary }), true
}

// EditsTogether is how long one upgrade may take to reach all the objects that it edits.
const EditsTogether = 10 * time.Second

// GathersEdits reports whether a rollout depends on more objects than the one that has the template.
// One that began at the first edit could restart a member twice, or ahead of its turn.
func (s *Snapshot) GathersEdits() bool {
	return len(s.Set.Spec.Rotation.After) > 0 || len(restarton.ConfigRefs(&s.Set.Spec)) > 0 ||
		len(s.Roster.StatefulSets) > 1
}

// Sighting is what the roster is told of a member.
func (s *Snapshot) Sighting(m *Member) roster.Sighting {
	unbound := m.Unschedulable() && len(m.Claims) > 0 && !slices.ContainsFunc(m.Claims, Bound)
	// A pod may have come and gone unseen, and left a volume behind.
	leftVolume := m.Pod == nil && !m.Phase.Outbound() && slices.ContainsFunc(m.Claims, Bound)
	seen := roster.Sighting{
		Name: m.Name, Revision: m.Revision, Updated: m.Updated(),
		Healthy: m.Healthy(), Down: m.Down(), Overdue: s.Overdue(m), Voter: m.Voter, Volatile: m.Volatile,
		Marked: m.Marked, ReplaceAsked: m.ReplaceAsked && s.Set.Spec.Membership.Mode == v1alpha1.MembershipManaged,
		Scheduled: m.Scheduled() || leftVolume, Granted: m.Granted,
		// Only a member that has never run is taken for unplaced, and claims that are made anew do not show that.
		Unplaced: unbound && !s.Any((*Member).Scheduled),
	}
	if m.Live() {
		seen.Pod = m.Pod.UID
	}
	return seen
}

// Uptake is what the roster is told of a rollout.
func (s *Snapshot) Uptake() roster.Uptake {
	u := roster.Uptake{
		Current: s.CurrentRevision(),
		Update:  s.Update.Name,
		Resume:  s.Set.Annotations[v1alpha1.AnnotationResume],
	}
	for _, m := range s.Members {
		u.Members = append(u.Members, s.Sighting(m))
	}
	return u
}
