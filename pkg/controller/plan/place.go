package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/placement"
	"quorate.dev/quorate/pkg/controller/render"
	"quorate.dev/quorate/pkg/controller/revision"
)

// moveAfter is long enough for a drain to pass, or else for an autoscaler to add a node.
func (p *planner) moveAfter() time.Duration {
	if ptr.Deref(p.Set.Spec.Rotation.AwaitNode, true) {
		return min(time.Minute, p.deadline())
	}
	return p.deadline()
}

// locate brings the roster into line with the pods. That also takes back an
// intent whose write never went through, such as a refused eviction.
func (p *planner) locate() {
	for _, m := range p.Members {
		m.Domain = p.Layout.Locate(m, p.Nodes)
		entry := p.Roster.Entry(m.Ordinal)
		entry.Domain, entry.Revision, entry.Marked = m.Domain, m.Revision, m.Marked
	}
}

// moveStranded recreates pods that are pinned to a domain in which they cannot run.
func (p *planner) moveStranded() {
	for _, m := range p.Members {
		if !m.Live() || m.Scheduled() || p.disrupted(m) {
			continue
		}
		if pinned := m.Pod.Labels[v1alpha1.LabelDomain]; pinned != "" && pinned != m.Domain {
			p.disrupt(m, Deletion, "because its volumes are not in "+pinned)
			continue
		}
		if !m.Unschedulable() {
			continue
		}
		to := p.layoutOf(p.revisionOf(m)).Elsewhere(p.seed(), m, p.Snapshot)
		if due := m.Since.Add(p.moveAfter()); to != "" && due.After(p.Now) {
			p.wakeAt(due)
		} else if to != "" {
			p.disrupt(m, Deletion, "to move it to "+to+", because it "+m.Why)
			m.Domain, p.Roster.Entry(m.Ordinal).Domain = to, to
		}
	}
}

// nextPod is the pod that a member gets if it is recreated on a revision.
func (p *planner) nextPod(m *member.Member, rev *revision.Revision) *corev1.Pod {
	layout, domain := p.layoutOf(rev).Next(p.seed(), m, p.staying(), p.Nodes)
	pod := render.Pod(p.Set, rev, layout, m.Ordinal, domain)
	if value, wanted := safeToEvict(m, rev); wanted {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, placement.AnnotationSafeToEvict, value)
	}
	if p.Set.Spec.Introduces() {
		render.Introduce(pod, &p.Set.Spec, render.Introduction{
			Self: p.Peer(m), Peers: p.Peers(), Domain: domain, Founding: p.Roster.Founding, Joining: m.Phase == member.Joining,
		})
	}
	if m.Marked {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationRemove, "true")
	}
	return pod
}

// safeToEvict is the autoscaler's annotation for a member, if it should have one.
func safeToEvict(m *member.Member, rev *revision.Revision) (value string, wanted bool) {
	if own, set := rev.Template.Annotations[placement.AnnotationSafeToEvict]; set {
		return own, true
	}
	return "true", !placement.KeepsDataOnNode(&rev.Template.Spec, m)
}

// tendSafeToEvict corrects the annotation once a member's volumes are known.
func (p *planner) tendSafeToEvict(m *member.Member) {
	has, set := m.Pod.Annotations[placement.AnnotationSafeToEvict]
	switch value, wanted := safeToEvict(m, p.revisionOf(m)); {
	case wanted && !set:
		metav1.SetMetaDataAnnotation(&p.edit(m).ObjectMeta, placement.AnnotationSafeToEvict, value)
	case !wanted && has == value:
		delete(p.edit(m).Annotations, placement.AnnotationSafeToEvict)
	}
}

// revisionOf is the member's own revision, or the update revision if that is lost.
func (p *planner) revisionOf(m *member.Member) *revision.Revision {
	if own := p.Revision(m.Revision); own != nil {
		return own
	}
	return p.Update
}

func (p *planner) layoutOf(rev *revision.Revision) placement.Layout {
	layout, known := p.layouts[rev.Name]
	if !known {
		layout = placement.Survey(&rev.Inputs, p.Nodes, p.AssumedDomains...)
		p.layouts[rev.Name] = layout
	}
	return layout
}

// seed is not the UID, so that a set restored from a backup chooses alike.
func (p *planner) seed() string { return p.Set.Namespace + "/" + p.Set.Name }
