package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/manifest"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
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
	p.warn(describeRepeats(repeats)...)
	return &files.Stream, nil
}

// load reads what it can, and warns of what it passes over.
func (p *plugin) load(names ...string) (*manifest.Files, error) {
	files, err := manifest.Load(p.In, names...)
	if err != nil {
		return nil, unreadable(err)
	}
	p.warn(files.Notes()...)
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

// miscasedKinds finds built-in kinds written in the wrong case, such as Configmap.
// They would otherwise be passed over as some other kind.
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
