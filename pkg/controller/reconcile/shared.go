// Package reconcile is what the controllers of QuorumSets and of QuorumGuards share: the course of a sync, the
// writes that both make, and their pace. What differs comes from each through [Kind] and [Handlers].
package reconcile

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/progress"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/timeline"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/pkg/controller/reconcile/configs"
	"quorate.dev/quorate/pkg/controller/reconcile/events"
	"quorate.dev/quorate/pkg/controller/reconcile/metrics"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
	"quorate.dev/quorate/pkg/generated/informers/externalversions"
)

// Config is what the controllers need.
type Config struct {
	Kube    kubernetes.Interface
	Quorate versioned.Interface
	// Events is the client that Events are sent through. It is separate so that they do not use up the rate limit of the work itself.
	Events typedcorev1.EventsGetter
	Evict  writer.EvictFunc
	Prober Prober
	// Admission may be nil, and then the policy and the webhook count as missing.
	Admission AdmissionChecker
	// Finisher may be nil, and then a follow-up is lost with its set or guard.
	Finisher Finisher
	// ClusterDomain ends the members' full DNS names.
	ClusterDomain string
	// Namespace limits the controllers to one namespace. Empty means all.
	Namespace string
	// OwnNamespace has the key for the digests of Secrets. Empty means Namespace, or else default.
	OwnNamespace string
	Workers      int
	// StatusInterval is the least time between two status writes that report only progress.
	StatusInterval time.Duration
	Clock          clock.PassiveClock
}

// Shared is the state that the controllers of one process have in common. It knows a set or a guard by
// its key, which is its name after the prefix of its kind.
type Shared struct {
	Config
	// Metrics is for the caller to register.
	Metrics  metrics.Sets
	Cluster  *caches.Cluster
	Configs  ConfigWatcher
	Signer   *configs.Key
	Recorder events.Recorder
	// Listing is set while it is too early to say that no kind has an object of some name.
	Listing atomic.Bool
	// Started is set once the caches know every set and guard.
	Started atomic.Bool
	// PaceAbove is how many sets may be at work before their changes are synced in batches.
	PaceAbove int64

	controllers []controller
	// busy counts the sets that are progressing.
	busy      atomic.Int64
	turns     turns
	inquiries inquiries

	mu     sync.Mutex
	memory map[cache.ObjectName]*Memory
}

// controller is a [Controller] of any kind.
type controller interface {
	wake(key cache.ObjectName, after time.Duration)
	enqueueForNode(node string)
	enqueueAfter(namespace, name string)
	enqueueOrdered()
	describe(namespace, name string) (other *v1alpha1.QuorumSet, hasRoster bool)
}

// NewShared builds what each [Controller] needs.
func NewShared(config Config) (*Shared, error) {
	key := configs.NewKey(config.Kube, cmp.Or(config.OwnNamespace, config.Namespace, metav1.NamespaceDefault))
	cluster, err := caches.NewCluster(config.Kube, config.Namespace)
	return &Shared{
		Config: config, Cluster: cluster, Configs: configs.NewWatcher(config.Kube, key), Signer: key, PaceAbove: mostTurns,
		turns: turns{taken: map[cache.ObjectName]time.Time{}, begun: sets.New[cache.ObjectName]()},
		inquiries: inquiries{
			waiting: map[cache.ObjectName][]*Inquiry{}, unjudged: map[cache.ObjectName][]timeline.Refusal{},
			taking: sets.New[ownRequest](),
		},
		memory: map[cache.ObjectName]*Memory{},
	}, err
}

// Selecting makes informers of the objects that match a label selector.
func (s *Shared) Selecting(selector string) informers.SharedInformerFactory {
	return caches.Selecting(s.Kube, s.Namespace, selector, caches.Trim)
}

// QuorateInformers makes informers of Quorate's own kinds.
func (s *Shared) QuorateInformers() externalversions.SharedInformerFactory {
	return externalversions.NewSharedInformerFactoryWithOptions(s.Quorate, 0,
		externalversions.WithNamespace(s.Namespace), externalversions.WithTransform(caches.Trim))
}

// WatchNodes has a change in a node wake those that it concerns.
func (s *Shared) WatchNodes() error {
	return s.Cluster.OnNodeChange(func(node string) {
		for _, c := range s.controllers {
			c.enqueueForNode(node)
		}
	})
}

// Wake queues the set or the guard that has a key.
func (s *Shared) Wake(key cache.ObjectName) { s.wakeAfter(key, 0) }

func (s *Shared) wakeAfter(key cache.ObjectName, after time.Duration) {
	for _, c := range s.controllers {
		c.wake(key, after)
	}
}

// Listed clears Listing, sets Started, and wakes those that have rotation.after.
func (s *Shared) Listed() {
	s.Listing.Store(false)
	s.Started.Store(true)
	for _, c := range s.controllers {
		c.enqueueOrdered()
	}
}

// Memory is what the controller keeps of a set or a guard between syncs. Losing it costs
// time, never safety. Only the worker that has the set's key touches it.
type Memory struct {
	Expectations writer.Expectations
	Desired      Desired
	// Revisions holds, decoded, those that the last plan used. It has nil for one that is lost.
	Revisions map[string]*revision.Revision

	uid          types.UID
	progress     progress.Record
	restarting   sets.Set[string]
	hosts        map[string]string
	availability member.Availability
	// rosterSynced is set once this controller has found the roster up to date, or has made it so.
	rosterSynced bool
	// timeline is read once, and is ahead of the stored one until that is written.
	timeline *timeline.Timeline
	// blockedAt is when syncs began to end with nothing to report, failedAt when they
	// began to fail, and budgetFailedAt when writes of the budget did. Each is zero while all is well.
	blockedAt, failedAt, budgetFailedAt time.Time
	// blockReported is set once status says why no plan is made.
	blockReported bool
	statusAt      time.Time
	unwritten     unwrittenStatus
	// busy and ownWritePatience are the only fields that event handlers and other workers read.
	// The second is how long a change to the roster or the revisions may wait for a sync, as a [time.Duration].
	busy             atomic.Bool
	ownWritePatience atomic.Int64
	// planner serves the generation that planned names.
	planner      plan.Planner
	planned      int64
	passedDryRun passedDryRun
	verdicts     map[member.Attempt]member.Verdict
	refusals     map[member.Attempt]string
	// intentErr is a failure to store an intent, which stands until it is time to try again.
	intentErr          error
	intentRefusedUntil time.Time
}

// Desired is what follows from one generation of a spec, worked out once.
type Desired struct {
	Generation int64
	Update     *revision.Revision
	Collisions int32
	// Unsaved is the spec as it is stored beside the roster, until it has been.
	Unsaved string
	// Rejection is set if the last accepted spec stands in for the object's own.
	Rejection *member.Wait
}

// ResetDesired begins anew for a spec that has been validated. One with a fault blocks the sync, unless an accepted one can stand in.
func (s *Sync) ResetDesired(fault error, hasAccepted bool) error {
	s.Memory.Desired = Desired{}
	if fault != nil && !hasAccepted {
		return StandingAside(member.StallOn(v1alpha1.ReasonInvalidSpec, "%v", fault))
	}
	s.Memory.Desired.Generation = s.Set.Generation
	if fault != nil {
		s.Memory.Desired.Rejection = member.StallOn(v1alpha1.ReasonInvalidSpec, "%v; the last accepted spec stays in force", fault)
	}
	return nil
}

func (s *Shared) remember(key cache.ObjectName, uid types.UID) *Memory {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.memory[key]; m == nil || m.uid != uid {
		s.noteBusy(m, false)
		s.memory[key] = &Memory{uid: uid}
		if m != nil {
			// A restored set has the objects of its former self.
			s.memory[key].Expectations = m.Expectations
		}
	}
	return s.memory[key]
}

func (s *Shared) forget(key cache.ObjectName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noteBusy(s.memory[key], false)
	delete(s.memory, key)
	s.turns.follow(key, nil)
	s.inquiries.answerAll(key, nil)
	s.inquiries.takeUnjudged(key)
	if s.Admission != nil {
		s.Admission.Forget(key)
	}
	s.Prober.Forget(key)
	s.Configs.Watch(key, nil)
	s.Metrics.Forget(key)
}

// isBusy reports whether the last sync of a set or a guard left it with work to do.
func (s *Shared) isBusy(key cache.ObjectName) bool {
	memory := s.memoryOf(key)
	return memory != nil && memory.busy.Load()
}

// memoryOf returns nil before an object's first sync.
func (s *Shared) memoryOf(key cache.ObjectName) *Memory {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.memory[key]
}

func (s *Shared) noteBusy(m *Memory, busy bool) {
	switch {
	case m == nil || m.busy.Load() == busy:
		return
	case busy:
		s.busy.Add(1)
	default:
		s.busy.Add(-1)
	}
	m.busy.Store(busy)
}
