package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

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
		elsewhere := func(other string) bool {
			// A set chooses the zone of a founder that has yet to get a node.
			unplaced := !s.guarded() && other != outsider && s.lastHomeOf(other) == ""
			return !unplaced && s.lastHomeOf(other) != s.lastHomeOf(member)
		}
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
		{LostRoster, func(member string) bool {
			return s.admittedAt[member] < s.rosterLostAt && s.goesByGrant(member, seen)
		}},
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
			out = slices.DeleteFunc(out, spot.covers)
			needed = append(needed, spot.Exemption)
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
	voters := s.voters()
	out := s.outBeside(member)
	spots := s.blindSpotsBeside(member)
	switch {
	case !slices.Contains(voters, member):
	case s.fitsBut(spots, out, func(out []string) bool { return s.spares(member, len(voters), out) }):
	case s.fitsBut(spots, out, func(out []string) bool { return len(out) == 0 }):
		s.excused(NoneSpare, true)
	case s.excusesIllness(member):
	case s.excused(WrongAnswer, s.misled && !ready(s.pods.items[member])):
	default:
		s.overspent("the controller takes", member, out)
	}
}

// excusesIllness is for a member that serves, and that is restarted because all the signs say that it does not.
func (s *workload) excusesIllness(member string) bool {
	noQuorum := s.longWithoutQuorum() || (!s.available() && s.saysItDoesNotServe(member))
	return s.excused(NoQuorum, noQuorum) ||
		s.excused(FailedProbe, s.failedItsProbe(member) && !s.confirmedHealthy(member))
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

func (s *workload) checkEvictionAsked(pod *corev1.Pod) {
	budget := s.budgets.cached.items[s.name+"-quorate"]
	foreign := s.budgets.cached.items[s.name+"-chart"]
	if budget != nil && foreign == nil && s.selects(budget, pod) && budget.Status.DisruptionsAllowed == 0 {
		s.violate(Quiet, "the eviction of %s is asked for under a budget that is known to allow none", pod.Name)
	}
}

// checkLeft judges a member's coming off the list.
func (s *workload) checkLeft(leaver *peer, seen int) {
	s.departed = append(s.departed, leaver.name)
	s.cause = "the controller removes " + leaver.name
	out := s.outBeside(leaver.name)
	staying := len(s.voters()) - 1
	fits := func(out []string) bool { return 2*(staying-len(out)) > staying }
	switch {
	case !leaver.voter || !s.votes || s.fitsBut(s.blindSpots(seen, s.outsiderListing().Voter), out, fits):
	case !s.excused(WrongAnswer, s.misled):
		s.violate(OneBudget, "%s leaves while %v of %v are out", leaver.name, out, s.voters())
	}
}
