package simulation

import (
	"slices"
	"time"
)

// tryAdmission ends a seed with a trial on a set that has settled, since a storm seldom leaves one whole.
func (s *workload) tryAdmission() {
	switch {
	case s.Violation != "" || !s.settled():
	case s.guarded() && s.hasPolicy && s.set().Spec.Size() > 1 && s.chance(30):
		s.checkWoken()
	case !s.hasWebhook:
	case s.chance(50):
		s.checkDrainable()
	default:
		s.checkBursts()
	}
}

// checkWoken has a scale-down held under a pause, and then suspends the guard.
func (s *workload) checkWoken() {
	size := s.set().Spec.Size()
	shrunk := func() bool { return len(own(s, s.pods)) < size }
	s.togglePause()
	s.runUntil(retryAfter, shrunk)
	s.resize(int32(size-1), s.mode)
	s.runUntil(lasting, shrunk)
	if shrunk() {
		s.violate(Holds, "%s is scaled down while it is paused", s.name)
	}
	s.note("a held StatefulSet is let go", s.name)
	s.toggleSuspension()
	s.runUntil(lasting, shrunk)
	if !shrunk() {
		s.violate(Releases, "%s is suspended, and its StatefulSet has not been woken", s.name)
	}
}

// checkBursts asks to delete every member at once,
// and again from the other end while those that were admitted are still under way.
func (s *workload) checkBursts() {
	const pause = 20 * time.Second
	pods := slices.Clone(own(s, s.pods))
	never := func() bool { return false }
	s.note("a settled set meets a burst of deletes", s.name)
	for _, pod := range pods {
		s.submit(&request{by: aUser, pod: pod, how: "a user deletes", delay: slowestRequest - time.Second})
	}
	s.runUntil(pause, never)
	for _, pod := range slices.Backward(pods) {
		s.submit(&request{by: aUser, pod: pod, how: "a user deletes", delay: webhookTimeout})
	}
	s.runUntil(time.Second, never)
}

// checkDrainable has a dry run and then a drain ask for one member.
func (s *workload) checkDrainable() {
	pods := own(s, s.pods)
	if s.spareAtRest(len(pods)) == 0 || s.mayReturnEmpty() {
		return
	}
	pod := pick(s.world, pods...)
	if leader := s.pods.items[s.leader]; leader != nil && s.chance(50) {
		pod = leader
	}
	if s.mayEvict(pod) == refusal {
		return // That is the chart's budget.
	}
	version, leader := s.version, s.leader
	s.submit(&request{by: aDrain, pod: pod, dryRun: true})
	s.runFor(webhookTimeout)
	if s.version != version || s.leader != leader {
		s.violate(Quiet, "a dry run for %s has had an effect", pod.Name)
	}
	for range time.Minute / retryAfter {
		r := &request{by: aDrain, pod: pod}
		s.submit(r)
		s.runUntil(retryAfter, func() bool { return s.current(r) == nil })
		if s.current(r) == nil {
			s.note("a settled set is drained", pod.Name)
			return
		}
	}
	s.violate(Drains, "%s cannot be evicted from a set that has settled", pod.Name)
}
