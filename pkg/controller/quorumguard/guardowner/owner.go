// Package guardowner is the Owner of a QuorumGuard's members. Kubernetes makes their pods, so this
// package says what the StatefulSet controller does, and leaves undone. It does no I/O.
package guardowner

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/render"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/core/state"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// Owner is the StatefulSets of one guard.
type Owner struct {
	// StatefulSets are in the order of the guard's spec.
	StatefulSets []*StatefulSet
	// Taken names the members whose pods have passed to another controller.
	Taken sets.Set[string]
	// ScaledAway names the former members whose claims are left.
	ScaledAway []string

	// removesVoters is set under Managed membership.
	removesVoters bool
}

var _ preview.Owner = (*Owner)(nil)

// Of is the owner in a guard's facts.
func Of(facts member.Facts) *Owner { return facts.Owner.(*Owner) }

// SetOf finds a member's StatefulSet, or returns nil if the guard no longer covers that.
func (o *Owner) SetOf(member string) *StatefulSet {
	name, _, _ := v1alpha1.SplitOrdinal(member)
	if i := slices.IndexFunc(o.StatefulSets, func(set *StatefulSet) bool { return set.Name == name }); i >= 0 {
		return o.StatefulSets[i]
	}
	return nil
}

// Unreliable says why the first StatefulSet that cannot be relied on cannot, or returns nil.
func (o *Owner) Unreliable() *member.Wait { return o.first((*StatefulSet).Unreliable) }

// Unguarded says why the guard does not roll out one of the StatefulSets, or returns nil.
func (o *Owner) Unguarded() *member.Wait { return o.first((*StatefulSet).Unguarded) }

// Unobserved reports whether a StatefulSet exists and cannot be relied on yet.
func (o *Owner) Unobserved() bool {
	return slices.ContainsFunc(o.StatefulSets, func(set *StatefulSet) bool {
		return set.Object != nil && set.Unreliable() != nil
	})
}

func (o *Owner) first(ask func(*StatefulSet) *member.Wait) (cause *member.Wait) {
	for _, set := range o.StatefulSets {
		cause = cmp.Or(cause, ask(set))
	}
	return cause
}

// Enlist has the roster list each member that the StatefulSets ask for, and each pod that they have yet to scale away.
func (o *Owner) Enlist(s *member.Snapshot) {
	var covered []string
	members := sets.KeySet(s.Pods)
	for _, set := range o.StatefulSets {
		covered = append(covered, set.Name)
		members.Insert(set.Members()...)
	}
	for name, entry := range s.Roster.Members {
		// The members of a StatefulSet that has gone still count, for as long as any member runs.
		if set := o.SetOf(name); set != nil && set.Object == nil && entry.Phase == phase.Full && len(s.Pods) > 0 &&
			!o.Taken.Has(name) {
			members.Insert(name)
		}
	}
	s.Roster.Cover(covered, members)
	for name := range members {
		s.Roster.Enlist(name, roster.Entry{Unplaced: !slices.ContainsFunc(s.Claims[name], member.Bound)})
		switch set := o.SetOf(name); {
		case set.Object == nil || set.Wants(name):
			s.Roster.Follow(name, roster.Kept)
		case s.Pods[name].DeletionTimestamp != nil:
			s.Roster.Follow(name, roster.Stopped)
		case !set.Held:
			s.Roster.Follow(name, roster.RemovalBegun)
		case s.Roster.Entry(name).Phase == phase.Leaving || !o.removesVoters:
			s.Roster.Follow(name, roster.Kept) // It is a full member until its pod has gone, or it is being taken off the list.
		}
	}
}

// Describe reads a member from its pod, and from its StatefulSet.
func (o *Owner) Describe(s *member.Snapshot, m *member.Member) {
	set := o.SetOf(m.Name)
	next := set.Next(m.Ordinal, s.Pods)
	if m.Live() {
		m.Revision = o.RevisionOf(m.Pod)
	} else if next != nil {
		m.Revision = next.Name
	}
	m.Update = cmp.Or(set.Update, &revision.Revision{Name: m.Revision})
	own := s.RevisionOf(m)
	m.Next = cmp.Or(next, own)
	m.Templated = own.Template.Annotations
	m.ClaimNames = set.ClaimNames(m.Name)
	m.RolledElsewhere = set.Unguarded() != nil
	m.Held = set.Held
	m.OutOfOrder = set.outOfOrder(m.Ordinal, s.Pods)
	m.ScaledAway = set.Object != nil && !set.Wants(m.Name)
	m.LosesClaims = m.ScaledAway && set.deletesClaims()
	m.Ordered = set.OrderedReady()
	m.WithoutData = set.withoutData
	m.LooseHostPath = s.LocalDataOf(m, &own.Template).HostPath
	if m.Pod != nil {
		m.Service = m.Pod.Spec.Subdomain
	} else if set.Object != nil {
		m.Service = set.Object.Spec.ServiceName
	}
	// A StatefulSet that was made again with another claim template fails at such a pod, and creates none above it.
	if claim := m.UnmountedClaim(); claim != "" {
		m.Misfit = "its pod lacks claim " + claim
		m.Obstructs = !m.Changing() && !m.ScaledAway
	}
	cause := set.Unreliable()
	m.NextUnknown = cause.Prefixed(m.Name + " cannot be evicted yet: ")
	// Only its template shows where a member that has no claim keeps its data.
	if cause != nil && m.Live() && len(m.ClaimNames) == 0 && !own.HasTemplate() && s.KeepsData(m) {
		m.DataUnknown = cause.Prefixed("no member can be evicted until the guard knows where " + m.Name + " keeps its data: ")
	}
}

// Label is the one that a guard's budget and roster have.
func (*Owner) Label() string { return v1alpha1.LabelGuard }

// HowToInclude has no way for a former member of one of the guard's own StatefulSets.
func (o *Owner) HowToInclude(listed string) string {
	pod, _, _ := strings.Cut(driver.HostOf(listed), ".")
	statefulSet, _, isPod := v1alpha1.SplitOrdinal(pod)
	switch {
	case !isPod:
		return "add its StatefulSet to spec.statefulSets"
	case o.SetOf(pod) == nil:
		return "add StatefulSet " + statefulSet + " to spec.statefulSets"
	}
	return ""
}

// Select goes by name, since a guard writes no label that a new pod would have.
func (*Owner) Select(_ *member.Snapshot, members []*member.Member, _ string) *metav1.LabelSelector {
	if len(members) == 0 {
		return nil
	}
	return &metav1.LabelSelector{MatchExpressions: pdb.ByName(member.NamesOf(members))}
}

// NextLabels are those of the StatefulSet's template, and the pod's name.
func (*Owner) NextLabels(_ *member.Snapshot, m *member.Member) labels.Set {
	return podLabels(m.Update, m.Name)
}

func podLabels(rev *revision.Revision, name string) labels.Set {
	return labels.Merge(rev.Template.Labels, labels.Set{appsv1.StatefulSetPodNameLabel: name})
}

// Relocate does nothing: a guard replaces and moves no member.
func (*Owner) Relocate(*state.State) {}

// TakesUpdate is true of a running member whose rollout is the guard's, and that no partition leaves behind.
func (o *Owner) TakesUpdate(s *state.State, m *member.Member, restarting bool) bool {
	if !m.Live() || m.RolledElsewhere || m.ScaledAway || o.SetOf(m.Name).BelowPartition(m.Ordinal) {
		return false
	}
	return restarting || !awaitsResume(s, m)
}

// Survey finds no domain, since a guard keeps no pod in one.
func (*Owner) Survey(*state.State, *revision.Revision) placement.Layout { return placement.Layout{} }

// Template is the StatefulSet's own.
func (*Owner) Template(_ *state.State, rev *revision.Revision, _ string) *corev1.PodTemplateSpec {
	return rev.Template.DeepCopy()
}

// NextPod is the pod that the member's StatefulSet would make, along with any claims.
func (o *Owner) NextPod(
	_ *state.State, m *member.Member, rev *revision.Revision,
) (*corev1.Pod, []*corev1.PersistentVolumeClaim) {
	return render.StatefulSetPod(o.SetOf(m.Name).Object, rev, m.Ordinal), nil
}

// MarkUpdated gives the pod its hash last, since Kubernetes goes by that alone.
// Without the guard it would otherwise stay half changed.
func (*Owner) MarkUpdated(m *member.Member, pod *corev1.Pod, pending member.InPlace) member.InPlace {
	pod.Labels[appsv1.ControllerRevisionHashLabelKey] = m.Update.Name
	if pending.Pending() {
		pod.Labels[appsv1.ControllerRevisionHashLabelKey] = m.Pod.Labels[appsv1.ControllerRevisionHashLabelKey]
		pending.Revision = m.Update.Name
	}
	return pending
}

// RevisionOf is the revision that a StatefulSet's pod is on, or has been patched to.
func (*Owner) RevisionOf(pod *corev1.Pod) string {
	return cmp.Or(member.InPlaceOf(pod).Revision, pod.Labels[appsv1.ControllerRevisionHashLabelKey])
}

// Tend only labels pods: a guard creates none, and writes no claim.
func (o *Owner) Tend(p *plan.Plan) {
	for _, set := range o.StatefulSets {
		labelHeld(p, set)
	}
}
