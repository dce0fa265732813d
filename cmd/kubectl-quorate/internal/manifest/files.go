package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Extensions are those of the files that are read in a directory.
var Extensions = []string{"yaml", "yml", "json"}

// Files is what some files and directories hold.
type Files struct {
	Stream
	// Errors are about the files and documents that could not be read. The stream has the rest.
	Errors []error
	// leftOut lists the paths that were passed over, by the reason.
	leftOut map[string][]string
	// visited has real paths, so that links lead to nothing twice.
	visited sets.Set[string]
	// pastLimit is set once the stream can take no more.
	pastLimit error
}

// Load reads files, and directories with all that is below them. The name - stands for standard input.
// It fails only on input that is past a limit.
func Load(stdin io.Reader, names ...string) (*Files, error) {
	f := &Files{leftOut: map[string][]string{}, visited: sets.New[string]()}
	for _, name := range names {
		info, err := os.Stat(name)
		switch {
		case name == "-":
			f.record(f.readNoting(stdin, "standard input"))
		case err != nil:
			f.record(err)
		case info.IsDir():
			f.addDirectory(name)
		case isKustomization(name):
			f.addKustomizations([]string{name})
		default:
			f.record(f.readFile(name))
		}
		if f.pastLimit != nil {
			return nil, f.pastLimit
		}
	}
	return f, nil
}

// Notes says what was passed over, and why.
func (f *Files) Notes() (notes []string) {
	const most = 20
	for _, reason := range slices.Sorted(maps.Keys(f.leftOut)) {
		paths := f.leftOut[reason]
		list := strings.Join(paths[:min(len(paths), most)], ", ")
		if len(paths) > most {
			list += fmt.Sprintf(" and %d more", len(paths)-most)
		}
		notes = append(notes, fmt.Sprintf("left out %s: %s", list, reason))
	}
	return notes
}

func (f *Files) record(err error) {
	if errors.Is(err, errStreamTooLarge) {
		f.pastLimit = err
	} else if err != nil {
		f.Errors = append(f.Errors, err)
	}
}

func (f *Files) leaveOut(path, reason string) {
	f.leftOut[reason] = append(f.leftOut[reason], path)
}

// firstVisit reports whether nothing has led to a path before.
func (f *Files) firstVisit(path string) bool {
	path = realPath(path)
	first := !f.visited.Has(path)
	f.visited.Insert(path)
	return first
}

// realPath is absolute and has no links. A path that leads nowhere, such as a pipe's, stays as it is.
func realPath(path string) string {
	absolute, err := filepath.Abs(path)
	if err == nil {
		absolute, err = filepath.EvalSymlinks(absolute)
	}
	if err != nil {
		return path
	}
	return absolute
}

func (f *Files) readFile(path string) error {
	if !f.firstVisit(path) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return f.readNoting(file, path)
}

// readNoting notes a file that has nothing, which is what a failed export leaves.
func (f *Files) readNoting(r io.Reader, source string) error {
	before := len(f.objects)
	err := f.Read(r, source)
	if err == nil && len(f.objects) == before {
		f.leaveOut(source, "it is empty")
	}
	return err
}

// tree is the files below a directory that may have to do with manifests.
type tree struct {
	kustomizations []string
	// kustomized are the files in or below a directory that has a kustomization, and plain are the rest.
	kustomized, plain []string
}

func (f *Files) addDirectory(directory string) {
	var found tree
	f.walk(directory, false, &found)
	used := f.addKustomizations(found.kustomizations)
	for _, path := range found.kustomized {
		if !used.Has(realPath(path)) {
			f.leaveOut(path, "no kustomization lists it; give it its own -f to have it read")
		}
	}
	for _, path := range found.plain {
		if f.pastLimit != nil || used.Has(realPath(path)) {
			continue
		}
		err := f.readFile(path)
		if _, isOther := errors.AsType[noManifestError](err); isOther {
			f.leaveOut(path, "it holds no Kubernetes object")
		} else {
			f.record(err)
		}
	}
}

func (f *Files) walk(directory string, kustomized bool, found *tree) {
	if !f.firstVisit(directory) {
		return
	}
	entries, err := os.ReadDir(directory)
	f.record(err)
	kustomized = kustomized || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return isKustomization(e.Name()) })
	// A chart may have templates anywhere, not only in the directory of that name.
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "Chart.yaml" }) {
		f.leaveOut(directory, "it is a Helm chart; pipe the output of helm template to -f -")
		return
	}
	for _, entry := range entries {
		name := entry.Name()
		if isToolFile(name) {
			continue
		}
		path := filepath.Join(directory, name)
		info, err := os.Stat(path)
		isDirectory := err == nil && info.IsDir()
		switch {
		case isDirectory && (strings.HasPrefix(name, ".") || name == "node_modules"):
			f.leaveOut(path, "such a directory is read only if -f names it")
		case isDirectory:
			f.walk(path, kustomized, found)
		case err == nil && !info.Mode().IsRegular():
			// Opening a pipe would wait for a writer.
		case isKustomization(name):
			found.kustomizations = append(found.kustomizations, path)
		case hasExtension(name) && kustomized:
			found.kustomized = append(found.kustomized, path)
		case hasExtension(name):
			found.plain = append(found.plain, path)
		case hasExtension(strings.TrimSuffix(name, filepath.Ext(name))):
			f.leaveOut(path, "its name does not end in .yaml, .yml or .json; give it its own -f to have it read")
		}
	}
}

// isToolFile reports whether a name is Git's, macOS's for a file's attributes, Emacs's for a lock,
// or the kubelet's for the inside of a volume.
func isToolFile(name string) bool {
	return name == ".git" || strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".#") ||
		strings.HasPrefix(name, "..")
}

func hasExtension(name string) bool {
	return slices.Contains(Extensions, strings.ToLower(strings.TrimPrefix(filepath.Ext(name), ".")))
}

// addKustomizations adds what each kustomization builds, unless it is a base or a component of another.
// It returns the real paths of the files that went into them.
func (f *Files) addKustomizations(paths []string) sets.Set[string] {
	used := sets.New[string]()
	bases := sets.New[string]()
	builds := map[string]build{}
	// An overlay's directory tends to sort after its base's, which then need not be built.
	for _, path := range slices.Backward(paths) {
		if bases.Has(realPath(path)) || !f.firstVisit(path) {
			continue
		}
		b := kustomize(path)
		builds[path] = b
		used.Insert(b.inputs.UnsortedList()...)
		bases.Insert(b.inputs.Delete(realPath(path)).UnsortedList()...)
	}
	for _, path := range paths {
		b, built := builds[path]
		switch {
		case !built || bases.Has(realPath(path)):
		case b.isComponent:
			f.leaveOut(path, "it is a component that no kustomization here uses")
		case b.err != nil:
			f.record(fmt.Errorf("%s: %w", path, b.err))
		default:
			f.record(f.readNoting(bytes.NewReader(b.output), path))
		}
	}
	return used
}
