package gate_test

import (
	"testing"

	"quorate.dev/quorate/pkg/controller/core/gate"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/state"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
	"quorate.dev/quorate/test/given"
)

func authorize(s *state.State, first operation.Act) gate.Decision {
	var proposals []operation.Proposal
	for _, m := range s.Members {
		proposals = append(proposals, operation.Proposal{Member: m, Act: operation.RestartPod})
	}
	proposals[0].Act = first
	return gate.Authorize(setowner.Owner{}, s, proposals)
}

// podsOnly is a state that has no roster and no claims to go by.
func podsOnly(members string, edit given.Edit) *state.State {
	facts := given.Facts(members, edit, nil)
	facts.StoredRoster = nil
	facts.Claims = nil
	facts.Volumes = nil
	return state.Of(setowner.Owner{}, facts, state.Diffs{})
}

func TestGateCountsWhatItHasGranted(t *testing.T) {
	for _, first := range []operation.Act{operation.RestartPod, operation.Stop, operation.Force} {
		s := podsOnly("a b c a b", nil)
		d := authorize(s, first)
		evicts := first != operation.Force
		if len(d.Permits) != 1 || d.Permits[0].Pod() != s.Members[0].Pod || d.Permits[0].Evicts() != evicts {
			t.Errorf("after act %d the permits are %+v", first, d.Permits)
		}
	}
}

func TestMemberThatLagsSpendsTheBudget(t *testing.T) {
	s := podsOnly("a,leader b,lagging c", given.Static)
	d := authorize(s, operation.RestartPod)
	if !d.Refusals[0].Is(member.ForMember) || d.BudgetFor(s.Snapshot).Allowed(s.Snapshot) != 0 {
		t.Errorf("with a member lagging: %+v", d)
	}
}
