package quorumguard

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/controller/core/gate"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/tolerant"
)

// A StatefulSet replaces a drained pod without waiting for the guard, and the new one may be
// Ready before it has caught up. Kubernetes then counts it, so these two checks have to find it.

// closeForNewPods closes the budget until the driver's first view,
// if a member has lost the pod that the roster has for it.
func (s *guardSync) closeForNewPods(ctx context.Context, facts member.Facts) error {
	snapshot := member.Take(facts)
	renewed := func(m *member.Member) bool { return !m.Live() || m.Pod.UID != snapshot.Roster.Entry(m.Name).Pod }
	if !snapshot.Set.Spec.Driven() || facts.Budget == nil || facts.StoredRoster == nil ||
		!slices.ContainsFunc(snapshot.Members, renewed) {
		return nil
	}
	closed := gate.Close(snapshot, "the driver has yet to see a new pod").BudgetFor(snapshot)
	if closed.Lowers(facts.Budget) {
		return nil
	}
	return s.SyncPDB(ctx, snapshot, closed)
}

// confirmPods reads the members past the cache before a healthy one is stopped.
func (s *guardSync) confirmPods(ctx context.Context, p *plan.Plan) error {
	stops := func(permit gate.Permit) bool {
		return permit.Member().Healthy() && permit.Act() != operation.Force && reconcile.Stops(permit)
	}
	if !p.Set.Spec.Driven() || !slices.ContainsFunc(p.Permits, stops) {
		return nil
	}
	return s.ConfirmReady(ctx, p.Snapshot, p.Budget.Except)
}

// dropInheritedEvictions waits for a sync that has no other reason to change the budget, whose version it relies on.
func (s *guardSync) dropInheritedEvictions(ctx context.Context, p *plan.Plan) error {
	names, next := pdb.Inherited(p.Snapshot)
	if !next.IsZero() {
		s.Requeue(next.Sub(p.Now))
	}
	takesPod := slices.ContainsFunc(p.Permits, func(permit gate.Permit) bool { return permit.Pod() != nil })
	if len(names) == 0 || len(p.ForeignBudgets) > 0 || takesPod || !p.Budget.Matches(p.Facts.Budget) {
		return nil
	}
	return s.BudgetWriter.DropEvictions(ctx, p.Facts.Budget, names)
}

// Release deletes the budget of a guard that has gone. The garbage collector would
// too, but not while it has yet to discover the CRD, and never if that is deleted first.
func (c *Controller) Release(ctx context.Context, name cache.ObjectName) error {
	budget := c.Cluster.Budgets.Get(name.Namespace, reconcile.Named(name.Name).BudgetName())
	if !caches.Present(budget) || pdb.GuardOf(budget) != name.Name || !pdb.Kept(budget) {
		return nil
	}
	if _, err := c.Client(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return tolerant.IgnoreUnreadable(err)
	}
	budgets := writer.NewBudgets(c.Kube, name.Namespace, c.Cluster.Budgets, &writer.Expectations{})
	if err := budgets.Withdraw(ctx, budget); !writer.Stale(err) {
		return err
	}
	return nil // The newer version queues this again.
}
