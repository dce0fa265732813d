package audit

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func noBudget(g *group) *Finding {
	unseen := g.unseen.Budgets != "" || (g.unseen.ExportedBudgets != "" && isExported(g.sets[0].StatefulSet))
	if unseen || len(g.members) < 2 || len(g.budgets) > 0 || g.underGuardsBudget() {
		return nil
	}
	f := &Finding{Severity: g.outageSeverity(), Message: fmt.Sprintf(
		"No PodDisruptionBudget selects these pods, so drains may evict all %d at once. %s", len(g.members), g.stakes())}
	if g.guard == nil {
		selector := metav1.FormatLabelSelector(g.selector())
		plain := g.Kubectl("create", "poddisruptionbudget", g.sets[0].Name, "--selector", selector, "--max-unavailable", "1")
		f.Fix = script(g.guardCommand(), comment("Or, without Quorate: "+plain))
		if g.tolerated() == 0 {
			f.Fix = script(comment("Add a third member first: with two voters, every eviction is an outage."), f.Fix)
		}
	} else {
		f.Message += fmt.Sprintf(" QuorumGuard %s has made no budget.", g.guard.Name)
		f.Fix = g.guardFully()
	}
	return f
}

func (g *group) outageSeverity() Severity {
	if g.replicated() {
		return High
	}
	return Medium
}

func budgetTooLoose(g *group) *Finding {
	if g.unseen.Budgets != "" {
		return nil
	}
	return cmp.Or(budgetLosesSystem(g), budgetLosesShards(g))
}

func budgetLosesSystem(g *group) *Finding {
	if len(g.members) < 2 || len(g.budgets) == 0 || g.underGuardsBudget() || g.judged() {
		return nil
	}
	evictable := g.evictable(g.members, (*budget).atRest)
	// Two voters spare none, but a budget that allows none is no better. EvenVoters says so.
	if evictable <= max(g.tolerated(), 1) {
		return nil
	}
	return &Finding{Severity: g.outageSeverity(), Fix: g.guardFully(), Message: fmt.Sprintf(
		"Under %s, drains may evict %d of the %d members at once%s. %s",
		budgetNames(g.budgets), evictable, len(g.members), g.whyLoose(), g.stakes())}
}

// evictable is how many of the given members could be evicted before any has come back.
func (g *group) evictable(members []*pod, allowed func(*budget) int) (count int) {
	spent := map[*budget]int{}
	for _, p := range members {
		if len(p.budgets) == 0 {
			count++
		} else if b := p.budgets[0]; len(p.budgets) == 1 && spent[b] < allowed(b) {
			spent[b]++
			count++
		}
	}
	return count
}

func (g *group) whyLoose() string {
	left := where(g.members, func(p *pod) bool { return len(p.budgets) == 0 })
	switch {
	case len(left) > 0:
		return ", since no budget selects " + podNames(left)
	case len(g.budgets) > 1:
		return ", since each budget counts only its own pods"
	case g.shares(g.budgets[0]):
		return ", since the budget also counts the pods of other workloads"
	}
	return ""
}

// isOperated reports whether a controller keeps the budget, and so may change it at any time.
func isOperated(b *budget) bool { return metav1.GetControllerOfNoCopy(b) != nil }

func budgetBlocksDrains(g *group) *Finding { return cmp.Or(closedBudget(g), guardBlocksDrains(g)) }

// closedBudget is for a budget that is no guard's.
func closedBudget(g *group) *Finding {
	if g.unseen.Budgets != "" {
		return nil
	}
	closed := where(g.budgets, func(b *budget) bool {
		// While pods are unseen, Kubernetes may know of more under the budget than the templates show.
		hidden := g.unseen.Pods != "" && int(b.Status.ExpectedPods) > b.expected
		return b.guardName() == "" && ((b.atRest() == 0 && !hidden) || b.failure() != "")
	})
	if len(closed) == 0 {
		return nil
	}
	b := closed[0]
	f := &Finding{Severity: Medium, Fix: g.mendBudgets(), Message: fmt.Sprintf(
		"Under %s, no eviction is allowed even while every pod is Ready, so a drain of their nodes never ends.",
		budgetNames(closed))}
	switch {
	case b.failure() != "":
		f.Message = fmt.Sprintf("Kubernetes cannot work out %s, and allows no eviction meanwhile: %s",
			budgetNames(closed[:1]), b.failure())
		f.Fix = g.replaceBudgets()
	case g.tolerated() == 0:
		f.Message += " The system has no member to spare, so the choice is between that and a short outage."
		f.Fix = script(comment("To let drains through, at the cost of that outage:"), f.Fix)
	case isOperated(b) || g.followsRole(b):
		f.Message += " That may be meant: an operator can open the budget, or move the role that it selects, when a node is cordoned."
	default:
		f.Severity = High
	}
	return f
}

// followsRole reports whether a budget selects some members by a label that is put on them as they run.
func (g *group) followsRole(b *budget) bool {
	if g.selected[b] == len(g.members) || b.Spec.Selector == nil {
		return false
	}
	i := slices.IndexFunc(b.pods, func(p *pod) bool { return slices.Contains(g.sets, p.set) })
	template := b.pods[i].set.Spec.Template
	for key := range b.Spec.Selector.MatchLabels {
		if _, fixed := template.Labels[key]; !fixed {
			return true
		}
	}
	return false
}

func guardBlocksDrains(g *group) *Finding {
	isGuards := func(b *budget) bool { return b.guardName() == g.guard.Name }
	if g.guard == nil || g.unseen.Budgets != "" || g.namespace.sparedBy(g.guard) > 0 {
		return nil
	}
	if !g.judged() && !slices.ContainsFunc(g.budgets, isGuards) {
		return nil
	}
	return &Finding{
		Severity: Medium,
		Message: fmt.Sprintf("QuorumGuard %s has too few members to spare one, so a drain of their nodes never ends.",
			g.guard.Name),
		Fix: cmp.Or(g.widenGuard(),
			script(comment("Grow the system to three members. Or let drains through, at the cost of a short outage:"),
				g.Patch("quorumguard", g.guard.Name, "merge", `{"spec":{"disruption":{"whenNoneSpare":"Allow"}}}`))),
	}
}

func severalBudgets(g *group) *Finding {
	stuck := where(g.members, func(p *pod) bool { return len(p.budgets) > 1 })
	if len(stuck) == 0 {
		return nil
	}
	budgets := budgetsOf(stuck)
	f := &Finding{Severity: High, Message: fmt.Sprintf(
		"Kubernetes refuses to evict a pod that is under more than one budget, and %s select %s. A drain of their nodes fails every time.",
		budgetNames(budgets), podNames(stuck))}
	if best := g.bestBudget(); best != nil {
		others := where(g.budgets, func(b *budget) bool { return b != best })
		f.Fix = g.withdraw(others)
		if slices.ContainsFunc(others, func(b *budget) bool { return b.guardName() != "" }) {
			f.Fix = script(g.guardFully(), f.Fix)
		}
	} else {
		f.Fix = g.replaceBudgets()
	}
	return f
}

// bestBudget is the one to keep, or nil if none selects every member.
func (g *group) bestBudget() *budget {
	whole := where(g.budgets, func(b *budget) bool { return b.guardName() != "" || g.selected[b] == len(g.members) })
	sound := func(b *budget) bool { return b.atRest() > 0 && b.atRest() <= max(g.tolerated(), 1) }
	for _, preferred := range []func(*budget) bool{
		func(b *budget) bool { return b.guardName() != "" },
		func(b *budget) bool { return sound(b) && !g.shares(b) },
		sound,
	} {
		if i := slices.IndexFunc(whole, preferred); i >= 0 {
			return whole[i]
		}
	}
	return cmp.Or(whole...)
}
