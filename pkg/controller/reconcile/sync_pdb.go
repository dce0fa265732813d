package reconcile

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

// OwnBudget returns nil if the cache has none.
func (s *Sync) OwnBudget() *policyv1.PodDisruptionBudget {
	budget := s.Cluster.Budgets.Get(s.Set.Namespace, s.Set.BudgetName())
	if budget != nil && s.budgetOwner(budget) == s.Set.Name {
		return budget
	}
	return nil
}

// Budgets lists those that may select the members: the ones that no set or guard controls, and the own one.
func (s *Sync) Budgets() []*policyv1.PodDisruptionBudget {
	budgets := s.Cluster.UnkeptBudgets(s.Set.Namespace)
	if own := s.OwnBudget(); own != nil {
		return append(budgets, own)
	}
	return budgets
}

// SyncPDB writes the budget, and only when it has changed: the disruption controller takes up about
// ten changes a second for the whole cluster, and refuses evictions under a budget until it has.
func (s *Sync) SyncPDB(ctx context.Context, snapshot *member.Snapshot, wanted pdb.Budget) error {
	live := snapshot.Budget
	switch {
	case pdb.Withdrawn(snapshot):
		return s.BudgetWriter.Withdraw(ctx, live)
	case wanted.Matches(live):
		return nil
	case live == nil:
		return s.BudgetWriter.Create(ctx, s.Owner.ChildMeta(s.Set.BudgetName()), s.Set, wanted)
	case wanted.Lowers(live) || (wanted.Except != "" && wanted.Except != pdb.Excepted(live)):
		if err := s.ConfirmReady(ctx, snapshot, wanted.Except); err != nil {
			return err
		}
	}
	return s.BudgetWriter.Change(ctx, live, s.Set, wanted)
}

// ConfirmReady reads the members past the cache before the budget is loosened, since Kubernetes' count
// may be just as stale. An eviction after this read changes the budget's version, and so fails the write.
func (s *Sync) ConfirmReady(ctx context.Context, snapshot *member.Snapshot, exceptDomain string) error {
	pods, err := s.livePods(ctx, snapshot)
	if err != nil {
		return err
	}
	for _, m := range snapshot.Where((*member.Member).Ready) {
		pod := pods[m.Name]
		stillReady := pod != nil && pod.UID == m.Pod.UID && member.PodReady(pod)
		if !stillReady && (exceptDomain == "" || m.Domain != exceptDomain) {
			return writer.ErrStale
		}
	}
	return nil
}

// livePods asks the API server for the members' pods that are not terminating, by name.
func (s *Sync) livePods(ctx context.Context, snapshot *member.Snapshot) (map[string]*corev1.Pod, error) {
	members := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(pdb.Members(snapshot))}
	list, err := s.Kube.CoreV1().Pods(s.Set.Namespace).List(ctx, members)
	if err != nil {
		return nil, fmt.Errorf("listing the set's pods: %w", err)
	}
	pods := map[string]*corev1.Pod{}
	for i := range list.Items {
		if pod := &list.Items[i]; pod.DeletionTimestamp == nil {
			pods[pod.Name] = pod
		}
	}
	return pods, nil
}

// budgetPatience is how long missing pods wait for a budget whose writes keep failing.
const budgetPatience = 10 * time.Second

// AwaitsBudget reports whether new pods have to wait after a write of the budget. One that turns Ready under too low
// a budget lets a healthy member be evicted, so it is better off running only if the budget cannot be had at all.
func (s *Sync) AwaitsBudget(err error) bool {
	if err == nil || writer.Stale(err) {
		s.Memory.budgetFailedAt = time.Time{}
		return err != nil
	}
	left := budgetPatience - s.since(&s.Memory.budgetFailedAt)
	if writer.Refused(err) || left <= 0 {
		return false
	}
	s.Requeue(left)
	return true
}
