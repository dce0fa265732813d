package reconcile_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/test/fixture"
	"quorate.dev/quorate/test/given"
)

func TestChangeIsAcknowledgedAtOnceUnlessManySetsAreBusy(t *testing.T) {
	for busy, want := range map[int64]int{0: 1, 100: 0} {
		f := fixture.New(t, given.Facts("a b c", nil, given.Env("1")))
		f.StatusInterval = 5 * time.Second
		f.SetBusyCount(busy)
		if _, err := f.SyncOnce(); err != nil || len(f.FakeQuorate.Actions()) != want {
			t.Errorf("with %d busy sets, status was written %d times, with error %v", busy, len(f.FakeQuorate.Actions()), err)
		}
	}
}

func TestOneDryRunServesMembersThatAreAlike(t *testing.T) {
	grown := func(set *v1alpha1.QuorumSet) {
		set.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{
			corev1.ResourceMemory: resource.MustParse("1Gi"),
		}
	}
	env := given.Env("1")
	for name, test := range map[string]struct {
		members string
		edit    given.Edit
		ago     time.Duration
		want    bool
	}{
		"just after another's":          {"a b c,new", env, time.Second, false},
		"but not later":                 {"a b c,new", env, time.Minute, true},
		"nor before one is healthy":     {"a b c", env, time.Second, true},
		"nor if each needs more memory": {"a b c,new", given.All(env, grown), time.Second, true},
	} {
		facts := given.Facts(test.members, nil, test.edit)
		f := fixture.New(t, facts)
		f.Remember(f.Set).PassDryRun(facts.Update.Name, given.Now.Add(-test.ago))
		calls, err := f.SyncOnce()
		if err != nil || slices.Contains(calls, "create pods") != test.want || len(f.Evicted) != 1 {
			t.Errorf("%s: it called %v, evicted %v, and ended with %v", name, calls, f.Evicted, err)
		}
	}
}

func TestNoSpecIsSaidToStayInForceOnceTheRosterIsGone(t *testing.T) {
	f := fixture.New(t, given.Facts("a b c", nil, nil))
	f.Set.Spec.Profile = "valut"
	for _, stays := range []bool{true, false} {
		_, err := f.SyncOnce()
		f.Must(err)
		if got := f.Condition(v1alpha1.ConditionStalled).Message; strings.Contains(got, "stays in force") != stays {
			t.Errorf("Stalled says %q", got)
		}
		f.Must(f.Rosters.GetStore().Replace(nil, "1"))
		f.Remember(f.Set).Expectations = writer.Expectations{}
	}
}
