// Package metadata keeps a live object's labels and annotations in step with its
// template, and leaves alone those that others have put on it.
package metadata

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// given is what a template gives a claim. It is stored on the claim.
type given struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// atCreation are the prefixes of annotations that bind or provision a claim,
// and that mean nothing, or cannot be changed, after that.
var atCreation = []string{"volume.beta.kubernetes.io/", "volume.kubernetes.io/", "pv.kubernetes.io/"}

func givenBy(template *corev1.PersistentVolumeClaim) given {
	annotations := maps.Clone(template.Annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return slices.ContainsFunc(atCreation, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	return given{template.Labels, annotations}
}

func (g given) encode() string {
	if len(g.Labels)+len(g.Annotations) == 0 {
		return ""
	}
	data, _ := json.Marshal(g) // Maps of strings cannot fail to encode.
	return string(data)
}

// Follows reports whether a claim has been given what its template has now.
func Follows(claim, template *corev1.PersistentVolumeClaim) bool {
	return claim.Annotations[v1alpha1.AnnotationFromTemplate] == givenBy(template).encode()
}

// Follow gives a claim what has changed in its template. The selector's labels outrank the template's.
func Follow(claim, template *corev1.PersistentVolumeClaim, selector map[string]string) {
	var from given
	_ = json.Unmarshal([]byte(claim.Annotations[v1alpha1.AnnotationFromTemplate]), &from) // With no record, nothing is taken off.
	to := givenBy(template)
	PatchKeys(&claim.Labels, from.Labels, to.Labels)
	PatchKeys(&claim.Labels, nil, selector)
	PatchKeys(&claim.Annotations, from.Annotations, to.Annotations)
	delete(claim.Annotations, v1alpha1.AnnotationFromTemplate)
	if record := to.encode(); record != "" {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, v1alpha1.AnnotationFromTemplate, record)
	}
}

// PatchKeys makes on live the changes that lead from one map to another.
func PatchKeys(live *map[string]string, from, to map[string]string) {
	for key := range from {
		if _, kept := to[key]; !kept {
			delete(*live, key)
		}
	}
	for key, value := range to {
		if old, had := from[key]; !had || old != value {
			if *live == nil {
				*live = map[string]string{}
			}
			(*live)[key] = value
		}
	}
}
