package plan

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/gate"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/progress"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// chooseWait keeps the most urgent wait. One for a member's health gives way to work
// that is being done, which may be what mends that member.
func (p *Plan) chooseWait(work []operation.Work, decision gate.Decision) {
	refusals := decision.Refusals
	for _, wait := range append(slices.Clone(refusals), decision.Unsafe) {
		if wait != nil {
			p.WakeAt(wait.Until)
		}
	}
	for _, w := range work {
		own := refusals[:len(w.Proposals)]
		refusals = refusals[len(own):]
		p.WakeAt(w.Wake)
		if w.Wait == nil {
			continue
		}
		granted := slices.Contains(own, nil)
		mayMend := !slices.ContainsFunc(w.Proposals, operation.Proposal.OnlyAddsPod)
		if granted && (p.Wait == nil || (mayMend && p.Wait.Is(member.ForMember))) {
			p.Wait = w.Wait
		}
		if cause := keptFromMending(w.Proposals, own); cause != nil && p.Wait.Is(member.ForMember) {
			p.Wait = cause
		}
		p.Wait = cmp.Or(p.Wait, cmp.Or(own...), w.Wait)
	}
}

// keptFromMending is the refusal to restart a member that has failed, for the sake of its data. Otherwise it is nil.
// Only the user can end that, so it says more than any wait for that member.
func keptFromMending(proposals []operation.Proposal, refusals []*member.Wait) *member.Wait {
	for i, proposal := range proposals {
		forData := refusals[i] != nil && refusals[i].Reason == v1alpha1.ReasonDataNotKept
		if forData && proposal.Act.Restarts() && proposal.Member.Failing {
			return refusals[i]
		}
	}
	return nil
}

// report completes what the plan says of the set.
func (p *Plan) report() {
	p.awaitHealth()
	p.Wait = cmp.Or(p.Suspended(), p.cause(), p.Wait, p.AwaitHold(), p.misfit(), p.ConfigMissing())
	if p.Wait == nil {
		p.Wait = pdb.AwaitRest(p.Snapshot, p.Budget)
	}
	p.applyDeadline()
	p.followHandOff()
	p.Degraded = p.degraded()
	p.planTasks()
	p.followRestarts()
	p.followAvailability()
	p.Queue = p.queue()
}

// awaitHealth keeps a set with nothing left to do from counting as settled while a member is not healthy.
func (p *Plan) awaitHealth() {
	for _, m := range p.Where((*member.Member).Unhealthy) {
		p.WakeAt(m.Until)
		p.WakeAt(m.Since.Add(member.Lasting))
		p.WakeAt(m.Since.Add(p.Deadline()))
		p.WakeAt(p.RunningSince(m).Add(member.Lasting))
		if m.Impaired {
			p.WakeAt(p.RestsAt(m))
			p.WakeAt(m.ProbeLastsAt())
		}
		if p.Wait == nil {
			p.Wait = p.Await(m, "the set settles once "+m.Name+" is healthy")
		}
	}
	if p.Observation != nil {
		p.WakeAt(p.Observation.Expires)
	}
}

// followHandOff forgets the tries to move leadership away from a pod once another leads.
// Nothing else ends them, since a set is settled between the tries that a drain causes.
func (p *Plan) followHandOff() {
	leaders := p.Where((*member.Member).Leads)
	stillLeads := slices.ContainsFunc(leaders, func(m *member.Member) bool { return m.Pod.UID == p.Progress.HandOff.From })
	if len(leaders) > 0 && !stillLeads {
		p.Progress.HandOff = progress.HandOff{}
	}
}

// followRestarts keeps a rollout that goes well from reading as a fault. It comes
// last, since a member that is restarting has the deadline of any that is not healthy.
func (p *Plan) followRestarts() {
	p.Restarting = sets.New[string]()
	unhealthy := p.Where((*member.Member).Unhealthy)
	for _, m := range unhealthy {
		if p.Facts.Restarting.Has(m.Name) && !m.Failing {
			p.Restarting.Insert(m.Name)
		}
	}
	if p.Wait.Is(member.ForMember) && len(unhealthy) > 0 && len(unhealthy) == len(p.Restarting) {
		p.Wait = member.RollingOut("%s", p.Wait.Message)
	}
	for _, permit := range p.Permits {
		if permit.Act().Restarts() || permit.Act() == operation.Force {
			p.Restarting.Insert(permit.Member().Name)
		}
	}
}

// cause is what lies behind the wait for one member or for the budget, or nil.
func (p *Plan) cause() *member.Wait {
	switch {
	case p.Wait == nil || p.Wait.Is(member.ForBudget):
		return gate.DataAtRisk(p.Snapshot)
	case p.Wait.Is(member.ForMember):
		return cmp.Or(gate.DataAtRisk(p.Snapshot), p.unreachable(), p.ignoredList(), p.quorumLost())
	}
	return nil
}

func (p *Plan) ignoredList() *member.Wait {
	names := p.IgnoredList()
	if names == nil {
		return nil
	}
	return member.StallOn(v1alpha1.ReasonStranger,
		"the system's list has %s, and none of the set's members, so Quorate does not act on it; "+
			"have the driver name each member as its pod is named, such as %s",
		member.List(names), p.Members[0].Name)
}

// misfit reports a pod that needs a restart which OnDelete leaves to the user.
func (p *Plan) misfit() *member.Wait {
	m := p.First(func(m *member.Member) bool { return m.Misfit != "" })
	if m == nil {
		return nil
	}
	return member.StallOn(v1alpha1.ReasonRestartNeeded,
		"%s needs a restart, because %s; give it the %s annotation", m.Name, m.Misfit, v1alpha1.AnnotationRestart)
}

// unreachable reports a driver that gets no answer from any member, though some are Ready. Otherwise it returns nil.
func (p *Plan) unreachable() *member.Wait {
	silent := p.Where(func(m *member.Member) bool { return m.Unanswered && m.Ready() })
	if len(silent) == 0 || p.Any(func(m *member.Member) bool { return m.Answered }) {
		return nil
	}
	wait := member.WaitFor(v1alpha1.ReasonDriverUnreachable,
		"%s %s; nothing is disrupted until a member answers, so check the driver's ports and Secrets, and that the controller can reach pods; "+
			"if only a restart can mend the members, as after a certificate has expired, run kubectl quorate force on one at a time",
		silent[0].Name, silent[0].Why)
	wait.Stalled = silent[0].Failing
	return wait
}

func (p *Plan) quorumLost() *member.Wait {
	lost := p.Where(func(m *member.Member) bool { return m.Failing && m.Down() && m.Phase != phase.Leaving })
	if !p.Set.Spec.Driven() || p.Roster.Founding || p.View.List != nil || p.Voters()-len(lost) >= pdb.Quorum(p.Snapshot) {
		return nil
	}
	return member.StallOn(v1alpha1.ReasonQuorumLost,
		"there is no quorum without %s, so Quorate removes and replaces nothing; bring their nodes and volumes back, "+
			"or recover from a backup or a survivor (%s %s)", member.Names(lost), lost[0].Name, lost[0].Why)
}
