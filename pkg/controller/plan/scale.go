package plan

import (
	"maps"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/rotation"
)

// inRange reports whether the spec allows an ordinal. Ordinals may have gaps,
// so they have an upper bound only while ordinals.start is being changed.
func (p *planner) inRange(ordinal int) bool {
	first := p.Set.Spec.FirstOrdinal()
	return ordinal >= first && (first == p.Roster.FirstOrdinal || ordinal < first+p.Set.Spec.Size())
}

// staying lists the members that count towards the spec's size.
func (p *planner) staying() []*member.Member {
	return p.Where(func(m *member.Member) bool {
		return m.Phase != member.Leaving && p.inRange(m.Ordinal) && !slices.Contains(p.leavers, m)
	})
}

// finishLeaving forgets members whose removal is complete. One that the spec
// wants back before then stays, with its data.
func (p *planner) finishLeaving() {
	for _, m := range p.Where(func(m *member.Member) bool { return m.Phase == member.Leaving }) {
		switch {
		case p.inRange(m.Ordinal) && len(p.staying()) < p.Set.Spec.Size():
			p.setPhase(m, "")
		case m.Pod == nil && p.releaseClaims(m):
			p.Drop(m)
		}
	}
}

func (p *planner) setPhase(m *member.Member, phase member.Phase) {
	m.Phase, p.Roster.Entry(m.Ordinal).Phase = phase, phase
}

// chooseLeavers settles who goes before anything is restarted, so that no
// restart is spent on a member that is about to be removed.
func (p *planner) chooseLeavers() {
	staying := p.staying()
	p.leavers = p.Where(func(m *member.Member) bool { return !slices.Contains(staying, m) })
	slices.Reverse(p.leavers)
	if !slices.ContainsFunc(p.Members, func(m *member.Member) bool { return !p.inRange(m.Ordinal) }) {
		p.Roster.FirstOrdinal = p.Set.Spec.FirstOrdinal()
	}
	if surplus := len(staying) - p.Set.Spec.Size(); surplus > 0 {
		p.leavers = append(p.leavers, p.Layout.Leavers(p.seed(), p.Snapshot, staying, surplus)...)
	}
	for _, m := range p.leavers {
		p.Pending[m.Ordinal] = v1alpha1.ActionRemove
	}
}

// removeDown withdraws leavers that are down. That costs no quorum, and
// everything else would wait for them.
func (p *planner) removeDown() *member.Wait {
	var wait *member.Wait
	for _, m := range member.Where(p.leavers, (*member.Member).Down) {
		wait = p.remove(m)
	}
	return wait
}

func (p *planner) shrink() *member.Wait {
	if len(p.leavers) == 0 {
		return nil
	}
	if wait := rotation.MayRemove(p.Snapshot, p.leavers[0]); wait != nil {
		return wait
	}
	return p.remove(p.leavers[0])
}

func (p *planner) remove(m *member.Member) *member.Wait {
	if wait := p.takeDown(m, "to scale the set down"); wait != nil {
		return wait
	}
	p.setPhase(m, member.Leaving)
	if m.Failing && !m.Live() {
		return p.Await(m, "it is removed once its pod is gone")
	}
	return member.WaitFor(v1alpha1.ReasonScaling, "removing %s", m.Name)
}

func (p *planner) grow() *member.Wait {
	var wait *member.Wait
	for range p.Set.Spec.Size() - len(p.staying()) {
		ordinal := p.nextOrdinal()
		if blocked := p.mayAdmit(ordinal); blocked != nil {
			return blocked
		}
		m := p.Admit(member.Entry{Ordinal: ordinal, Revision: p.firstRevision(ordinal)})
		m.Domain = p.Layout.Locate(m, p.Nodes)
		p.Roster.Entry(ordinal).Domain = m.Domain
		wait = member.WaitFor(v1alpha1.ReasonScaling, "growing to %d members", p.Set.Spec.Size())
	}
	return wait
}

// nextOrdinal is the lowest that is free. Under FullestDomain the gaps are in
// no order, so former members return first, to the emptiest domain.
func (p *planner) nextOrdinal() int {
	if p.Set.Spec.Placement.ScaleIn == v1alpha1.ScaleInFullestDomain {
		counts := member.CountByDomain(p.Members)
		best, fewest := -1, math.MaxInt
		for _, ordinal := range slices.Sorted(maps.Keys(p.Claims)) {
			if p.Roster.Entry(ordinal) != nil || !p.inRange(ordinal) {
				continue
			}
			if count := counts[p.Layout.Locate(p.Describe(member.Entry{Ordinal: ordinal}), p.Nodes)]; count < fewest {
				best, fewest = ordinal, count
			}
		}
		if best >= 0 {
			return best
		}
	}
	ordinal := p.Set.Spec.FirstOrdinal()
	for p.Roster.Entry(ordinal) != nil {
		ordinal++
	}
	return ordinal
}

// mayAdmit applies OrderedReady. An ordinal whose claims exist has been a
// member before, and the others may need its vote to become ready.
func (p *planner) mayAdmit(ordinal int) *member.Wait {
	if p.Set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement || len(p.Claims[ordinal]) > 0 {
		return nil
	}
	if unhealthy := p.Where((*member.Member).Unhealthy); len(unhealthy) > 0 {
		return p.Await(unhealthy[0], p.Set.MemberName(ordinal)+" is created once it is healthy")
	}
	return nil
}
