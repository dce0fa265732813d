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

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/plan"
)

// syncRotation changes and takes away existing pods.
func (s *setSync) syncRotation(ctx context.Context, p *plan.Plan) error {
	var errs []error
	for _, edit := range p.PodEdits {
		_, err := s.pods().patch(ctx, edit.Old, edit.New)
		errs = append(errs, err)
	}
	for _, disruption := range p.Disruptions {
		errs = append(errs, s.disrupt(ctx, disruption))
	}
	return errors.Join(errs...)
}

func (s *setSync) disrupt(ctx context.Context, d plan.Disruption) error {
	if d.Via == plan.Deletion {
		if err := s.pods().delete(ctx, d.Pod); err != nil {
			return err
		}
		s.announce(ctx, v1alpha1.ReasonDeleted, "Deleted %s %s", d.Pod.Name, d.Why)
		return nil
	}
	switch err := s.Evict(ctx, d.Pod); {
	case apierrors.IsTooManyRequests(err):
		return &blockedError{retry: true, Wait: member.WaitFor(v1alpha1.ReasonBudgetSpent, "the eviction of %s was refused: %v", d.Pod.Name, err)}
	case apierrors.IsNotFound(err):
		return errStale
	case err != nil:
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
