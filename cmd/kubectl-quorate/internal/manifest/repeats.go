package manifest

import (
	"cmp"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

// identity is what two objects share if applying one replaces the other.
type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

// identityIn takes the namespace of objects that name none.
func (o *Object) identityIn(namespace string) identity {
	return identity{o.GroupVersionKind().GroupKind(), cmp.Or(o.GetNamespace(), namespace), o.GetName()}
}

// Repeat is an object that a later one replaces with something else, if both are applied.
type Repeat struct{ Earlier, Later *Object }

// Applied leaves out each object that a later one replaces. The namespace is that of objects which name none.
func Applied(objects []*Object, namespace string) (applied []*Object, repeats []Repeat) {
	last := map[identity]*Object{}
	for _, o := range objects {
		last[o.identityIn(namespace)] = o
	}
	for _, o := range objects {
		later := last[o.identityIn(namespace)]
		if later == o || o.GetName() == "" {
			applied = append(applied, o)
		} else if !reflect.DeepEqual(o.Object, later.Object) {
			repeats = append(repeats, Repeat{o, later})
		}
	}
	return applied, repeats
}

// maxAlternatives bounds the work on what the alternatives share.
const maxAlternatives = 100

// Alternatives takes apart objects that define a StatefulSet more than once, and so cannot be meant for one cluster.
// Each definition keeps its scope: the widest directory, file or document that has it and none of the others.
// What lies in no scope is part of every alternative.
func Alternatives(objects []*Object, namespace string) ([][]*Object, error) {
	paths := map[*Object][]string{}
	for i, o := range objects {
		paths[o] = enclosing(o.document.source, i)
	}
	// rivalries has, for each scope, the StatefulSets for which it stands, by their place in the list of rivals.
	rivals := rivalsIn(objects, namespace)
	rivalries := map[string][]int{}
	var scopes []string
	for i, definitions := range rivals {
		for _, scope := range scopesOf(definitions, paths) {
			if rivalries[scope] == nil {
				scopes = append(scopes, scope)
			}
			rivalries[scope] = append(rivalries[scope], i)
		}
	}
	// Each scope goes into the first alternative that has none of its StatefulSets yet.
	taken := []sets.Set[int]{sets.New[int]()}
	alternativeOf := map[string]int{}
	for _, scope := range scopes {
		free := slices.IndexFunc(taken, func(has sets.Set[int]) bool { return !has.HasAny(rivalries[scope]...) })
		if free < 0 {
			free = len(taken)
			taken = append(taken, sets.New[int]())
		}
		if free == maxAlternatives {
			return nil, fmt.Errorf("%s is defined more than %d times; give fewer files at a time",
				rivals[rivalries[scope][0]][0], maxAlternatives)
		}
		taken[free].Insert(rivalries[scope]...)
		alternativeOf[scope] = free
	}
	alternatives := make([][]*Object, len(taken))
	for _, o := range objects {
		own, scoped := 0, false
		for _, path := range paths[o] {
			if i, isScope := alternativeOf[path]; isScope {
				own, scoped = i, true
			}
		}
		for i := range alternatives {
			if !scoped || i == own {
				alternatives[i] = append(alternatives[i], o)
			}
		}
	}
	return alternatives, nil
}

// enclosing lists the directories around an object from the outermost in,
// then its file, and then a name for the object alone.
func enclosing(source string, position int) (paths []string) {
	path := ""
	for name := range strings.SplitSeq(filepath.ToSlash(filepath.Clean(source))+"/"+strconv.Itoa(position), "/") {
		path += name + "/"
		paths = append(paths, path)
	}
	return paths
}

// rivalsIn lists the definitions of each StatefulSet that has several.
func rivalsIn(objects []*Object, namespace string) (rivals [][]*Object) {
	place := map[identity]int{}
	add := func(key identity, o *Object) {
		if _, known := place[key]; !known {
			place[key] = len(rivals)
			rivals = append(rivals, nil)
		}
		rivals[place[key]] = append(rivals[place[key]], o)
	}
	for _, o := range objects {
		if o.GetKind() != "StatefulSet" {
			continue
		}
		add(o.identityIn(namespace), o)
		// Overlays that only put a prefix on the names would select each other's pods in one cluster.
		selector, _, _ := unstructured.NestedStringMap(o.Object, "spec", "selector", "matchLabels")
		if len(selector) > 0 && isKustomization(o.document.source) {
			key := o.identityIn(namespace)
			key.name = fmt.Sprint(selector)
			i, known := place[key]
			if !known || rivals[i][len(rivals[i])-1].document.source != o.document.source {
				add(key, o)
			}
		}
	}
	return slices.DeleteFunc(rivals, func(definitions []*Object) bool { return len(definitions) < 2 })
}

func scopesOf(definitions []*Object, paths map[*Object][]string) (scopes []string) {
	within := map[string]int{}
	for _, o := range definitions {
		for _, path := range paths[o] {
			within[path]++
		}
	}
	for _, o := range definitions {
		widest := slices.IndexFunc(paths[o], func(path string) bool { return within[path] == 1 })
		scopes = append(scopes, paths[o][widest])
	}
	return scopes
}
