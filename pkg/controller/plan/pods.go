package plan

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/render"
)

const (
	// finishedPodAge slows the loop in which a kubelet rejects each new pod at once.
	finishedPodAge = 3 * time.Second
	// EvictionHold is the longest that a new pod waits for Kubernetes to count its
	// predecessor's eviction. Most pods take longer than this to stop.
	EvictionHold = 10 * time.Second
)

func (p *planner) clearFinished() {
	for _, m := range p.Where((*member.Member).Finished) {
		if due := m.Pod.CreationTimestamp.Add(finishedPodAge); due.After(p.Now) {
			p.wakeAt(due)
		} else {
			p.disrupt(m, Deletion, "because it "+m.Why)
		}
	}
}

// createMissing gives every member a pod, all at once whatever the management
// policy: a quorum system cannot become ready one member at a time.
func (p *planner) createMissing() {
	for _, m := range p.Members {
		if m.Pod != nil || !p.needsPod(m) {
			continue
		}
		p.Pending[m.Ordinal] = v1alpha1.ActionCreate
		if i := slices.IndexFunc(m.Claims, terminating); i >= 0 {
			p.Wait = member.WaitFor(v1alpha1.ReasonClaimTerminating,
				"claim %s is being deleted; %s starts on a new one once it is gone, so check its finalizers if this lasts", m.Claims[i].Name, m.Name)
			continue
		}
		if until := p.evictionCountedUntil(m); until.After(p.Now) {
			p.wakeAt(until)
			continue
		}
		rev := p.revisionOf(m)
		pod := p.nextPod(m, rev)
		m.Revision, m.Domain = rev.Name, pod.Labels[v1alpha1.LabelDomain]
		entry := p.Roster.Entry(m.Ordinal)
		entry.Revision, entry.Domain = m.Revision, m.Domain
		p.Creations = append(p.Creations, Creation{Pod: pod, Claims: p.missingClaims(m)})
	}
}

// needsPod holds for a leaver too while a driver counts on its vote, since the
// removal itself may need that vote.
func (p *planner) needsPod(m *member.Member) bool {
	switch {
	case m.Phase == member.Adding || m.Phase == member.Leaving:
		return false
	case slices.Contains(p.leavers, m):
		return p.Set.Spec.Driven() && !m.NonVoter
	}
	return true
}

// evictionCountedUntil is how long to hold a member's new pod for Kubernetes to
// see that the evicted one is gone. A pod that takes the name before then
// inherits the eviction, and keeps the budget at zero for two minutes.
func (p *planner) evictionCountedUntil(m *member.Member) time.Time {
	if p.Facts.Budget == nil {
		return time.Time{}
	}
	return p.Facts.Budget.Status.DisruptedPods[m.Name].Add(EvictionHold)
}

// tendPods keeps Quorate's own labels and annotations true.
func (p *planner) tendPods() {
	for _, m := range p.Members {
		if !m.Live() || p.disrupted(m) {
			continue
		}
		for key, value := range render.Identity(p.Set, m.Ordinal, m.Domain) {
			if m.Pod.Labels[key] != value {
				p.edit(m).Labels[key] = value
			}
		}
		if _, labelled := m.Pod.Labels[v1alpha1.LabelDomain]; labelled && m.Domain == "" {
			delete(p.edit(m).Labels, v1alpha1.LabelDomain)
		}
		p.tendSafeToEvict(m)
		p.tendRole(m)
	}
}

// tendRole keeps the last known role on a member that does not answer, so that
// a Service loses no endpoint just because the driver is cut off.
func (p *planner) tendRole(m *member.Member) {
	has, role := m.Pod.Labels[v1alpha1.LabelRole], strings.ToLower(string(m.Role))
	deposed := has == strings.ToLower(string(v1alpha1.RoleLeader)) && p.Leader() != nil
	switch {
	case role == has:
	case role != "":
		p.edit(m).Labels[v1alpha1.LabelRole] = role
	case deposed || m.Down() || m.Answered || !p.Set.Spec.Driven():
		delete(p.edit(m).Labels, v1alpha1.LabelRole)
	}
}

// edit returns the copy of a member's pod whose changes are patched onto it.
func (p *planner) edit(m *member.Member) *corev1.Pod {
	for _, edit := range p.PodEdits {
		if edit.Old == m.Pod {
			return edit.New
		}
	}
	edited := m.Pod.DeepCopy()
	p.PodEdits = append(p.PodEdits, Edit[corev1.Pod]{Old: m.Pod, New: edited})
	return edited
}
