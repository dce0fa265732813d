package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

const (
	// policyLag is the time that an API server's admission policy is given
	// to see a change to a guard, which it reads from a cache.
	policyLag = time.Second
	// wakeAttempts allows for an API server that takes longer.
	wakeAttempts = 5
)

// Wake has the StatefulSet controller try its deletes again, just after a guard has ceased to hold them.
// After many refusals, that controller would otherwise wait for up to 1000 s.
// Wake returns the StatefulSets that have a pod to delete and have deleted none.
func (n *Namespace) Wake(
	ctx context.Context, statefulSets []*appsv1.StatefulSet,
) (idle []*appsv1.StatefulSet, err error) {
	before, err := n.podsByStatefulSet(ctx)
	if err != nil {
		return nil, err
	}
	idle = slices.Clone(statefulSets)
	attempts := 0
	err = wait.PollUntilContextCancel(ctx, policyLag, false, func(ctx context.Context) (bool, error) {
		now, err := n.podsByStatefulSet(ctx)
		if err != nil {
			return false, err
		}
		if attempts > 0 {
			idle = slices.DeleteFunc(idle, func(set *appsv1.StatefulSet) bool {
				return anyWent(before[set.Name], now[set.Name])
			})
		}
		if attempts == wakeAttempts {
			return true, nil
		}
		attempts++
		for _, set := range idle {
			err = errors.Join(err, n.touch(ctx, now[set.Name]))
		}
		idle = slices.DeleteFunc(idle, func(set *appsv1.StatefulSet) bool { return !hasPodToDelete(set) })
		return len(idle) == 0, err
	})
	return idle, err
}

// podsByStatefulSet leaves out the pods that are terminating.
func (n *Namespace) podsByStatefulSet(ctx context.Context) (map[string][]*corev1.Pod, error) {
	all, err := n.Pods(ctx, metav1.ListOptions{LabelSelector: appsv1.StatefulSetPodNameLabel})
	if err != nil {
		return nil, fmt.Errorf("listing pods: %w", err)
	}
	pods := map[string][]*corev1.Pod{}
	for _, pod := range all {
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner != nil && owner.Kind == "StatefulSet" && pod.DeletionTimestamp == nil {
			pods[owner.Name] = append(pods[owner.Name], pod)
		}
	}
	return pods, nil
}

func anyWent(before, now []*corev1.Pod) bool {
	left := sets.New[string]()
	for _, pod := range now {
		left.Insert(string(pod.UID))
	}
	return slices.ContainsFunc(before, func(pod *corev1.Pod) bool { return !left.Has(string(pod.UID)) })
}

// hasPodToDelete reports whether a scale-down or a rolling update is unfinished.
func hasPodToDelete(set *appsv1.StatefulSet) bool {
	wanted := ptr.Deref(set.Spec.Replicas, 1)
	strategy := set.Spec.UpdateStrategy
	if set.Status.Replicas > wanted {
		return true
	}
	partition := ptr.Deref(ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
	return strategy.Type != appsv1.OnDeleteStatefulSetStrategyType &&
		set.Status.UpdatedReplicas < set.Status.Replicas-partition
}

// touch writes to at least one of a StatefulSet's pods,
// which wakes its controller, and leaves none with the label held.
func (n *Namespace) touch(ctx context.Context, pods []*corev1.Pod) (err error) {
	held := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		return !metav1.HasLabel(pod.ObjectMeta, v1alpha1.LabelHeld)
	})
	// An interruption between the two writes would leave the label behind.
	ctx = context.WithoutCancel(ctx)
	if len(held) == 0 && len(pods) > 0 {
		held = pods[:1]
		err = n.labelHeld(ctx, held[0], new("true"))
	}
	for _, pod := range held {
		err = errors.Join(err, n.labelHeld(ctx, pod, nil))
	}
	return err
}

// labelHeld sets the label, or with nil removes it.
func (n *Namespace) labelHeld(ctx context.Context, pod *corev1.Pod, value *string) error {
	fields := Metadata{"labels": map[string]*string{v1alpha1.LabelHeld: value}}
	if err := writer.IgnoreNotFound(PatchMetadata(ctx, n.Kube.CoreV1().Pods(n.Name), pod.Name, fields)); err != nil {
		return fmt.Errorf("waking the StatefulSet through pod %s: %w", pod.Name, err)
	}
	return nil
}
