package simulation

import (
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// weather is one seed's choice of faults. Leaving some out lets the rest reach
// states that a mix of all would cut short.
type weather struct {
	faults                        []func(*workload)
	faultRate, failRate, killRate int
	// greed is how many evictions are still wanted of pods on any node.
	greed int
	// refused is the one kind of write that gets refusal for an answer.
	refused write
	refusal error
	// passing holds the ends of the faults that mend themselves, in the order of their beginnings.
	passing []ending
}

type ending struct {
	at  time.Time
	end move
}

type write struct{ verb, resource string }

// weighted is a fault, with the percentage of seeds that have it.
type weighted struct {
	percent int
	fault   func(*workload)
}

var faults = []weighted{
	{100, (*workload).editEnv}, {100, (*workload).turnGreedy}, {40, (*workload).editImage}, {40, (*workload).editQuietly},
	{40, (*workload).breakTemplate},
	{50, (*workload).scale}, {30, (*workload).revert}, {20, (*workload).toggleStop}, {20, (*workload).editStrategy},
	{20, (*workload).togglePause},
	{40, (*workload).askReplacement}, {20, (*workload).askRestart}, {20, (*workload).askForce},
	{15, (*workload).reapply}, {10, (*workload).deleteSomeClaim}, {15, (*workload).toggleForeignBudget},
	{20, (*workload).toggleRefusal}, {40, (*workload).cordon}, {40, (*workload).crash}, {30, (*workload).failProbe},
	{30, (*workload).toggleZone}, {25, (*workload).toggleDriver}, {20,
		(*workload).toggleMute}, {25, (*workload).toggleHold}, {15, (*workload).toggleLie},
	{15, (*workload).toggleOutsider},
	{20, (*workload).toggleCritical}, {15,
		(*workload).toggleCredentials}, {40, (*workload).editHarmfully}, {50, (*workload).tidyList},
	{25, (*workload).blip}, {40, (*workload).failSidecars}, {20, (*workload).seal},
	{40, (*workload).stop}, {30, (*workload).loseStatus}, {30, (*workload).restore}, {30, (*workload).loseRoster},
}

func (w *world) chooseWeather() {
	possible := faults
	if w.guards != nil {
		possible = slices.Concat(faults, guardFaults)
	}
	if w.playsDay2() {
		possible = slices.Concat(possible, day2Faults)
	}
	if !w.bare {
		possible = slices.Concat(possible, admissionFaults)
	}
	for _, f := range possible {
		if w.chance(f.percent) {
			w.faults = append(w.faults, f.fault)
		}
	}
	w.faultRate = pick(w, 1, 2, 5)
	w.failRate = pick(w, 0, 3, 15)
	w.killRate = pick(w, 0, 2, 10)
}

func (s *workload) withPod(do func(*corev1.Pod)) {
	if pods := own(s, s.pods); len(pods) > 0 {
		do(pick(s.world, pods...))
	}
}

// onPod is a fault of one member, which may have no pod in the plain StatefulSet's world.
func onPod(name string, do func(*workload, *corev1.Pod)) func(*workload) {
	return func(s *workload) {
		if pod := s.pods.items[name]; pod != nil {
			do(s, pod)
		}
	}
}

// strike has a fault happen to one of the pods.
func (s *workload) strike(do func(*workload, *corev1.Pod)) {
	s.withPod(func(pod *corev1.Pod) { s.happen(onPod(pod.Name, do)) })
}

func (w *world) endAfter(wait time.Duration, end move) {
	w.passing = append(w.passing, ending{w.now().Add(wait), end})
}

func (w *world) passingFaults() []move {
	i := slices.IndexFunc(w.passing, func(fault ending) bool { return !fault.at.After(w.now()) })
	if i < 0 {
		return nil
	}
	return []move{func() {
		end := w.passing[i].end
		w.passing = slices.Delete(w.passing, i, i+1)
		end()
	}}
}

func (s *workload) cordon() {
	name := pick(s.world, s.nodes.all...).Name
	s.happen(func(s *workload) {
		node := s.nodes.edit(name, func(node *corev1.Node) { node.Spec.Unschedulable = !node.Spec.Unschedulable })
		s.note("cordon", name, fmt.Sprint(node.Spec.Unschedulable))
	})
}

// taintZone keeps new pods out of a zone for a few seconds, as a network agent does while it restarts.
func (s *workload) taintZone() {
	zone := pick(s.world, s.zones...)
	s.happen(func(s *workload) {
		taint := func(taints ...corev1.Taint) {
			s.note("a zone's taints change", zone, fmt.Sprint(len(taints)))
			for _, name := range []string{zone + "0", zone + "1"} {
				s.nodes.edit(name, func(node *corev1.Node) { node.Spec.Taints = taints })
			}
		}
		taint(corev1.Taint{Key: "agent-not-ready", Effect: corev1.TaintEffectNoSchedule})
		s.endAfter(10*time.Second, func() { taint() })
	})
}

func (s *workload) turnGreedy() {
	greed := 1 + s.rng.IntN(4)
	s.happen(func(s *workload) { s.greed = greed })
}

func (s *workload) crash() { s.strike((*workload).knockOut) }

func (w *world) knockOut(pod *corev1.Pod) {
	w.note("crash", pod.Name)
	w.ownerOf(pod.Name).noteCrash(pod.Name)
	w.processOf(pod.Name).halt()
}

// seal leaves a server running that does not serve, and says so, until it is restarted.
func (s *workload) seal() {
	s.strike(func(s *workload, pod *corev1.Pod) {
		if p := s.processOf(pod.Name); p.stage >= warm {
			s.note("sealed", pod.Name)
			s.noteCrash(pod.Name)
			p.fallBack(started)
			p.sealed = true
		}
	})
}

// failProbe makes a member unready that still works, or Ready again.
func (s *workload) failProbe() {
	s.strike(func(s *workload, pod *corev1.Pod) {
		p := s.processOf(pod.Name)
		p.probeFails = !p.probeFails
		p.unreported = true
		s.note("a probe fails", pod.Name, fmt.Sprint(p.probeFails))
	})
}

// blip fails the probes of several members for a few seconds, as an election may.
func (s *workload) blip() {
	for _, pod := range own(s, s.pods) {
		if s.chance(60) {
			s.happen(onPod(pod.Name, func(s *workload, pod *corev1.Pod) {
				p := s.processOf(pod.Name)
				p.probeFails = true
				p.unreported = true
				s.note("a probe fails for a moment", pod.Name)
				s.endAfter(5*time.Second, func() {
					p.probeFails = false
					p.unreported = true
				})
			}))
		}
	}
}

// failSidecars makes one pod or all of them unready, or Ready again, and leaves their servers as they are.
func (s *workload) failSidecars() {
	switch {
	case len(s.first.Spec.Template.Spec.Containers) == 1:
	case s.chance(50):
		s.strike(func(s *workload, pod *corev1.Pod) {
			p := s.processOf(pod.Name)
			p.sidecarFails = !p.sidecarFails
			p.unreported = true
			s.note("a sidecar fails", pod.Name, fmt.Sprint(p.sidecarFails))
		})
	default:
		s.happen(func(s *workload) { s.setSidecars(!s.sidecarsFail) })
	}
}

func (s *workload) setSidecars(fail bool) {
	s.note("all sidecars fail", s.name, fmt.Sprint(fail))
	s.sidecarsFail = fail
	for _, pod := range own(s, s.pods) {
		s.processOf(pod.Name).unreported = true
	}
}

func (s *workload) toggleZone() {
	zone := pick(s.world, s.zones...)
	s.happen(func(s *workload) {
		if len(s.off) > 0 {
			s.note("power is back")
			clear(s.off)
			return
		}
		s.note("power is lost", zone)
		s.off[zone+"0"] = true
		s.off[zone+"1"] = true
		for _, pod := range s.pods.all {
			if s.off[pod.Spec.NodeName] {
				s.knockOut(pod)
			}
		}
	})
}

func (s *workload) toggleCredentials() {
	if s.driven() {
		s.refusedDriver = !s.refusedDriver
		s.note("the driver is refused", s.name, fmt.Sprint(s.refusedDriver))
	}
}

func (s *workload) toggleDriver() {
	s.blind = !s.blind
	s.note("the driver is cut off", s.name, fmt.Sprint(s.blind))
}

func (s *workload) toggleMute() {
	s.withPod(func(pod *corev1.Pod) {
		s.muted = pick(s.world, "", pod.Name)
		s.note("the driver cannot reach", s.muted)
	})
}

func (s *workload) toggleHold() {
	s.hold = pick(s.world, "", "restoring")
	s.note("hold", s.name, s.hold)
}

func (s *workload) toggleLie() { s.lie = pick(s.world, nil, pick(s.world, lies...)) }

// toggleOutsider is for a system whose list Quorate can read, since nothing else could tell it.
func (s *workload) toggleOutsider() {
	if s.peerOf(outsider) != nil {
		s.note("the outside voter is removed", s.name)
		s.happen(func(s *workload) { s.removePeer(outsider) })
	} else if s.votes && !s.joinsItself && s.founded && len(s.voters()) >= 3 {
		s.note("an outside voter is added", s.name)
		s.happen(func(s *workload) { s.addPeer(outsider, true) })
	}
}

// toggleForeignBudget adds a chart's budget on all members, or somebody's on one, or deletes that.
func (s *workload) toggleForeignBudget() {
	if s.foreignBudget() != nil {
		s.happen(func(s *workload) {
			s.note("the other budget is deleted", s.name)
			s.unguarded = true
			s.ships = ""
			s.budgets.remove(s.name + "-chart")
		})
		s.keep((*workload).fitPlainBudget)
		return
	}
	what := "someone else adds a budget"
	selector := s.set().Spec.Selector
	least := 1 + s.rng.IntN(4)
	if s.chance(60) {
		s.withPod(func(pod *corev1.Pod) {
			what = "someone else adds a budget on one member"
			least = pick(s.world, 0, 1, 1)
			selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: appsv1.StatefulSetPodNameLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{pod.Name}},
			}}
		})
	}
	s.happen(func(s *workload) {
		s.note(what, metav1.FormatLabelSelector(selector), fmt.Sprint(least))
		s.unguarded = true
		s.addForeignBudget(selector, least)
	})
	s.keep((*workload).fitPlainBudget)
}

func (w *world) toggleRefusal() {
	w.refused = (write{})
	if w.chance(25) {
		return
	}
	w.refused = pick(w, write{"create", "evictions"}, write{"patch", "quorumsets"}, write{"create", "services"})
	if w.chance(85) {
		resource := pick(w, "pods", "persistentvolumeclaims", "configmaps", "controllerrevisions", "poddisruptionbudgets")
		w.refused = write{pick(w, "create", "patch", "patch", "delete"), resource}
	}
	w.refusal = pick[error](w, apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("by policy")),
		apierrors.NewInternalError(errors.New("a webhook is down")))
	w.note("from now on refused:", w.refused.verb, w.refused.resource, w.refusal.Error())
	w.each(func(s *workload) { s.unguarded = s.unguarded || w.refused.resource == "poddisruptionbudgets" })
}

func (s *workload) deleteSomeClaim() {
	if claims := own(s, s.claims); len(claims) > 0 {
		member := memberOf(pick(s.world, claims...))
		s.damaged = s.damaged || (s.keepsList() && !s.joinsItself)
		s.happen(func(s *workload) {
			if claim := s.claimOf(member); claim != nil {
				s.loseData(member, false)
				s.deleteClaim(claim, "a user deletes a claim")
			}
		})
	}
}

func (s *workload) loseStatus() {
	s.note("status is lost", s.name)
	if s.guarded() {
		s.guards.edit(s.name, func(guard *v1alpha1.QuorumGuard) { guard.Status = v1alpha1.QuorumGuardStatus{} })
		return
	}
	s.sets.edit(s.name, func(set *v1alpha1.QuorumSet) { set.Status = v1alpha1.QuorumSetStatus{} })
}

// restore gives the set a new UID and no status, as a backup does.
func (s *workload) restore() {
	s.note("the set is restored", s.name)
	if s.guarded() {
		guard := clone(s.guards.items[s.name])
		guard.Status = v1alpha1.QuorumGuardStatus{}
		s.guards.remove(s.name)
		s.guards.add(guard)
		return
	}
	set := s.set().DeepCopy()
	set.Status = v1alpha1.QuorumSetStatus{}
	s.sets.remove(s.name)
	s.sets.add(set)
}

// reapply deletes the set with all that it owns, and applies it again.
func (s *workload) reapply() {
	s.note("the set is deleted and applied again", s.name)
	s.damaged = s.damaged || s.halfFounded()
	s.unguarded = true
	s.restore()
	if !s.guarded() {
		s.happen(func(s *workload) {
			for _, pod := range own(s, s.pods) {
				s.takeUnasked(pod, "the garbage collector deletes")
			}
		})
		clear(s.served)
		if s.storage != inClaim {
			clear(s.disks) // The user has deleted all that knew where the data was.
		}
	}
	for _, roster := range own(s, s.rosters) {
		s.rosters.remove(roster.Name)
	}
	s.forgetRoster()
	s.resumed = true
	for _, revision := range own(s, s.revisions) {
		s.revisions.remove(revision.Name)
	}
	if budget := s.budget(); budget != nil {
		s.budgets.remove(budget.Name)
	}
}

// halfFounded reports whether a set has founders that have yet to start. Pods and claims do not say who those are.
func (s *workload) halfFounded() bool {
	unstarted := slices.ContainsFunc(s.peers, func(p *peer) bool { return p.voter && !p.started && p.name != outsider })
	return s.keepsList() && !s.joinsItself && !s.guarded() && (!s.founded || unstarted)
}

func (s *workload) loseRoster() {
	if s.rosters.items[s.name+"-quorate"] != nil {
		s.damaged = s.damaged || s.halfFounded()
		s.note("the roster is lost", s.name)
		s.rosters.remove(s.name + "-quorate")
		s.forgetRoster()
	}
}
