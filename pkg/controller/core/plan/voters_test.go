package plan_test

import (
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/quorumguard/guardowner"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/test/given"
)

func noList(f *member.Facts) { f.Observation.List = nil }

func forget(name string) given.Edit {
	return given.Annotate(v1alpha1.AnnotationForgetPrefix+name, "1")
}

func edited(edit given.Edit) func(*member.Facts) { return func(f *member.Facts) { edit(f.Set) } }

func TestVoterCountsUntilItIsKnownToHaveLeft(t *testing.T) {
	const counted = "stall StillAVoter"
	etcd := given.Profile("etcd")
	three := given.Replicas(3)
	run(t, []scenario{
		{name: "a driver with no list", members: "a,leader b c a", before: given.Static, after: three, and: noList,
			want: counted},
		{name: "a profile with no driver", members: "a b c a", before: etcd, after: three, want: counted},
		{name: "even if it is down", members: "a b c a,down", before: etcd, after: three, want: counted},
		{name: "even if only its volume shows that it has run", members: "a b c a,gone", before: etcd, after: three,
			and:  func(f *member.Facts) { f.StoredRoster.Members["db-3"].Unplaced = true },
			want: "create db-3 in a (new); " + counted},
		{name: "it gets its pod back", members: "a b c a,gone", before: etcd, after: three,
			want: "create db-3 in a (new); " + counted},
		{name: "it goes once it is forgotten", members: "a b c a", before: etcd, after: all(three, forget("db-3")),
			and: observed, want: "evict db-3; wait Scaling"},
		{name: "but not for what was said while it was wanted", members: "a b c a", before: all(etcd, forget("db-3")),
			and: steps(written, edited(three)), want: counted},
		{name: "nor against the system's list", members: "a,leader b c a", before: given.Static,
			after: all(three, forget("db-3")), want: counted},
		{name: "a stop forgets nobody", members: "a b c", before: etcd, after: given.Replicas(0),
			want: "evict db-2; wait Scaling"},
		{name: "nothing says that members vote", members: "a b c a", after: three, want: "evict db-3; wait Scaling"},
		{name: "one that was forced out keeps its claim", members: "a,leader b c a,leaving,gone",
			before: all(given.Static, given.DeleteClaimsWhenScaled), after: three,
			and: noList, want: counted},
		{name: "so does one that has left, while another may not have", members: "a b c a,leaving,gone b,former",
			before: all(etcd, given.DeleteClaimsWhenScaled), after: all(three, forget("db-3")), want: counted},
		{name: "or while another that was forced out may not have", members: "a b c a,leaving,gone b,leaving,gone",
			before: all(etcd, given.DeleteClaimsWhenScaled), after: all(three, forget("db-3")), want: counted},
		{name: "an earlier shrink holds a rollout", members: "a b c a,former b,former", before: all(etcd, three), after: env,
			want: counted},
	})
}

func TestGrowthBringsBackAnAbsentVoterThatHasNoClaim(t *testing.T) {
	facts := given.Facts("a b c", given.Profile("etcd"), all(given.Replicas(4), env))
	facts.StoredRoster.Voters.Absent = []string{"db-3"}
	if got := transcript(passing(facts)); !strings.Contains(got, "create db-3") {
		t.Error(got)
	}
}

func TestVotersOutlastTheList(t *testing.T) {
	facts := given.Facts("a,leader b c", given.Static, nil)
	facts.Observation.List = append(facts.Observation.List, driver.ListEntry{Name: "db-3", Voter: true},
		driver.ListEntry{Name: "db-4", Voter: true})
	steps(written, noList)(&facts)
	if p := passing(facts); p.Budget.Allowed(p.Snapshot) != 0 {
		t.Errorf("with the list gone, %d of five voters can be evicted beside two that are absent",
			p.Budget.Allowed(p.Snapshot))
	}
}

func TestGuardCountsTheVotersThatAreScaledAway(t *testing.T) {
	guard := given.Guard("db")
	guard.Spec.Profile = "etcd"
	cluster := preview.New(guardedFacts(t, guard, given.Replicas(3), given.StatefulSet("db", 5)))
	allowed := func() int {
		cluster.Run()
		p := cluster.Plan()
		return p.Budget.Allowed(p.Snapshot)
	}
	if got := allowed(); got != 0 || len(cluster.Pods) != 3 {
		t.Fatalf("of %d pods and five voters, %d can be evicted", len(cluster.Pods), got)
	}
	p := cluster.Plan()
	cause := pdb.Undrainable(p.Snapshot, p.Budget)
	if !strings.Contains(cause.Message, "kubectl quorate forget db-3") || p.Degraded == nil {
		t.Errorf("it is not drainable because %q, and degraded by %v", cause.Message, p.Degraded)
	}
	var got []int
	for _, name := range []string{"db-4", "db-3"} {
		forget(name)(cluster.Set)
		got = append(got, allowed())
	}
	if !slices.Equal(got, []int{0, 1}) {
		t.Errorf("as the two are forgotten, the budget allows %v", got)
	}
}

func TestAbsentVotersOutlastAStopUnderAnyPolicy(t *testing.T) {
	oneAtATime := func(set *v1alpha1.QuorumSet) { set.Spec.Disruption.Policy = v1alpha1.PolicyOneAtATime }
	facts := given.Facts("a,former b,former", all(given.Static, oneAtATime), given.Replicas(0))
	facts.StoredRoster.Voters.Absent = []string{"db-1", "db-2"}
	if got := passing(facts).Roster.Voters.Absent; !slices.Equal(got, []string{"db-1", "db-2"}) {
		t.Errorf("the absent voters are %v, want db-1 and db-2", got)
	}
	clear(facts.Claims)
	if got := passing(facts).Roster.Voters.Absent; len(got) > 0 {
		t.Errorf("with no data left, the absent voters are %v", got)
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

func TestGuardCountsClaimsOnceItsStatefulSetIsBack(t *testing.T) {
	guard := given.Guard("db")
	guard.Spec.Profile = "etcd"
	facts := guardedFacts(t, guard, all(), given.StatefulSet("db", 3))
	owner := guardowner.Of(facts)
	object := owner.StatefulSets[0].Object
	owner.StatefulSets[0].Object = nil
	facts.StoredRoster = nil
	pass(0)(&facts)
	owner.StatefulSets[0].Object = object
	owner.ScaledAway = []string{"db-3"}
	if absent := passing(facts).Roster.Voters.Absent; !slices.Equal(absent, guardowner.Of(facts).ScaledAway) {
		t.Errorf("the absent voters are %v", absent)
	}
}
