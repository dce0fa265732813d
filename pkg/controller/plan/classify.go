package plan

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/placement"
	"quorate.dev/quorate/pkg/controller/render"
	"quorate.dev/quorate/pkg/controller/revision"
	"quorate.dev/quorate/pkg/controller/rotation"
)

// step is what one member needs, to be on a revision.
type step struct {
	to   *revision.Revision
	diff rotation.Diff
	mode v1alpha1.Action
	// why completes the sentence "Evicted etcd-0 ...".
	why string
}

// disruptive reports whether the step stops a container.
func (s step) disruptive() bool {
	return s.mode == v1alpha1.ActionRestart || (s.mode == v1alpha1.ActionInPlace && s.diff.NewImage())
}

// classify finds the step of every member that needs one.
func (p *planner) classify() {
	for _, m := range append(p.staying(), member.Where(p.leavers, p.neededToLeave)...) {
		next, needed := step{to: p.revisionOf(m)}, false
		request := p.restartRequest(m)
		if m.Revision != p.Update.Name && (p.takesUpdate(m, request != "") || p.equivalent(m)) {
			next, needed = p.updateStep(m), true
		}
		if request != "" && next.mode != v1alpha1.ActionRestart {
			next.mode, next.why, needed = v1alpha1.ActionRestart, request, true
		}
		if needed {
			p.steps[m], p.Pending[m.Ordinal] = next, next.mode
		}
	}
}

// neededToLeave holds for a leaver that has failed, and without whose vote it
// cannot be removed. The update may be what mends it.
func (p *planner) neededToLeave(m *member.Member) bool {
	return p.Set.Spec.Driven() && m.Phase != member.Leaving && m.Down() && (m.Failing || !m.Live()) && p.spokesman(m) == nil
}

// restartRequest says why a member needs a new pod whatever its revision, or returns "".
func (p *planner) restartRequest(m *member.Member) string {
	if m.Asked(v1alpha1.AnnotationRestart) || m.Asked(v1alpha1.AnnotationForce) {
		return "on request"
	}
	if why := p.refusal(m); why != "" {
		return "because the change could not be made in place: " + why
	}
	return ""
}

func (p *planner) updateStep(m *member.Member) step {
	next := step{to: p.Update, mode: v1alpha1.ActionRestart, why: "to update it to revision " + p.Update.Name}
	own := p.Revision(m.Revision)
	if own == nil {
		return next
	}
	next.diff = p.diff(own, m.Domain)
	switch mode := next.diff.Mode(); {
	case !m.Live() || mode == v1alpha1.ActionRestart:
	case mode != v1alpha1.ActionNone && len(m.InPlace.Replace) > 0 && m.Unhealthy():
		// There is no telling which of two images the kubelet has acted on.
	case next.diff.Touches("spec") && !p.Running(m):
		// It may be stuck on what has changed, and has nothing to lose.
	case p.displaced(m, next.diff):
		next.why = "because node " + m.Node.Name + " no longer suits it"
	default:
		next.mode = mode
	}
	return next
}

// displaced follows up a scheduling change. Of two members that may no longer
// share a node, the higher ordinal moves.
func (p *planner) displaced(m *member.Member, diff rotation.Diff) bool {
	if m.Node == nil {
		return false
	}
	lower := p.Where(func(other *member.Member) bool { return other.Ordinal < m.Ordinal })
	pod := &corev1.Pod{ObjectMeta: m.Pod.ObjectMeta, Spec: diff.To.Spec}
	return diff.Displaces(m.Node) || (diff.Touches("spec.affinity") && placement.Repelled(pod, m.Node, lower))
}

type diffKey struct{ revision, domain string }

// diff compares a revision with the update revision, both as this binary
// renders them. It never looks at a live pod, which injectors have changed.
func (p *planner) diff(own *revision.Revision, domain string) rotation.Diff {
	key := diffKey{own.Name, domain}
	diff, known := p.diffs[key]
	if known {
		return diff
	}
	diff = rotation.Compare(p.template(own, domain), p.template(p.Update, domain), &p.Set.Spec)
	if token := p.Update.Restart; token != "" && token != own.Restart {
		diff.Changes = append(diff.Changes, v1alpha1.Change{Path: "metadata.annotations[" + v1alpha1.AnnotationRestart + "]", Mode: v1alpha1.ActionRestart})
	}
	p.diffs[key] = diff
	for _, change := range diff.Changes {
		if i := slices.IndexFunc(p.Changes, func(c v1alpha1.Change) bool { return c.Path == change.Path }); i >= 0 {
			p.Changes[i].Mode = v1alpha1.Costlier(p.Changes[i].Mode, change.Mode)
		} else {
			p.Changes = append(p.Changes, change)
		}
	}
	return diff
}

func (p *planner) template(rev *revision.Revision, domain string) *corev1.PodTemplateSpec {
	return render.Template(p.Set.Name, &rev.Inputs, p.layoutOf(rev), domain)
}

// equivalent reports whether the update revision makes the very pod that a member
// has, as after an adoption. No strategy has a reason to hold that back.
func (p *planner) equivalent(m *member.Member) bool {
	own := p.Revision(m.Revision)
	return own != nil && p.diff(own, m.Domain).Mode() == v1alpha1.ActionNone
}

// takesUpdate applies OnDelete and partition.
func (p *planner) takesUpdate(m *member.Member, restarting bool) bool {
	if p.onDelete() {
		return restarting || !m.Live()
	}
	return !p.belowPartition(m.Ordinal)
}

func (p *planner) onDelete() bool {
	return p.Set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
}

func (p *planner) belowPartition(ordinal int) bool {
	return ordinal < p.Set.Spec.FirstOrdinal()+int(ptr.Deref(p.Set.Spec.RollingUpdate().Partition, 0))
}

// firstRevision is the revision that a new member starts on.
func (p *planner) firstRevision(ordinal int) string {
	if p.belowPartition(ordinal) {
		return p.CurrentRevision()
	}
	return p.Update.Name
}
