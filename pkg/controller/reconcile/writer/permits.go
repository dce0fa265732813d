package writer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"quorate.dev/quorate/pkg/controller/core/gate"
)

// ErrNoPermit is a write that would take a member or its data away, and that the gate has not allowed.
var ErrNoPermit = errors.New("the gate has given no permit for that")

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
		// would keep this worker through ten retries, then evict on stale grounds.
		return kube.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").
			Name(pod.Name).SubResource("eviction").MaxRetries(0).Body(eviction).Do(ctx).Error()
	}
}

// TakePod evicts or deletes the pod that a permit is for.
func TakePod(ctx context.Context, pods Writer[*corev1.Pod], evict EvictFunc, permit gate.Permit) error {
	pod := permit.Pod()
	switch {
	case pod == nil:
		return ErrNoPermit
	case !permit.Evicts():
		return pods.delete(ctx, pod)
	}
	err := evict(ctx, pod)
	switch {
	case apierrors.IsNotFound(err):
		return ErrStale
	case err != nil:
		pods.readBack(pod, err)
		return fmt.Errorf("evicting %s: %w", pod.Name, err)
	}
	pods.expectations.expectGone(pods.informer, pod)
	return nil
}

// RestartContainers is Patch for a pod that gets new images.
func RestartContainers(
	ctx context.Context, pods Writer[*corev1.Pod], old, edited *corev1.Pod, permit gate.Permit,
) error {
	if !permit.RestartsContainersOf(old) {
		return ErrNoPermit
	}
	return pods.patch(ctx, old, edited)
}

// DeleteClaim deletes one of the claims that a permit is for.
func DeleteClaim(
	ctx context.Context, claims Writer[*corev1.PersistentVolumeClaim], claim *corev1.PersistentVolumeClaim, permit gate.Permit,
) error {
	if !slices.Contains(permit.Claims(), claim) {
		return ErrNoPermit
	}
	return claims.delete(ctx, claim)
}

// stopsContainers reports whether a change to an object is a pod's new image.
func stopsContainers(old, edited Object) bool {
	from, isPod := old.(*corev1.Pod)
	to, _ := edited.(*corev1.Pod)
	return isPod && !slices.EqualFunc(from.Spec.Containers, to.Spec.Containers, func(a, b corev1.Container) bool {
		return a.Image == b.Image
	})
}
