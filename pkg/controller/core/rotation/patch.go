package rotation

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/metadata"
)

// NewImage reports whether the change restarts a container even if it is made in place.
func (d Diff) NewImage() bool {
	return !slices.EqualFunc(d.From.Spec.Containers, d.To.Spec.Containers, func(a, b corev1.Container) bool {
		return a.Image == b.Image
	})
}

// Patch makes a change that needs no new pod on a copy of the live one. It touches only what differs between
// the templates, so what others have put on the pod stays. It adds to pending what the kubelet then has to do.
func (d Diff) Patch(pod *corev1.Pod, pending member.InPlace) member.InPlace {
	metadata.PatchKeys(&pod.Labels, d.From.Labels, d.To.Labels)
	metadata.PatchKeys(&pod.Annotations, d.From.Annotations, d.To.Annotations)
	for _, added := range addedTolerations(d.From, d.To) {
		tolerate(&pod.Spec, added)
	}
	replace := map[string]member.Container{}
	maps.Copy(replace, pending.Replace)
	for i, to := range d.To.Spec.Containers {
		from := d.From.Spec.Containers[i]
		live := container(&pod.Spec, to.Name)
		if live != nil && from.Image != to.Image && live.Image != to.Image {
			status := member.ContainerStatus(pod, to.Name)
			live.Image = to.Image
			replace[to.Name] = member.Container{ID: status.ContainerID, ImageID: status.ImageID}
		}
		if live != nil && !same(from.Resources, to.Resources) {
			pending = withResize(pending, live, from.Resources, to.Resources)
		}
	}
	pending.Replace = replace
	return pending
}

// tolerate adds a toleration. Of one that a pod has, only the seconds may change.
func tolerate(spec *corev1.PodSpec, added corev1.Toleration) {
	for i, live := range spec.Tolerations {
		live.Operator = cmp.Or(live.Operator, corev1.TolerationOpEqual)
		if live.MatchToleration(&added) {
			spec.Tolerations[i].TolerationSeconds = added.TolerationSeconds
			return
		}
	}
	spec.Tolerations = append(spec.Tolerations, added)
}
