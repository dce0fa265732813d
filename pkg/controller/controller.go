// Package controller keeps QuorumSets: informer events queue a set, a sync
// gathers its facts and plans, and the sync handlers make the writes.
package controller

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"quorate.dev/quorate/pkg/controller/internal/events"
	"quorate.dev/quorate/pkg/controller/metrics"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
	quoratescheme "quorate.dev/quorate/pkg/generated/clientset/versioned/scheme"
	"quorate.dev/quorate/pkg/workqueue"
)

// Name is how the controller signs its writes and Events.
const Name = "quorate-controller"

// Config is what a Controller needs.
type Config struct {
	Kube    kubernetes.Interface
	Quorate versioned.Interface
	// Events is the client that Events are sent through. It is separate so
	// that they do not use up the rate limit of the work itself.
	Events typedcorev1.EventsGetter
	Evict  EvictFunc
	Prober Prober
	// ClusterDomain ends the members' full DNS names.
	ClusterDomain string
	// Namespace limits the controller to one namespace. Empty means all.
	Namespace string
	Workers   int
	// StatusInterval is the least time between two status writes that report
	// only progress.
	StatusInterval time.Duration
	Clock          clock.PassiveClock
}

// Controller syncs QuorumSets.
type Controller struct {
	Config
	// Metrics is for the caller to register.
	Metrics metrics.Sets

	caches   *caches
	queue    *workqueue.Queue
	recorder events.Recorder

	// busy counts the sets that are progressing.
	busy  atomic.Int64
	turns turns

	mu     sync.Mutex
	memory map[cache.ObjectName]*memory
}

// New builds a controller. Nothing runs until Run.
func New(config Config) (*Controller, error) {
	c := &Controller{Config: config, memory: map[cache.ObjectName]*memory{}}
	c.turns.taken = map[cache.ObjectName]time.Time{}
	c.queue = workqueue.New("quorumsets", c.syncSet)
	var err error
	if c.caches, err = newCaches(config); err != nil {
		return nil, fmt.Errorf("building informers: %w", err)
	}
	if err := c.addEventHandlers(); err != nil {
		return nil, fmt.Errorf("adding event handlers: %w", err)
	}
	return c, nil
}

// Run works until ctx is done. When it returns, no write is under way.
func (c *Controller) Run(ctx context.Context) error {
	logger := klog.FromContext(ctx)
	recorder, stopRecording := events.Start(ctx, c.Events, quoratescheme.Scheme, Name)
	defer stopRecording()
	c.recorder = recorder

	defer c.caches.shutdown()
	if err := c.caches.start(ctx); err != nil {
		c.queue.ShutDown()
		if errors.Is(ctx.Err(), context.Canceled) {
			return nil
		}
		return fmt.Errorf("filling caches: %w", err)
	}
	logger.Info("Starting workers", "count", c.Workers)
	var probing sync.WaitGroup
	probing.Go(func() { c.Prober.Run(ctx, c.queue.Add) })
	c.queue.Run(ctx, c.Workers)
	probing.Wait()
	logger.Info("Workers have stopped")
	return nil
}
