package plan_test

import (
	"testing"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/test/given"
)

func traits(traits driver.Traits) func(*member.Facts) {
	return func(f *member.Facts) { f.Observation.Traits = traits }
}

func reports(name string, change func(*driver.Report)) func(*member.Facts) {
	return func(f *member.Facts) {
		report := f.Observation.Reports[name]
		change(&report)
		f.Observation.Reports[name] = report
	}
}

// called makes the plan's writes and its call, which ends with the given error.
func called(failure string) func(*member.Facts) {
	return func(f *member.Facts) {
		call := passing(*f).Call()
		written(f)
		f.Observation.Last = driver.Outcome{Call: *call, Err: failure}
	}
}

func TestStepsSurroundARestart(t *testing.T) {
	has := traits(driver.Traits{
		Verbs: []driver.Verb{driver.BeforeRestart, driver.AfterRestart, driver.AfterHandOff, driver.AfterRemoval,
			driver.AfterRollout},
	})
	owes := func(verb driver.Verb, ordinal int) func(*member.Facts) {
		return steps(has, func(f *member.Facts) {
			f.StoredRoster.FollowUps = []roster.FollowUp{{ID: 1, Verb: verb, Member: given.Name(ordinal)}}
		})
	}
	crash := func(f *member.Facts) { f.Observation.Last = driver.Outcome{} }
	pause := func(f *member.Facts) { given.Annotate(v1alpha1.AnnotationPaused, "true")(f.Set) }
	prepared := steps(has, called(""))
	fresh := func(f *member.Facts) { f.Observation.Ended = f.Now }
	const calling = "; wait ChangingMembership"
	run(t, with(given.Static, []scenario{
		{name: "the system is prepared first", members: "a,leader b c", after: env, and: has,
			want: "BeforeRestart db-2" + calling},
		{name: "and then the member goes", members: "a,leader b c", after: env, and: prepared,
			want: "evict db-2; wait RollingOut"},
		{name: "but not after a failure", members: "a,leader b c", after: env, and: steps(has, called("no")),
			want: "BeforeRestart db-2" + calling},
		{name: "or a crash", members: "a,leader b c", after: env, and: steps(prepared, crash),
			want: "BeforeRestart db-2" + calling},
		{name: "a restart that is called off is undone", members: "a,leader b c", after: env,
			and: steps(prepared, crash, pause), want: "AfterRestart db-2; wait Paused"},
		{name: "a member that is down needs no step", members: "a,leader b c,down", after: env, and: has,
			want: "delete db-2; wait RollingOut"},
		{name: "nothing is undone while it starts", members: "a,leader b c,new,gone", after: env,
			and: owes(driver.AfterRestart, 2), want: "create db-2 in c (new); wait MemberUnhealthy"},
		{name: "unless it fails", members: "a,leader b c,new,down", after: env, and: owes(driver.AfterRestart, 2),
			want: "AfterRestart db-2" + calling},
		{name: "the next waits for the follow-up", members: "a,leader b c,new", after: env, and: owes(driver.AfterRestart, 2),
			want: "AfterRestart db-2" + calling},
		{name: "which a hold does not stop", members: "a,leader b c,new", after: env,
			and: steps(owes(driver.AfterRestart, 2), hold), want: "close budget; AfterRestart db-2; wait ClusterUnhealthy"},
		{name: "and goes once that is made", members: "a,leader b c,new", after: env,
			and: steps(owes(driver.AfterRestart, 2), called("")), want: "BeforeRestart db-1" + calling},
		{name: "a hand-off is followed up before anything else", members: "a,new b,new c,leader", after: env,
			and: steps(has, called("lost"), crash), want: "AfterHandOff db-2" + calling},
		{name: "a removal once the pod is gone", members: "a,leader b c -", and: owes(driver.AfterRemoval, 3),
			want: "AfterRemoval db-3" + calling},
		{name: "a rollout after its last member", members: "a,leader b c", and: owes(driver.AfterRollout, 2),
			want: "AfterRollout db-2" + calling},
		{name: "and no sooner", members: "a,leader b c,new", after: env, and: owes(driver.AfterRollout, 2),
			want: "BeforeRestart db-1" + calling},
		{name: "one that keeps failing stalls", members: "a,leader b c", want: "AfterRollout db-2; stall ChangingMembership",
			and: steps(owes(driver.AfterRollout, 2), called("no"), func(f *member.Facts) { f.Progress = passing(*f).Progress },
				later(time.Hour), fresh)},
	}))
}

func TestSystemHasItsOwnWays(t *testing.T) {
	critical := reports("db-2", func(r *driver.Report) { r.Critical = "it has the only copy" })
	unelectable := reports("db-0", func(r *driver.Report) { r.Unelectable = true })
	inRollout := traits(driver.Traits{NoHandOffInRollout: true})
	onStop := traits(driver.Traits{LeavesOnStop: true})
	observer := lists(func(i int, listed *driver.ListEntry) {
		listed.Voter = i != 3
		listed.Observer = i == 3
	})
	spares := func(n int) func(*member.Facts) { return func(f *member.Facts) { f.Observation.Spare = &n } }
	run(t, with(given.Static, []scenario{
		{name: "a member that may not stop", members: "a,leader b c", after: env, and: steps(critical, observed),
			want: "wait MemberCritical"},
		{name: "one that can spare nobody still rolls", members: "a,leader b c", after: env, and: steps(sparesNone, observed),
			want: "close budget; patch db-0; patch db-1; delete db-2; wait RollingOut"},
		{name: "a member that cannot lead is passed over", members: "a,new b,new c,leader", after: env, and: unelectable,
			want: "HandOff db-1; wait ChangingMembership"},
		{name: "no hand-off", members: "a,new b,new c,leader", after: env, and: traits(driver.Traits{NoHandOff: true}),
			want: "evict db-2; wait RollingOut"},
		{name: "none in a rollout", members: "a,new b,new c,leader", after: env, and: inRollout,
			want: "evict db-2; wait RollingOut"},
		{name: "even from a cordoned node", members: "a,leader,cordoned b c,new,lagging", after: env, and: inRollout,
			want: "wait MemberUnhealthy"},
		{name: "but outside one", members: "a,leader,cordoned b c", and: inRollout,
			want: "HandOff db-1; wait ChangingMembership"},
		{name: "members that leave by stopping", members: "a,leader b c a", after: given.Replicas(3), and: onStop,
			want: "evict db-3; wait Scaling"},
	}))
	run(t, with(given.Managed, []scenario{
		{name: "a leader that leaves by stopping is stopped", members: "a b c a,leaving,leader", after: given.Replicas(3),
			want: "delete db-3; wait Scaling",
			and:  steps(func(f *member.Facts) { f.Observation.List = f.Observation.List[:3] }, onStop, observed)},
		{name: "a healthy member with no vote stays so", members: "a,leader b c a", and: steps(observer, observed),
			want: "settled"},
		{name: "and is not taken for down while it is silent", members: "a,leader b c a,silent", after: env,
			and: steps(observer, observed), want: "wait MemberUnhealthy"},
		{name: "unless that is how members join", members: "a,leader b c a",
			and:  steps(observer, traits(driver.Traits{JoinsAsObserver: true}), observed),
			want: "Join db-3; wait ChangingMembership"},
	}))
	allow := func(set *v1alpha1.QuorumSet) { set.Spec.Disruption.WhenNoneSpare = v1alpha1.NoneSpareAllow }
	for name, test := range map[string]struct {
		edit given.Edit
		and  func(*member.Facts)
		want int
	}{
		"no cap": {nil, steps(), 2}, "a larger cap": {nil, spares(4), 2}, "a smaller cap": {nil, spares(1), 1},
		"a cap of none":               {nil, sparesNone, 0},
		"one that the user overrules": {allow, sparesNone, 1}, "a critical member": {allow, critical, 0},
	} {
		facts := given.Facts("a,leader b c a b", given.Static, test.edit)
		test.and(&facts)
		if p := passing(facts); p.Budget.Allowed(p.Snapshot) != test.want {
			t.Errorf("with %s, %d of 5 may be evicted, want %d", name, p.Budget.Allowed(p.Snapshot), test.want)
		}
	}
}

func TestProfileBringsItsDriver(t *testing.T) {
	facts := given.Facts("a,leader b c,new,lagging", given.Static, env)
	facts.Set.Spec.Profile = "vault"
	facts.Set.Spec.Membership = v1alpha1.MembershipSpec{}
	if got := transcript(passing(facts)); got != "wait MemberUnhealthy" {
		t.Errorf("with a member that is Ready but behind: %s", got)
	}
}

func TestStepsAreMadeWhileEverySidecarFails(t *testing.T) {
	has := traits(driver.Traits{Verbs: []driver.Verb{driver.BeforeRestart, driver.AfterRestart}})
	run(t, []scenario{
		{name: "a restart is prepared", members: "a,leader,sidecar b,sidecar c,sidecar", before: given.Static, after: env,
			and: steps(has, observed), want: "BeforeRestart db-2; wait ChangingMembership"},
	})
}
