package pdb_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/test/given"
)

func describe(budget pdb.Budget) string {
	switch {
	case budget.ClosedFor != "":
		return fmt.Sprintf("closed at %d", budget.MinAvailable)
	case budget.Except != "":
		return fmt.Sprintf("%d outside %s", budget.MinAvailable, budget.Except)
	}
	return fmt.Sprint(budget.MinAvailable)
}

func TestNext(t *testing.T) {
	const six = "a b c a b c"
	narrowed := &pdb.Budget{MinAvailable: 4, Except: "a"}
	closed := &pdb.Budget{MinAvailable: 6, ClosedFor: "a test"}
	minReady := func(set *v1alpha1.QuorumSet) { set.Spec.MinReadySeconds = 30 }
	for _, test := range []struct {
		name, members string
		edit          given.Edit
		live          *pdb.Budget
		and           func(*member.Facts)
		want          string
	}{
		{name: "a majority", members: "a b c a b", want: "3"},
		{name: "a shrink counts the members that exist", members: "a b c a b", edit: given.Replicas(3), want: "3"},
		{name: "until their pods are gone", members: "a b c a,leaving,terminating", edit: given.Replicas(3), want: "3"},
		{name: "it falls once Kubernetes has seen them go", members: "a b c", live: &pdb.Budget{MinAvailable: 3}, want: "2"},
		{name: "and not before", members: "a b c", live: &pdb.Budget{MinAvailable: 3}, want: "3",
			and: func(f *member.Facts) { f.Budget.Status.CurrentHealthy++ }},
		{name: "a member that is Ready too soon is not counted on", members: "a b c,fresh", edit: minReady, want: "3"},
		{name: "nor one that may turn Ready", members: "a b c,unready", edit: minReady, want: "3"},
		{name: "nor one that may be scheduled first", members: "a b c,unschedulable", edit: minReady, want: "3"},
		{name: "nor one whose moment of readiness Kubernetes may yet see", members: "a b c,terminating", edit: minReady,
			want: "3"},
		{name: "nor a stray pod with the set's label", members: "a b c", and: func(f *member.Facts) { f.OtherReadyPods = 1 },
			want: "3"},

		{name: "Domain spares one at rest", members: six, edit: domain, want: "5"},
		{name: "and narrows to the other domains", members: "a,down b c a b c", edit: domain, want: "4 outside a"},
		{name: "not for a member that is only unknown", members: "a,fresh b c a b c", edit: given.All(domain, minReady),
			want: "6"},
		{name: "nor for one that is leaving", members: "a b c a b c,leaving,terminating", edit: domain, want: "5"},
		{name: "nor while Kubernetes has seen another go", members: "a,down b c a b c", edit: domain, want: "5",
			and: func(f *member.Facts) { f.Budget.Status.CurrentHealthy-- }},
		{name: "an eviction elsewhere that the pods do not show closes it", members: "a,down b c a b c", edit: domain,
			want: "closed at 6",
			and:  func(f *member.Facts) { f.Budget.Status.DisruptedPods = map[string]metav1.Time{"db-1": {}} }},
		{name: "two degraded domains close it", members: "a,down b,down c a b c", edit: domain, live: narrowed,
			want: "closed at 6"},
		{name: "it stays narrow until the domain is healthy", members: "a,fresh b c a b c",
			edit: given.All(domain, minReady), live: narrowed, want: "4 outside a"},
		{name: "it widens through a closed state", members: six, edit: domain, live: narrowed, want: "closed at 6"},
		{name: "and moves to another domain through one", members: "a b,down c a b c", edit: domain, live: narrowed,
			want: "closed at 6"},
		{name: "and to another policy", members: six, live: narrowed, want: "closed at 6"},
		{name: "which opens once it is observed", members: six, edit: domain, live: closed, want: "5"},
		{name: "and not before", members: six, edit: domain, live: closed, want: "closed at 6",
			and: func(f *member.Facts) { f.Budget.Generation++ }},
		{name: "nor if a last eviction slipped through", members: six, edit: domain, live: closed, want: "closed at 6",
			and: func(f *member.Facts) { f.Budget.Status.CurrentHealthy-- }},
		{name: "two domains act as OneAtATime", members: "a,down b a b", edit: domain, want: "3"},
		{name: "as does a small maxUnavailable", members: "a,down b c a b c", edit: given.All(domain, maxUnavailable("1")),
			want: "5"},
		{name: "as does a member in no domain", members: "a,down b c a b c", edit: domain, want: "5",
			and: func(f *member.Facts) {
				f.StoredRoster.Members["db-5"].Domain = ""
				f.Pods["db-5"].Labels[v1alpha1.LabelDomain] = ""
			}},
	} {
		t.Run(test.name, func(t *testing.T) {
			facts := given.Facts(test.members, test.edit, nil)
			if test.live != nil {
				live := *test.live
				s := member.Take(facts)
				live.Label = s.Owner.Label()
				live.Selector = s.Owner.Select(s, s.Members, live.Except)
				given.Observe(&facts, live)
			}
			if test.and != nil {
				test.and(&facts)
			}
			s := member.Take(facts)
			if got := describe(pdb.Next(s).NotLowered(s)); got != test.want {
				t.Errorf("the budget is %s, want %s", got, test.want)
			}
		})
	}
}
