package plan_test

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/state"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
	"quorate.dev/quorate/test/given"
)

// watched is a set's owner that keeps the state which the operations are given, and how that was then.
type watched struct {
	setowner.Owner
	state  *state.State
	before string
	encode func(*state.State) string
}

func (w *watched) Operations(repairOnly bool) []operation.Operation {
	keep := func(s *state.State) operation.Work {
		w.state = s
		w.before = w.encode(s)
		return operation.Work{}
	}
	return append([]operation.Operation{keep}, w.Owner.Operations(repairOnly)...)
}

func TestNoStageChangesAnEarlierOnesResult(t *testing.T) {
	states := []string{
		"a", "b", "c", "a,leader", "b,down", "c,gone", "a,new", "b,replace", "c,force", "a,leaving,gone", "b,removing",
		"c,joining,learner", "a,leader,cordoned", "b,failed",
	}
	modes := []given.Edit{given.DeleteClaimsWhenScaled, given.Static, given.Managed}
	edits := []given.Edit{given.Env("1"), given.Label("x"), given.Replicas(2), given.Replicas(7)}
	given.Property(t, func(t *rapid.T) {
		encode := func(parts ...any) string {
			data, err := json.Marshal(parts)
			if err != nil {
				t.Fatal(err)
			}
			return string(data)
		}
		members := strings.Join(rapid.SliceOfN(rapid.SampledFrom(states), 1, 6).Draw(t, "members"), " ")
		facts := given.Facts(members, rapid.SampledFrom(modes).Draw(t, "mode"), rapid.SampledFrom(edits).Draw(t, "edit"))
		owner := &watched{encode: func(s *state.State) string {
			return encode(s.Set, s.Roster, s.Members, s.Leavers, s.Replacements, s.Shortfall, s.Pending(), s.Wake, s.View)
		}}
		facts.Owner = owner
		stored := encode(facts.Set, facts.StoredRoster, facts.Pods, facts.Claims, facts.Budget)

		passing(facts)

		if after := owner.encode(owner.state); after != owner.before {
			t.Fatalf("the state was\n%s\nand is\n%s", owner.before, after)
		}
		if after := encode(facts.Set, facts.StoredRoster, facts.Pods, facts.Claims, facts.Budget); after != stored {
			t.Fatalf("the facts were\n%s\nand are\n%s", stored, after)
		}
	})
}
