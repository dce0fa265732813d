// Package setowner is the Owner of a QuorumSet's members. Quorate makes their pods and claims,
// so this package decides growth, removal, replacement and placement. It does no I/O.
package setowner

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/gate"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/render"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/core/state"
)

// Owner has no state: all that it knows is in the facts.
type Owner struct{}

var _ preview.Owner = Owner{}

// set is a QuorumSet's state.
type set struct{ *state.State }

// Enlist adds the members that a set's pods and claims show it to have.
func (Owner) Enlist(s *member.Snapshot) {
	onHosts := len(s.Roster.Hosts) > 0 && !s.Set.Spec.Disruption.AcceptDataLoss
	if s.Blank() && s.Set.Spec.Introduces() && len(s.Pods) == 0 && !hasData(s) && !onHosts {
		s.Roster.Found()
	}
	for name, pod := range s.Pods {
		if pod.DeletionTimestamp == nil {
			s.Roster.Enlist(name, roster.Entry{})
		}
	}
	if !s.Blank() || !s.Set.Spec.Managed() {
		return
	}
	// Managed growth would pass over the members of which only claims remain,
	// and without them there may be no quorum to grow with.
	for _, name := range byOrdinal(maps.Keys(s.Claims)) {
		if len(s.Roster.Members) < s.Set.Spec.Size() && !slices.ContainsFunc(s.Claims[name], member.Left) {
			s.Roster.Enlist(name, roster.Entry{})
		}
	}
}

func byOrdinal(names iter.Seq[string]) []string {
	return slices.SortedFunc(names, func(a, b string) int { return cmp.Compare(v1alpha1.Ordinal(a), v1alpha1.Ordinal(b)) })
}

// hasData reports whether any claim is there to stay, and has a volume or names where one is to come from.
func hasData(s *member.Snapshot) bool {
	claims := slices.Concat(slices.Collect(maps.Values(s.Claims))...)
	return slices.ContainsFunc(claims, func(claim *corev1.PersistentVolumeClaim) bool {
		spec := &claim.Spec
		return !member.Terminating(claim) &&
			(member.Bound(claim) || spec.Selector != nil || spec.DataSource != nil || spec.DataSourceRef != nil)
	})
}

// Describe reads a member from its pod. The roster carries its requests from one pod to the next.
func (o Owner) Describe(s *member.Snapshot, m *member.Member) {
	if m.Live() {
		m.Revision = o.RevisionOf(m.Pod)
		m.Domain = cmp.Or(m.Pod.Labels[v1alpha1.LabelDomain], m.Domain)
	}
	m.Update = s.Update
	m.Next = s.RevisionOf(m)
	m.Templated = m.Next.Template.Annotations
	m.Service = s.Set.Spec.ServiceName
	for _, template := range s.Set.Spec.VolumeClaimTemplates {
		m.ClaimNames = append(m.ClaimNames, s.Set.ClaimName(template.Name, m.Ordinal))
	}
	if m.Pod != nil {
		m.Domain = cmp.Or(m.Domain, m.Pod.Labels[v1alpha1.LabelDomain])
		m.ReplaceAsked = m.PodAsked(v1alpha1.AnnotationReplace)
	}
	if m.Live() {
		m.Marked = m.Asked(v1alpha1.AnnotationRemove)
		m.Misfit = misfit(s, m)
	}
}

// Label is the one that all of a set's objects have.
func (Owner) Label() string { return v1alpha1.LabelSet }

// HowToInclude has no way, since a set makes all its members itself.
func (Owner) HowToInclude(string) string { return "" }

// Budget is one that asks for so many of all a set's pods.
func Budget(set *v1alpha1.QuorumSet, minAvailable int) pdb.Budget {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.LabelSet: set.Name}}
	return pdb.Budget{MinAvailable: minAvailable, Selector: selector, Label: v1alpha1.LabelSet}
}

// Select goes by the set's label, so the budget covers a new pod from its birth.
func (Owner) Select(s *member.Snapshot, members []*member.Member, except string) *metav1.LabelSelector {
	selector := Budget(s.Set, 0).Selector
	if except != "" {
		selector.MatchExpressions = []metav1.LabelSelectorRequirement{
			{Key: v1alpha1.LabelDomain, Operator: metav1.LabelSelectorOpNotIn, Values: []string{except}},
		}
	} else if len(members) < len(s.Members) {
		selector.MatchExpressions = pdb.ByName(member.NamesOf(members))
	}
	return selector
}

// NextLabels are those of the member's template and of its identity.
func (Owner) NextLabels(s *member.Snapshot, m *member.Member) labels.Set {
	return labels.Merge(s.RevisionOf(m).Template.Labels, render.Identity(s.Set, m.Ordinal, m.Domain))
}

// Settle follows joins and removals, and chooses who is to leave.
func (Owner) Settle(current *state.State) state.FormerMembers {
	s := set{current}
	s.Layout = s.LayoutOf(s.Update)
	s.recall()
	s.record()
	s.finishLeaving()
	s.distrustCopies()
	s.blameClaims()
	s.chooseLeavers()
	s.Shortfall = s.shortfall()
	if s.StoredRoster == nil {
		s.Roster.RecallRollout(s.Uptake())
	}
	hadData := func(name string) bool {
		return slices.ContainsFunc(s.Claims[name], member.Bound) || s.Roster.Hosts[name] != ""
	}
	return state.FormerMembers{WithData: slices.DeleteFunc(s.former(), func(name string) bool { return !hadData(name) })}
}

// Relocate chooses the replacements and the moves.
func (Owner) Relocate(current *state.State) {
	s := set{current}
	s.Vacancies = s.vacancies()
	s.chooseReplacements()
	s.chooseRebuilds()
	s.chooseMoves()
	s.rebalance()
}

// TakesUpdate applies OnDelete and partition.
func (Owner) TakesUpdate(s *state.State, m *member.Member, restarting bool) bool {
	if s.OnDelete() {
		return restarting || !m.Live() || s.Equivalent(m)
	}
	return !set{s}.belowPartition(m.Name) || s.Equivalent(m)
}

func (s set) belowPartition(name string) bool {
	return v1alpha1.Ordinal(name) < s.Set.Spec.FirstOrdinal()+int(ptr.Deref(s.Set.Spec.RollingUpdate().Partition, 0))
}

// firstRevision is the revision that a new member starts on.
func (s set) firstRevision(name string) *revision.Revision {
	_, limited := s.Canaries()
	if s.belowPartition(name) || (limited && s.Roster.Canary.Revision == s.Update.Name) {
		return s.current()
	}
	return s.Update
}

// current is the revision that the members are being taken from, or the update revision if that is lost.
func (s set) current() *revision.Revision { return cmp.Or(s.Revision(s.CurrentRevision()), s.Update) }

// seed breaks ties. It is not the UID, so that a set restored from a backup chooses alike.
func (s set) seed() string { return s.Set.Namespace + "/" + s.Set.Name }

// Survey finds the domains of the nodes that suit a revision.
func (Owner) Survey(s *state.State, rev *revision.Revision) placement.Layout {
	return placement.Survey(&rev.Inputs, s.Nodes, s.AssumedDomains...)
}

// Template adds the placement and the profile.
func (Owner) Template(s *state.State, rev *revision.Revision, domain string) *corev1.PodTemplateSpec {
	return render.Template(s.Set.Name, &rev.Inputs, s.LayoutOf(rev), domain)
}

// MayChange has no objection: nothing else looks after a set's pods.
func (Owner) MayChange(gate.Round, operation.Proposal) *member.Wait { return nil }

// MayTake has none either, since Quorate gives every member a pod at once.
func (Owner) MayTake(gate.Round, operation.Proposal) *member.Wait { return nil }

// MayEvict has none, for the same reason.
func (Owner) MayEvict(gate.Round) *member.Wait { return nil }

// Operations has, for a repair, only those that work with no intent stored.
func (Owner) Operations(repairOnly bool) []operation.Operation {
	own := func(wanted func(set) operation.Work) operation.Operation {
		return func(s *state.State) operation.Work { return wanted(set{s}) }
	}
	if repairOnly {
		return []operation.Operation{own(bringBack), own(clearFinished)}
	}
	return []operation.Operation{
		operation.Forcing, operation.RestartTogether, operation.Requests,
		own(finishRemovals), own(replaceNext), operation.RestartDown, own(join),
		operation.Restart, operation.PatchNext, operation.UpdateQuietly, operation.FinishInPlace,
		own(grow), own(shrink), own(deleteClaims), own(clearFinished), own(moveStranded),
		operation.ClearCordoned, operation.FollowUp, own(awaitRebalance),
	}
}

// MarkUpdated gives the pod its revision at once. An adopted pod keeps the StatefulSet's hash, which is its way back.
func (Owner) MarkUpdated(m *member.Member, pod *corev1.Pod, pending member.InPlace) member.InPlace {
	pod.Labels[v1alpha1.LabelRevision] = m.Update.Name
	if pod.Labels[appsv1.ControllerRevisionHashLabelKey] == m.Revision {
		pod.Labels[appsv1.ControllerRevisionHashLabelKey] = m.Update.Name
	}
	return pending
}

// RevisionOf reads Quorate's own label.
func (Owner) RevisionOf(pod *corev1.Pod) string { return pod.Labels[v1alpha1.LabelRevision] }

// Tend creates missing pods and claims, and keeps those that exist as the spec has them.
func (Owner) Tend(p *plan.Plan) {
	t := tending{p, set{p.State}}
	t.createMissing()
	t.tendPods()
	t.tendClaims()
	t.growClaims()
}

// tending is a QuorumSet's plan, while it gets the writes that take nothing away.
type tending struct {
	*plan.Plan
	set set
}
