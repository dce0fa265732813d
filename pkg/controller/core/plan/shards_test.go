package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/status"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/test/given"
)

var sharded = given.Profile("valkey-cluster")

// inShards pairs db-0 with db-3, db-1 with db-4, and db-2 with db-5.
func inShards(f *member.Facts) {
	f.Observation.NeedsHandOff = true
	for name, report := range f.Observation.Reports {
		report.Shard = fmt.Sprint("s", v1alpha1.Ordinal(name)%3)
		f.Observation.Reports[name] = report
	}
}

func TestEachShardHandsOffByItself(t *testing.T) {
	const led = "a,leader b,leader c,leader b c a"
	dryDelete := requesting(member.Request{DryRun: true}, 1)
	failed := func(f *member.Facts) {
		f.Observation.Last = driver.Outcome{
			Call: driver.Call{Verb: driver.HandOff, About: driver.Peer{Name: "db-4"}},
			Err:  "NOPERM",
		}
	}
	unelectable := func(f *member.Facts) {
		report := f.Observation.Reports["db-4"]
		report.Unelectable = true
		f.Observation.Reports["db-4"] = report
	}
	run(t, []scenario{
		{"replicas restart first", "a b c b,leader c,leader a,leader", sharded, env, inShards, "evict db-2; wait RollingOut"},
		{"an eviction hands off within the shard", led, sharded, nil, steps(inShards, evicting(1)),
			"refuse db-1 (ChangingMembership); HandOff db-4; settled"},
		{"a delete waits for that", led, sharded, nil, steps(inShards, deleting(1)), "HandOff db-4; settled"},
		{"and so does one of the replica beside it", led, sharded, nil, steps(inShards, deleting(1, 4)),
			"HandOff db-4; settled"},
		{"a delete hears of a try that has failed", led, sharded, nil, steps(inShards, failed, deleting(1)),
			"refuse db-1 (ChangingMembership); HandOff db-4; settled"},
		{"a dry run hands nothing off", led, sharded, nil, steps(inShards, dryDelete), "admit db-1; settled"},
		{"a replica is deleted at once", led, sharded, nil, steps(inShards, deleting(4)), "admit db-4; settled"},
		{"a leader stays while its hand-off keeps failing", led, sharded, nil,
			steps(inShards, evicting(1), answeredAgo(time.Second), pass(30*time.Second), evicting(1),
				answeredAgo(5*time.Second), evicting(1)),
			"refuse db-1 (MemberCritical); settled"},
		{"another shard's replica is no successor", led, sharded, nil, steps(inShards, unelectable, evicting(1), deleting(1)),
			"refuse db-1 (MemberCritical); refuse db-1 (MemberCritical); settled"},
		{"a leader is forced all the same", "a,leader b,leader,force c,leader b c a", sharded, nil, inShards,
			"force db-1; wait RollingOut"},
	})
}

func TestOnlyItsOwnShardGivesAMemberItsDataBack(t *testing.T) {
	for members, kept := range map[string]bool{
		"a,leader b,leader c,leader b,volatile,lagging c a": false,
		"a,silent b,leader c,leader b,volatile,lagging c a": true,
	} {
		facts := given.Facts(members, sharded, nil)
		steps(inShards, evicting(3))(&facts)
		refusal := passing(facts).Answers[0].Refusal
		if got := refusal != nil && refusal.Reason == v1alpha1.ReasonDataNotKept; got != kept {
			t.Errorf("given %s, the refusal is %+v", members, refusal)
		}
	}
}

func TestLeaderKeepsItsLabelUntilItsOwnShardHasAnother(t *testing.T) {
	for members, kept := range map[string]bool{
		"a,silent b,leader c,leader b c a":        true,
		"a,silent b,leader c,leader b,leader c a": false,
	} {
		facts := given.Facts(members, sharded, nil)
		inShards(&facts)
		facts.Pods["db-0"].Labels[v1alpha1.LabelRole] = "leader"
		p := passing(facts)
		if got := p.EditPod(p.Member("db-0")).Labels[v1alpha1.LabelRole]; (got == "leader") != kept {
			t.Errorf("given %s, db-0 has the role %q", members, got)
		}
	}
}

func TestRolloutChangesEachShardsLeaderOnce(t *testing.T) {
	facts := given.Facts("a,leader b c,leader b c,leader a", sharded, env)
	inShards(&facts)
	facts.Set.Status = *status.Of(facts.Set, passing(facts), nil, facts.Now)
	s := facts.Set.Status
	if s.Leader != "" || !slices.Equal(s.Leaders(), []string{"db-0", "db-2", "db-4"}) || s.Members[4].Shard != "s1" {
		t.Fatalf("the status is %+v", s)
	}
	var acts []string
	cluster := preview.New(facts)
	for changed := true; changed; {
		p := cluster.Plan()
		for _, permit := range takenPods(p) {
			acts = append(acts, permit.Member().Name)
		}
		if call := p.Call(); call != nil {
			acts = append(acts, call.Via.Name+">"+call.About.Name)
		}
		changed = cluster.Apply(p)
	}
	const want = "db-5 db-3 db-1 db-4>db-1 db-4 db-2>db-5 db-2 db-0>db-3 db-0"
	if got := strings.Join(acts, " "); got != want {
		t.Errorf("\n got: %s\nwant: %s", got, want)
	}
}
