// Package reconcile is what the controllers of QuorumSets and of QuorumGuards share: the course of a sync, the
// writes that both make, and their pace. What differs comes from each through [Kind] and [Handlers].
package reconcile

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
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
	// Events is the client that Events are sent through.
	// It is separate so that they do not use up the rate limit of the work itself.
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
