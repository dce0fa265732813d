package guardowner

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/state"
)

// readHolds finds the StatefulSets that the admission policy holds.
// It goes by the guard's stored status, as the policy does.
func (o *Owner) readHolds(guard *v1alpha1.QuorumGuard, facts *member.Facts) {
	for _, set := range o.StatefulSets {
		set.listed = slices.Contains(guard.Status.HeldStatefulSets, set.Name)
		switch {
		case v1alpha1.Asked(&guard.ObjectMeta, v1alpha1.AnnotationSuspended):
			set.unheld = "the guard is suspended"
		case facts.Admission.Policy.Fault != "":
			set.unheld = facts.Admission.Policy.Fault
		case facts.Set.Spec.Size() == 0:
			set.unheld = "it is scaled to zero"
		case set.recreates():
			set.unheld = "its strategy is Recreate"
		case !set.listed:
			set.unheld = "the guard has yet to see Quorate's admission policy hold it"
		default:
			set.Held = true
		}
	}
}

// Holds names the StatefulSets that the policy is to hold from now on.
// It reads a suspension itself, so that changes nothing here.
func (o *Owner) Holds(s *member.Snapshot) (names []string) {
	policy := s.Admission.Policy
	for _, set := range o.StatefulSets {
		if set.wantsHold(s) && (policy.Works || (policy.Unchecked() && set.listed)) {
			names = append(names, set.Name)
		}
	}
	return names
}

// wantsHold is false of a system that is being stopped, and where the user leaves a rollout to Kubernetes.
func (s *StatefulSet) wantsHold(snapshot *member.Snapshot) bool {
	if s.Object == nil {
		// One that is made anew would roll out the pods that it adopts before the guard had seen it.
		return s.listed && snapshot.Any(func(m *member.Member) bool { return m.Group == s.Name && m.Live() })
	}
	return snapshot.Set.Spec.Size() > 0 && !s.recreates() && (s.OnDelete() || s.rollouts != v1alpha1.RolloutsNever)
}

// reportHolds keeps a guard from being Ready while an edit would still get past it.
func (o *Owner) reportHolds(s *state.State) operation.Work {
	for _, set := range o.StatefulSets {
		if set.wantsHold(s.Snapshot) && !set.listed && s.Admission.Policy.Fault == "" && s.AllHealthy() {
			return operation.Work{
				Wait: member.Observing("checking that Quorate's admission policy holds StatefulSet " + set.Name),
			}
		}
	}
	return operation.Work{}
}

func unheld(s *member.Snapshot) *member.Wait {
	if s.Admission.Policy.Fault == "" {
		return nil
	}
	return member.WaitFor(v1alpha1.ReasonNoPolicy,
		"Kubernetes does not wait for the guard to scale a StatefulSet down, or to roll one out under RollingUpdate, because %s",
		s.Admission.Policy.Fault)
}

// labelHeld keeps the label on one pod of a StatefulSet for as long as the stored status holds that. Kubernetes waits
// up to 17 minutes before it repeats a delete that was refused, unless one of the StatefulSet's pods is written.
func labelHeld(p *plan.Plan, set *StatefulSet) {
	members := p.Where(func(m *member.Member) bool { return m.Group == set.Name && m.Live() })
	staying := member.Where(members, func(m *member.Member) bool { return !p.TakesPodOf(m) })
	labelled := func(m *member.Member) bool { return metav1.HasLabel(m.Pod.ObjectMeta, v1alpha1.LabelHeld) }
	if !set.listed || p.Suspended() != nil {
		for _, m := range member.Where(staying, labelled) {
			delete(p.EditPod(m).Labels, v1alpha1.LabelHeld)
		}
		return
	}
	if len(staying) == 0 || slices.ContainsFunc(members, labelled) {
		return
	}
	// The lowest ordinal is the last to be restarted or scaled away.
	// A patch of a pod that is starting would often conflict.
	first := cmp.Or(member.First(staying, (*member.Member).Healthy), staying[0])
	p.EditPod(first).Labels[v1alpha1.LabelHeld] = "true"
}
