package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/convert"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/manifest"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/restarton"
	"quorate.dev/quorate/pkg/controller/core/rotation"
	"quorate.dev/quorate/pkg/controller/system/podconfig"
)

// refOf is the zero reference for an object of another kind.
func refOf(object *manifest.Object) restarton.ConfigRef {
	kind := podconfig.Kind(object.GetKind())
	if object.GetAPIVersion() == "v1" && (kind == restarton.ConfigMap || kind == restarton.Secret) {
		return restarton.ConfigRef{Kind: kind, Name: object.GetName()}
	}
	return restarton.ConfigRef{}
}

// podSpecs has the pod spec of a set, or of each of a guard's StatefulSets, by the name of that owner.
type podSpecs map[string]*corev1.PodSpec

// podSpecsOf takes a guard's StatefulSets, of which the later counts where two have one name.
func podSpecsOf(r resource, statefulSets []*appsv1.StatefulSet) podSpecs {
	specs := podSpecs{}
	if len(r.statefulSets()) == 0 {
		specs[r.GetName()] = &r.AsSet().Spec.Template.Spec
	}
	for _, set := range statefulSets {
		specs[set.Name] = &set.Spec.Template.Spec
	}
	return specs
}

// refsOf lists, once each, the objects that a set or a guard restarts on, and those that its pods are given.
func refsOf(r resource, specs podSpecs) []restarton.ConfigRef {
	refs := restarton.ConfigRefs(&r.AsSet().Spec)
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		for _, use := range podconfig.InPod(specs[name]) {
			refs = append(refs, use.Ref)
		}
	}
	return distinct(refs, restarton.ConfigRef.String)
}

// addReaders adds the sets and guards that restart on a ConfigMap or a Secret of the stream, or whose pods are given
// one, where the stream does not have them itself. They come from the baselines, or with none from the cluster.
func (e *edit) addReaders(ctx context.Context) error {
	var found []candidate
	listed := indexBy(e.candidates, func(r resource) []string { return []string{r.GetName()} })
	readers := map[string]map[restarton.ConfigRef][]candidate{}
	for _, object := range e.stream.Objects() {
		ref := refOf(object)
		namespace := object.GetNamespace()
		if ref == (restarton.ConfigRef{}) {
			continue
		}
		if e.from != "" {
			namespace = "" // The baselines are the same for every namespace.
		}
		if readers[namespace] == nil {
			existing, err := e.existing(ctx, object)
			if err != nil {
				return err
			}
			readers[namespace] = indexBy(existing, func(r resource) []restarton.ConfigRef {
				// A guard whose StatefulSets cannot be read may have nothing to do with the files, and must not hold up their plan.
				statefulSets, _ := e.statefulSetsBefore(ctx, r)
				return refsOf(r, podSpecsOf(r, statefulSets))
			})
		}
		for _, c := range readers[namespace][ref] {
			name := c.resource.GetName()
			same := func(other candidate) bool { return convert.Together(other.resource, c.resource) }
			if convert.Together(object, c.resource) && !slices.ContainsFunc(listed[name], same) {
				found = append(found, c)
				listed[name] = append(listed[name], c)
			}
		}
	}
	e.candidates = append(e.candidates, found...)
	return nil
}

// existing lists the sets and guards beside an object, before the files are applied.
func (e *edit) existing(ctx context.Context, beside *manifest.Object) (found []candidate, err error) {
	if e.from != "" {
		return candidatesIn(e.baselines), nil
	}
	n, err := e.namespaceOf(beside)
	if err != nil {
		return nil, err
	}
	targets, err := everyTarget(ctx, n)
	for _, t := range targets {
		found = append(found, candidate{Object: beside, resource: t.resource})
	}
	if apierrors.IsForbidden(err) {
		e.warn(fmt.Sprintf("you may not list the sets in namespace %s, so those that use %s are left out",
			n.Name, beside.GetName()))
		return nil, nil
	}
	return found, err
}

// configEdit is a ConfigMap or a Secret before and after the files are applied. Either is nil if there is none.
type configEdit struct {
	restarton.ConfigRef
	was, now *live.Config
}

// changedKeys is empty for an object that is new, or that the files do not have.
func (c configEdit) changedKeys() sets.Set[string] {
	keys := sets.New[string]()
	if c.was == nil || c.now == nil {
		return keys
	}
	for key := range sets.KeySet(c.was.Data).Union(sets.KeySet(c.now.Data)) {
		was, had := c.was.Data[key]
		now, has := c.now.Data[key]
		if had != has || !bytes.Equal(was, now) {
			keys.Insert(key)
		}
	}
	return keys
}

// refusal is nil if Kubernetes will store the edit.
func (c configEdit) refusal() *field.Error {
	switch {
	case c.was == nil || c.now == nil:
		return nil
	case c.was.Immutable && c.changedKeys().Len() > 0:
		return field.Forbidden(field.NewPath("data"), "it is marked immutable; give the new data another name")
	case c.now.Type != "" && c.now.Type != cmp.Or(c.was.Type, corev1.SecretTypeOpaque):
		return field.Forbidden(field.NewPath("type"), "it is immutable; give the new Secret another name")
	}
	return nil
}

// followConfig tells a preview of the objects that its set restarts on.
// It returns the edits of those and of all that the pods are given.
func (e *edit) followConfig(
	ctx context.Context, cluster *preview.Cluster, refs []restarton.ConfigRef,
) (edits []configEdit, _ error) {
	set := cluster.Set
	read := func(ref restarton.ConfigRef) (*live.Config, error) { return e.configIn(e.baselines, ref, set) }
	if e.from == "" {
		n, err := e.connectTo(set.Namespace)
		if err != nil {
			return nil, err
		}
		read = func(ref restarton.ConfigRef) (*live.Config, error) { return n.GetConfig(ctx, ref) }
	}
	for _, ref := range refs {
		restarts := slices.Contains(restarton.ConfigRefs(&set.Spec), ref)
		now, err := e.configIn(e.stream, ref, set)
		if err != nil {
			return nil, err
		}
		if now == nil && !restarts {
			continue
		}
		was, err := read(ref)
		change := configEdit{ref, was, now}
		switch {
		case err != nil && !apierrors.IsForbidden(err):
			return nil, err
		case !restarts && err != nil:
			e.warn(fmt.Sprintf("you may not read %s, so whether it changes is not known", ref))
		case !restarts:
		case err != nil && now != nil:
			e.warn(fmt.Sprintf("you may not read %s, so it is taken to change", ref))
			cluster.Change(ref)
		case err == nil && now == nil && was == nil && e.from == "":
			cluster.Config = append(cluster.Config, restarton.Config{ConfigRef: ref})
		case change.changedKeys().Len() > 0 && change.refusal() == nil:
			cluster.Change(ref)
		}
		edits = append(edits, change)
	}
	return edits, nil
}

// configIn is nil if the stream does not have the object. A field that is unknown or repeated is an error only
// in an object that the set restarts on, since a chart's user may have no say in the others.
func (e *edit) configIn(
	stream *manifest.Stream, ref restarton.ConfigRef, set *v1alpha1.QuorumSet,
) (config *live.Config, _ error) {
	for _, object := range stream.Named(set.Namespace, ref.Name) {
		if refOf(object) != ref {
			continue
		}
		var err error
		config, err = decodeConfig(object)
		if config == nil || (err != nil && slices.Contains(restarton.ConfigRefs(&set.Spec), ref)) {
			return nil, fmt.Errorf("%s: %w", object, err)
		}
		if err != nil {
			e.warn(fmt.Sprintf("%s: %v", object, err))
		}
	}
	return config, nil
}

// decodeConfig has a result beside its error, unless a type is wrong.
func decodeConfig(object *manifest.Object) (*live.Config, error) {
	if refOf(object).Kind == restarton.Secret {
		secret, errs := manifest.Decode[corev1.Secret](object)
		if secret == nil { // Such an error would quote the value.
			return nil, errors.New("it is no valid Secret; its data must be in base64, and its stringData strings")
		}
		return live.OfSecret(secret), errors.Join(errs...)
	}
	configMap, errs := manifest.Decode[corev1.ConfigMap](object)
	if configMap == nil {
		return nil, errors.Join(errs...)
	}
	return live.OfConfigMap(configMap), errors.Join(errs...)
}

// startsAnew are the actions after which a member has no pod from before the change.
var startsAnew = []v1alpha1.Action{
	v1alpha1.ActionRestart, v1alpha1.ActionCreate, v1alpha1.ActionRemove, v1alpha1.ActionReplace, v1alpha1.ActionMove,
}

// showConfig adds an edit to a finished plan, if Kubernetes refuses it,
// or if members that are given its data go on running.
func (p *planned) showConfig(change configEdit, specs podSpecs) {
	if err := change.refusal(); err != nil {
		p.refuse(refusal{change.String(), err})
		return
	}
	changed := change.changedKeys()
	given := sets.New[string]()
	readers := sets.New[string]()
	inFiles := false
	for name, spec := range specs {
		keys := keysGiven(spec, change.ConfigRef, changed)
		if len(keys) > 0 {
			given.Insert(keys...)
			readers.Insert(name)
			inFiles = inFiles || rotation.ReadersOf(spec, change.ConfigRef).Files
		}
	}
	var running []string
	for _, m := range p.Members {
		owner, _, _ := v1alpha1.SplitOrdinal(m.Name)
		if readers.Has(owner) && !slices.Contains(startsAnew, m.Action) {
			running = append(running, m.Name)
		}
	}
	if len(running) == 0 {
		return
	}
	slices.Sort(running)
	p.Changes = append(p.Changes, v1alpha1.Change{Path: change.String(), Mode: v1alpha1.ActionSilent})
	p.Mode = v1alpha1.Costlier(p.Mode, v1alpha1.ActionSilent)
	effect := "so they will not pick it up until their next restart"
	if inFiles {
		effect += ", unless they read their files again by themselves"
	}
	p.Warnings = append(p.Warnings, fmt.Sprintf("%s changes in %s, and nothing restarts %s for it, %s; "+
		"list it under spec.rotation.restartOn before you change it, or run kubectl quorate restart %s afterwards",
		change, member.List(sets.List(given)), member.List(running), effect, p.Name))
}

// keysGiven lists those of an object's keys that reach a pod.
func keysGiven(spec *corev1.PodSpec, ref restarton.ConfigRef, keys sets.Set[string]) (given []string) {
	for _, use := range podconfig.InPod(spec) {
		if use.Ref != ref {
			continue
		}
		if len(use.Items) == 0 {
			return keys.UnsortedList()
		}
		for _, item := range use.Items {
			if keys.Has(item.Key) {
				given = append(given, item.Key)
			}
		}
	}
	return given
}
