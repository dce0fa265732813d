package plan_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/rotation"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
	"quorate.dev/quorate/test/given"
)

// shutWindow opens twelve hours after [given.Now].
var shutWindow = given.Rotation(func(r *rotationSpec) {
	r.Window = &v1alpha1.Window{Schedule: "0 0 * * *", Duration: "1h", TimeZone: "UTC"}
})

// startedAgo makes a member's pod, and its container, so old.
func startedAgo(ago time.Duration, ordinal int) func(*member.Facts) {
	return func(f *member.Facts) {
		pod := f.Pods[given.Name(ordinal)]
		at := metav1.NewTime(f.Now.Add(-ago))
		pod.CreationTimestamp = at
		pod.Status.Conditions[0].LastTransitionTime = at
		pod.Status.ContainerStatuses[0].State.Running.StartedAt = at
	}
}

// twoCutOff has the driver list db-0 and db-1 as out of touch with a quorum.
func twoCutOff(f *member.Facts) {
	f.Observation.List = []driver.ListEntry{
		{Name: "db-0", Voter: true, Down: true}, {Name: "db-1", Voter: true, Down: true},
		{Name: "db-2", Voter: true},
	}
}

func nodeLost(name string) func(*member.Facts) {
	return func(f *member.Facts) { f.Nodes[name].Status.Conditions[0].Status = corev1.ConditionUnknown }
}

func TestUnreadyIsNotDown(t *testing.T) {
	const waits = "wait MemberUnhealthy"
	deletes := func(name string) string { return "close budget; delete " + name + "; wait RollingOut" }
	run(t, []scenario{
		{name: "a blip passes no window", members: "a,unready,briefly b,unready,briefly c", before: shutWindow, after: env,
			and: observed, want: waits},
		{name: "nor does a crash of a moment", members: "a,down,briefly b,down,briefly c", before: shutWindow, after: env,
			want: waits},
		{name: "nor a sidecar's fault", members: "a,sidecar b c", before: shutWindow, after: env, and: observed,
			want: "wait OutsideWindow"},
		{name: "a fault that has lasted does", members: "a,unready b c", before: shutWindow, after: env, and: observed,
			want: deletes("db-0")},
		{name: "nor does a blip on a member that has long lagged", members: "a,unready,wasReady,briefly,lagging b c,leader",
			before: all(given.Static, shutWindow), after: env, and: observed, want: "wait OutsideWindow"},
		{name: "a blip on two restarts neither", members: "a,unready,briefly b,unready,briefly c", after: env, and: observed,
			want: waits},
		{name: "of two that have just crashed, one tries the revision", members: "a,down,briefly b,down,briefly c",
			after: env, want: "delete db-1; wait RollingOut"},
		{name: "a node that is out of touch shows nothing of its server", members: "a,sidecar b,sidecar c", after: env,
			and: steps(nodeLost("a1"), nodeLost("b1"), observed), want: deletes("db-1")},

		{name: "sidecars are mended one server at a time", members: "a,sidecar b,sidecar c,sidecar", after: env,
			and: observed, want: deletes("db-2")},
		{name: "the next waits for the last", members: "a,sidecar b,sidecar c,new,gone", after: env, and: observed,
			want: "create db-2 in c (new); " + waits},
		{name: "and for the edit to have mended it", members: "a,sidecar b,sidecar c,new,sidecar", after: env, and: observed,
			want: waits},
		{name: "and then goes", members: "a,sidecar b,sidecar c,new", after: env, and: observed, want: deletes("db-1")},
		{name: "whatever a driver says of them", members: "a,sidecar,cutoff b,sidecar,cutoff c,leader", before: given.Static,
			after: env, and: steps(twoCutOff, observed), want: "delete db-1; wait RollingOut"},
		{name: "a server that works needs the others", members: "a,sidecar,restart b,unready c", and: observed, want: waits},
		{name: "so does one that may", members: "a,unready,restart b,down c", and: observed, want: waits},

		{name: "with no quorum, one goes first", members: "a,unready b,unready c,unready", after: env, and: observed,
			want: deletes("db-2")},
		{name: "and has time to start", members: "a,unready b,unready c,new,unready", after: env,
			and: steps(startedAgo(time.Second, 2), observed), want: waits},
		{name: "and may need the next for a quorum", members: "a,unready b,unready c,new,unready", after: env,
			and: steps(startedAgo(40*time.Second, 2), observed), want: deletes("db-1")},
		{name: "of servers that have worked, one tries an edit",
			members: "a,unready,wasReady b,unready,wasReady c,unready,wasReady", after: env, and: observed,
			want: deletes("db-2")},
		{name: "and the rest, which may be the quorum, do not follow",
			members: "a,unready,wasReady b,unready,wasReady c,new,unready", after: env,
			and: steps(startedAgo(40*time.Second, 2), observed), want: waits},
		{name: "a second edit goes to the server that has not worked",
			members: "a,unready b,unready,wasReady c,unready,wasReady", after: env, and: observed, want: deletes("db-0")},
		{name: "and no request takes one of the others", members: "a,unready b,unready,wasReady c,unready,wasReady,restart",
			and: observed, want: waits},
		{name: "nor is one given up for a server whose node is lost",
			members: "a,unready,wasReady b,unready,wasReady,restart c", and: steps(nodeLost("a1"), observed), want: waits},
		{name: "but none follows one that crashes", members: "a,unready b,unready c,new,down", after: env, and: observed,
			want: waits},

		{name: "leavers go one at a time", members: "a b c a,unready b,unready", after: given.Replicas(3), and: observed,
			want: "close budget; delete db-4; wait Scaling"},
		{name: "a stop needs no quorum", members: "a,unready,briefly b,unready,briefly", after: given.Replicas(0),
			and: observed, want: "close budget; delete db-1; wait Scaling"},
	})
}

// evictsUnready reports whether the API server would grant the eviction of a pod that is not Ready.
func evictsUnready(facts member.Facts) bool {
	budget := passing(facts).Budget
	given.Observe(&facts, budget)
	return !budget.GuardUnready || int(facts.Budget.Status.CurrentHealthy) >= budget.MinAvailable
}

func TestEvictionOfUnreadyPods(t *testing.T) {
	for _, test := range []struct {
		members string
		before  given.Edit
		want    bool
	}{
		{"a,sidecar b,sidecar c,sidecar", nil, false},
		{"a,unready b,unready c", nil, false},
		{"a,unready b c", nil, true},
		{"a,down b,down c", nil, true},
		{"a,down b,leader c", given.Static, true},
		{"a,down,cordoned b,leader c", given.Static, true},
		{"a,down b,leader c,cordoned", given.Static, false},
		{"a,unready,briefly b,leader c", given.Static, false},
		{"a,unready,lagging b,leader c", given.Static, true},
		{"a,unready,lagging b,leader c,lagging", given.Static, false},
	} {
		if got := evictsUnready(given.Facts(test.members, test.before, nil)); got != test.want {
			t.Errorf("%s: an unready pod can be evicted: %t", test.members, got)
		}
	}
	if !passing(given.Facts("a b c", nil, nil)).Budget.GuardUnready {
		t.Error("at rest the budget would free every pod that turns unready")
	}
}

func TestFailedMemberMakesWayForADrain(t *testing.T) {
	run(t, []scenario{
		{name: "one that is Ready and does not serve", members: "a,lagging,cordoned b,leader c", before: given.Static,
			and: observed, want: "close budget; delete db-0; wait MemberUnhealthy"},
		{name: "but not beside another fault", members: "a,lagging,cordoned b,leader c,lagging", before: given.Static,
			and: observed, want: "wait MemberUnhealthy"},
		{name: "one that crashes while another is drained too", members: "a,down,cordoned b,leader c,cordoned",
			before: given.Static, want: "delete db-0; wait MemberUnhealthy"},
		{name: "one that crashes beside one that may work", members: "a,down,cordoned b,unready c",
			want: "delete db-0; wait MemberUnhealthy"},
	})
}

func TestIllMemberGoesAheadOfTheLeaderInItsDomain(t *testing.T) {
	facts := given.Facts("a,leader b,new c,new a,silent,unready b,new", all(given.Static, domains), env)
	observed(&facts)
	if got := transcript(passing(facts)); !strings.Contains(got, "delete db-3") {
		t.Error(got)
	}
}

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

func TestSilenceDoesNotMakeABlipLast(t *testing.T) {
	run(t, []scenario{
		{name: "it passes no window", members: "a,silent,unready,briefly b,leader c", before: all(given.Static, shutWindow),
			after: env, and: observed, want: "wait MemberUnhealthy"},
	})
}

func TestOnlyMemberIsMendedWhileAnotherAwaitsItsJoin(t *testing.T) {
	before := all(given.Managed, domains, given.Label("1"))
	facts := given.Facts("a,silent,unready b,new,gone,unlisted", before, given.Label("2"))
	facts.StoredRoster.Members["db-1"].Phase = phase.Adding
	pass(2 * time.Minute)(&facts)
	if got := transcript(passing(facts)); !strings.Contains(got, "patch db-0") {
		t.Error(got)
	}
}

func TestDomainOfAnIllMemberComesBeforeOneThatCannotGoWithoutIt(t *testing.T) {
	s := member.Take(given.Facts("a,down a,down a b,unready c", domains, env))
	next := rotation.Next(s, []*member.Member{s.Member("db-2"), s.Member("db-3")})
	if got := member.Names(next); got != "db-3" {
		t.Errorf("%s goes next, want db-3", got)
	}
}
