package simulation

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// checkDrain judges an eviction that the gate has not, and that the budgets are about to grant.
func (s *workload) checkDrain(pod *corev1.Pod) {
	s.checkDrainKeepsData(pod)
	switch {
	case s.freedTooSoon(pod):
		s.luck = FreedUnready
	case s.staleCount(pod):
		s.luck = StaleCount
	case !hasRun(pod):
		s.luck = UnseenStart // Kubernetes evicts a Pending pod whatever its budget.
	}
	if !s.serving(pod.Name) {
		return
	}
	s.checkDrainReturns(pod)
	s.grantedBlindly[pod.UID] = slices.ContainsFunc(s.out(), func(member string) bool {
		return s.unseenCrash(member, s.counts[s.name+"-quorate"].pods)
	})
	voters := s.voters()
	out := s.outBeside(pod.Name)
	fits := func(out []string) bool { return s.spares(pod.Name, len(voters), out) }
	budget := s.budget()
	switch {
	case !slices.Contains(voters, pod.Name):
	case fits(out) || s.excusesDrain(pod):
		// The controller's own steps count on no eviction but those that its budget has counted.
		if budget == nil || !ready(pod) || s.unguarded || s.underForeign(pod) || s.staleCount(pod) {
			s.noteCrash(pod.Name)
		}
	case s.excused(UnseenStart, !ready(pod) && (!s.seenUp(pod.Name) || pod.Status.Phase == corev1.PodPending)):
	case s.excused(StaleCount, s.staleCount(pod)):
		s.noteCrash(pod.Name)
	case s.excused(FreedUnready, s.freedTooSoon(pod)),
		s.excused(NoBudgetYet, s.policy == v1alpha1.PolicyDomain && s.fittedAt < s.changedZoneAt):
		s.noteCrash(pod.Name)
	case s.excused(WrongAnswer, s.misled && !ready(pod)):
	case !s.fitsBut(s.blindSpotsOfBudget(pod), out, fits):
		s.overspent("a drain takes", pod.Name, out)
	case !ready(pod):
		s.noteCrash(pod.Name) // Kubernetes has not counted this eviction either.
	}
}

func (s *workload) underForeign(pod *corev1.Pod) bool {
	return s.foreignBudget() != nil && s.selects(s.foreignBudget(), pod)
}

// excusesDrain is for an eviction in which neither the gate nor Quorate's budget had a say.
func (s *workload) excusesDrain(pod *corev1.Pod) bool {
	return s.excused(NotJudged, s.underForeign(pod) || s.suspended()) || s.excused(NoBudgetYet, s.unguarded)
}

// freedTooSoon reports whether the budget frees an unready pod that the controller has had no chance to keep.
func (s *workload) freedTooSoon(pod *corev1.Pod) bool {
	budget := s.budget()
	frees := budget != nil && *budget.Spec.UnhealthyPodEvictionPolicy == policyv1.AlwaysAllow
	return frees && !ready(pod) && s.fittedAt < s.unreadyAt[pod.UID]
}

// staleCount reports whether the budget's status still has a member that went with no eviction.
func (s *workload) staleCount(pod *corev1.Pod) bool {
	budget := s.budget()
	if budget == nil || !s.selects(budget, pod) {
		return false
	}
	// A StatefulSet that is not held scales down without asking,
	// and the budget is for the old size until the guard has seen that.
	scaledAway := func(member string) bool {
		return s.guarded() && s.wentUnjudged(member) && s.fittedAt < s.stoppedAt[member] &&
			!slices.Contains(s.voters(), member)
	}
	count := s.counts[budget.Name]
	// Kubernetes evicts an unready pod without counting that, if its last count still met the budget.
	uncounted := !ready(pod) && count.pods < s.unreadyAt[pod.UID] && slices.Contains(count.ready, pod.Name)
	return uncounted || count.pods < s.guardedFrom || slices.ContainsFunc(count.ready, scaledAway)
}

// blindSpotsOfBudget are those of the Eviction API, which has only readiness to go by.
func (s *workload) blindSpotsOfBudget(pod *corev1.Pod) []blindSpot {
	count := s.counts[s.name+"-quorate"]
	seen := count.pods
	if budget := s.budget(); budget == nil || !s.selects(budget, pod) || s.foreignBudget() != nil {
		// Kubernetes counts nothing for the members that the budget leaves out. Only the controller can allow for them.
		seen = min(seen, s.fittedAt)
	}
	countedAgain := func(member string) bool {
		shownAt, crashed := s.crashes[member]
		// A set raises its budget before it makes a pod. A StatefulSet waits for no guard.
		outran := s.guarded() && s.fittedAt < s.stoppedAt[member]
		return s.driven() && slices.Contains(count.ready, member) && ((crashed && s.fittedAt < shownAt) || outran)
	}
	spots := s.blindSpots(seen, s.heededOutsider && s.outsiderListing().Voter)
	granted := func(member string) bool { return s.goesByGrant(member, seen) }
	return append(spots, blindSpot{ReadyAfterCrash, countedAgain}, blindSpot{NotJudged, granted})
}

// checkDrainReturns judges an eviction by the pod that would follow.
func (s *workload) checkDrainReturns(pod *corev1.Pod) {
	why, since := "", 0
	if s.shownGone && s.secretGone {
		why, since = "its Secret is missing", s.shownAt
	} else if set := s.statefulSetFor(pod.Name); set != nil && set.Status.ObservedGeneration == set.Generation {
		if next := s.nextRevision(set, v1alpha1.Ordinal(pod.Name)).template; broken(&next.Spec) && s.wanted(pod.Name) {
			why = "it would return with " + describe(&next.Spec)
			since = versionOf(set)
		}
	}
	switch {
	case why == "" || s.excusesDrain(pod) || s.excused(NoBudgetYet, s.heededAt <= since):
	case s.excused(StaleCount, !ready(pod) && s.staleCount(pod)) || s.excused(FreedUnready, s.freedTooSoon(pod)):
	case s.excused(UnseenStart, !ready(pod) && !s.seenUp(pod.Name)):
	default:
		s.violate(CanComeBack, "a drain takes %s, though %s", pod.Name, why)
	}
}
