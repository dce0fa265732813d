package plan_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/test/given"
)

func tainted(key string, nodes ...string) func(*member.Facts) {
	return func(f *member.Facts) {
		for _, name := range nodes {
			f.Nodes[name].Spec.Taints = []corev1.Taint{{Key: key, Value: "unschedulable", Effect: corev1.TaintEffectNoSchedule}}
		}
	}
}

func TestRolloutWithADriver(t *testing.T) {
	run(t, with(given.Static, []scenario{
		{name: "followers go before the leader", members: "a b c,leader", after: env, want: "evict db-1; wait RollingOut"},
		{name: "who hands off to an updated member", members: "a,new b,new c,leader", after: env,
			want: "HandOff db-0; wait ChangingMembership"},
		{name: "and then goes", members: "a,new,leader b,new c", after: env, want: "evict db-2; wait RollingOut"},
		{name: "Ready is not healthy", members: "a,leader b c,new,lagging", after: env, want: "wait MemberUnhealthy"},
		{name: "unready is not down", members: "a,leader b,unready c", after: env,
			want: "close budget; wait BudgetUnobserved"},
		{name: "nor is silent", members: "a,leader b,silent c", after: env, want: "wait MemberUnhealthy"},
		{name: "unless a quorum says so", members: "a,leader b,cutoff c", after: env, want: "delete db-1; wait RollingOut"},
		{name: "a driver that reaches nobody deletes nothing", members: "a,silent b,silent c,silent", after: env,
			want: "stall DriverUnreachable"},
		{name: "a hold stops everything", members: "a,leader b c", after: env, want: "close budget; wait ClusterUnhealthy",
			and: func(f *member.Facts) { f.Observation.Hold = "under-replicated" }},
		{name: "a view from before the last disruption", members: "a,leader b c", after: env, want: "wait Observing",
			and: func(f *member.Facts) { f.Observation.Current = false }},
		{name: "an old view", members: "a,leader b c", after: env, and: later(5 * time.Second), want: "wait Observing"},
		{name: "an expired view", members: "a,leader b c", after: env, and: later(48 * time.Hour),
			want: "wait MemberUnhealthy"},
		{name: "a view of another container", members: "a,leader b c", after: env, want: "wait MemberUnhealthy",
			and: func(f *member.Facts) { f.Pods["db-1"].Status.ContainerStatuses[0].ContainerID = "restarted" }},
		{name: "voters outside the set are not counted on", members: "a,leader b c", after: env, want: "stall Stranger",
			and: func(f *member.Facts) {
				f.Observation.List = append(f.Observation.List, driver.ListEntry{Name: "old", Voter: true})
			}},
		{name: "leadership leaves a cordoned node", members: "a,leader,cordoned b,cordoned c",
			want: "HandOff db-2; wait ChangingMembership"},
		{name: "and one that Karpenter is about to drain", members: "a,leader b c",
			and: tainted("karpenter.sh/disrupted", "a1", "b1"), want: "HandOff db-2; wait ChangingMembership"},
		{name: "or cluster-autoscaler", members: "a,leader b c", and: tainted("ToBeDeletedByClusterAutoscaler", "a1"),
			want: "HandOff db-1; wait ChangingMembership"},
		{name: "or the update of an EKS node group", members: "a,leader b c",
			and: tainted("eks.amazonaws.com/nodegroup", "a1"), want: "HandOff db-1; wait ChangingMembership"},
		{name: "but not one that an autoscaler only considers", members: "a,leader b c",
			and: tainted("DeletionCandidateOfClusterAutoscaler", "a1"), want: "settled"},
		{name: "no member restarts into a zone that is being drained", members: "a,leader b c", after: env,
			and: tainted("karpenter.sh/disrupted", "c1", "c2", "c3"), want: "wait NoNode"},
		{name: "but not to be handed straight back", members: "a,new,leader,cordoned b", after: env,
			want: "close budget; wait BudgetUnobserved"},
		{name: "a failed member that missed its update still gets it", members: "a,down b,new,lagging", after: env,
			want: "delete db-0; wait RollingOut",
			and: func(f *member.Facts) {
				f.StoredRoster.Members["db-0"].Restarted = true
				f.StoredRoster.Members["db-1"].Restarted = true
			}},
		{name: "leadership does not move to another cordoned node", members: "a,leader,cordoned b,cordoned c,cordoned",
			want: "settled"},
		{name: "a member that is down but Ready does not hold up a drain", members: "a,leader b,cutoff,cordoned c",
			want: "delete db-1; wait MemberUnhealthy"},
		{name: "Static keeps a voter's pod", members: "a,leader b c a", after: given.Replicas(3), want: "stall StillAVoter"},
		{name: "and brings it back", members: "a,leader b c a,gone", after: given.Replicas(3),
			want: "create db-3 in a (new); stall StillAVoter"},
		{name: "until the user has removed it", members: "a,leader b c a,unlisted", after: given.Replicas(3),
			want: "delete db-3; wait Scaling"},
	}))
}

func TestJoin(t *testing.T) {
	five := given.Replicas(5)
	announced := func(f *member.Facts) {
		f.Observation.Last.Call = driver.Call{Verb: driver.Join, About: driver.Peer{Name: "db-3"}}
	}
	run(t, with(given.Managed, []scenario{
		{name: "the intent comes first", members: "a,leader b c", after: five, want: "wait Scaling"},
		{name: "then the system is told", members: "a,leader b c", after: five, and: written,
			want: "Join db-3; wait ChangingMembership"},
		{name: "then the pod is made", members: "a,leader b c", after: five, and: steps(written, announced),
			want: "create db-3 in b (new); wait MemberUnhealthy"},
		{name: "then it is promoted", members: "a,leader b c a,joining,learner", after: five,
			want: "Join db-3; wait ChangingMembership"},
		{name: "even if the roster was lost", members: "a,leader b c a,learner", after: five,
			want: "Join db-3; wait ChangingMembership"},
		{name: "not while a member is down", members: "a,leader b,down c", after: five, and: written,
			want: "wait MemberUnhealthy"},
		{name: "never onto a former member's volume", members: "a,leader b c a,former", after: given.Replicas(4),
			and: written, want: "Join db-4; wait ChangingMembership"},
		{name: "a joiner is mended at any time", members: "a,leader b c a,joining,learner", after: env,
			want: "delete db-3; wait RollingOut"},
		{name: "or withdrawn", members: "a,leader b a,joining,learner c", after: given.Replicas(3), and: observed,
			want: "close budget; Leave db-2; wait ChangingMembership"},
	}))
}

func TestLeave(t *testing.T) {
	three := given.Replicas(3)
	run(t, with(given.Managed, []scenario{
		{name: "the budget closes first", members: "a,leader b c a", after: three,
			want: "close budget; wait BudgetUnobserved"},
		{name: "then the system is told", members: "a,leader b c a", after: three, and: observed,
			want: "close budget; Leave db-3; wait ChangingMembership"},
		{name: "the leader stays if it can", members: "a b c a,leader", after: three, and: observed,
			want: "close budget; Leave db-0; wait ChangingMembership"},
		{name: "and else hands off", members: "a b c a,leader,marked", after: three,
			want: "HandOff db-0; wait ChangingMembership"},
		{name: "a drain that overtakes it holds it", members: "a,leader b,terminating c a,removing", after: three,
			want: "wait MemberUnhealthy"},
		{name: "the pod goes once it is unlisted", members: "a,leader b c a,removing,unlisted", after: three,
			want: "delete db-3; wait Scaling"},
		{name: "and the claim is marked", members: "a,leader b c a,leaving,unlisted,gone", after: three,
			want: "patch data-db-3; wait Scaling"},
		{name: "it is not taken back", members: "a,leader b c a,removing", and: observed,
			want: "close budget; Leave db-3; wait ChangingMembership"},
		{name: "it does not hold back the update that mends another", members: "a,leader b,down c a b,removing",
			after: all(env, given.Replicas(4)),
			want:  "delete db-1; wait RollingOut"},
		{name: "nor the withdrawal of another that is down", members: "a,leader b c a,removing b,down", after: three,
			and: observed, want: "close budget; Leave db-4; wait ChangingMembership"},
		{name: "a leaver is mended if it cannot leave without its vote", members: "a,lagging b,down",
			after: all(env, given.Replicas(1)), want: "delete db-1; wait RollingOut"},
		{name: "a voter on its way out keeps a pod", members: "a b,removing,gone", after: given.Replicas(1),
			want: "create db-1 in b (new); wait MemberUnhealthy"},
	}))
}

func TestReplace(t *testing.T) {
	after := func(d time.Duration) func(*member.Facts) {
		return steps(written, later(d), func(f *member.Facts) { f.Observation.Ended = f.Now }, observed)
	}
	zoneOut := func(f *member.Facts) {
		for name := range given.Nodes(3, "c") {
			delete(f.Nodes, name)
		}
	}
	const leaves = "close budget; Leave db-2; wait ChangingMembership"
	patient := given.ReplaceAfter("2m")
	run(t, with(given.Managed, []scenario{
		{name: "never by default", members: "a,leader b c,down", and: after(time.Hour),
			want: "stall ProgressDeadlineExceeded"},
		{name: "on request", members: "a,leader b c,down,replace", and: observed, want: leaves},
		{name: "after the time", members: "a,leader b c,down", after: patient, and: after(2 * time.Minute), want: leaves},
		{name: "and not before", members: "a,leader b c,down", after: patient, and: after(time.Minute),
			want: "wait MemberUnhealthy"},
		{name: "later on a cordoned node", members: "a,leader b c,down,cordoned", after: patient, and: after(5 * time.Minute),
			want: "wait MemberUnhealthy"},
		{name: "but in the end", members: "a,leader b c,down,cordoned", after: patient, and: after(6 * time.Minute),
			want: leaves},
		{name: "never for being unknown", members: "a,leader b c,silent", after: patient, and: after(5 * time.Minute),
			want: "wait MemberUnhealthy"},
		{name: "nor for a bad rollout", members: "a,leader b c,new,down", after: all(patient, env),
			and: after(5 * time.Minute), want: "wait MemberUnhealthy"},
		{name: "nor for a bad Secret that it took first", members: "a,leader b c,down", after: all(patient, restartOn),
			want: "wait MemberUnhealthy",
			and: steps(secretWas(map[time.Duration]string{30 * time.Second: "bad"}), createdAgo(20*time.Second, 2),
				after(5*time.Minute))},
		{name: "nor while its zone is out", members: "a,leader b c,unschedulable,replace", and: zoneOut,
			want: "wait DomainDown"},
		{name: "nor without a quorum", members: "a,lagging b,down c,down,replace", want: "stall QuorumLost"},
		{name: "leadership does not return to it from a cordoned node", members: "a,leader,cordoned b,replace",
			want: "close budget; wait BudgetUnobserved"},
		{name: "a member that it waits for is mended first", members: "a,leader b,down c,replace", after: env,
			want: "delete db-1; wait RollingOut"},
		{name: "or finishes its join", members: "a,leader b c,replace a,joining,learner",
			want: "Join db-3; wait ChangingMembership"},
		{name: "its claim goes after its pod", members: "a,leader b c,leaving,unlisted,gone",
			want: "delete data-db-2; wait Scaling",
			and:  func(f *member.Facts) { f.StoredRoster.Members["db-2"].Replace = true }},
	}))
}

func TestClusterIsFoundedOnlyFromNothing(t *testing.T) {
	bootstrap := func(facts member.Facts) (values []string) {
		facts.StoredRoster = nil
		for _, creation := range plan.For(facts).Creations {
			for _, env := range creation.Pod.Spec.Containers[0].Env {
				if env.Name == "QUORATE_ETCD_INITIAL_CLUSTER_STATE" {
					values = append(values, env.Value)
				}
			}
		}
		return values
	}
	empty := given.Facts("", all(given.Managed, ordered), given.Replicas(3))
	if got := bootstrap(empty); fmt.Sprint(got) != "[new new new]" {
		t.Errorf("from nothing: %v", got)
	}
	restored := given.Facts("a,gone b,gone c,gone a,gone", given.Managed, given.Replicas(3))
	restored.Claims["db-1"][0].Annotations = map[string]string{v1alpha1.AnnotationLeft: "true"}
	if got := bootstrap(restored); fmt.Sprint(got) != "[existing existing existing]" {
		t.Errorf("from claims: %v", got)
	}
	doomed := given.Facts("a,gone", given.Managed, nil)
	doomed.StoredRoster = nil
	doomed.Claims["db-0"][0].DeletionTimestamp = new(metav1.NewTime(given.Now))
	if !plan.For(doomed).Roster.Founding {
		t.Error("a claim that is being deleted was taken for data")
	}
	restored.StoredRoster = nil
	if plan.For(restored).Roster.Members["db-1"] != nil {
		t.Error("a member that had left is back")
	}
}

func TestNoFounderStartsBeforeTheRosterNamesThemAll(t *testing.T) {
	facts := given.Facts("- b,unbound,former c,unbound,former", given.Managed, given.Replicas(3))
	facts.RepairOnly = true
	facts.Observation.View = driver.View{}
	if p := passing(facts); len(p.Creations) > 0 {
		t.Error(transcript(p))
	}
}
