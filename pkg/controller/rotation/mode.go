// Package rotation finds the cheapest safe way to take a pod from one template
// to another, and which member goes next.
package rotation

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

// Differs reports whether two templates make different pods. It normalises both.
func Differs(from, to *corev1.PodTemplateSpec) bool {
	Normalise(from)
	Normalise(to)
	return !equality.Semantic.DeepEqual(from, to)
}
