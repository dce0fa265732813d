package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/plan"
)

// syncRoster writes the roster by compare-and-swap. Leader election does not
// fence, so this is what stops a deposed leader from acting on old intents.
func (s *setSync) syncRoster(ctx context.Context, p *plan.Plan) error {
	text, err := p.Roster.Encode()
	if err != nil || (s.roster != nil && s.roster.Data[member.RosterKey] == text) {
		return err
	}
	data := map[string]string{member.RosterKey: text}
	if s.roster == nil {
		return s.rosters().create(ctx, &corev1.ConfigMap{ObjectMeta: s.set.ChildMeta(s.set.RosterName()), Data: data})
	}
	return s.rosters().update(ctx, s.roster, func(roster *corev1.ConfigMap) { roster.Data = data })
}
