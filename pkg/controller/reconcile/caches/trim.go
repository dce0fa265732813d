package caches

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/render"
)

// Trim drops what no decision reads, before an object is cached. A cached
// object is therefore never sent back whole: every change is a patch.
func Trim(item any) (any, error) {
	if object, ok := item.(metav1.Object); ok {
		object.SetManagedFields(nil)
		if annotations := object.GetAnnotations(); annotations[corev1.LastAppliedConfigAnnotation] != "" {
			annotations[corev1.LastAppliedConfigAnnotation] = "" // That it is there still says who manages the object.
		}
	}
	switch object := item.(type) {
	case *corev1.Pod:
		trimPod(object)
	case *corev1.Node:
		trimNode(object)
	case *corev1.PersistentVolume:
		object.Annotations = nil
		object.Status = corev1.PersistentVolumeStatus{}
		object.Spec = corev1.PersistentVolumeSpec{
			ClaimRef: object.Spec.ClaimRef, NodeAffinity: object.Spec.NodeAffinity,
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: object.Spec.HostPath},
		}
	case *policyv1.PodDisruptionBudget:
		object.Status.Conditions = nil
	case *corev1.Service:
		if object.Labels[v1alpha1.LabelSet] == "" {
			*object = corev1.Service{ObjectMeta: nameOnly(&object.ObjectMeta)}
		}
	case *appsv1.StatefulSet:
		trimStatefulSet(object)
	}
	return item, nil
}

func nameOnly(meta *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:            meta.Name,
		Namespace:       meta.Namespace,
		UID:             meta.UID,
		ResourceVersion: meta.ResourceVersion,
	}
}

func trimPod(pod *corev1.Pod) {
	for i, c := range pod.Spec.Containers {
		pod.Spec.Containers[i] = corev1.Container{Name: c.Name, Image: c.Image, Resources: c.Resources}
		if j := slices.IndexFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == render.HostVariable }); j >= 0 {
			pod.Spec.Containers[i].Env = []corev1.EnvVar{c.Env[j]}
		}
	}
	claimed := slices.Clone(slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim == nil
	}))
	pod.Spec = corev1.PodSpec{
		NodeName: pod.Spec.NodeName, Subdomain: pod.Spec.Subdomain, Tolerations: pod.Spec.Tolerations,
		Containers: pod.Spec.Containers, Volumes: claimed,
	}
	for i := range pod.Status.ContainerStatuses {
		status := &pod.Status.ContainerStatuses[i]
		status.VolumeMounts = nil
		status.User = nil
		status.AllocatedResources = nil
		if ended := status.LastTerminationState.Terminated; ended != nil {
			*ended = corev1.ContainerStateTerminated{
				ExitCode:   ended.ExitCode,
				Reason:     ended.Reason,
				FinishedAt: ended.FinishedAt,
			}
		}
	}
	pod.Status.Conditions = slices.Clone(slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodInitialized || c.Type == corev1.ContainersReady ||
			c.Type == corev1.PodReadyToStartContainers
	}))
	pod.Status.PodIPs = nil
	pod.Status.HostIPs = nil
}

// trimStatefulSet drops the templates. A guard reads those from revisions, and only for its own.
func trimStatefulSet(set *appsv1.StatefulSet) {
	meta := nameOnly(&set.ObjectMeta)
	meta.Generation = set.Generation
	meta.DeletionTimestamp = set.DeletionTimestamp
	meta.OwnerReferences = set.OwnerReferences
	if group, grouped := set.Labels[v1alpha1.LabelRolloutGroup]; grouped {
		meta.Labels = map[string]string{v1alpha1.LabelRolloutGroup: group}
	}
	for i, claim := range set.Spec.VolumeClaimTemplates {
		set.Spec.VolumeClaimTemplates[i] = corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: claim.Name}}
	}
	set.ObjectMeta = meta
	set.Spec.Template = corev1.PodTemplateSpec{}
	set.Spec.Selector = nil
	set.Status.Conditions = nil
}

// trimNode leaves nothing that a heartbeat changes.
func trimNode(node *corev1.Node) {
	trimmed := corev1.Node{
		ObjectMeta: nameOnly(&node.ObjectMeta),
		Spec:       corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
		Status:     corev1.NodeStatus{Allocatable: node.Status.Allocatable},
	}
	trimmed.Labels = node.Labels
	i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })
	if i >= 0 {
		ready := node.Status.Conditions[i]
		kept := corev1.NodeCondition{Type: ready.Type, Status: ready.Status, LastTransitionTime: ready.LastTransitionTime}
		trimmed.Status.Conditions = []corev1.NodeCondition{kept}
	}
	*node = trimmed
}

// TrimToLabel keeps only what it takes to remove one label from a StatefulSet's pod.
func TrimToLabel(label string) func(any) (any, error) {
	return func(item any) (any, error) {
		pod, ok := item.(*corev1.Pod)
		if !ok {
			return item, nil
		}
		meta := nameOnly(&pod.ObjectMeta)
		meta.Labels = map[string]string{
			label:                          pod.Labels[label],
			appsv1.StatefulSetPodNameLabel: pod.Labels[appsv1.StatefulSetPodNameLabel],
		}
		return &corev1.Pod{ObjectMeta: meta}, nil
	}
}
