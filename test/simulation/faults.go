package simulation

import (
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	guardv1alpha1 "quorate.dev/quorate/pkg/apis/guard/v1alpha1"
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
	// patchRefused is set once the controller has been refused a change in place.
	patchRefused bool
}

type write struct{ verb, resource string }

// weighted is a fault, with the percentage of seeds that have it.
type weighted struct {
	percent int
	fault   func(*workload)
}

var faults = []weighted{
	{100, (*workload).editEnv}, {100, (*workload).turnGreedy}, {40, (*workload).editImage}, {40, (*workload).editQuietly}, {40, (*workload).breakTemplate},
	{50, (*workload).scale}, {30, (*workload).revert}, {20, (*workload).toggleStop}, {20, (*workload).editStrategy}, {20, (*workload).togglePause},
	{40, (*workload).askReplacement}, {20, (*workload).askRestart}, {20, (*workload).askForce},
	{15, (*workload).reapply}, {10, (*workload).deleteSomeClaim}, {15, (*workload).toggleForeignBudget}, {20, (*workload).toggleRefusal},
	{40, (*workload).cordon}, {40, (*workload).crash}, {30, (*workload).failProbe}, {30, (*workload).toggleZone},
	{25, (*workload).toggleDriver}, {20, (*workload).toggleMute}, {25, (*workload).toggleHold}, {15, (*workload).toggleLie}, {15, (*workload).toggleOutsider},
	{20, (*workload).toggleCritical},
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
	for _, f := range possible {
		if w.chance(f.percent) {
			w.faults = append(w.faults, f.fault)
		}
	}
	w.faultRate, w.failRate, w.killRate = pick(w, 1, 2, 5), pick(w, 0, 3, 15), pick(w, 0, 2, 10)
}

func (s *workload) withPod(do func(*corev1.Pod)) {
	if pods := own(s, s.pods); len(pods) > 0 {
		do(pick(s.world, pods...))
	}
}

func (w *world) cordon() {
	node := w.nodes.edit(pick(w, w.nodes.all...).Name, func(node *corev1.Node) { node.Spec.Unschedulable = !node.Spec.Unschedulable })
	w.note("cordon", node.Name, fmt.Sprint(node.Spec.Unschedulable))
}

func (w *world) turnGreedy() { w.greed = 1 + w.rng.IntN(4) }

func (s *workload) crash() { s.withPod(s.knockOut) }

func (w *world) knockOut(pod *corev1.Pod) {
	w.note("crash", pod.Name)
	w.ownerOf(pod.Name).noteCrash(pod.Name)
	w.processOf(pod.Name).halt()
}

// failProbe makes a member unready that still votes.
func (s *workload) failProbe() {
	if s.driven() {
		s.withPod(func(pod *corev1.Pod) {
			p := s.processOf(pod.Name)
			p.probeFails, p.unreported = !p.probeFails, true
		})
	}
}

func (w *world) toggleZone() {
	if len(w.off) > 0 {
		w.note("power is back")
		clear(w.off)
		return
	}
	zone := pick(w, zones...)
	w.note("power is lost", zone)
	w.off[zone+"0"], w.off[zone+"1"] = true, true
	for _, pod := range w.pods.all {
		if w.off[pod.Spec.NodeName] {
			w.knockOut(pod)
		}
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

func (s *workload) toggleOutsider() {
	if s.peerOf(outsider) != nil {
		s.note("the outside voter is removed", s.name)
		s.removePeer(outsider)
	} else if s.founded && len(s.voters()) >= 3 {
		s.note("an outside voter is added", s.name)
		s.addPeer(outsider, true)
	}
}

func (s *workload) toggleForeignBudget() {
	if foreign := s.foreignBudget(); foreign != nil {
		s.note("the other budget is deleted", foreign.Name)
		s.budgets.remove(foreign.Name)
		return
	}
	s.unguarded = true
	s.note("someone else adds a budget", s.budgets.add(&policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: s.name + "-chart"},
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: s.set().Spec.Selector, MinAvailable: new(intstr.FromInt(1 + s.rng.IntN(4))), UnhealthyPodEvictionPolicy: new(policyv1.IfHealthyBudget),
		},
	}).Name)
}

func (w *world) toggleRefusal() {
	if w.refused = (write{}); w.chance(25) {
		return
	}
	w.refused = pick(w, write{"create", "evictions"}, write{"patch", "quorumsets"}, write{"create", "services"})
	if w.chance(85) {
		resource := pick(w, "pods", "persistentvolumeclaims", "configmaps", "controllerrevisions", "poddisruptionbudgets")
		w.refused = write{pick(w, "create", "patch", "patch", "delete"), resource}
	}
	w.refusal = pick[error](w, apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("by policy")), apierrors.NewInternalError(errors.New("a webhook is down")))
	w.note("from now on refused:", w.refused.verb, w.refused.resource, w.refusal.Error())
	w.each(func(s *workload) { s.unguarded = s.unguarded || w.refused.resource == "poddisruptionbudgets" })
}

func (s *workload) deleteSomeClaim() {
	if claims := own(s, s.claims); len(claims) > 0 {
		s.damaged = s.driven()
		s.deleteClaim(pick(s.world, claims...), "a user deletes a claim")
	}
}

func (s *workload) loseStatus() {
	s.note("status is lost", s.name)
	if s.guarded() {
		s.guards.edit(s.name, func(guard *guardv1alpha1.QuorumGuard) { guard.Status = guardv1alpha1.QuorumGuardStatus{} })
		return
	}
	s.sets.edit(s.name, func(set *v1alpha1.QuorumSet) { set.Status = v1alpha1.QuorumSetStatus{} })
}

// restore gives the set a new UID and no status, as a backup does.
func (s *workload) restore() {
	s.note("the set is restored", s.name)
	if s.guarded() {
		guard := clone(s.guards.items[s.name])
		guard.Status = guardv1alpha1.QuorumGuardStatus{}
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
	// With only claims left, nothing says whether a system was ever founded on them.
	unstarted := slices.ContainsFunc(s.peers, func(p *peer) bool { return p.voter && !p.started && p.name != outsider })
	s.damaged, s.unguarded = s.damaged || (s.driven() && !s.guarded() && (!s.founded || unstarted)), true
	s.restore()
	for _, pod := range own(s, s.pods) {
		if !s.guarded() {
			s.takeUnasked(pod, "the garbage collector deletes")
		}
	}
	for _, roster := range own(s, s.rosters) {
		s.rosters.remove(roster.Name)
	}
	// Only the roster knew of the follow-ups, so the user has to make them.
	s.probe.call = nil
	s.forgetRoster()
	clear(s.changed)
	for _, revision := range own(s, s.revisions) {
		s.revisions.remove(revision.Name)
	}
	if budget := s.budget(); budget != nil {
		s.budgets.remove(budget.Name)
	}
}

// loseRoster waits for a settled set: an intent that only the roster had cannot be rebuilt.
func (s *workload) loseRoster() {
	if s.roster() != nil && s.settled() && len(s.changed) == 0 && (s.founded || !s.driven()) && !s.sets.cached.behind() && !s.pods.cached.behind() {
		s.note("the roster is lost", s.name)
		s.rosters.remove(s.name + "-quorate")
		s.forgetRoster()
	}
}

// mend undoes whatever a user would have to.
func (w *world) mend() {
	w.note("everything is mended")
	clear(w.off)
	w.refused = write{}
	for _, node := range w.nodes.all {
		if node.Spec.Unschedulable {
			w.nodes.edit(node.Name, func(node *corev1.Node) { node.Spec.Unschedulable = false })
		}
	}
	for _, p := range w.processes {
		p.probeFails, p.unreported = false, p.unreported || p.probeFails
	}
	w.each((*workload).mendSet)
}

// matchStaticList gives a Static set as many members as its system lists, which is its user's job.
func (s *workload) matchStaticList() {
	if listed := len(s.peers); s.mode == v1alpha1.MembershipStatic && listed > 0 && listed != s.set().Spec.Size() {
		s.resize(int32(listed), s.mode)
	}
}

func (s *workload) mendSet() {
	s.driverFaults, s.hold, s.critical, s.mendedAt = driverFaults{}, "", "", s.now()
	s.removePeer(outsider)
	s.secretGone = false
	s.orphaned, s.grouped = "", false
	if s.foreignBudget() != nil {
		s.toggleForeignBudget()
	}
	if paused(s.set()) {
		s.togglePause()
	}
	for _, claim := range own(s, s.claims) {
		if pod := s.pods.items[memberOf(claim)]; pod != nil && claim.DeletionTimestamp != nil {
			s.noteCrash(pod.Name)
			s.terminate(pod, "a user gives up the data of")
		}
	}
	if s.matchStaticList(); s.set().Spec.Size() == 0 {
		s.resize(int32(max(3, len(s.peers))), s.mode)
	}
	s.edit(func(spec *v1alpha1.QuorumSetSpec, main *corev1.Container) {
		if spec.UpdateStrategy = (appsv1.StatefulSetUpdateStrategy{}); s.guarded() {
			spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
		}
		if broken(&spec.Template.Spec) || main.Image == badImage {
			main.Env, main.Image = nil, "db:1"
		}
		if classOf(&spec.VolumeClaimTemplates[0]) == absentClass {
			spec.VolumeClaimTemplates[0].Spec.StorageClassName = nil
		}
	})
}
