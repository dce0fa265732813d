package plan

import (
	"fmt"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/gate"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// followAvailability notes who is healthy and whether there is a quorum, and finds the worst fact about the set.
func (p *Plan) followAvailability() {
	before := p.Facts.Availability
	p.Availability = member.Availability{LastHealthy: map[string]time.Time{}}
	for _, m := range p.Members {
		if m.Healthy() {
			p.Availability.LastHealthy[m.Name] = p.Now
		} else if at, seen := before.LastHealthy[m.Name]; seen {
			p.Availability.LastHealthy[m.Name] = at
		}
	}
	out := p.Where(func(m *member.Member) bool { return isOut(m, before) })
	p.Availability.NoQuorum = p.lacksQuorum(out)

	// A user who restarts all members together, or a set that is too small to spare one, has accepted the outage.
	// That holds only while their pods come back in time, and not of restarts that follow an outage.
	unplanned := func(m *member.Member) bool {
		return !p.Restarting.Has(m.Name) || (m.Pod == nil && p.Progress.LacksPod(m.Name, p.Now.Add(-gate.StuckAfter)))
	}
	accepted := len(out) > 0 && member.First(out, unplanned) == nil && !before.Unplanned
	p.Availability.Unplanned = p.Availability.NoQuorum && !accepted
	survivor := p.onlyCopy()
	switch {
	case p.Availability.NoQuorum && (!accepted || survivor != nil):
		p.Worst = p.describeOutage(out, survivor)
	case survivor != nil:
		p.Worst = member.WaitFor(v1alpha1.ReasonOnlyCopy, "%s", mayHaveOnlyCopy(survivor))
	}
}

// isOut reports whether a voter is known not to serve.
// One that is starting for the first time, or is in an election, is not.
func isOut(m *member.Member, before member.Availability) bool {
	onlySilent := m.Unanswered && m.Ready()
	if m.Serving() || m.NonVoter || m.Phase == phase.Leaving || onlySilent {
		return false
	}
	_, hasServed := before.LastHealthy[m.Name]
	return m.Failing || before.NoQuorum || (m.Down() && hasServed)
}

func (p *Plan) lacksQuorum(out []*member.Member) bool {
	// Only a member that has a quorum gives a list.
	if p.Set.Spec.Size() == 0 || len(p.Members) == 0 || p.Roster.Founding || p.View.List != nil {
		return false
	}
	return p.Voters()-len(p.AbsentVoters())-len(out) < pdb.Quorum(p.Snapshot)
}

// onlyCopy is the one member that has kept its data, where others have lost theirs. Otherwise it is nil.
func (p *Plan) onlyCopy() *member.Member {
	withData := p.Where(func(m *member.Member) bool { return len(m.ClaimNames) > 0 && !p.LostData(m) })
	hadData := func(m *member.Member) bool {
		_, hasServed := p.Availability.LastHealthy[m.Name]
		return p.LostData(m) && (hasServed || p.Availability.NoQuorum)
	}
	if len(withData) != 1 || !p.Any(hadData) {
		return nil
	}
	return withData[0]
}

func mayHaveOnlyCopy(survivor *member.Member) string {
	return survivor.Name +
		" may have the only copy of the data, since the others have lost their volumes, so keep its pod and its claims"
}

func (p *Plan) describeOutage(out []*member.Member, survivor *member.Member) *member.Wait {
	text := "there is no quorum"
	if p.Set.Spec.Disruption.Policy != v1alpha1.PolicyQuorum {
		text = "too few members are healthy"
	}
	if survivor != nil {
		text += ", and " + mayHaveOnlyCopy(survivor)
	}
	text += fmt.Sprintf("; %d of %d are needed", pdb.Quorum(p.Snapshot), p.Voters())
	if absent := p.AbsentVoters(); len(absent) > 0 {
		text += "; the system may still count " + member.List(absent) + ", which the set was scaled away from"
	}
	const mostCauses = 3
	for _, m := range out[:min(len(out), mostCauses)] {
		text += "; " + m.Name + " " + m.Why
	}
	return member.WaitFor(v1alpha1.ReasonQuorumLost,
		"%s; kubectl quorate diagnose %s shows the way back", text, p.Set.Name)
}
