package quorumset_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
	"quorate.dev/quorate/test/fixture"
	"quorate.dev/quorate/test/given"
)

func TestBudgetAndRosterPrecedeEveryPod(t *testing.T) {
	f := fixture.New(t, given.Facts("", nil, given.Replicas(3)))
	calls, err := f.SyncOnce()
	f.Must(err)
	firstPod := slices.Index(calls, "create pods")
	for _, needed := range []string{
		"configmaps", "controllerrevisions", "poddisruptionbudgets", "services", "persistentvolumeclaims",
	} {
		if i := slices.Index(calls, "create "+needed); i < 0 || i > firstPod {
			t.Errorf("%s not created before the first pod: %v", needed, calls)
		}
	}
	if n := strings.Count(fmt.Sprint(calls), "create pods"); n != 3 {
		t.Errorf("created %d pods, want 3", n)
	}
}

func TestSettledSetMakesNoCall(t *testing.T) {
	f := fixture.New(t, given.Facts("a b c", nil, nil))
	_, err := f.SyncOnce()
	f.Must(err)
	settled, err := f.FakeQuorate.QuorateV1alpha1().QuorumSets("ns").Get(t.Context(), "db", metav1.GetOptions{})
	f.Must(err)
	settled.ResourceVersion = strconv.Itoa(1 << 20)
	f.Must(f.Owners.GetStore().Update(settled))
	f.FakeQuorate.ClearActions()
	events := len(f.Recorded.Events)

	calls, err := f.SyncOnce()
	if err != nil || len(calls)+len(f.FakeQuorate.Actions()) > 0 || len(f.Recorded.Events) > events {
		t.Errorf("a second sync made calls %v and %v, and %d Events, with error %v", calls, f.FakeQuorate.Actions(),
			len(f.Recorded.Events)-events, err)
	}
}

func TestMembersPatchedTogetherShareAnEvent(t *testing.T) {
	f := fixture.New(t, given.Facts("a b c", nil, given.Label("x")))
	_, err := f.SyncOnce()
	f.Must(err)
	var patched []string
	for len(f.Recorded.Events) > 0 {
		if event := <-f.Recorded.Events; strings.HasPrefix(event, "Normal Patched") {
			patched = append(patched, event)
		}
	}
	if len(patched) != 1 || !strings.Contains(patched[0], "Took db-0, db-1 and db-2 to revision") {
		t.Errorf("Events are %q, want one that names all three", patched)
	}
}

func TestNothingIsDisruptedFromAStaleCache(t *testing.T) {
	f := fixture.New(t, given.Facts("a b c", nil, given.Env("1")))
	for range 3 {
		_, err := f.SyncOnce()
		f.Must(err)
	}
	if !slices.Equal(f.Evicted, []string{"db-2"}) {
		t.Errorf("evicted %v, want only db-2, once", f.Evicted)
	}
}

func TestNothingIsDisruptedWithoutItsRosterWrite(t *testing.T) {
	f := fixture.New(t, given.Facts("a b c", nil, given.Env("1")))
	f.FailPatches("configmaps", apierrors.NewConflict(corev1.Resource("configmaps"), "db-quorate", nil))
	if _, err := f.SyncOnce(); err != nil || f.Evicted != nil {
		t.Errorf("evicted %v with error %v, want neither", f.Evicted, err)
	}
}

func TestPodReturnsThoughItsBudgetCannotBeWritten(t *testing.T) {
	facts := given.Facts("a,gone b c", nil, nil)
	facts.Budget.Spec.MinAvailable = nil
	f := fixture.New(t, facts)
	f.FailPatches("poddisruptionbudgets",
		apierrors.NewForbidden(corev1.Resource("poddisruptionbudgets"), "db-quorate", nil))
	if calls, err := f.SyncOnce(); err == nil || !slices.Contains(calls, "create pods") {
		t.Errorf("calls %v with error %v, want a pod and the error", calls, err)
	}
	if got := f.Condition(v1alpha1.ConditionStalled); got.Reason != string(v1alpha1.ReasonWriteRefused) {
		t.Errorf("Stalled is %+v", got)
	}
}

func TestNoPodIsCreatedUntilItsBudgetIsWritten(t *testing.T) {
	f := fixture.New(t, given.Facts("a b c", nil, given.Replicas(5)))
	f.FailPatches("poddisruptionbudgets", apierrors.NewTimeoutError("", 0))
	if calls, err := f.SyncOnce(); err == nil || slices.Contains(calls, "create pods") {
		t.Errorf("calls %v with error %v, want the error and no pod", calls, err)
	}
}

func TestBudgetIsNotLoweredOnAStaleCache(t *testing.T) {
	for gone, want := range map[bool]bool{false: true, true: false} {
		facts := given.Facts("a b c", nil, nil)
		given.Observe(&facts, setowner.Budget(facts.Set, 3))
		f := fixture.New(t, facts)
		if gone {
			f.Must(f.FakeKube.CoreV1().Pods("ns").Delete(t.Context(), "db-1", metav1.DeleteOptions{}))
		}
		if calls, err := f.SyncOnce(); err != nil || slices.Contains(calls, "patch poddisruptionbudgets") != want {
			t.Errorf("with a pod gone unseen %t: calls %v with error %v", gone, calls, err)
		}
	}
}

func TestWriteWithNoAnswerIsReadBackAndWaitedFor(t *testing.T) {
	facts := given.Facts("a b c", nil, nil)
	facts.Budget.Spec.MinAvailable = nil
	facts.Budget.ResourceVersion = "1"
	f := fixture.New(t, facts)
	f.FailPatches("poddisruptionbudgets", apierrors.NewTimeoutError("", 0))
	if _, err := f.SyncOnce(); err == nil {
		t.Fatal("the write did not fail")
	}
	written := facts.Budget.DeepCopy()
	written.ResourceVersion = "2"
	f.Must(f.FakeKube.Tracker().Update(policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets"), written, "ns"))
	if calls, err := f.SyncOnce(); err != nil || !slices.Equal(calls, []string{"get poddisruptionbudgets"}) {
		t.Errorf("calls %v with error %v, want only the read", calls, err)
	}
}

func TestClaimOutlivesAPodThatTerminatesThroughARestore(t *testing.T) {
	facts := given.Facts("a b c a,leaving,terminating", given.DeleteClaimsWhenScaled, given.Replicas(3))
	facts.Pods["db-3"].OwnerReferences[0].UID = "before-the-restore"
	calls, err := fixture.New(t, facts).SyncOnce()
	if err != nil || slices.Contains(calls, "delete persistentvolumeclaims") {
		t.Errorf("calls %v with error %v, want the claim kept", calls, err)
	}
}

func TestRefusedEvictionIsReportedAndRetried(t *testing.T) {
	f := fixture.New(t, given.Facts("a b c", nil, given.Env("1")))
	f.EvictErr = apierrors.NewTooManyRequests("no budget", 0)
	if _, err := f.SyncOnce(); err == nil {
		t.Error("the sync asked for no retry")
	}
	if got := f.Condition(v1alpha1.ConditionProgressing); got.Reason != string(v1alpha1.ReasonBudgetSpent) {
		t.Errorf("Progressing is %+v", got)
	}
}

func TestRosterOfALaterFormatIsLeftAlone(t *testing.T) {
	f := fixture.New(t, given.Facts("a,gone b c", nil, nil))
	f.Rosters.Get("ns", "db-quorate").Data[roster.Key] = `{"format": 99}`
	if calls, err := f.SyncOnce(); err != nil || calls != nil {
		t.Errorf("calls %v with error %v, want neither", calls, err)
	}
	if got := f.Condition(v1alpha1.ConditionStalled); got.Reason != string(v1alpha1.ReasonRosterUnreadable) {
		t.Errorf("Stalled is %+v", got)
	}
}
