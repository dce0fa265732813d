package framework

import (
	"context"
	"maps"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// History is what a watch has seen of a set's pods.
type History struct {
	mu          sync.Mutex
	pods        Pods
	mostDown    int
	domains     map[string]string
	mostDomains int
	created     []string
	updated     []string
	// revisions has the revision of each member's latest pod.
	revisions map[string]string
}

// Watch follows every change to the pods that have the label app=name.
func (e *Env) Watch(name string) *History {
	e.T.Helper()
	_, history, err := WatchPods(e.T.Context(), e.Kube, e.Namespace, name)
	e.Must(err)
	return history
}

// WatchPods is Watch outside a test. It also returns the pods as they are now.
func WatchPods(ctx context.Context, kube kubernetes.Interface, namespace, name string) (Pods, *History, error) {
	pods, version, err := listPods(ctx, kube, namespace, name)
	if err != nil {
		return nil, nil, err
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = "app=" + name
			return kube.CoreV1().Pods(namespace).Watch(ctx, options)
		},
	})
	if err != nil {
		return nil, nil, err
	}
	h := &History{pods: maps.Clone(pods), domains: map[string]string{}, revisions: map[string]string{}}
	for name, pod := range pods {
		h.revisions[name] = pod.Labels[appsv1.StatefulSetRevisionLabel]
	}
	go func() {
		for event := range watcher.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok {
				h.record(event.Type, pod)
			}
		}
	}()
	return pods, h, nil
}

func (h *History) record(kind watch.EventType, pod *corev1.Pod) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pods[pod.Name] = pod
	h.domains[pod.Name] = pod.Labels[v1alpha1.LabelDomain]
	revision := pod.Labels[appsv1.StatefulSetRevisionLabel]
	switch kind {
	case watch.Added:
		h.created = append(h.created, pod.Name)
		if revision != h.revisions[pod.Name] {
			h.updated = append(h.updated, pod.Name)
		}
	case watch.Deleted:
		h.pods[pod.Name] = nil
	default:
	}
	h.revisions[pod.Name] = revision
	down := slices.DeleteFunc(h.pods.Names(), func(name string) bool { return Up(h.pods[name]) })
	h.mostDown = max(h.mostDown, len(down))
	domains := sets.New[string]()
	for _, name := range down {
		domains.Insert(h.domains[name])
	}
	h.mostDomains = max(h.mostDomains, len(domains))
}

// MostDomainsDown is the most domains that have had a member down at once.
func (h *History) MostDomainsDown() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.mostDomains
}

// MostDown is the most members that have been down at once.
func (h *History) MostDown() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.mostDown
}

// Created lists the pods that have been created, in order.
func (h *History) Created() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.created)
}

// Updated is Created, without the pods that came back on the revision that their member had before.
func (h *History) Updated() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.updated)
}

// AwaitCreated is the history's Created, once the watch has seen so many at least.
func (e *Env) AwaitCreated(h *History, least int) []string {
	e.T.Helper()
	e.Eventually("the watch has seen the new pods", func() error {
		return Unless(len(h.Created()) >= least, "it has seen %v", h.Created())
	})
	return h.Created()
}

// Up reports whether a pod was up when it was last seen.
func (h *History) Up(name string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return Up(h.pods[name])
}
