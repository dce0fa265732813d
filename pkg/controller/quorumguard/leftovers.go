package quorumguard

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	return errors.Join(
		c.Owners.OnChange(func(guard *v1alpha1.QuorumGuard) { l.EnqueueFollowUps(guard.Namespace, guard.Name) }),
		c.Owners.OnChange(func(guard *v1alpha1.QuorumGuard) {
			for _, name := range guard.Status.HeldStatefulSets {
				l.EnqueueHeld(guard.Namespace, name)
			}
		}),
		c.Rosters.OnChange(func(roster *corev1.ConfigMap) {
			l.EnqueueFollowUps(roster.Namespace, roster.Labels[v1alpha1.LabelGuard])
		}),
		c.Owners.OnEdit(func(guard *v1alpha1.QuorumGuard) {
			l.EnqueueBudget(guard.Namespace, guard.AsSet().BudgetName())
			// A guard that this one now outranks leaves all its other StatefulSets too.
			left := covered(guard)
			for _, name := range covered(guard) {
				for _, rival := range c.guardsOf(guard.Namespace, name) {
					left = append(left, covered(rival)...)
				}
			}
			for _, name := range left {
				l.EnqueueRoles(guard.Namespace, name)
				l.EnqueueHeld(guard.Namespace, name)
			}
		}),
	)
}

// BudgetOwner implements [leftovers.Kind].
func (c *Controller) BudgetOwner(budget *policyv1.PodDisruptionBudget) string {
	return pdb.GuardOf(budget)
}

// Orphaned releases a budget that a guard which has gone still controls, since the guards' workers may not be running.
func (c *Controller) Orphaned(
	ctx context.Context, budget *policyv1.PodDisruptionBudget, guard string,
) (bool, int, error) {
	if c.Cached(budget.Namespace, guard) != nil {
		return false, 0, nil
	}
	if pdb.Kept(budget) {
		return false, 0, c.Release(ctx, cache.NewObjectName(budget.Namespace, guard))
	}
	exists, err := c.Exists(ctx, budget.Namespace, guard)
	return !exists, 0, err
}

// KeepsRoles implements [leftovers.Kind].
func (c *Controller) KeepsRoles(statefulSet cache.ObjectName) (bool, error) {
	if len(c.guardsOf(statefulSet.Namespace, statefulSet.Name)) > 0 && !c.Rosters.HasSynced() {
		return false, writer.ErrStale
	}
	return c.Covering(statefulSet.Namespace, statefulSet.Name) != nil, nil
}

// Holds implements [leftovers.Guards].
func (c *Controller) Holds(statefulSet cache.ObjectName) (bool, error) {
	for _, guard := range c.guardsOf(statefulSet.Namespace, statefulSet.Name) {
		if caches.Present(guard) && slices.Contains(guard.Status.HeldStatefulSets, statefulSet.Name) {
			return true, nil
		}
	}
	return c.KeepsRoles(statefulSet)
}

// ConfirmUnowned implements [leftovers.Kind].
func (c *Controller) ConfirmUnowned(ctx context.Context, statefulSet cache.ObjectName) error {
	guards, err := c.Quorate.QuorateV1alpha1().QuorumGuards(statefulSet.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return writer.IgnoreNotFound(err)
	}
	for i := range guards.Items {
		live := &guards.Items[i]
		cached := c.Cached(live.Namespace, live.Name)
		known := cached != nil && cached.UID == live.UID && cached.Generation == live.Generation
		if !known && slices.Contains(covered(live), statefulSet.Name) {
			return writer.ErrStale
		}
	}
	return nil
}

// Abandoned also holds for the follow-ups of a guard that has left its pods to a rival.
func (c *Controller) Abandoned(ctx context.Context, namespace string, record reconcile.Record) (bool, error) {
	guard := c.Cached(namespace, record.Owner)
	if caches.Present(guard) && c.Rosters.HasSynced() && c.rival(guard) != nil {
		return true, nil
	}
	return c.Controller.Abandoned(ctx, namespace, record)
}
