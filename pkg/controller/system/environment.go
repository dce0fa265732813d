package system

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// LookupEnv finds the first of the variables whose value is in the template or in a ConfigMap.
// It never gives what a Secret holds.
func (e *Evidence) LookupEnv(names ...string) (value string, found bool) {
	for _, name := range names {
		value, found = e.plainVariable(name)
		if found {
			return value, true
		}
	}
	return "", false
}

// Env is the value that LookupEnv finds, or "".
func (e *Evidence) Env(names ...string) string {
	value, _ := e.LookupEnv(names...)
	return value
}

// plainVariable follows Kubernetes: env wins over envFrom, and a later entry over an earlier one.
func (e *Evidence) plainVariable(name string) (value string, found bool) {
	for _, v := range slices.Backward(e.Container.Env) {
		switch {
		case v.Name != name:
			continue
		case v.ValueFrom == nil:
			return v.Value, true
		case v.ValueFrom.ConfigMapKeyRef != nil:
			ref := v.ValueFrom.ConfigMapKeyRef
			data, found := e.Read(ConfigMap, ref.Name)[ref.Key]
			return string(data), found
		}
		return "", false
	}
	for _, from := range slices.Backward(e.Container.EnvFrom) {
		key, prefixed := strings.CutPrefix(name, from.Prefix)
		if from.ConfigMapRef == nil || !prefixed {
			continue
		}
		if data, found := e.Read(ConfigMap, from.ConfigMapRef.Name)[key]; found {
			return string(data), true
		}
	}
	return "", false
}

// SecretEnv is where a variable that comes from a Secret has its value, or nil.
func (e *Evidence) SecretEnv(name string) *v1alpha1.SecretKeyRef {
	for _, v := range slices.Backward(e.Container.Env) {
		switch {
		case v.Name != name:
			continue
		case v.ValueFrom == nil || v.ValueFrom.SecretKeyRef == nil:
			return nil
		}
		ref := v.ValueFrom.SecretKeyRef
		if optional := ref.Optional != nil && *ref.Optional; optional && !e.mayHold(ref.Name, ref.Key) {
			return nil
		}
		return &v1alpha1.SecretKeyRef{Name: ref.Name, Key: ref.Key}
	}
	for _, from := range slices.Backward(e.Container.EnvFrom) {
		key, prefixed := strings.CutPrefix(name, from.Prefix)
		if from.SecretRef != nil && prefixed && len(e.Read(Secret, from.SecretRef.Name)[key]) > 0 {
			return &v1alpha1.SecretKeyRef{Name: from.SecretRef.Name, Key: key}
		}
	}
	return nil
}

// unseenSecretEnv is for a variable that the container uses, and that nothing in
// sight defines. If only one unseen Secret under envFrom can bring it, it is there.
func (e *Evidence) unseenSecretEnv(name string) *v1alpha1.SecretKeyRef {
	var places []*v1alpha1.SecretKeyRef
	for _, from := range e.Container.EnvFrom {
		key, prefixed := strings.CutPrefix(name, from.Prefix)
		if from.SecretRef != nil && prefixed && e.Read(Secret, from.SecretRef.Name) == nil {
			places = append(places, &v1alpha1.SecretKeyRef{Name: from.SecretRef.Name, Key: key})
		}
	}
	if len(places) != 1 {
		return nil
	}
	return places[0]
}

// reference matches a variable as Kubernetes, a shell or a configuration file writes it. A shell's may have a default.
var reference = regexp.MustCompile(`\$(?:\((\w+)\)|\{(\w+)(?::?-([^}]*))?\}|(\w+))`)

// expand puts in the variables that are known, and leaves the others as they are.
func (e *Evidence) expand(text string) string {
	return reference.ReplaceAllStringFunc(text, func(written string) string {
		parts := reference.FindStringSubmatch(written)
		return cmp.Or(e.Env(parts[1]+parts[2]+parts[4]), parts[3], written)
	})
}
