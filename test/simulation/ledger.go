package simulation

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
)

// ledger is what the oracle remembers of a set. None of it comes from the controller's roster.
type ledger struct {
	// begunInWindow has the members for whose removal the budget was closed while the window was open.
	begunInWindow map[string]bool
	// crashes has the members that stopped through no act of the controller's, each
	// with the version at which the API first showed that, or 0.
	crashes map[string]int
	// crashedAt is the version at the latest crash of a server that was up, whether or not it had caught up.
	crashedAt int
	// served has the members of a system that keeps no list, and surplus is how many of them a user has asked to go.
	served  map[string]bool
	surplus int
	// lastStopped is the member that the controller last stopped. mayReturn is set, until the set settles, once another
	// has lost its pod while there was a surplus.
	// The controller may give that one a new pod, and take a different one away.
	lastStopped string
	mayReturn   bool
	// fewestAsked is the smallest size since the set last settled.
	fewestAsked int
	// replaced has the members whose data a user has asked to be rid of, until it is gone or the set settles.
	replaced map[string]bool
	// wasDown has the members that have been seen down since the set last settled, and restedAt is how many
	// specs it had had by then.
	wasDown  map[string]bool
	restedAt int
	// removing has the members that the driver has been asked to remove, until they join again or the set settles.
	removing map[string]bool
	// stoppedPods are those that the controller has taken away, which its cache may not show yet.
	stoppedPods map[types.UID]bool
	// unpatchable are the pods that the controller has been refused a change to.
	unpatchable map[types.UID]bool
	// hostsSeen has the node on which the controller last had its chance to see each member run.
	hostsSeen map[string]string
	// handOffSince is when the driver was first asked to move leadership from each pod.
	handOffSince map[types.UID]time.Time
	// resizedIll are the pods whose latest resize began while their servers were not seen to work.
	resizedIll map[types.UID]bool
	// grantedBlindly are the pods whose evictions were granted before a crash had been counted.
	grantedBlindly map[types.UID]bool
	// judgedPods have gone by a request that the gate admitted, and scaledAway by a guard's scale-down.
	judgedPods, scaledAway map[types.UID]bool
	// admittedAt is the version at which the gate last admitted a request for each member, and unjudgedAt
	// the one at which a pod of the member's last went with no word from the gate.
	admittedAt, unjudgedAt map[string]int
	lastAsked              time.Time
	rosterLostAt           int
	// retryAt is when a request for each pod is made again, after a refusal.
	retryAt map[types.UID]time.Time
	// unreadyAt is the version at which each pod last stopped being Ready, or was made.
	unreadyAt map[types.UID]int
	departed  []string
	// heededAt is the last version at which the controller had seen everything, and found nothing to write.
	// fittedAt is the version of the pods that it has had its chance to fit the budget to.
	heededAt, fittedAt int
	// heededHoldAt is heededAt as of the last time that a guard held any StatefulSet.
	heededHoldAt int
	// heededOutsider is set if the controller has had that chance with the outside voter in view.
	heededOutsider bool
	// unguarded is set from when the set's own budget cannot stand until the
	// controller has had its chance to put it back.
	unguarded bool
	// founded is set once the system has had a quorum, and seenWorking once the driver has found one.
	founded, seenWorking bool
	// seenReady is set once the controller has had its chance to see a pod that is Ready.
	seenReady bool
	// misled and lockedOut are set from a wrong or a refused view until the controller has had its chance with a good one.
	misled, lockedOut bool
	// damaged is set once a user has taken away what the system needs, and confused once its driver has
	// answered wrongly. Both last until the set settles.
	damaged, confused bool
	// unrecorded is set from the loss of the roster until the set settles.
	unrecorded bool
	// wasStopped is set from a size of zero until the set settles at another.
	wasStopped bool
	// misplaced is set once a member has been made for a zone that could not take it.
	misplaced bool
	// seenVoting has the members that the driver has ever found to have a vote.
	seenVoting []string
	// changedZoneAt is the version at which a member last got a node in another zone than before.
	changedZoneAt int
	// leftZone has, for each such member, the zone that it left and the version at which it did.
	leftZone map[string]zoneChange
	// guardedFrom is the version of the pods before which a count has members that went past the budget.
	guardedFrom int
	// movedAt is when one of its pods last changed.
	movedAt, mendedAt time.Time
	lastPod           int
}

type zoneChange struct {
	from string
	at   int
}

func newLedger(size int) ledger {
	return ledger{
		crashes: map[string]int{}, served: map[string]bool{}, replaced: map[string]bool{}, removing: map[string]bool{},
		begunInWindow: map[string]bool{}, leftZone: map[string]zoneChange{},
		stoppedPods: map[types.UID]bool{}, unpatchable: map[types.UID]bool{}, unreadyAt: map[types.UID]int{},
		wasDown: map[string]bool{}, handOffSince: map[types.UID]time.Time{},
		hostsSeen: map[string]string{}, resizedIll: map[types.UID]bool{},
		grantedBlindly: map[types.UID]bool{}, fewestAsked: size,
		judgedPods: map[types.UID]bool{}, scaledAway: map[types.UID]bool{}, retryAt: map[types.UID]time.Time{},
		admittedAt: map[string]int{}, unjudgedAt: map[string]int{},
	}
}

// serving is the truth about a member. One that is certain to be stopped does not count.
func (s *workload) serving(member string) bool {
	pod := s.pods.items[member]
	p := s.processOf(member)
	needed := warm
	if s.driven() {
		needed = caughtUp
	}
	return p.stage >= needed && !s.granted[pod.UID] && p.image == pod.Spec.Containers[0].Image
}

// seenUp reports whether anything has shown that a member's server has come up.
func (s *workload) seenUp(member string) bool {
	p := s.processOf(member)
	if s.driven() {
		return p.observed && running(s.pods.cached.items[member])
	}
	return p.reportedUp
}

// voters are those that the system counts: the ones on its list, or else the ones that have served.
func (s *workload) voters() []string {
	if !s.keepsList() {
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

// out lists the voters that do not serve, or that an admitted request may take at any moment.
func (s *workload) out() []string {
	return slices.DeleteFunc(s.voters(), func(member string) bool { return s.serving(member) && !s.admitted(member) })
}

func (s *workload) outBeside(member string) []string {
	return slices.DeleteFunc(s.out(), func(other string) bool { return other == member })
}

// leftBehind is true of a pod that an earlier set left on a machine that is off.
func (s *workload) leftBehind(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp != nil && !s.guarded() && !s.controls(pod)
}

func (s *workload) left(member string) bool { return slices.Contains(s.departed, member) }

func live(pod *corev1.Pod) bool { return pod != nil && pod.DeletionTimestamp == nil }

func (s *workload) noteCrash(member string) {
	if s.processOf(member).stage >= warm {
		s.crashedAt = s.version
		// Nobody who granted these evictions could know of this crash.
		for uid := range s.granted {
			s.grantedBlindly[uid] = true
		}
	}
	if s.serving(member) {
		s.crashes[member] = 0
		s.wasDown[member] = true
	}
}

// unseenCrash reports whether someone who has seen the pods up to a version cannot know that a member is out.
func (s *workload) unseenCrash(member string, seen int) bool {
	shownAt, crashed := s.crashes[member]
	return crashed && (shownAt == 0 || shownAt > seen)
}

// account brings the ledger up to date after every move.
func (s *workload) account() {
	for ; s.lastPod < len(s.pods.log); s.lastPod++ {
		if pod, _ := s.pods.log[s.lastPod].Object.(*corev1.Pod); s.ownerOf(pod.Name) == s {
			s.accountFor(pod)
		}
	}
	for member, shownAt := range s.crashes {
		pod := s.pods.items[member]
		p := s.processOf(member)
		switch {
		case s.serving(member) && !p.unreported:
			delete(s.crashes, member)
		case shownAt > 0:
		case !live(pod) || (!p.unreported && !s.granted[pod.UID]) || s.showsPowerCut(pod):
			s.crashes[member] = versionOf(s.pods.log[len(s.pods.log)-1].Object)
		}
	}
	if !s.keepsList() {
		s.followMembers()
	}
	if s.joinsItself && s.lastID > 0 && s.storage != inHostPath && len(own(s, s.pods))+len(own(s, s.claims)) == 0 {
		s.peers = nil
		s.lastID = 0 // The list has gone with the last of the data.
	}
	s.followQuorum()
}

// showsPowerCut reports whether the API shows that a pod's machine is off. One that was unready before shows nothing.
func (s *workload) showsPowerCut(pod *corev1.Pod) bool {
	if !s.off[pod.Spec.NodeName] || ready(pod) {
		return false
	}
	node := s.nodes.cached.items[pod.Spec.NodeName]
	return s.unreadyAt[pod.UID] > s.crashedAt || node == nil || !member.NodeReady(node)
}

func (s *workload) accountFor(pod *corev1.Pod) {
	s.movedAt = s.now()
	if !ready(pod) && !s.serving(pod.Name) {
		s.wasDown[pod.Name] = true
	}
	if ready(pod) {
		delete(s.unreadyAt, pod.UID)
	} else if s.unreadyAt[pod.UID] == 0 {
		s.unreadyAt[pod.UID] = versionOf(pod)
	}
}

// followMembers keeps the members of a system that has no list. One joins by serving. One with no pod
// has left if the user has asked for fewer, and is otherwise between two pods.
func (s *workload) followMembers() {
	pods, present := 0, 0
	for _, pod := range s.pods.all {
		if !live(pod) || s.ownerOf(pod.Name) != s {
			continue
		}
		pods++
		if s.serving(pod.Name) {
			s.served[pod.Name] = true
		}
		if s.served[pod.Name] {
			present++
		}
	}
	if !s.guarded() {
		s.surplus = max(s.surplus, pods+len(s.served)-present-s.set().Spec.Size())
	}
	if present == len(s.served) {
		return
	}
	for _, member := range slices.Backward(s.voters()) {
		switch {
		case live(s.pods.items[member]):
		case s.guarded() && !s.wanted(member):
			delete(s.served, member)
		case s.surplus > 0:
			delete(s.served, member)
			s.surplus--
			s.mayReturn = s.mayReturn || member != s.lastStopped
		}
	}
}

// wanted reports whether the user's size has room for a member, in a set that shrinks from the highest ordinal.
func (s *workload) wanted(member string) bool {
	if !s.guarded() {
		return v1alpha1.Ordinal(member) < s.set().Spec.Size()
	}
	set := s.statefulSets.items[statefulSetOf(member)]
	return set == nil || v1alpha1.Ordinal(member) < int(*set.Spec.Replicas)
}

// heed notes that the controller has seen everything, and found nothing to write.
func (s *workload) heed() {
	view := s.probe.given
	driven := s.driven() && s.set().Spec.Size() > 0
	s.fittedAt = s.pods.cached.version
	s.heededOutsider = s.outsiderListing().Voter
	// A controller that has just started makes no plan before its driver's first view.
	if driven && view == nil {
		return
	}
	s.heededAt = s.version
	held := func(statefulSet string) bool { return s.holds(s.guards.items[s.name], statefulSet) }
	if s.guarded() && slices.ContainsFunc(s.parts, held) {
		s.heededHoldAt = s.version
	}
	s.heedSecret()
	s.heedHosts()
	s.heedRequests()
	if driven && !s.probe.givenWrong && !s.probe.pendingWrong() {
		s.misled = false
	}
	if driven && !s.refusedDriver && view.Current && !refusedIn(view) {
		s.lockedOut = false
	}
	observed := !driven || view.Current
	if s.unguarded && observed && !s.suspended() && s.refused.resource != "poddisruptionbudgets" &&
		s.set().Spec.Size() > 0 {
		s.unguarded = false
		s.guardedFrom = s.pods.cached.version
	}
	if s.set().Spec.Size() > 0 && s.settled() {
		s.surplus = 0
		s.fewestAsked = s.set().Spec.Size()
		s.damaged = false
		s.confused = s.misled
		s.restedAt = len(s.history)
		s.unrecorded = false
		s.wasStopped = false
		s.mayReturn = false
		clear(s.wasDown)
		clear(s.replaced)
		clear(s.removing)
	}
}
