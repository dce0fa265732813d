package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/convert"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/manifest"
	guardv1alpha1 "quorate.dev/quorate/pkg/apis/guard/v1alpha1"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/apis/quorate/validation"
)

var extensions = []string{"yaml", "yml", "json"}

func addFilesFlag(cmd *cobra.Command, files *[]string) {
	cmd.Flags().StringArrayVarP(files, "filename", "f", nil, "a file or directory of manifests, or - for standard input; may be repeated")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", extensions...))
}

func (p *plugin) read(names ...string) (all manifest.Stream, err error) {
	for _, name := range names {
		stream, err := p.readOne(name)
		if err != nil {
			return nil, unreadableError{err}
		}
		all = append(all, stream...)
	}
	return all, nil
}

func (p *plugin) readOne(name string) (manifest.Stream, error) {
	if name == "-" {
		return manifest.Read(p.In, "standard input")
	}
	if entries, err := os.ReadDir(name); err == nil {
		var names []string
		for _, entry := range entries {
			if !entry.IsDir() && slices.Contains(extensions, strings.TrimPrefix(filepath.Ext(entry.Name()), ".")) {
				names = append(names, filepath.Join(name, entry.Name()))
			}
		}
		return p.read(names...)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return manifest.Read(file, name)
}

// candidate is a set or a guard in a file.
type candidate struct {
	*manifest.Object
	// Both set and guard are nil if the object does not decode.
	set   *v1alpha1.QuorumSet
	guard *guardv1alpha1.QuorumGuard
	errs  []error
}

// readSets reads the sets and guards in files, of which there must be one at least.
func (p *plugin) readSets(names []string) ([]candidate, error) {
	stream, err := p.read(names...)
	if err != nil {
		return nil, err
	}
	found := candidatesIn(stream)
	if len(found) == 0 {
		return nil, noCandidate(stream, names)
	}
	return found, nil
}

func candidatesIn(stream manifest.Stream) (found []candidate) {
	for _, object := range stream.Objects() {
		if c, isSet := candidateOf(object); isSet {
			found = append(found, c)
		}
	}
	return found
}

func noCandidate(stream manifest.Stream, names []string) error {
	hint := ""
	if slices.ContainsFunc(stream.Objects(), func(object *manifest.Object) bool { return object.GroupVersionKind() == convert.StatefulSetKind }) {
		hint = "; kubectl quorate convert makes one from a StatefulSet, and kubectl quorate guard protects one as it is"
	}
	return unreadableError{fmt.Errorf("there is no QuorumSet in %s, and no QuorumGuard%s", strings.Join(names, ", "), hint)}
}

func candidateOf(object *manifest.Object) (c candidate, isSet bool) {
	c.Object = object
	switch kind, want := object.GroupVersionKind(), v1alpha1.QuorumSetKind; {
	case kind == want:
		c.set, c.errs = manifest.Decode[v1alpha1.QuorumSet](object)
	case kind == guardv1alpha1.QuorumGuardKind:
		c.guard, c.errs = manifest.Decode[guardv1alpha1.QuorumGuard](object)
	case strings.EqualFold(kind.Kind, guardv1alpha1.QuorumGuardKind.Kind):
		want = guardv1alpha1.QuorumGuardKind
		fallthrough
	case kind.Group == want.Group || strings.EqualFold(kind.Kind, want.Kind):
		c.errs = []error{fmt.Errorf("there is no kind %s in %s; write apiVersion: %s and kind: %s", kind.Kind, object.GetAPIVersion(), want.GroupVersion(), want.Kind)}
	default:
		return c, false
	}
	return c, true
}

// check adds what validation finds. The baseline is nil for a new set.
func (c *candidate) check(base *validation.Baseline) {
	var errs field.ErrorList
	switch {
	case c.guard != nil:
		errs = validation.ValidateGuard(c.guard)
	case c.set == nil:
	case base != nil:
		errs = validation.ValidateChange(c.set, *base)
	default:
		errs = validation.Validate(c.set)
	}
	for _, err := range errs {
		c.errs = append(c.errs, err)
	}
}

// checkAgainst checks the set as a change to its namesake in a stream, and
// returns that, or nil if there is none.
func (c *candidate) checkAgainst(stream manifest.Stream) (*v1alpha1.QuorumSet, error) {
	old, err := c.namesake(stream)
	if err != nil || old == nil {
		c.check(nil)
		return nil, err
	}
	c.set.Namespace = cmp.Or(c.set.Namespace, old.Namespace)
	c.check(new(validation.BaselineOf(old)))
	return old, nil
}

func (c *candidate) namesake(stream manifest.Stream) (*v1alpha1.QuorumSet, error) {
	for _, object := range stream.Objects() {
		if c.set == nil || object.GetName() != c.set.Name || !convert.Together(object, c.set) {
			continue
		}
		old, isSet := candidateOf(object)
		if object.GroupVersionKind() == convert.StatefulSetKind {
			var statefulSet *appsv1.StatefulSet
			if statefulSet, old.errs = manifest.Decode[appsv1.StatefulSet](object); statefulSet != nil {
				old.set = convert.Before(c.set, statefulSet)
			}
		} else if !isSet || old.guard != nil {
			continue
		}
		if old.check(nil); len(old.errs) > 0 {
			return nil, unreadableError{fmt.Errorf("%s is no valid set to start from: %w", object, errors.Join(old.errs...))}
		}
		return old.set, nil
	}
	return nil, nil
}

// readBaselines reads the value of --from, which may be empty.
func (p *plugin) readBaselines(from string, files []string) (manifest.Stream, error) {
	switch {
	case from == "":
		return nil, nil
	case from == "-" && slices.Contains(files, "-"):
		return nil, unreadableError{errors.New("only one of -f and --from can be standard input")}
	}
	return p.read(from)
}
