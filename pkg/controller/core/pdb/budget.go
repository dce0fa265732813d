package pdb

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// Budget is the content of a set's PodDisruptionBudget.
type Budget struct {
	// MinAvailable is an integer because maxUnavailable is measured from the
	// desired size, which in a shrink is smaller than the number of voters.
	MinAvailable int
	// GuardUnready lets an unready pod be evicted only while MinAvailable others are Ready.
	GuardUnready bool
	// Except is a domain that the budget leaves out, so that all of it can go.
	Except string
	// ClosedFor says why a closed budget allows no eviction.
	ClosedFor string
	// Cause is set if the budget stays closed even at rest, until the user acts.
	Cause *member.Wait

	// Selector picks the pods that it covers, and Label is the key of the label that names its set or guard.
	Selector *metav1.LabelSelector
	Label    string

	// elsewhere is how many of the members that are needed are left to other people's budgets.
	elsewhere int
}

// over is a budget that asks for so many of the given members.
func over(s *member.Snapshot, members []*member.Member, needed int, except string) Budget {
	selector := s.Owner.Select(s, members, except)
	return Budget{MinAvailable: needed + s.OtherReadyPods, Except: except, Selector: selector, Label: s.Owner.Label()}
}

// Open is the budget that covers every member, and spares what the policy can.
func Open(s *member.Snapshot) Budget {
	needed := s.Voters() - Allowance(s) + len(s.Where(func(m *member.Member) bool { return miscounted(s, m) }))
	b := over(s, s.Members, min(needed, len(s.Members)), "")
	b.GuardUnready = !b.freesUnready(s, func(m *member.Member) bool { return m.Expendable() || CanSpare(s, m) })
	return b
}

// Closed is the budget that lets no healthy member be evicted.
// It is how Quorate reserves a disruption that is not an eviction.
func Closed(s *member.Snapshot, why string) Budget {
	b := over(s, s.Members, len(s.Members), "")
	b.ClosedFor = why
	b.GuardUnready = !b.freesUnready(s, (*member.Member).Expendable)
	return b
}

// miscounted reports whether Kubernetes counts a member that is not a healthy voter
// towards the budget, or may start to before Quorate can react.
func miscounted(s *member.Snapshot, m *member.Member) bool {
	if m.Healthy() && m.InPlace.Watched() {
		return true // The change may yet make it ill.
	}
	if m.Healthy() {
		// With no list, as when the driver is refused, nothing shows that one that is joining has its vote.
		return m.NonVoter || m.Phase == phase.Removing || m.Phase == phase.Joining
	}
	if !m.Live() && m.Phase == phase.Leaving {
		return false
	}
	return m.Ready() || s.Set.Spec.MinReadySeconds > 0 || s.Set.Spec.Driven()
}

// freesUnready reports whether the budget has to let every unready pod go, so that one that has
// failed does not keep its node from draining. That is safe only while each of them may go. At
// any other time it would free the next pod that fails a probe, before Quorate can react.
func (b Budget) freesUnready(s *member.Snapshot, mayGo func(*member.Member) bool) bool {
	unready := s.Where(func(m *member.Member) bool { return m.Live() && !m.Ready() })
	failed := slices.ContainsFunc(unready, func(m *member.Member) bool { return m.Failing })
	// A drain that waits for a member would take it the moment that it failed a probe.
	awaited := s.Any(func(m *member.Member) bool { return m.Ready() && m.Cordoned() })
	return failed && !awaited && !b.met(s) && len(member.Where(unready, mayGo)) == len(unready)
}

func (b Budget) met(s *member.Snapshot) bool {
	return len(s.Where((*member.Member).Ready))+s.OtherReadyPods >= b.MinAvailable+b.elsewhere
}

// KeepingUnready is a closed budget that can never be met. Kubernetes evicts an unready pod while its last
// count meets the budget, and that count may be from just before the pod turned unready.
func (b Budget) KeepingUnready() Budget {
	b.GuardUnready = true
	b.MinAvailable++
	return b
}

// EvictsUnready reports whether the budget lets a pod that is not Ready be evicted.
func (b Budget) EvictsUnready(s *member.Snapshot) bool { return !b.GuardUnready || b.met(s) }

// CanSpare reports whether a member that may be working has had a fault for a while, and
// the policy would spare it even if it and all that are not healthy were down.
func CanSpare(s *member.Snapshot, m *member.Member) bool {
	if !m.Impaired || !s.Lasted(m) || (m.ServerReady && s.View.Hold != "") {
		return false
	}
	healthy := s.Where(func(other *member.Member) bool { return other.Healthy() && !other.NonVoter })
	return len(healthy) >= s.Voters()-Allowance(s)
}

// Allowed is how many healthy members the budget lets go.
func (b Budget) Allowed(s *member.Snapshot) int {
	if b.Except != "" {
		return len(s.Where(func(m *member.Member) bool { return m.Domain == b.Except && m.Healthy() }))
	}
	return max(0, len(s.Where((*member.Member).Ready))+s.OtherReadyPods-b.MinAvailable-b.elsewhere)
}

// Spec is the budget as Kubernetes takes it.
func (b Budget) Spec() policyv1.PodDisruptionBudgetSpec {
	unready := policyv1.AlwaysAllow
	if b.GuardUnready {
		unready = policyv1.IfHealthyBudget
	}
	return policyv1.PodDisruptionBudgetSpec{
		MinAvailable: new(intstr.FromInt(b.MinAvailable)), Selector: b.Selector, UnhealthyPodEvictionPolicy: &unready,
	}
}

// ByName selects members by a label that a StatefulSet's pod has from birth, and no Job's pod has.
func ByName(names []string) []metav1.LabelSelectorRequirement {
	return []metav1.LabelSelectorRequirement{
		{Key: appsv1.StatefulSetPodNameLabel, Operator: metav1.LabelSelectorOpIn, Values: names},
	}
}

// Apply makes an object this budget.
func (b Budget) Apply(set *v1alpha1.QuorumSet, object *policyv1.PodDisruptionBudget) {
	object.Spec = b.Spec()
	metav1.SetMetaDataLabel(&object.ObjectMeta, b.Label, set.Name)
	annotate(object, v1alpha1.AnnotationClosedFor, b.ClosedFor)
	// A selector by name does not say which domain it leaves out.
	delete(object.Annotations, v1alpha1.AnnotationOpenDomain)
	if Excepted(object) != b.Except {
		annotate(object, v1alpha1.AnnotationOpenDomain, b.Except)
	}
}

func annotate(object *policyv1.PodDisruptionBudget, key, value string) {
	delete(object.Annotations, key)
	if value != "" {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, key, value)
	}
}

// Matches reports whether the live object is this budget.
func (b Budget) Matches(live *policyv1.PodDisruptionBudget) bool {
	return live != nil && live.Annotations[v1alpha1.AnnotationClosedFor] == b.ClosedFor && Excepted(live) == b.Except &&
		equality.Semantic.DeepEqual(live.Spec, b.Spec())
}
