package plan

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/rotation"
)

// patch takes a live pod to the update revision, in one write that also says what the kubelet has yet to do.
func (p *Plan) patch(m *member.Member) {
	pod := p.EditPod(m)
	need := p.Needs[m.Name]
	pending := need.Diff.Patch(pod, m.InPlace)
	// The last member has nobody to warn.
	followed := p.Any(func(other *member.Member) bool { return other != m && other.Outdated() })
	if need.Mode == v1alpha1.ActionInPlace && need.Diff.Harmful() && followed {
		pending.WatchSeconds = need.Diff.NoticeSeconds()
	}
	pending = p.Owner.MarkUpdated(m, pod, pending)
	if pending.Pending() {
		pending.Since = p.Now
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationInPlace, pending.Encode())
	}
}

// finishInPlace sees patched pods through, even in a set that is paused.
func (p *Plan) finishInPlace() {
	for _, m := range p.Where(func(m *member.Member) bool { return m.InPlace.Pending() }) {
		refusal, _ := p.Refusal(m)
		// With no template, there is no telling whether the pod has all of the revision that it is to be labelled with.
		unread := m.InPlace.Revision != "" && p.Revision(m.Revision) == nil
		if refusal != "" || unread {
			continue
		}
		if resized := p.Resized(m); resized != nil {
			p.Resizes = append(p.Resizes, Edit[corev1.Pod]{Old: m.Pod, New: resized})
			continue
		}
		restarting := len(m.InPlace.Replace) > 0 && m.Unhealthy()
		if restarting || !rotation.ResizeDone(m) || (m.InPlace.Watched() && p.watch(m)) {
			continue
		}
		delete(p.EditPod(m).Annotations, v1alpha1.AnnotationInPlace)
		if m.InPlace.Revision != "" {
			p.EditPod(m).Labels[appsv1.ControllerRevisionHashLabelKey] = m.InPlace.Revision
		}
		m.InPlace = member.InPlace{}
	}
}

// watch reports whether a member that has all of a harmful change has yet to stay healthy for long enough.
func (p *Plan) watch(m *member.Member) bool {
	if !p.Any((*member.Member).Outdated) {
		return false
	}
	if len(m.InPlace.Resize)+len(m.InPlace.Replace) > 0 {
		// The time counts from when the kubelet has acted.
		m.InPlace = member.InPlace{WatchSeconds: m.InPlace.WatchSeconds, Revision: m.InPlace.Revision, Since: p.Now}
		metav1.SetMetaDataAnnotation(&p.EditPod(m).ObjectMeta, v1alpha1.AnnotationInPlace, m.InPlace.Encode())
	}
	if m.Unhealthy() {
		return true
	}
	until := p.WatchedUntil(m)
	p.WakeAt(until)
	p.Resumes = member.Earliest(p.Now, p.Resumes, until)
	return until.After(p.Now)
}
