package quorumset_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clienttesting "k8s.io/client-go/testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/fixture"
	"quorate.dev/quorate/test/given"
)

func TestRepairAndBudgetDependOnNoOtherWrite(t *testing.T) {
	unused := func(f *fixture.Fixture) {
		f.Set.Spec.RevisionHistoryLimit = new(int32(0))
		f.Add(f.Revisions, &appsv1.ControllerRevision{ObjectMeta: f.Set.ChildMeta("db-unused")})
	}
	newer := func(f *fixture.Fixture) {
		f.Add(f.Revisions, &appsv1.ControllerRevision{ObjectMeta: f.Set.ChildMeta("db-newer"), Revision: 9})
	}
	orphaned := func(f *fixture.Fixture) { f.Services.Get("ns", "db").OwnerReferences = nil }
	for _, test := range []struct {
		verb, resource string
		after          given.Edit
		and            func(*fixture.Fixture)
	}{
		{"delete", "controllerrevisions", nil, unused},
		{"patch", "controllerrevisions", nil, newer},
		{"create", "controllerrevisions", given.Env("1"), nil},
		{"patch", "configmaps", given.Env("1"), nil},
		{"patch", "services", nil, orphaned},
		{"create", "cronjobs", given.Task("backup", v1alpha1.TaskBackup, ""), nil},
	} {
		for _, refusal := range []error{
			apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("by policy")),
			apierrors.NewInternalError(errors.New("a webhook is down")),
		} {
			facts := given.Facts("a,gone b c", nil, test.after)
			facts.Budget.Spec.MinAvailable = nil
			f := fixture.New(t, facts)
			if test.and != nil {
				test.and(f)
			}
			tries := f.Refuse(test.verb, test.resource, refusal)
			calls, _ := f.SyncOnce()
			created := slices.ContainsFunc(f.FakeKube.Actions(), func(action clienttesting.Action) bool {
				create, is := action.(clienttesting.CreateActionImpl)
				return is && action.Matches("create", "pods") && create.CreateOptions.DryRun == nil
			})
			if *tries == 0 || !created || !slices.Contains(calls, "patch poddisruptionbudgets") || f.Evicted != nil {
				t.Errorf("with %s %s answered by %q: calls %v, evicted %v", test.verb, test.resource, refusal, calls, f.Evicted)
			}
		}
	}
}

func TestPodReturnsOnceWritesOfItsBudgetHaveKeptFailing(t *testing.T) {
	facts := given.Facts("a,gone b,failed c", nil, nil)
	facts.Budget.Spec.MinAvailable = nil
	f := fixture.New(t, facts)
	f.Refuse("patch", "poddisruptionbudgets", apierrors.NewInternalError(errors.New("a webhook is down")))
	for _, want := range []bool{false, true} {
		calls, _ := f.SyncOnce()
		if slices.Contains(calls, "create pods") != want || slices.Contains(calls, "delete pods") != want {
			t.Errorf("after %s: calls %v", f.Clock.Now().Sub(given.Now), calls)
		}
		f.Wait(15 * time.Second)
	}
}

func TestCacheThatStaysBehindIsReported(t *testing.T) {
	f := fixture.New(t, given.Facts("a b c", nil, given.Env("1")))
	for range 3 {
		_, err := f.SyncOnce() // The fixture's caches never show the eviction.
		f.Must(err)
		f.Wait(2 * time.Minute)
	}
	if got := f.Condition(v1alpha1.ConditionStalled); got.Reason != "CacheStale" {
		t.Errorf("Stalled is %+v", got)
	}
}

func TestDriverThatNeverAnswersIsReported(t *testing.T) {
	f := fixture.New(t, given.Facts("a b c", given.Static, nil))
	for range 2 {
		_, err := f.SyncOnce() // The fixture's prober never runs.
		f.Must(err)
		f.Wait(2 * time.Minute)
	}
	if got := f.Condition(v1alpha1.ConditionStalled); got.Reason != string(v1alpha1.ReasonDriverUnreachable) {
		t.Errorf("Stalled is %+v", got)
	}
}

func TestWriteThatKeepsFailingStalls(t *testing.T) {
	f := fixture.New(t, given.Facts("a,gone b c", nil, nil))
	f.Refuse("create", "pods", apierrors.NewTooManyRequests("later", 0))
	for _, want := range []v1alpha1.Reason{v1alpha1.ReasonAsExpected, v1alpha1.ReasonWriteRefused} {
		_, _ = f.SyncOnce()
		if f.Condition(v1alpha1.ConditionStalled).Reason != string(want) {
			t.Errorf("Stalled is %+v, want %s", f.Condition(v1alpha1.ConditionStalled), want)
		}
		f.Wait(time.Hour)
	}
}

func TestSizeThatNoClaimTookCanBeTakenBack(t *testing.T) {
	for grown, want := range map[bool]v1alpha1.Reason{false: v1alpha1.ReasonSettled, true: v1alpha1.ReasonInvalidSpec} {
		facts := given.Facts("a b c", nil, given.Storage("100Gi"))
		if grown {
			facts = given.Facts("a b c", given.Storage("100Gi"), nil)
		}
		f := fixture.New(t, facts)
		given.Storage("1Gi")(f.Set)
		if _, err := f.SyncOnce(); err != nil || f.Condition(v1alpha1.ConditionReady).Reason != string(want) {
			t.Errorf("with claims grown %t: %+v, with error %v", grown, f.Condition(v1alpha1.ConditionReady), err)
		}
	}
}
