package plan

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/gate"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/progress"
	"quorate.dev/quorate/pkg/controller/core/rotation"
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
		p.Wait = cmp.Or(p.Wait, cmp.Or(own...), w.Wait)
	}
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

// mostQueued bounds what status lists, and what working out the order costs.
const mostQueued = 10

// queue lists the members that are to be taken down, in the order of the operations that want that.
func (p *Plan) queue() []*member.Member {
	inOrder := func(wanted func(*member.Member) bool) []*member.Member {
		waiting := func(m *member.Member) bool { return m.Live() && !m.Changing() && !p.TakesPodOf(m) && wanted(m) }
		return rotation.Queue(p.Snapshot, p.Where(waiting), mostQueued)
	}
	replaced := func(m *member.Member) bool { return p.Pending[m.Name] == v1alpha1.ActionReplace }
	later := p.Where(func(m *member.Member) bool { return p.Restarts(m) && !p.RestartsNow(m) })
	slices.Reverse(later)
	queue := slices.Concat(
		inOrder(replaced),
		inOrder(func(m *member.Member) bool { return p.RestartsNow(m) && !replaced(m) }),
		later,
		inOrder(func(m *member.Member) bool { return p.Patches(m) && !replaced(m) }),
		member.Where(p.Leavers, func(m *member.Member) bool { return !p.Member(m.Name).Changing() && !p.Restarts(m) }))
	return queue[:min(len(queue), mostQueued)]
}

// untimed is true of the waits that the user has asked for, those for a turn, which is sure
// to come round, and those for another set that is at work, which has a deadline of its own.
func untimed(wait *member.Wait) bool {
	return (wait.For.Asked() || wait.For == member.ForTurn) && !wait.Timed
}

// applyDeadline turns a wait that has taken too long into a stall. Time counts only from the end of an untimed wait,
// or of a stall that has another cause. The openings of a window add up, since each may be shorter than the deadline.
func (p *Plan) applyDeadline() {
	deadline := p.Deadline()
	podless := p.Where(func(m *member.Member) bool { return m.Pod == nil })
	p.Progress = p.Facts.Progress.WithoutPods(p.Now, member.NamesOf(podless))
	if p.Wait.Is(member.ForWindow) {
		p.Progress = p.Progress.Suspended(p.Now)
		return
	}
	if p.Wait == nil || p.Wait.Stalled || untimed(p.Wait) {
		p.Progress = p.Progress.Reset()
		return
	}
	p.Progress = p.Progress.With(p.Now, p.milestones()...)
	due := p.Progress.At.Add(deadline + time.Duration(p.Set.Spec.MinReadySeconds)*time.Second)
	if p.Resumes.After(due) {
		due = p.Resumes
	}
	if p.Wait.Is(member.ForMember) {
		due = due.Add(deadline) // A member's own deadline comes first, unless it keeps starting over.
	}
	switch late := p.First(p.Overdue); {
	case late != nil && p.Wait.Is(member.ForMember):
		p.Wait = member.StallOn(v1alpha1.ReasonProgressDeadlineExceeded,
			"%s %s, and has not been healthy for over %s; mend it, or revert the change that broke it", late.Name, late.Why, deadline)
	case due.After(p.Now):
		p.WakeAt(due)
	default:
		p.Wait = member.StallOn(p.Wait.Reason, "%s; there has been no progress for over %s", p.Wait.Message, deadline)
	}
}

func (p *Plan) milestones() []progress.Milestone {
	reached := append(slices.Clone(p.Edits),
		progress.Milestone{Object: string(p.Set.UID), Revision: p.Update.Name, Count: p.Set.Generation},
		progress.Milestone{Count: int64(len(p.Members))})
	for _, m := range p.Members {
		reached = append(reached, progress.Milestone{Object: m.Name, Phase: string(m.Phase)})
		if m.Pod == nil {
			reached = append(reached, progress.Milestone{Object: m.Name, Phase: "no pod"})
		} else if m.Healthy() {
			pending := int64(len(m.InPlace.Replace) + len(m.InPlace.Resize))
			reached = append(reached, progress.Milestone{Object: string(m.Pod.UID), Revision: m.Revision, Count: pending})
		}
	}
	return reached
}
