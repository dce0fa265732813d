package plan

import (
	"cmp"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
)

// operation returns what it is doing or waiting for, or nil if it has no work.
type operation func() *member.Wait

// operate runs one operation: the first that has work holds back the rest.
func (p *planner) operate() *member.Wait {
	for _, next := range []operation{
		p.force, p.orMend(p.continueLeaving), p.pause, p.orMend(p.removeDown), p.orMend(p.replace), p.rollOutOrJoin, p.grow, p.shrink,
	} {
		if wait := next(); wait != nil {
			return wait
		}
	}
	return nil
}

// orMend keeps a removal that waits for a member's health from holding back the
// very steps that would update, withdraw or promote that member.
func (p *planner) orMend(removal operation) operation {
	awaitsHealth := func(wait *member.Wait) bool { return wait != nil && wait.Reason == v1alpha1.ReasonMemberUnhealthy }
	return func() *member.Wait {
		wait := removal()
		if !awaitsHealth(wait) || p.paused() {
			return wait
		}
		if withdrawal := p.removeDown(); withdrawal != nil && !awaitsHealth(withdrawal) {
			return withdrawal
		}
		down := p.Where(func(m *member.Member) bool { return m.Expendable() && p.Restarts(m) })
		if len(down) > 0 && p.halted() == nil {
			return p.restartDown(down)
		}
		return cmp.Or(p.join(), wait)
	}
}

// rollOutOrJoin lets a join that has begun go on beside a rollout, which waits
// for it, but may have to mend the joiner's pod.
func (p *planner) rollOutOrJoin() *member.Wait {
	wait := p.rollOut()
	if len(p.Disruptions) > 0 || p.RestartsInPlace {
		return wait
	}
	return cmp.Or(p.join(), wait)
}
