package member

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// PodReady reports whether Kubernetes counts a pod towards a budget.
func PodReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && PodCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// drainTaints are what Karpenter, before and from 1.0, and cluster-autoscaler put on a node in place of a cordon.
var drainTaints = []string{"karpenter.sh/disruption", "karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler"}

// DrainTaint reports whether a taint announces a drain, by an autoscaler or by the update of an EKS node group.
func DrainTaint(taint corev1.Taint) bool {
	return slices.Contains(drainTaints, taint.Key) ||
		(taint.Key == "eks.amazonaws.com/nodegroup" && taint.Value == "unschedulable")
}

// NodeCordoned reports whether a node is cordoned, or tainted for a drain.
func NodeCordoned(node *corev1.Node) bool {
	return node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, DrainTaint)
}

// PodCondition is a pod's condition of the given type, or the zero value.
func PodCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// ContainerStatus is the status of a pod's container, or the zero value.
func ContainerStatus(pod *corev1.Pod, name string) corev1.ContainerStatus {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == name {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// NodeReady reports whether a node's kubelet is in touch and working.
func NodeReady(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}

// MountedClaims names the claims among a pod's volumes.
func MountedClaims(volumes []corev1.Volume) (claims []string) {
	for _, volume := range volumes {
		if volume.PersistentVolumeClaim != nil {
			claims = append(claims, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return claims
}

// Left reports whether a claim's member has left the system.
func Left(claim *corev1.PersistentVolumeClaim) bool {
	return v1alpha1.Asked(&claim.ObjectMeta, v1alpha1.AnnotationLeft)
}

// Bound reports whether a claim has been given a volume.
func Bound(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Status.Phase == corev1.ClaimBound || claim.Spec.VolumeName != ""
}

// Terminating reports whether a claim is being deleted.
func Terminating(claim *corev1.PersistentVolumeClaim) bool { return claim.DeletionTimestamp != nil }
