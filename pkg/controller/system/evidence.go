package system

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/controller/system/settings"
)

// The labels that Kubernetes recommends.
const (
	LabelName      = "app.kubernetes.io/name"
	LabelInstance  = "app.kubernetes.io/instance"
	LabelComponent = "app.kubernetes.io/component"
)

// Evidence is what a StatefulSet shows of one container. It sees configuration files as far as its Sources do.
type Evidence struct {
	Set       *appsv1.StatefulSet
	Container *corev1.Container
	// Image is without registry, path and tag.
	Image string
	// Command is the words of the command line, and of any script in it, in lower
	// case and without directories. A flag and its value are two words.
	Command []string
	// HasData is set if the container has any place for data, lasting or not.
	HasData bool
	// Servers are the pod's containers, this one too, but for clients, exporters and the like.
	Servers []*Evidence
	// Sources may be nil.
	Sources Sources

	// These are worked out when they are first needed, and are nil until then.
	files      []File
	words      []string
	properties settings.Settings
}

// HasWord reports whether one of the wanted words stands in a text, between anything but letters and digits.
func HasWord(text string, wanted ...string) bool {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

// Runs reports whether the command has one of the words.
func (e *Evidence) Runs(words ...string) bool {
	return slices.ContainsFunc(e.Command, func(word string) bool { return slices.Contains(words, word) })
}

// Flag is the word after a flag, or "".
func (e *Evidence) Flag(name string) string {
	if i := slices.Index(e.Command, name); i >= 0 && i+1 < len(e.Command) {
		return e.Command[i+1]
	}
	return ""
}

// Starts reports whether one of the programs is what the container runs, as opposed to a word among the arguments.
func (e *Evidence) Starts(programs ...string) bool {
	for i, word := range e.Command {
		first := i == 0 || slices.Contains([]string{"exec", "-c", "-ec", "-ce"}, e.Command[i-1])
		if first && slices.Contains(programs, word) {
			return true
		}
	}
	return false
}

// Label is the template's, or else the StatefulSet's.
func (e *Evidence) Label(key string) string {
	return cmp.Or(e.Set.Spec.Template.Labels[key], e.Set.Labels[key])
}

// Release is the name of the Helm release or the instance that the StatefulSet belongs to, or "".
func (e *Evidence) Release() string {
	return cmp.Or(e.Label(LabelInstance), e.Label("release"), e.Set.Annotations["meta.helm.sh/release-name"])
}

// withoutRelease drops the release's name, which starts most others and says nothing about a role.
func (e *Evidence) withoutRelease(name string) string {
	return strings.TrimPrefix(name+"-", e.Release()+"-")
}

// Name is the StatefulSet's, without its release's.
func (e *Evidence) Name() string { return e.withoutRelease(e.Set.Name) }

// roleIn is the part of a name that may say what a StatefulSet is for. A chart lets its user choose
// all of a name but the component at its end, and gives its main component, the container's namesake, no ending.
func (e *Evidence) roleIn(name string) string {
	component := cmp.Or(e.Label(LabelComponent), e.Label("component"))
	isMain := component == e.Container.Name
	if e.Release() != "" && component != "" && (isMain || strings.HasSuffix(name, "-"+component)) {
		return component
	}
	return e.withoutRelease(name)
}

// Called reports whether a word is among those that people use to say what a StatefulSet is for.
func (e *Evidence) Called(words ...string) bool {
	names := []string{
		e.roleIn(e.Set.Name), e.containerName(), e.Label(LabelComponent), e.Label("component"), e.Label("role"),
	}
	return HasWord(strings.Join(names, " "), words...)
}

// NamedWith reports whether the name of the container, or of its image, has one of the words.
func (e *Evidence) NamedWith(words ...string) bool {
	return HasWord(e.containerName()+" "+e.Image, words...)
}

// containerName leaves out the release's part of the name, where a chart names the container after the StatefulSet.
// With no label to tell the release, that part is whatever stands before the image's name.
func (e *Evidence) containerName() string {
	name := e.Container.Name
	if !strings.HasPrefix(e.Set.Name+"-", name+"-") {
		return name
	}
	product, _, _ := strings.Cut(e.Image, "-")
	if i := strings.Index(name, "-"+product); i >= 0 && e.Release() == "" {
		return name[i:]
	}
	return e.roleIn(name)
}

// Initializers are the init containers that run the container's own image, as where one makes the server's first user.
func (e *Evidence) Initializers() (found []*Evidence) {
	for _, c := range e.Set.Spec.Template.Spec.InitContainers {
		if c.Image == e.Container.Image {
			found = append(found, &Evidence{Set: e.Set, Container: &c, Image: e.Image, Sources: e.Sources})
		}
	}
	return found
}

// ListensOn reports whether the container declares a port.
func (e *Evidence) ListensOn(port int32) bool {
	return slices.ContainsFunc(e.Container.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == port })
}
