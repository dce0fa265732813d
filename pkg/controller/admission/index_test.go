package admission

import (
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	quoratefake "quorate.dev/quorate/pkg/generated/clientset/versioned/fake"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "ns", Name: name} }

func failing(err error) clienttesting.ReactionFunc {
	return func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, err }
}

// startIndex is for a test in a bubble, whose clock it moves on by a second.
func startIndex(t *testing.T, quorate *quoratefake.Clientset) *Index {
	index, err := NewIndex(quorate, "")
	must(t, err)
	go func() { _ = index.Run(t.Context()) }() // It never fails.
	time.Sleep(time.Second)
	return index
}

func TestIndexKnowsWhichPodsMayBeMembers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		several := &v1alpha1.QuorumGuard{
			ObjectMeta: named("several"),
			Spec:       v1alpha1.QuorumGuardSpec{StatefulSets: []string{"east"}},
		}
		several.Status.StatefulSets = []v1alpha1.StatefulSetStatus{{Name: "west"}}
		deleted := &v1alpha1.QuorumGuard{ObjectMeta: named("deleted")}
		deleted.DeletionTimestamp = new(metav1.Now())
		set := &v1alpha1.QuorumSet{ObjectMeta: named("db")}
		quorate := quoratefake.NewSimpleClientset(set, several, deleted, &v1alpha1.QuorumGuard{ObjectMeta: named("my-bus")})
		index := startIndex(t, quorate)
		must(t, index.Ready())
		quorate.ClearActions()
		for pod, want := range map[string]bool{
			"db-0": true, "my-bus-12": true, "east-1": true, "west-1": true,
			"db": false, "db-x": false, "db-0-0": false, "bus-0": false, "several-0": false, "deleted-0": false,
		} {
			if got := index.mayBeMember("ns", pod); got != want || index.mayBeMember("elsewhere", pod) {
				t.Errorf("%s: got %t, want %t, and false in another namespace", pod, got, want)
			}
		}
		if calls := quorate.Actions(); len(calls) > 0 {
			t.Errorf("the look-ups called %v", calls)
		}

		for _, value := range []string{"true", "False", ""} {
			metav1.SetMetaDataAnnotation(&set.ObjectMeta, v1alpha1.AnnotationSuspended, value)
			_, err := quorate.QuorateV1alpha1().QuorumSets("ns").Update(t.Context(), set, metav1.UpdateOptions{})
			must(t, err)
			synctest.Wait()
			if got := index.mayBeMember("ns", "db-0"); got != (value == "False") {
				t.Errorf("with suspended=%q: got %t", value, got)
			}
		}
	})
}

func TestIndexNeedsNoGuardCRD(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quorate := quoratefake.NewSimpleClientset(&v1alpha1.QuorumSet{ObjectMeta: named("db")})
		quorate.PrependReactor("list", "quorumguards", failing(apierrors.NewNotFound(v1alpha1.Resource("quorumguards"), "")))
		index := startIndex(t, quorate)
		if err := index.Ready(); err != nil || !index.mayBeMember("ns", "db-0") || index.mayBeMember("ns", "web-0") {
			t.Errorf("it is not ready (%v), or does not tell db from web", err)
		}
	})
}

func TestIndexRulesNoPodOutUntilItIsFilled(t *testing.T) {
	index, err := NewIndex(quoratefake.NewSimpleClientset(), "")
	must(t, err)
	if index.Ready() == nil || !index.mayBeMember("ns", "db-0") {
		t.Error("an index that has listed nothing is ready, or rules db-0 out")
	}
}
