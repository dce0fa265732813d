package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

const (
	// plainOrders is in how many orders of moves a plain StatefulSet has to keep what Quorate
	// lost. In one alone, it may have been lucky.
	plainOrders = 3
	// sameTime is how far apart two losses may be, and still count as the same.
	sameTime = time.Minute
)

// event is an edit or a fault, in a form that another world can play.
type event struct {
	at       time.Time
	workload string
	play     func(*workload)
}

// loss is that of a system's quorum for a time, or of one member's data.
type loss struct {
	// member is empty for the quorum.
	member   string
	from, to time.Time
	// cause is the act of Quorate's, or the eviction that it allowed, which made the loss. It is empty for a fault.
	cause string
	// exemption is set if the act came together with a fault, or a user asked for it.
	exemption Exemption
}

// happen plays an edit or a fault, and keeps it for the plain StatefulSet.
func (s *workload) happen(play func(*workload)) {
	s.keep(play)
	play(s)
}

// keep is for what happens to the plain StatefulSet in another way.
func (s *workload) keep(play func(*workload)) {
	if !s.plain {
		s.script = append(s.script, event{s.now(), s.name, play})
	}
}

// available reports whether a majority works, or in a system with no vote, any member.
func (s *workload) available() bool {
	if s.keepsList() {
		return s.hasQuorum()
	}
	up := 0
	for member := range s.served {
		if s.processOf(member).stage >= warm {
			up++
		}
	}
	return up > 0 && (s.policy != v1alpha1.PolicyQuorum || 2*up > len(s.served))
}

// followQuorum records when the system stops serving, why, and when it serves again.
func (s *workload) followQuorum() {
	is := s.available()
	switch {
	case is && !s.founded:
		s.founded, s.foundedAt = true, s.now()
	case is && s.outage != nil:
		s.outage.to = s.now()
		s.outage = nil
	case !is && s.founded && s.outage == nil:
		s.note("the quorum is lost", s.name, s.cause)
		s.outage = &loss{from: s.now(), cause: s.cause}
		if !s.plain && s.cause != "" {
			s.outage.exemption = s.badLuck()
		}
		s.losses = append(s.losses, s.outage)
	}
	s.cause = ""
	s.causeJudged = false
	s.luck = ""
}

// blame records the controller's act on a member as the cause of any loss in this move.
func (s *workload) blame(act, member string) {
	s.cause = act + " " + member
	if s.failedItsProbe(member) && !s.confirmedHealthy(member) {
		s.luck = FailedProbe
	}
}

// badLuck says why a loss that an act has just made may have been spared the plain StatefulSet only by chance.
func (s *workload) badLuck() Exemption {
	voters := s.voters()
	seen := min(s.fittedAt, s.counts[s.name+"-quorate"].pods)
	cannotGrow := slices.ContainsFunc(own(s, s.pods), func(pod *corev1.Pod) bool {
		longUnready := running(pod) && !ready(pod) &&
			s.now().Sub(pod.Status.Conditions[0].LastTransitionTime.Time) >= lasting
		return longUnready || (s.unreadyAt[pod.UID] > 0 && s.unreadyAt[pod.UID] <= seen)
	})
	switch {
	case s.luck != "":
		return s.luck
	case s.spareAtRest(len(voters)) == 0 && (s.keepsList() || s.spareAtRest(s.fewestAsked) == 0 || cannotGrow):
		return NoneSpare
	case s.crashedAt >= seen || slices.ContainsFunc(voters, func(member string) bool {
		return s.unseenCrash(member, seen)
	}):
		return UnseenCrash
	case s.peerOf(outsider) != nil && !s.heededOutsider:
		return UnseenOutsider
	case s.misled && slices.ContainsFunc(voters, func(member string) bool { return !s.stays(member) }):
		return WrongAnswer
	case slices.ContainsFunc(voters, s.untraceable):
		return LostRoster
	case s.unguarded && !s.causeJudged:
		return NoBudgetYet
	}
	return ""
}

// loseData records that a member will not find its data again.
func (s *workload) loseData(member string, byQuorate bool) {
	lost := &loss{member: member, from: s.now()}
	if byQuorate && !s.acceptsLoss() && !s.copiedBack(member) {
		lost.cause = "the controller"
	}
	s.losses = append(s.losses, lost)
}

// kept reports whether the workload had all along what another lost.
func (s *workload) kept(lost *loss) bool {
	if !s.founded || s.foundedAt.After(lost.from) {
		return false
	}
	return !slices.ContainsFunc(s.losses, func(own *loss) bool {
		if own.member != lost.member {
			return false
		}
		ended := !own.to.IsZero() && own.to.Add(sameTime).Before(lost.from)
		return own.member != "" || (!ended && own.from.Before(lost.from.Add(sameTime)))
	})
}

// checkNeverWorse is the second judge. It plays the edits and faults so far on plain StatefulSets with
// a budget, and fails if those keep a quorum or data that was lost by Quorate's doing.
func (w *world) checkNeverWorse() {
	twins := []*world{w.playPlain(0)}
	for i, s := range w.workloads {
		if slices.ContainsFunc(twins[0].workloads[i].losses, func(lost *loss) bool { return lost.member == "" }) {
			w.note("a plain StatefulSet loses its quorum", s.name)
		}
		for _, lost := range s.losses {
			keptByAll := lost.cause != ""
			for order := 0; order < plainOrders && keptByAll; order++ {
				if order == len(twins) {
					twins = append(twins, w.playPlain(order))
				}
				keptByAll = twins[order].workloads[i].kept(lost)
			}
			if keptByAll && !w.excused(lost.exemption, lost.exemption != "") {
				what := "the quorum of " + s.name
				if lost.member != "" {
					what = "the data of " + lost.member
				}
				w.violate(NeverWorse, "%s is lost at %s, when %s", what, lost.from.Sub(w.began), lost.cause)
				w.Trace = append(append(w.Trace, "With a plain StatefulSet:"), twins[0].Trace...)
				return
			}
		}
	}
}

// playPlain plays the script in a world with no Quorate.
func (w *world) playPlain(order int) *world {
	twin := newCluster(w.seed, uint64(order)+1, w.zones)
	twin.plain = true
	twin.tracing = w.tracing
	twin.firstHomes = w.firstHomes
	twin.addGuarding()
	for _, s := range w.workloads {
		twin.addPlain(s)
	}
	actors := twin.cluster()
	runUntil := func(end time.Time) {
		for twin.now().Before(end) && twin.step(actors, nil) {
			twin.tick(100 * time.Millisecond)
		}
		twin.clock.SetTime(end)
	}
	for _, event := range w.script {
		runUntil(event.at)
		event.play(twin.ownerOf(event.workload))
		twin.each((*workload).account)
	}
	runUntil(w.calmAt)
	twin.calm = true
	runUntil(w.now().Add(sameTime))
	return twin
}

// addPlain installs another world's workload as it was at first.
func (w *world) addPlain(original *workload) {
	s := w.newWorkload(original.name, original.nature, original.first.Spec.Size())
	s.values = clone(original.first)
	s.parts = []string{s.name}
	s.wasGuarded = original.guarded()
	if s.wasGuarded {
		s.parts = original.parts
		s.ships = original.shipped
	}
	// What the driver does for Quorate, the members and their user do here.
	if s.mode == v1alpha1.MembershipManaged {
		s.joinsItself = true
		s.tidy = true
	}
	if len(original.secrets) > 0 {
		s.secrets = []secretVersion{{data: original.secrets[0].data}}
	}
	s.addGuard()
	s.applyPlain(&s.values.Spec)
}

// applyPlain upgrades the chart: the StatefulSets, and a budget that spares what the policy does.
func (s *workload) applyPlain(spec *v1alpha1.QuorumSetSpec) {
	s.values = clone(s.values)
	s.values.Spec = *spec.DeepCopy()
	// Under a guard, OnDelete is how a user asks for a rollout.
	if strategy := &s.values.Spec.UpdateStrategy; s.wasGuarded && strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		*strategy = appsv1.StatefulSetUpdateStrategy{}
	}
	s.upgrade()
	for member := range s.barred {
		if s.wanted(member) {
			delete(s.barred, member)
		}
	}
	s.fitPlainBudget()
}

func (s *workload) fitPlainBudget() {
	name := s.name + "-plain"
	size := s.values.Spec.Size()
	minAvailable := new(intstr.FromInt(size - s.spareAtRest(size)))
	foreign := s.foreignBudget()
	exists := s.budgets.items[name] != nil
	switch {
	case foreign != nil && len(foreign.Spec.Selector.MatchExpressions) == 0:
		if exists {
			s.budgets.remove(name)
		}
	case exists:
		s.budgets.edit(name, func(budget *policyv1.PodDisruptionBudget) {
			budget.Generation++
			budget.Spec.MinAvailable = minAvailable
		})
	default:
		s.budgets.add(&policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
			Spec: policyv1.PodDisruptionBudgetSpec{
				Selector: s.values.Spec.Selector, MinAvailable: minAvailable,
				UnhealthyPodEvictionPolicy: new(policyv1.IfHealthyBudget),
			},
		})
	}
}

// restartPlain is kubectl rollout restart.
func (s *workload) restartPlain() {
	s.restarts++
	s.upgrade()
}

// stampOf is the template's annotation that makes a plain StatefulSet restart.
func (s *workload) stampOf() map[string]string {
	if s.restarts == 0 {
		return nil
	}
	return map[string]string{"kubectl.kubernetes.io/restartedAt": fmt.Sprint(s.restarts)}
}

// zoneFor is where a plain StatefulSet's member goes, so that an outage takes the same members in both worlds.
func (w *world) zoneFor(member string) string {
	if !w.plain {
		return w.homeOf(member)
	}
	return cmp.Or(w.homeOf(member), w.firstHomes[member])
}
