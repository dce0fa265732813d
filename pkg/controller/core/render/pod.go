// Package render builds a set's pods, claims and Service, with the names and labels that a StatefulSet would give them.
package render

import (
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/revision"
)

// Template is what a revision makes of a pod in one domain, short of the member's identity.
// Two revisions are compared by their templates.
func Template(set string, inputs *revision.Inputs, layout placement.Layout, domain string) *corev1.PodTemplateSpec {
	template := inputs.Template.DeepCopy()
	layout.Constrain(template, set, domain)
	applyProfile(template, inputs)
	return template
}

// Pod is a member's pod.
func Pod(
	set *v1alpha1.QuorumSet, rev *revision.Revision, layout placement.Layout, ordinal int, domain string,
) *corev1.Pod {
	template := Template(set.Name, &rev.Inputs, layout, domain)
	pod := &corev1.Pod{ObjectMeta: set.ChildMeta(set.MemberName(ordinal)), Spec: template.Spec}
	pod.GenerateName = set.Name + "-"
	pod.Annotations = template.Annotations
	pod.Finalizers = template.Finalizers
	pod.Labels = labels.Merge(template.Labels, Identity(set, ordinal, domain))
	maps.Copy(pod.Labels, labels.Set{v1alpha1.LabelRevision: rev.Name, appsv1.ControllerRevisionHashLabelKey: rev.Name})
	pod.Spec.Hostname = pod.Name
	pod.Spec.Subdomain = set.Spec.ServiceName
	pod.Spec.Volumes = volumes(set, ordinal, pod.Spec.Volumes)
	return pod
}

// StatefulSetPod is the pod that a StatefulSet would make. Its owner does not block
// a deletion, since only whoever may change the StatefulSet may ask for that.
func StatefulSetPod(owner *appsv1.StatefulSet, rev *revision.Revision, ordinal int) *corev1.Pod {
	set := &v1alpha1.QuorumSet{ObjectMeta: owner.ObjectMeta}
	set.Spec.VolumeClaimTemplates = owner.Spec.VolumeClaimTemplates
	template := rev.Template.DeepCopy()
	pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: set.MemberName(ordinal), GenerateName: owner.Name + "-", Namespace: owner.Namespace,
		Annotations: template.Annotations, Finalizers: template.Finalizers,
	}}
	pod.OwnerReferences = []metav1.OwnerReference{
		*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind("StatefulSet")),
	}
	pod.OwnerReferences[0].BlockOwnerDeletion = nil
	pod.Labels = labels.Merge(template.Labels, labels.Set{
		appsv1.StatefulSetPodNameLabel:        pod.Name,
		appsv1.PodIndexLabel:                  strconv.Itoa(ordinal),
		appsv1.ControllerRevisionHashLabelKey: rev.Name,
	})
	pod.Spec.Hostname = pod.Name
	pod.Spec.Subdomain = owner.Spec.ServiceName
	pod.Spec.Volumes = volumes(set, ordinal, pod.Spec.Volumes)
	return pod
}

// Identity is the labels that a member's pod has whatever its revision.
func Identity(set *v1alpha1.QuorumSet, ordinal int, domain string) labels.Set {
	identity := labels.Set{
		v1alpha1.LabelSet:              set.Name,
		appsv1.StatefulSetPodNameLabel: set.MemberName(ordinal),
		appsv1.PodIndexLabel:           strconv.Itoa(ordinal),
	}
	if set.Spec.ServiceName != "" {
		identity[v1alpha1.LabelService] = set.Spec.ServiceName
	}
	if domain != "" {
		identity[v1alpha1.LabelDomain] = domain
	}
	return identity
}

// volumes puts the member's claims first, in place of template volumes of the same name.
func volumes(set *v1alpha1.QuorumSet, ordinal int, own []corev1.Volume) []corev1.Volume {
	var claimed []corev1.Volume
	for _, template := range set.Spec.VolumeClaimTemplates {
		claimed = append(claimed, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: set.ClaimName(template.Name, ordinal)},
		}})
		own = slices.DeleteFunc(own, func(v corev1.Volume) bool { return v.Name == template.Name })
	}
	return append(claimed, own...)
}
