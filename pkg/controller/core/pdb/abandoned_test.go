package pdb

import (
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func TestAbandonedBudgetSparesAMember(t *testing.T) {
	set := &v1alpha1.QuorumSet{ObjectMeta: metav1.ObjectMeta{Name: "db"}}
	withoutA := []metav1.LabelSelectorRequirement{
		{Key: v1alpha1.LabelDomain, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"a"}},
	}
	of := func(b Budget, narrowed ...metav1.LabelSelectorRequirement) Budget {
		b.Label = v1alpha1.LabelSet
		b.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{b.Label: set.Name}, MatchExpressions: narrowed}
		return b
	}
	some := ByName([]string{"db-1", "db-2"})
	for name, test := range map[string]struct {
		budget  Budget
		members int
		want    Budget
	}{
		"open":              {of(Budget{MinAvailable: 3}), 5, of(Budget{MinAvailable: 3})},
		"closed":            {of(Budget{MinAvailable: 5, ClosedFor: "a restart"}), 5, of(Budget{MinAvailable: 4})},
		"with no members":   {of(Budget{MinAvailable: 3}), 0, of(Budget{MinAvailable: 3})},
		"without a domain":  {of(Budget{MinAvailable: 4, Except: "a"}, withoutA...), 6, of(Budget{MinAvailable: 5})},
		"over some members": {of(Budget{MinAvailable: 2}, some...), 3, of(Budget{MinAvailable: 1}, some...)},
	} {
		live := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: set.BudgetName()}}
		test.budget.Apply(set, live)
		if opened := Abandoned(live, test.members); opened != nil {
			live = opened
		}
		if !test.want.Matches(live) {
			t.Errorf("%s: it is %v", name, live)
		}
	}
}
