package framework

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

// Pods holds pods by name.
type Pods map[string]*corev1.Pod

// Pods lists the pods with the label app=name.
func (e *Env) Pods(name string) Pods {
	e.T.Helper()
	pods, _, err := listPods(e.T.Context(), e.Kube, e.Namespace, name)
	e.Must(err)
	return pods
}

func listPods(
	ctx context.Context, kube kubernetes.Interface, namespace, name string,
) (pods Pods, version string, err error) {
	list, err := kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: "app=" + name})
	if err != nil {
		return nil, "", err
	}
	pods = Pods{}
	for i := range list.Items {
		pods[list.Items[i].Name] = &list.Items[i]
	}
	return pods, list.ResourceVersion, nil
}

// Names lists the pods in order.
func (p Pods) Names() []string { return slices.Sorted(maps.Keys(p)) }

// Restarted lists the pods that are gone in later, or have another UID or container there.
func (p Pods) Restarted(later Pods) []string {
	sameContainer := func(a, b corev1.ContainerStatus) bool { return a.ContainerID == b.ContainerID }
	return slices.DeleteFunc(p.Names(), func(name string) bool {
		was, is := p[name], later[name]
		return is != nil && is.UID == was.UID &&
			slices.EqualFunc(was.Status.ContainerStatuses, is.Status.ContainerStatuses, sameContainer)
	})
}

// ExpectRestarted fails the test unless exactly the named pods have restarted since before.
func (e *Env) ExpectRestarted(name string, before Pods, want ...string) {
	e.T.Helper()
	if got := before.Restarted(e.Pods(name)); !slices.Equal(got, want) {
		e.T.Fatalf("restarted %v, want %v", got, want)
	}
}

// AwaitReplaced waits until all the given pods have been replaced by ready ones.
func (e *Env) AwaitReplaced(name string, before Pods) {
	e.T.Helper()
	e.Eventually("the pods are replaced", func() error {
		now := e.Pods(name)
		waiting := slices.DeleteFunc(before.Names(), func(pod string) bool {
			return Up(now[pod]) && now[pod].UID != before[pod].UID
		})
		return Unless(len(waiting) == 0, "%v are not", waiting)
	})
}

// Zones counts the pods by the zones of their nodes.
func (e *Env) Zones(name string) map[string]int {
	e.T.Helper()
	zones := map[string]int{}
	for _, pod := range e.Pods(name) {
		zones[e.Zone(pod)]++
	}
	return zones
}

// Zone is the zone of a pod's node.
func (e *Env) Zone(pod *corev1.Pod) string {
	e.T.Helper()
	node, err := e.Kube.CoreV1().Nodes().Get(e.T.Context(), pod.Spec.NodeName, metav1.GetOptions{})
	e.Must(err)
	return node.Labels[corev1.LabelTopologyZone]
}

// Evict asks the Eviction API for a pod as a drain does, but only once.
func (e *Env) Evict(name string) error { return e.evict(name, nil) }

// DryEvict asks for an eviction as a dry run.
func (e *Env) DryEvict(name string) error {
	return e.evict(name, &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
}

func (e *Env) evict(name string, options *metav1.DeleteOptions) error {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: name}, DeleteOptions: options}
	return e.Kube.CoreV1().RESTClient().Post().Namespace(e.Namespace).Resource("pods").Name(name).SubResource("eviction").
		MaxRetries(0).Body(eviction).Do(e.T.Context()).Error()
}

// Up reports whether a pod exists, is Ready and is not being deleted.
func Up(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
}

// DeletePods returns once they are gone. Kubectl's own wait can mistake a pod's successor for it, and never end.
func (e *Env) DeletePods(names ...string) {
	e.T.Helper()
	client := e.Kube.CoreV1().Pods(e.Namespace)
	deleted := map[string]types.UID{}
	for _, name := range names {
		pod, err := client.Get(e.T.Context(), name, metav1.GetOptions{})
		e.Must(err)
		e.Must(client.Delete(e.T.Context(), name, metav1.DeleteOptions{}))
		deleted[name] = pod.UID
	}
	for name, uid := range deleted {
		e.Eventually(name+" is gone", func() error {
			pod, err := client.Get(e.T.Context(), name, metav1.GetOptions{})
			return Unless(apierrors.IsNotFound(err) || (err == nil && pod.UID != uid), "it is not, with error %v", err)
		})
	}
}
