package plan

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/pdb"
	"quorate.dev/quorate/pkg/controller/rotation"
)

// rollOut takes the members through their steps.
func (p *planner) rollOut() *member.Wait {
	var quiet, disruptive []*member.Member
	for _, m := range p.Members {
		if next, needed := p.steps[m]; needed && next.disruptive() {
			disruptive = append(disruptive, m)
		} else if needed {
			quiet = append(quiet, m)
		}
	}
	if halted := p.halted(); halted != nil {
		return halted
	}
	quietly := p.updateQuietly(quiet)
	return cmp.Or(p.restartNext(disruptive), quietly, p.finishing)
}

// updateQuietly makes, on all members at once, the changes that stop nothing.
func (p *planner) updateQuietly(members []*member.Member) *member.Wait {
	if len(members) == 0 {
		return nil
	}
	// A template that cannot start must not be waiting for the next drain.
	if wait := p.preflight(member.Where(members, func(m *member.Member) bool { return p.steps[m].mode != v1alpha1.ActionNone })); wait != nil {
		return wait
	}
	for _, m := range members {
		p.patch(m)
	}
	return member.WaitFor(v1alpha1.ReasonRollingOut, "updating %s with no restart", member.Names(members))
}

func (p *planner) restartNext(waiting []*member.Member) *member.Wait {
	if len(waiting) == 0 {
		return nil
	}
	if down := member.Where(waiting, (*member.Member).Expendable); len(down) > 0 {
		return p.restartDown(down)
	}
	next := rotation.Next(p.Snapshot, waiting)
	for _, m := range next {
		if wait := rotation.MayRestart(p.Snapshot, m); wait != nil {
			return wait
		}
	}
	// The checks would have expired by the time that the budget allows the eviction.
	if first := next[0]; p.steps[first].mode == v1alpha1.ActionRestart && p.goesByEviction(first) {
		if wait := pdb.AwaitEviction(p.Snapshot, p.budget(), first); wait != nil {
			return wait
		}
		if p.AwaitsTurn = p.Crowded; p.AwaitsTurn {
			return member.WaitFor(v1alpha1.ReasonAwaitingTurn, "%s restarts once Kubernetes has counted the evictions in other sets that are rolling out", first.Name)
		}
	}
	if wait := p.preflight(next); wait != nil {
		return wait
	}
	for _, m := range next {
		if wait := p.handOff(m, next...); wait != nil {
			return wait
		}
	}
	for _, m := range next {
		if wait := p.restart(m); wait != nil {
			return wait
		}
		if p.disrupted(m) && p.budget().Except != m.Domain {
			// The budget allows one. It narrows to allow the rest of a domain.
			return member.WaitFor(v1alpha1.ReasonRollingOut, "restarting %s", m.Name)
		}
	}
	return member.WaitFor(v1alpha1.ReasonRollingOut, "restarting %s", member.Names(next))
}

// restartDown updates all the members that are down together, because none of
// them may be able to become ready without the others.
func (p *planner) restartDown(down []*member.Member) *member.Wait {
	if wait := rotation.Suspect(p.Snapshot); wait != nil && !p.onDelete() {
		if down = member.Where(down, p.exposed); len(down) == 0 {
			return wait
		}
	}
	if wait := p.preflight(down); wait != nil {
		return wait
	}
	for _, m := range slices.Backward(down) {
		p.restart(m) // One that has to wait for the driver goes in a later plan.
	}
	return member.WaitFor(v1alpha1.ReasonRollingOut, "updating %s, already down", member.Names(down))
}

// exposed holds for a member to which a suspect revision cannot be said to spread.
// It is on that already, or has failed and was to take it together with the
// others, which may be unhealthy only for want of its vote.
func (p *planner) exposed(m *member.Member) bool {
	return p.steps[m].to.Name == m.Revision || (m.Failing && slices.Contains(p.Roster.Rollout.Restarted, m.Ordinal))
}

// restart stops a member's pod or container, or says why it has to wait.
func (p *planner) restart(m *member.Member) *member.Wait {
	var wait *member.Wait
	if next := p.steps[m]; next.mode == v1alpha1.ActionInPlace {
		wait = p.replaceImages(m)
	} else {
		wait = p.takeDown(m, next.why)
	}
	if wait == nil {
		p.advance(m)
	}
	return wait
}

// advance records that a member's next pod is made from the update revision,
// if that is where its step leads.
func (p *planner) advance(m *member.Member) {
	if p.steps[m].to != p.Update || m.Revision == p.Update.Name {
		return
	}
	rollout := &p.Roster.Rollout
	if rollout.To != p.Update.Name {
		*rollout = member.Rollout{From: p.CurrentRevision(), To: p.Update.Name}
	}
	if !slices.Contains(rollout.Restarted, m.Ordinal) {
		rollout.Restarted = append(rollout.Restarted, m.Ordinal)
	}
	p.Roster.Entry(m.Ordinal).Revision = p.Update.Name
	if !m.Live() {
		m.Revision = p.Update.Name
	}
}
