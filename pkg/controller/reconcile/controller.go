package reconcile

import (
	"context"
	"errors"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/tolerant"
	"quorate.dev/quorate/pkg/workqueue"
)

// Owner is a QuorumSet or a QuorumGuard.
type Owner interface {
	writer.Object
	ChildMeta(name string) metav1.ObjectMeta
	// AsSet is what the two have in common.
	AsSet() *v1alpha1.QuorumSet
}

// CachedOwner is a pointer to either type.
type CachedOwner interface {
	Owner
	caches.Object
}

// Lister is a generated lister for one namespace, or for all.
type Lister[T CachedOwner] interface {
	Get(name string) (T, error)
	List(labels.Selector) ([]T, error)
}

// Kind is what each controller says of its objects.
type Kind[T CachedOwner] interface {
	Client(namespace string) writer.Client[T]
	Lister(namespace string) Lister[T]
	// Begin gives the handlers for one sync.
	Begin(*Sync, T) Handlers
	// BudgetOwner names the object of this kind that a budget belongs or belonged to, or returns "".
	BudgetOwner(*policyv1.PodDisruptionBudget) string
	// Release is the sync of one that has gone.
	Release(context.Context, cache.ObjectName) error
	// Observed is the object as those that wait for it under rotation.after see it.
	Observed(T) *v1alpha1.QuorumSet
}

// Controller is the part of a controller that is the same for both kinds.
type Controller[T CachedOwner] struct {
	*Shared
	Kind Kind[T]
	// KeyPrefix is empty or ends in a slash, which no name has.
	KeyPrefix string
	// OfGuards goes into the controller's records of follow-ups, so that it knows them again.
	OfGuards bool

	Owners  *caches.Store[T]
	Pods    *caches.Store[*corev1.Pod]
	Rosters *caches.Store[*corev1.ConfigMap]
	Queue   *workqueue.Queue
}

const byAfter = "after"

// Register makes the queue of a controller whose other fields are set, and makes the controller known to the others.
func (c *Controller[T]) Register(queue string) error {
	c.Queue = workqueue.New(queue, c.Sync)
	c.controllers = append(c.controllers, c)
	return errors.Join(
		c.Owners.Index(caches.ByNamespace, func(T) []string { return []string{""} }),
		c.Owners.Index(byAfter, func(owner T) []string { return owner.AsSet().Spec.Rotation.After }),
	)
}

func (c *Controller[T]) key(namespace, name string) cache.ObjectName {
	return cache.NewObjectName(namespace, c.KeyPrefix+name)
}

// Cached returns nil if the cache has no such object.
func (c *Controller[T]) Cached(namespace, name string) T {
	owner, _ := c.Kind.Lister(namespace).Get(name) // Its only error is NotFound.
	return owner
}

// All lists the cached objects.
func (c *Controller[T]) All() []T {
	owners, _ := c.Kind.Lister(metav1.NamespaceAll).List(labels.Everything()) // A cache returns no errors.
	return owners
}

// Roster returns nil if the cache has no roster for an object of that name.
func (c *Controller[T]) Roster(namespace, name string) *corev1.ConfigMap {
	return c.Rosters.Get(namespace, Named(name).RosterName())
}

// Named gives the names of the objects that a set or a guard has, even once it has gone.
func Named(name string) *v1alpha1.QuorumSet {
	return &v1alpha1.QuorumSet{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// Exists asks the API server, since a cache may lack an object that has just been made.
func (c *Controller[T]) Exists(ctx context.Context, namespace, name string) (bool, error) {
	owner, err := c.fetch(ctx, namespace, name)
	return err == nil && owner.GetDeletionTimestamp() == nil, writer.IgnoreNotFound(err)
}

func (c *Controller[T]) fetch(ctx context.Context, namespace, name string) (metav1.Object, error) {
	owner, err := c.Kind.Client(namespace).Get(ctx, name, metav1.GetOptions{})
	return owner, tolerant.IgnoreUnreadable(err)
}

func (c *Controller[T]) patchStatus(ctx context.Context, s *Sync, patch []byte) error {
	written, err := c.Kind.Client(s.Set.Namespace).Patch(ctx, s.Set.Name, types.JSONPatchType, patch,
		metav1.PatchOptions{}, "status")
	if err := tolerant.IgnoreUnreadable(err); err != nil {
		return err
	}
	s.Memory.Expectations.Expect(c.Owners, written)
	return nil
}

// Enqueue queues objects for a sync.
func (c *Controller[T]) Enqueue(owners ...T) {
	for _, owner := range owners {
		c.Queue.Add(cache.MetaObjectToName(owner))
	}
}

// EnqueueExisting queues the object of a name, if there is one.
func (c *Controller[T]) EnqueueExisting(namespace, name string) {
	c.EnqueuePaced(namespace, name, 0)
}

func (c *Controller[T]) wake(key cache.ObjectName, after time.Duration) {
	if prefix, name := path.Split(key.Name); prefix == c.KeyPrefix {
		c.Queue.AddAfter(cache.NewObjectName(key.Namespace, name), after)
	}
}

// enqueueForNode goes by each status. One that is behind is about to be written, which queues its set too.
func (c *Controller[T]) enqueueForNode(node string) {
	for _, owner := range c.All() {
		set := owner.AsSet()
		mayMove := set.Spec.Placement.Rebalance == v1alpha1.RebalanceAuto
		if mayMove || c.isBusy(c.key(set.Namespace, set.Name)) || concerns(node, &set.Status) {
			c.Enqueue(owner)
		}
	}
}

// concerns reports whether a node has a member, or is one that a set may be waiting for.
func concerns(node string, status *v1alpha1.QuorumSetStatus) bool {
	return !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) ||
		!meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionDomainFaultTolerant) ||
		slices.ContainsFunc(status.Members, func(m v1alpha1.MemberStatus) bool { return m.Node == node })
}

// describe has an object's status count as not yet observed while the controller
// knows better, since under load a status that reports progress is held back.
func (c *Controller[T]) describe(namespace, name string) (_ *v1alpha1.QuorumSet, hasRoster bool) {
	var none T
	owner := c.Cached(namespace, name)
	if owner == none {
		return nil, false
	}
	other := *c.Kind.Observed(owner)
	if c.isBusy(c.key(namespace, name)) && meta.IsStatusConditionTrue(other.Status.Conditions, v1alpha1.ConditionReady) {
		other.Status.ObservedGeneration = 0
	}
	return &other, c.Roster(namespace, name) != nil
}

// EnqueueDependents wakes those of either kind that name an object in rotation.after.
func (c *Controller[T]) EnqueueDependents(other T) {
	for _, each := range c.controllers {
		each.enqueueAfter(other.GetNamespace(), other.GetName())
	}
}

func (c *Controller[T]) enqueueAfter(namespace, name string) {
	c.Enqueue(c.Owners.By(byAfter, namespace, name)...)
}

func (c *Controller[T]) enqueueOrdered() {
	c.Enqueue(slices.DeleteFunc(c.All(), func(owner T) bool { return len(owner.AsSet().Spec.Rotation.After) == 0 })...)
}
