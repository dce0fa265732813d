package pdb

import (
	"fmt"
	"maps"
	"slices"
	"time"

	policyv1 "k8s.io/api/policy/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
)

// AwaitEviction says why an eviction of a healthy member would be refused under the given budget, or returns nil if it should be tried.
func AwaitEviction(s *member.Snapshot, budget Budget, m *member.Member) *member.Wait {
	if len(s.ForeignBudgets) > 0 {
		if wait := awaitForeign(s, m); wait != nil || len(foreignTo(s, m)) > 0 {
			return wait
		}
	}
	if wait := awaitObserved(s, budget); wait != nil {
		return wait
	}
	if s.Budget.Status.DisruptionsAllowed == 0 && (budget.Except == "" || budget.Except != m.Domain) {
		return spent(s.Budget)
	}
	return nil
}

// AwaitClosed says why a closed budget cannot be relied on yet, or returns nil once no eviction can race with what Quorate does next.
func AwaitClosed(s *member.Snapshot, closed Budget) *member.Wait {
	if len(s.ForeignBudgets) > 0 {
		if inFlight(s, s.Budget) {
			return spent(s.Budget)
		}
		// Quorate cannot close someone else's budget, but can see that it is in use.
		for _, foreign := range s.ForeignBudgets {
			if inFlight(s, foreign) {
				return spent(foreign)
			}
		}
		if len(uncovered(s)) > 0 {
			return awaitObserved(s, closed)
		}
		return nil
	}
	if wait := awaitObserved(s, closed); wait != nil {
		return wait
	}
	// An eviction that came first shows only in the count: disruptionsAllowed stops at zero.
	if int(s.Budget.Status.CurrentHealthy) < len(s.Where((*member.Member).Ready))+s.OtherReadyPods {
		return spent(s.Budget)
	}
	return nil
}

func awaitObserved(s *member.Snapshot, budget Budget) *member.Wait {
	if !budget.Matches(s.Budget) || s.Budget.Status.ObservedGeneration < s.Budget.Generation {
		return unobserved(s)
	}
	return nil
}

// AwaitRest says why the budget of a set with nothing left to do is not yet the one that covers every member, or returns nil.
func AwaitRest(s *member.Snapshot, budget Budget) *member.Wait {
	switch {
	case len(s.ForeignBudgets) > 0 || budget.Cause != nil:
		return nil
	case budget.ClosedFor != "" || budget.MinAvailable > Open(s).MinAvailable:
		return unobserved(s)
	case budget.Except != "":
		return spent(s.Budget)
	}
	return nil
}

func unobserved(s *member.Snapshot) *member.Wait {
	return member.ForCount.Wait(v1alpha1.ReasonBudgetUnobserved,
		"Kubernetes has yet to count the members under PodDisruptionBudget %s, which takes a few seconds after each change; "+
			"do nothing unless it lasts for minutes, and then check that kube-controller-manager is running", s.Set.BudgetName())
}

func spent(budget *policyv1.PodDisruptionBudget) *member.Wait {
	if evicted := slices.Sorted(maps.Keys(budget.Status.DisruptedPods)); len(evicted) > 0 {
		return member.ForBudget.Wait(v1alpha1.ReasonBudgetSpent,
			"PodDisruptionBudget %s still counts the eviction of %s; Kubernetes forgets it within two minutes", budget.Name, member.List(evicted))
	}
	return member.ForBudget.Wait(v1alpha1.ReasonBudgetSpent,
		"PodDisruptionBudget %s allows no disruption until Kubernetes counts every member as ready", budget.Name)
}

// Undrainable says why no healthy member can be evicted, or returns nil.
func Undrainable(s *member.Snapshot, budget Budget) *member.Wait {
	if len(s.ForeignBudgets) > 0 {
		// With no webhook, those budgets are all that is asked.
		if wait := undrainableUnderForeign(s); wait != nil || !s.Admission.Webhook.Works {
			return wait
		}
	}
	switch {
	case len(s.Members) == 0 || budget.Allowed(s) > 0 || s.Suspended() != nil:
		return nil
	case budget.Cause != nil:
		return budget.Cause
	case s.AwaitForget() != nil:
		return s.AwaitForget()
	case Allowance(s) == 0 && (budget.ClosedFor == "" || systemSpares(s) > 0):
		return SparesNone(s)
	case budget.ClosedFor != "":
		return member.ForBudget.Wait(v1alpha1.ReasonBudgetSpent, "the budget is closed: %s", budget.ClosedFor)
	}
	return member.ForBudget.Wait(v1alpha1.ReasonBudgetSpent, "no healthy member can be spared until more are healthy")
}

// SparesNone says why a set whose allowance is zero allows no eviction.
func SparesNone(s *member.Snapshot) *member.Wait {
	switch critical := Critical(s); {
	case Spare(&s.Set.Spec, s.Voters()) == 0:
		return member.WaitFor(v1alpha1.ReasonNoneSpare, "%s", NoneSpare(&s.Set.Spec, s.Voters()))
	case critical != nil && systemSpares(s) > 0:
		return member.WaitFor(v1alpha1.ReasonMemberCritical,
			"no member can be evicted while the system needs %s: %s", critical.Name, critical.Critical)
	}
	return member.WaitFor(v1alpha1.ReasonNoneSpare,
		"the system can spare no member, as when some data has too few copies, so drains of its nodes are blocked; "+
			"give that data more replicas, or accept an outage with disruption.whenNoneSpare: Allow")
}

// NoneSpare explains a set that is too small to be drained.
func NoneSpare(spec *v1alpha1.QuorumSetSpec, voters int) string {
	return fmt.Sprintf("a set of %d under the %s policy can spare no member, so drains of its nodes are blocked; "+
		"add members, or accept an outage with disruption.whenNoneSpare: Allow", voters, spec.Disruption.Policy)
}

// EvictionPatience is the longest that a new pod waits for Kubernetes to count its
// predecessor's eviction. Most pods take longer than this to stop.
const EvictionPatience = 10 * time.Second

// EvictionCountedBy is until when to delay a member's new pod, for Kubernetes to see that the evicted one is gone.
// A pod that takes the name before then inherits the eviction, and keeps the budget at zero for two minutes.
func EvictionCountedBy(s *member.Snapshot, m *member.Member) time.Time {
	if s.Budget == nil {
		return time.Time{}
	}
	return s.Budget.Status.DisruptedPods[m.Name].Add(EvictionPatience)
}

// Uncounted reports whether any budget on the members has an eviction that Kubernetes has yet to
// count. One that a new pod has inherited is left out, since nothing but two minutes ends that.
func Uncounted(s *member.Snapshot) bool {
	for _, budget := range append(slices.Clip(s.ForeignBudgets), s.Budget) {
		if s.Any(func(m *member.Member) bool { return evicted(budget, m) && !inherits(s, budget, m) }) {
			return true
		}
	}
	return false
}

// evictionTime is far longer than the API server takes to delete a pod whose eviction it has granted.
const evictionTime = 3 * time.Second

// inherits reports whether a budget counts an eviction against a healthy pod that was made after it. A StatefulSet
// can reuse a name before Kubernetes has seen the evicted pod go, which shuts the budget for two minutes.
func inherits(s *member.Snapshot, budget *policyv1.PodDisruptionBudget, m *member.Member) bool {
	from := inheritedFrom(budget, m)
	return !from.IsZero() && !from.After(s.Now)
}

// inheritedFrom is when that is sure, or zero. Both times are in whole seconds, so until then it may be the pod's own eviction.
func inheritedFrom(budget *policyv1.PodDisruptionBudget, m *member.Member) time.Time {
	if !m.Healthy() || !evicted(budget, m) {
		return time.Time{}
	}
	at := budget.Status.DisruptedPods[m.Name]
	if m.Pod.CreationTimestamp.Before(&at) {
		return time.Time{}
	}
	return at.Add(evictionTime)
}

// Inherited lists the members that have inherited an eviction in the set's own budget. Next is when one may in any budget, or zero.
func Inherited(s *member.Snapshot) (names []string, next time.Time) {
	for _, m := range s.Members {
		if inherits(s, s.Budget, m) {
			names = append(names, m.Name)
		}
		for _, budget := range append(slices.Clip(s.ForeignBudgets), s.Budget) {
			next = member.Earliest(s.Now, next, inheritedFrom(budget, m))
		}
	}
	return names, next
}
