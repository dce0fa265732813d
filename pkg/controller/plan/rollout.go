package plan

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/render"
	"quorate.dev/quorate/pkg/controller/rotation"
)

// rollOut brings members to the update revision.
func (p *planner) rollOut() *member.Wait {
	var recorded, restarts []*member.Member
	for _, m := range p.staying() {
		switch {
		case m.Revision == p.Update.Name || !p.takesUpdate(m):
		case m.Live() && !p.differs(m):
			p.record(m)
			recorded = append(recorded, m)
		default:
			p.Pending[m.Ordinal] = v1alpha1.ActionRestart
			restarts = append(restarts, m)
		}
	}
	if len(restarts) == 0 && len(recorded) == 0 {
		return nil
	} else if len(restarts) == 0 {
		return member.WaitFor(v1alpha1.ReasonRollingOut, "updating %s with no restart", member.Names(recorded))
	}
	restarts = rotation.Order(restarts)
	if down := member.Where(restarts, (*member.Member).Down); len(down) > 0 {
		return p.restartDown(down)
	}
	if wait := rotation.MayTake(p.Snapshot, restarts[0]); wait != nil {
		return wait
	}
	return p.restart(restarts[0])
}

// restartDown updates all the members that are down together, because none of
// them may be able to become ready without the others.
func (p *planner) restartDown(down []*member.Member) *member.Wait {
	if wait := rotation.Suspect(p.Snapshot); wait != nil && !p.onDelete() {
		return wait
	}
	for _, m := range down {
		p.restart(m)
	}
	return member.WaitFor(v1alpha1.ReasonRollingOut, "updating %s, already down", member.Names(down))
}

func (p *planner) restart(m *member.Member) *member.Wait {
	if wait := p.takeDown(m, "to update it to revision "+p.Update.Name); wait != nil {
		return wait
	}
	p.advance(m)
	return member.WaitFor(v1alpha1.ReasonRollingOut, "restarting %s", m.Name)
}

// advance records that a member's next pod is made from the update revision.
func (p *planner) advance(m *member.Member) {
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

// record relabels a pod that needs no restart to be on the update revision.
func (p *planner) record(m *member.Member) {
	labels := p.edit(m).Labels
	// An adopted pod keeps the StatefulSet's hash, which is its way back.
	if labels[appsv1.ControllerRevisionHashLabelKey] == m.Revision {
		labels[appsv1.ControllerRevisionHashLabelKey] = p.Update.Name
	}
	labels[v1alpha1.LabelRevision] = p.Update.Name
}

func (p *planner) differs(m *member.Member) bool {
	own := p.Revision(m.Revision)
	return own == nil || rotation.Differs(
		render.Template(p.Set.Name, &own.Inputs, p.layoutOf(own), m.Domain),
		render.Template(p.Set.Name, &p.Update.Inputs, p.Layout, m.Domain))
}

// takesUpdate applies OnDelete and partition.
func (p *planner) takesUpdate(m *member.Member) bool {
	if p.onDelete() {
		return !m.Live()
	}
	return !p.belowPartition(m.Ordinal)
}

func (p *planner) onDelete() bool {
	return p.Set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
}

func (p *planner) belowPartition(ordinal int) bool {
	return ordinal < p.Set.Spec.FirstOrdinal()+int(ptr.Deref(p.Set.Spec.RollingUpdate().Partition, 0))
}

// firstRevision is the revision that a new member starts on.
func (p *planner) firstRevision(ordinal int) string {
	if p.belowPartition(ordinal) {
		return p.CurrentRevision()
	}
	return p.Update.Name
}
