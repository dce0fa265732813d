package pdb

import (
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
)

// Budget is the content of a set's PodDisruptionBudget.
type Budget struct {
	// MinAvailable is an integer because maxUnavailable is measured from the
	// desired size, which in a shrink is smaller than the number of voters.
	MinAvailable int
	// GuardUnready refuses the eviction of unready pods too.
	GuardUnready bool
	// ClosedFor says why a closed budget allows no eviction.
	ClosedFor string
}

// Open is the budget of a set that is doing nothing which needs it closed.
func Open(s *member.Snapshot) Budget {
	voters := len(s.Members)
	budget := Budget{MinAvailable: voters - Spare(&s.Set.Spec, voters), GuardUnready: guardUnready(s)}
	budget.MinAvailable = min(len(s.Members), budget.MinAvailable+len(s.Where(func(m *member.Member) bool { return miscounted(s, m) })))
	return budget
}

// Closed is the budget that lets no healthy member be evicted. It is how
// Quorate reserves a disruption that is not an eviction.
func Closed(s *member.Snapshot, why string) Budget {
	return Budget{MinAvailable: len(s.Members), GuardUnready: guardUnready(s), ClosedFor: why}
}

// miscounted reports whether Kubernetes counts a member that is not healthy
// towards the budget, or may start to before Quorate can react.
func miscounted(s *member.Snapshot, m *member.Member) bool {
	if m.Healthy() || m.Unschedulable() || (m.Pod != nil && !m.Live()) {
		return false
	}
	return m.Ready() || s.Set.Spec.MinReadySeconds > 0
}

// guardUnready holds while an unready pod may still be voting. Otherwise an
// unready member is down anyway, and must not keep its node from draining.
func guardUnready(s *member.Snapshot) bool {
	return len(s.Where(func(m *member.Member) bool { return m.Live() && !m.Ready() && !m.Down() })) > 0
}

// Allowed is how many healthy members the budget lets go.
func (b Budget) Allowed(s *member.Snapshot) int {
	return max(0, len(s.Where((*member.Member).Ready))-b.MinAvailable)
}

// Spec is the budget as Kubernetes takes it.
func (b Budget) Spec(set *v1alpha1.QuorumSet) policyv1.PodDisruptionBudgetSpec {
	unready := policyv1.AlwaysAllow
	if b.GuardUnready {
		unready = policyv1.IfHealthyBudget
	}
	return policyv1.PodDisruptionBudgetSpec{
		MinAvailable:               new(intstr.FromInt(b.MinAvailable)),
		Selector:                   &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.LabelSet: set.Name}},
		UnhealthyPodEvictionPolicy: &unready,
	}
}

// Matches reports whether the live object is this budget.
func (b Budget) Matches(set *v1alpha1.QuorumSet, live *policyv1.PodDisruptionBudget) bool {
	return live != nil && live.Annotations[v1alpha1.AnnotationClosedFor] == b.ClosedFor &&
		equality.Semantic.DeepEqual(live.Spec, b.Spec(set))
}
