package quorumset

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/pkg/controller/reconcile/leftovers"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

// WatchLeftovers implements [leftovers.Kind].
func (c *Controller) WatchLeftovers(l *leftovers.Leftovers) error {
	touch := func(namespace, set string) {
		l.EnqueueFollowUps(namespace, set)
		if !caches.Present(c.Cached(namespace, set)) {
			l.EnqueueRoles(namespace, set)
		}
	}
	return errors.Join(
		c.Owners.OnEdit(func(set *v1alpha1.QuorumSet) {
			touch(set.Namespace, set.Name)
			l.EnqueueBudget(set.Namespace, set.BudgetName())
		}),
		c.Pods.OnChange(func(pod *corev1.Pod) { touch(pod.Namespace, pod.Labels[v1alpha1.LabelSet]) }),
		c.Rosters.OnChange(func(roster *corev1.ConfigMap) {
			l.EnqueueFollowUps(roster.Namespace, roster.Labels[v1alpha1.LabelSet])
		}),
	)
}

// BudgetOwner implements [leftovers.Kind].
func (c *Controller) BudgetOwner(budget *policyv1.PodDisruptionBudget) string {
	return pdb.Owner(budget)
}

// Orphaned counts the members in the roster that was orphaned with the budget. Some may have no pod.
func (c *Controller) Orphaned(
	ctx context.Context, budget *policyv1.PodDisruptionBudget, set string,
) (bool, int, error) {
	if pdb.Kept(budget) || c.Cached(budget.Namespace, set) != nil {
		return false, 0, nil
	}
	exists, err := c.Exists(ctx, budget.Namespace, set)
	return !exists, len(reconcile.RosterIn(c.Roster(budget.Namespace, set), pdb.Owner(budget)).Members), err
}

// KeepsRoles implements [leftovers.Kind].
func (c *Controller) KeepsRoles(set cache.ObjectName) (bool, error) {
	return caches.Present(c.Cached(set.Namespace, set.Name)), nil
}

// ConfirmUnowned implements [leftovers.Kind].
func (c *Controller) ConfirmUnowned(ctx context.Context, set cache.ObjectName) error {
	exists, err := c.Exists(ctx, set.Namespace, set.Name)
	if exists {
		return writer.ErrStale
	}
	return err
}
