package apiserver

import (
	"cmp"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// Edit is a StatefulSet as it is applied over an earlier one.
type Edit struct {
	Old, New *appsv1.StatefulSet
	// Live is set if Old is from a cluster. It then also has what was set by hand, which an apply leaves alone.
	Live bool
}

// Refusals lists the immutable fields that the edit changes.
func (e Edit) Refusals() (errs field.ErrorList) {
	was, now := &e.Old.Spec, &e.New.Spec
	errs = append(errs, unchanged(spec.Child("selector"), was.Selector, now.Selector)...)
	errs = append(errs, unchanged(spec.Child("serviceName"), was.ServiceName, now.ServiceName)...)
	if !e.mayKeepPolicy() {
		errs = append(errs, unchanged(spec.Child("podManagementPolicy"), policyOf(was), policyOf(now))...)
	}
	claims := spec.Child("volumeClaimTemplates")
	if renamed := unchanged(claims, claimNames(was), claimNames(now)); renamed != nil {
		return append(errs, renamed...)
	}
	for i := range now.VolumeClaimTemplates {
		errs = append(errs, unchangedClaim(claims.Index(i), &was.VolumeClaimTemplates[i], &now.VolumeClaimTemplates[i])...)
	}
	return errs
}

// Doubts lists what may be refused, depending on the version of Kubernetes or on who has set a field.
func (e Edit) Doubts() (doubts []string) {
	was, now := &e.Old.Spec, &e.New.Spec
	if e.mayKeepPolicy() && policyOf(was) != policyOf(now) {
		doubts = append(doubts,
			"spec.podManagementPolicy is left out, and Kubernetes refuses that if the same tool has set it before; "+
				"write "+string(was.PodManagementPolicy))
	}
	const defaultHistory = 10
	if ptr.Deref(was.RevisionHistoryLimit, defaultHistory) != ptr.Deref(now.RevisionHistoryLimit, defaultHistory) {
		doubts = append(doubts, "spec.revisionHistoryLimit changes, which older versions of Kubernetes, such as 1.31, refuse")
	}
	// With no type, the API server adds a rollingUpdate of its own.
	mayHaveDefault := was.UpdateStrategy.Type == "" || (e.Live && was.UpdateStrategy.RollingUpdate != nil)
	if mayHaveDefault && now.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		doubts = append(doubts,
			"Kubernetes refuses OnDelete while the StatefulSet keeps its spec.updateStrategy.rollingUpdate; "+
				"make sure that the file sets that to null")
	}
	return doubts
}

func (e Edit) mayKeepPolicy() bool { return e.Live && e.New.Spec.PodManagementPolicy == "" }

func policyOf(s *appsv1.StatefulSetSpec) appsv1.PodManagementPolicyType {
	return cmp.Or(s.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
}

func claimNames(s *appsv1.StatefulSetSpec) []string {
	names := []string{}
	for _, claim := range s.VolumeClaimTemplates {
		names = append(names, claim.Name)
	}
	return names
}

// unchangedClaim names the fields that people change, and lays any other difference at the template as a whole.
func unchangedClaim(at *field.Path, was, now *corev1.PersistentVolumeClaim) (errs field.ErrorList) {
	was = asStored(was)
	now = asStored(now)
	metadata := at.Child("metadata")
	own := at.Child("spec")
	errs = append(errs, unchanged(metadata.Child("labels"), was.Labels, now.Labels)...)
	errs = append(errs, unchanged(metadata.Child("annotations"), was.Annotations, now.Annotations)...)
	errs = append(errs, unchanged(own.Child("accessModes"), was.Spec.AccessModes, now.Spec.AccessModes)...)
	errs = append(errs, unchanged(own.Child("storageClassName"), was.Spec.StorageClassName, now.Spec.StorageClassName)...)
	size := own.Child("resources", "requests", "storage")
	for _, err := range unchanged(size, was.Spec.Resources.Requests.Storage(), now.Spec.Resources.Requests.Storage()) {
		err.Detail += "; to have larger volumes, edit each member's claim"
		errs = append(errs, err)
	}
	if len(errs) > 0 {
		return errs
	}
	return append(unchanged(metadata, was.ObjectMeta, now.ObjectMeta), unchanged(own, was.Spec, now.Spec)...)
}

func asStored(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	claim = claim.DeepCopy()
	claim.Spec.VolumeMode = cmp.Or(claim.Spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
	return claim
}

func unchanged[T any](at *field.Path, was, now T) field.ErrorList {
	if equality.Semantic.DeepEqual(was, now) {
		return nil
	}
	from, _ := json.Marshal(was) // API types always encode.
	to, _ := json.Marshal(now)
	return field.ErrorList{field.Forbidden(at, fmt.Sprintf("it is immutable, and would change from %s to %s", from, to))}
}
