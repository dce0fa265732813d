package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/pdb"
)

// takeDown removes a member's pod in the way that keeps to the budget, or says
// why it has to wait. A member that is not down must have passed the gates.
func (p *planner) takeDown(m *member.Member, why string) *member.Wait {
	// That a member which is running is down is only the driver's word.
	if p.Running(m) {
		if wait := p.awaitObservation(); wait != nil {
			return wait
		}
	}
	switch {
	case m.Expendable():
		p.disrupt(m, Deletion, why)
	case p.goesByEviction(m):
		if wait := pdb.AwaitEviction(p.Snapshot, p.budget(), m); wait != nil {
			return wait
		}
		p.disrupt(m, Eviction, why)
	default:
		if wait := p.closeBudget("taking " + m.Name + " down " + why); wait != nil {
			return wait
		}
		p.disrupt(m, Deletion, why)
	}
	return nil
}

func (p *planner) goesByEviction(m *member.Member) bool {
	return m.Healthy() && pdb.Spare(&p.Set.Spec, p.Voters()) > 0
}

// closeBudget reserves a disruption that is not an eviction, and returns nil
// once it is safe to go ahead. The budget stays closed only while each plan
// asks again, so a step that a drain overtakes backs out by failing its gates.
func (p *planner) closeBudget(why string) *member.Wait {
	p.closedFor = why
	return pdb.AwaitClosed(p.Snapshot, p.budget())
}

func (p *planner) disrupt(m *member.Member, via Via, why string) {
	if m.Live() && !p.disrupted(m) {
		// A write to the pod would fail the precondition of its deletion.
		ofPod := func(edit Edit[corev1.Pod]) bool { return edit.Old == m.Pod }
		p.PodEdits, p.Resizes = slices.DeleteFunc(p.PodEdits, ofPod), slices.DeleteFunc(p.Resizes, ofPod)
		p.Disruptions = append(p.Disruptions, Disruption{Pod: m.Pod, Via: via, Why: why})
	}
}

func (p *planner) disrupted(m *member.Member) bool {
	return slices.ContainsFunc(p.Disruptions, func(d Disruption) bool { return d.Pod == m.Pod })
}
