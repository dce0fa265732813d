package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/tools/cache"
)

// object is a pointer to a cached API type.
type object interface {
	cache.Object
	metav1.Object
	runtime.Object
}

// client is the part of a typed client that the handlers write through.
type client[T object] interface {
	Get(ctx context.Context, name string, options metav1.GetOptions) (T, error)
	Create(ctx context.Context, object T, options metav1.CreateOptions) (T, error)
	Patch(ctx context.Context, name string, kind types.PatchType, data []byte, options metav1.PatchOptions, subresources ...string) (T, error)
	Delete(ctx context.Context, name string, options metav1.DeleteOptions) error
}

// writer makes one kind's writes, and notes that its cache must show them
// before the set is planned again.
type writer[T object] struct {
	kind   string
	client client[T]
	store  store[T]
	memory *memory
}

func (s *setSync) pods() writer[*corev1.Pod] {
	return writer[*corev1.Pod]{"pod", s.Kube.CoreV1().Pods(s.set.Namespace), s.caches.pods, s.memory}
}

func (s *setSync) claims() writer[*corev1.PersistentVolumeClaim] {
	return writer[*corev1.PersistentVolumeClaim]{"claim", s.Kube.CoreV1().PersistentVolumeClaims(s.set.Namespace), s.caches.claims, s.memory}
}

func (s *setSync) services() writer[*corev1.Service] {
	return writer[*corev1.Service]{"Service", s.Kube.CoreV1().Services(s.set.Namespace), s.caches.services, s.memory}
}

func (s *setSync) rosters() writer[*corev1.ConfigMap] {
	return writer[*corev1.ConfigMap]{"ConfigMap", s.Kube.CoreV1().ConfigMaps(s.set.Namespace), s.caches.rosters, s.memory}
}

func (s *setSync) revisions() writer[*appsv1.ControllerRevision] {
	return writer[*appsv1.ControllerRevision]{"ControllerRevision", s.Kube.AppsV1().ControllerRevisions(s.set.Namespace), s.caches.revisions, s.memory}
}

func (s *setSync) budgets() writer[*policyv1.PodDisruptionBudget] {
	return writer[*policyv1.PodDisruptionBudget]{"PodDisruptionBudget", s.Kube.PolicyV1().PodDisruptionBudgets(s.set.Namespace), s.caches.budgets, s.memory}
}

func (s *setSync) cronJobs() writer[*batchv1.CronJob] {
	return writer[*batchv1.CronJob]{"CronJob", s.Kube.BatchV1().CronJobs(s.set.Namespace), s.caches.cronJobs, s.memory}
}

func (w writer[T]) create(ctx context.Context, wanted T) error {
	created, err := w.client.Create(ctx, wanted, metav1.CreateOptions{})
	if err != nil {
		w.doubt(wanted, err)
		return fmt.Errorf("creating %s %s: %w", w.kind, wanted.GetName(), err)
	}
	w.memory.expect(w.store, created)
	return nil
}

// patch sends the difference between two versions of an object, on condition
// that the object is still the version that the decision was taken on.
func (w writer[T]) patch(ctx context.Context, old, edited T, subresources ...string) (T, error) {
	var patched T
	data, err := conditionalPatch(old, edited)
	if err == nil {
		patched, err = w.client.Patch(ctx, old.GetName(), types.StrategicMergePatchType, data, metav1.PatchOptions{}, subresources...)
	}
	if apierrors.IsNotFound(err) && len(subresources) == 0 {
		return patched, errStale
	}
	if err != nil {
		w.doubt(old, err)
		return patched, fmt.Errorf("updating %s %s: %w", w.kind, old.GetName(), err)
	}
	w.memory.expect(w.store, patched)
	return patched, nil
}

// update is patch for a change to a copy of old.
func (w writer[T]) update(ctx context.Context, old T, change func(T)) error {
	edited, _ := old.DeepCopyObject().(T)
	change(edited)
	_, err := w.patch(ctx, old, edited)
	return err
}

// delete removes exactly the version of the object that the decision was taken on.
func (w writer[T]) delete(ctx context.Context, doomed T) error {
	err := w.client.Delete(ctx, doomed.GetName(), metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: new(doomed.GetUID()), ResourceVersion: new(doomed.GetResourceVersion())},
	})
	if err != nil && !apierrors.IsNotFound(err) {
		w.doubt(doomed, err)
		return fmt.Errorf("deleting %s %s: %w", w.kind, doomed.GetName(), err)
	}
	w.expectGone(doomed)
	return nil
}

// expectGone notes that the cache has yet to show a deletion, which returns no
// resource version to wait for.
func (w writer[T]) expectGone(deleted T) {
	w.memory.unseen = append(w.memory.unseen, func() bool {
		var none T
		cached := w.store.get(deleted.GetNamespace(), deleted.GetName())
		return cached == none || cached.GetUID() != deleted.GetUID() || cached.GetDeletionTimestamp() != nil
	})
}

// doubt has an object read before the next plan, if a write that failed may have
// gone through all the same. Its cache is then waited for as after any write.
func (w writer[T]) doubt(written T, err error) {
	if answer, ok := errors.AsType[*apierrors.StatusError](err); ok && answer.Status().Code < http.StatusInternalServerError {
		return
	}
	w.memory.doubts = append(w.memory.doubts, func(ctx context.Context) error {
		switch live, err := w.client.Get(ctx, written.GetName(), metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			w.expectGone(written)
		case err != nil:
			return fmt.Errorf("reading %s %s: %w", w.kind, written.GetName(), err)
		default:
			w.memory.expect(w.store, live)
		}
		return nil
	})
}

func conditionalPatch[T object](old, edited T) ([]byte, error) {
	// With no resource version in the base, the patch carries it as a precondition.
	base, _ := old.DeepCopyObject().(T)
	base.SetResourceVersion("")
	from, err := json.Marshal(base)
	if err != nil {
		return nil, err
	}
	to, err := json.Marshal(edited)
	if err != nil {
		return nil, err
	}
	return strategicpatch.CreateTwoWayMergePatch(from, to, old)
}
