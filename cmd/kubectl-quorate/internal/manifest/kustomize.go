package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// build is the outcome of one kustomization.
type build struct {
	output []byte
	// inputs are the real paths of the files that were read, the kustomization's own too.
	inputs      sets.Set[string]
	isComponent bool
	err         error
}

// kustomize builds as kubectl kustomize does, but from local files alone.
func kustomize(path string) build {
	disk := &localDisk{FileSystem: filesys.MakeFsOnDisk(), read: sets.New[string](), components: sets.New[string]()}
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, filepath.Dir(realPath(path)))
	b := build{inputs: disk.read, isComponent: disk.components.Has(realPath(path))}
	switch {
	case disk.refusal != nil:
		b.err = disk.refusal
	case err != nil:
		b.err = fmt.Errorf("kustomize cannot build it: %w", err)
	default:
		b.output, b.err = resources.AsYaml()
	}
	return b
}

// localDisk is what Kustomize reads through. It notes each file, and withholds one that Kustomize must not act on.
type localDisk struct {
	filesys.FileSystem
	read, components sets.Set[string]
	// refusal is kept here because Kustomize reports a kustomization that it cannot read as missing.
	refusal error
}

// ReadFile implements filesys.FileSystem.
func (d *localDisk) ReadFile(path string) ([]byte, error) {
	data, err := d.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	d.read.Insert(realPath(path))
	if err := d.check(path, data); err != nil {
		d.refusal = err
		return nil, err
	}
	return data, nil
}

const buildItYourself = "pipe the output of kubectl kustomize to -f -"

var (
	// remote matches what Kustomize downloads or clones. A generator's file may have a key before it.
	remote = regexp.MustCompile(`(?i)^([^=\s]+=)?(git::|[a-z]+://|[\w.-]+@|github\.com[/:])`)
	// remotePlugin matches the configuration of a built-in transformer or generator that has a URL.
	remotePlugin = regexp.MustCompile(`(?is)apiVersion\W+builtin\b.*https?://|https?://.*apiVersion\W+builtin\b`)
)

func (d *localDisk) check(path string, data []byte) error {
	if bytes.Contains(data, []byte("builtin")) && remotePlugin.Match(data) {
		return fmt.Errorf("%s configures a plugin with a URL, and nothing is downloaded; %s", path, buildItYourself)
	}
	if !isKustomization(path) {
		return checkInput(path, data)
	}
	var k types.Kustomization
	if err := k.Unmarshal(data); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	k.FixKustomization()
	if k.Kind == types.ComponentKind {
		d.components.Insert(realPath(path))
	}
	if len(k.HelmCharts) > 0 {
		return fmt.Errorf("%s has helmCharts, and Helm is not run; %s, with --enable-helm", path, buildItYourself)
	}
	for _, reference := range referencesOf(&k) {
		if remote.MatchString(reference) {
			return fmt.Errorf("%s refers to a URL or a repository, and nothing is downloaded; %s", path, buildItYourself)
		}
	}
	return nil
}

// referencesOf lists the files and directories that a kustomization names.
func referencesOf(k *types.Kustomization) []string {
	references := slices.Concat(k.Resources, k.Components, k.Crds, k.Configurations, k.Generators, k.Transformers,
		k.Validators)
	references = append(references, k.OpenAPI["path"])
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // People still write it.
		references = append(references, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // People still write it.
		references = append(references, string(patch))
	}
	for _, replacement := range k.Replacements {
		references = append(references, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		references = slices.Concat(references, generator.FileSources, generator.EnvSources)
	}
	for _, generator := range k.SecretGenerator {
		references = slices.Concat(references, generator.FileSources, generator.EnvSources)
	}
	return references
}

// checkInput refuses a file that is past a limit, or of which Kustomize's output would hide a fault.
// Other errors are Kustomize's to find, since the file may be a patch or a generator's data.
func checkInput(path string, data []byte) error {
	if !hasExtension(path) {
		return nil
	}
	var stream Stream
	err := stream.Read(bytes.NewReader(data), path)
	for _, fatal := range []error{errStreamTooLarge, errYAMLTooLarge, errTooDeep, errNoSeparator} {
		if errors.Is(err, fatal) {
			return err
		}
	}
	for _, object := range stream.objects {
		if i := slices.IndexFunc(object.faults, changesMeaning); i >= 0 {
			return fmt.Errorf("%s: %w", object, object.faults[i])
		}
	}
	return nil
}

func changesMeaning(fault error) bool { return IsAmbiguous(fault) || errors.Is(fault, errTag) }
