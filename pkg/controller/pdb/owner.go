package pdb

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/render"
)

// Owner names the set that a budget belongs to, or returns "". The label
// and the owner reference each suffice, as someone may have removed the other.
func Owner(budget *policyv1.PodDisruptionBudget) string {
	owner := v1alpha1.QuorumSet{ObjectMeta: metav1.ObjectMeta{Name: budget.Labels[v1alpha1.LabelSet]}}
	if ref := metav1.GetControllerOfNoCopy(budget); ref != nil && ref.Kind == v1alpha1.QuorumSetKind.Kind {
		owner.Name = ref.Name
	}
	if budget.Name != owner.BudgetName() {
		return ""
	}
	return owner.Name
}

// Competes reports whether someone else's budget selects a pod that the set has or would make.
func Competes(budget *policyv1.PodDisruptionBudget, set *v1alpha1.QuorumSet, pods []*corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		return false
	}
	if len(pods) == 0 {
		return selector.Matches(labels.Merge(set.Spec.Template.Labels, render.Identity(set, set.Spec.FirstOrdinal(), "")))
	}
	return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return selector.Matches(labels.Set(pod.Labels)) })
}
