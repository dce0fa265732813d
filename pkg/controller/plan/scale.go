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
		return m.Phase != member.Leaving && m.Phase != member.Removing && p.inRange(m.Ordinal) && !slices.Contains(p.leavers, m)
	})
}

// finishLeaving forgets members whose removal is complete. One that the spec
// wants back before then stays, with its data, unless it has left its system.
func (p *planner) finishLeaving() {
	for _, m := range p.Where(func(m *member.Member) bool { return m.Phase == member.Leaving }) {
		switch {
		case !p.Set.Spec.Managed() && p.inRange(m.Ordinal) && len(p.staying()) < p.Set.Spec.Size():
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
	for _, m := range member.Where(p.leavers, (*member.Member).Expendable) {
		switch {
		case !p.Set.Spec.Driven():
			wait = p.remove(m)
		case m.Phase == member.Leaving:
		case p.Set.Spec.Managed() && p.spokesman(m) != nil:
			return p.leave(m)
		case !p.Set.Spec.Managed() && p.awaitUnlisted(m) == nil:
			return p.remove(m)
		}
	}
	return wait
}

func (p *planner) shrink() *member.Wait {
	if len(p.leavers) == 0 {
		return nil
	}
	// A member that has left may be stuck on a node that is gone, and holds up nobody.
	i := slices.IndexFunc(p.leavers, func(m *member.Member) bool { return m.Phase != member.Leaving || !m.Failing })
	m := p.leavers[max(i, 0)]
	switch {
	case m.Phase == member.Leaving:
		return p.awaitGone(m)
	case p.Set.Spec.Managed():
		return p.leave(m)
	case p.Set.Spec.Driven():
		if wait := p.awaitUnlisted(m); wait != nil {
			return wait
		}
	}
	if wait := rotation.MayRemove(p.Snapshot, m); wait != nil {
		return wait
	}
	if wait := p.handOff(m); wait != nil {
		return wait
	}
	return p.remove(m)
}

func (p *planner) remove(m *member.Member) *member.Wait {
	if wait := p.takeDown(m, "to scale the set down"); wait != nil {
		return wait
	}
	if p.disrupted(m) && !p.Set.Spec.Driven() && p.Set.Spec.Size() > 0 && p.Set.Spec.Disruption.Policy == v1alpha1.PolicyQuorum {
		p.Warnings = append(p.Warnings, member.WaitFor(v1alpha1.ReasonStillAVoter,
			"With no driver, taking %s off the system's own list of members is up to you; until then it counts as a voter that is down", m.Name))
	}
	p.setPhase(m, member.Leaving)
	return p.awaitGone(m)
}

func (p *planner) awaitGone(m *member.Member) *member.Wait {
	if m.Failing && !m.Live() {
		return p.Await(m, "it is removed once its pod is gone")
	}
	return member.WaitFor(v1alpha1.ReasonScaling, "removing %s", m.Name)
}

func (p *planner) grow() *member.Wait {
	var wait *member.Wait
	for range p.Set.Spec.Size() - len(p.staying()) {
		ordinal := p.nextOrdinal()
		if restarting := p.Where(p.betweenPods); len(restarting) > 0 {
			return p.Await(restarting[0], "the set grows once it has its new pod")
		}
		if blocked := p.mayAdmit(ordinal); blocked != nil {
			return blocked
		}
		entry := member.Entry{Ordinal: ordinal, Revision: p.firstRevision(ordinal)}
		if p.Set.Spec.Managed() && !p.founders() {
			entry.Phase = member.Adding
		}
		m := p.Admit(entry)
		m.Domain = p.Layout.Locate(m, p.Nodes)
		p.Roster.Entry(ordinal).Domain = m.Domain
		wait = member.WaitFor(v1alpha1.ReasonScaling, "growing to %d members", p.Set.Spec.Size())
		if m.Phase == member.Adding {
			p.Pending[ordinal] = v1alpha1.ActionCreate
			break
		}
	}
	return wait
}

// betweenPods holds for the last member of a rollout, which has no step left.
func (p *planner) betweenPods(m *member.Member) bool {
	return !m.Live() && !m.Failing && m.Phase == "" && slices.Contains(p.Roster.Rollout.Restarted, m.Ordinal)
}

// founders reports whether this plan admits the members that found the system.
// They start together, and any later member has to join them.
func (p *planner) founders() bool { return p.Roster.Founding && p.Blank() }

// nextOrdinal is the lowest that is free. Under FullestDomain the gaps are in
// no order, so former members return first, to the emptiest domain.
func (p *planner) nextOrdinal() int {
	managed := p.Set.Spec.Managed()
	if p.Set.Spec.Placement.ScaleIn == v1alpha1.ScaleInFullestDomain && !managed {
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
	// No new member may mount the volume of one that has left its system.
	for p.Roster.Entry(ordinal) != nil || (managed && len(p.Claims[ordinal]) > 0) {
		ordinal++
	}
	return ordinal
}

// mayAdmit applies OrderedReady. An ordinal whose claims exist has been a
// member before, and the others may need its vote to become ready.
func (p *planner) mayAdmit(ordinal int) *member.Wait {
	switch {
	case p.Set.Spec.Driven() && p.founders():
		return nil
	case p.Set.Spec.Managed():
		return p.mayJoin(p.Set.MemberName(ordinal))
	}
	if p.Set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement || len(p.Claims[ordinal]) > 0 {
		return nil
	}
	if unhealthy := p.Where((*member.Member).Unhealthy); len(unhealthy) > 0 {
		return p.Await(unhealthy[0], p.Set.MemberName(ordinal)+" is created once it is healthy")
	}
	return nil
}
