package quorumguard

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

// succeedSet clears the way for a guard whose StatefulSet used to be a QuorumSet of the same name. That set's roster
// and budget have the names that the guard's need. It returns writer.ErrStale once it has taken the budget over.
func (s *guardSync) succeedSet(ctx context.Context) error {
	c := s.controller
	namespace := s.guard.Namespace
	name := s.guard.Name
	if !slices.Contains(s.guard.StatefulSetNames(), name) || s.statefulSet(name) == nil ||
		c.Sets.Get(namespace, name) != nil {
		return nil
	}
	roster := c.SetRosters.Get(namespace, s.Set.RosterName())
	if s.Roster == nil && caches.Present(roster) && metav1.GetControllerOfNoCopy(roster) == nil {
		rosters := writer.New("ConfigMap", s.Kube.CoreV1().ConfigMaps(namespace), c.SetRosters, &s.Memory.Expectations)
		if err := writer.Delete(ctx, rosters, roster); err != nil {
			return err
		}
	}
	budget := s.Cluster.Budgets.Get(namespace, s.Set.BudgetName())
	if s.OwnBudget() != nil || !caches.Present(budget) || metav1.GetControllerOfNoCopy(budget) != nil {
		return nil
	}
	pods := c.Pods.By(caches.ByStatefulSet, namespace, name)
	if pdb.Owner(budget) != name && !pdb.Selects(budget, pdb.LabelsOf(pods)...) {
		return nil
	}
	// With the guard's label, it is adopted like any budget that the guard has left.
	return cmp.Or(s.BudgetWriter.Relabel(ctx, budget, s.guard.ChildMeta("").Labels), writer.ErrStale)
}
