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
func (p *planner) patch(m *member.Member) {
	pod := p.edit(m)
	if pending := p.steps[m].diff.Patch(pod, m.InPlace); pending.Pending() {
		pending.Since = p.Now
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationInPlace, pending.Encode())
	}
	// An adopted pod keeps the StatefulSet's hash, which is its way back.
	if pod.Labels[appsv1.ControllerRevisionHashLabelKey] == m.Revision {
		pod.Labels[appsv1.ControllerRevisionHashLabelKey] = p.Update.Name
	}
	pod.Labels[v1alpha1.LabelRevision] = p.Update.Name
}

// replaceImages restarts containers in place. No eviction is involved, so the
// budget is closed first.
func (p *planner) replaceImages(m *member.Member) *member.Wait {
	if wait := p.closeBudget(closedForImages); wait != nil && !m.Expendable() {
		return wait
	}
	if wait := p.awaitObservation(); wait != nil {
		return wait
	}
	p.RestartsInPlace = true
	p.patch(m)
	return nil
}

const closedForImages = "restarting containers in place"

// finishInPlace sees patched pods through, even in a set that is paused.
func (p *planner) finishInPlace() {
	for _, m := range p.Where(func(m *member.Member) bool { return m.InPlace.Pending() }) {
		if len(m.InPlace.Replace) > 0 {
			p.closedFor = closedForImages
		}
		if p.Pending[m.Ordinal] == "" {
			p.Pending[m.Ordinal] = v1alpha1.ActionInPlace
		}
		p.finishing = member.WaitFor(v1alpha1.ReasonRollingOut, "waiting for the kubelet to finish changing %s in place", m.Name)
		switch resized := p.resized(m); {
		case p.refusal(m) != "":
		case resized != nil:
			p.Resizes = append(p.Resizes, Edit[corev1.Pod]{Old: m.Pod, New: resized})
		case len(m.InPlace.Replace) > 0 && m.Unhealthy():
			p.finishing = p.Await(m, "the rollout goes on once it is healthy")
		case rotation.ResizeDone(m):
			delete(p.edit(m).Annotations, v1alpha1.AnnotationInPlace)
			m.InPlace = member.InPlace{}
		}
	}
}

func (p *planner) resized(m *member.Member) *corev1.Pod {
	template := p.template(p.revisionOf(m), m.Domain)
	rotation.Normalise(template)
	return rotation.Resized(m, template)
}

// refusal says why the API server or the kubelet will not change a member in
// place, or returns "".
func (p *planner) refusal(m *member.Member) string {
	if !m.Live() {
		return ""
	}
	attempt := member.Attempt{Ordinal: m.Ordinal, Revision: p.Update.Name}
	if why := p.Refusals[attempt]; why != "" && (m.InPlace.Pending() || m.Revision != p.Update.Name) {
		return why
	}
	if len(m.InPlace.Resize) == 0 || p.resized(m) != nil {
		return ""
	}
	why, final := rotation.ResizeRefusal(m)
	if final.After(p.Now) {
		p.wakeAt(final)
		return ""
	}
	return why
}
