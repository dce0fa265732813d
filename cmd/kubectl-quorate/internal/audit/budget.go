package audit

import (
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/selection"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// budget is a PodDisruptionBudget, with the arithmetic of Kubernetes' disruption controller.
type budget struct {
	*policyv1.PodDisruptionBudget
	pods []*pod
	// expected is the number that a percentage or maxUnavailable refers to.
	expected int
	ready    int
}

func (n *namespace) addBudget(b *policyv1.PodDisruptionBudget) {
	n.budgets = append(n.budgets, &budget{PodDisruptionBudget: b})
}

func (n *namespace) matchBudgets() {
	var index selection.Index[*pod]
	for _, p := range n.pods {
		index.Add(p, p.labels)
	}
	for _, b := range n.budgets {
		b.cover(index.Selected(b.Spec.Selector))
	}
}

// cover counts a workload's whole size as expected, however few of its pods are selected,
// and nothing for a pod that has no controller.
func (b *budget) cover(pods []*pod) {
	b.pods = pods
	counted := sets.New[*workload]()
	for _, p := range pods {
		p.budgets = append(p.budgets, b)
		if p.ready() {
			b.ready++
		}
		switch {
		case p.set != nil && !counted.Has(p.set):
			counted.Insert(p.set)
			b.expected += len(p.set.members)
		case p.set == nil && (p.live == nil || metav1.GetControllerOfNoCopy(p.live) != nil):
			b.expected++
		}
	}
}

// foreseeBudget adds the budget that a guard will make, over the members that no other selects.
func (n *namespace) foreseeBudget(guard *v1alpha1.QuorumGuard) {
	uncovered := where(n.membersOf(guard), func(p *pod) bool { return len(p.budgets) == 0 })
	if len(uncovered) == 0 || suspended(guard) {
		return
	}
	b := &budget{
		PodDisruptionBudget: &policyv1.PodDisruptionBudget{ObjectMeta: guard.ChildMeta(guard.AsSet().BudgetName())},
	}
	b.Spec.MinAvailable = new(intstr.FromInt(max(0, len(uncovered)-n.sparedBy(guard))))
	b.cover(uncovered)
	n.budgets = append(n.budgets, b)
}

func (n *namespace) membersOf(guard *v1alpha1.QuorumGuard) (members []*pod) {
	for _, name := range sets.List(sets.New(guard.StatefulSetNames()...)) {
		if w := n.sets[name]; w != nil {
			members = append(members, w.members...)
		}
	}
	return members
}

// sparedBy is how many members a guard lets go while all are healthy.
func (n *namespace) sparedBy(guard *v1alpha1.QuorumGuard) int {
	return pdb.Spare(&profiles.Defaulted(guard.AsSet()).Spec, len(n.membersOf(guard)))
}

// guardName is "" for a budget that is no guard's.
func (b *budget) guardName() string {
	owner := metav1.GetControllerOfNoCopy(b)
	if owner != nil && owner.Kind == v1alpha1.QuorumGuardKind.Kind && b.Labels[v1alpha1.LabelGuard] != "" {
		return owner.Name
	}
	return ""
}

// desired is how many pods must stay Ready. Both percentages round up, and a budget with neither field allows nothing.
func (b *budget) desired() int {
	if b.Spec.MaxUnavailable != nil {
		if unavailable, err := intstr.GetScaledValueFromIntOrPercent(b.Spec.MaxUnavailable, b.expected, true); err == nil {
			return max(b.expected-unavailable, 0)
		}
	} else if available, err := intstr.GetScaledValueFromIntOrPercent(b.Spec.MinAvailable, b.expected, true); err == nil {
		return available
	}
	return len(b.pods)
}

// atRest is how many evictions the budget allows while every pod is Ready.
func (b *budget) atRest() int { return max(len(b.pods)-b.desired(), 0) }

// now is how many it allows as the pods stand.
func (b *budget) now() int {
	if b.failure() != "" {
		return 0
	}
	return max(b.ready-b.desired(), 0)
}

// failure is why Kubernetes cannot work the budget out, as when it selects a Job's pod, or "".
func (b *budget) failure() string {
	c := meta.FindStatusCondition(b.Status.Conditions, policyv1.DisruptionAllowedCondition)
	if c != nil && c.Reason == policyv1.SyncFailedReason {
		return c.Message
	}
	return ""
}

// String is the budget's name with its rule.
func (b *budget) String() string {
	switch {
	case b.Spec.MaxUnavailable != nil:
		return b.Name + " (maxUnavailable: " + b.Spec.MaxUnavailable.String() + ")"
	case b.Spec.MinAvailable != nil:
		return b.Name + " (minAvailable: " + b.Spec.MinAvailable.String() + ")"
	}
	return b.Name + " (neither minAvailable nor maxUnavailable)"
}

func selectsAll(b *policyv1.PodDisruptionBudget) bool {
	s := b.Spec.Selector
	return s != nil && len(s.MatchLabels)+len(s.MatchExpressions) == 0
}
