package system

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/podconfig"
	"quorate.dev/quorate/pkg/controller/system/settings"
)

// File is one key of a ConfigMap or a Secret that a container gets,
// by a mount of its own or as an init container's copy.
type File struct {
	// Name is the file's, with no directory.
	Name string
	// Kind and Source name the object that has the file under Key.
	Kind        podconfig.Kind
	Source, Key string

	content  []byte
	settings settings.Settings
}

// Ref is where a file of a Secret comes from. It is nil for any other.
func (f File) Ref() *v1alpha1.SecretKeyRef {
	if f.Kind != Secret {
		return nil
	}
	return &v1alpha1.SecretKeyRef{Name: f.Source, Key: f.Key}
}

// Mentions reports whether the file has a text.
func (f File) Mentions(text string) bool { return strings.Contains(string(f.content), text) }

// Find is the first group of a pattern's first match in the file, or "".
func (f File) Find(pattern *regexp.Regexp) string {
	if groups := pattern.FindSubmatch(f.content); groups != nil {
		return string(groups[1])
	}
	return ""
}

// Configures reports whether the file has settings.
func (f File) Configures() bool { return len(f.settings) > 0 }

// itemsOf lists the files that an object brings to a volume, as far as they can be seen.
func (e *Evidence) itemsOf(use podconfig.Use) (items []corev1.KeyToPath) {
	if len(use.Items) > 0 {
		return use.Items
	}
	for _, key := range slices.Sorted(maps.Keys(e.Read(use.Kind, use.Name))) {
		items = append(items, corev1.KeyToPath{Key: key, Path: key})
	}
	return items
}

// mounted lists what is in the volumes that the container or an init container mounts. Charts
// often have an init container fill in a configuration, and copy it to where the server reads it.
func (e *Evidence) mounted() []podconfig.Use {
	pod := &e.Set.Spec.Template.Spec
	return podconfig.MountedBy(pod, append(slices.Clone(pod.InitContainers), *e.Container)...)
}

// Files lists the container's files. Of an object that is unseen, it has only the names that the template gives.
func (e *Evidence) Files() []File {
	if e.files != nil {
		return e.files
	}
	e.files = []File{}
	for _, use := range e.mounted() {
		data := e.Read(use.Kind, use.Name)
		for _, item := range e.itemsOf(use) {
			file := File{Name: path.Base(item.Path), Kind: use.Kind, Source: use.Name, Key: item.Key, content: data[item.Key]}
			file.settings = settings.OfFile(file.Name, string(file.content))
			e.files = append(e.files, file)
		}
	}
	return e.files
}

// Only is the same evidence with some of the files, for a container that is also given another's configuration.
func (e *Evidence) Only(keep func(File) bool) *Evidence {
	narrowed := *e
	// These may come from a script that is left out.
	narrowed.words = nil
	narrowed.properties = nil
	narrowed.files = slices.DeleteFunc(slices.Clone(e.Files()), func(f File) bool { return !keep(f) })
	return &narrowed
}

// SecretAt is the key of a Secret that the container finds at a path, or nil.
func (e *Evidence) SecretAt(file string) *v1alpha1.SecretKeyRef {
	if file == "" {
		return nil
	}
	volume, within := e.volumeAt(path.Clean(file))
	if inVolume := podconfig.InVolume(&volume.VolumeSource); len(inVolume) > 0 {
		return e.secretIn(inVolume, within)
	}
	// The path is relative, or an init container has copied the file there.
	for _, f := range e.Files() {
		if f.Name == path.Base(file) && f.Kind == Secret {
			return f.Ref()
		}
	}
	return nil
}

// volumeAt finds the volume of the innermost mount above a file, and the file's path within that volume.
func (e *Evidence) volumeAt(file string) (volume corev1.Volume, within string) {
	name, longest := "", -1
	for _, mount := range e.Container.VolumeMounts {
		at := path.Clean(mount.MountPath)
		if strings.HasPrefix(file+"/", at+"/") && len(at) > longest {
			name = mount.Name
			longest = len(at)
			within = strings.TrimPrefix(path.Join(mount.SubPath, file[len(at):]), "/")
		}
	}
	volumes := e.Set.Spec.Template.Spec.Volumes
	if i := slices.IndexFunc(volumes, func(v corev1.Volume) bool { return v.Name == name }); i >= 0 {
		volume = volumes[i]
	}
	return volume, within
}

// secretIn finds the key of a Secret behind a file in a volume. A file that no visible object
// brings is taken to be in the volume's unseen Secret, if there is just one.
func (e *Evidence) secretIn(inVolume []podconfig.Use, file string) *v1alpha1.SecretKeyRef {
	var unseen []string
	for _, use := range slices.Backward(inVolume) {
		for _, item := range e.itemsOf(use) {
			if path.Clean(item.Path) == file {
				return File{Kind: use.Kind, Source: use.Name, Key: item.Key}.Ref()
			}
		}
		if e.isUnseenSecret(use) && !slices.Contains(unseen, use.Name) {
			unseen = append(unseen, use.Name)
		}
	}
	if len(unseen) != 1 || file == "" || strings.ContainsAny(file, "/$") {
		return nil
	}
	return &v1alpha1.SecretKeyRef{Name: unseen[0], Key: file}
}

// isUnseenSecret reports whether nothing shows which files a Secret brings.
func (e *Evidence) isUnseenSecret(use podconfig.Use) bool {
	return use.Kind == Secret && len(use.Items) == 0 && e.Read(Secret, use.Name) == nil
}
