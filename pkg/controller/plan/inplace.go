package plan

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/rotation"
)

// patch takes a live pod to the update revision, in one write that also says
// what the kubelet has yet to do.
func (p *Plan) patch(m *member.Member) {
	pod, to := p.edit(m), p.UpdateOf(m).Name
	pending := p.state.Steps[m].Diff.Patch(pod, m.InPlace)
	switch {
	case p.Guard == nil:
		// An adopted pod keeps the StatefulSet's hash, which is its way back.
		if pod.Labels[v1alpha1.LabelRevision] = to; pod.Labels[appsv1.ControllerRevisionHashLabelKey] == m.Revision {
			pod.Labels[appsv1.ControllerRevisionHashLabelKey] = to
		}
	case pending.Pending():
		// Kubernetes goes by the hash alone, so a pod gets it last. Without the guard it would otherwise stay half changed.
		pending.Revision, pod.Labels[appsv1.ControllerRevisionHashLabelKey] = to, m.Pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	default:
		pod.Labels[appsv1.ControllerRevisionHashLabelKey] = to
	}
	if pending.Pending() {
		pending.Since = p.Now
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationInPlace, pending.Encode())
	}
}

// finishInPlace sees patched pods through, even in a set that is paused.
func (p *Plan) finishInPlace() {
	for _, m := range p.Where(func(m *member.Member) bool { return m.InPlace.Pending() }) {
		refusal, _ := p.state.Refusal(m)
		switch resized := p.state.Resized(m); {
		case refusal != "":
		case p.Guard != nil && p.Revision(m.Revision) == nil: // There is no telling whether the pod has all of it.
		case resized != nil:
			p.Resizes = append(p.Resizes, Edit[corev1.Pod]{Old: m.Pod, New: resized})
		case len(m.InPlace.Replace) > 0 && m.Unhealthy():
		case rotation.ResizeDone(m):
			if delete(p.edit(m).Annotations, v1alpha1.AnnotationInPlace); m.InPlace.Revision != "" {
				p.edit(m).Labels[appsv1.ControllerRevisionHashLabelKey] = m.InPlace.Revision
			}
			m.InPlace = member.InPlace{}
		}
	}
}
