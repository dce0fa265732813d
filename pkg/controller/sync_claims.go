package controller

import (
	"context"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/plan"
)

// syncClaims changes and deletes existing claims.
func (s *setSync) syncClaims(ctx context.Context, p *plan.Plan) error {
	for _, claim := range p.ClaimDeletions {
		if err := s.claims().delete(ctx, claim); err != nil {
			return err
		}
		s.announce(ctx, v1alpha1.ReasonClaimDeleted, "Deleted claim %s, whose member has left", claim.Name)
	}
	for _, edit := range p.ClaimEdits {
		if _, err := s.claims().patch(ctx, edit.Old, edit.New); err != nil {
			return err
		}
	}
	return nil
}
