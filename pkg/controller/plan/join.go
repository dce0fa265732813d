package plan

import (
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/rotation"
)

// confirm moves members on to the phase that the driver's view shows them to
// be in. Only this ends a join or a leave: a call that succeeded does not.
func (p *planner) confirm() {
	if p.Roster.Founding && p.founded() {
		p.Roster.Founding = false
	}
	current := p.View.Seats != nil && p.Observation.Current
	for _, m := range p.Members {
		announced := p.lastCall(member.Join, m)
		switch phase := m.Phase; {
		case !p.Set.Spec.Managed():
			if phase != member.Leaving || m.Live() {
				p.setPhase(m, "")
			}
		case !current:
		case (phase == member.Adding || phase == member.Joining) && m.Voter:
			p.setPhase(m, "")
		case phase == member.Adding && (m.Listed || (announced.Verb != "" && announced.Err == "")):
			p.setPhase(m, member.Joining)
		case phase == "" && m.NonVoter && (m.Listed || m.Role == v1alpha1.RoleLearner):
			p.setPhase(m, member.Joining) // The roster was lost in the middle of its join.
		case phase == member.Removing && !m.Listed:
			p.setPhase(m, member.Leaving)
		}
	}
}

// founded reports whether the system has been seen to work.
func (p *planner) founded() bool {
	if p.Set.Spec.Driven() {
		return len(p.Where((*member.Member).Healthy)) > 0 || p.View.Seats != nil
	}
	return len(p.Members) > 0 && len(p.Where((*member.Member).Unhealthy)) == 0
}

// join takes the member that is on its way in one step further.
func (p *planner) join() *member.Wait {
	for _, m := range p.staying() {
		if m.Phase != member.Adding && m.Phase != member.Joining {
			continue
		}
		via := p.spokesman(m)
		if via == nil {
			return p.awaitQuorum(m.Name + " joins")
		}
		if m.Phase == member.Joining && !p.Running(m) && (m.Listed || m.Pod == nil || p.lastCall(member.Join, m).Verb != "") {
			return p.Await(m, "it joins once it is running")
		}
		return p.call(member.Join, via, m, "adding "+m.Name+" to the system")
	}
	return nil
}

// mayJoin says why a new member may not be added now, or returns nil.
func (p *planner) mayJoin(name string) *member.Wait {
	if p.View.Seats == nil {
		return p.awaitQuorum(name + " joins")
	}
	if strangers := slices.DeleteFunc(p.Strangers(), func(stranger string) bool { return stranger == name }); len(strangers) > 0 {
		return member.StallOn(v1alpha1.ReasonStranger, "%s joins once you have removed %s, which is not in the set, from the system's list", name, member.List(strangers))
	}
	for _, m := range p.Members {
		switch {
		case m.Phase == member.Leaving && m.Failing && !m.Live():
			// Its pod cannot finish terminating, but it has left, and need not hold up its successor.
		case m.Phase == member.Leaving:
			return member.WaitFor(v1alpha1.ReasonScaling, "%s joins once %s is gone, with any claims that are being deleted", name, m.Name)
		case m.Unhealthy() || m.Phase != "":
			return p.Await(m, name+" joins once it is healthy")
		}
	}
	return rotation.Held(p.Snapshot)
}

// awaitQuorum is the wait for a healthy member that can give the system's list.
func (p *planner) awaitQuorum(then string) *member.Wait {
	if unhealthy := p.Where((*member.Member).Unhealthy); len(unhealthy) > 0 {
		return p.Await(unhealthy[0], then+" once there is a quorum")
	}
	return member.StallOn(v1alpha1.ReasonNoMemberList,
		"the driver gives no list of members; %s once it does, so have the system report one, or set membership.mode to Static", then)
}
