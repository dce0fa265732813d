package reconcile

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/gate"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

// SyncRotation changes and takes away existing pods.
func (s *Sync) SyncRotation(ctx context.Context, p *plan.Plan) error {
	errs := []error{s.editPods(ctx, p)}
	for _, resize := range p.Resizes {
		// A server with no such subresource answers NotFound.
		// So does one whose pod is gone, and then the refusal concerns nobody.
		err := s.PodWriter.Patch(ctx, resize.Old, resize.New, "resize")
		if writer.Refused(err) || apierrors.IsNotFound(err) {
			err = s.fallBack(ctx, p, resize.Old, err)
		}
		errs = append(errs, err)
	}
	for _, warning := range p.Warnings {
		s.Event(ctx, corev1.EventTypeWarning, warning.Reason, warning.Message)
	}
	for _, permit := range p.Permits {
		if permit.Pod() != nil {
			errs = append(errs, s.takePod(ctx, p, permit))
		}
	}
	return errors.Join(errs...)
}

// editPods raises one Event for all members that reach the same revision in the same way.
func (s *Sync) editPods(ctx context.Context, p *plan.Plan) error {
	type update struct {
		revision string
		action   v1alpha1.Action
	}
	var errs []error
	updated := map[update][]*member.Member{}
	for _, edit := range p.PodEdits {
		err := s.editPod(ctx, p, edit)
		u := update{p.Owner.RevisionOf(edit.New), p.Pending[edit.Old.Name]}
		revised := u.revision != p.Owner.RevisionOf(edit.Old)
		switch {
		case revised && writer.Refused(err) && u.action == v1alpha1.ActionInPlace:
			err = s.fallBack(ctx, p, edit.Old, err)
		case revised && err == nil:
			s.Metrics.Updated(s.Key, u.action)
			updated[u] = append(updated[u], p.Member(edit.Old.Name))
		}
		errs = append(errs, err)
	}
	for u, members := range updated {
		s.Announce(ctx, v1alpha1.ReasonPatched,
			"Took %s to revision %s with no new pod (%s)", member.Names(members), u.revision, u.action)
	}
	return errors.Join(errs...)
}

func (s *Sync) editPod(ctx context.Context, p *plan.Plan, edit plan.Edit[corev1.Pod]) error {
	i := slices.IndexFunc(p.Permits, func(permit gate.Permit) bool { return permit.RestartsContainersOf(edit.Old) })
	if i >= 0 {
		return writer.RestartContainers(ctx, s.PodWriter, edit.Old, edit.New, p.Permits[i])
	}
	return s.PodWriter.Patch(ctx, edit.Old, edit.New)
}

// fallBack has the next plan restart a member that cannot be changed in place.
func (s *Sync) fallBack(ctx context.Context, p *plan.Plan, pod *corev1.Pod, cause error) error {
	if s.Memory.refusals == nil {
		s.Memory.refusals = map[member.Attempt]string{}
	}
	m := p.Member(pod.Name)
	s.Memory.refusals[member.Attempt{Member: m.Name, Revision: m.Update.Name}] = cause.Error()
	s.Announce(ctx, v1alpha1.ReasonInPlaceRefused, "%s needs a restart instead: %v", pod.Name, cause)
	return writer.ErrStale
}

// ClearFinished is the part of SyncRotation that needs no budget.
func (s *Sync) ClearFinished(ctx context.Context, p *plan.Plan) error {
	var errs []error
	for _, permit := range p.Permits {
		if permit.Pod() != nil && permit.Member().Finished() {
			errs = append(errs, s.takePod(ctx, p, permit))
		}
	}
	return errors.Join(errs...)
}

func (s *Sync) takePod(ctx context.Context, p *plan.Plan, permit gate.Permit) error {
	pod := permit.Pod()
	defer s.inquiries.take(pod, permit.Evicts())()
	err := writer.TakePod(ctx, s.PodWriter, s.Evict, permit)
	switch {
	case permit.Evicts() && apierrors.IsTooManyRequests(err):
		return Retrying(member.ForBudget.Wait(v1alpha1.ReasonBudgetSpent,
			"the eviction of %s was refused: %v", pod.Name, errors.Unwrap(err)))
	case err != nil:
		return err
	case permit.Evicts():
		s.Announce(ctx, v1alpha1.ReasonEvicted, "Evicted %s %s", pod.Name, permit.Why())
	case permit.Act() == operation.Force:
		s.Event(ctx, corev1.EventTypeWarning, v1alpha1.ReasonForced, "Deleted "+pod.Name+" "+permit.Why())
	default:
		s.Announce(ctx, v1alpha1.ReasonDeleted, "Deleted %s %s", pod.Name, permit.Why())
	}
	if p.Pending[pod.Name] == v1alpha1.ActionRestart {
		s.Metrics.Updated(s.Key, v1alpha1.ActionRestart)
	}
	return nil
}
