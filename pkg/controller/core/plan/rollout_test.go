package plan_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/test/given"
)

func partition(n int32) given.Edit {
	return func(set *v1alpha1.QuorumSet) {
		set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: &n}
	}
}

func onDelete(set *v1alpha1.QuorumSet) {
	set.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
}

func minReady(set *v1alpha1.QuorumSet) { set.Spec.MinReadySeconds = 30 }

func TestRollout(t *testing.T) {
	run(t, []scenario{
		{name: "a settled set needs nothing", members: "a b c", want: "settled"},
		{name: "the highest ordinal goes first, by eviction", members: "a b c", after: env,
			want: "evict db-2; wait RollingOut"},
		{name: "a sick member goes before any healthy one", members: "a,unready b c", after: env, and: observed,
			want: "close budget; delete db-0; wait RollingOut"},
		{name: "members that are down go together", members: "a,down b,down c", after: env,
			want: "delete db-1; delete db-0; wait RollingOut"},
		{name: "the next waits for the last", members: "a b c,new,unready", after: env, want: "wait MemberUnhealthy"},
		{name: "one at a time even with two to spare", members: "a b c a b,new,unready", after: env,
			want: "wait MemberUnhealthy"},
		{name: "the next goes once the last is healthy", members: "a b c,new", after: env,
			want: "evict db-1; wait RollingOut"},
		{name: "minReadySeconds holds the next", members: "a b c,new,fresh", before: minReady, after: env,
			want: "wait MemberUnhealthy"},
		{name: "a drained member is updated on its way back", members: "a,gone b c", after: env,
			want: "create db-0 in a (new); wait RollingOut"},
		{name: "a suspect revision spreads to no drained member", members: "a,gone b c,new,down", after: env,
			want: "create db-0 in a (old); wait MemberUnhealthy"},
		{name: "a suspect revision spreads to no crashed member", members: "a,down b c,new,down", after: env,
			want: "wait MemberUnhealthy"},
		{name: "a spelt-out default restarts nothing", members: "a b c",
			want:  "patch db-0; patch db-1; patch db-2; wait RollingOut",
			after: func(set *v1alpha1.QuorumSet) { set.Spec.Template.Spec.DNSPolicy = corev1.DNSClusterFirst }},
		{name: "a lost revision is a restart", members: "a b c", after: env, want: "evict db-2; wait RollingOut",
			and: func(f *member.Facts) { f.Revisions = nil }},
		{name: "partition holds the lower ordinals", members: "a b c,new", after: all(env, partition(2)), want: "settled"},
		{name: "below the partition a member returns as it was", members: "a,gone b c,new", after: all(env, partition(2)),
			want: "create db-0 in a (old); wait MemberUnhealthy"},
		{name: "OnDelete leaves live pods alone", members: "a,down b c", after: all(env, onDelete),
			want: "wait MemberUnhealthy"},
		{name: "OnDelete updates a deleted pod", members: "a b,gone c", after: all(env, onDelete),
			want: "create db-1 in b (new); wait RollingOut"},
	})
}

func TestRestartsSpendTheBudget(t *testing.T) {
	crowded := func(f *member.Facts) { f.Crowded = true }
	evicted := func(f *member.Facts) {
		f.Budget.Status.DisruptionsAllowed = 0
		f.Budget.Status.DisruptedPods = map[string]metav1.Time{"db-0": metav1.NewTime(given.Now)}
	}
	run(t, []scenario{
		{name: "an eviction that the pods do not show yet", members: "a b c", after: env, and: evicted,
			want: "wait BudgetSpent"},
		{name: "many evictions in other sets", members: "a b c", after: env, and: crowded, want: "wait AwaitingTurn"},
		{name: "they hold up no repair", members: "a,down b c", after: env, and: crowded,
			want: "delete db-0; wait RollingOut"},
		{name: "and no missing pod", members: "a,gone b c", after: env, and: crowded,
			want: "create db-0 in a (new); wait RollingOut"},
		{name: "no budget yet", members: "a b c", after: env, and: func(f *member.Facts) { f.Budget = nil },
			want: "wait BudgetUnobserved"},
		{name: "a budget that is not observed", members: "a b c", after: env, want: "wait BudgetUnobserved",
			and: func(f *member.Facts) { f.Budget.Generation++ }},
		{name: "a set that spares nobody closes its budget first", members: "a b", after: env,
			want: "close budget; wait BudgetUnobserved"},
		{name: "and then deletes", members: "a b", after: env, and: observed,
			want: "close budget; delete db-1; wait RollingOut"},
		{name: "unless an eviction came first", members: "a b", after: env, want: "close budget; wait BudgetSpent",
			and: func(f *member.Facts) { observed(f); f.Budget.Status.CurrentHealthy-- }},
	})
}

func TestRefusedEvictionIsTakenBack(t *testing.T) {
	facts := given.Facts("a b c", nil, env)
	facts.StoredRoster = passing(facts).Roster
	if got := facts.StoredRoster.Members["db-2"].Revision; got != facts.Update.Name {
		t.Fatalf("before its eviction db-2 is recorded on %s, want %s", got, facts.Update.Name)
	}
	facts.Budget.Status.DisruptionsAllowed = 0
	if got, want := passing(facts).Roster.Members["db-2"].Revision, facts.Pods["db-2"].Labels[v1alpha1.LabelRevision]; got != want {
		t.Errorf("db-2 would return on %s, want its own %s", got, want)
	}
}
