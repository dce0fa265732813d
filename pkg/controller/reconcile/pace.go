package reconcile

import (
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
)

// One restart makes a dozen changes to a set's pods, budget and roster.
// While many sets are at work, one sync takes several of them together.
// No change is dropped, and a sync for any other cause, such as a request to the webhook, sees them all.
const (
	// Soon is for a change that may let a set go on. The changes that come with it arrive within that time.
	Soon = 200 * time.Millisecond
	// Late is for a change that only status reports, or that another is sure to follow.
	Late = 5 * time.Second
)

// EnqueueWithin queues an object at once, or after the given time if it is at work among many others.
func (c *Controller[T]) EnqueueWithin(owner T, patience time.Duration) {
	c.EnqueueNameWithin(owner.GetNamespace(), owner.GetName(), patience)
}

// EnqueueNameWithin is EnqueueWithin for an object that may have gone.
func (c *Controller[T]) EnqueueNameWithin(namespace, name string, patience time.Duration) {
	if c.busy.Load() > c.PaceAbove && c.isBusy(c.key(namespace, name)) {
		c.Queue.AddAfter(cache.NewObjectName(namespace, name), patience)
		return
	}
	c.Queue.Add(cache.NewObjectName(namespace, name))
}

// EnqueuePaced is EnqueueWithin for the object of a name, if there is one.
func (c *Controller[T]) EnqueuePaced(namespace, name string, patience time.Duration) {
	var none T
	if owner := c.Cached(namespace, name); owner != none {
		c.EnqueueWithin(owner, patience)
	}
}

// OwnerPatience has an edit of a set or a guard synced at once. Any other change is the echo of a status write.
func OwnerPatience[T CachedOwner](old, current T) time.Duration {
	if caches.Edited(old, current) || !maps.Equal(old.GetAnnotations(), current.GetAnnotations()) {
		return 0
	}
	return Late
}

// PodPatience is Late for the steps by which a new pod gets a node and starts.
func PodPatience(old, current *corev1.Pod) time.Duration {
	if current != nil && isStarting(current) && (old == nil || isStarting(old)) {
		return Late
	}
	return Soon
}

func isStarting(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodPending
}

// BudgetPatience is Late for a count by which Kubernetes allows no more than before.
// The pods show what has caused that.
func BudgetPatience(old, current *policyv1.PodDisruptionBudget) time.Duration {
	if caches.Edited(old, current) {
		return Soon
	}
	was, is := &old.Status, &current.Status
	counted := is.ObservedGeneration != was.ObservedGeneration || len(is.DisruptedPods) < len(was.DisruptedPods)
	recovered := is.DisruptionsAllowed > was.DisruptionsAllowed || is.CurrentHealthy > was.CurrentHealthy
	if counted || recovered {
		return Soon
	}
	return Late
}

// StatefulSetPatience is Late for a status that only counts the pods anew.
func StatefulSetPatience(old, current *appsv1.StatefulSet) time.Duration {
	if caches.Edited(old, current) {
		return Soon
	}
	was, is := &old.Status, &current.Status
	if is.ObservedGeneration != was.ObservedGeneration || is.UpdateRevision != was.UpdateRevision {
		return Soon
	}
	return Late
}

// CountedPatience is Late for a change to a pod that Kubernetes has yet to count in the given budget, which may be nil.
// A QuorumSet can take its next step only once that has happened:
// it creates the pod after an eviction, or evicts the next.
func CountedPatience(old, current *corev1.Pod, budget *policyv1.PodDisruptionBudget) time.Duration {
	if budget == nil || old == nil {
		return PodPatience(old, current)
	}
	_, evicted := budget.Status.DisruptedPods[old.Name]
	turnsReady := current != nil && member.PodReady(current) && !member.PodReady(old)
	if evicted || (turnsReady && budget.Status.DisruptionsAllowed == 0) {
		return Late
	}
	return PodPatience(old, current)
}

// ownWritePatience is for the roster and the revisions that a plan has written. The plan is nil if a sync made none.
func ownWritePatience(p *plan.Plan) time.Duration {
	switch {
	case p == nil:
		return Soon
	case p.AwaitsTurn:
		return time.Minute // Its turn brings the next sync.
	case p.WritesPod():
		return Late // That pod's changes do.
	}
	return Soon
}

// EnqueueForOwnWrite queues a set or a guard for a change to its roster or its revisions.
func (c *Controller[T]) EnqueueForOwnWrite(namespace, name string) {
	patience := Soon
	if memory := c.memoryOf(c.key(namespace, name)); memory != nil {
		patience = time.Duration(memory.ownWritePatience.Load())
	}
	c.EnqueuePaced(namespace, name, patience)
}
