package gate

import (
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// needsHandOff is false while leadership cannot be moved at all, as when the driver is refused.
// A restart may be what mends that.
func (r Round) needsHandOff() bool { return r.View.NeedsHandOff && !r.View.NoHandOff }

// handOff moves leadership away from a member that has passed every check. Any
// earlier, and a restart that is then refused would cost an election.
func (g *gate) handOff(p operation.Proposal) *member.Wait {
	m := p.Member
	if !m.Leads() {
		return nil
	}
	// With no hand-off to be had, the leader stops as it would in a crash, and the others elect one.
	if p.NextLeader == nil || g.Progress.HandOff.Failed(m.Pod.UID, g.Now) {
		if g.needsHandOff() {
			return g.keepLeader(p)
		}
		if p.Act == operation.RestartContainer && !member.GoesWithContainer(g.LosesDataWithPod(m)) {
			return nil
		}
		if risk := emptyLeader(g.Snapshot, m); risk == nil || p.NextLeader == nil {
			return risk
		}
	}
	if p.Act.Requested() && p.Request.DryRun {
		return nil
	}
	wait := g.call(handingOff(p))
	// Nobody repeats a plain delete, so it waits for the view that follows the hand-off, unless that has been failing.
	if p.Act == operation.Delete && wait.Is(member.ForWork) && g.LastCall(driver.HandOff, p.NextLeader.Name).Err == "" {
		return member.Observing(wait.Message)
	}
	return wait
}

func handingOff(p operation.Proposal) operation.Proposal {
	return operation.Proposal{Member: p.Member, Act: operation.HandOff, NextLeader: p.NextLeader}
}

// keepLeader is the wait of a leader that needs a hand-off, and can have none now.
// A try may pause writes, so the tries rest for a while.
func (r Round) keepLeader(p operation.Proposal) *member.Wait {
	const rule = "%s leads, and could lose writes, so it goes only after a hand-off, or if you force it; "
	if p.NextLeader == nil {
		return member.WaitFor(v1alpha1.ReasonMemberCritical, rule+"no healthy member can take over", p.Member.Name)
	}
	failure := handingOff(p).Calling(r.Snapshot).Message
	stall := member.StallOn(v1alpha1.ReasonMemberCritical, rule+"Quorate has not succeeded in %s", p.Member.Name, failure)
	return stall.Ending(r.Progress.HandOff.Forgotten())
}
