// Package quorumset is the controller of QuorumSets: informer events queue a set,
// a sync gathers its facts and plans, and the sync handlers make the writes.
package quorumset

import (
	"cmp"
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	listers "quorate.dev/quorate/pkg/generated/listers/quorate/v1alpha1"
)

// Controller syncs QuorumSets.
type Controller struct {
	reconcile.Controller[*v1alpha1.QuorumSet]
	// Informers have to be filled before the queue runs.
	Informers caches.Informers
	Revisions *caches.Store[*appsv1.ControllerRevision]
	CronJobs  *caches.Store[*batchv1.CronJob]
	Services  *caches.Store[*corev1.Service]
	Classes   *caches.Store[*storagev1.StorageClass]
	// GuardRosters is for the caller to set. A set cannot have a name that one of them has.
	GuardRosters *caches.Store[*corev1.ConfigMap]

	lister listers.QuorumSetLister
}

const byService = "service"

// New builds the informers.
// Kinds that only Quorate creates are filtered by its label, so the rest of the cluster's pods cost nothing.
func New(shared *reconcile.Shared) (*Controller, error) {
	quorate := shared.QuorateInformers()
	labelled := shared.Selecting(v1alpha1.LabelSet)
	all := shared.Selecting("")
	sets := quorate.Quorate().V1alpha1().QuorumSets()
	c := &Controller{
		Informers: caches.Informers{quorate, labelled, all},
		Revisions: caches.Of(labelled.Apps().V1().ControllerRevisions().TypedInformer()),
		CronJobs:  caches.Of(labelled.Batch().V1().CronJobs().TypedInformer()),
		Services:  caches.Of(all.Core().V1().Services().TypedInformer()),
		Classes:   caches.Of(all.Storage().V1().StorageClasses().TypedInformer()),
		lister:    sets.Lister(),
	}
	c.Controller = reconcile.Controller[*v1alpha1.QuorumSet]{
		Shared: shared, Kind: c,
		Owners:  caches.Of(sets.TypedInformer()),
		Pods:    caches.Of(labelled.Core().V1().Pods().TypedInformer()),
		Rosters: caches.Of(labelled.Core().V1().ConfigMaps().TypedInformer()),
	}
	return c, errors.Join(
		c.Register("quorumsets"),
		c.Pods.Index(caches.BySet, labelledSet),
		c.CronJobs.Index(caches.BySet, labelledSet),
		c.Revisions.Index(caches.BySet, labelledSet),
		c.Owners.Index(byService, func(set *v1alpha1.QuorumSet) []string { return []string{set.Spec.ServiceName} }),
		c.Owners.Index(caches.ByClaimPrefix, setowner.ClaimPrefixes),
		c.Cluster.Claims.Index(caches.ByClaimPrefix, claimPrefix),
	)
}

func labelledSet[T metav1.Object](object T) []string {
	return []string{object.GetLabels()[v1alpha1.LabelSet]}
}

func claimPrefix(claim *corev1.PersistentVolumeClaim) []string {
	if prefix, _, ok := v1alpha1.SplitOrdinal(claim.Name); ok {
		return []string{prefix}
	}
	return nil
}

// Client implements [reconcile.Kind].
func (c *Controller) Client(namespace string) writer.Client[*v1alpha1.QuorumSet] {
	return c.Quorate.QuorateV1alpha1().QuorumSets(namespace)
}

// Lister implements [reconcile.Kind].
func (c *Controller) Lister(namespace string) reconcile.Lister[*v1alpha1.QuorumSet] {
	return c.lister.QuorumSets(namespace)
}

// Begin implements [reconcile.Kind].
func (c *Controller) Begin(s *reconcile.Sync, set *v1alpha1.QuorumSet) reconcile.Handlers {
	expected := &s.Memory.Expectations
	return &setSync{
		Sync: s, controller: c,
		claimWriter: writer.New("claim", c.Kube.CoreV1().PersistentVolumeClaims(set.Namespace), c.Cluster.Claims,
			expected),
		revisionWriter: writer.New("ControllerRevision", c.Kube.AppsV1().ControllerRevisions(set.Namespace), c.Revisions,
			expected),
		serviceWriter: writer.New("Service", c.Kube.CoreV1().Services(set.Namespace), c.Services, expected),
		cronJobWriter: writer.New("CronJob", c.Kube.BatchV1().CronJobs(set.Namespace), c.CronJobs, expected),
	}
}

// Release leaves a set's objects to the garbage collector.
func (c *Controller) Release(context.Context, cache.ObjectName) error { return nil }

// Observed implements [reconcile.Kind].
func (c *Controller) Observed(set *v1alpha1.QuorumSet) *v1alpha1.QuorumSet { return set }

// AddEventHandlers has each change wake the sets that it concerns.
func (c *Controller) AddEventHandlers() error {
	return errors.Join(
		c.Owners.OnPacedChange(reconcile.OwnerPatience, c.EnqueueWithin),
		c.Owners.OnChange(c.EnqueueDependents),
		c.Pods.OnPacedChange(c.podPatience, c.enqueueForPod),
		c.Rosters.OnChange(func(roster *corev1.ConfigMap) { c.enqueueForOwnWrite(roster) }),
		c.Revisions.OnChange(func(revision *appsv1.ControllerRevision) { c.enqueueForOwnWrite(revision) }),
		c.CronJobs.OnChange(func(job *batchv1.CronJob) { c.EnqueueExisting(job.Namespace, job.Labels[v1alpha1.LabelSet]) }),
		c.Services.OnChange(func(service *corev1.Service) {
			c.Enqueue(c.Owners.By(byService, service.Namespace, service.Name)...)
		}),
		c.Classes.OnChange(func(*storagev1.StorageClass) { c.Enqueue(c.All()...) }),
		c.Cluster.OnClaimChange(c.enqueueForClaim),
		c.Cluster.Budgets.OnPacedChange(reconcile.BudgetPatience, c.enqueueForBudget),
		// A set may be waiting for the name of one of these.
		c.Cluster.StatefulSets.OnChange(func(set *appsv1.StatefulSet) { c.EnqueueExisting(set.Namespace, set.Name) }),
		c.GuardRosters.OnChange(func(roster *corev1.ConfigMap) {
			c.EnqueueExisting(roster.Namespace, roster.Labels[v1alpha1.LabelGuard])
		}),
	)
}

func (c *Controller) enqueueForOwnWrite(object metav1.Object) {
	c.EnqueueForOwnWrite(object.GetNamespace(), object.GetLabels()[v1alpha1.LabelSet])
}

func (c *Controller) podPatience(old, current *corev1.Pod) time.Duration {
	pod := cmp.Or(current, old)
	budget := c.Cluster.Budgets.Get(pod.Namespace, reconcile.Named(pod.Labels[v1alpha1.LabelSet]).BudgetName())
	return reconcile.CountedPatience(old, current, budget)
}

func (c *Controller) enqueueForPod(pod *corev1.Pod, patience time.Duration) {
	c.EnqueuePaced(pod.Namespace, pod.Labels[v1alpha1.LabelSet], patience)
}

func (c *Controller) enqueueForClaim(namespace, name string) {
	if prefix, _, ok := v1alpha1.SplitOrdinal(name); ok {
		c.Enqueue(c.Owners.By(caches.ByClaimPrefix, namespace, prefix)...)
	}
}

func (c *Controller) enqueueForBudget(budget *policyv1.PodDisruptionBudget, patience time.Duration) {
	c.EnqueuePaced(budget.Namespace, pdb.Owner(budget), patience)
	if pdb.Kept(budget) {
		return
	}
	for _, set := range c.Owners.By(caches.ByNamespace, budget.Namespace, "") {
		if budget.Name == set.BudgetName() || pdb.Competes(budget, set, c.Pods.By(caches.BySet, set.Namespace, set.Name)) {
			c.EnqueueWithin(set, patience)
		}
	}
}
