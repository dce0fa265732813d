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
	pod := p.edit(m)
	if pending := p.state.Steps[m].Diff.Patch(pod, m.InPlace); pending.Pending() {
		pending.Since = p.Now
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationInPlace, pending.Encode())
	}
	// An adopted pod keeps the StatefulSet's hash, which is its way back.
	if pod.Labels[appsv1.ControllerRevisionHashLabelKey] == m.Revision {
		pod.Labels[appsv1.ControllerRevisionHashLabelKey] = p.Update.Name
	}
	pod.Labels[v1alpha1.LabelRevision] = p.Update.Name
}

// finishInPlace sees patched pods through, even in a set that is paused.
func (p *Plan) finishInPlace() {
	for _, m := range p.Where(func(m *member.Member) bool { return m.InPlace.Pending() }) {
		refusal, _ := p.state.Refusal(m)
		switch resized := p.state.Resized(m); {
		case refusal != "":
		case resized != nil:
			p.Resizes = append(p.Resizes, Edit[corev1.Pod]{Old: m.Pod, New: resized})
		case len(m.InPlace.Replace) > 0 && m.Unhealthy():
		case rotation.ResizeDone(m):
			delete(p.edit(m).Annotations, v1alpha1.AnnotationInPlace)
			m.InPlace = member.InPlace{}
		}
	}
}
