package controller

import (
	"context"
	"flag"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	guardv1alpha1 "quorate.dev/quorate/pkg/apis/guard/v1alpha1"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/test/simulation"
)

var (
	seeds = flag.Uint64("seeds", 200, "how many seeds the simulation plays of each kind")
	kinds = flag.String("kinds", "sets,guards,day2", "the kinds to play")
	from  = flag.Uint64("from", 1, "the first of those seeds")
	seed  = flag.Uint64("seed", 0, "the one seed to play, with its whole trace")
)

// simulated is a controller whose caches and queue the simulation runs.
type simulated struct {
	*Controller
	t *testing.T
}

type timers struct {
	workqueue.TypedRateLimitingInterface[cache.ObjectName]
	requeue func(time.Duration)
}

func (q timers) AddAfter(_ cache.ObjectName, after time.Duration) { q.requeue(after) }

// configsOf stands in for the watches of the objects that sets restart on.
type configsOf func([]member.ConfigRef) []member.Config

func (of configsOf) Watch(_ cache.ObjectName, refs []member.ConfigRef) ([]member.Config, bool) {
	return of(refs), true
}

func (configsOf) Start(context.Context, func(cache.ObjectName)) func() { return func() {} }

func play(t *testing.T, seed uint64) simulation.Result {
	return simulation.Run(seed, func(w simulation.Wiring) simulation.Subject {
		c, err := New(Config{Kube: w.Kube, Quorate: w.Quorate, Guards: w.Guards, Evict: w.Evict, Prober: w.Prober, Clock: w.Clock, StatusInterval: 5 * time.Second})
		if err != nil {
			panic(err)
		}
		c.recorder, c.queue.TypedRateLimitingInterface = &record.FakeRecorder{}, timers{c.queue.TypedRateLimitingInterface, w.Requeue}
		c.guardQueue.TypedRateLimitingInterface = timers{c.guardQueue.TypedRateLimitingInterface, w.Requeue}
		c.configs = configsOf(w.Configs)
		// An informer has a version even after listing nothing.
		for _, informer := range []cache.SharedInformer{c.caches.pods, c.caches.budgets, c.caches.rosters, c.caches.revisions, c.caches.claims, c.caches.services, c.caches.guardedPods, c.caches.guardRosters} {
			informer.GetStore().Bookmark("1")
		}
		return simulated{c, t}
	})
}

func (s simulated) Show(change simulation.Change) {
	store := s.informerFor(change.Object).GetStore()
	apply := store.Update
	if change.Deleted {
		apply = store.Delete
	}
	trimmed, err := trim(change.Object)
	if err != nil || apply(trimmed) != nil {
		s.t.Errorf("%s could not be cached", change.Object.GetName())
	}
}

func (s simulated) informerFor(item simulation.Object) cache.SharedInformer {
	_, ofSet := item.GetLabels()[v1alpha1.LabelSet]
	switch item.(type) {
	case *guardv1alpha1.QuorumGuard:
		return s.caches.guards
	case *appsv1.StatefulSet:
		return s.caches.statefulSets
	case *v1alpha1.QuorumSet:
		return s.caches.sets
	case *corev1.Pod:
		if !ofSet {
			return s.caches.guardedPods
		}
		return s.caches.pods
	case *policyv1.PodDisruptionBudget:
		return s.caches.budgets
	case *corev1.ConfigMap:
		if !ofSet {
			return s.caches.guardRosters
		}
		return s.caches.rosters
	case *appsv1.ControllerRevision:
		return s.caches.revisions
	case *corev1.PersistentVolumeClaim:
		return s.caches.claims
	case *corev1.PersistentVolume:
		return s.caches.volumes
	case *corev1.Service:
		return s.caches.services
	case *storagev1.StorageClass:
		return s.caches.classes
	}
	s.caches.nodesChanged()
	return s.caches.nodes
}

func (s simulated) Sync(key cache.ObjectName) error {
	return s.syncSet(klog.NewContext(context.Background(), klog.Logger{}), key)
}

func (s simulated) SyncGuard(key cache.ObjectName) error {
	return s.syncGuard(klog.NewContext(context.Background(), klog.Logger{}), key)
}

func (s simulated) Stop() {
	s.queue.ShutDown()
	s.guardQueue.ShutDown()
}

func seedsToPlay() (all []uint64) {
	for seed := *from; seed < *from+*seeds; seed++ {
		if strings.Contains(*kinds, "sets") {
			all = append(all, seed)
		}
		if strings.Contains(*kinds, "guards") {
			all = append(all, simulation.FirstGuardSeed+seed)
		}
		if strings.Contains(*kinds, "day2") {
			all = append(all, simulation.FirstDay2Seed+seed)
		}
	}
	return all
}

func TestSimulation(t *testing.T) {
	if *seed != 0 {
		result := play(t, *seed)
		if t.Log("\n" + result.Tail(len(result.Trace))); result.Violation != "" {
			t.Error(result.Violation)
		}
		return
	}
	const atOnce = 4
	mostFailures := int64(20)
	if flag.Lookup("test.failfast").Value.String() == "true" {
		mostFailures = 1
	}
	var mu sync.Mutex
	var playing errgroup.Group
	playing.SetLimit(atOnce)
	var failures atomic.Int64
	counts := map[string]int{}
	for _, seed := range seedsToPlay() {
		if failures.Load() >= mostFailures {
			break
		}
		playing.Go(func() error {
			result := play(t, seed)
			if result.Violation != "" {
				failures.Add(1)
				t.Errorf("%s; replay it with make soak SEED=%d", result.Violation, seed)
			}
			mu.Lock()
			defer mu.Unlock()
			for what, n := range result.Counts {
				counts[what] += n
			}
			return nil
		})
	}
	_ = playing.Wait()
	// A model in which little happens would pass too.
	for _, what := range []string{
		"the controller evicts", "the controller deletes", "the controller patches", "the controller deletes a claim", "the controller is killed",
		"a drain evicts", "crash", "power is lost", "its answer is lost", "the set is restored", "Join", "Leave", "HandOff",
		"a second set", "pause", "the controller forces", "a replacement is asked for", "partition or OnDelete", "an edit is reverted", "the set is stopped",
		"the set is deleted and applied again", "the budget is withdrawn", "a user deletes a claim", "a write is refused", "the driver answers wrongly",
		"back with no vote", "an outside voter is added", "a set ends Stalled",
		"BeforeRestart", "AfterRestart", "AfterHandOff", "AfterJoin", "AfterRemoval", "AfterRollout", "the system cannot spare",
		"a guard", "several StatefulSets", "Kubernetes creates", "Kubernetes rolls", "Kubernetes scales away", "the guard labels", "an inherited eviction is dropped",
		"a StatefulSet is deleted with its pods kept", "the StatefulSet is made again", "something else claims the rollouts", "a restart of all is asked for",
		"a restart for the Secret", "the Secret is missing", "a restart in the window", "a restart after another set", "a canary", "resume",
		"a move begins", "a member is rebalanced", "a member is replaced for its claim",
	} {
		if t.Logf("%7d %s", counts[what], what); counts[what] == 0 && !t.Failed() && *kinds == flag.Lookup("kinds").DefValue {
			t.Errorf("%q never happened", what)
		}
	}
}

// Each of these seeds shows a fault that few others reach. A change to the model gives them other stories.
func TestSimulationOfRareFaults(t *testing.T) {
	for seed, fault := range map[uint64]string{
		3992: "a refused write that alternates with waits for the driver never stalls",
		5113: "a check that fails for one of the members that are down splits their update",
		5563: "a member with no vote is recalled and stopped without end",
		6521: "the budget closes and opens without end while the roster is refused",
		6657: "a budget is withdrawn with an eviction under way",

		25881: "a member that is about to get its vote back leaves though no quorum remains",

		1004272: "a guard restarts a member beside a new pod that its cache lacks",

		2000046: "a set goes ahead of one that has settled with members left to update",
		2000258: "a set that will not rebalance says nothing of it",
		2000377: "members with no pod and no quorum wait for canaries that cannot become healthy",
		2000425: "a rollout that is blocked never stalls, if its window is shorter than the deadline",
		2001199: "a wait for edits splits the update of the members that are down",
		2001887: "a member with no pod counts as failed in every other sync, if the set stalls while it does not",
		2001902: "a member that was slow to stop takes the place of a lower one",
		2005366: "leadership goes back and forth between a cordoned node and a member that is to be replaced",
		2006375: "a failed pod is replaced for a Secret again and again within one second",
		2009137: "a canary splits the update of the members that are down",
		2023096: "founders that were stopped before they had claims are forgotten",
	} {
		if violation := play(t, seed).Violation; violation != "" {
			t.Errorf("%s: %s", fault, violation)
		}
	}
}

func TestSimulationReplays(t *testing.T) {
	for i := range uint64(30) {
		seed := 1 + i/3 + i%3*simulation.FirstGuardSeed
		if first, second := play(t, seed), play(t, seed); !slices.Equal(first.Trace, second.Trace) {
			t.Errorf("seed %d played out in two ways", seed)
		}
	}
}
