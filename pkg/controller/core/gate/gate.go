// Package gate authorizes whatever adds a member, or takes a member or its data away.
// It puts each proposal through a table of checks, which only look, and then through the steps that make the act safe.
// Only this package can make the permit that the writer asks for.
package gate

import (
	"slices"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/state"
)

// Owner has the checks that depend on whatever makes the members' pods.
type Owner interface {
	// MayChange says why a member is not Quorate's to change now, or returns nil.
	MayChange(Round, operation.Proposal) *member.Wait
	// MayTake says why a member that goes now might not come back, or might not be the only one to go.
	MayTake(Round, operation.Proposal) *member.Wait
	// MayEvict says the same of anybody's eviction of any member.
	MayEvict(Round) *member.Wait
}

// Round is what a check sees: the state, and what has been granted before the proposal at hand.
// A check gets a copy, so it can only answer.
type Round struct {
	*state.State
	owner Owner
	// going lists the members that the permits so far, and the grants that stand, take out of service.
	going []*member.Member
	// advanced counts those that take a member to the update revision.
	advanced int
	// pioneer is the first member that is permitted something that no healthy member has yet, or nil.
	pioneer *member.Member
}

// Goes reports whether a permit of this round, or a grant, takes a member out of service.
func (r Round) Goes(m *member.Member) bool { return slices.Contains(r.going, m) }

// Decision is the answer to all that one plan wants.
type Decision struct {
	Outcome
	// Refusals has an entry for each proposal, which is nil if it was granted.
	Refusals []*member.Wait
	Closure
}

// Outcome is the part of a decision that the sync handlers go by.
type Outcome struct {
	// Permits are all that takes a member or its data away, or is asked of the driver.
	Permits []Permit
	// Trials need a verdict, Observe asks for a fresh view,
	// and AwaitsTurn for a turn to evict, before the gate can say more.
	Trials              []member.Trial
	Observe, AwaitsTurn bool
	// ReliesOnVerdicts is set if the budget goes by verdicts, even while the set has settled.
	ReliesOnVerdicts bool
}

// gate is a round while its steps are taken.
type gate struct {
	Round
	Decision
	// called is set once a call is granted, and calling once one is only waiting to be made.
	called, calling bool
	// reserving is set once the budget is closed for a member, which then goes before any other.
	reserving bool
	verdicts  map[trialKey]*member.Wait
	// admitted lists the members that this round has let somebody else take.
	admitted []*member.Member
	// notTogether is why the members that are to go together all stay, or nil.
	notTogether *member.Wait
}

// Authorize judges each proposal, the most urgent first, as if those granted before it had been carried out.
func Authorize(owner Owner, s *state.State, proposals []operation.Proposal) Decision {
	g := &gate{Round: Round{State: s, owner: owner}, verdicts: map[trialKey]*member.Wait{}}
	// A member that is down counts as out already, and its grant must not keep Quorate from mending it.
	g.going = s.Where(func(m *member.Member) bool { return m.Granted && !m.Expendable() })
	g.Closure = g.closure()
	g.notTogether = g.awaitTogether(proposals)
	for _, p := range proposals {
		g.Refusals = append(g.Refusals, g.authorize(p))
	}
	return g.Decision
}

func (g *gate) authorize(p operation.Proposal) *member.Wait {
	if p.Act.Requested() {
		return g.admit(p)
	}
	if p.Together && g.notTogether != nil {
		return g.notTogether
	}
	if g.Goes(p.Member) && p.Act != operation.Force {
		return takingDown(p.Member)
	}
	if refusal := g.check(p); refusal != nil {
		return refusal
	}
	wait := g.takeSteps(p)
	// A member for which the budget is being closed goes next, so no other tries the change ahead of it.
	if (wait == nil || g.reserving) && g.pioneer == nil && p.Act.Changes() && g.untried(p) {
		g.pioneer = p.Member
	}
	if wait != nil {
		return wait
	}
	g.Permits = append(g.Permits, g.permit(p))
	g.called = g.called || p.Verb() != ""
	if p.Advances {
		g.advanced++
	}
	if p.Act.Interrupts() {
		g.going = append(g.going, p.Member)
	}
	return nil
}

// check is the first refusal in the table, or nil.
func (r Round) check(p operation.Proposal) *member.Wait {
	for _, row := range table {
		if !r.applies(row.cells, p) {
			continue
		}
		for _, check := range row.checks {
			if refusal := check(r, p); refusal != nil {
				return refusal
			}
		}
	}
	return nil
}

// takeSteps stops at the first step that is not done yet, and returns what that waits for.
func (g *gate) takeSteps(p operation.Proposal) *member.Wait {
	for _, step := range steps() {
		if !g.applies(step.cells, p) {
			continue
		}
		if wait := step.take(g, p); wait != nil {
			return wait
		}
	}
	return nil
}

func takingDown(m *member.Member) *member.Wait {
	if m.Granted {
		return member.RollingOut("%s is about to be evicted or deleted by somebody else", m.Name)
	}
	return member.RollingOut("taking %s down", m.Name)
}
