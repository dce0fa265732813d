package plan_test

import (
	"testing"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/test/given"
)

// waited plans, and lets time pass with the driver still observing.
func waited(d time.Duration) func(*member.Facts) {
	return func(f *member.Facts) {
		f.Progress = passing(*f).Progress
		f.Now = f.Now.Add(d)
		if f.Observation != nil {
			f.Observation.Ended = f.Now
		}
	}
}

func TestEveryWaitHasADeadline(t *testing.T) {
	short := waited(6 * time.Minute)
	long := waited(11 * time.Minute)
	unobserved := func(f *member.Facts) { f.Budget.Generation++ }
	restarted := func(f *member.Facts) { f.Pods["db-2"].UID = "another" }
	flapped := func(f *member.Facts) {
		f.Observation.Current = false
		short(f)
		f.Observation.Current = true
	}
	const leads = "a,new b,new c,leader"
	run(t, []scenario{
		{name: "a hand-off that fails", members: leads, before: given.Static, after: env, and: long,
			want: "HandOff db-0; stall ChangingMembership"},
		{name: "but not before the deadline", members: leads, before: given.Static, after: env, and: short,
			want: "HandOff db-0; wait ChangingMembership"},
		{name: "however its reason changes", members: "a,leader b c", before: given.Static, after: env,
			and: steps(flapped, short), want: "evict db-2; stall RollingOut"},
		{name: "a budget that nobody counts", members: "a b c", after: env, and: steps(unobserved, long),
			want: "stall BudgetUnobserved"},
		{name: "progress starts it anew", members: "a b c", after: env, and: steps(unobserved, short, restarted, short),
			want: "wait BudgetUnobserved"},
		{name: "a hold", members: "a,leader b c", before: given.Static, and: steps(hold, long),
			want: "close budget; stall ClusterUnhealthy"},
		{name: "a member with no pod", members: "a,gone b c", and: steps(long, long),
			want: "create db-0 in a (new); stall MemberUnhealthy"},
		{name: "a pause has none", members: "a b c", after: all(env, given.Annotate(v1alpha1.AnnotationPaused, "true")),
			and: long, want: "wait Paused"},
	})
}

func TestAlarmIsReportedAndStopsNoRollout(t *testing.T) {
	facts := given.Facts("a,leader b c", given.Static, env)
	facts.Observation.Alarm = "out of space"
	if p := passing(facts); p.Degraded == nil || p.Degraded.Message != "out of space" || len(takenPods(p)) != 1 {
		t.Errorf("%s, and degraded by %v", transcript(p), p.Degraded)
	}
}

func TestARestartIsNoFault(t *testing.T) {
	// The plan before this one evicted db-2.
	evicted := func(f *member.Facts) { f.Restarting = passing(given.Facts("a b c", nil, env)).Restarting }
	run(t, []scenario{
		{name: "while the member stops", members: "a b c,new,terminating", after: env, and: evicted, want: "wait RollingOut"},
		{name: "or has no pod", members: "a b c,new,gone", after: env, and: evicted,
			want: "create db-2 in c (new); wait RollingOut"},
		{name: "also if it is the last", members: "a,new b,new c,new,gone", after: env, and: evicted,
			want: "create db-2 in c (new); wait RollingOut"},
		{name: "but its failure is one", members: "a b c,new,down", after: env, and: evicted, want: "wait MemberUnhealthy"},
		{name: "and so is taking too long", members: "a b c,new,gone", after: env, and: steps(evicted, waited(time.Hour)),
			want: "create db-2 in c (new); stall MemberUnhealthy"},
		{name: "or another's absence", members: "a,terminating b c,new,terminating", after: env, and: evicted,
			want: "wait MemberUnhealthy"},
		{name: "or a restart by somebody else", members: "a b c,terminating", want: "wait MemberUnhealthy"},
	})
	facts := given.Facts("a,new b,new c,new", nil, env)
	evicted(&facts)
	if passing(facts).Restarting.Has("db-2") {
		t.Error("a member that is healthy again still counts as restarting")
	}
}
