package gate

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// admit is authorize for somebody else's request.
func (g *gate) admit(p operation.Proposal) *member.Wait {
	m := p.Member
	if uid := p.Request.UID; uid != "" && uid != m.Pod.UID {
		return member.Observing("Quorate has yet to see that pod")
	}
	// With no roster, a member that is between two pods is not counted as out until it has been recorded again.
	if g.StoredRoster == nil && g.Vacancies > 0 {
		return member.Observing("Quorate has yet to record all the members")
	}
	// This step also comes first, since nobody repeats a plain delete that an old view has refused.
	if wait := g.lookAgain(p); wait != nil {
		return wait
	}
	if refusal := g.check(p); refusal != nil {
		return refusal
	}
	if wait := g.takeSteps(p); wait != nil {
		return wait
	}
	// One request can reach the webhook several times.
	// It is judged each time, since another member may have failed, and recorded once.
	recorded := slices.Contains(g.admitted, m) || (m.Granted && g.Roster.Entry(m.Name).Grant.Repeats(g.Now))
	if p.Request.DryRun || recorded {
		return nil
	}
	// A member that is down gets a grant too, since it may be up again before the request is carried out.
	g.Permits = append(g.Permits, g.permit(p))
	g.admitted = append(g.admitted, m)
	if !g.Goes(m) && !m.Expendable() {
		g.going = append(g.going, m)
	}
	return nil
}

// out lists the other members that the set cannot count on,
// and counts them together with the voters that are not members.
func (r Round) out(but *member.Member) (members []*member.Member, count int) {
	members = r.Where(func(m *member.Member) bool {
		hasLeft := m.Phase == phase.Leaving && m.NonVoter
		changingInPlace := m.InPlace.Watched() || len(m.InPlace.Replace) > 0
		// Of two healthy members that are scaled away, each would wait for the other to go.
		awaitsDelete := m.ScaledAway && but.ScaledAway && m.Phase == phase.Removing && !m.Held
		changing := m.Changing() && !awaitsDelete
		return m != but && !hasLeft && (m.Unhealthy() || changing || changingInPlace || r.Goes(m))
	})
	voting := r.Where(func(m *member.Member) bool { return !m.NonVoter })
	return members, len(members) + max(0, r.Voters()-len(voting))
}

// policySpares is the budget's rule, applied to one member and a fresh view.
// Quorate's own acts wait for all the others instead.
func policySpares(r Round, p operation.Proposal) *member.Wait {
	m := p.Member
	if !p.Act.Requested() || m.Expendable() {
		return nil
	}
	out, count := r.out(m)
	elsewhere := slices.ContainsFunc(out, func(other *member.Member) bool { return other.Domain != m.Domain })
	onlyItsDomain := count == len(out) && !elsewhere && r.sparesDomain(m.Domain)
	if count < pdb.Allowance(r.Snapshot) || onlyItsDomain {
		return nil
	}
	// A person may restart a set that can spare nobody, or mend one whose members are all ill.
	if p.Act == operation.Delete && (count == 0 || r.ImpairedMayGo(p)) {
		return nil
	}
	absent := r.NonMembers()
	switch {
	case len(out) > 0:
		return r.awaitReturn(out[0], m)
	case count == 0:
		return pdb.SparesNone(r.Snapshot)
	case len(absent) > 0:
		return member.StallOn(v1alpha1.ReasonStranger, "%s cannot be spared, because the system also counts %s; %s",
			m.Name, member.List(absent), r.WayWithNonMember(absent[0]))
	}
	return cmp.Or(r.AwaitForget(), r.AwaitQuorum(m.Name+" can go"))
}

// sparesDomain reports whether the policy lets a whole domain go. Members that have left make up no domain.
func (r Round) sparesDomain(domain string) bool {
	others := r.Where(func(m *member.Member) bool { return m.Domain != domain && m.Phase != phase.Leaving })
	return pdb.ByDomain(r.Snapshot) && len(member.CountByDomain(others))+1 >= member.EnoughDomains
}

// awaitReturn is the wait of a member for another that is out, or is about to be.
func (r Round) awaitReturn(out, m *member.Member) *member.Wait {
	switch {
	case out.Unhealthy() || out.Changing():
		return r.Await(out, m.Name+" can go once "+out.Name+" is healthy")
	case r.Goes(out):
		return member.ForMember.Wait(v1alpha1.ReasonBudgetSpent,
			"%s is being evicted or deleted; %s can go once %[1]s is back and healthy", out.Name, m.Name)
	}
	return member.ForMember.Wait(v1alpha1.ReasonBudgetSpent,
		"%s is being changed in place; %s can go once that has worked", out.Name, m.Name)
}

// passesHold is true of a request for a member that the hold may well be about,
// or for one more of a domain that is open.
func (r Round) passesHold(p operation.Proposal) bool {
	m := p.Member
	openDomain := m.Domain != "" && pdb.Excepted(r.Budget) == m.Domain
	switch p.Act {
	case operation.Evict:
		return openDomain || pdb.CanSpare(r.Snapshot, m)
	case operation.Delete:
		return openDomain || !m.Serving()
	}
	return false
}

// awaitBudgets refuses an eviction for which the budget would be closed, also where only somebody else's covers
// the member. It also refuses one that a budget is about to, since its grant would hold up everything else.
func (g *gate) awaitBudgets(m *member.Member) *member.Wait {
	spared := pdb.CanSpare(g.Snapshot, m)
	if g.ClosedFor != "" && !spared {
		return cmp.Or(g.Unsafe,
			member.ForBudget.Wait(v1alpha1.ReasonBudgetSpent, "no member can be evicted now: %s", g.ClosedFor))
	}
	// The budget speaks only for the next pods of Ready members, and only while all templates are known.
	if spared || !m.Ready() || g.Unreliable != nil {
		if wait := g.awaitNextPod(m); wait != nil {
			return wait
		}
	}
	return pdb.Refuses(g.Snapshot, m)
}

// awaitNextPod refuses the eviction of a member whose server may be working, if its next pod could not start.
func (g *gate) awaitNextPod(m *member.Member) *member.Wait {
	if m.ScaledAway || m.Phase == phase.Leaving {
		return nil
	}
	if m.NextUnknown != nil {
		return m.NextUnknown
	}
	if !g.AfterEviction(m).HasTemplate() {
		return nil
	}
	return g.tryEviction(m)
}
