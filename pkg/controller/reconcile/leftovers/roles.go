package leftovers

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

// EnqueueRoles queues the name of a set or a StatefulSet whose pods may have a role that nothing keeps true.
func (l *Leftovers) EnqueueRoles(namespace, name string) {
	l.roleQueue.Add(cache.NewObjectName(namespace, name))
}

// syncRoles takes the role label off the pods of a set or a StatefulSet once nothing has it
// follow the leader. A Service that selects by it would go on sending writes to a former leader.
func (l *Leftovers) syncRoles(ctx context.Context, key cache.ObjectName) error {
	pods := slices.Concat(l.setPods.By(caches.BySet, key.Namespace, key.Name),
		l.rolePods.By(caches.ByStatefulSet, key.Namespace, key.Name))
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return !metav1.HasLabel(pod.ObjectMeta, v1alpha1.LabelRole) || !caches.Present(pod)
	})
	if len(pods) == 0 {
		return nil
	}
	return retryIfStale(l.roleQueue, key, l.dropRolesUnlessKept(ctx, key, pods))
}

func (l *Leftovers) dropRolesUnlessKept(ctx context.Context, key cache.ObjectName, pods []*corev1.Pod) error {
	for _, kind := range l.kinds {
		if kept, err := kind.KeepsRoles(key); kept || err != nil {
			return err
		}
	}
	for _, kind := range l.kinds {
		if err := kind.ConfirmUnowned(ctx, key); err != nil {
			return err
		}
	}
	klog.FromContext(ctx).Info("Removing the role label from pods that no set or guard has any more", "pods", len(pods))
	return l.unlabel(ctx, pods, v1alpha1.LabelRole)
}

// unlabel waits for no cache: a second write to the same version of a pod ends in a conflict.
func (l *Leftovers) unlabel(ctx context.Context, pods []*corev1.Pod, label string) error {
	var errs []error
	for _, pod := range pods {
		client := writer.New("pod", l.Kube.CoreV1().Pods(pod.Namespace), nil, &writer.Expectations{})
		errs = append(errs, client.Update(ctx, pod, func(pod *corev1.Pod) { delete(pod.Labels, label) }))
	}
	return errors.Join(errs...)
}
