package simulation

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ledger is what the oracle remembers of a set.
type ledger struct {
	// crashes has the members that stopped through no act of the controller's, each
	// with the version at which the API first showed that, or 0.
	crashes map[string]int
	// served has, in a set with no driver, the members that count as voters.
	served   map[string]bool
	replaced map[string]bool
	// stoppedPods are those that the controller has taken away, which its cache may not show yet.
	stoppedPods map[types.UID]bool
	departed    []string
	fewestAsked int
	// heededAt is the version of the pods that the controller has had its chance to
	// fit the budget to, and heededOutsider whether that was with the outside voter in view.
	heededAt, heededClaims int
	heededOutsider         bool
	// unguarded is set from when the set's own budget cannot stand until the
	// controller has had its chance to put it back.
	unguarded bool
	// founded is set once the system has had a quorum. misled is set once its driver
	// has answered wrongly, and damaged once a user has taken away what it needs.
	founded, misled, damaged bool
	// misplaced is set once a member has ended up in another zone than it was given.
	misplaced bool
	// seenWorking is set once the driver has found a quorum.
	seenWorking bool
	// seenVoting has the members that the driver has ever found to have a vote.
	seenVoting []string
	// guardedFrom is the version of the pods before which a count has members that went past the budget.
	guardedFrom int
	// movedAt is when one of its pods last changed.
	movedAt, mendedAt time.Time
	lastPod           int

	rosterRead   *corev1.ConfigMap
	phases       map[string]string
	replacements []string
}

// serving is the truth about a member. One that is certain to be stopped does not count.
func (s *workload) serving(member string) bool {
	pod, p, needed := s.pods.items[member], s.processOf(member), warm
	if s.driven() {
		needed = caughtUp
	}
	return p.stage >= needed && !s.granted[pod.UID] && p.image == pod.Spec.Containers[0].Image
}

// healthy reports whether a member serves, and the controller could know it.
func (s *workload) healthy(member string) bool {
	if s.driven() {
		return s.serving(member) && s.processOf(member).observed && running(s.pods.cached.items[member]) && slices.Contains(s.voters(), member)
	}
	return s.serving(member) && ready(s.pods.items[member])
}

func (s *workload) voters() []string {
	if !s.driven() {
		return slices.Sorted(maps.Keys(s.served))
	}
	var names []string
	for _, p := range s.peers {
		if p.voter {
			names = append(names, p.name)
		}
	}
	return names
}

// leftBehind is true of a pod that an earlier set left on a machine that is off.
func (s *workload) leftBehind(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp != nil && !s.guarded() && !s.controls(pod)
}

func (s *workload) left(member string) bool { return slices.Contains(s.departed, member) }

func (s *workload) noteCrash(member string) {
	if s.serving(member) {
		s.crashes[member] = 0
	}
}

// account brings the ledger up to date after every move.
func (s *workload) account() {
	for member, shownAt := range s.crashes {
		if shown := !ready(s.pods.items[member]); !shown && s.serving(member) && !s.processOf(member).unreported {
			delete(s.crashes, member)
		} else if shown && shownAt == 0 {
			s.crashes[member] = versionOf(s.pods.log[len(s.pods.log)-1].Object)
		}
	}
	for ; s.lastPod < len(s.pods.log); s.lastPod++ {
		if pod, _ := s.pods.log[s.lastPod].Object.(*corev1.Pod); s.ownerOf(pod.Name) == s {
			if s.movedAt = s.now(); !s.driven() && ready(pod) {
				s.served[pod.Name] = true
			}
		}
	}
	maps.DeleteFunc(s.served, func(member string, _ bool) bool {
		return (s.pods.items[member] == nil || s.leftBehind(s.pods.items[member])) && !s.belongs(member)
	})
	s.founded = s.founded || s.hasQuorum()
}

// heed notes that the controller has seen everything, and found nothing to write.
func (s *workload) heed() {
	s.heededAt, s.heededOutsider = s.pods.cached.version, s.listing(outsider).Voter
	// A controller that has just started makes no plan before its driver's first view.
	if !s.driven() || s.probe.given != nil {
		s.heededClaims = s.claims.cached.version
	}
	observed := !s.driven() || (s.probe.given != nil && s.probe.given.Current && s.probe.given.Seats != nil)
	if observed && s.budget() != nil && s.foreignBudget() == nil && s.refused == (write{}) && s.set().Spec.Size() > 0 && s.unguarded {
		s.unguarded, s.guardedFrom = false, s.pods.cached.version
	}
}

// out lists the voters that do not serve, apart from those that someone who has
// seen the pods up to a version cannot know of.
func (s *workload) out(seen int, seesOutsider bool) []string {
	return slices.DeleteFunc(s.voters(), func(member string) bool {
		shownAt, crashed := s.crashes[member]
		return s.serving(member) || (crashed && (shownAt == 0 || shownAt > seen)) || (member == outsider && !seesOutsider)
	})
}
