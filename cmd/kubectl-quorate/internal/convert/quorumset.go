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
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/manifest"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// StatefulSetKind is the one kind that converts.
var StatefulSetKind = appsv1.SchemeGroupVersion.WithKind("StatefulSet")

// ownFields are those of a QuorumSet's spec that a StatefulSet's lacks.
var ownFields = []string{
	"profile", "version", "settings", "resourcePolicy", "disruption", "placement", "rotation", "membership", "tasks",
}

// serverFields are those of an object's metadata that belong to one stored copy.
var serverFields = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink",
	"deletionTimestamp", "deletionGracePeriodSeconds",
}

// QuorumSet is the set that a StatefulSet converts to.
func QuorumSet(from *appsv1.StatefulSet, profile string) (*v1alpha1.QuorumSet, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(from)
	if err != nil {
		return nil, err
	}
	if _, err := inPlace(&unstructured.Unstructured{Object: fields}, from, profile); err != nil {
		return nil, err
	}
	set, errs := manifest.DecodeFields[v1alpha1.QuorumSet](fields, nil)
	return set, errors.Join(errs...)
}

// Before is what a StatefulSet amounts to for the set that takes over its pods.
func Before(set *v1alpha1.QuorumSet, like *appsv1.StatefulSet) *v1alpha1.QuorumSet {
	set = revision.Inherited(set, &like.Spec.Template)
	spec := &set.Spec
	from := &like.Spec
	spec.Replicas = from.Replicas
	spec.Ordinals = from.Ordinals
	spec.Selector = from.Selector
	spec.ServiceName = from.ServiceName
	spec.VolumeClaimTemplates = from.VolumeClaimTemplates
	set.Status = v1alpha1.QuorumSetStatus{}
	return set
}

// inPlace converts the fields of a StatefulSet. The note, if any, says what profile it chose.
func inPlace(object *unstructured.Unstructured, from *appsv1.StatefulSet, profile string) (note string, _ error) {
	spec, _ := object.Object["spec"].(map[string]any)
	if spec == nil {
		return "", field.Required(field.NewPath("spec"), "a StatefulSet needs one")
	}
	own, given, err := readAnnotation(from.Annotations[v1alpha1.AnnotationSpec])
	if err != nil {
		return "", err
	}
	note = own.choose(given, profile, from)
	maps.Copy(spec, own)
	object.SetGroupVersionKind(v1alpha1.QuorumSetKind)
	delete(object.Object, "status")
	for _, name := range serverFields {
		unstructured.RemoveNestedField(object.Object, "metadata", name)
	}
	metadata, _ := object.Object["metadata"].(map[string]any)
	if annotations, _ := metadata["annotations"].(map[string]any); len(annotations) > 0 {
		delete(annotations, corev1.LastAppliedConfigAnnotation)
		delete(annotations, v1alpha1.AnnotationSpec)
		if len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
	return note, nil
}

// readAnnotation gives the fields of quorate.dev/spec, both as they were written and decoded.
func readAnnotation(annotation string) (ownSpec, *v1alpha1.QuorumSetSpec, error) {
	path := field.NewPath("metadata", "annotations").Key(v1alpha1.AnnotationSpec)
	given, err := manifest.ParseFields(annotation)
	if err != nil {
		return nil, nil, field.Invalid(path, annotation, "write fields as YAML, such as {profile: etcd}: "+err.Error())
	}
	spec, errs := manifest.DecodeFields[v1alpha1.QuorumSetSpec](given, path)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if len(errs) == 0 && !slices.Contains(ownFields, key) {
			errs = append(errs, field.Forbidden(path.Child(key), "a StatefulSet has this field itself; set it there"))
		}
	}
	if len(errs) > 0 {
		return nil, nil, errors.Join(errs...)
	}
	own := ownSpec{}
	maps.Copy(own, given)
	return own, spec, CheckProfile(spec.Profile)
}

// NoProfile is given as a profile to keep a system that is recognised from getting its own.
const NoProfile = "none"

// CheckProfile accepts a known profile, or none.
func CheckProfile(profile string) error {
	if profile == "" || slices.Contains(profiles.Names(), profile) {
		return nil
	}
	return fmt.Errorf("there is no profile %q; use one of %s", profile, strings.Join(profiles.Names(), ", "))
}

// ownSpec is the fields that a StatefulSet gains.
type ownSpec map[string]any

// fill sets a field that the annotation has left out.
func (own ownSpec) fill(value string, path ...string) {
	if section, present := own[path[0]]; present && section == nil {
		delete(own, path[0])
	}
	if given, _, _ := unstructured.NestedString(own, path...); given == "" {
		_ = unstructured.SetNestedField(own, value, path...) // The annotation has decoded, so its sections are mappings.
	}
}

// choose gives the set its profile: the annotation's, else the flag's, else that of the
// system which the StatefulSet runs. It returns what the user has to know of that choice.
func (own ownSpec) choose(given *v1alpha1.QuorumSetSpec, flag string, from *appsv1.StatefulSet) (note string) {
	_, named := own["profile"]
	id := systems.Examine(from, nil).Identity
	switch {
	case given.Profile != "":
		return ""
	case flag != "" && flag != NoProfile:
		own["profile"] = flag
		return ""
	case named || flag == NoProfile:
		id = system.Identity{}
	}
	delete(own, "profile")
	obstacle := driverObstacle(id, given, from)
	if id.Profile != "" && obstacle == "" {
		return own.recognised(id, given, from)
	}
	if given.Disruption.Policy == "" {
		own.withNoProfile(id, from)
	}
	if obstacle == "" {
		return ""
	}
	return fmt.Sprintf("it looks like %s, and gets no profile, because %s; name the profile and its spec.membership in the annotation %s",
		id, obstacle, v1alpha1.AnnotationSpec)
}

// withNoProfile counts votes where the system is known to have them. Any other spares one member, and blocks no drain.
func (own ownSpec) withNoProfile(id system.Identity, from *appsv1.StatefulSet) {
	if id.Replication == system.Majority && !id.AnySize && sizeOf(from) > 1 {
		own.fill(string(v1alpha1.PolicyQuorum), "disruption", "policy")
		return
	}
	own.fill(string(v1alpha1.PolicyOneAtATime), "disruption", "policy")
	own.fill(string(v1alpha1.NoneSpareAllow), "disruption", "whenNoneSpare")
}

// recognised applies a profile that nobody asked for, short of what would restart a member or refuse the set.
func (own ownSpec) recognised(
	id system.Identity, given *v1alpha1.QuorumSetSpec, from *appsv1.StatefulSet,
) (note string) {
	profile := profiles.Of(id.Profile)
	own["profile"] = id.Profile
	if hosts := profiles.Of("").Hosts; profile.Hosts != hosts {
		own.fill(string(hosts), "placement", "hosts")
	}
	if profile.ResourcePolicy != "" {
		own.fill(string(v1alpha1.ResourcesAny), "resourcePolicy")
	}
	if profile.Policy == v1alpha1.PolicyQuorum && id.Replication != system.Majority {
		own.fill(string(v1alpha1.PolicyOneAtATime), "disruption", "policy")
	}
	if sizeOf(from) == 1 && profile.WhenNoneSpare == v1alpha1.NoneSpareBlock {
		own.fill(string(v1alpha1.NoneSpareAllow), "disruption", "whenNoneSpare")
	}
	note = fmt.Sprintf("it looks like %s, so it gets the profile %s; --profile %s leaves that out",
		id, id.Profile, NoProfile)
	if profile.Driver.HasDriver() && !given.Membership.HasDriver() {
		note += ". Check its driver with kubectl quorate probe, and give it a credentialsSecret if the members ask for a password"
	}
	return note
}

// driverObstacle says why the driver of a system's profile would reach no member,
// and so block every drain, or returns "".
func driverObstacle(id system.Identity, given *v1alpha1.QuorumSetSpec, from *appsv1.StatefulSet) string {
	profile := profiles.Of(id.Profile)
	switch {
	case !profile.Driver.HasDriver() || given.Membership.HasDriver():
		return ""
	case systems.Examine(from, nil).ServesTLS():
		return "the members use TLS, and the driver needs their certificate"
	case from.Spec.ServiceName == "":
		return "the driver needs a serviceName"
	case sizeOf(from) == 1:
		return profile.NotAlone
	}
	return ""
}

func sizeOf(set *appsv1.StatefulSet) int32 { return ptr.Deref(set.Spec.Replicas, 1) }
