package main

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/apiserver"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// modeRefused is the mode of a change that Kubernetes will not store.
const modeRefused v1alpha1.Action = "Refused"

// refusal is one reason for which Kubernetes will refuse an object of the files.
type refusal struct {
	// object is its kind and its name.
	object string
	*field.Error
}

func (r refusal) String() string {
	return fmt.Sprintf("Kubernetes will refuse %s: %s", r.object, r.Error)
}

// admission is what Kubernetes will make of some StatefulSets.
type admission struct {
	// old has the StatefulSets from before, and accepted those of the files that will be stored.
	old, accepted []*appsv1.StatefulSet
	refusals      []refusal
	// doubts are about edits that are taken to be accepted.
	doubts []string
}

// admit judges StatefulSets as they are applied over the old ones, which may be from a cluster.
func admit(old, applied []*appsv1.StatefulSet, live bool) admission {
	a := admission{old: old}
	for _, set := range applied {
		object := "StatefulSet " + set.Name
		errs := apiserver.ValidateStatefulSet(set)
		if i := slices.IndexFunc(old, func(was *appsv1.StatefulSet) bool { return was.Name == set.Name }); i >= 0 {
			change := apiserver.Edit{Old: old[i], New: set, Live: live}
			errs = append(errs, change.Refusals()...)
			for _, doubt := range change.Doubts() {
				a.doubts = append(a.doubts, object+": "+doubt)
			}
		}
		for _, err := range errs {
			a.refusals = append(a.refusals, refusal{object, err})
		}
		if len(errs) == 0 {
			a.accepted = append(a.accepted, set)
		}
	}
	return a
}

// statefulSetsBefore lists the StatefulSets of a guard before the files are applied. A set has none.
func (e *edit) statefulSetsBefore(ctx context.Context, r resource) (found []*appsv1.StatefulSet, _ error) {
	if e.from != "" {
		found, err := statefulSetsIn(e.baselines, r)
		if err != nil {
			return nil, unreadableError{err}
		}
		return found, nil
	}
	n, err := e.namespaceOf(r)
	if err != nil {
		return nil, err
	}
	for _, name := range r.statefulSets() {
		set, err := n.GetStatefulSet(ctx, name)
		if err != nil {
			return nil, err
		}
		if set != nil {
			found = append(found, set)
		}
	}
	return found, nil
}

// refuse shows a refusal among the changes, and as the reason for which the files will not take effect.
func (p *planned) refuse(r refusal) {
	p.Changes = append(p.Changes, v1alpha1.Change{Path: r.object + ": " + r.Field, Mode: modeRefused})
	p.Refused = append(p.Refused, r.String())
	p.Blocked = "Kubernetes stores no part of an object that it refuses"
}
