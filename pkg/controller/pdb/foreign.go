package pdb

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
)

// AnnotationHelmRelease names the release that an object belongs to.
const AnnotationHelmRelease = "meta.helm.sh/release-name"

// inFlight reports whether the set's own budget, about to be withdrawn, knows of an
// eviction that the pods do not show yet.
func inFlight(s *member.Snapshot) bool {
	return slices.ContainsFunc(s.Members, func(m *member.Member) bool { return m.Ready() && evicted(s.Budget, m) })
}

func awaitForeign(s *member.Snapshot, m *member.Member) *member.Wait {
	if inFlight(s) {
		return spent(s.Budget)
	}
	// Where each StatefulSet has a budget of its own, none of them knows of the others' evictions.
	for _, foreign := range s.ForeignBudgets {
		if slices.ContainsFunc(s.Members, func(other *member.Member) bool { return other.Ready() && evicted(foreign, other) }) {
			return spent(foreign)
		}
	}
	switch own := foreignTo(s, m); {
	case len(own) > 1 || (len(own) == 1 && own[0].Status.DisruptionsAllowed == 0):
		return member.WaitFor(v1alpha1.ReasonCompetingBudget, "PodDisruptionBudget %s does not let %s be evicted; %s, and Quorate keeps a budget of its own", own[0].Name, m.Name, wayOut(own...))
	case s.Budget != nil && len(own) == 1 && s.Guard != nil && Selects(s.Budget, m.Pod.Labels):
		return member.WaitFor(v1alpha1.ReasonCompetingBudget, "%s goes once it is under only one budget", m.Name)
	}
	return nil
}

// Competing reports other people's budgets on the members, or returns nil.
func Competing(s *member.Snapshot) *member.Wait {
	if len(s.ForeignBudgets) == 0 {
		return nil
	}
	if rest := uncovered(s); len(rest) > 0 {
		return member.WaitFor(v1alpha1.ReasonCompetingBudget,
			"Quorate's budget covers only %s, because a pod under two cannot be evicted; %s", member.Names(rest), wayOut(s.ForeignBudgets...))
	}
	return member.WaitFor(v1alpha1.ReasonCompetingBudget,
		"Quorate has withdrawn its budget, because a pod under two cannot be evicted; %s", wayOut(s.ForeignBudgets...))
}

// wayOut says how to be rid of other people's budgets.
func wayOut(budgets ...*policyv1.PodDisruptionBudget) string {
	var names []string
	for _, budget := range budgets {
		names = append(names, budget.Name)
	}
	if release := budgets[0].Annotations[AnnotationHelmRelease]; release != "" {
		return "switch off PodDisruptionBudget " + member.List(names) + " in the values of Helm release " + release
	}
	if owner := metav1.GetControllerOfNoCopy(budgets[0]); owner != nil {
		return "switch off PodDisruptionBudget " + member.List(names) + " in " + owner.Kind + " " + owner.Name
	}
	return "delete PodDisruptionBudget " + member.List(names)
}

// foreignTo lists other people's budgets that bear on a member. A guard's StatefulSets may have one each.
func foreignTo(s *member.Snapshot, m *member.Member) []*policyv1.PodDisruptionBudget {
	if s.Guard == nil {
		return s.ForeignBudgets
	}
	own := labels.Merge(s.UpdateOf(m).Template.Labels, labels.Set{appsv1.StatefulSetPodNameLabel: m.Name})
	if m.Pod != nil {
		own = m.Pod.Labels
	}
	return slices.DeleteFunc(slices.Clone(s.ForeignBudgets), func(budget *policyv1.PodDisruptionBudget) bool { return !Selects(budget, own) })
}

// undrainableUnderForeign is Undrainable while other people's budgets decide.
func undrainableUnderForeign(s *member.Snapshot) *member.Wait {
	for _, m := range s.Members {
		switch budgets := foreignTo(s, m); {
		case len(budgets) > 1:
			return member.WaitFor(v1alpha1.ReasonCompetingBudget, "%s cannot be evicted while several budgets select it; %s", m.Name, wayOut(budgets...))
		case len(budgets) == 1 && budgets[0].Status.DisruptionsAllowed == 0:
			return member.WaitFor(v1alpha1.ReasonCompetingBudget, "PodDisruptionBudget %s, which is not Quorate's, allows no eviction now", budgets[0].Name)
		}
	}
	return nil
}
