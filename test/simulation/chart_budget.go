package simulation

import (
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// chartBudget is the kind of budget that a chart ships, and is empty if it has none.
type chartBudget string

const (
	rightBudget    chartBudget = "a chart's budget is right"
	looseBudget    chartBudget = "a chart's budget is loose"
	blockingBudget chartBudget = "a chart's budget blocks every drain"
)

// fitChartBudget renders the chart's budget for its present size.
func (s *workload) fitChartBudget() {
	size := s.values.Spec.Size()
	least := map[chartBudget]int{rightBudget: size - s.spareAtRest(size), looseBudget: min(1, size),
		blockingBudget: size}[s.ships]
	budget := s.foreignBudget()
	switch {
	case s.ships == "":
	case budget == nil:
		s.addForeignBudget(s.values.Spec.Selector, least)
	case budget.Spec.MinAvailable.IntValue() != least:
		s.budgets.edit(budget.Name, func(budget *policyv1.PodDisruptionBudget) {
			budget.Generation++
			budget.Spec.MinAvailable = new(intstr.FromInt(least))
		})
	}
}

func (s *workload) addForeignBudget(selector *metav1.LabelSelector, least int) {
	s.budgets.add(&policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: s.name + "-chart"},
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   selector,
			MinAvailable:               new(intstr.FromInt(least)),
			UnhealthyPodEvictionPolicy: new(policyv1.IfHealthyBudget),
		},
	})
}
