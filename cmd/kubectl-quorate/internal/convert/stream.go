package convert

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/manifest"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/selection"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/render"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
)

// conversion is the work on one stream.
type conversion struct {
	converted sets.Set[string]
	// members has each set by the labels of its first member, and workloads each other object by those of its pods.
	members   selection.Index[*v1alpha1.QuorumSet]
	workloads selection.Index[*manifest.Object]
	notes     []string
	errs      []error
}

// Stream converts the named StatefulSets, or with no name all, and drops the budgets that
// the sets' own replace. The notes say what a user has to know of that.
func Stream(stream *manifest.Stream, profile string, only ...string) (notes []string, err error) {
	c := &conversion{converted: sets.New[string]()}
	var others []*manifest.Object
	for _, object := range stream.Objects() {
		chosen := len(only) == 0 || slices.Contains(only, object.GetName())
		kind := object.GroupVersionKind()
		switch {
		case chosen && kind == StatefulSetKind:
			c.convert(object, profile)
		case chosen && kind.GroupKind() == StatefulSetKind.GroupKind():
			c.fail(object,
				fmt.Errorf("apiVersion: %s has other defaults and is no longer served; move it to apps/v1", object.GetAPIVersion()))
		default:
			others = append(others, object)
			if podLabels, has, _ := unstructured.NestedStringMap(object.Object, "spec", "template", "metadata", "labels"); has {
				c.workloads.Add(object, podLabels)
			}
		}
	}
	if len(c.converted) == 0 {
		c.notes = append(c.notes, "there is no StatefulSet to convert")
	}
	for _, object := range others {
		c.noteReferences(object)
		if object.GroupVersionKind().Group == policyv1.GroupName && object.GetKind() == "PodDisruptionBudget" {
			c.dropIfReplaced(object)
		}
	}
	return c.notes, errors.Join(c.errs...)
}

func (c *conversion) fail(object *manifest.Object, errs ...error) (failed bool) {
	for _, err := range errs {
		if err != nil {
			c.errs = append(c.errs, fmt.Errorf("%s: %w", object, err))
			failed = true
		}
	}
	return failed
}

func (c *conversion) note(object *manifest.Object, format string, args ...any) {
	c.notes = append(c.notes, object.String()+": "+fmt.Sprintf(format, args...))
}

func (c *conversion) convert(object *manifest.Object, profile string) {
	from, errs := manifest.Decode[appsv1.StatefulSet](object)
	if c.fail(object, errs...) {
		return
	}
	note, err := inPlace(object.Edit(), from, profile)
	if c.fail(object, err) {
		return
	}
	if note != "" {
		c.note(object, "%s", note)
	}
	set, errs := manifest.Decode[v1alpha1.QuorumSet](object)
	if c.fail(object, errs...) {
		return
	}
	c.converted.Insert(set.Name)
	c.members.Add(set, labels.Merge(set.Spec.Template.Labels, render.Identity(set, set.Spec.FirstOrdinal(), "")))
	for _, err := range validation.Validate(set) {
		c.note(object, "it is not valid as it stands: %v", err)
	}
}

// Together reports whether two objects may be in one namespace. One that names none may be in any.
func Together(a, b metav1.Object) bool {
	return a.GetNamespace() == b.GetNamespace() || a.GetNamespace() == "" || b.GetNamespace() == ""
}

func (c *conversion) dropIfReplaced(object *manifest.Object) {
	budget, errs := manifest.Decode[policyv1.PodDisruptionBudget](object)
	if budget == nil {
		c.fail(object, errs...)
		return
	}
	selected := c.members.Selected(budget.Spec.Selector)
	i := slices.IndexFunc(selected, func(set *v1alpha1.QuorumSet) bool { return Together(set, budget) })
	if i < 0 {
		return
	}
	set := selected[i].Name
	for _, other := range c.workloads.Selected(budget.Spec.Selector) {
		if Together(other, budget) {
			c.note(object, "kept, because it also protects %s %s; %s then makes no budget of its own",
				other.GetKind(), other.GetName(), set)
			return
		}
	}
	c.note(object, "dropped, because it selects the members of %s, which gets a budget of its own", set)
	object.Drop()
}

// noteReferences points out autoscalers, whose target no longer exists.
func (c *conversion) noteReferences(object *manifest.Object) {
	for _, name := range []string{"scaleTargetRef", "targetRef"} {
		target, _, _ := unstructured.NestedStringMap(object.Object, "spec", name)
		if target["kind"] == StatefulSetKind.Kind && c.converted.Has(target["name"]) {
			c.note(object, "spec.%s still names a StatefulSet; point it at the QuorumSet", name)
		}
	}
}

// Stored converts one StatefulSet in manifests that a tool has stored as what it last applied. It
// returns them unchanged if they have none of that name. The profile is that of the set which has the pods now.
func Stored(text, name, profile string) (string, error) {
	return rewrite(text, StatefulSetKind.Kind, name, func(stream *manifest.Stream, object *manifest.Object) error {
		_, err := Stream(stream, flagFor(profile, object), name)
		return err
	})
}

// flagFor is the value of --profile with which a StatefulSet converts to a set of the given profile.
func flagFor(profile string, object *manifest.Object) string {
	if from, _ := manifest.Decode[appsv1.StatefulSet](object); from != nil {
		if set, err := QuorumSet(from, ""); err == nil && set.Spec.Profile == profile {
			return ""
		}
	}
	return cmp.Or(profile, NoProfile)
}

// StoredBack is the reverse of Stored. A budget that was dropped stays so.
func StoredBack(text, name string) (string, error) {
	return rewrite(text, v1alpha1.QuorumSetKind.Kind, name, func(_ *manifest.Stream, object *manifest.Object) error {
		spec, _ := object.Edit().Object["spec"].(map[string]any)
		maps.DeleteFunc(spec, func(key string, _ any) bool { return slices.Contains(ownFields, key) })
		object.SetGroupVersionKind(StatefulSetKind)
		return nil
	})
}

func rewrite(text, kind, name string, change func(*manifest.Stream, *manifest.Object) error) (string, error) {
	stream := &manifest.Stream{}
	if err := stream.Read(strings.NewReader(text), "the stored manifest"); err != nil {
		return "", err
	}
	i := slices.IndexFunc(stream.Objects(), func(object *manifest.Object) bool {
		return object.GetKind() == kind && object.GetName() == name
	})
	if i < 0 {
		return text, nil
	}
	if err := change(stream, stream.Objects()[i]); err != nil {
		return "", err
	}
	var out strings.Builder
	err := stream.Write(&out)
	return out.String(), err
}
