package simulation

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

// steps is the state of a system that has to be prepared for a restart, and put back after
// that, a hand-off or a removal, as OpenSearch has.
type steps struct {
	// prepared is the member that may restart now, and changed holds what has yet to be put back.
	prepared string
	changed  map[driver.Verb]string
}

var allSteps = []driver.Verb{
	driver.BeforeRestart, driver.AfterRestart, driver.AfterHandOff, driver.AfterJoin, driver.AfterRemoval,
	driver.AfterRollout,
}

// undoneBy is the follow-up that each call needs.
var undoneBy = map[driver.Verb]driver.Verb{
	driver.BeforeRestart: driver.AfterRestart,
	driver.HandOff:       driver.AfterHandOff,
	driver.Leave:         driver.AfterRemoval,
}

// step is the effect on that state of a call that has arrived. It reports whether the call is only a step.
func (s *workload) step(call driver.Call) bool {
	if !s.hasSteps {
		return false
	}
	delete(s.changed, call.Verb)
	if undo := undoneBy[call.Verb]; undo != "" {
		s.changed[undo] = call.About.Name
	}
	switch call.Verb {
	case driver.BeforeRestart:
		s.prepared = call.About.Name
	case driver.AfterRestart:
		s.prepared = ""
	default:
	}
	return slices.Contains(allSteps, call.Verb)
}

func (s *workload) toggleCritical() {
	s.withPod(func(pod *corev1.Pod) {
		s.critical = pick(s.world, "", pod.Name)
		s.note("the system cannot spare", s.critical)
	})
}

// checkSteps judges the restart of a healthy member.
func (s *workload) checkSteps(name string) {
	switch {
	case !s.hasSteps || s.prepared == name:
	case s.excused(NoQuorum, !s.available()) || s.excused(DriverRefused, s.lockedOut):
	case !s.excused(FailedProbe, s.failedItsProbe(name) && !s.confirmedHealthy(name)):
		s.violate(Steps, "%s restarts while the system is prepared for %q", name, s.prepared)
	}
	_, left := s.changed[driver.AfterHandOff]
	if left && !s.excused(NoQuorum, !s.available()) && !s.excused(DriverRefused, s.lockedOut) {
		s.violate(Steps, "%s restarts before a hand-off has been followed up", name)
	}
}

func (s *workload) checkPutBack() {
	if len(s.changed) > 0 {
		s.violate(Steps, "%s has settled without %v", s.name, slices.Sorted(maps.Keys(s.changed)))
	}
}
