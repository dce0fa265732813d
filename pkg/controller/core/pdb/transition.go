package pdb

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

const closedForHold = "the system is not healthy"

// Next is the budget to write for a set that is doing nothing which needs it
// closed: the one that its members call for, or a safe move towards that.
func Next(s *member.Snapshot) Budget {
	wanted := Open(s)
	if ByDomain(s) {
		wanted = forDomains(s, wanted)
	}
	wasOpen := Excepted(s.Budget)
	wasClosedFor := ""
	if s.Budget != nil {
		wasClosedFor = s.Budget.Annotations[v1alpha1.AnnotationClosedFor]
	}
	switch {
	case wanted.ClosedFor != "":
		return wanted
	case s.View.Hold != "" && (wanted.Except == "" || wasClosedFor != ""):
		// A hold that comes with a domain's disruption leaves that domain open, and no other.
		return Closed(s, closedForHold)
	case wasOpen != "" && wasOpen != wanted.Except:
		// An eviction in that domain may be under way, and no budget has counted it.
		return Closed(s, "counting the members of "+wasOpen+" again")
	case wasOpen != "" || agrees(s):
		return wanted
	case wasClosedFor != "":
		return Closed(s, wasClosedFor)
	}
	return Open(s)
}

// Lowers reports whether writing a budget would have the live one ask for fewer of the same pods.
func (b Budget) Lowers(live *policyv1.PodDisruptionBudget) bool {
	return live != nil && b.Except == "" && Excepted(live) == "" && live.Spec.MinAvailable != nil &&
		b.MinAvailable < int(live.Spec.MinAvailable.IntVal)
}

// NotLowered keeps the live minimum while Kubernetes may still count a pod that has
// gone. A lower one would hand that pod's place to an eviction.
func (b Budget) NotLowered(s *member.Snapshot) Budget {
	if b.Lowers(s.Budget) && !agrees(s) {
		b.MinAvailable = int(s.Budget.Spec.MinAvailable.IntVal)
	}
	return b
}

// forDomains lets go of the one domain that is disrupted already, and requires every member elsewhere.
func forDomains(s *member.Snapshot, atRest Budget) Budget {
	out := s.Where(func(m *member.Member) bool { return m.Unhealthy() || evicted(s.Budget, m) })
	if s.View.Hold != "" && len(out) == 0 {
		// The domain has not recovered until the system says so.
		out = s.Where(func(m *member.Member) bool { return m.Domain == Excepted(s.Budget) })
	}
	domains := member.CountByDomain(out)
	switch {
	case len(domains) == 0:
		return atRest
	case len(domains) > 1:
		return Closed(s, "members in several domains are not healthy")
	}
	domain := out[0].Domain
	opened := Excepted(s.Budget) == domain || slices.ContainsFunc(out, func(m *member.Member) bool {
		return m.Down() && m.Phase != phase.Leaving
	})
	others := s.Where(func(m *member.Member) bool { return m.Domain != domain })
	narrowed := over(s, others, len(others), domain)
	narrowed.GuardUnready = true
	// A pod's label may have yet to follow its domain.
	if !opened || !selectsOnly(s, narrowed.Selector, others) {
		return atRest
	}
	return narrowed
}

func evicted(live *policyv1.PodDisruptionBudget, m *member.Member) bool {
	if live == nil {
		return false
	}
	_, listed := live.Status.DisruptedPods[m.Name]
	return listed
}

// agrees reports whether Kubernetes has taken up the live budget, and counts as many ready pods under it
// as Quorate does. Until then one of the two has yet to see a disruption, so the budget is not loosened.
func agrees(s *member.Snapshot) bool {
	live := s.Budget
	if live == nil || live.Status.ObservedGeneration < live.Generation {
		return false
	}
	ready := s.Where(func(m *member.Member) bool { return m.Ready() && !evicted(live, m) })
	return int(live.Status.CurrentHealthy) == len(ready)+s.OtherReadyPods
}

// Excepted is the domain that a live budget leaves out, or "".
func Excepted(live *policyv1.PodDisruptionBudget) string {
	if live == nil || live.Spec.Selector == nil {
		return ""
	}
	for _, requirement := range live.Spec.Selector.MatchExpressions {
		if requirement.Key == v1alpha1.LabelDomain && len(requirement.Values) > 0 {
			return requirement.Values[0]
		}
	}
	return live.Annotations[v1alpha1.AnnotationOpenDomain]
}

// Abandoned is what a budget becomes once its set or guard has gone: one that lets a member go
// while all are Ready. Nothing else would open it again. It is nil if the budget does that already.
func Abandoned(live *policyv1.PodDisruptionBudget, members int) *policyv1.PodDisruptionBudget {
	if live.Spec.MinAvailable == nil || live.Spec.Selector == nil {
		return nil
	}
	opened := live.DeepCopy()
	delete(opened.Annotations, v1alpha1.AnnotationClosedFor)
	for _, requirement := range live.Spec.Selector.MatchExpressions {
		if requirement.Key == appsv1.StatefulSetPodNameLabel {
			members = len(requirement.Values)
		}
	}
	// A set's budget that leaves a domain out covers it again.
	widened := Owner(live) != "" && Excepted(live) != ""
	if widened {
		opened.Spec.Selector.MatchExpressions = nil
	}
	if members == 0 || (!widened && live.Spec.MinAvailable.IntValue() < members) {
		return nil
	}
	opened.Spec.MinAvailable = new(intstr.FromInt(members - 1))
	return opened
}
