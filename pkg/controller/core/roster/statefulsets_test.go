package roster_test

import (
	"testing"

	"quorate.dev/quorate/pkg/controller/core/roster"
)

func TestMemberThatHasTheUpdateCountsEvenIfItWasRecordedBeforeThatCouldBeRead(t *testing.T) {
	r := &roster.Roster{
		Members: map[string]*roster.Entry{"db-0": {Revision: "old", Pod: "0"}, "db-1": {Revision: "new", Pod: "1"}},
	}
	r.FollowRollout(roster.Uptake{Current: "old", Update: "new", Members: []roster.Sighting{
		{Name: "db-0", Revision: "old", Pod: "0", Healthy: true},
		{Name: "db-1", Revision: "new", Pod: "1", Updated: true},
	}}, false)
	if r.Members["db-0"].Restarted || !r.Members["db-1"].Restarted {
		t.Errorf("the entries are %+v and %+v, so db-1's illness would not stop the rollout",
			r.Members["db-0"], r.Members["db-1"])
	}
}

func TestOnlyANewPodMayWaitForTheNextWrite(t *testing.T) {
	stored := &roster.Roster{Members: map[string]*roster.Entry{"db-0": {Pod: "old", Revision: "1"}}}
	for name, test := range map[string]struct {
		change func(*roster.Roster)
		want   bool
	}{
		"a new pod": {func(r *roster.Roster) { r.Members["db-0"].Pod = "new" }, true},
		"on another revision": {func(r *roster.Roster) {
			*r.Members["db-0"] = roster.Entry{Pod: "new", Revision: "2"}
		}, false},
		"a request to restart": {func(r *roster.Roster) { r.Members["db-0"].Restart = true }, false},
		"a new member":         {func(r *roster.Roster) { r.Members["db-1"] = &roster.Entry{} }, false},
		"a member has gone":    {func(r *roster.Roster) { delete(r.Members, "db-0") }, false},
	} {
		next := stored.Clone()
		test.change(next)
		if got := next.SameButForPods(stored); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
