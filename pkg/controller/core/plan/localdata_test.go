package plan_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/quorumguard/guardowner"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/test/given"
)

// dataIn takes a set's claims away, and mounts a volume in their place.
func dataIn(source corev1.VolumeSource, path string) given.Edit {
	return func(set *v1alpha1.QuorumSet) {
		pod := &set.Spec.Template.Spec
		set.Spec.VolumeClaimTemplates = nil
		pod.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
		pod.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: path}}
	}
}

var (
	emptyDir = dataIn(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}, "/data")
	hostPath = dataIn(corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/var/lib/db"}}, "/data")
)

func noVolume(set *v1alpha1.QuorumSet) { set.Spec.VolumeClaimTemplates = nil }

func acceptLoss(set *v1alpha1.QuorumSet) { set.Spec.Disruption.AcceptDataLoss = true }

func sparesNone(f *member.Facts) { f.Observation.Spare = new(0) }

// unannotated leaves out the patches that take back the autoscaler's annotation.
func unannotated(f *member.Facts) {
	for _, pod := range f.Pods {
		delete(pod.Annotations, placement.AnnotationSafeToEvict)
	}
}

func TestDataInAnEmptyDir(t *testing.T) {
	const held = "close budget; stall DataNotKept"
	etcd := all(emptyDir, given.Profile("etcd"))
	mongodb := all(emptyDir, given.Profile("mongodb"))
	patroni := all(emptyDir, given.Profile("patroni"))
	scenarios := []scenario{
		{name: "the system does not copy it back", members: "a b c", before: etcd, after: env, want: held},
		{name: "even for a member that is down", members: "a b c,down", before: etcd, after: env, and: func(f *member.Facts) {
			f.Pods["db-2"].Status.ContainerStatuses[0].RestartCount = 1
		}, want: held},
		{name: "at rest only the budget is closed", members: "a b c", before: etcd, want: "close budget; settled"},
		{name: "the loss is accepted", members: "a b c", before: all(etcd, acceptLoss), after: env,
			want: "evict db-2; wait RollingOut"},
		{name: "no profile says that it is data", members: "a b c", before: emptyDir, after: env,
			want: "evict db-2; wait RollingOut"},
		{name: "with no volume at all it is in the container", members: "a b c",
			before: all(noVolume, given.Profile("etcd")), after: env, and: written, want: held},
		{name: "unless members keep none", members: "a b c", before: all(emptyDir, given.Profile("ceph-rgw")), after: env,
			want: "evict db-2; wait RollingOut"},
		{name: "the system copies it back", members: "a,leader b c", before: mongodb, after: env,
			want: "evict db-2; wait RollingOut"},
		{name: "but no driver sees that", members: "a b c", before: all(emptyDir, given.Profile("zookeeper")), after: env,
			want: held},
		{name: "or some has no other copy", members: "a,leader b c", before: mongodb, after: env, and: sparesNone,
			want: held},
		{name: "a replica goes under a closed budget", members: "a,leader b c", before: patroni, after: env, and: observed,
			want: "close budget; delete db-2; wait RollingOut"},
		{name: "which opens for the drain of a replica's node", members: "a,leader b c,cordoned", before: patroni,
			want: "settled"},
	}
	for i := range scenarios {
		if and := scenarios[i].and; and != nil {
			scenarios[i].and = steps(unannotated, and)
		} else {
			scenarios[i].and = unannotated
		}
	}
	run(t, scenarios)
	p := passing(given.Facts("a b c", etcd, nil))
	if !p.Budget.GuardUnready || p.Degraded == nil ||
		!strings.Contains(p.Degraded.Message, "spec.disruption.acceptDataLoss") {
		t.Errorf("the budget is %+v, and the set degraded by %v", p.Budget, p.Degraded)
	}
}

func TestPrimaryWithNoPersistence(t *testing.T) {
	const last = "a,leader,volatile b,new,volatile c,new,volatile"
	valkey := given.Profile("valkey")
	noHandOff := func(set *v1alpha1.QuorumSet) { set.Spec.Membership.Valkey = &v1alpha1.ValkeyDriver{} }
	run(t, []scenario{
		{name: "it hands off first", members: last, before: valkey, after: env, and: observed,
			want: "close budget; HandOff db-1; wait ChangingMembership"},
		{name: "and is held if it cannot", members: last, before: all(valkey, noHandOff), after: env,
			and:  steps(traits(driver.Traits{NoHandOff: true}), observed),
			want: "close budget; stall DataNotKept"},
		{name: "however long it tries", members: last, before: valkey, after: env,
			and:  steps(observed, pass(time.Minute), pass(time.Second)),
			want: "close budget; HandOff db-1; wait ChangingMembership"},
	})
}

func TestDataInAHostPath(t *testing.T) {
	logs := dataIn(corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/var/log/db"}}, "/var/log/db")
	cordon := func(f *member.Facts) { f.Nodes["c1"].Spec.Unschedulable = true }
	run(t, []scenario{
		{name: "a rollout waits for its node", members: "a b c", before: hostPath, after: env,
			and: steps(unannotated, cordon), want: "wait NoNode"},
		{name: "but not for a directory of logs", members: "a b c", before: logs, after: env, and: steps(unannotated, cordon),
			want: "evict db-2; wait RollingOut"},
		{name: "or if the loss is accepted", members: "a b c", before: all(hostPath, acceptLoss), after: env,
			and: steps(unannotated, cordon), want: "evict db-2; wait RollingOut"},
	})

	facts := given.Facts("a b c", hostPath, nil)
	written(&facts)
	delete(facts.Pods, "db-2")
	needs := placement.NeedsOf(&passing(facts).Creations[0].Pod.Spec)
	if !needs.Suits(facts.Nodes["c1"]) || needs.Suits(facts.Nodes["c2"]) {
		t.Error("a member that is drained can come back on another node")
	}

	facts.Hosts = facts.StoredRoster.Hosts
	facts.StoredRoster = nil
	if needs := placement.NeedsOf(&passing(facts).Creations[0].Pod.Spec); needs.Suits(facts.Nodes["c2"]) {
		t.Error("it can once its roster is deleted")
	}

	facts = guardedFacts(t, given.Guard("db"), env, given.StatefulSet("db", 3, hostPath))
	facts.Nodes = given.Nodes(2, "a", "b", "c")
	for ordinal, node := range []string{"a1", "b1", "c1"} {
		facts.Pods[given.Name(ordinal)].Spec.NodeName = node
	}
	if got := transcript(passing(facts)); got != "close budget; stall DataNotKept" {
		t.Errorf("a guard whose pods can go to other nodes: %s", got)
	}
}

func TestOnlyCopyIsNotDeleted(t *testing.T) {
	shrink := all(given.Replicas(3), given.DeleteClaimsWhenScaled)
	gone := func(f *member.Facts) {
		delete(f.Pods, "db-3")
		f.Observation.List = f.Observation.List[:3]
	}
	run(t, with(given.Managed, []scenario{
		{name: "by a replacement", members: "a,leader b c,replace", and: steps(sparesNone, unannotated, observed),
			want: "stall DataNotKept"},
		{name: "unless its loss is accepted", members: "a,leader b c,replace", after: acceptLoss,
			and: steps(sparesNone, unannotated, observed), want: "close budget; Leave db-2; wait ChangingMembership"},
		{name: "by a shrink", members: "a,leader b c a", after: shrink,
			and: steps(sparesNone, unannotated, observed, written, gone), want: "close budget; patch data-db-3; wait Scaling"},
	}))
}

func TestTaintStartsNoMove(t *testing.T) {
	fourZones := func(f *member.Facts) {
		f.Nodes["d1"] = given.Nodes(1, "d")["d1"]
		for _, name := range []string{"a1", "a2", "a3"} {
			f.Nodes[name].Spec.Taints = []corev1.Taint{
				{Key: "node.cilium.io/agent-not-ready", Effect: corev1.TaintEffectNoSchedule},
			}
		}
	}
	run(t, with(all(given.Managed, auto), []scenario{
		{name: "however long it lasts", members: "a b,leader c", and: steps(fourZones, pass(time.Hour), observed),
			want: "settled"},
	}))
}

func TestWithoutDataCoversOnlyTheStatefulSetsThatItNames(t *testing.T) {
	for _, test := range []struct {
		withoutData []string
		held        bool
	}{{nil, true}, {[]string{"other"}, true}, {[]string{"db"}, false}} {
		guard := given.Guard("db")
		guard.Spec.Profile = "vault"
		guard.Spec.WithoutData = test.withoutData
		guard.Spec.Membership.Mode = v1alpha1.MembershipReadiness
		got := transcript(passing(guardedFacts(t, guard, env, given.StatefulSet("db", 3, noVolume))))
		if strings.Contains(got, "DataNotKept") != test.held {
			t.Errorf("with %v named: %s", test.withoutData, got)
		}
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

func TestStatusSaysWhyTheMemberThatAllWaitForIsNotMended(t *testing.T) {
	guard := given.Guard("db")
	guard.Spec.Profile = "ceph-osd"
	facts := guardedFacts(t, guard, all(env, given.Replicas(4)), given.StatefulSet("db", 5, hostPath))
	crash(0)(&facts)
	if got := transcript(passing(facts)); !strings.HasSuffix(got, "stall DataNotKept") {
		t.Error(got)
	}
}

func TestMemberReturnsToANodeThatTheRosterCouldNotRecord(t *testing.T) {
	facts := given.Facts("a b c", hostPath, nil)
	facts.Hosts = passing(facts).Roster.Hosts
	delete(facts.Pods, "db-2")
	if got := passing(facts).Member("db-2").Host; got != "c1" {
		t.Errorf("db-2 returns to %q, want c1", got)
	}
}
