package admission

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
	"quorate.dev/quorate/pkg/generated/informers/externalversions"
)

// byPodPrefix files a set or a guard under the names of its pods, without their ordinals.
// One that has let go is not filed.
const byPodPrefix = "podPrefix"

// Index knows which pods may be members,
// so that a request for any other costs neither the leader nor the API server anything.
type Index struct {
	factory externalversions.SharedInformerFactory
	sets    *caches.Store[*v1alpha1.QuorumSet]
	guards  *caches.Store[*v1alpha1.QuorumGuard]
	// noGuards is set once the cluster has turned out to lack their CRD, or the controller the right to list them.
	noGuards atomic.Bool
}

// NewIndex builds the informers, for one namespace or, if that is empty, for all.
func NewIndex(quorate versioned.Interface, namespace string) (*Index, error) {
	factory := externalversions.NewSharedInformerFactoryWithOptions(quorate, 0,
		externalversions.WithNamespace(namespace), externalversions.WithTransform(trimToNames))
	x := &Index{
		factory: factory,
		sets:    caches.Of(factory.Quorate().V1alpha1().QuorumSets().TypedInformer()),
		guards:  caches.Of(factory.Quorate().V1alpha1().QuorumGuards().TypedInformer()),
	}
	return x, errors.Join(
		x.sets.Index(byPodPrefix, func(set *v1alpha1.QuorumSet) []string { return unlessLetGo(&set.ObjectMeta, set.Name) }),
		x.guards.Index(byPodPrefix, func(guard *v1alpha1.QuorumGuard) []string {
			return unlessLetGo(&guard.ObjectMeta, guard.Spec.StatefulSets...)
		}),
		x.guards.SetWatchErrorHandlerWithContext(func(ctx context.Context, reflector *cache.Reflector, err error) {
			if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
				x.noGuards.Store(true) // The controller logs it.
				return
			}
			cache.DefaultWatchErrorHandler(ctx, reflector, err)
		}),
	)
}

func unlessLetGo(meta *metav1.ObjectMeta, names ...string) []string {
	if meta.DeletionTimestamp != nil || v1alpha1.Asked(meta, v1alpha1.AnnotationSuspended) {
		return nil
	}
	return names
}

// trimToNames keeps a few hundred bytes of each object, since every replica has them all.
func trimToNames(item any) (any, error) {
	switch object := item.(type) {
	case *v1alpha1.QuorumSet:
		return &v1alpha1.QuorumSet{ObjectMeta: trimMeta(&object.ObjectMeta)}, nil
	case *v1alpha1.QuorumGuard:
		// Status differs from the spec while an earlier spec stands in for one that is not valid.
		names := slices.Clone(object.StatefulSetNames())
		for _, set := range object.Status.StatefulSets {
			names = append(names, set.Name)
		}
		return &v1alpha1.QuorumGuard{
			ObjectMeta: trimMeta(&object.ObjectMeta),
			Spec:       v1alpha1.QuorumGuardSpec{StatefulSets: names},
		}, nil
	}
	return item, nil
}

func trimMeta(meta *metav1.ObjectMeta) metav1.ObjectMeta {
	trimmed := metav1.ObjectMeta{
		Namespace:         meta.Namespace,
		Name:              meta.Name,
		ResourceVersion:   meta.ResourceVersion,
		DeletionTimestamp: meta.DeletionTimestamp,
	}
	if v1alpha1.Asked(meta, v1alpha1.AnnotationSuspended) {
		metav1.SetMetaDataAnnotation(&trimmed, v1alpha1.AnnotationSuspended, "true")
	}
	return trimmed
}

// Run keeps the index until ctx is done.
func (x *Index) Run(ctx context.Context) error {
	x.factory.StartWithContext(ctx)
	<-ctx.Done()
	x.factory.Shutdown()
	return nil
}

// Ready fails until the index is filled.
func (x *Index) Ready() error {
	if x.sets.HasSynced() && (x.guards.HasSynced() || x.noGuards.Load()) {
		return nil
	}
	return errors.New("the webhook has yet to list the sets and guards")
}

// mayBeMember is true of every pod with an ordinal until the index is filled.
func (x *Index) mayBeMember(namespace, pod string) bool {
	prefix, _, numbered := v1alpha1.SplitOrdinal(pod)
	if !numbered {
		return false
	}
	return x.Ready() != nil || len(x.sets.By(byPodPrefix, namespace, prefix)) > 0 ||
		len(x.guards.By(byPodPrefix, namespace, prefix)) > 0
}
