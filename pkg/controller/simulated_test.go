package controller

import (
	"context"
	"errors"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/restarton"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/test/simulation"
)

// simulated is a controller whose informers and queues the simulation runs.
type simulated struct {
	*Controller
	t *testing.T
}

// handDriven is an informer that is told of each change, and calls its handlers before it returns.
type handDriven[T caches.Object] struct {
	cache.TypedSharedIndexInformer[T]
	handlers []cache.TypedResourceEventHandler[T]
}

func driveByHand[T caches.Object](s *caches.Store[T]) {
	s.GetStore().Bookmark("1") // An informer has a version even after listing nothing.
	s.TypedSharedIndexInformer = &handDriven[T]{TypedSharedIndexInformer: s.TypedSharedIndexInformer}
}

func (i *handDriven[T]) AddTypedEventHandler(
	handler cache.TypedResourceEventHandler[T], _ ...cache.HandlerOptions,
) (cache.ResourceEventHandlerRegistration, error) {
	i.handlers = append(i.handlers, handler)
	return nil, nil
}

func deliver[T caches.Object](s *caches.Store[T], item T, deleted bool) error {
	informer, _ := s.TypedSharedIndexInformer.(*handDriven[T])
	old := s.Get(item.GetNamespace(), item.GetName())
	apply := s.GetStore().Update
	if deleted {
		apply = s.GetStore().Delete
	}
	if err := apply(item); err != nil {
		return err
	}
	var none T
	for _, handler := range informer.handlers {
		switch {
		case deleted:
			handler.OnDelete(cache.DeletedObject[T]{OptionalObj: item})
		case old == none:
			handler.OnAdd(item, false)
		default:
			handler.OnUpdate(old, item)
		}
	}
	return nil
}

// modelQueue hands the keys that are added to the simulation.
type modelQueue struct {
	workqueue.TypedRateLimitingInterface[cache.ObjectName]
	guards bool
	add    func(key cache.ObjectName, guard bool, after time.Duration)
}

func (q modelQueue) Add(key cache.ObjectName) { q.add(key, q.guards, 0) }

func (q modelQueue) AddAfter(key cache.ObjectName, after time.Duration) { q.add(key, q.guards, after) }

// configsOf stands in for the watches of the objects that sets restart on.
type configsOf func([]restarton.ConfigRef) []restarton.Config

func (of configsOf) Watch(_ cache.ObjectName, refs []restarton.ConfigRef) ([]restarton.Config, bool) {
	return of(refs), true
}

func (configsOf) Start(context.Context, func(cache.ObjectName)) func() { return func() {} }

func play(t *testing.T, seed uint64, options simulation.Options) simulation.Result {
	return simulation.Run(seed, options, func(w simulation.Wiring) simulation.Subject {
		c, err := New(reconcile.Config{
			Kube: w.Kube, Quorate: w.Quorate, Evict: w.Evict, Prober: w.Prober, Admission: w.Checker, Clock: w.Clock,
			StatusInterval: 5 * time.Second,
		})
		if err != nil {
			panic(err)
		}
		c.Recorder = &record.FakeRecorder{}
		c.Configs = configsOf(w.Configs)
		c.sets.Queue.TypedRateLimitingInterface = modelQueue{c.sets.Queue.TypedRateLimitingInterface, false, w.Queue}
		c.guards.Queue.TypedRateLimitingInterface = modelQueue{c.guards.Queue.TypedRateLimitingInterface, true, w.Queue}
		if seed%4 == 0 {
			c.PaceAbove = 0 // Its changes are synced in batches, as among many other sets.
		}
		driveAllByHand(c)
		if err := c.addEventHandlers(); err != nil {
			panic(err)
		}
		c.Started.Store(true) // The model shows it every object before anything else moves.
		return simulated{c, t}
	})
}

func driveAllByHand(c *Controller) {
	driveByHand(c.sets.Owners)
	driveByHand(c.sets.Pods)
	driveByHand(c.sets.Rosters)
	driveByHand(c.sets.Revisions)
	driveByHand(c.sets.CronJobs)
	driveByHand(c.Cluster.Budgets)
	driveByHand(c.Cluster.Claims)
	driveByHand(c.Cluster.Volumes)
	driveByHand(c.sets.Services)
	driveByHand(c.Cluster.StatefulSets)
	driveByHand(c.Cluster.Nodes)
	driveByHand(c.sets.Classes)
	driveByHand(c.guards.Owners)
	driveByHand(c.guards.Pods)
	driveByHand(c.guards.Rosters)
}

func (s simulated) Show(change simulation.Change) {
	if err := s.show(change.Object, change.Deleted); err != nil {
		s.t.Errorf("%s could not be cached: %v", change.Object.GetName(), err)
	}
}

func (s simulated) show(item simulation.Object, deleted bool) error {
	if _, err := caches.Trim(item); err != nil {
		return err
	}
	_, ofSet := item.GetLabels()[v1alpha1.LabelSet]
	switch item := item.(type) {
	case *v1alpha1.QuorumGuard:
		return deliver(s.guards.Owners, item, deleted)
	case *appsv1.StatefulSet:
		return deliver(s.Cluster.StatefulSets, item, deleted)
	case *v1alpha1.QuorumSet:
		return deliver(s.sets.Owners, item, deleted)
	case *corev1.Pod:
		if !ofSet {
			return deliver(s.guards.Pods, item, deleted)
		}
		return deliver(s.sets.Pods, item, deleted)
	case *policyv1.PodDisruptionBudget:
		return deliver(s.Cluster.Budgets, item, deleted)
	case *corev1.ConfigMap:
		if !ofSet {
			return deliver(s.guards.Rosters, item, deleted)
		}
		return deliver(s.sets.Rosters, item, deleted)
	case *appsv1.ControllerRevision:
		return deliver(s.sets.Revisions, item, deleted)
	case *corev1.PersistentVolumeClaim:
		return deliver(s.Cluster.Claims, item, deleted)
	case *corev1.PersistentVolume:
		return deliver(s.Cluster.Volumes, item, deleted)
	case *corev1.Service:
		return deliver(s.sets.Services, item, deleted)
	case *storagev1.StorageClass:
		return deliver(s.sets.Classes, item, deleted)
	case *corev1.Node:
		return deliver(s.Cluster.Nodes, item, deleted)
	}
	return errors.New("no informer has that kind")
}

func (s simulated) Sync(key cache.ObjectName) error {
	return s.sets.Sync(klog.NewContext(context.Background(), klog.Logger{}), key)
}

func (s simulated) SyncGuard(key cache.ObjectName) error {
	return s.guards.Sync(klog.NewContext(context.Background(), klog.Logger{}), key)
}

func (s simulated) Inquire(namespace string, request member.Request) simulation.Inquiry {
	return s.Controller.Inquire(namespace, request)
}

func (s simulated) Stop() {
	s.sets.Queue.ShutDown()
	s.guards.Queue.ShutDown()
}
