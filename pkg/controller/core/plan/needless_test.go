package plan_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/quorumguard/guardowner"
	"quorate.dev/quorate/test/given"
)

// inTemplate annotates the pod template, or with no value takes the annotation off.
func inTemplate(key, value string) given.Edit {
	return func(set *v1alpha1.QuorumSet) {
		delete(set.Spec.Template.Annotations, key)
		if value != "" {
			metav1.SetMetaDataAnnotation(&set.Spec.Template.ObjectMeta, key, value)
		}
	}
}

func TestRequestInATemplateAsksForNothing(t *testing.T) {
	for _, key := range []string{v1alpha1.AnnotationRestart, v1alpha1.AnnotationForce} {
		facts := guardedFacts(t, given.Guard("db"), all(), given.StatefulSet("db", 3, inTemplate(key, "2")))
		if got := transcript(passing(facts)); got != "settled" {
			t.Errorf("with %s in the template: %s", key, got)
		}
		facts.Pods["db-1"].Annotations[key] = "true"
		if p := passing(facts); len(takenPods(p)) != 1 || takenPods(p)[0].Pod().Name != "db-1" {
			t.Errorf("with another value of %s on a pod: %s", key, transcript(p))
		}
	}
}

func TestRestartStamp(t *testing.T) {
	const noRestart = "patch db-0; patch db-1; patch db-2; wait RollingOut"
	stamp := func(value string) given.Edit { return inTemplate("kubectl.kubernetes.io/restartedAt", value) }
	march := stamp("2025-03-01T00:00:00Z")
	run(t, []scenario{
		{name: "a later one restarts", members: "a b c", before: march, after: stamp("2025-04-01T00:00:00Z"),
			want: "evict db-2; wait RollingOut"},
		{name: "an earlier one does not", members: "a b c", before: march, after: stamp("2025-02-01T00:00:00Z"),
			want: noRestart},
		{name: "nor does its removal", members: "a b c", before: march, after: stamp(""), want: noRestart},
	})
}

func TestNewGuardHoldsAnEarlierEdit(t *testing.T) {
	const held, rolls = "wait EarlierEdit", "evict db-2; wait RollingOut"
	editedAfterGuard := func(d time.Duration) func(*member.Facts) {
		return func(f *member.Facts) {
			f.StoredRoster = nil
			f.Set.CreationTimestamp = metav1.NewTime(f.Now.Add(-time.Hour))
			guardowner.Of(*f).StatefulSets[0].Update.Created = f.Set.CreationTimestamp.Add(d)
		}
	}
	found := steps(editedAfterGuard(-time.Minute), written)
	annotate := func(key string) func(*member.Facts) { return edited(given.Annotate(key, "true")) }
	for name, test := range map[string]struct {
		and  func(*member.Facts)
		want string
	}{
		"at first":            {editedAfterGuard(-time.Minute), held},
		"and for days":        {steps(found, later(72*time.Hour), written), held},
		"until it is resumed": {steps(found, annotate(v1alpha1.AnnotationResume)), rolls},
		"or restarted":        {steps(found, annotate(v1alpha1.AnnotationRestart)), rolls},
		"or edited again": {steps(found, func(f *member.Facts) {
			f.StoredRoster.EarlierEdits[0].Revision = "db-earlier"
		}), rolls},
		"an edit that came after it": {editedAfterGuard(time.Second), rolls},
		"a StatefulSet that it gains": {func(f *member.Facts) {
			f.StoredRoster.StatefulSets = nil
			f.StoredRoster.Members = nil
		}, held},
	} {
		facts := guardedFacts(t, given.Guard("db"), env, given.StatefulSet("db", 3))
		test.and(&facts)
		if got := transcript(passing(facts)); got != test.want {
			t.Errorf("%s: %s, want %s", name, got, test.want)
		}
	}
}
