// Package quorumguard is the controller of QuorumGuards: informer events queue a guard,
// a sync gathers its facts and plans, and the sync handlers make the writes.
package quorumguard

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/generated/informers/externalversions"
	listers "quorate.dev/quorate/pkg/generated/listers/quorate/v1alpha1"
)

// KeyPrefix comes before the name in a guard's key, as in memory and metrics.
const KeyPrefix = "qg/"

// Controller syncs QuorumGuards.
type Controller struct {
	reconcile.Controller[*v1alpha1.QuorumGuard]
	// Sets is for the caller to set. A guard cannot have a name that one of them has.
	Sets *caches.Store[*v1alpha1.QuorumSet]
	// SetRosters is for the caller to set too.
	SetRosters *caches.Store[*corev1.ConfigMap]

	lister   listers.QuorumGuardLister
	ofGuards externalversions.SharedInformerFactory
	// ofMembers start with the first guard, so a cluster that has none caches no StatefulSet's pods.
	ofMembers  caches.Informers
	firstGuard chan struct{}
	// unlisted is set once a list of the guards has failed.
	unlisted atomic.Bool
}

// New builds the informers.
func New(shared *reconcile.Shared) (*Controller, error) {
	pods := shared.Selecting(appsv1.StatefulSetPodNameLabel)
	rosters := shared.Selecting(v1alpha1.LabelGuard)
	c := &Controller{
		ofGuards:   shared.QuorateInformers(),
		ofMembers:  caches.Informers{pods, rosters},
		firstGuard: make(chan struct{}),
	}
	guards := c.ofGuards.Quorate().V1alpha1().QuorumGuards()
	c.lister = guards.Lister()
	c.Controller = reconcile.Controller[*v1alpha1.QuorumGuard]{
		Shared: shared, Kind: c, KeyPrefix: KeyPrefix, OfGuards: true,
		Owners:  caches.Of(guards.TypedInformer()),
		Pods:    caches.Of(pods.Core().V1().Pods().TypedInformer()),
		Rosters: caches.Of(rosters.Core().V1().ConfigMaps().TypedInformer()),
	}
	announce := sync.OnceFunc(func() { close(c.firstGuard) })
	return c, errors.Join(
		c.Register("quorumguards"),
		c.Owners.OnChange(func(*v1alpha1.QuorumGuard) { announce() }),
		c.Owners.SetWatchErrorHandlerWithContext(c.tolerateMissingCRD()),
		c.Owners.Index(caches.ByStatefulSet, covered),
		c.Pods.Index(caches.ByStatefulSet, func(pod *corev1.Pod) []string { return []string{caches.StatefulSetOf(pod)} }),
	)
}

// covered adds to the StatefulSets in a guard's spec those in its status, which differ
// while an earlier spec stands in for one that is not valid.
func covered(guard *v1alpha1.QuorumGuard) []string {
	names := slices.Clone(guard.StatefulSetNames())
	for _, set := range guard.Status.StatefulSets {
		names = append(names, set.Name)
	}
	return names
}

// tolerateMissingCRD says once what the informer would otherwise report at each retry.
func (c *Controller) tolerateMissingCRD() cache.WatchErrorHandlerWithContext {
	var once sync.Once
	return func(ctx context.Context, reflector *cache.Reflector, err error) {
		c.unlisted.Store(true)
		if !apierrors.IsNotFound(err) {
			cache.DefaultWatchErrorHandler(ctx, reflector, err)
			return
		}
		once.Do(func() {
			klog.FromContext(ctx).Info(
				"The cluster has no QuorumGuard resource; guards work within a minute of kubectl apply -f manifests/crd.yaml")
		})
	}
}

// Run works from when there is a guard until ctx is done.
// It calls Listed once the guards have been listed, or that has failed.
func (c *Controller) Run(ctx context.Context) {
	defer c.ofGuards.Shutdown()
	defer c.ofMembers.Shutdown()
	c.ofGuards.StartWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), func() bool { return c.Owners.HasSynced() || c.unlisted.Load() })
	c.Listed()
	select {
	case <-c.firstGuard:
	case <-ctx.Done():
		return
	}
	if c.ofMembers.Fill(ctx) == nil && cache.WaitForCacheSync(ctx.Done(), c.Owners.HasSynced) {
		klog.FromContext(ctx).Info("Starting workers for guards", "count", c.Workers)
		c.Queue.Run(ctx, c.Workers)
	}
}

// Client implements [reconcile.Kind].
func (c *Controller) Client(namespace string) writer.Client[*v1alpha1.QuorumGuard] {
	return c.Quorate.QuorateV1alpha1().QuorumGuards(namespace)
}

// Lister implements [reconcile.Kind].
func (c *Controller) Lister(namespace string) reconcile.Lister[*v1alpha1.QuorumGuard] {
	return c.lister.QuorumGuards(namespace)
}

// Begin implements [reconcile.Kind].
func (c *Controller) Begin(s *reconcile.Sync, guard *v1alpha1.QuorumGuard) reconcile.Handlers {
	return &guardSync{Sync: s, controller: c, guard: guard, statefulSets: map[string]*appsv1.StatefulSet{}}
}

// Observed implements [reconcile.Kind].
func (c *Controller) Observed(guard *v1alpha1.QuorumGuard) *v1alpha1.QuorumSet {
	return guard.AsObservedSet(func(name string) *appsv1.StatefulSet {
		return c.Cluster.StatefulSets.Get(guard.Namespace, name)
	})
}

// AddEventHandlers has each change wake the guards that it concerns.
func (c *Controller) AddEventHandlers() error {
	return errors.Join(
		c.Owners.OnPacedChange(guardPatience, c.enqueueWithRivals),
		c.Owners.OnChange(c.EnqueueDependents),
		c.Pods.OnPacedChange(reconcile.PodPatience, func(pod *corev1.Pod, patience time.Duration) {
			c.enqueueGuardsOf(pod.Namespace, caches.StatefulSetOf(pod), patience)
		}),
		c.Rosters.OnChange(func(roster *corev1.ConfigMap) {
			c.EnqueueForOwnWrite(roster.Namespace, roster.Labels[v1alpha1.LabelGuard])
		}),
		c.Sets.OnChange(func(set *v1alpha1.QuorumSet) { c.EnqueueExisting(set.Namespace, set.Name) }),
		c.Cluster.StatefulSets.OnPacedChange(reconcile.StatefulSetPatience, func(set *appsv1.StatefulSet, patience time.Duration) {
			c.enqueueGuardsOf(set.Namespace, set.Name, patience)
		}),
		c.Cluster.OnClaimChange(c.enqueueForClaim),
		c.Cluster.Budgets.OnPacedChange(reconcile.BudgetPatience, c.enqueueForBudget),
	)
}

func (c *Controller) guardsOf(namespace, statefulSet string) []*v1alpha1.QuorumGuard {
	return c.Owners.By(caches.ByStatefulSet, namespace, statefulSet)
}

// guardPatience has a guard synced as soon as its status holds a StatefulSet, since the next plan goes by that.
func guardPatience(old, current *v1alpha1.QuorumGuard) time.Duration {
	if old != nil && current != nil && !slices.Equal(old.Status.HeldStatefulSets, current.Status.HeldStatefulSets) {
		return 0
	}
	return reconcile.OwnerPatience(old, current)
}

func (c *Controller) enqueueGuardsOf(namespace, statefulSet string, patience time.Duration) {
	for _, guard := range c.guardsOf(namespace, statefulSet) {
		c.EnqueueWithin(guard, patience)
	}
}

// enqueueWithRivals also wakes the guards that name one of the same StatefulSets.
func (c *Controller) enqueueWithRivals(guard *v1alpha1.QuorumGuard, patience time.Duration) {
	c.EnqueueWithin(guard, patience)
	for _, name := range covered(guard) {
		c.enqueueGuardsOf(guard.Namespace, name, patience)
	}
}

// enqueueForClaim tries each dash of <template>-<statefulset>, since both may have some.
func (c *Controller) enqueueForClaim(namespace, claim string) {
	rest, _, more := v1alpha1.SplitOrdinal(claim)
	for more {
		_, rest, more = strings.Cut(rest, "-")
		if more {
			c.enqueueGuardsOf(namespace, rest, 0)
		}
	}
}

func (c *Controller) enqueueForBudget(budget *policyv1.PodDisruptionBudget, patience time.Duration) {
	// The sync of a guard that has gone deletes its budget.
	if name := pdb.GuardOf(budget); name != "" {
		c.EnqueueNameWithin(budget.Namespace, name, patience)
	}
	if pdb.Kept(budget) {
		return
	}
	for _, guard := range c.Owners.By(caches.ByNamespace, budget.Namespace, "") {
		// The budget may select the pods that a StatefulSet has yet to make.
		concerned := func(name string) bool {
			pods := c.Pods.By(caches.ByStatefulSet, guard.Namespace, name)
			return len(pods) == 0 || pdb.Selects(budget, pdb.LabelsOf(pods)...)
		}
		if slices.Contains(guard.Status.CompetingBudgets, budget.Name) || slices.ContainsFunc(covered(guard), concerned) {
			c.EnqueueWithin(guard, patience)
		}
	}
}
