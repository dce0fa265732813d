package plan_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/test/given"
)

func startAt(n int32) given.Edit {
	return func(set *v1alpha1.QuorumSet) { set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: n} }
}

func TestGrowth(t *testing.T) {
	run(t, []scenario{
		{name: "into the emptiest zone", members: "a c", after: given.Replicas(3),
			want: "create db-2 in b (new); wait Scaling"},
		{name: "into a gap first", members: "a - c", after: given.Replicas(3), want: "create db-1 in b (new); wait Scaling"},
		{name: "OrderedReady adds one", members: "a c", after: all(ordered, given.Replicas(5)),
			want: "create db-2 in b (new); wait MemberUnhealthy"},
		{name: "OrderedReady waits", members: "a b,unready", after: all(ordered, given.Replicas(3)),
			want: "wait MemberUnhealthy"},
		{name: "after the rollout", members: "a b c", after: all(env, given.Replicas(5)),
			want: "evict db-2; wait RollingOut"},
		{name: "and its last new pod", members: "a,new,terminating b,new c,new", after: all(env, given.Replicas(5)),
			want: "wait MemberUnhealthy"},
		{name: "a new first ordinal adds before it removes", members: "a b c", after: startAt(1),
			want: "create db-3 in a (new); wait Scaling"},
		{name: "and then removes", members: "a b c a", after: all(startAt(1), given.Replicas(3)),
			want: "evict db-0; wait Scaling"},
	})
}

func TestRepair(t *testing.T) {
	const allBack = "create db-0 in c (new); create db-1 in a (new); create db-2 in b (new); "
	run(t, []scenario{
		{name: "a failed pod is cleared", members: "a,failed b c", want: "delete db-0; wait MemberUnhealthy"},
		{name: "a terminating pod is waited for", members: "a,terminating b c", want: "wait MemberUnhealthy"},
		{name: "a new pod does not inherit its predecessor's eviction", members: "a,gone b c", want: "wait MemberUnhealthy",
			and: func(f *member.Facts) {
				f.Budget.Status.DisruptedPods = map[string]metav1.Time{"db-0": metav1.NewTime(given.Now)}
			}},
		{name: "members return together under OrderedReady", members: "c,gone a,gone b,gone", before: ordered,
			want: allBack + "wait MemberUnhealthy"},
		{name: "and with only their volumes left", members: "c,gone a,gone b,gone", before: ordered,
			want: allBack + "wait Scaling", and: func(f *member.Facts) { f.StoredRoster = nil }},
		{name: "no pod mounts a claim that is being deleted", members: "a,gone b c", want: "wait ClaimTerminating",
			and: func(f *member.Facts) { f.Claims["db-0"][0].DeletionTimestamp = new(metav1.NewTime(given.Now)) }},
		{name: "a pod stops owning its claim", members: "a b c", want: "patch data-db-1; settled",
			and: func(f *member.Facts) {
				f.Claims["db-1"][0].OwnerReferences = []metav1.OwnerReference{{Kind: "Pod", Name: "db-1"}}
			}},
	})
}

func TestShrink(t *testing.T) {
	three := given.Replicas(3)
	run(t, []scenario{
		{name: "one at a time", members: "a b c a b", after: three, want: "evict db-4; wait Scaling"},
		{name: "not before the last has gone", members: "a b c a b,leaving,terminating", after: three, want: "wait Scaling"},
		{name: "not while a member that stays is down", members: "a,down b c a b", after: three,
			want: "wait MemberUnhealthy"},
		{name: "a leaver that is down goes at once", members: "a,down b c a,down b", after: three,
			want: "delete db-3; wait Scaling"},
		{name: "a leaver is not restarted first", members: "a b c a b", after: all(env, three),
			want: "evict db-2; wait RollingOut"},
		{name: "claims are kept by default", members: "a b c a,leaving,gone", after: three, want: "settled"},
		{name: "claims outlive the pod", members: "a b c a,leaving,terminating",
			after: all(three, given.DeleteClaimsWhenScaled), want: "wait Scaling"},
		{name: "and are deleted after it", members: "a b c a,leaving,gone", after: all(three, given.DeleteClaimsWhenScaled),
			want: "delete data-db-3; wait Scaling"},
		{name: "unless the member is wanted back", members: "a b c a,leaving,gone", after: given.DeleteClaimsWhenScaled,
			want: "create db-3 in a (new); wait MemberUnhealthy"},
		{name: "members that have left keep no edit from mending the rest",
			members: "a,unready b,unready c,unready a,leaving,gone b,leaving,gone",
			after:   all(three, given.DeleteClaimsWhenScaled, env), and: observed,
			want: "close budget; delete db-2; wait RollingOut"},
	})
}

func TestSetThatCanSpareNobodyGrowsBeforeItRestarts(t *testing.T) {
	run(t, []scenario{
		{name: "from one to three", members: "a", after: all(env, given.Replicas(3)),
			want: "create db-1 in b (new); create db-2 in c (new); wait Scaling"},
		{name: "but not to two", members: "a", after: all(env, given.Replicas(2)), and: observed,
			want: "close budget; delete db-0; wait RollingOut"},
	})
}

func TestLostRosterOfAPausedSetKeepsAMemberBetweenPods(t *testing.T) {
	facts := given.Facts("a,gone b c", given.Annotate(v1alpha1.AnnotationPaused, "true"), nil)
	facts.StoredRoster = nil
	if p := passing(facts); len(p.Members) != 3 {
		t.Errorf("it has %d members: %s", len(p.Members), transcript(p))
	}
}

func TestGapsOfASetWithNoClaimsAreFilledTogether(t *testing.T) {
	facts := given.Facts("- - c,unready", all(hostPath, ordered), given.Replicas(3))
	if p := passing(facts); len(p.Creations) != 2 {
		t.Error(transcript(p))
	}
}

func TestMembersThatLackVotesDoNotHoldUpGrowth(t *testing.T) {
	facts := given.Facts("a,lagging", all(given.Static, ordered), given.Replicas(3))
	noList(&facts)
	if p := passing(facts); len(p.Creations) != 2 {
		t.Error(transcript(p))
	}
}

func TestLeaversGetAFixIfNoneCanLeaveWithoutTheirVotes(t *testing.T) {
	oneAtATime := func(set *v1alpha1.QuorumSet) { set.Spec.Disruption.Policy = v1alpha1.PolicyOneAtATime }
	facts := given.Facts("a,leader b,down c,down", all(given.Managed, oneAtATime), all(given.Replicas(1), env))
	facts.Observation.List = []driver.ListEntry{
		{Name: "db-0", Voter: true}, {Name: "db-1", Voter: true, Down: true}, {Name: "db-2", Voter: true, Down: true},
	}
	if p := passing(facts); !p.Restarts(p.Member("db-1")) {
		t.Error(transcript(p))
	}
}
