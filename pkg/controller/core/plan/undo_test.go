package plan_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/test/given"
)

func left(ordinals ...int) func(*member.Facts) {
	return func(f *member.Facts) {
		for _, ordinal := range ordinals {
			f.Claims[given.Name(ordinal)][0].Annotations = map[string]string{v1alpha1.AnnotationLeft: "true"}
		}
	}
}

func TestFormerMembersComeBackFirst(t *testing.T) {
	stillListed := func(f *member.Facts) {
		f.Observation.List = append(f.Observation.List, driver.ListEntry{Name: "db-2", Voter: true})
	}
	three := given.Replicas(3)
	run(t, []scenario{
		{name: "with no quorum to ask", members: "a,lagging b,former c,former", before: given.Managed, and: noList,
			want: "create db-1 in b (new); create db-2 in c (new); wait MemberUnhealthy"},
		{name: "if the system lists them", members: "a,leader b c,former", before: given.Managed, and: stillListed,
			want: "create db-2 in c (new); wait MemberUnhealthy"},
		{name: "even beyond the size, so as to leave properly", members: "a,leader b c,former", before: given.Managed,
			after: given.Replicas(2), and: stillListed,
			want: "close budget; create db-2 in c (new); wait BudgetUnobserved"},
		{name: "but not one that has left", members: "a,lagging b,former c,former", before: given.Managed,
			and: steps(noList, left(1)), want: "create db-2 in c (new); wait MemberUnhealthy"},
		{name: "nor into its place under Static", members: "a,lagging b,former c,former", before: given.Static,
			after: given.Replicas(2), and: steps(noList, left(1)),
			want: "create db-2 in c (new); wait Scaling"},
		{name: "and before a rollout", members: "a b c,former", after: all(env, three),
			want: "create db-2 in c (new); wait Scaling"},
		{name: "on the revision that works, while the update is suspect", members: "a b,new,down c,former",
			after: all(env, three), want: "create db-2 in c (old); wait MemberUnhealthy"},
		{name: "beyond the size if they may be the quorum", members: "a,lagging b,down c,former a,former b,former",
			before: given.Managed, after: given.Replicas(2),
			and:  steps(noList, later(time.Minute)),
			want: "create db-2 in c (new); create db-3 in a (new); create db-4 in b (new); wait MemberUnhealthy"},
		{name: "an old claim makes no gap in the ordinals", members: "a - c,former", after: given.Replicas(2),
			want: "create db-1 in b (new); wait Scaling"},
		{name: "but not, under Static, one that has no vote", members: "a,leader b c,former", before: given.Static,
			after: given.Replicas(2), want: "settled",
			and: steps(func(f *member.Facts) {
				f.Observation.List = append(f.Observation.List,
					driver.ListEntry{Name: "db-2"})
			}, observed)},
		{name: "one that is listed again leaves again", members: "a,leader b c a,leaving", before: given.Managed,
			after: three, and: observed, want: "close budget; Leave db-3; wait ChangingMembership"},
		{name: "one that had left after all is let go", members: "a,leader b c,down,unlisted", before: given.Managed,
			want: "patch data-db-2; wait MemberUnhealthy"},
		{name: "with its claim kept", members: "a,leader b c,gone,unlisted,leaving",
			before: all(given.Managed, given.DeleteClaimsWhenScaled), and: left(2), want: "wait Scaling"},
	})
}

func TestStopCanBeUndoneAfterAnyPlan(t *testing.T) {
	for plans := range 12 {
		facts := given.Facts("a,leader b c", all(given.Managed, given.DeleteClaimsWhenScaled), nil)
		running := facts.Set
		claims := maps.Clone(facts.Claims)
		c := preview.New(facts)
		c.Set = running.DeepCopy()
		c.Set.Spec.Replicas = new(int32(0))
		c.Set.Spec.Membership.Mode = v1alpha1.MembershipStatic
		for range plans {
			c.Apply(c.Plan())
		}
		c.Set = running
		result := c.Run()
		if pods := fmt.Sprint(slices.Sorted(maps.Keys(c.Pods))); pods != "[db-0 db-1 db-2]" || result.Blocked != "" ||
			!maps.EqualFunc(claims, c.Claims, slices.Equal) {
			t.Errorf("undone after %d plans, the set has the pods %s and the claims %v, and says %q", plans, pods,
				slices.Sorted(maps.Keys(c.Claims)), result.Blocked)
		}
	}
}

func TestClaimsThatNeverBoundDoNotPreventFounding(t *testing.T) {
	facts := given.Facts("a,gone,unbound b,gone,unbound c,gone,unbound", given.Managed, nil)
	facts.StoredRoster = nil
	if !passing(facts).Roster.Founding {
		t.Error("claims with no volume were taken for data")
	}
}

func TestFoundersThatWereStoppedComeBackTogether(t *testing.T) {
	facts := given.Facts("a,gone b,gone c,gone", given.Managed, nil)
	running := facts.Set
	facts.StoredRoster.Founding = true
	facts.Set = running.DeepCopy()
	facts.Set.Spec.Replicas = new(int32(0))
	facts.Set.Spec.Membership.Mode = v1alpha1.MembershipStatic
	delete(facts.Claims, "db-2")
	steps(written, written)(&facts)
	facts.Set = running
	given.Replicas(7)(running)
	if p := passing(facts); len(p.Creations) != 3 || !p.Roster.Founding {
		t.Errorf("%s, with founding %t", transcript(p), p.Roster.Founding)
	}
}
