package controller

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/plan"
)

// syncRotation changes and takes away existing pods.
func (s *setSync) syncRotation(ctx context.Context, p *plan.Plan) error {
	var errs []error
	for _, edit := range p.PodEdits {
		errs = append(errs, s.editPod(ctx, p, edit))
	}
	for _, resize := range p.Resizes {
		// A server with no such subresource answers NotFound. So does one whose
		// pod is gone, and then the refusal concerns nobody.
		_, err := s.pods().patch(ctx, resize.Old, resize.New, "resize")
		if refused(err) || apierrors.IsNotFound(err) {
			err = s.fallBack(ctx, p, resize.Old, err)
		}
		errs = append(errs, err)
	}
	for _, warning := range p.Warnings {
		s.event(ctx, corev1.EventTypeWarning, warning.Reason, warning.Message)
	}
	for _, disruption := range p.Disruptions {
		err := s.disrupt(ctx, disruption)
		if errs = append(errs, err); err == nil && pendingFor(p, disruption.Pod) == v1alpha1.ActionRestart {
			s.Metrics.Updated(cache.MetaObjectToName(s.set), v1alpha1.ActionRestart)
		}
	}
	return errors.Join(errs...)
}

func (s *setSync) editPod(ctx context.Context, p *plan.Plan, edit plan.Edit[corev1.Pod]) error {
	_, err := s.pods().patch(ctx, edit.Old, edit.New)
	to := edit.New.Labels[v1alpha1.LabelRevision]
	switch {
	case to == edit.Old.Labels[v1alpha1.LabelRevision]:
	case refused(err) && pendingFor(p, edit.Old) == v1alpha1.ActionInPlace:
		return s.fallBack(ctx, p, edit.Old, err)
	case err == nil:
		s.Metrics.Updated(cache.MetaObjectToName(s.set), pendingFor(p, edit.Old))
		s.announce(ctx, v1alpha1.ReasonPatched, "Took %s to revision %s with no new pod (%s)", edit.Old.Name, to, pendingFor(p, edit.Old))
	}
	return err
}

func pendingFor(p *plan.Plan, pod *corev1.Pod) v1alpha1.Action {
	return p.Pending[v1alpha1.Ordinal(pod.Name)]
}

// fallBack has the next plan restart a member that cannot be changed in place.
func (s *setSync) fallBack(ctx context.Context, p *plan.Plan, pod *corev1.Pod, cause error) error {
	if s.memory.refusals == nil {
		s.memory.refusals = map[member.Attempt]string{}
	}
	s.memory.refusals[member.Attempt{Ordinal: v1alpha1.Ordinal(pod.Name), Revision: p.Update.Name}] = cause.Error()
	s.announce(ctx, v1alpha1.ReasonInPlaceRefused, "%s needs a restart instead: %v", pod.Name, cause)
	return errStale
}

func (s *setSync) disrupt(ctx context.Context, d plan.Disruption) error {
	if d.Via != plan.Eviction {
		if err := s.pods().delete(ctx, d.Pod); err != nil {
			return err
		}
		eventType, reason := corev1.EventTypeNormal, v1alpha1.ReasonDeleted
		if d.Via == plan.Force {
			eventType, reason = corev1.EventTypeWarning, v1alpha1.ReasonForced
		}
		s.event(ctx, eventType, reason, "Deleted "+d.Pod.Name+" "+d.Why)
		return nil
	}
	switch err := s.Evict(ctx, d.Pod); {
	case apierrors.IsTooManyRequests(err):
		return &blockedError{retry: true, Wait: member.WaitFor(v1alpha1.ReasonBudgetSpent, "the eviction of %s was refused: %v", d.Pod.Name, err)}
	case apierrors.IsNotFound(err):
		return errStale
	case err != nil:
		s.pods().doubt(d.Pod, err)
		return fmt.Errorf("evicting %s: %w", d.Pod.Name, err)
	}
	s.pods().expectGone(d.Pod)
	s.announce(ctx, v1alpha1.ReasonEvicted, "Evicted %s %s", d.Pod.Name, d.Why)
	return nil
}

// EvictFunc asks the Eviction API for a pod, once.
type EvictFunc func(ctx context.Context, pod *corev1.Pod) error

// EvictThrough evicts through a real API server.
func EvictThrough(kube kubernetes.Interface) EvictFunc {
	return func(ctx context.Context, pod *corev1.Pod) error {
		eviction := &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace},
			DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
		}
		// While a budget is unobserved the answer is 429 with Retry-After. client-go
		// would hold this worker through ten retries, then evict on stale grounds.
		return kube.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").
			Name(pod.Name).SubResource("eviction").MaxRetries(0).Body(eviction).Do(ctx).Error()
	}
}
