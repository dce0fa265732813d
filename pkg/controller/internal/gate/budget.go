package gate

import (
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/pdb"
)

const (
	closedForClaims = "the StatefulSet creates no pod above one that lacks a claim"
	closedForImages = "restarting containers in place"
	closedForData   = "a member would not come back with its data"
)

// closedAlready says why the budget stays closed whatever is proposed, or returns "".
func closedAlready(s *member.Snapshot) string {
	switch {
	case DataAtRisk(s) != nil:
		return closedForData
	case s.Obstructing() != nil:
		return closedForClaims
	case slices.ContainsFunc(s.Members, func(m *member.Member) bool { return len(m.InPlace.Replace) > 0 }):
		return closedForImages
	}
	return ""
}

// Budget is the budget to write beside a decision that has the given ClosedFor.
func Budget(s *member.Snapshot, closedFor string) pdb.Budget {
	if s.Guard != nil && len(s.ForeignBudgets) > 0 {
		return pdb.Beside(s, closedFor)
	}
	if closedFor == "" {
		return pdb.Next(s).Held(s)
	}
	closed := pdb.Closed(s, closedFor).Held(s)
	// Evicting a member that is down would cost it its data just the same.
	closed.GuardUnready = closed.GuardUnready || DataAtRisk(s) != nil
	return closed
}

func (g *gate) budget() pdb.Budget { return Budget(g.Snapshot, g.ClosedFor) }

// evicts reports whether a proposal spends the same budget as other people's evictions.
func (g *gate) evicts(p Proposal) bool {
	m := p.Member
	return (p.Act == RestartPod || p.Act == Stop) && m.Healthy() && m.Phase != member.Leaving && pdb.Allowance(g.Snapshot) > 0 && g.Obstructing() == nil
}

// evictable comes before the dry run, whose verdict would have expired by the
// time that the budget allows the eviction.
func (g *gate) evictable(p Proposal) *member.Wait {
	if !g.evicts(p) {
		return nil
	}
	budget := g.budget()
	if len(g.going) > 0 && budget.Except != p.Member.Domain {
		// The budget allows one. It narrows to allow the rest of a domain.
		return member.WaitFor(v1alpha1.ReasonRollingOut, "taking %s down", g.going[0].Name)
	}
	if wait := pdb.AwaitEviction(g.Snapshot, budget, p.Member); wait != nil {
		return wait
	}
	if g.Crowded && p.Act == RestartPod {
		g.AwaitsTurn = true
		return member.WaitFor(v1alpha1.ReasonAwaitingTurn, "%s restarts once Kubernetes has counted the evictions in other sets that are rolling out", p.Member.Name)
	}
	return nil
}

// reserved makes room in the budget for a disruption that is not an eviction. The
// budget stays closed only while each plan asks again, so a step that a drain
// overtakes backs out by failing an earlier check.
func (g *gate) reserved(p Proposal) *member.Wait {
	m := p.Member
	switch {
	case g.evicts(p):
		return nil
	case p.Act.leaves():
		g.ClosedFor = "removing " + m.Name + " from the system"
		return pdb.AwaitClosed(g.Snapshot, g.budget())
	case p.Act == RestartContainer:
		g.ClosedFor = closedForImages
	case !m.Expendable():
		g.ClosedFor = "taking " + m.Name + " down " + p.Why
	}
	// The budget leaves no room for a Ready pod that is not healthy, once Kubernetes has taken it up.
	switch budget := g.budget(); {
	case m.Expendable() && !m.Ready():
		return nil
	case budget.Except != "" && budget.Except == m.Domain:
		return pdb.AwaitEviction(g.Snapshot, budget, m)
	default:
		return pdb.AwaitClosed(g.Snapshot, budget)
	}
}
