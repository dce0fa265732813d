package plan_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/core/rotation"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/test/given"
)

func TestDriverThatIsRefused(t *testing.T) {
	const refused = "a,refused b,refused c,refused"
	run(t, []scenario{
		{name: "a rollout goes by readiness", members: refused, before: given.Static, after: env,
			want: "evict db-2; wait RollingOut"},
		{name: "and waits for it", members: "a,refused b,refused c,new,refused,unready", before: given.Static, after: env,
			want: "wait MemberUnhealthy"},
		{name: "a change that shuts the driver out stops", members: "a,leader b c,new,refused", before: given.Static,
			after: env, want: "stall DriverRefused"},
		{name: "one that lets it in goes on", members: "a,refused b,refused c,new,leader", before: given.Static, after: env,
			want: "evict db-1; wait RollingOut"},
		{name: "a step that cannot be made is left out", members: refused, before: given.Static, after: env,
			and: traits(driver.Traits{Verbs: []driver.Verb{driver.BeforeRestart}}), want: "evict db-2; wait RollingOut"},
		{name: "nobody is replaced", members: "a,leader b,refused c,replace", before: given.Managed, and: observed,
			want: "stall DriverRefused"},
	})
	p := passing(given.Facts(refused+" a,refused b,refused", given.Static, nil))
	allowed := p.Budget.Allowed(p.Snapshot)
	if allowed != 1 || p.Degraded == nil || p.Degraded.Reason != v1alpha1.ReasonDriverRefused {
		t.Errorf("of five members the budget allows %d, and the set is degraded by %v", allowed, p.Degraded)
	}
}

func TestSilentMembersAreToldToBeForced(t *testing.T) {
	p := passing(given.Facts("a,silent b,silent c,silent", given.Static, env))
	if len(takenPods(p)) > 0 || !strings.Contains(p.Wait.Message, "kubectl quorate force") {
		t.Errorf("%s: %s", transcript(p), p.Wait.Message)
	}
}

func TestHandOffThatCannotSucceed(t *testing.T) {
	const last = "a,leader b,new c,new"
	run(t, with(given.Static, []scenario{
		{name: "it is tried again", members: last, after: env, and: steps(pass(29*time.Second), pass(time.Second)),
			want: "HandOff db-1; wait ChangingMembership"},
		{name: "and then the leader just restarts", members: last, after: env,
			and: steps(pass(30*time.Second), pass(time.Second)), want: "evict db-0; wait RollingOut"},
		{name: "a try of long ago does not count", members: last, after: env,
			and: steps(pass(5*time.Minute), pass(time.Second)), want: "HandOff db-1; wait ChangingMembership"},
	}))
}

func TestReplaceRequestSurvivesItsPod(t *testing.T) {
	facts := given.Facts("a,leader b c,replace", given.Managed, given.Annotate(v1alpha1.AnnotationPaused, "true"))
	written(&facts)
	delete(facts.Pods, "db-2")
	p := passing(facts)
	if p.Pending["db-2"] == "" || p.Creations[0].Pod.Annotations[v1alpha1.AnnotationReplace] != "true" {
		t.Errorf("its next pod has the annotations %v", p.Creations[0].Pod.Annotations)
	}
}

func TestOrdinalsStartIsTakenBack(t *testing.T) {
	cluster := preview.New(given.Facts("a b c", given.Managed, startAt(1)))
	play(cluster, nil)
	cluster.Set.Spec.Ordinals = nil
	if p, _ := play(cluster, nil); p.Wait != nil || member.Names(p.Members) != "db-1, db-2 and db-3" {
		t.Errorf("it ends with %s: %s", member.Names(p.Members), transcript(p))
	}
}

func TestDomainsInWhichNoMemberRanCanBeRenamed(t *testing.T) {
	for members, renamed := range map[string]bool{
		"a,unschedulable,unbound b,unschedulable,unbound c,unschedulable,unbound": true,
		"a,unschedulable b c": false,
	} {
		facts := given.Facts(members, given.Domains("a", "b", "c"), nil)
		text, err := passing(facts).Roster.Encode()
		if err != nil {
			t.Fatal(err)
		}
		accepted, err := json.Marshal(member.Accepted[v1alpha1.QuorumSetSpec]{UID: facts.Set.UID, Spec: facts.Set.Spec})
		if err != nil {
			t.Fatal(err)
		}
		base := member.BaselineForEdit(facts.Set,
			&corev1.ConfigMap{Data: map[string]string{roster.Key: text, member.AcceptedKey: string(accepted)}})
		next := facts.Set.DeepCopy()
		given.Domains("x", "b", "c")(next)
		if errs := validation.ValidateChange(next, base); (len(errs) == 0) != renamed {
			t.Errorf("%s: the errors are %v", members, errs)
		}
	}
}

func TestWaitForASetThatIsNotAtWorkStalls(t *testing.T) {
	other := given.Set("zk", 3)
	other.Status = v1alpha1.QuorumSetStatus{Replicas: 3,
		Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}}}
	after := func(f *member.Facts) {
		f.Others = rotation.AwaitOthers(f.Set, func(string) *v1alpha1.QuorumSet { return other })
	}
	run(t, with(given.Rotation(func(r *rotationSpec) { r.After = []string{"zk"} }), []scenario{
		{name: "not at once", members: "a b c", after: env, and: steps(after, pass(time.Minute), pass(time.Minute)),
			want: "wait AwaitingOthers"},
		{name: "but at the deadline", members: "a b c", after: env,
			and: steps(after, pass(time.Minute), pass(10*time.Minute)), want: "stall AwaitingOthers"},
	}))
}

func TestAdviceNamesNothingThatAGuardRefuses(t *testing.T) {
	facts := guardedFacts(t, given.Guard("db"), all(), given.StatefulSet("db", 3))
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "data-db-0", DeletionTimestamp: new(metav1.Now())},
	}
	facts.Claims = map[string][]*corev1.PersistentVolumeClaim{"db-0": {claim}}
	if advice := passing(facts).Wait.Message; strings.Contains(advice, "replace") || !strings.Contains(advice, "force") {
		t.Errorf("it says: %s", advice)
	}
}
