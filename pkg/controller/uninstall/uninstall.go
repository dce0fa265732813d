// Package uninstall undoes what only a running controller keeps true, once the controller has been removed.
// It deletes no set, guard, pod or claim, and can be run again from wherever it was cut off.
package uninstall

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/reconcile/leftovers"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
)

// CleanUp is one run of the clean-up.
type CleanUp struct {
	Kube    kubernetes.Interface
	Quorate versioned.Interface
	// Namespace limits it to one namespace. Empty means all.
	Namespace string
	// Patience is how long a controller has to stop renewing its Lease.
	Patience time.Duration
}

// Run changes nothing while a controller leads.
// After that, a step that fails does not keep the others from being taken.
func (c CleanUp) Run(ctx context.Context) error {
	if err := c.awaitNoLeader(ctx); err != nil {
		return err
	}
	return errors.Join(
		step(ctx, "marking the held StatefulSets", c.markHeld),
		step(ctx, "clearing the guards' status", c.clearGuards),
		step(ctx, "clearing the sets' status", c.clearSets),
		step(ctx, "opening the budgets", c.openBudgets),
		step(ctx, "removing the role labels", c.removeRoles),
		step(ctx, "waking the held StatefulSets", c.wakeHeld),
		step(ctx, "looking for follow-ups", c.reportFollowUps),
	)
}

// step tries again after any failure: a write may meet a conflict,
// and a role that was made just before may not be in force yet.
func step(ctx context.Context, what string, do func(context.Context) error) error {
	backoff := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Steps: 6}
	err := retry.OnError(backoff, func(error) bool { return ctx.Err() == nil }, func() error { return do(ctx) })
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

// wakeHeld has each StatefulSet that was held try its delete again.
func (c CleanUp) wakeHeld(ctx context.Context) error {
	held, err := c.pods(ctx, c.Namespace, v1alpha1.LabelHeld)
	if len(held) == 0 {
		return err
	}
	select {
	case <-time.After(leftovers.PolicyLag):
		return c.unlabel(ctx, v1alpha1.LabelHeld)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// reportFollowUps names the calls that a system is still owed.
// Making them takes the controller's key, which has gone with it.
func (c CleanUp) reportFollowUps(ctx context.Context) error {
	labelled := metav1.ListOptions{LabelSelector: v1alpha1.LabelFollowUp}
	records, err := c.Kube.CoreV1().ConfigMaps(c.Namespace).List(ctx, labelled)
	if err != nil {
		return err
	}
	for _, record := range records.Items {
		klog.FromContext(ctx).Info("A system was prepared for a restart and has not been put back; make the call in this ConfigMap yourself",
			"configMap", klog.KObj(&record))
	}
	return nil
}
