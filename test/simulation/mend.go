package simulation

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// mend undoes whatever a user would have to.
func (w *world) mend() {
	w.note("everything is mended")
	clear(w.off)
	w.refused = write{}
	w.unreachable = false
	for _, fault := range w.passing {
		fault.end()
	}
	w.passing = nil
	for _, node := range w.nodes.all {
		if node.Spec.Unschedulable {
			w.nodes.edit(node.Name, func(node *corev1.Node) { node.Spec.Unschedulable = false })
		}
	}
	for _, p := range w.processes {
		p.unreported = p.unreported || p.probeFails || p.sidecarFails
		p.probeFails = false
		p.sidecarFails = false
		p.sealed = false
	}
	w.each((*workload).mendSet)
}

// matchStaticList gives a set the members that its system lists, where that is its user's job.
func (s *workload) matchStaticList() {
	listed := len(s.peers)
	if s.joinsItself {
		// The user would rather take voters off the list, but that needs a quorum.
		for size := s.set().Spec.Size(); listed > 0 && 2*s.wantedPeers() <= listed; size++ {
			s.resize(int32(size+1), s.mode)
		}
	} else if s.mode == v1alpha1.MembershipStatic && listed > 0 && listed != s.set().Spec.Size() {
		s.resize(int32(listed), s.mode)
	}
}

func (s *workload) wantedPeers() int {
	return len(slices.DeleteFunc(s.voters(), func(member string) bool { return !s.hasPlace(member) }))
}

func (s *workload) mendSet() {
	s.driverFaults = driverFaults{}
	s.hold = ""
	s.critical = ""
	s.mendedAt = s.now()
	s.removePeer(outsider)
	s.singleCopy = false
	s.setSecretGone(false)
	if s.secretIsBad() {
		s.setSecret("1")
	}
	if s.sidecarsFail {
		s.setSidecars(false)
	}
	s.orphaned = ""
	s.grouped = false
	if s.guarded() {
		s.upgrade()
	}
	// A chart's budget stays, as does its strategy, wherever the policy makes the rollouts Quorate's.
	if s.foreignBudget() != nil && (s.ships == "" || !s.hasPolicy) {
		s.toggleForeignBudget()
	}
	if s.suspended() {
		s.toggleSuspension()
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
	s.matchStaticList()
	if s.set().Spec.Size() == 0 {
		s.resize(int32(max(3, len(s.peers))), s.mode)
	}
	s.edit(func(spec *v1alpha1.QuorumSetSpec, main *corev1.Container) {
		spec.UpdateStrategy = s.first.Spec.UpdateStrategy
		if s.guarded() && !s.hasPolicy {
			spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}
		}
		if broken(&spec.Template.Spec) || main.Image == badImage {
			main.Env = nil
			main.Image = "db:1"
		}
		if sickness(spec.Template.Labels, &spec.Template.Spec) != "" {
			spec.Template.Labels[editedLabel] = "0"
			main.Resources.Requests[corev1.ResourceCPU] = resource.MustParse("1")
		}
		if s.storage == inClaim && classOf(&spec.VolumeClaimTemplates[0]) == absentClass {
			spec.VolumeClaimTemplates[0].Spec.StorageClassName = nil
		}
	})
}
