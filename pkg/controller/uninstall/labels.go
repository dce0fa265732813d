package uninstall

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

func (c CleanUp) pods(ctx context.Context, namespace, selector string) ([]corev1.Pod, error) {
	list, err := c.Kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func (c CleanUp) editPod(ctx context.Context, pod *corev1.Pod, edit func(*corev1.Pod)) error {
	return writer.New("pod", c.Kube.CoreV1().Pods(pod.Namespace), nil, &writer.Expectations{}).Update(ctx, pod, edit)
}

// markHeld puts the held label on a pod of each held StatefulSet, for wakeHeld to take off.
// The pod that had it may have been replaced while no controller ran.
func (c CleanUp) markHeld(ctx context.Context) error {
	guards, err := c.guards(ctx)
	errs := []error{err}
	for _, guard := range guards {
		if len(guard.Status.HeldStatefulSets) == 0 {
			continue
		}
		pods, err := c.pods(ctx, guard.Namespace, appsv1.StatefulSetPodNameLabel)
		errs = append(errs, err)
		for _, name := range guard.Status.HeldStatefulSets {
			i := slices.IndexFunc(pods, func(pod corev1.Pod) bool {
				return caches.StatefulSetOf(&pod) == name && caches.Present(&pod)
			})
			if i >= 0 && !metav1.HasLabel(pods[i].ObjectMeta, v1alpha1.LabelHeld) {
				errs = append(errs, c.editPod(ctx, &pods[i], func(pod *corev1.Pod) { pod.Labels[v1alpha1.LabelHeld] = "true" }))
			}
		}
	}
	return errors.Join(errs...)
}

// removeRoles keeps a Service that selects by role from sending writes to a former leader.
func (c CleanUp) removeRoles(ctx context.Context) error { return c.unlabel(ctx, v1alpha1.LabelRole) }

func (c CleanUp) unlabel(ctx context.Context, label string) error {
	pods, err := c.pods(ctx, c.Namespace, label)
	if len(pods) == 0 {
		return err
	}
	klog.FromContext(ctx).Info("Removing a label", "label", label, "pods", len(pods))
	var errs []error
	for i := range pods {
		errs = append(errs, c.editPod(ctx, &pods[i], func(pod *corev1.Pod) { delete(pod.Labels, label) }))
	}
	return errors.Join(errs...)
}
