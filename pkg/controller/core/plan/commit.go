package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/gate"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// followUps has the calls that each act makes necessary.
var followUps = map[operation.Act][]driver.Verb{
	operation.RestartPod:       {driver.AfterRestart, driver.AfterRollout},
	operation.RestartContainer: {driver.AfterRestart, driver.AfterRollout},
	operation.HandOff:          {driver.AfterHandOff},
	operation.Leave:            {driver.AfterRemoval},
	operation.Replace:          {driver.AfterRemoval},
	operation.Stop:             {driver.AfterRemoval},
}

// commit has the roster announce what a permit allows.
func (p *Plan) commit(permit gate.Permit) {
	proposal := permit.Proposal()
	switch proposal.Act {
	case operation.Grow, operation.Readmit:
		p.admit(proposal.Member)
		return
	case operation.Evict, operation.Delete:
		p.Roster.Grant(proposal.Member.Name, proposal.Member.Pod.UID, p.Now)
		p.Member(proposal.Member.Name).Granted = true
		return
	case operation.Call:
		if proposal.FollowUp.Verb == driver.BeforeRestart {
			p.followUp(proposal.Member, driver.AfterRestart)
		}
		return
	}
	m := p.Member(proposal.Member.Name)
	p.record(m, proposal)
	p.followUp(m, followUps[proposal.Act]...)
	if proposal.Act == operation.Force && m.Phase == phase.Leaving {
		p.followUp(m, driver.AfterRemoval)
	}
	if pod := permit.Pod(); pod != nil {
		// A write to the pod would fail the precondition of its deletion.
		ofPod := func(edit Edit[corev1.Pod]) bool { return edit.Old == pod }
		p.PodEdits = slices.DeleteFunc(p.PodEdits, ofPod)
		p.Resizes = slices.DeleteFunc(p.Resizes, ofPod)
		p.warnOfVote(m, proposal.Act)
	}
}

func (p *Plan) admit(proposed *member.Member) {
	m := p.Admit(proposed.Name, proposed.Domain, proposed.Revision, proposed.Phase)
	m.Host = p.Roster.Hosts[m.Name]
	p.Shortfall--
	if m.Phase == phase.Adding {
		p.Pending[m.Name] = v1alpha1.ActionCreate
		p.followUp(m, driver.AfterJoin)
	}
}

func (p *Plan) record(m *member.Member, proposal operation.Proposal) {
	act := proposal.Act
	forcedOut := act == operation.Force && p.Leaves(m) && !p.Set.Spec.Managed()
	switch {
	case act == operation.Update || act == operation.Patch || act == operation.RestartContainer:
		p.patch(m)
	case act.Leaves():
		p.Roster.Remove(m.Name, act == operation.Replace, proposal.MoveTo)
	case m.Phase != phase.Leaving && (act == operation.Stop || forcedOut):
		// A user who forces a leaver out of a running system means it not to be recalled.
		p.Roster.Stop(m.Name, p.HasDriver() && (m.Listed || !m.NonVoter) && (act == operation.Stop || !p.Set.Spec.Driven()))
	}
	if p.OnlyCopy() {
		p.Roster.KeepClaims(m.Name)
	}
	if proposal.Advances {
		p.advance(m)
	}
	if proposal.Domain != "" {
		p.Roster.Assign(m.Name, proposal.Domain, p.Set)
		m.Domain = proposal.Domain
	}
	if proposal.MoveTo != "" {
		p.Roster.AskMove(m.Name, proposal.MoveTo)
	}
	m.Phase = p.Roster.Entry(m.Name).Phase
}

// advance records that a member's next pod is made from the update revision.
func (p *Plan) advance(m *member.Member) {
	uptake := p.Uptake()
	if p.Unreliable == nil {
		p.Roster.BeginRollout(uptake)
	}
	p.Roster.Advance(m.Name, m.Update.Name, uptake)
	if !m.Live() {
		m.Revision = m.Update.Name
	}
}

// followUp records those of the given calls that the driver has.
func (p *Plan) followUp(m *member.Member, verbs ...driver.Verb) {
	for _, verb := range verbs {
		if slices.Contains(p.View.Verbs, verb) {
			p.Roster.AddFollowUp(roster.FollowUp{
				ID:     max(p.Now.UnixMilli(), p.Observation.Last.FollowUp+1),
				Verb:   verb,
				Member: m.Name,
			})
		}
	}
}

func (p *Plan) warnOfVote(m *member.Member, act operation.Act) {
	spec := &p.Set.Spec
	mayVote := !spec.Driven() && !p.KeepsVoters() && spec.Disruption.Policy == v1alpha1.PolicyQuorum
	if act == operation.Stop && mayVote && spec.Size() > 0 {
		p.Warnings = append(p.Warnings, member.ForVoter.Wait(v1alpha1.ReasonStillAVoter,
			"With no driver, taking %s off the system's own list of members is up to you; until then it counts as a voter that is down", m.Name))
	}
}
