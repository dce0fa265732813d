package state

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/rotation"
)

// Successor is the pod that follows a member's present one.
type Successor struct {
	member.Trial
	// Normal and OldNormal are the trial's pods with Kubernetes' defaults applied.
	Normal, OldNormal *corev1.Pod
}

// Successor is what the gate checks before a member goes to a revision. Rendering it is costly.
func (s *State) Successor(m *member.Member, to *revision.Revision) Successor {
	trial := member.Trial{
		Attempt:  member.Attempt{Member: m.Name, Revision: to.Name},
		Replaces: m.Pod != nil, Proven: s.Proven(to.Name), OwnClaims: m.ClaimNames,
	}
	trial.Pod, trial.NewClaims = s.owner.NextPod(s, m, to)
	trial.Old, _ = s.owner.NextPod(s, m, s.RevisionOf(m))
	return Successor{Trial: trial, Normal: rotation.Normalised(trial.Pod), OldNormal: rotation.Normalised(trial.Old)}
}

// DoubtedEvictions lists the members that might get no working pod back, one for each revision and domain. A pod that
// a healthy member runs is in doubt only during a drain, or once something that pods need may have gone missing.
func (s *State) DoubtedEvictions() (members []*member.Member) {
	if s.Unreliable != nil {
		return nil
	}
	missing := s.ConfigMissing() != nil || (s.Any(s.awaitsStart) && pdb.Open(s.Snapshot).Allowed(s.Snapshot) > 0)
	type place struct{ revision, domain string }
	seen := sets.New[place]()
	proven := sets.New[string]()
	for _, m := range s.Where((*member.Member).Healthy) {
		proven.Insert(m.Revision)
	}
	for _, m := range slices.Backward(s.Members) {
		next := s.AfterEviction(m)
		at := place{next.Name, m.Domain}
		doubted := missing || m.Cordoned() || (next.Name != m.Revision && !proven.Has(next.Name))
		if doubted && m.Ready() && !m.Changing() && !seen.Has(at) && next.HasTemplate() {
			seen.Insert(at)
			members = append(members, m)
		}
	}
	return members
}

// awaitsStart is true of a member that has lost its pod, and whose server has yet to start in a new one.
// A restart by Quorate does not count, since that pod has just been checked.
func (s *State) awaitsStart(m *member.Member) bool {
	placed := !m.Changing() && !s.Roster.Entry(m.Name).Unplaced
	return placed && !s.Restarting.Has(m.Name) && (!m.Live() || (m.Failing && !m.Finished() && s.NeverRan(m)))
}

// LayoutOf is the domains that a revision's pods can go to.
func (s *State) LayoutOf(rev *revision.Revision) placement.Layout {
	layout, known := s.layouts[rev.Name]
	if !known {
		layout = s.owner.Survey(s, rev)
		s.layouts[rev.Name] = layout
	}
	return layout
}
