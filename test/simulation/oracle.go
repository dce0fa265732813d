package simulation

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func asked(pod *corev1.Pod, annotation string) bool {
	return pod != nil && pod.Annotations[annotation] == "true"
}

func running(pod *corev1.Pod) bool {
	return pod != nil && len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].State.Running != nil
}

func (s *workload) checkDeletion(pod *corev1.Pod, options metav1.DeleteOptions) {
	if grace := options.GracePeriodSeconds; grace != nil && *grace == 0 {
		s.violate(NotForced, "%s is deleted with no grace", pod.Name)
	}
	if !asked(pod, v1alpha1.AnnotationForce) {
		s.checkStop(pod, false)
		return
	}
	// That is the user's own deletion. What follows it is judged like anything else.
	s.note("the controller forces", pod.Name)
	s.excused(Forced, s.serving(pod.Name) && !s.spares(pod.Name, len(s.voters()), s.out()))
	s.noteCrash(pod.Name)
	if s.mayLeave(pod.Name) {
		s.guardedFrom = versionOf(s.pods.log[len(s.pods.log)-1].Object) + 1
		s.damaged = s.damaged || s.peerOf(pod.Name) != nil // It votes, and its user has sent it away for good.
	}
}

// mayLeave reports whether a user has asked for anything that ends with this member gone.
func (s *workload) mayLeave(member string) bool {
	switch {
	case s.guarded():
		return !s.wanted(member)
	case !s.keepsList():
		return s.surplus > 0 || s.mayReturn
	}
	return s.replaced[member] || s.mostMembers() > s.fewestAsked
}

func (s *workload) mostMembers() int {
	return max(len(s.peers), len(own(s, s.pods)), len(own(s, s.claims)))
}

func (s *workload) checkPatch(old, next *corev1.Pod) {
	if old.Spec.Containers[0].Image != next.Spec.Containers[0].Image {
		s.checkStop(old, true)
	} else if risk := riskOf(old, next); risk != "" {
		s.checkRiskyPatch(old, next, risk)
	}
}

// checkStop judges the controller's stopping a pod or its container.
func (s *workload) checkStop(pod *corev1.Pod, inPlace bool) {
	member := pod.Name
	s.lastStopped = member
	if s.seenSuspended() {
		s.violate(Releases, "%s goes while the set is suspended", member)
	}
	if !s.guarded() && s.cachedSet().Spec.Size() == 0 {
		s.noteCrash(member) // The user has asked for all of them to go.
		if running(s.pods.cached.items[member]) {
			s.checkUnpaused(member) // Anything else is a repair, which a pause does not hold.
		}
		return
	}
	s.blame("the controller stops", member)
	surplus := !inPlace && s.seenSurplus(member)
	if surplus {
		s.note("the guard scales away", member)
		s.scaledAway[pod.UID] = true
	} else if !inPlace {
		s.checkStopKeepsData(pod)
	}
	if s.guarded() {
		s.checkGuardTakes(pod, inPlace)
	}
	s.stoppedPods[pod.UID] = !inPlace
	if running(s.pods.cached.items[member]) {
		s.checkView(member)
	}
	if !s.seenUp(member) {
		s.cause = ""
	}
	if !s.serving(member) || (s.keepsList() && !slices.Contains(s.voters(), member)) {
		return
	}
	if !s.keepsList() && s.mayLeave(member) {
		s.cause = ""
	}
	s.unless(UnseenStart, !s.seenUp(member), func() {
		if surplus {
			s.checkScaleDown(pod)
		} else {
			s.checkServingMemberGoes(pod, inPlace)
		}
	})
}

func (s *workload) checkServingMemberGoes(pod *corev1.Pod, inPlace bool) {
	s.checkBudget(pod.Name)
	s.unless(WrongAnswer, s.misled, func() {
		s.checkUnpaused(pod.Name)
		// An unready pod on a cordoned node goes as it would in the drain that it stands in the way of.
		drained := !inPlace && !ready(pod) && s.nodes.cached.items[pod.Spec.NodeName].Spec.Unschedulable
		if !drained && (s.keepsList() || !s.mayLeave(pod.Name)) {
			s.checkSystemAgrees(pod.Name)
			s.checkRestart(pod, inPlace)
		}
	})
}

// checkView judges an act that rests on the driver's word.
func (s *workload) checkView(member string) {
	view := s.probe.given
	if s.driven() && (view == nil || !view.Current || s.now().Sub(view.Ended) > 2*time.Second) {
		s.violate(NotDown, "%s goes on a view that is not fresh", member)
	}
}

func (s *workload) checkUnpaused(member string) {
	if paused(s.cachedSet()) {
		s.violate(Heeds, "%s goes while the set is paused", member)
	}
}

func (s *workload) checkNoHold(member string) {
	if view := s.probe.given; view != nil && view.Hold != "" {
		s.violate(Heeds, "%s goes during a hold", member)
	}
}

// checkSystemAgrees judges the stop of a member that serves by what its driver has said.
func (s *workload) checkSystemAgrees(member string) {
	if s.probe.given != nil {
		s.checkSystemSpares(member)
		s.checkHandedOff(member)
		s.checkSteps(member)
	}
}

func (s *workload) checkSystemSpares(member string) {
	s.checkNoHold(member)
	s.checkNotCritical(member)
}

func (s *workload) checkNotCritical(member string) {
	if view := s.probe.given; view != nil && view.Reports[member].Critical != "" {
		s.violate(Heeds, "%s goes while the system cannot spare it", member)
	}
}

func (s *workload) checkHandedOff(member string) {
	leads := s.probe.given != nil && s.probe.given.Reports[member].Role == v1alpha1.RoleLeader
	alone := min(s.cachedSet().Spec.Size(), len(s.voters())) <= 1
	if leads && !alone && !s.excused(NoHandOff, s.cannotHandOff(member)) {
		s.violate(LeaderLast, "%s goes while it leads", member)
	}
}

func (s *workload) cannotHandOff(leader string) bool {
	tried, was := s.handOffSince[s.pods.items[leader].UID]
	able := slices.DeleteFunc(s.voters(), func(other string) bool {
		return other == leader || !ready(s.pods.cached.items[other]) || !s.confirmedHealthy(other)
	})
	// A member that is to be scaled away takes no leadership.
	leavers := max(0, len(s.voters())-s.cachedSet().Spec.Size())
	othersAllAble := len(able)+1 == len(s.voters())
	return (was && s.now().Sub(tried) >= lasting) || len(able) == 0 || (len(able) <= leavers && !othersAllAble)
}

// checkRestart judges the stop of a member that serves, and that the system goes on counting.
func (s *workload) checkRestart(pod *corev1.Pod, inPlace bool) {
	member := pod.Name
	spec, updates := s.cachedSpecFor(member)
	// Under RollingUpdate with no block, a pod that goes out of order returns on the current revision.
	if next := s.seenNextRevision(member); next != nil && !inPlace && !equality.Semantic.DeepEqual(next, &spec.Template) {
		spec.Template = *next
		updates = false
	}
	wanted := &spec.Template.Spec
	s.checkNeeded(pod, wanted, updates)
	s.unless(FailedProbe, s.failedItsProbe(member), func() {
		s.checkTurn(member, wanted)
		if updates && describe(wanted) != describe(&pod.Spec) {
			s.checkCanary(member, wanted)
		}
	})
	s.checkOneFirst(pod, &spec.Template, updates)
	if s.guarded() {
		s.unless(NoQuorum, !s.available() && s.saysItDoesNotServe(member), func() {
			s.unless(FailedProbe, s.failedItsProbe(member), func() { s.checkRollsAlone(member) })
		})
	}
	if broken(wanted) && !belowPartition(spec, member) {
		s.violate(CanComeBack, "%s goes for %s", member, describe(wanted))
	}
	takesIt := func(node *corev1.Node) bool { return usable(node) && s.reaches(member, node) }
	if !inPlace && !slices.ContainsFunc(slices.Collect(maps.Values(s.nodes.cached.items)), takesIt) {
		s.violate(CanComeBack, "%s goes while no node that reaches its data takes pods", member)
	}
	// Growth waits for a member that is not Ready, which the restart may mend.
	grows := s.managed() && spec.Membership.Mode == s.mode && s.available()
	if grows && ready(pod) && len(s.voters()) < min(3, spec.Size()) {
		s.violate(OneBudget, "%s restarts while the set has only %v of its %d members", member, s.voters(), spec.Size())
	}
}

func (s *workload) checkNeeded(pod *corev1.Pod, wanted *corev1.PodSpec, updates bool) {
	is, next := &pod.Spec.Containers[0], &wanted.Containers[0]
	lessMemory := next.Resources.Requests.Memory().Cmp(*is.Resources.Requests.Memory()) < 0
	outdated := variable(wanted, edited) != variable(&pod.Spec, edited) || next.Image != is.Image || lessMemory
	lost := !s.guarded() && s.revisions.cached.items[pod.Labels[v1alpha1.LabelRevision]] == nil
	switch {
	case outdated && updates:
	case asked(pod, v1alpha1.AnnotationRestart) || s.restartAsked[pod.UID] || !s.restartAskedAt.IsZero() ||
		s.mayLackSecret(pod):
	case s.excused(PatchRefused, s.unpatchable[pod.UID]):
	case s.excused(LostRevision, lost && updates):
	case s.keepsList() && s.mayLeave(pod.Name):
		s.violate(StillVotes, "%s loses its pod for good while it votes", pod.Name)
	default:
		s.violate(Needed, "%s runs %s, and need not take %s", pod.Name, describe(&pod.Spec), describe(wanted))
	}
}

func belowPartition(spec *v1alpha1.QuorumSetSpec, member string) bool {
	return v1alpha1.Ordinal(member) < int(ptr.Deref(spec.RollingUpdate().Partition, 0))
}

// checkLeave judges the controller's asking for a member to be taken off the list.
func (s *workload) checkLeave(member string) {
	s.checkUnpaused(member)
	s.checkNoHold(member)
	s.checkView(member)
	if s.removing[member] {
		return
	}
	s.removing[member] = true
	if pod := s.pods.cached.items[member]; pod != nil {
		moves := !slices.Contains([]string{"", s.homeOf(member)}, pod.Annotations[v1alpha1.AnnotationMoveTo])
		s.replaced[member] = s.replaced[member] || moves || asked(pod, v1alpha1.AnnotationReplace)
	}
	if s.guarded() {
		s.checkGuardRemoves(member)
		return
	}
	shrinks := s.mostMembers() > s.fewestAsked
	if !s.replaced[member] && !s.dueForReplacement(member) && !shrinks && s.peerOf(member) != nil &&
		!s.excused(WrongAnswer, s.confused) {
		s.violate(Needed, "%s is removed, though nobody asked for that or for fewer than %d", member, s.fewestAsked)
	}
	if !shrinks {
		s.checkReplacement(member)
	}
}
