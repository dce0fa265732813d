package roster_test

import (
	"testing"

	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

func TestPhasesFollowOnlyTheTable(t *testing.T) {
	for name, test := range map[string]struct {
		from   phase.Phase
		events []roster.Event
		want   phase.Phase
	}{
		"a join":                {phase.Adding, []roster.Event{roster.Announced, roster.GotVote}, phase.Full},
		"a removal":             {phase.Full, []roster.Event{roster.RemovalBegun, roster.Unlisted}, phase.Leaving},
		"a list that was wrong": {phase.Removing, []roster.Event{roster.Unlisted, roster.StillListed}, phase.Removing},
		"no vote ends a removal": {phase.Removing, []roster.Event{roster.GotVote, roster.FoundJoining, roster.Announced},
			phase.Removing},
		"a joiner is not yet listed": {phase.Joining, []roster.Event{roster.Unlisted}, phase.Joining},
	} {
		r := roster.Begun(0)
		r.Enlist("db-0", roster.Entry{Phase: test.from})
		for _, event := range test.events {
			r.Follow("db-0", event)
		}
		if got := r.Entry("db-0").Phase; got != test.want {
			t.Errorf("%s ends in phase %q", name, got)
		}
	}
}

func TestMemberThatStaysLosesNoClaimLater(t *testing.T) {
	r := roster.Begun(0)
	r.Enlist("db-0", roster.Entry{})
	r.Remove("db-0", true, "")
	r.Follow("db-0", roster.Kept)
	if exit := r.Entry("db-0").Exit; exit != (roster.Exit{}) {
		t.Errorf("it keeps %+v", exit)
	}
}
