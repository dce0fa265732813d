// Package writer makes a controller's writes. Each is conditional on the version that it was
// decided on, and one that takes a member or its data away needs a permit from the gate.
package writer

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

// ErrStale ends a sync whose facts turned out to be out of date.
var ErrStale = errors.New("the caches are behind")

// Stale reports whether a write failed because its facts were out of date.
func Stale(err error) bool { return errors.Is(err, ErrStale) || apierrors.IsConflict(err) }

// Refused tells an answer that a retry would not change from a passing failure.
func Refused(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
}

// IgnoreNotFound also passes over a CRD that has been deleted.
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// IgnoreAlreadyExists is for a write that a cache has yet to show, or that somebody else has made.
func IgnoreAlreadyExists(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// Object is a pointer to an API type.
type Object interface {
	metav1.Object
	runtime.Object
}

// Client is the part of a typed client that is written through.
type Client[T Object] interface {
	Get(ctx context.Context, name string, options metav1.GetOptions) (T, error)
	Create(ctx context.Context, object T, options metav1.CreateOptions) (T, error)
	Patch(ctx context.Context, name string, kind types.PatchType, data []byte, options metav1.PatchOptions, subresources ...string) (T, error)
	Delete(ctx context.Context, name string, options metav1.DeleteOptions) error
}

// Writer makes one kind's writes, and notes that its cache must show them.
type Writer[T Object] struct {
	kind         string
	client       Client[T]
	informer     cache.SharedInformer
	expectations *Expectations
}

// New returns a writer whose errors call its objects by the given kind.
func New[T Object](kind string, client Client[T], informer cache.SharedInformer, expectations *Expectations) Writer[T] {
	return Writer[T]{kind, client, informer, expectations}
}

// Create makes an object.
func (w Writer[T]) Create(ctx context.Context, wanted T) error {
	created, err := w.client.Create(ctx, wanted, metav1.CreateOptions{})
	if err != nil {
		w.readBack(wanted, err)
		return fmt.Errorf("creating %s %s: %w", w.kind, wanted.GetName(), err)
	}
	w.expectations.Expect(w.informer, created)
	return nil
}

// Patch sends the difference between two versions of an object, on condition
// that the object is still the version that the decision was taken on.
func (w Writer[T]) Patch(ctx context.Context, old, edited T, subresources ...string) error {
	if stopsContainers(old, edited) {
		return ErrNoPermit
	}
	return w.patch(ctx, old, edited, subresources...)
}

func (w Writer[T]) patch(ctx context.Context, old, edited T, subresources ...string) error {
	var patched T
	data, err := conditionalPatch(old, edited)
	if err == nil {
		patched, err = w.client.Patch(ctx, old.GetName(), types.StrategicMergePatchType, data, metav1.PatchOptions{},
			subresources...)
	}
	if apierrors.IsNotFound(err) && len(subresources) == 0 {
		return ErrStale
	}
	if err != nil {
		w.readBack(old, err)
		return fmt.Errorf("updating %s %s: %w", w.kind, old.GetName(), err)
	}
	w.expectations.Expect(w.informer, patched)
	return nil
}

// Update is Patch for a change to a copy of old.
func (w Writer[T]) Update(ctx context.Context, old T, change func(T)) error {
	edited, _ := old.DeepCopyObject().(T)
	change(edited)
	return w.Patch(ctx, old, edited)
}

// SetOwners replaces an object's owner references.
func (w Writer[T]) SetOwners(ctx context.Context, old T, owners []metav1.OwnerReference) error {
	return w.Update(ctx, old, func(edited T) { edited.SetOwnerReferences(owners) })
}

// Disposable are the kinds that can be deleted with no permit.
type Disposable interface {
	Object
	*appsv1.ControllerRevision | *batchv1.CronJob | *corev1.ConfigMap
}

// Delete removes exactly the version of an object that the decision was taken on.
func Delete[T Disposable](ctx context.Context, w Writer[T], doomed T) error {
	return w.delete(ctx, doomed)
}

func (w Writer[T]) delete(ctx context.Context, doomed T) error {
	err := w.client.Delete(ctx, doomed.GetName(), metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: new(doomed.GetUID()), ResourceVersion: new(doomed.GetResourceVersion())},
	})
	if err != nil && !apierrors.IsNotFound(err) {
		w.readBack(doomed, err)
		return fmt.Errorf("deleting %s %s: %w", w.kind, doomed.GetName(), err)
	}
	w.expectations.expectGone(w.informer, doomed)
	return nil
}

// readBack has an object read before the next plan, if a write that failed may have
// gone through all the same. Its cache is then waited for as after any write.
func (w Writer[T]) readBack(written T, err error) {
	answer, ok := errors.AsType[*apierrors.StatusError](err)
	if ok && answer.Status().Code < http.StatusInternalServerError {
		return
	}
	w.expectations.unanswered = append(w.expectations.unanswered, func(ctx context.Context) error {
		switch live, err := w.client.Get(ctx, written.GetName(), metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			w.expectations.expectGone(w.informer, written)
		case err != nil:
			return fmt.Errorf("reading %s %s: %w", w.kind, written.GetName(), err)
		default:
			w.expectations.Expect(w.informer, live)
		}
		return nil
	})
}
