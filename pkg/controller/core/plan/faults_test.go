package plan_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/quorumguard/guardowner"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/test/given"
)

// These tests have two or more faults at once.

func founding(f *member.Facts) { f.StoredRoster.Founding = true }

func TestMemberThatIsIllIsMended(t *testing.T) {
	one := given.Label("1")
	two := given.Label("2")
	const (
		ill     = "unready,silent"
		allIll  = "a," + ill + " b," + ill + " c," + ill
		mending = "close budget; delete db-2; wait RollingOut"
	)
	// The first to take a change has no quorum to be healthy in.
	alone := func(f *member.Facts) {
		f.Pods["db-2"].Status.Conditions[0].Status, f.Pods["db-2"].Status.ContainerStatuses[0].Ready = corev1.ConditionTrue, true
		f.Observation.Reports["db-2"] = driver.Report{}
		f.Observation.Ended = f.Now
	}
	illFor := func(d time.Duration) func(*member.Facts) {
		return func(f *member.Facts) {
			since := f.Now.Add(-d)
			f.Observation.Since = map[string]time.Time{"db-0": since, "db-1": since, "db-2": since}
			f.Observation.Expires = f.Now.Add(time.Hour)
			for _, pod := range f.Pods {
				pod.CreationTimestamp = metav1.NewTime(f.Now.Add(-time.Hour))
			}
		}
	}
	absent := func(f *member.Facts) { f.StoredRoster.Voters.Absent = []string{"db-5", "db-6"} }
	run(t, []scenario{
		{name: "a second member follows a fix in place", members: allIll, before: all(one, given.Static), after: two,
			and: steps(noList, illFor(time.Minute), written, later(time.Minute), alone), want: "patch db-1; wait RollingOut"},
		{name: "but not at once", members: "a,unready b,unready c,unready", before: one, after: two,
			and: steps(written, later(time.Second)), want: "wait MemberUnhealthy"},
		{name: "before another is replaced", members: "a,replace,leader b c,cutoff,unready", before: all(one, given.Managed),
			after: two, want: "patch db-2; wait RollingOut"},
		{name: "before it is replaced itself, with no quorum",
			members: "a," + ill + ",replace b," + ill + ",replace c," + ill + ",replace", before: given.Managed, after: env,
			and: steps(noList, observed), want: mending},
		{name: "beside absent voters", members: allIll + " a," + ill + " b," + ill, before: given.Static, after: env,
			and: steps(noList, absent, observed), want: "close budget; delete db-4; wait RollingOut"},
		{name: "where one that answers has no quorum", members: "a,new,lagging b," + ill + " c," + ill, before: given.Static,
			after: env,
			and: steps(noList, func(f *member.Facts) { f.StoredRoster.Voters.Absent = []string{"db-3"} },
				observed), want: mending},
		{name: "before one that only lacks its vote", members: "a," + ill + " b,lagging", before: given.Static, after: env,
			and: steps(noList, observed), want: "close budget; delete db-0; wait RollingOut"},
		{name: "though its container has started since the first was changed", members: "a,new,lagging b," + ill,
			before: given.Static, after: env,
			and:  steps(noList, illFor(40*time.Second), startedAgo(50*time.Second, 0), observed),
			want: "close budget; delete db-1; wait RollingOut"},
		{name: "while the other founders wait for it", members: "a,new,lagging b," + ill + " c," + ill, before: given.Static,
			after: env, and: steps(noList, founding, observed), want: mending},
	})
}

func TestGuardMendsTheMemberThatItsStatefulSetWaitsFor(t *testing.T) {
	illForAMinute := func(f *member.Facts) {
		startedAgo(time.Hour, 0)(f)
		later(-time.Minute)(f)
		fallsIll(0)(f)
		later(time.Minute)(f)
	}
	crashing := func(f *member.Facts) {
		startedAgo(time.Hour, 1)(f)
		crash(1)(f)
	}
	for name, test := range map[string]struct {
		size   int32
		policy v1alpha1.Policy
		after  given.Edit
		and    func(*member.Facts)
	}{
		"to create the next": {2, v1alpha1.PolicyOneAtATime, env, func(f *member.Facts) { delete(f.Pods, "db-1") }},
		"to scale down":      {2, v1alpha1.PolicyQuorum, all(env, given.Replicas(1)), crashing},
		"with a quorum":      {5, v1alpha1.PolicyQuorum, all(env, given.Replicas(3)), steps()},
	} {
		guard := given.Guard("db")
		guard.Spec.Disruption.Policy = test.policy
		facts := guardedFacts(t, guard, test.after, given.StatefulSet("db", test.size, ordered))
		steps(noPolicy, illForAMinute, test.and, pass(0), pass(2*time.Minute), observed)(&facts)
		if got := transcript(passing(facts)); got != "close budget; delete db-0; wait RollingOut" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestStepsAreMadeWhileEverySidecarFails(t *testing.T) {
	has := traits(driver.Traits{Verbs: []driver.Verb{driver.BeforeRestart, driver.AfterRestart}})
	run(t, []scenario{
		{name: "a restart is prepared", members: "a,leader,sidecar b,sidecar c,sidecar", before: given.Static, after: env,
			and: steps(has, observed), want: "BeforeRestart db-2; wait ChangingMembership"},
	})
}

func TestCutBesideANewImageIsWatched(t *testing.T) {
	facts := given.Facts("a b c", all(given.InPlaceImages, sized("2", "1Gi")),
		all(given.Image("db:2"), sized("20m", "1Gi")))
	steps(observed, written)(&facts)
	if m := member.Take(facts).Members[2]; len(m.InPlace.Replace) == 0 || !m.InPlace.Watched() {
		t.Errorf("%s has yet to do %+v", m.Name, m.InPlace)
	}
}

func TestMemberThatFailsAProbeWaitsForTheWatch(t *testing.T) {
	run(t, []scenario{{name: "of a change in place", members: "a b c", before: given.Label("1"), after: given.Label("2"),
		and: steps(written, later(time.Second), fallsIll(1)), want: "wait RollingOut"}})
}

func TestMemberThatIsWatchedSpendsTheBudget(t *testing.T) {
	facts := given.Facts("a b c", given.Label("1"), given.Label("2"))
	written(&facts)
	if p := passing(facts); p.Budget.Allowed(p.Snapshot) != 0 {
		t.Errorf("the budget is %+v", p.Budget)
	}
}

func TestSetThatCanSpareNobodyGrowsBeforeItRestarts(t *testing.T) {
	run(t, []scenario{
		{name: "from one to three", members: "a", after: all(env, given.Replicas(3)),
			want: "create db-1 in b (new); create db-2 in c (new); wait Scaling"},
		{name: "but not to two", members: "a", after: all(env, given.Replicas(2)), and: observed,
			want: "close budget; delete db-0; wait RollingOut"},
	})
}

func TestBudgetThatKeepsDataCannotBeMet(t *testing.T) {
	facts := given.Facts("a b c", all(emptyDir, given.Profile("etcd")), nil)
	// Kubernetes has counted three Ready pods, and one of them then fails a probe.
	if evictsUnready(facts) {
		t.Error("an unready pod can be evicted until Kubernetes counts again")
	}
}

func TestJoinerIsNoVoterWhileTheDriverIsRefused(t *testing.T) {
	facts := given.Facts("a,refused b,refused c,refused,joining", given.Managed, nil)
	noList(&facts)
	facts.Budget = nil
	if p := passing(facts); p.Budget.Allowed(p.Snapshot) != 0 {
		t.Errorf("of two voters, the budget lets %d go", p.Budget.Allowed(p.Snapshot))
	}
}

func TestBudgetStaysClosedWhileACheckGetsNoAnswer(t *testing.T) {
	facts := guardedFacts(t, given.Guard("db"), env, given.StatefulSet("db", 5))
	for objection, want := range map[*member.Wait]int{
		member.ForAnswer.Wait(v1alpha1.ReasonCheckFailed, "timeout"):        0,
		member.StallOn(v1alpha1.ReasonCheckFailed, "may not read a Secret"): 2,
	} {
		if got := allowedWhen(facts, objection); got != want {
			t.Errorf("%s: the budget allows %d evictions, want %d", objection.Message, got, want)
		}
	}
}

func TestBudgetStaysClosedWhileAGuardCannotReadItsTemplate(t *testing.T) {
	facts := guardedFacts(t, given.Guard("db"), env, given.StatefulSet("db", 5))
	cluster := preview.New(facts)
	cluster.Check = func(member.Trial) *member.Wait {
		return member.ForTemplate.Stall(v1alpha1.ReasonTemplateRefused, "no")
	}
	given.Observe(&facts, cluster.Plan().Budget)
	guardowner.Of(facts).StatefulSets[0].Unread = errors.New("timeout")
	if p := passing(facts); p.Budget.Allowed(p.Snapshot) != 0 {
		t.Errorf("the budget is %+v", p.Budget)
	}
}

func TestFounderThatHasServedKeepsItsEmptyDir(t *testing.T) {
	etcd := all(emptyDir, given.Profile("etcd"))
	run(t, []scenario{
		{name: "while another has never been healthy", members: "a b c,down", before: etcd,
			and: steps(founding, unannotated), want: "close budget; wait MemberUnhealthy"},
		{name: "but one that never worked has nothing to keep", members: "a,down b,down c,down", before: etcd, after: env,
			and: steps(founding, unannotated), want: "delete db-2; delete db-1; delete db-0; wait RollingOut"},
	})
}

func TestMembersWithDataOnTheirNodesReturnTogether(t *testing.T) {
	facts := given.Facts("a b c", all(hostPath, given.Profile("etcd"), ordered), nil)
	facts.StoredRoster = &roster.Roster{Hosts: map[string]string{"db-0": "a1", "db-1": "b1", "db-2": "c1"}}
	facts.Pods = nil
	if p := passing(facts); p.Roster.Founding || len(p.Creations) != 3 {
		t.Errorf("after a stop: %s; founding: %t", transcript(p), p.Roster.Founding)
	}
}

func TestLostRosterOfAPausedSetKeepsAMemberBetweenPods(t *testing.T) {
	facts := given.Facts("a,gone b c", given.Annotate(v1alpha1.AnnotationPaused, "true"), nil)
	facts.StoredRoster = nil
	if p := passing(facts); len(p.Members) != 3 {
		t.Errorf("it has %d members: %s", len(p.Members), transcript(p))
	}
}

func TestGuardCountsAVoterThatCameAndWentUnseen(t *testing.T) {
	guard := given.Guard("db")
	guard.Spec.Profile = "etcd"
	facts := guardedFacts(t, guard, all(), given.StatefulSet("db", 3))
	pass(0)(&facts)
	guardowner.Of(facts).ScaledAway = []string{"db-3"}
	if absent := passing(facts).Roster.Voters.Absent; !slices.Equal(absent, guardowner.Of(facts).ScaledAway) {
		t.Errorf("the absent voters are %v", absent)
	}
}

func TestGapsOfASetWithNoClaimsAreFilledTogether(t *testing.T) {
	facts := given.Facts("- - c,unready", all(hostPath, ordered), given.Replicas(3))
	if p := passing(facts); len(p.Creations) != 2 {
		t.Error(transcript(p))
	}
}

func TestAbsentVoterCountsAgainstEveryDomain(t *testing.T) {
	another := func(f *member.Facts) {
		f.Observation.List = append(f.Observation.List, driver.ListEntry{Name: "db-4", Voter: true, Down: true})
	}
	run(t, []scenario{
		{name: "no member restarts", members: "a,leader b c c",
			before: all(given.Static, given.Policy(v1alpha1.PolicyDomain)), after: env, and: steps(another, observed),
			want: "stall Stranger"},
	})
}

func TestNoFounderStartsBeforeTheRosterNamesThemAll(t *testing.T) {
	facts := given.Facts("- b,unbound,former c,unbound,former", given.Managed, given.Replicas(3))
	facts.RepairOnly = true
	facts.Observation.View = driver.View{}
	if p := passing(facts); len(p.Creations) > 0 {
		t.Error(transcript(p))
	}
}

func TestSilenceDoesNotMakeABlipLast(t *testing.T) {
	run(t, []scenario{
		{name: "it passes no window", members: "a,silent,unready,briefly b,leader c", before: all(given.Static, shutWindow),
			after: env, and: observed, want: "wait MemberUnhealthy"},
	})
}

func TestMembersThatLackVotesDoNotHoldUpGrowth(t *testing.T) {
	facts := given.Facts("a,lagging", all(given.Static, ordered), given.Replicas(3))
	noList(&facts)
	if p := passing(facts); len(p.Creations) != 2 {
		t.Error(transcript(p))
	}
}

func TestGuardThatCannotReadWhereTheDataIsAllowsNoEviction(t *testing.T) {
	facts := guardedFacts(t, given.Guard("db"), all(), given.StatefulSet("db", 3, hostPath))
	set := guardowner.Of(facts).StatefulSets[0]
	set.Unread = errors.New("timeout")
	set.Update = nil
	set.Current = nil
	facts.Revisions = nil
	facts.Budget = nil
	if p := passing(facts); p.Budget.Allowed(p.Snapshot) != 0 {
		t.Errorf("the budget is %+v", p.Budget)
	}
}

func TestGuardCountsClaimsOnceItsStatefulSetIsBack(t *testing.T) {
	guard := given.Guard("db")
	guard.Spec.Profile = "etcd"
	facts := guardedFacts(t, guard, all(), given.StatefulSet("db", 3))
	var object *appsv1.StatefulSet
	object, guardowner.Of(facts).StatefulSets[0].Object, facts.StoredRoster = guardowner.Of(
		facts).StatefulSets[0].Object, nil, nil
	pass(0)(&facts)
	guardowner.Of(facts).StatefulSets[0].Object, guardowner.Of(facts).ScaledAway = object, []string{"db-3"}
	if absent := passing(facts).Roster.Voters.Absent; !slices.Equal(absent, guardowner.Of(facts).ScaledAway) {
		t.Errorf("the absent voters are %v", absent)
	}
}
