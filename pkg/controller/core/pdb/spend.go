package pdb

import (
	"fmt"
	"maps"
	"slices"

	policyv1 "k8s.io/api/policy/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
)

// AwaitEviction says why an eviction of a healthy member would be refused under the given budget,
// or returns nil if it should be tried.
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

// AwaitClosed says why a closed budget cannot be relied on yet,
// or returns nil once no eviction can race with what Quorate does next.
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

// AwaitRest says why the budget of a set with nothing left
// to do is not yet the one that covers every member, or returns nil.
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
			"PodDisruptionBudget %s still counts the eviction of %s; Kubernetes forgets it within two minutes",
			budget.Name, member.List(evicted))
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
	critical := Critical(s)
	switch {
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
