// Package rotation finds the cheapest safe way to take a pod from one template to another, and which member goes next.
package rotation

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// templatePath begins the path of every change to a template.
const templatePath = "spec.template."

// Diff is the difference between two normalised templates.
type Diff struct {
	From, To *corev1.PodTemplateSpec
	Changes  []v1alpha1.Change
	spec     *v1alpha1.QuorumSetSpec
}

// Compare classifies every field in which two templates differ. It normalises both, and keeps them.
func Compare(from, to *corev1.PodTemplateSpec, spec *v1alpha1.QuorumSetSpec) Diff {
	Normalise(from)
	Normalise(to)
	d := Diff{From: from, To: to, spec: spec}
	change{Diff: &d}.walk(reflect.ValueOf(*from), reflect.ValueOf(*to))
	return d
}

// Mode is the highest mode of any change.
func (d Diff) Mode() v1alpha1.Action {
	mode := v1alpha1.ActionNone
	for _, c := range d.Changes {
		mode = v1alpha1.Costlier(mode, c.Mode)
	}
	return mode
}

// Touches reports whether anything has changed under one of the template's paths.
func (d Diff) Touches(paths ...string) bool {
	return slices.ContainsFunc(d.Changes, func(c v1alpha1.Change) bool {
		return hasPrefix(strings.TrimPrefix(c.Path, templatePath), paths)
	})
}

// change is one place in a template, on the way down to a field that differs.
type change struct {
	*Diff
	path, pattern string
	// index and key are those of the innermost list and map.
	index int
	key   string
}

func same[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }

// walk goes down to the fields that differ, but not past one that has a rule.
func (c change) walk(from, to reflect.Value) {
	if from.IsValid() && to.IsValid() && same(from.Interface(), to.Interface()) {
		return
	}
	mode, ruled := c.classify()
	if ruled || !from.IsValid() || !to.IsValid() || !c.descend(from, to) {
		c.Changes = append(c.Changes, v1alpha1.Change{Path: templatePath + c.path, Mode: mode})
	}
}

func (c change) classify() (mode v1alpha1.Action, ruled bool) {
	for _, rule := range Rules {
		if rule.Path != c.pattern {
			continue
		}
		ruled = true
		if rule.when == nil || rule.when(c) {
			return rule.Mode, true
		}
	}
	return v1alpha1.ActionRestart, ruled
}

// descend reports whether the values have parts that can be compared one by one.
func (c change) descend(from, to reflect.Value) bool {
	kind := from.Kind()
	switch {
	case kind == reflect.Pointer:
		c.walk(from.Elem(), to.Elem())
	case kind == reflect.Struct && !from.Type().Implements(marshaler):
		for i := range from.NumField() {
			if from.Field(i).IsZero() && to.Field(i).IsZero() {
				continue // Most are, and comparing them would be most of the work.
			}
			name, _, _ := strings.Cut(from.Type().Field(i).Tag.Get("json"), ",")
			c.child(name).walk(from.Field(i), to.Field(i))
		}
	case kind == reflect.Slice && from.Len() == to.Len():
		for i := range from.Len() {
			item := c.item(fmt.Sprint(i))
			item.index = i
			item.walk(from.Index(i), to.Index(i))
		}
	case kind == reflect.Map:
		keys := sets.New[string]()
		for _, key := range append(from.MapKeys(), to.MapKeys()...) {
			keys.Insert(key.String())
		}
		for _, key := range sets.List(keys) {
			item := c.item(key)
			typed := reflect.ValueOf(key).Convert(from.Type().Key())
			item.key = key
			item.walk(from.MapIndex(typed), to.MapIndex(typed))
		}
	default:
		return false
	}
	return true
}

// marshaler marks the structs that users write as one value, such as quantities.
var marshaler = reflect.TypeFor[json.Marshaler]()

func (c change) child(name string) change {
	if name != "" && c.path != "" {
		name = "." + name
	}
	c.path += name
	c.pattern += name
	return c
}

func (c change) item(subscript string) change {
	c.path = c.path + "[" + subscript + "]"
	c.pattern += "[*]"
	return c
}
