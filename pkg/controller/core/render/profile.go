package render

import (
	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// applyProfile gives a template its settings and its resource policy.
func applyProfile(template *corev1.PodTemplateSpec, inputs *revision.Inputs) {
	profile := profiles.Of(inputs.Profile)
	main := &template.Spec.Containers[v1alpha1.MainContainer(template)]
	main.Args = append(main.Args, profile.Args(inputs.Settings)...)
	switch profile.Resources(inputs.ResourcePolicy) {
	case v1alpha1.ResourcesLimits:
		main.Resources = v1alpha1.WithRequests(main.Resources)
	case v1alpha1.ResourcesDedicatedCPU:
		// A kubelet sets cores aside only in a pod whose every container has limits that equal its requests.
		for _, containers := range [][]corev1.Container{template.Spec.InitContainers, template.Spec.Containers} {
			for i := range containers {
				guarantee(&containers[i].Resources)
			}
		}
	}
}

func guarantee(resources *corev1.ResourceRequirements) {
	*resources = v1alpha1.WithRequests(*resources)
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		request, requested := resources.Requests[name]
		if _, limited := resources.Limits[name]; requested && !limited {
			if resources.Limits == nil {
				resources.Limits = corev1.ResourceList{}
			}
			resources.Limits[name] = request
		}
	}
}
