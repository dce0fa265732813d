package gate

import (
	"cmp"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/placement"
)

// ClosedForSuccessor is what the budget says while an evicted member would get no working pod back.
const ClosedForSuccessor = "a member would get no working pod back"

const (
	closedForClaims = "the StatefulSet creates no pod above one that lacks a claim"
	closedForImages = "restarting containers in place"
	closedForData   = "a member would not come back with its data"
)

// Closure says whether the budget has to be closed.
type Closure struct {
	// ClosedFor says why, or is empty.
	ClosedFor string
	// Unsafe is set if that is because anybody's eviction would do harm, however healthy the set is.
	Unsafe *member.Wait
	// keepsUnready is set if evicting a member that is down would cost it its data just the same.
	keepsUnready bool
}

// Close is a closure for the given reason.
func Close(s *member.Snapshot, why string) Closure {
	return Closure{ClosedFor: why, keepsUnready: DataAtRisk(s) != nil || evictionLosesData(s) != nil}
}

// BudgetFor is the budget to write for the given members.
func (c Closure) BudgetFor(s *member.Snapshot) pdb.Budget {
	var budget pdb.Budget
	switch {
	case len(s.ForeignBudgets) > 0:
		budget = pdb.Beside(s, c.ClosedFor)
	case c.ClosedFor == "":
		budget = pdb.Next(s)
	default:
		budget = pdb.Closed(s, c.ClosedFor)
	}
	budget.Cause = c.Unsafe
	if c.keepsUnready {
		budget = budget.KeepingUnready()
	}
	if len(s.ForeignBudgets) > 0 {
		return budget
	}
	return budget.NotLowered(s)
}

// closure finds the reason for which the budget stays closed whatever is proposed, if there is one.
func (g *gate) closure() Closure {
	doubted := g.DoubtedEvictions()
	g.ReliesOnVerdicts = len(doubted) > 0
	if DataAtRisk(g.Snapshot) != nil {
		return Closure{ClosedFor: closedForData, keepsUnready: true}
	}
	if loss := evictionLosesData(g.Snapshot); loss != nil {
		return Closure{ClosedFor: closedForData, Unsafe: loss, keepsUnready: true}
	}
	if g.Obstructing() != nil {
		return Closure{ClosedFor: closedForClaims}
	}
	if g.Any(func(m *member.Member) bool { return len(m.InPlace.Replace) > 0 }) {
		return Closure{ClosedFor: closedForImages}
	}
	fault := cmp.Or(g.owner.MayEvict(g.Round), evictionIsRejected(g.Round), evictionSpreadsFault(g.Round))
	if fault != nil {
		return Closure{ClosedFor: ClosedForSuccessor, Unsafe: fault}
	}
	for _, m := range doubted {
		if objection := g.tryEviction(m); objection != nil {
			fault = objection.For.Wait(objection.Reason, "no member can be evicted, because %s", objection.Message)
			return Closure{ClosedFor: ClosedForSuccessor, Unsafe: fault.Ending(objection.Until)}
		}
	}
	return Closure{}
}

// BudgetHasRoom is false of a budget that is spent, and so needs no closing.
func (r Round) BudgetHasRoom() bool {
	return pdb.Open(r.Snapshot).Allowed(r.Snapshot) > 0 || pdb.ByDomain(r.Snapshot)
}

// evictionSpreadsFault refuses while an evicted member would get something that another is ill on.
func evictionSpreadsFault(r Round) *member.Wait {
	var ill *member.Member
	takesUpdate := func(m *member.Member) bool { return m.Outdated() && r.AfterEviction(m).Name == m.Update.Name }
	if m := r.Suspect(); m != nil && r.Any(takesUpdate) && (m.Failing || !r.Proven(m.Revision)) {
		ill = m
	}
	if m := r.ConfigSuspect(); m != nil && (m.Failing || !r.ConfigProven()) {
		ill = m
	}
	if ill == nil || !r.BudgetHasRoom() {
		return nil
	}
	return r.Await(ill,
		"no member can be evicted until "+ill.Name+" is healthy, since that member would get the same change")
}

// passedLife is how long the budget relies on a verdict that found no fault. A set that
// waits with an update for days then costs few API calls.
const passedLife = 10 * time.Minute

// tryEviction says why the pod that follows an eviction could not start. It leaves out
// what a drain is expected to cause, such as a wait for a node.
func (g *gate) tryEviction(m *member.Member) *member.Wait {
	next := g.Successor(m, g.AfterEviction(m))
	if next.Revision != m.Revision && g.awaitsNodes() {
		if nodes, why := placement.Fit(g.Snapshot, m, next.Normal); len(nodes) == 0 {
			return member.WaitFor(v1alpha1.ReasonNoNode,
				"%s could not start on revision %s: %s; change the spec or add a node", m.Name, next.Revision, why)
		}
	}
	verdict, known := g.Verdicts[next.Attempt]
	if known && verdict.Objection == nil && verdict.Until.Add(passedLife).After(g.Now) && g.ConfigMissing() == nil {
		return nil
	}
	objection := g.verdict(next.Trial)
	// A check that is being made, or got no answer and is made again soon, shows nothing yet.
	if objection.Is(member.ForTemplate) || objection.Is(member.ForWork) || objection.Is(member.ForAnswer) {
		return objection
	}
	return nil
}
