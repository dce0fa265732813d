// Package controller starts the controllers of QuorumSets and of QuorumGuards on what the two share.
package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/quorumguard"
	"quorate.dev/quorate/pkg/controller/quorumset"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/pkg/controller/reconcile/events"
	"quorate.dev/quorate/pkg/controller/reconcile/leftovers"
)

// Name is how the controller signs its writes and Events.
const Name = "quorate-controller"

// Controller keeps the QuorumSets and the QuorumGuards of a cluster.
type Controller struct {
	*reconcile.Shared
	sets   *quorumset.Controller
	guards *quorumguard.Controller
}

// New builds a controller. Nothing runs until Run.
func New(config reconcile.Config) (*Controller, error) {
	shared, sharedErr := reconcile.NewShared(config)
	sets, setsErr := quorumset.New(shared)
	guards, guardsErr := quorumguard.New(shared)
	if err := errors.Join(sharedErr, setsErr, guardsErr); err != nil {
		return nil, fmt.Errorf("building informers: %w", err)
	}
	// A set and a guard of one name would share a roster and a budget, so each looks out for the other.
	sets.GuardRosters = guards.Rosters
	guards.Sets = sets.Owners
	guards.SetRosters = sets.Rosters
	c := &Controller{shared, sets, guards}
	if err := c.addEventHandlers(); err != nil {
		return nil, fmt.Errorf("adding event handlers: %w", err)
	}
	return c, nil
}

func (c *Controller) addEventHandlers() error {
	return errors.Join(c.WatchNodes(), c.sets.AddEventHandlers(), c.guards.AddEventHandlers())
}

// Inquire has the gate judge somebody's eviction or delete of a pod. It never waits.
func (c *Controller) Inquire(namespace string, request member.Request) *reconcile.Inquiry {
	name, _, _ := v1alpha1.SplitOrdinal(request.Pod)
	if !c.Started.Load() {
		return reconcile.Answered(reconcile.Starting)
	}
	// A set touches no pod while there is a StatefulSet of its name.
	if set := c.sets.Cached(namespace, name); set != nil && c.Cluster.StatefulSets.Get(namespace, name) == nil {
		return c.sets.Inquire(set, request)
	}
	if guard := c.guards.Covering(namespace, name); guard != nil {
		return c.guards.Inquire(guard, request)
	}
	return reconcile.Answered(nil)
}

// Run works until ctx is done. When it returns, no write is under way.
func (c *Controller) Run(ctx context.Context) error {
	defer c.sets.Queue.ShutDown()
	defer c.guards.Queue.ShutDown()
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	recorder, stopRecording := events.Start(ctx, c.Events, scheme, Name)
	defer stopRecording()
	c.Recorder = recorder

	// The guards' informers are not waited for, since the cluster may lack their CRD.
	informers := slices.Concat(c.Cluster.Informers, c.sets.Informers)
	defer informers.Shutdown()
	if err := informers.Fill(ctx); errors.Is(ctx.Err(), context.Canceled) {
		return nil
	} else if err != nil {
		return fmt.Errorf("filling caches: %w", err)
	}
	left, err := leftovers.New(c.Shared, c.sets.Pods, c.sets, c.guards)
	if err != nil {
		return fmt.Errorf("watching for leftovers: %w", err)
	}

	logger := klog.FromContext(ctx)
	logger.Info("Starting workers", "count", c.Workers)
	defer c.Configs.Start(ctx, c.Wake)()
	c.Listing.Store(true)
	var beside sync.WaitGroup
	beside.Go(func() { c.Prober.Run(ctx, c.Wake) })
	if c.Admission != nil {
		beside.Go(func() { c.Admission.Run(ctx, c.Wake) })
	}
	beside.Go(func() { c.guards.Run(ctx) })
	beside.Go(func() { left.Run(ctx) })
	c.sets.Queue.Run(ctx, c.Workers)
	beside.Wait()
	logger.Info("Workers have stopped")
	return nil
}
