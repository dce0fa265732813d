package pdb

import (
	"cmp"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
)

// AnnotationHelmRelease names the release that an object belongs to.
const AnnotationHelmRelease = "meta.helm.sh/release-name"

// inFlight reports whether a budget, which may be nil, knows of an eviction that the pods do not show yet.
func inFlight(s *member.Snapshot, budget *policyv1.PodDisruptionBudget) bool {
	return s.Any(func(m *member.Member) bool { return m.Ready() && evicted(budget, m) && !inherits(s, budget, m) })
}

func awaitForeign(s *member.Snapshot, m *member.Member) *member.Wait {
	if inFlight(s, s.Budget) { // That one is about to be withdrawn.
		return spent(s.Budget)
	}
	// Where each StatefulSet has a budget of its own, none of them knows of the others' evictions.
	for _, foreign := range s.ForeignBudgets {
		if inFlight(s, foreign) {
			return spent(foreign)
		}
	}
	own := foreignTo(s, m)
	switch {
	case len(own) > 1 || (len(own) == 1 && own[0].Status.DisruptionsAllowed == 0):
		return member.WaitFor(v1alpha1.ReasonCompetingBudget,
			"PodDisruptionBudget %s does not let %s be evicted; %s, and Quorate keeps a budget of its own",
			own[0].Name, m.Name, wayOut(own...))
	case s.Budget != nil && len(own) == 1 && Selects(s.Budget, m.Pod.Labels):
		return member.WaitFor(v1alpha1.ReasonCompetingBudget, "%s goes once it is under only one budget", m.Name)
	}
	return nil
}

// Competing reports other people's budgets on the members, or returns nil.
func Competing(s *member.Snapshot) *member.Wait {
	if len(s.ForeignBudgets) == 0 {
		return nil
	}
	if rest := uncovered(s); len(rest) > 0 {
		return member.WaitFor(v1alpha1.ReasonCompetingBudget,
			"Quorate's budget covers only %s, because a pod under two cannot be evicted; %s",
			member.Names(rest), wayOut(s.ForeignBudgets...))
	}
	return member.WaitFor(v1alpha1.ReasonCompetingBudget,
		"Quorate has withdrawn its budget, because a pod under two cannot be evicted; %s", wayOut(s.ForeignBudgets...))
}

// Harmful is Competing for just the budgets that block every drain of a member, or
// that allow more than the policy while nothing else judges an eviction.
func Harmful(s *member.Snapshot) *member.Wait {
	spare := Spare(&s.Set.Spec, s.Voters())
	covered := map[*policyv1.PodDisruptionBudget][]*member.Member{}
	for _, m := range s.Members {
		budgets := foreignTo(s, m)
		if len(budgets) > 1 {
			return underSeveral(m, budgets)
		}
		if len(budgets) == 1 {
			covered[budgets[0]] = append(covered[budgets[0]], m)
		}
	}
	allowed := 0
	for _, budget := range s.ForeignBudgets {
		members := covered[budget]
		spared := sparedAtRest(budget, len(members))
		if len(members) > 0 && spared <= 0 && budget.Status.ExpectedPods > 0 && spare > 0 {
			return member.WaitFor(v1alpha1.ReasonCompetingBudget,
				"PodDisruptionBudget %s blocks every drain of %s; have it allow one eviction, or %s",
				budget.Name, members[0].Name, wayOut(budget))
		}
		allowed += max(0, min(len(members), spared))
	}
	if allowed <= spare || s.Admission.Webhook.Fault == "" {
		return nil
	}
	return member.WaitFor(v1alpha1.ReasonCompetingBudget,
		"other budgets let %d members be evicted where the policy spares %d, and Quorate is not asked, because %s; mend that, or %s",
		allowed, spare, s.Admission.Webhook.Fault, wayOut(s.ForeignBudgets...))
}

// sparedAtRest is how many evictions a budget over so many members allows while all its pods are Ready.
func sparedAtRest(budget *policyv1.PodDisruptionBudget, members int) int {
	pods := int(budget.Status.ExpectedPods)
	// Under a minimum that is a number, Kubernetes expects only the pods that exist, so one fewer during a restart.
	if least := budget.Spec.MinAvailable; least != nil && least.Type == intstr.Int {
		pods = max(pods, members)
	}
	return pods - int(budget.Status.DesiredHealthy)
}

func underSeveral(m *member.Member, budgets []*policyv1.PodDisruptionBudget) *member.Wait {
	return member.WaitFor(v1alpha1.ReasonCompetingBudget,
		"%s cannot be evicted while several budgets select it; %s", m.Name, wayOut(budgets...))
}

// Unevictable reports whether other people's budgets refuse a member's eviction
// for a reason that no member's recovery would end.
func Unevictable(s *member.Snapshot, m *member.Member) bool {
	budgets := foreignTo(s, m)
	if len(budgets) != 1 {
		return len(budgets) > 1
	}
	budget := budgets[0]
	counted := s.Where(func(other *member.Member) bool {
		return other.Ready() && Selects(budget, other.Pod.Labels) && !inherits(s, budget, other)
	})
	// Kubernetes expects no pod of a budget that it fails to count.
	hasCounted := int(budget.Status.CurrentHealthy) >= len(counted) || budget.Status.ExpectedPods == 0
	return budget.Status.DisruptionsAllowed == 0 && hasCounted
}

// Refuses says why the budgets, as they stand, would refuse the eviction of a Ready member. Otherwise it returns nil.
func Refuses(s *member.Snapshot, m *member.Member) *member.Wait {
	budgets := foreignTo(s, m)
	if len(budgets) > 1 {
		return underSeveral(m, budgets)
	}
	if s.Budget != nil && Selects(s.Budget, m.Pod.Labels) {
		budgets = append(budgets, s.Budget)
	}
	for _, budget := range budgets {
		if m.Ready() && budget.Status.DisruptionsAllowed == 0 {
			return spent(budget)
		}
	}
	return nil
}

// wayOut says how to be rid of other people's budgets.
func wayOut(budgets ...*policyv1.PodDisruptionBudget) string {
	var names []string
	for _, budget := range budgets {
		names = append(names, budget.Name)
	}
	if release := budgets[0].Annotations[AnnotationHelmRelease]; release != "" {
		return "switch off PodDisruptionBudget " + member.List(names) + " in the values of Helm release " + release
	}
	if owner := metav1.GetControllerOfNoCopy(budgets[0]); owner != nil {
		return "switch off PodDisruptionBudget " + member.List(names) + " in " + owner.Kind + " " + owner.Name
	}
	return "delete PodDisruptionBudget " + member.List(names)
}

// foreignTo lists other people's budgets that select a member's pod, or would select its next.
func foreignTo(s *member.Snapshot, m *member.Member) []*policyv1.PodDisruptionBudget {
	var own labels.Set
	if m.Pod != nil {
		own = m.Pod.Labels
	} else {
		own = s.Owner.NextLabels(s, m)
	}
	return slices.DeleteFunc(slices.Clone(s.ForeignBudgets), func(budget *policyv1.PodDisruptionBudget) bool {
		return !Selects(budget, own)
	})
}

// uncovered lists the members that nobody else's budget selects.
func uncovered(s *member.Snapshot) []*member.Member {
	return s.Where(func(m *member.Member) bool { return len(foreignTo(s, m)) == 0 })
}

// Beside is the budget while other people's select members. It covers the rest, if there
// are any, and asks of them all the members that those budgets may let go.
func Beside(s *member.Snapshot, closedFor string) Budget {
	b := Open(s)
	rest := uncovered(s)
	if closedFor != "" || s.View.Hold != "" {
		b = Closed(s, cmp.Or(closedFor, closedForHold))
	}
	if len(rest) == 0 {
		return b
	}
	b.elsewhere = min(b.MinAvailable, keptByForeign(s))
	b.MinAvailable -= b.elsewhere
	b.Selector = s.Owner.Select(s, rest, "")
	return b
}

// keptByForeign counts the Ready members that other people's budgets will not let be evicted.
func keptByForeign(s *member.Snapshot) (kept int) {
	ready := map[*policyv1.PodDisruptionBudget]int32{}
	for _, m := range s.Where((*member.Member).Ready) {
		if budgets := foreignTo(s, m); len(budgets) > 0 {
			ready[budgets[0]]++
		}
	}
	for budget, members := range ready {
		// Pods that are not members may make up its minimum.
		others := max(0, budget.Status.CurrentHealthy-members)
		if budget.Status.ObservedGeneration >= budget.Generation {
			kept += int(max(0, min(members, budget.Status.DesiredHealthy-others)))
		}
	}
	return kept
}

// LeftToForeign reports whether a member is under Quorate's budget, and other people's
// budgets take up all that the set can spare. No eviction of it can then be granted.
func LeftToForeign(s *member.Snapshot, m *member.Member) bool {
	if len(s.ForeignBudgets) == 0 || len(foreignTo(s, m)) > 0 {
		return false
	}
	return Beside(s, "").MinAvailable >= len(uncovered(s))+s.OtherReadyPods
}

// undrainableUnderForeign is Undrainable while other people's budgets decide.
func undrainableUnderForeign(s *member.Snapshot) *member.Wait {
	for _, m := range s.Members {
		budgets := foreignTo(s, m)
		switch {
		case len(budgets) > 1:
			return underSeveral(m, budgets)
		case len(budgets) == 1 && budgets[0].Status.DisruptionsAllowed == 0:
			return member.WaitFor(v1alpha1.ReasonCompetingBudget,
				"PodDisruptionBudget %s, which is not Quorate's, allows no eviction now", budgets[0].Name)
		}
	}
	return nil
}

// Withdrawn reports whether there must be no budget of Quorate's.
func Withdrawn(s *member.Snapshot) bool {
	if s.Suspended() != nil {
		return true
	}
	if len(s.ForeignBudgets) == 0 {
		return Members(s) == nil
	}
	return len(uncovered(s)) == 0
}
