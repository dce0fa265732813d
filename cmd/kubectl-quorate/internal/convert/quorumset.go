// Package convert turns StatefulSets into QuorumSets, and back.
package convert

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/manifest"
	"quorate.dev/quorate/pkg/apis/quorate/profiles"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/revision"
)

// StatefulSetKind is the one kind that converts.
var StatefulSetKind = appsv1.SchemeGroupVersion.WithKind("StatefulSet")

// ownFields are those of a QuorumSet's spec that a StatefulSet's lacks.
var ownFields = []string{"profile", "version", "settings", "resourcePolicy", "disruption", "placement", "rotation", "membership", "tasks"}

// serverFields are those of an object's metadata that belong to one stored copy.
var serverFields = []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink", "deletionTimestamp", "deletionGracePeriodSeconds"}

// CheckProfile accepts a known profile, or none.
func CheckProfile(profile string) error {
	if profile == "" || slices.Contains(profiles.Names(), profile) {
		return nil
	}
	return fmt.Errorf("there is no profile %q; use one of %s", profile, strings.Join(profiles.Names(), ", "))
}

// QuorumSet is the set that a StatefulSet converts to.
func QuorumSet(from *appsv1.StatefulSet, profile string) (*v1alpha1.QuorumSet, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(from)
	if err != nil {
		return nil, err
	}
	if err := inPlace(&unstructured.Unstructured{Object: fields}, profile); err != nil {
		return nil, err
	}
	set, errs := manifest.DecodeFields[v1alpha1.QuorumSet](fields, nil)
	return set, errors.Join(errs...)
}

// Before is what a StatefulSet amounts to for the set that takes over its pods.
func Before(set *v1alpha1.QuorumSet, like *appsv1.StatefulSet) *v1alpha1.QuorumSet {
	set = revision.Inherited(set, &like.Spec.Template)
	spec, from := &set.Spec, &like.Spec
	spec.Replicas, spec.Ordinals, spec.Selector, spec.ServiceName = from.Replicas, from.Ordinals, from.Selector, from.ServiceName
	spec.VolumeClaimTemplates, set.Status = from.VolumeClaimTemplates, v1alpha1.QuorumSetStatus{}
	return set
}

// inPlace converts a StatefulSet that is known to decode.
func inPlace(object *unstructured.Unstructured, profile string) error {
	spec, _ := object.Object["spec"].(map[string]any)
	if spec == nil {
		return field.Required(field.NewPath("spec"), "a StatefulSet needs one")
	}
	annotation, _, _ := unstructured.NestedString(object.Object, "metadata", "annotations", v1alpha1.AnnotationSpec)
	own, err := ownSpec(annotation, profile)
	if err != nil {
		return err
	}
	maps.Copy(spec, own)
	object.SetGroupVersionKind(v1alpha1.QuorumSetKind)
	delete(object.Object, "status")
	for _, name := range serverFields {
		unstructured.RemoveNestedField(object.Object, "metadata", name)
	}
	metadata, _ := object.Object["metadata"].(map[string]any)
	if annotations, _ := metadata["annotations"].(map[string]any); len(annotations) > 0 {
		delete(annotations, corev1.LastAppliedConfigAnnotation)
		if delete(annotations, v1alpha1.AnnotationSpec); len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
	return nil
}

// ownSpec is the fields that a StatefulSet gains. Its annotation wins over the profile.
func ownSpec(annotation, profile string) (map[string]any, error) {
	path := field.NewPath("metadata", "annotations").Key(v1alpha1.AnnotationSpec)
	var given map[string]any
	if err := utilyaml.Unmarshal([]byte(annotation), &given); err != nil {
		return nil, field.Invalid(path, annotation, "write fields as YAML, such as {profile: etcd}: "+err.Error())
	}
	spec, errs := manifest.DecodeFields[v1alpha1.QuorumSetSpec](given, path)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if len(errs) == 0 && !slices.Contains(ownFields, key) {
			errs = append(errs, field.Forbidden(path.Child(key), "a StatefulSet has this field itself; set it there"))
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	own := map[string]any{}
	maps.Copy(own, given)
	switch {
	case spec.Profile != "":
	case profile != "":
		own["profile"] = profile
	case spec.Disruption.Policy == "":
		// An unknown system may not vote, so it spares one member and blocks no drain.
		disruption := map[string]any{"policy": string(v1alpha1.PolicyOneAtATime), "whenNoneSpare": string(v1alpha1.NoneSpareAllow)}
		if spec.Disruption.WhenNoneSpare != "" {
			disruption["whenNoneSpare"] = string(spec.Disruption.WhenNoneSpare)
		}
		own["disruption"] = disruption
	}
	return own, CheckProfile(spec.Profile)
}
