package controller

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/plan"
)

const defaultHistoryLimit = 10

// syncRevisions makes the update revision the newest, and prunes the history.
func (s *setSync) syncRevisions(ctx context.Context, p *plan.Plan) error {
	stored := s.storedRevisions()
	var newest int64
	if len(stored) > 0 {
		newest = stored[len(stored)-1].Revision
	}
	i := slices.IndexFunc(stored, func(r *appsv1.ControllerRevision) bool { return r.Name == p.Update.Name })
	switch {
	case i < 0:
		wanted, err := p.Update.Object(s.set, newest+1)
		if err != nil {
			return err
		}
		return s.revisions().create(ctx, wanted)
	case i < len(stored)-1:
		return s.revisions().update(ctx, stored[i], func(r *appsv1.ControllerRevision) { r.Revision = newest + 1 })
	}
	return s.pruneRevisions(ctx, p, stored)
}

func (s *setSync) pruneRevisions(ctx context.Context, p *plan.Plan, stored []*appsv1.ControllerRevision) error {
	limit := int(ptr.Deref(s.set.Spec.RevisionHistoryLimit, defaultHistoryLimit))
	unused := slices.DeleteFunc(stored, func(r *appsv1.ControllerRevision) bool {
		return r.Name == p.Update.Name || p.Revisions[r.Name] != nil ||
			slices.ContainsFunc(p.Roster.Members, func(e member.Entry) bool { return e.Revision == r.Name })
	})
	if limit < 0 || len(unused) <= limit {
		return nil
	}
	for _, old := range unused[:len(unused)-limit] {
		if err := s.revisions().delete(ctx, old); err != nil {
			return err
		}
	}
	return nil
}
