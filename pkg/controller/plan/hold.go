package plan

import (
	"slices"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
)

// force takes down the members whose pods ask for that, past every gate.
func (p *planner) force() *member.Wait {
	var wait *member.Wait
	for _, m := range p.Where(func(m *member.Member) bool { return m.Asked(v1alpha1.AnnotationForce) }) {
		p.disrupt(m, Force, "past the budget and every check, as its "+v1alpha1.AnnotationForce+" annotation asked")
		if slices.Contains(p.leavers, m) && !p.Set.Spec.Managed() {
			p.setPhase(m, member.Leaving)
		} else {
			p.advance(m)
		}
		wait = member.WaitFor(v1alpha1.ReasonRollingOut, "forcing %s", m.Name)
	}
	return wait
}

func (p *planner) paused() bool { return v1alpha1.Asked(&p.Set.ObjectMeta, v1alpha1.AnnotationPaused) }

// pause holds back every operation, if there is any to hold back.
func (p *planner) pause() *member.Wait {
	if !p.paused() || (len(p.Pending) == 0 && len(p.staying()) == p.Set.Spec.Size()) {
		return nil
	}
	p.leavers = nil // They are members like any other until the set resumes.
	return member.WaitFor(v1alpha1.ReasonPaused, "the set is paused; remove its %s annotation to go on", v1alpha1.AnnotationPaused)
}

func (p *planner) deadline() time.Duration {
	return time.Duration(p.Set.Spec.Rotation.ProgressDeadlineSeconds) * time.Second
}

// overdue reports whether a member has been unhealthy for longer than the deadline.
func (p *planner) overdue(m *member.Member) bool {
	if m.Healthy() || m.Since.IsZero() {
		return false
	}
	due := m.Since.Add(p.deadline())
	p.wakeAt(due)
	return !due.After(p.Now)
}

// applyDeadline turns a wait for a member that has taken too long into a stall.
func (p *planner) applyDeadline() {
	if late := p.Where(p.overdue); len(late) > 0 && p.Wait != nil && p.Wait.Reason == v1alpha1.ReasonMemberUnhealthy {
		p.Wait = member.StallOn(v1alpha1.ReasonProgressDeadlineExceeded,
			"%s %s, and has not been healthy for over %s; mend it, or revert the change that broke it", late[0].Name, late[0].Why, p.deadline())
	}
}

// halted applies onFailure: Pause. The halt lasts until the user changes the
// template or the resume annotation, even if the member recovers.
func (p *planner) halted() *member.Wait {
	rollout, token := &p.Roster.Rollout, p.Set.Annotations[v1alpha1.AnnotationResume]
	outdated := p.Where(func(m *member.Member) bool { return p.steps[m].to == p.Update && m.Revision != p.Update.Name })
	if rollout.To != p.Update.Name || len(outdated) == 0 || p.Set.Spec.Rotation.OnFailure != v1alpha1.OnFailurePause {
		rollout.Halt = nil
		return nil
	}
	if rollout.Halt != nil && rollout.Halt.Resume != token {
		rollout.Halt = nil
	}
	for _, m := range p.Members {
		if rollout.Halt == nil && m.Revision == p.Update.Name && slices.Contains(rollout.Restarted, m.Ordinal) && p.overdue(m) {
			rollout.Halt = &member.Halt{Ordinal: m.Ordinal, Resume: token}
		}
	}
	if rollout.Halt == nil {
		return nil
	}
	return member.StallOn(v1alpha1.ReasonRolloutHalted,
		"%s was not healthy within %s of its update; change the template, or once it is healthy give the set's %s annotation a new value",
		p.Set.MemberName(rollout.Halt.Ordinal), p.deadline(), v1alpha1.AnnotationResume)
}
