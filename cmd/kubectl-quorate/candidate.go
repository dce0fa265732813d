package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/convert"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/manifest"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// candidate is a set or a guard that an object in a file is, or would change.
type candidate struct {
	*manifest.Object
	// resource is nil if the object does not decode.
	resource resource
	errs     []error
	// admission is that of a guard's StatefulSets, once it has been previewed.
	admission admission
}

func candidateOf(object *manifest.Object) (c candidate, ours bool) {
	c.Object = object
	kind := object.GroupVersionKind()
	want := v1alpha1.QuorumSetKind
	if strings.EqualFold(kind.Kind, v1alpha1.QuorumGuardKind.Kind) {
		want = v1alpha1.QuorumGuardKind
	}
	switch {
	case kind == v1alpha1.QuorumSetKind:
		var set *v1alpha1.QuorumSet
		set, c.errs = manifest.Decode[v1alpha1.QuorumSet](object)
		if set != nil {
			c.resource = quorumSet{set}
		}
	case kind == v1alpha1.QuorumGuardKind:
		var guard *v1alpha1.QuorumGuard
		guard, c.errs = manifest.Decode[v1alpha1.QuorumGuard](object)
		if guard != nil {
			c.resource = quorumGuard{guard}
		}
	case kind.Group == want.Group || strings.EqualFold(kind.Kind, want.Kind):
		c.errs = []error{fmt.Errorf("there is no kind %s in %s; write apiVersion: %s and kind: %s",
			kind.Kind, object.GetAPIVersion(), want.GroupVersion(), want.Kind)}
	default:
		return c, false
	}
	return c, true
}

func candidatesIn(stream *manifest.Stream) (found []candidate) {
	for _, object := range stream.Objects() {
		if c, ours := candidateOf(object); ours {
			found = append(found, c)
		}
	}
	return found
}

func isStatefulSet(object *manifest.Object) bool {
	return object.GroupVersionKind() == convert.StatefulSetKind
}

func noCandidate(stream *manifest.Stream, names []string) error {
	hint := ""
	if slices.ContainsFunc(stream.Objects(), isStatefulSet) {
		hint = "; kubectl quorate convert makes one from a StatefulSet, and kubectl quorate guard protects one as it is"
	}
	return unreadableError{
		fmt.Errorf("there is no QuorumSet in %s, and no QuorumGuard%s", strings.Join(names, ", "), hint),
	}
}

func (c *candidate) note(errs field.ErrorList) {
	for _, err := range errs {
		c.errs = append(c.errs, err)
	}
}

// check validates the candidate as a new object, and returns all its errors.
func (c *candidate) check() error {
	if c.resource != nil {
		c.note(c.resource.validate())
	}
	return errors.Join(c.errs...)
}
