package plan_test

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/quorumguard/guardowner"
	"quorate.dev/quorate/test/given"
)

// guardedFacts has settled StatefulSets that have just been edited, and a budget that Kubernetes has taken up.
func guardedFacts(t *testing.T, guard *v1alpha1.QuorumGuard, edit given.Edit, old ...*appsv1.StatefulSet) member.Facts {
	t.Helper()
	var applied []*appsv1.StatefulSet
	for _, set := range old {
		applied = append(applied, set.DeepCopy())
		given.EditStatefulSet(applied[len(applied)-1], edit)
	}
	cluster, err := guardowner.PreviewFrom(guard, old, applied, []string{"a", "b", "c"})
	if err != nil {
		t.Fatal(err)
	}
	cluster.Budget = preview.Observed(cluster.Facts, pdb.Open(member.Take(cluster.Facts)))
	return cluster.Facts
}

// noPolicy has nothing hold a guard's StatefulSets.
func noPolicy(f *member.Facts) {
	for _, set := range guardowner.Of(*f).StatefulSets {
		set.Held = false
	}
}

// loseStatefulSet has one of a guard's StatefulSets deleted, and its pods left.
func loseStatefulSet(f member.Facts, index int) {
	set := guardowner.Of(f).StatefulSets[index]
	set.Object = nil
	set.Update = nil
}

func crash(ordinals ...int) func(*member.Facts) {
	return func(f *member.Facts) {
		for _, ordinal := range ordinals {
			crashPod(f.Pods[given.Name(ordinal)])
		}
	}
}

func crashPod(pod *corev1.Pod) {
	pod.Status.Conditions = nil
	pod.Status.ContainerStatuses[0].State = corev1.ContainerState{
		Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"},
	}
}

func TestGuardsNextStep(t *testing.T) {
	rolling := given.Strategy(appsv1.RollingUpdateStatefulSetStrategyType)
	object := func(change func(*appsv1.StatefulSet)) func(*member.Facts) {
		return func(f *member.Facts) { change(guardowner.Of(*f).StatefulSets[0].Object) }
	}
	restartAll := func(f *member.Facts) { f.Set.Annotations = map[string]string{v1alpha1.AnnotationRestart: "now"} }
	for name, c := range map[string]struct {
		before, after given.Edit
		and           func(*member.Facts)
		want          string
	}{
		"nothing has changed":      {all(), all(), nil, "settled"},
		"a change needs a restart": {all(), given.Env("1"), nil, "evict db-4; wait RollingOut"},
		"a change needs none": {all(), given.Label("1"), nil,
			"patch db-0; patch db-1; patch db-2; patch db-3; patch db-4; wait RollingOut"},
		"members that are down go together": {all(), given.Env("1"), crash(0, 1, 2),
			"delete db-2; delete db-1; delete db-0; wait RollingOut"},
		"unless the rest are a quorum":       {all(), given.Env("1"), crash(0, 2), "delete db-2; wait RollingOut"},
		"under OrderedReady only the lowest": {ordered, given.Env("1"), crash(0, 2), "delete db-0; wait RollingOut"},
		"even if that one is only unready": {ordered, given.Env("1"),
			steps(crash(2), fallsIll(0), later(time.Minute), observed), "close budget; delete db-0; wait OrderedReady"},
		"Kubernetes rolls it out":          {rolling, given.Env("1"), noPolicy, "wait RollingOut"},
		"unless it is held":                {rolling, given.Env("1"), nil, "evict db-4; wait RollingOut"},
		"a restart under RollingUpdate":    {rolling, all(), restartAll, "evict db-4; wait RollingOut"},
		"a restart during its own rollout": {rolling, given.Env("1"), steps(noPolicy, restartAll), "wait RollingOut"},
		"it is being scaled down":          {all(), all(given.Env("1"), given.Replicas(3)), noPolicy, "wait Scaling"},
		"its status is behind": {all(), given.Env("1"), object(func(set *appsv1.StatefulSet) { set.Generation = 2 }),
			"wait StatefulSetUnobserved"},
		"a pod is not yet adopted": {all(), given.Env("1"), func(f *member.Facts) { f.Pods["db-4"].OwnerReferences = nil },
			"wait StatefulSetUnobserved"},
		"an operator owns it": {all(), given.Env("1"), object(ownedByOperator), "settled"},
		"a restart of what an operator owns": {all(), all(), func(f *member.Facts) {
			restartAll(f)
			object(ownedByOperator)(f)
		},
			"stall DrivenElsewhere"},
		"a new guard has the annotation": {all(), all(), func(f *member.Facts) { restartAll(f); f.StoredRoster = nil },
			"settled"},
		"a drain brought a bad revision in": {all(), given.Env("1"), func(f *member.Facts) {
			f.StoredRoster = passing(*f).Roster
			f.Pods["db-1"].UID = "new"
			f.Pods["db-1"].Labels[appsv1.ControllerRevisionHashLabelKey] = f.Update.Name
			crash(1, 3)(f)
		}, "stall ProgressDeadlineExceeded"},
	} {
		t.Run(name, func(t *testing.T) {
			facts := guardedFacts(t, given.Guard("db"), c.after, given.StatefulSet("db", 5, c.before))
			if c.and != nil {
				c.and(&facts)
			}
			if got := transcript(passing(facts)); got != c.want {
				t.Errorf("\n got: %s\nwant: %s", got, c.want)
			}
		})
	}
}

func ownedByOperator(set *appsv1.StatefulSet) {
	set.OwnerReferences = []metav1.OwnerReference{{Kind: "Database", Name: "db", Controller: new(true)}}
}

func TestGuardsBudgetIsClosedToAScaleDown(t *testing.T) {
	// With no policy, Kubernetes deletes two members whatever the budget says, so it cannot spare two more.
	facts := guardedFacts(t, given.Guard("db"), given.Replicas(3), given.StatefulSet("db", 5))
	noPolicy(&facts)
	p := passing(facts)
	if allowed := p.Budget.Allowed(p.Snapshot); allowed != 0 {
		t.Errorf("it allows %d", allowed)
	}
}

func TestGuardOverSeveralStatefulSets(t *testing.T) {
	guard := given.Guard("db", "db-a", "db-b", "db-c")
	guard.Spec.Disruption.Policy = v1alpha1.PolicyDomain
	sets := []*appsv1.StatefulSet{given.StatefulSet("db-a", 2), given.StatefulSet("db-b", 2), given.StatefulSet("db-c", 2)}
	facts := guardedFacts(t, guard, given.Env("1"), sets...)
	first := passing(facts)
	if got := transcript(first); got != "wait AwaitingEdits" || !first.Wake.Equal(facts.Now.Add(10*time.Second)) {
		t.Errorf("just after the edit: %s, until %s", got, first.Wake)
	}
	facts.StoredRoster = first.Roster
	facts.Now = first.Wake
	if got := transcript(passing(facts)); got != "evict db-c-1; wait RollingOut" {
		t.Errorf("once all have had it: %s", got)
	}

	facts = guardedFacts(t, guard, all(), sets...)
	crashPod(facts.Pods["db-a-0"])
	facts.Budget = preview.Observed(facts, pdb.Open(member.Take(facts)))
	open := preview.Observed(facts, passing(facts).Budget)
	got := metav1.FormatLabelSelector(open.Spec.Selector)
	if got != "statefulset.kubernetes.io/pod-name in (db-b-0,db-b-1,db-c-0,db-c-1)" || pdb.Excepted(open) != "a" {
		t.Errorf("with a member down in a, the budget selects %s", got)
	}
}

func TestGuardRestartsNothingWhileOneOfItsStatefulSetsIsMissing(t *testing.T) {
	facts := guardedFacts(t, given.Guard("db", "db-a", "db-b"), given.Env("1"), given.StatefulSet("db-a", 3),
		given.StatefulSet("db-b", 2))
	loseStatefulSet(facts, 1)
	crashPod(facts.Pods["db-a-0"])
	if p := passing(facts); len(takenPods(p)) > 0 || p.Wait.Reason != v1alpha1.ReasonStatefulSetMissing {
		t.Error(transcript(p))
	}
}

func TestMembersOfAMissingStatefulSetStillCountWithNoPod(t *testing.T) {
	facts := guardedFacts(t, given.Guard("db"), all(), given.StatefulSet("db", 5))
	facts.StoredRoster = passing(facts).Roster
	loseStatefulSet(facts, 0)
	delete(facts.Pods, "db-3")
	delete(facts.Pods, "db-4")
	if p := passing(facts); len(p.Members) != 5 || p.Budget.Allowed(p.Snapshot) != 0 {
		t.Errorf("of %d members, it spares %d", len(p.Members), p.Budget.Allowed(p.Snapshot))
	}
}

func TestRollbackOfAStatefulSetIsProgress(t *testing.T) {
	facts := guardedFacts(t, given.Guard("db"), given.Env("1"), given.StatefulSet("db", 3))
	facts.Progress = passing(facts).Progress
	set := guardowner.Of(facts).StatefulSets[0].Object
	facts.Now = facts.Now.Add(time.Hour)
	set.Generation = 2
	set.Status.ObservedGeneration = 2
	if got := transcript(passing(facts)); got != "evict db-2; wait RollingOut" {
		t.Error(got)
	}
}

func TestOrderedStatefulSetsGiveTheChangeFirstToAServerThatNeverWorked(t *testing.T) {
	guard := given.Guard("db", "db-a", "db-b", "db-c")
	var sets []*appsv1.StatefulSet
	for _, name := range guard.Spec.StatefulSets {
		sets = append(sets, given.StatefulSet(name, 1, ordered))
	}
	facts := guardedFacts(t, guard, env, sets...)
	for _, pod := range facts.Pods {
		pod.Status.Conditions[0].Status = corev1.ConditionFalse
		pod.Status.ContainerStatuses[0].Ready = false
	}
	facts.Pods["db-a-0"].Status.ContainerStatuses[0].State.Running.StartedAt.Time = facts.Now.Add(-24 * time.Hour)
	steps(written, later(time.Minute), observed)(&facts)
	if got := transcript(passing(facts)); !strings.Contains(got, "delete db-c-0") {
		t.Error(got)
	}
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
