package state

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/rotation"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// Need is what one member needs, to be on a revision.
type Need struct {
	To   *revision.Revision
	Diff rotation.Diff
	Mode v1alpha1.Action
	// Why completes the sentence "Evicted etcd-0 ...".
	Why string
}

// Disruptive reports whether the change stops a container.
func (n Need) Disruptive() bool {
	return n.Mode == v1alpha1.ActionRestart || (n.Mode == v1alpha1.ActionInPlace && n.Diff.NewImage())
}

// Harmful reports whether the change stops nothing, and yet can make the member ill.
func (n Need) Harmful() bool {
	return n.Mode == v1alpha1.ActionInPlace && !n.Disruptive() && n.Diff.Harmful()
}

// Restarts reports whether a container of the member has yet to be stopped for a change.
func (s *State) Restarts(m *member.Member) bool { return s.Needs[m.Name].Disruptive() }

// RestartsNow leaves out a member whose new pod would lack the update that it restarts for,
// and one that is not to go alone.
func (s *State) RestartsNow(m *member.Member) bool {
	inVain := m.OutOfOrder && s.Advances(m) && s.Needs[m.Name].Mode == v1alpha1.ActionRestart && !rollsBack(m)
	return s.Restarts(m) && !inVain && !s.GoesTogether(m)
}

// rollsBack is true of a member that is down on an abandoned revision, or has never worked on it,
// and whose next pod is on the one that the others run.
func rollsBack(m *member.Member) bool {
	neverWorked := m.Impaired && !m.WasReady && !m.ServerReady
	return (m.Expendable() || neverWorked) && m.Next.Name != m.Revision
}

// Patches reports whether the member has yet to take a change in place that can harm it.
func (s *State) Patches(m *member.Member) bool { return s.Needs[m.Name].Harmful() }

// Classify finds what each member needs.
func (s *State) Classify() {
	for _, m := range append(s.Staying(), member.Where(s.Leavers, s.neededToLeave)...) {
		need := s.needOf(m)
		// No restart is spent on a member that is to be replaced, unless that needs its vote.
		costless := m.Healthy() && !need.Disruptive() && !need.Harmful()
		if need.To != nil && (!s.AwaitsReplacement(m) || s.neededToLeave(m) || costless) {
			s.Needs[m.Name] = need
		}
	}
}

// needOf is zero for a member that needs nothing.
func (s *State) needOf(m *member.Member) Need {
	var need Need
	request := s.restartRequest(m)
	if m.Outdated() && s.owner.TakesUpdate(s, m, request != "") {
		need = s.updateNeed(m)
	}
	if request != "" && need.Mode != v1alpha1.ActionRestart {
		return Need{To: cmp.Or(need.To, m.Next), Diff: need.Diff, Mode: v1alpha1.ActionRestart, Why: request}
	}
	return need
}

// neededToLeave is true of a leaver that has failed, and without whose vote it cannot be removed.
// The update may be what mends it.
func (s *State) neededToLeave(m *member.Member) bool {
	failed := (m.Down() && (m.Failing || !m.Live())) || (m.Impaired && !m.ServerReady)
	if !s.Set.Spec.Driven() || m.Phase == phase.Leaving || !failed {
		return false
	}
	serving := s.Where(func(other *member.Member) bool { return other != m && other.Voter && other.Serving() })
	restAreTooFew := m.Voter && len(serving) <= (s.Voters()-1)/2
	return s.Via(m) == nil || restAreTooFew
}

// restartRequest says why a member needs a new pod whatever its revision, or returns "".
func (s *State) restartRequest(m *member.Member) string {
	forced := m.Asked(v1alpha1.AnnotationForce) || s.GoesTogether(m)
	if forced || m.Asked(v1alpha1.AnnotationRestart) || s.Roster.Entry(m.Name).Restart {
		return "on request"
	}
	if m.Misfit != "" && !m.RolledElsewhere && (!s.OnDelete() || m.Down()) {
		return "because " + m.Misfit
	}
	if to := s.Moves[m.Name]; to != "" && m.Live() && !s.AwaitsReplacement(m) {
		return "to move it to " + to
	}
	if m.Behind != "" {
		return "because " + m.Behind + " has changed"
	}
	why, final := s.Refusal(m)
	s.WakeAt(final)
	if why != "" {
		return "because the change could not be made in place: " + why
	}
	return ""
}

func (s *State) updateNeed(m *member.Member) Need {
	need := Need{To: m.Update, Mode: v1alpha1.ActionRestart, Why: "to update it to revision " + m.Update.Name}
	own := s.Revision(m.Revision)
	if own == nil {
		return need
	}
	need.Diff = s.diff(own, m)
	if len(m.InPlace.Resize) > 0 && need.Diff.Mode() == v1alpha1.ActionRestart && s.Resized(m) != nil {
		need.Diff = s.noted(s.compare(unresized(own, m), m))
	}
	mode := need.Diff.Mode()
	// There is no telling which of two images the kubelet has acted on.
	betweenImages := need.Diff.NewImage() && len(m.InPlace.Replace) > 0 && m.Unhealthy()
	// A member that does not run may be stuck on what has changed, and has nothing to lose.
	stuck := need.Diff.Touches("spec") && !s.Running(m)
	if !m.Live() || mode == v1alpha1.ActionRestart || betweenImages || stuck {
		return need
	}
	if s.displaced(m, need.Diff) {
		need.Why = "because node " + m.Node.Name + " no longer suits it"
		return need
	}
	need.Mode = mode
	return need
}

// displaced follows up a scheduling change. Of two members that may no longer share a node, the higher ordinal moves.
func (s *State) displaced(m *member.Member, diff rotation.Diff) bool {
	if m.Node == nil {
		return false
	}
	lower := s.Where(func(other *member.Member) bool { return member.Compare(other, m) < 0 })
	pod := &corev1.Pod{ObjectMeta: m.Pod.ObjectMeta, Spec: diff.To.Spec}
	return diff.Displaces(m.Node) || (diff.Touches("spec.affinity") && placement.Repelled(pod, m.Node, lower))
}

// Equivalent reports whether the update revision makes the very pod that a member
// has, as after an adoption. No strategy has a reason to delay that.
func (s *State) Equivalent(m *member.Member) bool {
	own := s.Revision(m.Revision)
	return own != nil && s.diff(own, m).Mode() == v1alpha1.ActionNone
}

// Advances reports whether a member's need takes it to the update revision.
func (s *State) Advances(m *member.Member) bool {
	return m.Outdated() && s.Needs[m.Name].To == m.Update
}

// Pending says, by name, what remains to be done to each member.
func (s *State) Pending() map[string]v1alpha1.Action {
	pending := map[string]v1alpha1.Action{}
	for _, m := range s.Members {
		need, needed := s.Needs[m.Name]
		switch {
		case s.Replacing(m) || (s.Rebuilt.Has(m.Name) && !needed):
			pending[m.Name] = v1alpha1.ActionReplace
		case s.Moves[m.Name] != "":
			pending[m.Name] = v1alpha1.ActionMove
		case needed:
			pending[m.Name] = need.Mode
		case s.Leaves(m):
			pending[m.Name] = v1alpha1.ActionRemove
		case m.InPlace.Pending():
			pending[m.Name] = v1alpha1.ActionInPlace
		}
	}
	return pending
}

// Resized is a member's pod with the resize that it has yet to be asked for, or nil.
func (s *State) Resized(m *member.Member) *corev1.Pod {
	template := s.owner.Template(s, s.RevisionOf(m), m.Domain)
	rotation.Normalise(template)
	return rotation.Resized(m, template)
}

// Refusal says why the API server or the kubelet will not change a member in
// place. If that is "", it may give a time from which a deferral counts as one.
func (s *State) Refusal(m *member.Member) (why string, final time.Time) {
	if !m.Live() {
		return "", final
	}
	attempt := member.Attempt{Member: m.Name, Revision: m.Update.Name}
	if why := s.Refusals[attempt]; why != "" && (m.InPlace.Pending() || m.Outdated()) {
		return why, final
	}
	if len(m.InPlace.Resize) == 0 || s.Resized(m) != nil {
		return "", final
	}
	why, final = rotation.ResizeRefusal(m)
	if final.After(s.Now) {
		return "", final
	}
	return why, final
}
