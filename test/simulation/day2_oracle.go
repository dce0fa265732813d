package simulation

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// checkTurn judges the time at which a healthy member restarts, or begins to be replaced.
func (s *workload) checkTurn(member string, wanted *corev1.PodSpec) {
	if s.shownGone {
		s.violate(CanComeBack, "%s goes while its Secret is missing", member)
	}
	s.checkWindow(member)
	// One upgrade may still be on its way to the Secret, or to the other set.
	if at, novel := s.novelties[variable(wanted, edited)]; novel && (s.after != nil || len(s.secrets) > 0) &&
		s.now().Sub(at) < 10*time.Second {
		s.violate(InTurn, "%s goes %s after an edit", member, s.now().Sub(at))
	}
	if s.after == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(s.pods.cached.items)) {
		if s.ownerOf(name) != s.after || !live(s.pods.cached.items[name]) || s.after.mayLeave(name) ||
			!s.after.controls(s.pods.cached.items[name]) {
			continue
		}
		if spec, updates := s.after.cachedSpecFor(name); updates &&
			variable(&spec.Template.Spec, edited) != variable(&s.pods.cached.items[name].Spec, edited) {
			s.violate(InTurn, "%s goes before %s has been updated", member, name)
		}
	}
	s.note("a restart after another set", member)
}

func (s *workload) windowOpen() bool { return s.period == 0 || s.now().Sub(s.began)%s.period < openFor }

func (s *workload) checkWindow(member string) {
	switch {
	case s.period == 0:
	case s.windowOpen():
		s.note("a restart in the window", member)
	case ready(s.pods.items[member]):
		s.violate(InTurn, "%s is disturbed outside the window", member)
	default:
		s.violate(NotDown, "%s is disturbed outside the window, though its server works", member)
	}
}

// checkCanary judges a healthy member's restart onto a revision that has had no approval.
func (s *workload) checkCanary(member string, wanted *corev1.PodSpec) {
	value := variable(wanted, edited)
	most := int(s.set().Spec.Rotation.PauseAfter)
	_, novel := s.novelties[value]
	if most == 0 || !novel || s.resumed || value != variable(&s.set().Spec.Template.Spec, edited) ||
		slices.ContainsFunc(s.history,
			func(spec v1alpha1.QuorumSetSpec) bool { return variable(&spec.Template.Spec, edited) == value }) {
		return
	}
	s.canaries = slices.DeleteFunc(s.canaries, func(other string) bool {
		return other == member || !slices.Contains(s.voters(), other)
	})
	if len(s.canaries) >= most {
		s.violate(InTurn, "%s goes though the canaries %v have not been approved", member, s.canaries)
	}
	s.note("a canary", member)
	s.canaries = append(s.canaries, member)
}

// mayLackSecret reports whether, for all that the controller can know, a pod has other data than its Secret.
func (s *workload) mayLackSecret(pod *corev1.Pod) bool {
	cached := s.pods.cached.items[pod.Name]
	if s.shown == 0 || !running(cached) {
		return s.shown > 0
	}
	started := cached.Status.ContainerStatuses[0].State.Running.StartedAt.Time
	for i, version := range s.secrets[:s.shown+1] {
		during := version.since.Before(started.Add(time.Second)) && (i == s.shown || !s.secrets[i+1].since.Before(started))
		if during && (version.data != s.secrets[s.shown].data || !version.recorded) {
			s.note("a restart for the Secret", pod.Name)
			return true
		}
	}
	return false
}

// dueForReplacement reports whether the spec asks for a member to be replaced.
func (s *workload) dueForReplacement(member string) bool {
	spec := &s.cachedSet().Spec
	members := slices.Collect(maps.Values(s.perZone()))
	switch {
	case spec.Membership.ReplaceAfter != "" && s.wasDown[member]:
	case s.rebalances && s.perZone()[s.homeOf(member)] > slices.Min(members)+1:
		s.note("a member is rebalanced", member)
	case s.rebuilds && slices.ContainsFunc(s.specsSinceRest(),
		func(spec v1alpha1.QuorumSetSpec) bool { return differs(s.claimOf(member), &spec) }):
		s.note("a member is replaced for its claim", member)
	default:
		return false
	}
	s.replaced[member] = true
	return true
}

// specsSinceRest lists the specs that a removal may have been begun for. One that has begun is never taken back.
func (s *workload) specsSinceRest() []v1alpha1.QuorumSetSpec {
	return append(slices.Clone(s.history[s.restedAt:]), s.set().Spec)
}

// checkReplacement judges the first call that takes a member off the list for a successor.
func (s *workload) checkReplacement(member string) {
	if to := s.pods.items[member]; to != nil && to.Annotations[v1alpha1.AnnotationMoveTo] != "" {
		s.note("a move begins", member)
	}
	view := s.probe.given
	if view != nil && view.Spare != nil && s.singleCopy && s.peerOf(member) != nil && s.serving(member) {
		s.loseData(member, true)
		s.violate(KeepsData, "%s is replaced while some data has only one copy", member)
	}
	if s.serving(member) && s.seenUp(member) && ready(s.pods.cached.items[member]) {
		s.unless(WrongAnswer, s.misled, func() {
			s.unless(BegunInWindow, s.begunInWindow[member], func() { s.checkWindow(member) })
		})
	}
	delete(s.begunInWindow, member)
	spec := &s.cachedSet().Spec
	if classOf(&spec.VolumeClaimTemplates[0]) == absentClass {
		s.violate(CanComeBack, "%s is replaced by one whose claim has no class", member)
	}
	// Until the canaries are approved, a successor starts on the revision that the others have.
	if broken(&spec.Template.Spec) && !belowPartition(spec, member) && spec.Rotation.PauseAfter == 0 {
		s.violate(CanComeBack, "%s is replaced by one that runs %s", member, describe(&spec.Template.Spec))
	}
}

func differs(claim *corev1.PersistentVolumeClaim, spec *v1alpha1.QuorumSetSpec) bool {
	template := &spec.VolumeClaimTemplates[0]
	return claim != nil && ((classOf(template) != "" && classOf(template) != classOf(claim)) ||
		claim.Spec.Resources.Requests.Storage().Cmp(*template.Spec.Resources.Requests.Storage()) > 0)
}

func (s *workload) perZone() map[string]int {
	members := map[string]int{}
	for _, zone := range s.zones {
		members[zone] = 0
	}
	for _, listed := range s.peers {
		if home := s.homeOf(listed.name); home != "" {
			members[home]++
		}
	}
	return members
}

// forgetRoster is for what only the roster knew.
func (s *workload) forgetRoster() {
	for i := range s.secrets {
		s.secrets[i].recorded = false
	}
	s.unrecorded = true
	s.rosterLostAt = s.version
	// Only the roster knew of the follow-ups, so the user has to make them.
	s.probe.call = nil
	clear(s.changed)
}

// checkFollowed judges a set that has settled.
func (s *workload) checkFollowed() {
	if !s.playsDay2() {
		return
	}
	spec := &s.set().Spec
	// Only a change of size, or a pod that cannot go, has a member give up its name.
	upsets := s.Counts["power is lost"] + s.Counts["the set is deleted and applied again"] +
		s.Counts["the roster is lost"] +
		s.Counts["the driver answers wrongly"] + s.Counts["a user deletes a claim"]
	renamed := s.guarded() || upsets > 0 ||
		slices.ContainsFunc(s.history, func(old v1alpha1.QuorumSetSpec) bool { return old.Size() != spec.Size() })
	degraded := meta.FindStatusCondition(s.set().Status.Conditions, v1alpha1.ConditionDegraded)
	for _, pod := range own(s, s.pods) {
		read := s.processOf(pod.Name).secret
		to := pod.Annotations[v1alpha1.AnnotationMoveTo]
		switch {
		case len(s.secrets) > 0 && s.secrets[read].recorded && s.secrets[read].data != s.secrets[len(s.secrets)-1].data:
			s.violate(Follows, "%s still has version %d of its Secret", pod.Name, read)
		case !renamed && v1alpha1.Ordinal(pod.Name) >= spec.Size():
			s.violate(Follows, "%s has taken the place of a member with another name", pod.Name)
		case spec.Size() == 1 || !spec.Managed():
		case to != "" && to != s.homeOf(pod.Name):
			s.violate(Follows, "%s has not moved to %s; status has %v", pod.Name, to, degraded)
		case s.rebuilds && differs(s.claimOf(pod.Name), spec):
			s.violate(Follows, "%s still has its old claim", pod.Name)
		}
	}
	gaveUp := s.misplaced && degraded != nil && degraded.Reason == string(v1alpha1.ReasonCannotMove)
	if members := slices.Collect(maps.Values(s.perZone())); s.rebalances && spec.Managed() && !gaveUp &&
		slices.Max(members) > slices.Min(members)+1 {
		s.violate(Follows, "%s has settled as %v", s.name, s.perZone())
	}
}
