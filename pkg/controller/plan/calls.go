package plan

import (
	"cmp"
	"slices"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
)

// freshness is the age up to which an observation may justify a disruption.
const freshness = 2 * time.Second

// awaitObservation holds back a disruption or a call until the driver has just
// seen the set, and has seen the effect of the last one.
func (p *planner) awaitObservation() *member.Wait {
	if !p.Set.Spec.Driven() {
		return nil
	}
	if o := p.Observation; o != nil && o.Current && p.Call == nil && o.Ended.Add(freshness).After(p.Now) {
		return nil
	}
	p.Observe = true
	return member.WaitFor(v1alpha1.ReasonObserving, "the driver is looking at the members")
}

// call has the driver act, unless it has just tried. Doing completes the
// sentence "The set is ...".
func (p *planner) call(verb member.Verb, via, about *member.Member, doing string) *member.Wait {
	call := member.Call{Verb: verb, Via: p.Peer(via), About: p.Peer(about)}
	last := p.lastCall(verb, about)
	if last.Again.After(p.Now) {
		p.wakeAt(last.Again)
	} else if p.awaitObservation() == nil {
		p.Call = &call
	}
	if last.Err != "" {
		return member.WaitFor(v1alpha1.ReasonChangingMembership, "%s; the last try got: %s", doing, last.Err)
	}
	return member.WaitFor(v1alpha1.ReasonChangingMembership, "%s", doing)
}

// lastCall is the outcome of the latest call if it was the given one, or else zero.
func (p *planner) lastCall(verb member.Verb, about *member.Member) member.Outcome {
	if o := p.Observation; o != nil && o.Last.Verb == verb && o.Last.About.Name == about.Name {
		return o.Last
	}
	return member.Outcome{}
}

// spokesman is the member through which to change another's membership: the
// leader if possible. It is nil if there is no quorum to ask.
func (p *planner) spokesman(about *member.Member) *member.Member {
	able := p.Where(func(m *member.Member) bool { return m != about && m.Voter && m.Healthy() })
	if i := slices.IndexFunc(able, (*member.Member).Leads); i >= 0 {
		return able[i]
	} else if len(able) > 0 {
		return able[0]
	}
	return nil
}

// handOff moves leadership away from a member that is about to go, and returns
// nil once it does not lead or there is nobody to take over.
func (p *planner) handOff(m *member.Member, alongside ...*member.Member) *member.Wait {
	if !m.Leads() || !p.Set.Spec.Membership.HandsOff() {
		return nil
	}
	if to := p.successor(append(alongside, m)); to != nil {
		return p.call(member.HandOff, m, to, "handing leadership from "+m.Name+" to "+to.Name)
	}
	return nil
}

// successor prefers a member that has no reason to give leadership up again.
func (p *planner) successor(going []*member.Member) *member.Member {
	able := member.Where(p.staying(), func(m *member.Member) bool {
		return m.Healthy() && !m.NonVoter && m.Phase == "" && !slices.Contains(going, m)
	})
	if len(able) == 0 {
		return nil
	}
	drawbacks := func(m *member.Member) (n int) {
		if m.Cordoned() {
			n += 2
		}
		if p.steps[m].disruptive() {
			n++
		}
		return n
	}
	return slices.MinFunc(able, func(a, b *member.Member) int { return cmp.Compare(drawbacks(a), drawbacks(b)) })
}

// clearCordonedNodes gets ahead of a drain. Leadership moves in an orderly way,
// and a member that is down but still Ready, which the budget would hold, goes.
func (p *planner) clearCordonedNodes() {
	for _, m := range p.Where((*member.Member).Cordoned) {
		if m.Down() && m.Failing && m.Ready() {
			p.takeDown(m, "from cordoned node "+m.Node.Name+", because it "+m.Why)
		} else if to := p.successor([]*member.Member{m}); m.Leads() && to != nil && p.keepsOffCordons(to) && len(p.Disruptions) == 0 {
			p.Wait = cmp.Or(p.Wait, p.handOff(m))
		}
	}
}

// keepsOffCordons reports whether leadership that a member takes would stay off
// cordoned nodes. One that has yet to restart might hand it straight back.
func (p *planner) keepsOffCordons(m *member.Member) bool {
	next := p.successor([]*member.Member{m})
	return !m.Cordoned() && (!p.Restarts(m) || next == nil || !next.Cordoned())
}
