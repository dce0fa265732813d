package audit

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

func rolloutIgnoresBudget(g *group) *Finding {
	if len(g.members) < 2 || g.system.Replication == system.Stateless {
		return nil
	}
	rolling := g.faulty(func(w *workload) bool { return !w.onDelete() && !g.held(w) })
	if len(rolling) == 0 {
		return rolloutByOthers(g)
	}
	f := &Finding{Severity: Medium, only: namesOf(rolling), Fix: g.guardRollouts(),
		Message: "A rolling update deletes pods without asking any budget, so one that starts during a drain takes a second member down."}
	hasty := slices.MaxFunc(rolling, func(a, b *workload) int { return cmp.Compare(a.atOnce(), b.atOnce()) })
	switch {
	case hasty.atOnce() > max(1, g.tolerated()) && g.replicated():
		f.Severity = High
		f.Message = fmt.Sprintf("The update strategy of %s takes %d members down at once, and asks no budget. "+
			"Kubernetes does that by default from 1.37 for maxUnavailable, and where it is switched on for Recreate.",
			hasty.Name, hasty.atOnce())
	case len(rolling) > 1:
		f.Message += fmt.Sprintf(" Each of the %d StatefulSets also rolls on its own, "+
			"so a change to them all restarts a member of each at once.",
			len(rolling))
	case len(g.sets) == 1 && rolling[0].ordered():
		f.Severity = Low
		f.Message = "A rolling update deletes pods without asking any budget. Under OrderedReady it waits for every pod to be Ready, " +
			"but a Ready member may not have caught up, and a drain can evict one in the same moment."
	}
	if !g.understood() {
		f.Severity = Low
	}
	return f
}

// rolloutByOthers is for OnDelete, under which nothing restarts unless another controller deletes the pods.
// It finds nothing where a guard judges those deletes.
func rolloutByOthers(g *group) *Finding {
	elsewhere := g.faulty(func(w *workload) bool {
		return w.onDelete() && w.rolledOutBy() != "" && (w.guard == nil || w.guard.Spec.Rollouts != v1alpha1.RolloutsAlways)
	})
	if len(elsewhere) == 0 || g.unseen.Guards != "" || g.judged() {
		return nil
	}
	other := elsewhere[0].rolledOutBy()
	return &Finding{Severity: Low, only: namesOf(elsewhere), Fix: g.takeRollouts(other), Message: fmt.Sprintf(
		"Rollouts are left to %s. If that deletes pods and does not evict them, as most do, no budget holds it back during a drain.",
		other)}
}

func (w *workload) onDelete() bool {
	return w.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
}

// atOnce is how many pods Kubernetes' own rollout may take together.
func (w *workload) atOnce() int {
	strategy := w.Spec.UpdateStrategy
	if strategy.Type == "Recreate" {
		return len(w.members)
	}
	rolling := ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	limit, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, len(w.members), false)
	return min(max(limit, 1), len(w.members)) // None, or one that does not parse, gives zero.
}

func (w *workload) ordered() bool { return w.Spec.PodManagementPolicy != appsv1.ParallelPodManagement }

// rolledOutBy names what else may roll the StatefulSet out, or is "".
func (w *workload) rolledOutBy() string {
	if owner := metav1.GetControllerOfNoCopy(w); owner != nil {
		return "the operator of " + owner.Kind + " " + owner.Name
	}
	if _, labelled := w.Labels[v1alpha1.LabelRolloutGroup]; labelled {
		return "the rollout-operator"
	}
	return ""
}
