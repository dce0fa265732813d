package uninstall

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

func (c CleanUp) budgets(namespace string) writer.Budgets {
	return writer.NewBudgets(c.Kube, namespace, nil, &writer.Expectations{})
}

// openBudgets deletes the guards' budgets,
// which would block every drain once a StatefulSet had shrunk or got a budget of its own.
// A set keeps its budget, since nothing recreates a pod that is evicted from it.
func (c CleanUp) openBudgets(ctx context.Context) error {
	all, err := c.budgets(c.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	sets, err := c.sets(ctx)
	if err != nil {
		return err
	}
	members := map[cache.ObjectName]int{}
	for _, set := range sets {
		members[cache.NewObjectName(set.Namespace, set.BudgetName())] = len(set.Status.Members)
	}
	var errs []error
	for i := range all.Items {
		budget := &all.Items[i]
		switch {
		case pdb.GuardOf(budget) != "":
			klog.FromContext(ctx).Info("Deleting a guard's budget", "budget", klog.KObj(budget))
			errs = append(errs, c.budgets(budget.Namespace).Withdraw(ctx, budget))
		case pdb.Owner(budget) != "":
			errs = append(errs, c.openSetBudget(ctx, budget, members[cache.MetaObjectToName(budget)], all.Items))
		}
	}
	return errors.Join(errs...)
}

// openSetBudget has a set's budget spare a member,
// or deletes it if another selects its pods, since Kubernetes evicts no pod under two.
func (c CleanUp) openSetBudget(
	ctx context.Context, budget *policyv1.PodDisruptionBudget, members int, all []policyv1.PodDisruptionBudget,
) error {
	pods, err := c.pods(ctx, budget.Namespace, metav1.FormatLabelSelector(budget.Spec.Selector))
	if err != nil {
		return err
	}
	ctx = klog.NewContext(ctx, klog.FromContext(ctx).WithValues("budget", klog.KObj(budget)))
	for i := range all {
		other := &all[i]
		foreign := other.Namespace == budget.Namespace && pdb.Owner(other) == "" && pdb.GuardOf(other) == ""
		if foreign && slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pdb.Selects(other, pod.Labels) }) {
			klog.FromContext(ctx).Info("Deleting a set's budget, since another selects its pods", "other", other.Name)
			return c.budgets(budget.Namespace).Withdraw(ctx, budget)
		}
	}
	return c.budgets(budget.Namespace).OpenOrphan(ctx, budget, max(len(pods), members))
}
