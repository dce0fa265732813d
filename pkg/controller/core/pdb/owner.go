package pdb

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/render"
)

// Owner names the set that a budget belongs to, or returns "". The label
// and the owner reference each suffice, as someone may have removed the other.
func Owner(budget *policyv1.PodDisruptionBudget) string {
	return ownerOf(budget, v1alpha1.LabelSet, v1alpha1.QuorumSetKind.Kind)
}

func ownerOf(budget *policyv1.PodDisruptionBudget, label, kind string) string {
	owner := v1alpha1.QuorumSet{ObjectMeta: metav1.ObjectMeta{Name: budget.Labels[label]}}
	if ref := metav1.GetControllerOfNoCopy(budget); ref != nil && ref.Kind == kind {
		owner.Name = ref.Name
	}
	if budget.Name != owner.BudgetName() {
		return ""
	}
	return owner.Name
}

// Kept reports whether a set or a guard controls a budget.
// One that has been orphaned is anybody's, until its owner is made again.
func Kept(budget *policyv1.PodDisruptionBudget) bool {
	return (Owner(budget) != "" || GuardOf(budget) != "") && metav1.GetControllerOfNoCopy(budget) != nil
}

// Competes reports whether someone else's budget selects a pod that the set has or would make.
func Competes(budget *policyv1.PodDisruptionBudget, set *v1alpha1.QuorumSet, pods []*corev1.Pod) bool {
	if len(pods) == 0 {
		return Selects(budget, labels.Merge(set.Spec.Template.Labels, render.Identity(set, set.Spec.FirstOrdinal(), "")))
	}
	return Selects(budget, LabelsOf(pods)...)
}

// LabelsOf lists the labels of each pod.
func LabelsOf(pods []*corev1.Pod) []labels.Set {
	all := make([]labels.Set, len(pods))
	for i, pod := range pods {
		all[i] = pod.Labels
	}
	return all
}

// Selects reports whether a budget selects any of the pods that have these labels.
func Selects(budget *policyv1.PodDisruptionBudget, pods ...labels.Set) bool {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	return err == nil && slices.ContainsFunc(pods, func(pod labels.Set) bool { return selector.Matches(pod) })
}

// GuardOf names the guard that a budget belongs to, or returns "".
// As with a set's, the label and the owner reference each suffice.
func GuardOf(budget *policyv1.PodDisruptionBudget) string {
	return ownerOf(budget, v1alpha1.LabelGuard, v1alpha1.QuorumGuardKind.Kind)
}

// Members selects the pods of all the members.
func Members(s *member.Snapshot) *metav1.LabelSelector { return s.Owner.Select(s, s.Members, "") }

// selectsOnly reports whether a selector picks just the given ones of the members' live pods.
func selectsOnly(s *member.Snapshot, selector *metav1.LabelSelector, members []*member.Member) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	mistaken := func(m *member.Member) bool {
		return m.Live() && parsed.Matches(labels.Set(m.Pod.Labels)) != slices.Contains(members, m)
	}
	return err == nil && !s.Any(mistaken)
}

// Compare orders budgets by name.
func Compare(a, b *policyv1.PodDisruptionBudget) int { return cmp.Compare(a.Name, b.Name) }
