// Package pdb decides a set's disruption budget from its members.
package pdb

import (
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
)

// Spare is how many voters a set at rest lets go. The spec must be defaulted.
func Spare(spec *v1alpha1.QuorumSetSpec, voters int) int {
	spare := tolerated(spec, voters)
	if spec.Disruption.WhenNoneSpare == v1alpha1.NoneSpareAllow {
		spare = max(spare, min(voters, 1))
	}
	return min(spare, maxUnavailable(spec, voters))
}

// Allowance is Spare for a set as it stands, which its system may lower.
func Allowance(s *member.Snapshot) int {
	if Critical(s) != nil {
		return 0
	}
	spare := min(Spare(&s.Set.Spec, s.Voters()), systemSpares(s))
	if spare > 1 && oneAtATime(s) {
		return 1
	}
	return spare
}

// oneAtATime holds while the driver cannot say what the system can spare, and for members
// that may come back with no data, whose votes must not make a majority.
func oneAtATime(s *member.Snapshot) bool {
	return s.DriverRefusal() != "" || s.Any(func(m *member.Member) bool {
		return s.LosesDataWithPod(m) != "" || m.LooseHostPath != ""
	})
}

// systemSpares is the driver's cap on the budget.
func systemSpares(s *member.Snapshot) int {
	switch {
	case s.View.Spare == nil:
		return math.MaxInt
	case s.Set.Spec.Disruption.WhenNoneSpare == v1alpha1.NoneSpareAllow:
		return max(*s.View.Spare, 1)
	}
	return max(*s.View.Spare, 0)
}

// Critical is a member that the system cannot do without, or nil.
// A budget cannot single it out, so it allows no eviction at all.
func Critical(s *member.Snapshot) *member.Member {
	return s.First(func(m *member.Member) bool { return m.Critical != "" })
}

// Quorum is how many members must be healthy for a set to serve.
func Quorum(s *member.Snapshot) int {
	if largest, whole := largestDomain(s); whole {
		return s.Voters() - largest
	}
	return s.Voters() - tolerated(&s.Set.Spec, s.Voters())
}

// SparesNobody reports whether the set would allow no eviction even with every member healthy.
func SparesNobody(s *member.Snapshot) bool {
	return Spare(&s.Set.Spec, s.Set.Spec.Size()) == 0 || systemSpares(s) == 0
}

// Tolerates reports whether so many voters can lose one with no outage.
func Tolerates(spec *v1alpha1.QuorumSetSpec, voters int) bool { return tolerated(spec, voters) > 0 }

// tolerated is how many voters can go, wherever they are, with no outage.
func tolerated(spec *v1alpha1.QuorumSetSpec, voters int) int {
	others := max(voters-1, 0)
	if spec.Disruption.Policy == v1alpha1.PolicyQuorum {
		return others / 2
	}
	return min(others, 1)
}

// ByDomain reports whether a whole domain may be taken away at once. Otherwise the Domain policy acts as OneAtATime.
func ByDomain(s *member.Snapshot) bool {
	largest, whole := largestDomain(s)
	return whole && largest <= min(maxUnavailable(&s.Set.Spec, len(s.Members)), systemSpares(s)) && Critical(s) == nil &&
		!oneAtATime(s)
}

// largestDomain also reports whether the set survives the loss of a whole domain.
func largestDomain(s *member.Snapshot) (size int, whole bool) {
	if s.Set.Spec.Disruption.Policy != v1alpha1.PolicyDomain {
		return 0, false
	}
	counts := member.CountByDomain(s.Members)
	// An absent voter is down, in a domain that nobody knows.
	if len(counts) < member.EnoughDomains || counts[""] > 0 || len(s.AbsentVoters()) > 0 {
		return 0, false
	}
	return slices.Max(slices.Collect(maps.Values(counts))), true
}

func maxUnavailable(spec *v1alpha1.QuorumSetSpec, voters int) int {
	limit, err := intstr.GetScaledValueFromIntOrPercent(spec.RollingUpdate().MaxUnavailable, voters, false)
	if err != nil {
		return voters
	}
	return max(limit, 1)
}
