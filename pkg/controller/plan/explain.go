package plan

import (
	"cmp"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/pdb"
	"quorate.dev/quorate/pkg/controller/rotation"
)

// awaitHealth keeps a set with nothing left to do from counting as settled
// while a member or the system is not healthy.
func (p *planner) awaitHealth() {
	for _, m := range p.Where((*member.Member).Unhealthy) {
		p.wakeAt(m.Until)
		if p.Wait == nil {
			p.Wait = p.Await(m, "the set settles once it is healthy")
		}
	}
	p.Wait = cmp.Or(p.Wait, rotation.Held(p.Snapshot))
	if p.Observation != nil {
		p.wakeAt(p.Observation.Expires)
	}
}

// explain replaces a wait for one member by its cause, where that concerns them all.
func (p *planner) explain() {
	if p.Wait == nil || p.Wait.Reason != v1alpha1.ReasonMemberUnhealthy {
		return
	}
	p.Wait = cmp.Or(p.unreachable(), p.quorumLost(), p.Wait)
}

// unreachable reports a driver that gets no answer from any member, though
// some are Ready. Otherwise it returns nil.
func (p *planner) unreachable() *member.Wait {
	silent := p.Where(func(m *member.Member) bool { return m.Unanswered && m.Ready() })
	if len(silent) == 0 || len(p.Where(func(m *member.Member) bool { return m.Answered })) > 0 {
		return nil
	}
	wait := member.WaitFor(v1alpha1.ReasonDriverUnreachable,
		"%s %s; nothing is disrupted until a member answers, so check the driver's ports and Secrets, and that the controller can reach pods", silent[0].Name, silent[0].Why)
	wait.Stalled = silent[0].Failing
	return wait
}

func (p *planner) quorumLost() *member.Wait {
	lost := p.Where(func(m *member.Member) bool { return m.Failing && m.Down() && m.Phase != member.Leaving })
	if !p.Set.Spec.Driven() || p.Roster.Founding || p.View.Seats != nil || p.Voters()-len(lost) >= pdb.Quorum(p.Snapshot) {
		return nil
	}
	return member.StallOn(v1alpha1.ReasonQuorumLost,
		"there is no quorum without %s, so Quorate removes and replaces nothing; bring their nodes and volumes back, "+
			"or recover by the system's own procedure from a backup or a survivor (%s %s)", member.Names(lost), lost[0].Name, lost[0].Why)
}
