package quorumguard_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/test/fixture"
	"quorate.dev/quorate/test/given"
)

func TestGuardReadsARevisionOnceAndThenMakesNoCall(t *testing.T) {
	f := fixture.NewGuarded(t)
	f.Expect("get controllerrevisions, create configmaps, create poddisruptionbudgets")
	f.Expect("")
}

func TestRevisionThatCannotBeReadCostsNeitherTheBudgetNorAMember(t *testing.T) {
	f := fixture.NewGuarded(t)
	f.StatefulSet.Status.UpdateRevision = "kv-2"
	f.FakeKube.PrependReactor("get", "controllerrevisions",
		func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, errors.New("no answer") })
	f.Expect("get controllerrevisions, get controllerrevisions, create configmaps, create poddisruptionbudgets")
	guard, err := f.FakeQuorate.QuorateV1alpha1().QuorumGuards("guarded").Get(t.Context(), "kv", metav1.GetOptions{})
	f.Must(err)
	ready := meta.FindStatusCondition(guard.Status.Conditions, v1alpha1.ConditionReady)
	if len(f.Evicted) > 0 || !strings.Contains(ready.Message, "no answer") {
		t.Errorf("evicted %v, with the status %+v", f.Evicted, guard.Status)
	}
}

func TestGuardDropsOnlyEvictionsThatAPodHasInherited(t *testing.T) {
	for age, want := range map[time.Duration]string{
		2 * time.Hour: "patch poddisruptionbudgets",
		time.Hour:     "patch poddisruptionbudgets",
		time.Minute:   "",
	} {
		f := fixture.NewGuarded(t)
		f.SyncOnce()
		f.Cluster.Budgets.Get("guarded", "kv-quorate").Status.DisruptedPods = map[string]metav1.Time{
			"kv-1": metav1.NewTime(given.Now.Add(-age)),
		}
		f.Expect(want)
	}
}

func TestBudgetGoesWithItsGuardUnlessItWasOrphaned(t *testing.T) {
	for orphaned, want := range map[bool]string{false: "delete poddisruptionbudgets", true: ""} {
		f := fixture.NewGuarded(t)
		f.SyncOnce()
		f.Must(f.Guards.Owners.GetStore().Delete(f.Guard))
		f.Expect("") // The cache alone is not believed.
		f.Must(f.FakeQuorate.QuorateV1alpha1().QuorumGuards("guarded").Delete(t.Context(), "kv", metav1.DeleteOptions{}))
		if orphaned {
			f.Cluster.Budgets.Get("guarded", "kv-quorate").OwnerReferences = nil
		}
		f.Expect(want)
	}
}

func TestOnlyAGuardsOwnObjectsWakeIt(t *testing.T) {
	budget := func(app string) *policyv1.PodDisruptionBudget {
		return &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: "guarded", Name: "chart"},
			Spec: policyv1.PodDisruptionBudgetSpec{
				Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}},
			},
		}
	}
	for name, want := range map[string]int{"kv": 1, "other": 0} {
		for kind, event := range map[string]func(f *fixture.Guarded){
			"StatefulSet": func(f *fixture.Guarded) { f.Guards.EnqueueGuardsOf("guarded", name) },
			"claim":       func(f *fixture.Guarded) { f.Guards.EnqueueForClaim("guarded", "raft-data-"+name+"-0") },
			"budget":      func(f *fixture.Guarded) { f.Guards.EnqueueForBudget(budget(name)) },
		} {
			f := fixture.NewGuarded(t)
			event(f)
			if f.Guards.Queue.Len() != want {
				t.Errorf("the %s of %s woke %d guards", kind, name, f.Guards.Queue.Len())
			}
		}
	}
}

func TestGuardTakesThePlaceOfAFormerSet(t *testing.T) {
	ours := map[string]string{"app": "kv"}
	others := map[string]string{"app": "other"}
	for name, c := range map[string]struct {
		orphaned bool
		selects  map[string]string
		want     string
	}{
		"released": {selects: ours, want: "patch poddisruptionbudgets"},
		"orphaned": {orphaned: true, selects: others, want: "delete configmaps, patch poddisruptionbudgets"},
		"somebody else's, kept": {selects: others,
			want: "get controllerrevisions, create configmaps, create poddisruptionbudgets"},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture.NewGuarded(t)
			left := metav1.ObjectMeta{Namespace: "guarded", Name: "kv-quorate"}
			if c.orphaned {
				left.Labels = map[string]string{v1alpha1.LabelSet: "kv"}
				f.Must(f.Guards.SetRosters.GetStore().Add(&corev1.ConfigMap{ObjectMeta: left}))
			}
			budget := &policyv1.PodDisruptionBudget{ObjectMeta: left}
			budget.Spec.Selector = &metav1.LabelSelector{MatchLabels: c.selects}
			if c.orphaned || c.selects["app"] == "kv" {
				f.Must(f.FakeKube.Tracker().Add(budget))
			}
			f.Must(f.Cluster.Budgets.GetStore().Add(budget))
			f.Expect(c.want)
		})
	}
}

// workingPolicy finds Quorate's admission policy at work.
type workingPolicy struct{ reconcile.AdmissionChecker }

func (workingPolicy) Watch(cache.ObjectName, *corev1.Pod, bool) member.Admission {
	return member.Admission{Policy: member.Protection{Works: true}}
}

func TestSyncWithNoPlanKeepsAHoldThatTheCacheLacks(t *testing.T) {
	f := fixture.NewGuarded(t)
	f.Guards.Admission = workingPolicy{}
	f.SyncOnce()

	// The cache has the guard as it was before the hold, and the sync ends at an adoption that it cannot confirm.
	f.Cluster.Budgets.Get("guarded", "kv-quorate").OwnerReferences = nil
	f.FakeQuorate.PrependReactor("get", "quorumguards",
		func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, errors.New("no answer") })
	if err := f.Guards.Sync(t.Context(), cache.MetaObjectToName(f.Guard)); err == nil {
		t.Fatal("the sync got past the adoption")
	}

	stored, err := f.FakeQuorate.QuorateV1alpha1().QuorumGuards("guarded").List(t.Context(), metav1.ListOptions{})
	f.Must(err)
	if held := stored.Items[0].Status.HeldStatefulSets; !slices.Equal(held, []string{"kv"}) {
		t.Errorf("status holds %v, want kv", held)
	}
}
