package setowner

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/render"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/state"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// NextPod renders a member's pod, and the claims that it lacks.
func (Owner) NextPod(
	current *state.State, m *member.Member, rev *revision.Revision,
) (*corev1.Pod, []*corev1.PersistentVolumeClaim) {
	s := set{current}
	entry := current.Roster.Entry(m.Name)
	layout, domain := s.LayoutOf(rev).Next(s.seed(), m, s.Staying(), s.Nodes)
	pod := render.Pod(s.Set, rev, layout, m.Ordinal, domain)
	annotate := func(key, value string) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value) }
	if value, wanted := s.safeToEvict(m, rev); wanted {
		annotate(placement.AnnotationSafeToEvict, value)
	}
	if s.Set.Spec.Introduces() {
		render.Introduce(pod, &s.Set.Spec, system.Introduction{
			Self: s.Peer(m), Peers: s.Peers(), Domain: domain, Founding: s.Roster.Founding, Joining: m.Phase == phase.Joining,
		})
	}
	if entry.MoveTo != "" && entry.MoveTo != domain {
		annotate(v1alpha1.AnnotationMoveTo, entry.MoveTo)
	}
	if m.Host != "" && s.LocalDataOf(m, &rev.Template).HostPath != "" {
		placement.PinToNode(&pod.Spec, m.Host)
		annotate(v1alpha1.AnnotationHost, m.Host)
	}
	if entry.ReplaceAsked {
		annotate(v1alpha1.AnnotationReplace, "true")
	}
	if m.Marked {
		annotate(v1alpha1.AnnotationRemove, "true")
	}
	return pod, s.missingClaims(m)
}

// safeToEvict is the autoscaler's annotation for a member, if it should have one. The autoscaler
// then skips its own look at the budget, and would keep trying to drain a set that can spare nobody.
func (s set) safeToEvict(m *member.Member, rev *revision.Revision) (value string, wanted bool) {
	if own, given := rev.Template.Annotations[placement.AnnotationSafeToEvict]; given {
		return own, true
	}
	return "true", !placement.KeepsDataOnNode(&rev.Template.Spec, m) && !pdb.SparesNobody(s.Snapshot)
}

// createMissing gives every member a pod, all at once whatever the management
// policy: a quorum system cannot become ready one member at a time.
func (t tending) createMissing() {
	// A founder's pod names all the others, so none is made before the roster says who they are.
	if t.RepairOnly && t.Roster.Founding && t.Blank() {
		return
	}
	for _, m := range t.Where(t.needsPod) {
		t.Pending[m.Name] = v1alpha1.ActionCreate
		if i := slices.IndexFunc(m.Claims, member.Terminating); i >= 0 {
			t.Wait = member.WaitFor(v1alpha1.ReasonClaimTerminating,
				"claim %s is being deleted; %s starts on a new one once it is gone, so check its finalizers if this lasts",
				m.Claims[i].Name, m.Name)
			continue
		}
		if until := pdb.EvictionCountedBy(t.Snapshot, m); until.After(t.Now) {
			t.WakeAt(until)
			continue
		}
		rev := t.RevisionOf(m)
		pod, claims := t.Owner.NextPod(t.State, m, rev)
		m.Revision = rev.Name
		m.Domain = pod.Labels[v1alpha1.LabelDomain]
		t.Roster.Create(m.Name, m.Revision)
		t.Roster.Assign(m.Name, m.Domain, t.Set)
		t.create(plan.Creation{Member: m.Name, Pod: pod, Claims: claims})
	}
}

func (t tending) create(creation plan.Creation) {
	if creation.Claims != nil {
		t.Roster.CreateClaim(creation.Member)
	}
	t.Creations = append(t.Creations, creation)
}

// needsPod is true of a leaver too while the system may count on its vote, since the removal itself may need that vote.
func (t tending) needsPod(m *member.Member) bool {
	if m.Pod != nil || m.Phase == phase.Adding || m.Phase == phase.Leaving {
		return false
	}
	return !t.Leaves(m) || t.Paused() != nil || (t.Set.Spec.Driven() && !m.NonVoter) || t.Counted(m)
}

// tendPods keeps Quorate's own labels and annotations true.
func (t tending) tendPods() {
	for _, m := range t.Where(func(m *member.Member) bool { return m.Live() && !t.TakesPodOf(m) }) {
		for key, value := range render.Identity(t.Set, m.Ordinal, m.Domain) {
			if m.Pod.Labels[key] != value {
				t.EditPod(m).Labels[key] = value
			}
		}
		if metav1.HasLabel(m.Pod.ObjectMeta, v1alpha1.LabelDomain) && m.Domain == "" {
			delete(t.EditPod(m).Labels, v1alpha1.LabelDomain)
		}
		// This changes once a member's volumes are known, and as the set comes to spare a member or none.
		has, annotated := m.Pod.Annotations[placement.AnnotationSafeToEvict]
		value, wanted := t.set.safeToEvict(m, t.RevisionOf(m))
		if wanted && !annotated {
			metav1.SetMetaDataAnnotation(&t.EditPod(m).ObjectMeta, placement.AnnotationSafeToEvict, value)
		} else if !wanted && has == value {
			delete(t.EditPod(m).Annotations, placement.AnnotationSafeToEvict)
		}
	}
}

// recordHost ties a member to the node on which it has had its data in a hostPath. Where the
// loss of that data is accepted, the record only shows that there has been such a member.
func (s set) recordHost(m *member.Member) {
	host := s.hostOf(m)
	s.Roster.SetHost(m.Name, host)
	if host == "" || !s.KeepsData(m) {
		return
	}
	m.Host = host
	if m.Unschedulable() {
		m.Why += " (its data is in a hostPath on node " + host +
			"; bring that node back, or force the member to start it empty elsewhere)"
	}
}

func (s set) hostOf(m *member.Member) string {
	switch {
	case len(m.Claims) > 0 || member.LocalData(&s.RevisionOf(m).Template, len(m.ClaimNames) > 0).HostPath == "":
		return ""
	case m.Scheduled() && !s.NeverRan(m):
		return m.Pod.Spec.NodeName
	case m.Asked(v1alpha1.AnnotationForce) && !m.Scheduled():
		return "" // The user has given up on its node.
	case m.Live() && m.Pod.Annotations[v1alpha1.AnnotationHost] != "":
		return m.Pod.Annotations[v1alpha1.AnnotationHost]
	}
	return s.Roster.Hosts[m.Name]
}
