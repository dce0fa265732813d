package plan

import (
	"slices"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/progress"
)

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
	late := p.First(p.Overdue)
	switch {
	case late != nil && p.Wait.Is(member.ForMember):
		p.Wait = member.StallOn(v1alpha1.ReasonProgressDeadlineExceeded,
			"%s %s, and has not been healthy for over %s; mend it, or revert the change that broke it",
			late.Name, late.Why, deadline)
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
