package quorumset

import (
	"context"

	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
)

func (s *setSync) adoptOrphans(ctx context.Context) error {
	c := s.controller
	namespace := s.Set.Namespace
	name := s.Set.Name
	return s.Adopt(ctx,
		reconcile.Adoptions(s.Sync, s.revisionWriter.SetOwners, c.Revisions.By(caches.BySet, namespace, name)...),
		reconcile.Adoptions(s.Sync, s.BudgetWriter.SetOwners, s.OwnBudget()),
		reconcile.Adoptions(s.Sync, s.serviceWriter.SetOwners, c.Services.Get(namespace, s.Set.Spec.ServiceName)),
		reconcile.Adoptions(s.Sync, s.cronJobWriter.SetOwners, c.CronJobs.By(caches.BySet, namespace, name)...),
		reconcile.Adoptions(s.Sync, s.PodWriter.SetOwners, c.Pods.By(caches.BySet, namespace, name)...),
	)
}
