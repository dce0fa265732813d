package gate

import (
	"cmp"
	"slices"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// evicts reports whether a proposal spends the same budget as other people's evictions.
func (g *gate) evicts(p operation.Proposal) bool {
	m := p.Member
	if (p.Act != operation.RestartPod && p.Act != operation.Stop) || m.Unhealthy() || m.Phase == phase.Leaving {
		return false
	}
	// Somebody's budget would not have kept Kubernetes from deleting the pod, so it must not hold the guard up for good.
	if m.Held && pdb.Unevictable(g.Snapshot, m) {
		return false
	}
	// Where the budget allows nobody an eviction, a member that passes the checks is deleted.
	return pdb.Allowance(g.Snapshot) > 0 && g.Obstructing() == nil && g.Unsafe == nil && !pdb.LeftToForeign(g.Snapshot, m)
}

// takeTurn comes before the dry run, whose verdict would have expired by the time that the budget allows the eviction.
func (g *gate) takeTurn(p operation.Proposal) *member.Wait {
	if p.Act == operation.Evict {
		return g.awaitBudgets(p.Member)
	}
	if !g.evicts(p) {
		return nil
	}
	budget := g.BudgetFor(g.Snapshot)
	if len(g.going) > 0 && budget.Except != p.Member.Domain {
		// The budget allows one. It narrows to allow the rest of a domain.
		return takingDown(g.going[0])
	}
	if wait := pdb.AwaitEviction(g.Snapshot, budget, p.Member); wait != nil {
		return wait
	}
	if g.Crowded && p.Act == operation.RestartPod {
		g.AwaitsTurn = true
		return member.ForTurn.Wait(v1alpha1.ReasonAwaitingTurn,
			"%s restarts once Kubernetes has counted the evictions in other sets that are rolling out", p.Member.Name)
	}
	return nil
}

// prepare has the driver make its call just before a restart.
// Only the latest call counts, since any other may have undone it.
func (g *gate) prepare(p operation.Proposal) *member.Wait {
	m := p.Member
	if !slices.Contains(g.View.Verbs, driver.BeforeRestart) || !g.makesCalls() {
		return nil
	}
	last := g.LastCall(driver.BeforeRestart, m.Name)
	if last.Verb != "" && last.Err == "" && last.About.Run == g.Peer(m).Run {
		g.calling = true // Nothing may undo it while the later steps wait.
		return nil
	}
	preparation := roster.FollowUp{Verb: driver.BeforeRestart}
	return g.call(operation.Proposal{Member: m, Act: operation.Call, FollowUp: preparation, Via: g.FollowUpVia()})
}

// call authorizes a call that another act waits for, and returns that wait.
func (g *gate) call(p operation.Proposal) *member.Wait {
	return cmp.Or(g.authorize(p), p.Calling(g.Snapshot))
}

// reserve makes room in the budget for a disruption that is not an eviction. The budget stays closed
// only while each plan asks again, so an act that a drain overtakes backs out by failing a check.
func (g *gate) reserve(p operation.Proposal) *member.Wait {
	m := p.Member
	switch {
	case g.evicts(p):
		return nil
	case p.Act.Leaves():
		g.ClosedFor = "removing " + m.Name + " from the system"
		return pdb.AwaitClosed(g.Snapshot, g.BudgetFor(g.Snapshot))
	case p.Act == operation.RestartContainer:
		g.ClosedFor = closedForImages
	case !m.Expendable() && g.Unsafe == nil && !g.reserving:
		g.ClosedFor = "taking " + m.Name + " down " + p.Why
		g.reserving = true
	}
	if m.Expendable() && !m.Ready() {
		return nil
	}
	// The budget leaves no room for a Ready pod that is not healthy, once Kubernetes has taken it up.
	budget := g.BudgetFor(g.Snapshot)
	if budget.Except != "" && budget.Except == m.Domain {
		return pdb.AwaitEviction(g.Snapshot, budget, m)
	}
	return pdb.AwaitClosed(g.Snapshot, budget)
}

// freshness is the age up to which an observation may justify an act.
const freshness = 2 * time.Second

// lookAgain waits until the driver has just seen the set, and has seen the effect of the last disruption or call.
func (g *gate) lookAgain(p operation.Proposal) *member.Wait {
	if !g.Set.Spec.Driven() {
		return nil
	}
	if p.Verb() != "" {
		return g.awaitCall(p)
	}
	// That a member is down is only the driver's word if it is running.
	restsOnView := g.Running(p.Member) || p.Act == operation.DeleteData || p.Member.ScaledAway
	if restsOnView && !g.observed() {
		return member.Observing("the driver is looking at the members")
	}
	return nil
}

// observed reports whether the view is fresh, and asks for another if it is not.
func (g *gate) observed() bool {
	o := g.Observation
	fresh := o != nil && o.Current && !g.called && o.Ended.Add(freshness).After(g.Now)
	g.Observe = g.Observe || !fresh
	return fresh
}

// awaitCall lets the driver do one thing at a time, and not repeat it at once.
func (g *gate) awaitCall(p operation.Proposal) *member.Wait {
	first := !g.calling && len(g.going) == 0
	g.calling = true
	if !first {
		return p.Calling(g.Snapshot)
	}
	call := g.callFor(p)
	if again := g.LastCall(call.Verb, call.About.Name).Again; again.After(g.Now) {
		return p.Calling(g.Snapshot).Ending(again)
	}
	if !g.observed() {
		return p.Calling(g.Snapshot)
	}
	return nil
}

func (g *gate) callFor(p operation.Proposal) driver.Call {
	if p.Act == operation.HandOff {
		return driver.Call{Verb: driver.HandOff, Via: g.Peer(p.Member), About: g.Peer(p.NextLeader)}
	}
	return driver.Call{Verb: p.Verb(), Via: g.Peer(p.Via), About: g.Peer(p.Member), FollowUp: p.FollowUp.ID}
}
