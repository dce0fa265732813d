package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/hack/cluster"
)

// rest is what Quorate does while every node sends a heartbeat, and other
// people's pods are created.
type rest struct {
	Seconds, BeforeMiB, AfterMiB float64
	Calls, Wakes                 int
}

func measureRest(ctx context.Context, c *cluster.Cluster, s *subject, unrelated int) (*rest, error) {
	// The echoes of the last writes still queue their sets, once.
	var done work
	err := wait.PollUntilContextCancel(ctx, 10*time.Second, true, func(ctx context.Context) (bool, error) {
		last := done
		var err error
		done, err = s.work(ctx)
		return done == last, err
	})
	audit, auditErr := s.audit(c)
	before, usageErr := usageOf(s.quorate.process)
	if err = errors.Join(err, auditErr, usageErr); err != nil {
		return nil, err
	}
	began := time.Now()
	err = errors.Join(heartbeats(ctx, c), forEach(unrelated, func(i int) error {
		_, err := c.Client.CoreV1().Pods(metav1.NamespacePublic).Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("unrelated", i)},
			Spec: corev1.PodSpec{
				SchedulerName: "none",
				Containers:    []corev1.Container{{Name: "main", Image: "unrelated"}},
			},
		}, metav1.CreateOptions{})
		return err
	}))
	after, usageErr := usageOf(s.quorate.process)
	calls, auditErr := audit()
	woken, workErr := s.work(ctx)
	result := &rest{Seconds: time.Since(began).Seconds(), BeforeMiB: before.residentMiB, AfterMiB: after.residentMiB}
	result.Wakes = int(woken.syncs - done.syncs)
	for _, call := range calls {
		if call.Verb != "watch" {
			result.Calls++
		}
	}
	return result, errors.Join(err, usageErr, auditErr, workErr)
}

func heartbeats(ctx context.Context, c *cluster.Cluster) error {
	nodes, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil,
		`{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":%q}]}}`, time.Now().Format(time.RFC3339))
	for i := range nodes.Items {
		if _, err := c.Client.CoreV1().Nodes().PatchStatus(ctx, nodes.Items[i].Name, patch); err != nil {
			return err
		}
	}
	return nil
}
