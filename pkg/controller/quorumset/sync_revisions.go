package quorumset

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

const defaultHistoryLimit = 10

// syncRevision stores the update revision.
func (s *setSync) syncRevision(ctx context.Context, p *plan.Plan) error {
	if s.controller.Revisions.Get(s.Set.Namespace, p.Update.Name) != nil {
		return nil
	}
	wanted, err := p.Update.Object(s.Set, nextNumber(s.storedRevisions()))
	if err != nil {
		return err
	}
	return s.revisionWriter.Create(ctx, wanted)
}

func nextNumber(stored []*appsv1.ControllerRevision) int64 {
	if len(stored) == 0 {
		return 1
	}
	return stored[len(stored)-1].Revision + 1
}

// syncHistory makes the update revision the newest, and prunes the rest. Nothing else depends on it.
func (s *setSync) syncHistory(ctx context.Context, p *plan.Plan) error {
	stored := s.storedRevisions()
	i := slices.IndexFunc(stored, func(r *appsv1.ControllerRevision) bool { return r.Name == p.Update.Name })
	switch {
	case i < 0:
		return nil
	case i < len(stored)-1:
		return s.revisionWriter.Update(ctx, stored[i], func(r *appsv1.ControllerRevision) { r.Revision = nextNumber(stored) })
	}
	limit := int(ptr.Deref(s.Set.Spec.RevisionHistoryLimit, defaultHistoryLimit))
	unused := slices.DeleteFunc(stored, func(r *appsv1.ControllerRevision) bool {
		return r.Name == p.Update.Name || p.Revisions[r.Name] != nil ||
			p.Any(func(m *member.Member) bool { return p.Roster.Entry(m.Name).Revision == r.Name })
	})
	if limit < 0 || len(unused) <= limit {
		return nil
	}
	for _, old := range unused[:len(unused)-limit] {
		if err := writer.Delete(ctx, s.revisionWriter, old); err != nil {
			return err
		}
	}
	return nil
}
