package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// lasting is how long a member has to fail before that is evidence.
const lasting = 30 * time.Second

// spares reports whether the policy lets a member go while others are out.
func (s *workload) spares(member string, voters int, out []string) bool {
	switch s.policy {
	case v1alpha1.PolicyQuorum:
		return 2*(voters-len(out)-1) > voters
	case v1alpha1.PolicyDomain:
		elsewhere := func(other string) bool { return s.lastHomeOf(other) != s.lastHomeOf(member) }
		return len(out)+1 < voters && !slices.ContainsFunc(out, elsewhere)
	}
	return len(out) == 0 && voters > 1
}

// blindSpot is a kind of member that is out, and that whoever acts may take to be up.
type blindSpot struct {
	Exemption
	covers func(member string) bool
}

// blindSpots are those of someone who has seen the pods up to a version.
func (s *workload) blindSpots(seen int, seesOutsider bool) []blindSpot {
	looksReady := func(member string) bool { return ready(s.pods.items[member]) || ready(s.pods.cached.items[member]) }
	return []blindSpot{
		{UnseenCrash, func(member string) bool { return s.unseenCrash(member, seen) }},
		{UnseenOutsider, func(member string) bool { return member == outsider && !seesOutsider }},
		// The system lists such a member as it does any other that has yet to be given a vote.
		{NeverSeenVoting, func(member string) bool {
			return s.processOf(member).stage == voteless && !slices.Contains(s.seenVoting, member)
		}},
		{WrongAnswer, func(member string) bool { return s.misled && (looksReady(member) || !s.stays(member)) }},
		{LostRoster, s.untraceable},
		{LostRoster, func(member string) bool { return s.admittedAt[member] < s.rosterLostAt && s.goesByGrant(member, seen) }},
		{UnseenStart, s.cameAndWent},
		{DriverRefused, func(member string) bool { return s.lockedOut && looksReady(member) }},
	}
}

// blindSpotsBeside are the controller's as it lets a member go.
func (s *workload) blindSpotsBeside(member string) []blindSpot {
	seen := s.pods.cached.version
	movedAway := func(other string) bool {
		change := s.leftZone[other]
		return s.policy == v1alpha1.PolicyDomain && change.at > seen && change.from == s.lastHomeOf(member)
	}
	return append(s.blindSpots(seen, s.outsiderListing().Voter), blindSpot{UnseenMove, movedAway})
}

// untraceable reports whether nothing but a roster that has been deleted showed that there is such a member.
func (s *workload) untraceable(member string) bool {
	orphan := s.guarded() && s.statefulSetFor(member) == nil
	return s.unrecorded && s.pods.items[member] == nil && (orphan || s.claimOf(member) == nil)
}

// cameAndWent reports whether a StatefulSet has added a voter and taken it away, and left no sign of it for the guard.
func (s *workload) cameAndWent(member string) bool {
	claim := s.claims.cached.items["data-"+member]
	unbound := claim == nil || claim.Spec.VolumeName == "" || versionOf(claim) > s.heededAt
	return s.guarded() && s.joinsItself && !s.wanted(member) && s.hostsSeen[member] == "" && unbound
}

// wentUnjudged reports whether a member's last pod was deleted with no word from the gate.
func (s *workload) wentUnjudged(member string) bool {
	return s.unjudgedAt[member]+1 == s.stoppedAt[member]
}

// stays reports whether a voter is one of the set's pods, or is about to be again.
func (s *workload) stays(member string) bool {
	return member != outsider && (live(s.pods.items[member]) || (s.wanted(member) && !s.confused))
}

// fitsBut reports whether an act fits once the members in the blind spots are taken to be up.
// If so, it counts the exemptions that this needed.
func (s *workload) fitsBut(spots []blindSpot, out []string, fits func(out []string) bool) bool {
	var needed []Exemption
	out = slices.Clone(out)
	for _, spot := range spots {
		if fits(out) {
			break
		}
		if slices.ContainsFunc(out, spot.covers) {
			out, needed = slices.DeleteFunc(out, spot.covers), append(needed, spot.Exemption)
		}
	}
	if !fits(out) {
		return false
	}
	for _, exemption := range needed {
		s.excused(exemption, true)
	}
	return true
}

// overspent reports the loss of a serving member that the policy cannot spare, under the rule that says why.
func (s *workload) overspent(act, member string, out []string) {
	rule, beside := OneBudget, ""
	gone := func(other string) bool { return s.joinsItself && !s.wanted(other) && !live(s.pods.items[other]) }
	switch {
	case !ready(s.pods.items[member]):
		rule = NotDown
	case slices.ContainsFunc(out, gone):
		rule = StillVotes
	case s.foreignBudget() != nil:
		beside = ", beside someone else's budget"
	}
	s.violate(rule, "%s %s while %v of %v are out%s", act, member, out, s.voters(), beside)
}

// checkBudget judges the controller's stopping a member that serves.
func (s *workload) checkBudget(member string) {
	voters, out := s.voters(), s.outBeside(member)
	spots := s.blindSpotsBeside(member)
	switch {
	case !slices.Contains(voters, member):
	case s.fitsBut(spots, out, func(out []string) bool { return s.spares(member, len(voters), out) }):
	case s.fitsBut(spots, out, func(out []string) bool { return len(out) == 0 }):
		s.excused(NoneSpare, true)
	case s.excused(NoQuorum, s.longWithoutQuorum() || (!s.available() && s.saysItDoesNotServe(member))):
	case s.excused(FailedProbe, s.failedItsProbe(member) && !s.confirmedHealthy(member)):
	case s.excused(WrongAnswer, s.misled && !ready(s.pods.items[member])):
	default:
		s.overspent("the controller takes", member, out)
	}
}

func (s *workload) longWithoutQuorum() bool {
	return !s.available() && (s.outage == nil || s.now().Sub(s.outage.from) >= lasting-time.Second)
}

// failedItsProbe reports whether the API has long shown the member's own container not to be ready.
// Kubernetes keeps times in whole seconds.
func (s *workload) failedItsProbe(member string) bool {
	pod := s.pods.items[member]
	if !running(pod) || pod.Status.ContainerStatuses[0].Ready {
		return false
	}
	return s.now().Sub(pod.Status.Conditions[0].LastTransitionTime.Time) >= lasting
}

// failsByAllAccounts reports whether more than a failed probe speaks against a member's server:
// it has never passed that probe, or the driver has asked it in vain.
func (s *workload) failsByAllAccounts(member string) bool {
	if !s.failedItsProbe(member) {
		return false
	}
	status := &s.pods.items[member].Status
	wasReady := status.Conditions[0].LastTransitionTime.After(status.ContainerStatuses[0].State.Running.StartedAt.Time)
	return !wasReady || (s.probe.given != nil && !s.probe.given.Reports[member].Refused)
}

func (s *workload) saysItDoesNotServe(member string) bool {
	return s.answers(member) && !s.confirmedHealthy(member)
}

func (s *workload) confirmedHealthy(member string) bool {
	return s.probe.given != nil && s.probe.given.Reports[member].Healthy
}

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
	voters, out := s.voters(), s.outBeside(pod.Name)
	fits := func(out []string) bool { return s.spares(pod.Name, len(voters), out) }
	switch budget := s.budget(); {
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
	// A StatefulSet that is not held scales down without asking, and the budget is for the old size until the guard has seen that.
	scaledAway := func(member string) bool {
		return s.guarded() && s.wentUnjudged(member) && s.fittedAt < s.stoppedAt[member] && !slices.Contains(s.voters(), member)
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
			why, since = "it would return with "+describe(&next.Spec), versionOf(set)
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

func (s *workload) checkEvictionAsked(pod *corev1.Pod) {
	budget, foreign := s.budgets.cached.items[s.name+"-quorate"], s.budgets.cached.items[s.name+"-chart"]
	if budget != nil && foreign == nil && s.selects(budget, pod) && budget.Status.DisruptionsAllowed == 0 {
		s.violate(Quiet, "the eviction of %s is asked for under a budget that is known to allow none", pod.Name)
	}
}

// checkLeft judges a member's coming off the list.
func (s *workload) checkLeft(leaver *peer, seen int) {
	s.departed, s.cause = append(s.departed, leaver.name), "the controller removes "+leaver.name
	out := s.outBeside(leaver.name)
	staying := len(s.voters()) - 1
	fits := func(out []string) bool { return 2*(staying-len(out)) > staying }
	switch {
	case !leaver.voter || !s.votes || s.fitsBut(s.blindSpots(seen, s.outsiderListing().Voter), out, fits):
	case !s.excused(WrongAnswer, s.misled):
		s.violate(OneBudget, "%s leaves while %v of %v are out", leaver.name, out, s.voters())
	}
}
