package v1alpha1

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// AnnotationDefaultContainer names a pod's main container.
const AnnotationDefaultContainer = "kubectl.kubernetes.io/default-container"

// MainContainer is the index of the container that runs the system itself: the
// one that the default-container annotation names, else the first.
func MainContainer(template *corev1.PodTemplateSpec) int {
	name := template.Annotations[AnnotationDefaultContainer]
	return max(0, slices.IndexFunc(template.Spec.Containers, func(c corev1.Container) bool { return c.Name == name }))
}

// SplitImage splits an image's name. The tag and the digest may be empty.
func SplitImage(image string) (repository, tag, digest string) {
	repository, digest, _ = strings.Cut(image, "@")
	if i := strings.LastIndexByte(repository, ':'); i > strings.LastIndexByte(repository, '/') {
		repository, tag = repository[:i], repository[i+1:]
	}
	return repository, tag, digest
}

// WithRequests fills in, as Kubernetes does, each request that has only a limit.
func WithRequests(resources corev1.ResourceRequirements) corev1.ResourceRequirements {
	if len(resources.Limits) > 0 {
		requests := maps.Clone(resources.Limits)
		maps.Copy(requests, resources.Requests)
		resources.Requests = requests
	}
	return resources
}

// DescribeResources writes resources for a message.
func DescribeResources(resources corev1.ResourceList) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		quantity := resources[name]
		words = append(words, fmt.Sprintf("%s %s", &quantity, name))
	}
	return strings.Join(words, " and ")
}
