package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/controller/admission"
)

const (
	drainedNode = "drained"
	drainedPods = 100
	// drainRounds each have one drain with the webhook, and one without.
	drainRounds = 3
	// webhookLag is ample for the API server to see that a webhook has come or gone.
	webhookLag = time.Second
)

// drainCost has the median seconds of kubectl drain, for a node that has no member.
type drainCost struct{ With, Without float64 }

// measureDrain leaves the webhook registered. The policy is not asked about evictions.
func measureDrain(ctx context.Context, c *cluster.Cluster) (drainCost, error) {
	if err := c.AddNode(ctx, drainedNode, nil); err != nil {
		return drainCost{}, err
	}
	client := c.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	registered, err := client.Get(ctx, admission.Name, metav1.GetOptions{})
	if err != nil {
		return drainCost{}, err
	}
	again := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: admission.Name}}
	again.Webhooks = registered.Webhooks
	var with, without []float64
	for range drainRounds {
		judged, withErr := drain(ctx, c)
		deleteErr := client.Delete(ctx, admission.Name, metav1.DeleteOptions{})
		unjudged, withoutErr := drain(ctx, c)
		_, createErr := client.Create(ctx, again, metav1.CreateOptions{})
		if err := errors.Join(withErr, deleteErr, withoutErr, createErr); err != nil {
			return drainCost{}, err
		}
		with = append(with, judged)
		without = append(without, unjudged)
	}
	return drainCost{With: median(with), Without: median(without)}, nil
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// drain fills the node, and times its drain. Every pod has an ordinal, so the webhook is asked about each.
func drain(ctx context.Context, c *cluster.Cluster) (seconds float64, err error) {
	pods := c.Client.CoreV1().Pods(metav1.NamespaceDefault)
	err = forEach(drainedPods, func(i int) error {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("web-", i)}}
		pod.Spec = corev1.PodSpec{
			NodeName:                      drainedNode,
			TerminationGracePeriodSeconds: new(int64(0)),
			Containers:                    []corev1.Container{{Name: "main", Image: "web"}},
		}
		_, err := pods.Create(ctx, pod, metav1.CreateOptions{})
		return err
	})
	if err != nil {
		return 0, err
	}
	err = wait.PollUntilContextTimeout(ctx, webhookLag, time.Minute, false, func(ctx context.Context) (bool, error) {
		running, err := pods.List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Running"})
		return err == nil && len(running.Items) == drainedPods, err
	})
	if err != nil {
		return 0, err
	}
	began := time.Now()
	if out, err := c.Kubectl(ctx, "drain", drainedNode, "--force").CombinedOutput(); err != nil {
		return 0, fmt.Errorf("draining: %w: %s", err, out)
	}
	return time.Since(began).Seconds(), nil
}
