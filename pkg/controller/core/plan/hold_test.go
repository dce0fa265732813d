package plan_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/quorumguard/guardowner"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
	"quorate.dev/quorate/test/given"
)

func partitioned(partition int32) given.Edit {
	return func(set *v1alpha1.QuorumSet) {
		set.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{
			Type:          appsv1.RollingUpdateStatefulSetStrategyType,
			RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: &partition},
		}
	}
}

// ledBy has the driver see every running member as a healthy voter, and list the first so many.
func ledBy(leader, listed int) func(*member.Facts) {
	return func(f *member.Facts) {
		f.Observation = &driver.Observation{
			View: driver.View{Reports: map[string]driver.Report{}}, Runs: map[string]driver.Run{},
			Ended: f.Now, Expires: f.Now.AddDate(1, 0, 0), Current: true,
		}
		for ordinal := range listed {
			f.Observation.List = append(f.Observation.List, driver.ListEntry{Name: given.Name(ordinal), Voter: true})
		}
		snapshot := member.Take(*f)
		for _, m := range snapshot.Where(snapshot.Running) {
			role := v1alpha1.RoleFollower
			if m.Ordinal == leader {
				role = v1alpha1.RoleLeader
			}
			f.Observation.Reports[m.Name] = driver.Report{Role: role, Healthy: true}
			f.Observation.Runs[m.Name] = snapshot.Peer(m).Run
			m.Pod.Labels[v1alpha1.LabelRole] = strings.ToLower(string(role))
		}
	}
}

// gone has members that were scaled away lose their pods, once the guard has seen them.
func gone(ordinals ...int) func(*member.Facts) {
	return func(f *member.Facts) {
		f.StoredRoster = passing(*f).Roster
		for _, ordinal := range ordinals {
			delete(f.Pods, given.Name(ordinal))
		}
	}
}

func updated(ordinals ...int) func(*member.Facts) {
	return func(f *member.Facts) {
		for _, ordinal := range ordinals {
			f.Pods[given.Name(ordinal)].Labels[appsv1.ControllerRevisionHashLabelKey] = f.Update.Name
		}
	}
}

func TestHeldStatefulSet(t *testing.T) {
	onlyType := given.Strategy(appsv1.RollingUpdateStatefulSetStrategyType)
	statefulSet := func(f *member.Facts) *appsv1.StatefulSet { return guardowner.Of(*f).StatefulSets[0].Object }
	operated := func(f *member.Facts) { ownedByOperator(statefulSet(f)) }
	deletesClaims := func(f *member.Facts) {
		statefulSet(f).Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
			WhenScaled: appsv1.DeletePersistentVolumeClaimRetentionPolicyType,
		}
	}
	spares := func(n int) func(*member.Facts) { return func(f *member.Facts) { f.Observation.Spare = &n } }
	forgotten := func(f *member.Facts) {
		f.Set.Annotations = map[string]string{
			v1alpha1.AnnotationForgetPrefix + "db-3": "1",
			v1alpha1.AnnotationForgetPrefix + "db-4": "1",
		}
	}
	onThirdTemplate := func(f *member.Facts) { f.Pods["db-1"].Labels[appsv1.ControllerRevisionHashLabelKey] = "db-third" }
	thirdIsRemoved := func(f *member.Facts) {
		f.StoredRoster = passing(*f).Roster
		f.StoredRoster.Members["db-3"].Phase = phase.Removing
		f.StoredRoster.Members["db-4"].Phase = phase.Full
	}
	plain := v1alpha1.QuorumGuardSpec{}
	votes := v1alpha1.QuorumGuardSpec{Profile: "etcd"}
	static := v1alpha1.QuorumGuardSpec{Profile: "etcd", Membership: v1alpha1.MembershipSpec{Etcd: &v1alpha1.EtcdDriver{}}}
	managed := *static.DeepCopy()
	managed.Membership.Mode = v1alpha1.MembershipManaged

	for _, c := range []struct {
		name          string
		spec          v1alpha1.QuorumGuardSpec
		before, after given.Edit
		and           func(*member.Facts)
		want          string
	}{
		{"the leader goes last", static, partitioned(0), env, ledBy(4, 5), "evict db-3; wait RollingOut"},
		{"with only the type it hands off", static, onlyType, env, ledBy(4, 5), "HandOff db-0; wait ChangingMembership"},
		{"to a member that has the update", static, onlyType, env, steps(updated(4), ledBy(3, 5)),
			"HandOff db-4; wait ChangingMembership"},
		{"and no member goes in vain", plain, onlyType, env, crash(1), "stall ProgressDeadlineExceeded"},
		{"one that a third template broke gets its old one back", plain, onlyType, env, steps(crash(1), onThirdTemplate),
			"delete db-1; wait RollingOut"},
		{"so does one that it has kept from ever being Ready", plain, onlyType, env,
			steps(fallsIll(1), startedAgo(0, 1), onThirdTemplate, later(time.Minute)), "close budget; wait BudgetUnobserved"},
		{"a label needs no order", plain, onlyType, given.Label("1"), updated(0, 1, 4),
			"patch db-2; patch db-3; wait RollingOut"},
		{"a partition keeps the lower ones", plain, partitioned(3), env, updated(3, 4), "settled"},
		{"an operator may own it", plain, partitioned(0), env, operated, "evict db-4; wait RollingOut"},
		{"the chart's budget is spent", plain, partitioned(0), env, chartsBudget(1), "evict db-4; wait RollingOut"},
		{"one that blocks all is passed", plain, partitioned(0), env, chartsBudget(0),
			"close budget; delete db-4; wait RollingOut"},

		{"the highest goes first", votes, all(), given.Replicas(3), steps(), "evict db-4; wait Scaling"},
		{"also under an operator", votes, all(), given.Replicas(3), operated, "evict db-4; wait Scaling"},
		{"but one that is down before it", votes, all(), given.Replicas(3), crash(3), "delete db-3; wait Scaling"},
		{"and two that are down, with no list", static, all(), given.Replicas(3), steps(crash(3, 4), ledBy(0, 0)),
			"delete db-4; wait Scaling"},
		{"none while another is down", votes, all(), given.Replicas(3), crash(0), "stall ProgressDeadlineExceeded"},
		{"voters go while a quorum remains", static, all(), given.Replicas(2), steps(ledBy(0, 5), gone(4)),
			"evict db-3; wait Scaling"},
		{"and no further", static, all(), given.Replicas(2), steps(ledBy(0, 5), gone(4, 3)), "stall StillAVoter"},
		{"not even one that is down", static, all(), given.Replicas(2), steps(crash(2), ledBy(0, 5), gone(4, 3)),
			"stall StillAVoter"},
		{"nor by anybody's delete", static, all(), given.Replicas(2), steps(ledBy(0, 5), gone(4, 3), deleting(2)),
			"refuse db-2 (StillAVoter); stall StillAVoter"},
		{"until they have left", static, all(), given.Replicas(2), steps(ledBy(0, 5), gone(4, 3), ledBy(0, 2)),
			"delete db-2; wait Scaling"},
		{"with no list, they count", votes, all(), given.Replicas(2), gone(4, 3), "stall StillAVoter"},
		{"until they are forgotten", votes, all(), all(given.Replicas(3)), steps(gone(4), forgotten),
			"evict db-3; wait Scaling"},
		{"data with three copies lose one", static, all(), given.Replicas(3), steps(ledBy(0, 5), spares(1), gone(4)),
			"stall DataNotKept"},
		{"an only copy stays", static, all(), given.Replicas(4), steps(ledBy(0, 5), spares(0)), "stall DataNotKept"},
		{"so do its claims, once it has left", managed, all(), given.Replicas(4),
			steps(deletesClaims, ledBy(0, 4), spares(0)), "stall DataNotKept"},
		{"a voter keeps its claims", static, all(), given.Replicas(4), steps(deletesClaims, ledBy(0, 5)),
			"stall StillAVoter"},
		{"so does anybody, beside a fault", plain, all(), given.Replicas(4), steps(deletesClaims, crash(0, 4)),
			"stall ProgressDeadlineExceeded"},
		{"Managed takes it off the list", managed, all(), given.Replicas(3), steps(chartsBudget(1), ledBy(0, 5)),
			"close budget; Leave db-4; wait ChangingMembership"},
		{"and then stops it", managed, all(), given.Replicas(3), ledBy(0, 4), "delete db-4; wait Scaling"},
		{"before the next that is to leave", managed, all(), given.Replicas(3), steps(crash(4), ledBy(0, 4), thirdIsRemoved),
			"delete db-4; wait Scaling"},
		{"with no policy, none waits for the others that are to go", plain, all(), given.Replicas(1),
			steps(noPolicy, deleting(4, 3, 2)), "admit db-4; admit db-3; refuse db-2 (MemberUnhealthy); wait Scaling"},
	} {
		t.Run(c.name, func(t *testing.T) {
			guard := given.Guard("db")
			guard.Spec = c.spec
			facts := guardedFacts(t, guard, c.after, given.StatefulSet("db", 5, c.before))
			c.and(&facts)
			if facts.ForeignBudgets == nil {
				facts.Budget = preview.Observed(facts, pdb.Open(passing(facts).Snapshot))
			}
			if got := transcript(passing(facts)); got != c.want {
				t.Errorf("\n got: %s\nwant: %s", got, c.want)
			}
		})
	}
}

func TestStalledScaleDownGivesTheSystemsCommand(t *testing.T) {
	guard := given.Guard("db")
	guard.Spec.Profile = "etcd"
	facts := guardedFacts(t, guard, given.Replicas(1), given.StatefulSet("db", 2))
	message := passing(facts).Wait.Message
	if !strings.Contains(message, "etcdctl member remove ID, with the ID that etcdctl member list shows for db-1") {
		t.Error(message)
	}
}

func TestWhatThePolicyIsToHold(t *testing.T) {
	rolling := partitioned(0)
	for name, c := range map[string]struct {
		rollouts      v1alpha1.Rollouts
		before, after given.Edit
		policy        member.Protection
		holds         bool
	}{
		"a policy that works":           {"", rolling, all(), member.Protection{Works: true}, true},
		"one that did before a restart": {"", rolling, all(), member.Protection{}, true},
		"one that has gone":             {"", rolling, all(), member.Protection{Fault: "it is not installed"}, false},
		"a scale to zero":               {"", rolling, given.Replicas(0), member.Protection{Works: true}, false},
		"a rollout left to Kubernetes":  {v1alpha1.RolloutsNever, rolling, all(), member.Protection{Works: true}, false},
		"a scale-down under OnDelete":   {v1alpha1.RolloutsNever, all(), all(), member.Protection{Works: true}, true},
	} {
		guard := given.Guard("db")
		guard.Spec.Rollouts = c.rollouts
		facts := guardedFacts(t, guard, c.after, given.StatefulSet("db", 3, c.before))
		facts.Admission.Policy = c.policy
		if got := guardowner.Of(facts).Holds(member.Take(facts)); slices.Contains(got, "db") != c.holds {
			t.Errorf("%s: it holds %v", name, got)
		}
	}
}

func TestSuspensionWakesTheStatefulSet(t *testing.T) {
	facts := guardedFacts(t, given.Guard("db"), all(), given.StatefulSet("db", 3))
	suspended(&facts)
	edits := passing(facts).PodEdits
	if len(edits) != 1 || metav1.HasLabel(edits[0].New.ObjectMeta, v1alpha1.LabelHeld) {
		t.Errorf("the plan edits %v", edits)
	}
}
