package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"
)

// sideLabel puts a replica behind one of two Services. The webhook for pods is
// registered once for each, so that every request reaches two different replicas.
const sideLabel = "quorate.dev/webhook"

var sides = []string{"a", "b"}

// startLabelling gives the replica's pod its side, if there is a pod. The function that it returns fails until then.
func startLabelling(
	ctx context.Context, group *errgroup.Group, pods typedcorev1.PodInterface, name string,
) (labelled func() error) {
	if name == "" {
		return func() error { return nil }
	}
	var done atomic.Bool
	group.Go(func() error {
		// It ends early only when the process does.
		_ = wait.PollUntilContextCancel(ctx, 2*time.Second, true, func(ctx context.Context) (bool, error) {
			err := takeSide(ctx, pods, name)
			if err != nil && ctx.Err() == nil {
				klog.FromContext(ctx).Error(err, "The replica could not label its pod for the webhook", "pod", name)
			}
			done.Store(err == nil)
			return err == nil, nil
		})
		return nil
	})
	return func() error {
		if !done.Load() {
			return errors.New("the pod has no label " + sideLabel + " yet")
		}
		return nil
	}
}

func takeSide(ctx context.Context, pods typedcorev1.PodInterface, name string) error {
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=quorate"})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(list.Items, func(pod corev1.Pod) bool { return pod.Name == name })
	if i < 0 {
		return errors.New("there is no such pod with the label app.kubernetes.io/name=quorate")
	}
	own := list.Items[i]
	if own.Labels[sideLabel] != "" {
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, sideLabel, sideFor(&own, list.Items))
	_, err = pods.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// sideFor has each live pod of the same template that has no side take the emptier one, oldest
// first. Replicas that start together thus choose different sides, whichever of them writes first.
func sideFor(own *corev1.Pod, pods []corev1.Pod) string {
	const hash = appsv1.DefaultDeploymentUniqueLabelKey
	taken := map[string]int{}
	ahead := 0
	for _, pod := range pods {
		ended := pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodFailed ||
			pod.Status.Phase == corev1.PodSucceeded
		older := cmp.Or(pod.CreationTimestamp.Compare(own.CreationTimestamp.Time), cmp.Compare(pod.Name, own.Name)) < 0
		switch {
		case ended || pod.Labels[hash] != own.Labels[hash]:
		case pod.Labels[sideLabel] != "":
			taken[pod.Labels[sideLabel]]++
		case older:
			ahead++
		}
	}
	emptier := func() string {
		return slices.MinFunc(sides, func(a, b string) int { return cmp.Compare(taken[a], taken[b]) })
	}
	for range ahead {
		taken[emptier()]++
	}
	return emptier()
}
