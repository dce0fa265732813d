package render

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/metadata"
)

// Claim is a member's claim from one template.
func Claim(set *v1alpha1.QuorumSet, template *corev1.PersistentVolumeClaim, ordinal int) *corev1.PersistentVolumeClaim {
	template = template.DeepCopy()
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Name:            set.ClaimName(template.Name, ordinal),
			Namespace:       set.Namespace,
			Labels:          labels.Merge(template.Labels, set.Spec.Selector.MatchLabels),
			Annotations:     template.Annotations,
			Finalizers:      template.Finalizers,
			OwnerReferences: ClaimOwners(set, nil),
		},
		Spec: template.Spec,
	}
	metadata.Follow(claim, template, set.Spec.Selector.MatchLabels)
	KeepFromPruning(&claim.ObjectMeta)
	if set.Spec.Rotation.Storage != "" {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, v1alpha1.AnnotationStorage, StorageOf(template))
	}
	return claim
}

// StorageOf is the value of [v1alpha1.AnnotationStorage] for a template.
func StorageOf(template *corev1.PersistentVolumeClaim) string {
	return template.Spec.Resources.Requests.Storage().String() + "/" + ptr.Deref(template.Spec.StorageClassName, "")
}

// ClaimOwners is a claim's owners under the set's retention policy. Neither the member's pod
// nor an earlier set of this name stays among them: deleting those must not delete the data.
func ClaimOwners(set *v1alpha1.QuorumSet, current []metav1.OwnerReference) []metav1.OwnerReference {
	owners := slices.DeleteFunc(slices.Clone(current), func(owner metav1.OwnerReference) bool {
		prefix, _, _ := v1alpha1.SplitOrdinal(owner.Name)
		return (owner.Kind == "Pod" && prefix == set.Name) ||
			(owner.Kind == v1alpha1.QuorumSetKind.Kind && owner.Name == set.Name)
	})
	if set.Spec.Retention().WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType && len(owners) == 0 {
		return set.ChildMeta("").OwnerReferences
	}
	return owners
}

// ArgoSyncOptions is the annotation by which Argo CD is told not to prune an object.
const ArgoSyncOptions = "argocd.argoproj.io/sync-options"

const argoCompareOptions = "argocd.argoproj.io/compare-options"

// tracked reports whether Argo CD may take an object that has no owner for part of an application.
func tracked(object *metav1.ObjectMeta) bool {
	return metav1.HasLabel(*object, "app.kubernetes.io/instance") ||
		metav1.HasLabel(*object, "argocd.argoproj.io/instance")
}

// Prunable reports whether Argo CD may delete an object because it is not in Git. It knows a StatefulSet's
// claims by their names, and does not know a set's. Options that a user has given are left to the user.
func Prunable(object *metav1.ObjectMeta) bool {
	return tracked(object) && !metav1.HasAnnotation(*object, ArgoSyncOptions)
}

// KeepFromPruning has Argo CD leave a prunable object alone, also when its application is deleted.
func KeepFromPruning(object *metav1.ObjectMeta) {
	if !Prunable(object) {
		return
	}
	metav1.SetMetaDataAnnotation(object, ArgoSyncOptions, "Prune=false,Delete=false")
	if !metav1.HasAnnotation(*object, argoCompareOptions) {
		metav1.SetMetaDataAnnotation(object, argoCompareOptions, "IgnoreExtraneous")
	}
}
