package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	clientrest "k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/controller/admission"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
)

const (
	// otherRequests are made for pods that are no members, one after another.
	otherRequests = 5000
	// drivenGuards each get one request for a member, so that each request needs a new view.
	drivenGuards = 100
	// staleAfter is when the gate no longer goes by a view.
	staleAfter = 3 * time.Second
)

// latency is in milliseconds.
type latency struct{ Median, P99 float64 }

func latencyOf(times []time.Duration) latency {
	slices.Sort(times)
	percentile := func(p int) float64 { return times[(len(times)*p-1)/100].Seconds() * 1000 }
	return latency{Median: percentile(50), P99: percentile(99)}
}

// admissionCost is what other people's evictions pay for the webhook.
type admissionCost struct {
	Other, Member latency
	Drain         drainCost
}

// caller asks the webhook as the API server does, on a connection that is kept open.
type caller struct {
	client *http.Client
	url    string
}

func (t *trial) measureAdmission(ctx context.Context, c *cluster.Cluster, s *subject) (*admissionCost, error) {
	webhook, err := newCaller(ctx, c, s.quorate)
	if err != nil {
		return nil, err
	}
	driven := min(drivenGuards, t.Sets)
	if err := t.addDrivers(ctx, c, s, driven); err != nil {
		return nil, err
	}
	if err := awaitNoEviction(ctx, c); err != nil {
		return nil, err
	}
	// At rest the observations grow rarer, until most requests find none that is fresh.
	time.Sleep(restLasts + staleAfter)
	var result admissionCost
	result.Other, err = webhook.time(ctx, otherRequests, func(i int) cache.ObjectName {
		// The name has an ordinal, or the API server would not ask at all.
		return cache.NewObjectName(t.key(i).Namespace, "web-1")
	})
	if err != nil {
		return nil, err
	}
	result.Member, err = webhook.time(ctx, driven, func(i int) cache.ObjectName {
		return cache.NewObjectName(t.key(i).Namespace, t.key(i).Name+"-1")
	})
	if err != nil {
		return nil, err
	}
	result.Drain, err = measureDrain(ctx, c)
	return &result, err
}

func newCaller(ctx context.Context, c *cluster.Cluster, q *installed) (caller, error) {
	configuration, err := c.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, admission.Name,
		metav1.GetOptions{})
	if err != nil {
		return caller{}, err
	}
	trust := clientrest.TLSClientConfig{CAData: configuration.Webhooks[0].ClientConfig.CABundle}
	client, err := clientrest.HTTPClientFor(&clientrest.Config{TLSClientConfig: trust})
	return caller{client: client, url: q.webhook + admission.PodsPath}, err
}

// addDrivers gives the first n guards a recipe, and returns once each knows its leader.
func (t *trial) addDrivers(ctx context.Context, c *cluster.Cluster, s *subject, n int) error {
	guards := versioned.NewForConfigOrDie(c.Config).QuorateV1alpha1().QuorumGuards
	patch := fmt.Appendf(nil, `{"spec":{"membership":%s}}`, recipe)
	var members standIns
	return forEach(n, func(i int) error {
		key := t.key(i)
		pods, err := c.Client.CoreV1().Pods(key.Namespace).List(ctx, metav1.ListOptions{LabelSelector: "app=" + key.Name})
		if err != nil {
			return err
		}
		if err := members.listen(ctx, pods.Items, nil); err != nil {
			return err
		}
		client := guards(key.Namespace)
		if _, err := client.Patch(ctx, key.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
		return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			guard, err := guards(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
			return err == nil && guard.Status.Leader != "" && s.settled(guard) > 0, err
		})
	})
}

// awaitNoEviction returns once no budget counts an eviction of the roll. A budget
// goes on counting one for two minutes if it did not see the pod go.
func awaitNoEviction(ctx context.Context, c *cluster.Cluster) error {
	countsEviction := func(budget policyv1.PodDisruptionBudget) bool { return len(budget.Status.DisruptedPods) > 0 }
	return wait.PollUntilContextTimeout(ctx, 2*time.Second, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		budgets, err := c.Client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
		return err == nil && !slices.ContainsFunc(budgets.Items, countsEviction), err
	})
}

// time asks whether each of n pods may be evicted. Each must be admitted.
func (w caller) time(ctx context.Context, n int, pod func(i int) cache.ObjectName) (latency, error) {
	var times []time.Duration
	for i := range n {
		began := time.Now()
		if err := w.evict(ctx, pod(i)); err != nil {
			return latency{}, err
		}
		times = append(times, time.Since(began))
	}
	return latencyOf(times), nil
}

// evict is no dry run, so for a member it includes the write of the grant.
func (w caller) evict(ctx context.Context, pod cache.ObjectName) error {
	review := admissionv1.AdmissionReview{Request: &admissionv1.AdmissionRequest{
		Operation: admissionv1.Create, Resource: metav1.GroupVersionResource{
			Version:  "v1",
			Resource: string(corev1.ResourcePods),
		},
		SubResource: "eviction", Namespace: pod.Namespace, Name: pod.Name, Object: runtime.RawExtension{Raw: []byte("{}")},
	}}
	body, err := json.Marshal(review)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := w.client.Do(request)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewDecoder(response.Body).Decode(&review), response.Body.Close()); err != nil {
		return err
	}
	if answer := review.Response; !answer.Allowed || len(answer.Warnings) > 0 {
		return fmt.Errorf("the eviction of %s was answered with %v", pod, answer)
	}
	return nil
}
