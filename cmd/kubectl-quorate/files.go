package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/cli-runtime/pkg/printers"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/convert"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/manifest"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

func addFilesFlag(cmd *cobra.Command, files *[]string) {
	cmd.Flags().StringArrayVarP(files, "filename", "f", nil,
		"a file of manifests, a directory with all that is below it, or - for standard input; may be repeated")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", manifest.Extensions...))
	cmd.Flags().BoolFuncP("recursive", "R", "accepted as in kubectl; a directory is always read whole", func(value string) error {
		if value != "true" {
			return errors.New("a directory is always read whole; name its files instead")
		}
		return nil
	})
}

// read fails unless every file can be read. It warns of what it passes over, and of objects that are defined twice.
func (p *plugin) read(names ...string) (*manifest.Stream, error) {
	files, err := p.load(names...)
	if err != nil {
		return nil, err
	}
	if len(files.Errors) > 0 {
		return nil, unreadable(files.Errors...)
	}
	objects := files.Objects()
	if errs := miscasedKinds(objects); len(errs) > 0 {
		return nil, unreadable(errs...)
	}
	_, repeats := manifest.Applied(objects, p.namespaceFor(objects))
	p.warnSafely(describeRepeats(repeats))
	return &files.Stream, nil
}

// load reads what it can, and warns of what it passes over.
func (p *plugin) load(names ...string) (*manifest.Files, error) {
	files, err := manifest.Load(p.In, names...)
	if err != nil {
		return nil, unreadable(err)
	}
	p.warnSafely(files.Notes())
	return files, nil
}

// unreadable defuses escape sequences, since the errors quote files.
func unreadable(errs ...error) error {
	return unreadableError{errors.New(printers.EscapeTerminal(errors.Join(errs...).Error()))}
}

// kindsInUse are those that some command goes by.
var kindsInUse = []string{
	"StatefulSet", "PodDisruptionBudget", "ConfigMap", "Secret", "Service", "Deployment",
	v1alpha1.QuorumSetKind.Kind, v1alpha1.QuorumGuardKind.Kind,
}

// miscasedKinds finds such kinds of Kubernetes' own as Configmap,
// which would otherwise be passed over as some other kind.
func miscasedKinds(objects []*manifest.Object) (errs []error) {
	for _, o := range objects {
		kind := o.GroupVersionKind()
		isCustom := strings.Contains(kind.Group, ".")
		i := slices.IndexFunc(kindsInUse, func(inUse string) bool { return strings.EqualFold(inUse, kind.Kind) })
		if !isCustom && i >= 0 && kindsInUse[i] != kind.Kind {
			errs = append(errs, fmt.Errorf("%s: there is no kind %s; write %s", o, kind.Kind, kindsInUse[i]))
		}
	}
	return errs
}

func describeRepeats(repeats []manifest.Repeat) (warnings []string) {
	for _, r := range repeats {
		if slices.Contains(kindsInUse, r.Later.GetKind()) {
			warnings = append(warnings, fmt.Sprintf("%s is defined twice, and hides the earlier one in %s if both are applied",
				r.Later, r.Earlier.Source()))
		}
	}
	return warnings
}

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
		if set, c.errs = manifest.Decode[v1alpha1.QuorumSet](object); set != nil {
			c.resource = quorumSet{set}
		}
	case kind == v1alpha1.QuorumGuardKind:
		var guard *v1alpha1.QuorumGuard
		if guard, c.errs = manifest.Decode[v1alpha1.QuorumGuard](object); guard != nil {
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

// edit is the files that plan or validate is given, with those of --from.
type edit struct {
	*plugin
	planOptions
	stream, baselines *manifest.Stream
	// candidates starts as the sets and guards of the stream.
	candidates []candidate
	// config has the stream's ConfigMaps and Secrets.
	config system.Sources
}

func (p *plugin) readEdit(o planOptions) (e *edit, err error) {
	if o.from == "-" && slices.Contains(o.files, "-") {
		return nil, unreadableError{errors.New("only one of -f and --from can be standard input")}
	}
	e = &edit{plugin: p, planOptions: o, baselines: &manifest.Stream{}}
	if o.from != "" {
		if e.baselines, err = p.read(o.from); err != nil {
			return nil, err
		}
	}
	if e.stream, err = p.read(o.files...); err != nil {
		return nil, err
	}
	e.candidates = candidatesIn(e.stream)
	e.config = systems.InFiles(e.stream.Objects(), p.namespaceFor(e.stream.Objects()))
	return e, nil
}

// addGuards adds the guards of the stream's StatefulSets, where the stream does not have
// them itself. They come from the baselines, or with none from the cluster.
func (e *edit) addGuards(ctx context.Context) error {
	var found []candidate
	listed := indexBy(e.candidates, resource.statefulSets)
	earlier := indexBy(candidatesIn(e.baselines), resource.statefulSets)
	for _, object := range e.stream.Objects() {
		beside := func(c candidate) bool { return convert.Together(object, c.resource) }
		if !isStatefulSet(object) || slices.ContainsFunc(listed[object.GetName()], beside) {
			continue
		}
		known := earlier[object.GetName()]
		if e.from == "" {
			n, err := e.namespaceOf(object)
			if err != nil {
				return err
			}
			if guard, err := n.GuardOf(ctx, object.GetName()); err != nil {
				return err
			} else if guard != nil {
				known = []candidate{{Object: object, resource: quorumGuard{guard}}}
			}
		}
		if i := slices.IndexFunc(known, beside); i >= 0 {
			found = append(found, known[i])
			for _, name := range known[i].resource.statefulSets() {
				listed[name] = append(listed[name], known[i])
			}
		}
	}
	e.candidates = append(e.candidates, found...)
	return nil
}

// indexBy lists the candidates that decode under each of their keys.
func indexBy[K comparable](candidates []candidate, keys func(resource) []K) map[K][]candidate {
	index := map[K][]candidate{}
	for _, c := range candidates {
		if c.resource != nil {
			for _, key := range keys(c.resource) {
				index[key] = append(index[key], c)
			}
		}
	}
	return index
}
