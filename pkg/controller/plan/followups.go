package plan

import (
	"slices"

	"quorate.dev/quorate/pkg/controller/internal/gate"
	"quorate.dev/quorate/pkg/controller/member"
)

// recordFollowUps puts in the roster the steps that a permitted act calls for.
func (p *Plan) recordFollowUps(permit gate.Permit) {
	switch act, ordinal := permit.Act(), permit.Member().Ordinal; {
	case act == gate.Step && permit.Call().Verb == member.BeforeRestart:
		p.followUp(member.AfterRestart, ordinal)
	case act == gate.RestartPod || act == gate.RestartContainer:
		p.followUp(member.AfterRestart, ordinal)
		p.followUp(member.AfterRollout, ordinal)
	case act == gate.HandOff:
		p.followUp(member.AfterHandOff, ordinal)
	case act == gate.Leave || act == gate.Replace || act == gate.Stop || (act == gate.Force && permit.Member().Phase == member.Leaving):
		p.followUp(member.AfterRemoval, ordinal)
	}
}

func (p *Plan) followUp(verb member.Verb, ordinal int) {
	if !slices.Contains(p.View.Steps, verb) {
		return
	}
	next := member.FollowUp{ID: max(p.Now.UnixMilli(), p.Observation.Last.FollowUp+1), Verb: verb, Ordinal: ordinal}
	for _, f := range p.Roster.FollowUps {
		if f.Verb == verb && (f.Ordinal == ordinal || verb == member.AfterRollout) {
			return
		}
		next.ID = max(next.ID, f.ID+1)
	}
	p.Roster.FollowUps = append(p.Roster.FollowUps, next)
}
