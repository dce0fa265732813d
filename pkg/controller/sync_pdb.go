package controller

import (
	"context"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/plan"
)

// syncPDB writes the budget, and only when it has changed: the disruption
// controller takes up about ten changes a second for the whole cluster, and
// refuses evictions under a budget until it has.
func (s *setSync) syncPDB(ctx context.Context, p *plan.Plan) error {
	live := p.Facts.Budget
	change := func(budget *policyv1.PodDisruptionBudget) {
		budget.Spec = p.Budget.Spec(s.set)
		metav1.SetMetaDataLabel(&budget.ObjectMeta, v1alpha1.LabelSet, s.set.Name)
		delete(budget.Annotations, v1alpha1.AnnotationClosedFor)
		if p.Budget.ClosedFor != "" {
			metav1.SetMetaDataAnnotation(&budget.ObjectMeta, v1alpha1.AnnotationClosedFor, p.Budget.ClosedFor)
		}
	}
	switch withdraw := len(p.ForeignBudgets) > 0; {
	case withdraw && live != nil && live.DeletionTimestamp == nil:
		return s.budgets().delete(ctx, live)
	case withdraw || p.Budget.Matches(s.set, live):
		return nil
	case live == nil:
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: s.set.ChildMeta(s.set.BudgetName())}
		change(budget)
		return s.budgets().create(ctx, budget)
	}
	return s.budgets().update(ctx, live, change)
}
