package quorumset_test

import (
	"context"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/test/fixture"
	"quorate.dev/quorate/test/given"
)

// outcome is "admitted", "waiting", or the reason of a refusal.
func outcome(inquiry *reconcile.Inquiry) string {
	select {
	case <-inquiry.Done():
	default:
		return "waiting"
	}
	if refusal := inquiry.Answer(); refusal != nil {
		return string(refusal.Reason)
	}
	return "admitted"
}

func TestRequestIsAdmittedOnlyOnWhatIsStoredAndCurrent(t *testing.T) {
	configMaps := corev1.Resource("configmaps")
	for name, c := range map[string]struct {
		members string
		and     func(*fixture.Fixture)
		want    string
	}{
		"all is well": {"a b c", func(*fixture.Fixture) {}, "admitted"},
		"another has written the roster": {"a b c", func(f *fixture.Fixture) {
			f.FailPatches("configmaps", apierrors.NewConflict(configMaps, "db-quorate", nil))
		}, "waiting"},
		"the roster cannot be written": {"a b c", func(f *fixture.Fixture) {
			f.FailPatches("configmaps", apierrors.NewForbidden(configMaps, "db-quorate", nil))
		}, "CheckFailed"},
		"it cannot be read": {"a b c", func(f *fixture.Fixture) { f.Roster("ns", "db").Data[roster.Key] = "{" },
			"CheckFailed"},
		"another pod has gone unseen": {"a b c", func(f *fixture.Fixture) {
			f.Must(f.FakeKube.CoreV1().Pods("ns").Delete(t.Context(), "db-1", metav1.DeleteOptions{}))
		}, "waiting"},
		"this pod has come up unseen": {"a,down b,down c", func(f *fixture.Fixture) {
			pod := f.Pods.Get("ns", "db-0").DeepCopy()
			preview.Run(pod, given.Now)
			f.Must(f.FakeKube.Tracker().Update(corev1.SchemeGroupVersion.WithResource("pods"), pod, "ns"))
		}, "waiting"},
		"a StatefulSet has the pods": {"a b,down c", func(f *fixture.Fixture) {
			f.Add(f.Cluster.StatefulSets, &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "db"}})
		}, "admitted"},
		"the set has gone": {"a b,down c", func(f *fixture.Fixture) { f.Must(f.Owners.GetStore().Delete(f.Set)) },
			"admitted"},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture.New(t, given.Facts(c.members, nil, nil))
			inquiry := f.Inquire(f.Set, member.Request{Pod: "db-0"})
			c.and(f)
			_, err := f.SyncOnce()
			if got := outcome(inquiry); got != c.want {
				t.Errorf("the request is %s, and not %s; the sync's error is %v", got, c.want, err)
			}
		})
	}
}

func TestGrantIsInTheStoredRoster(t *testing.T) {
	f := fixture.New(t, given.Facts("a b c", nil, nil))
	f.Inquire(f.Set, member.Request{Pod: "db-0"})
	_, err := f.SyncOnce()
	f.Must(err)
	stored, err := f.FakeKube.CoreV1().ConfigMaps("ns").Get(t.Context(), "db-quorate", metav1.GetOptions{})
	f.Must(err)
	if text := stored.Data[roster.Key]; !strings.Contains(text, `"grant":{"pod":"db-0-uid"`) {
		t.Errorf("the roster is %s", text)
	}
}

func TestRequestThatIsGivenUpIsRefusedAndGetsNoGrant(t *testing.T) {
	f := fixture.New(t, given.Facts("a b c", nil, nil))
	if f.Inquire(f.Set, member.Request{Pod: "db-0"}).Answer() == nil {
		t.Error("a request that no sync has judged is admitted")
	}
	next := f.Inquire(f.Set, member.Request{Pod: "db-1"})
	_, err := f.SyncOnce()
	f.Must(err)
	if outcome(next) != "admitted" {
		t.Errorf("the next is %s", outcome(next))
	}
}

func TestOwnEvictionDoesNotWaitForItsSync(t *testing.T) {
	f := fixture.New(t, given.Facts("a b c", nil, given.Env("1")))
	var during string
	f.Evict = func(_ context.Context, pod *corev1.Pod) error {
		for _, request := range []member.Request{
			{Pod: pod.Name, UID: pod.UID, Evicts: true}, {Pod: pod.Name, UID: pod.UID}, {Pod: pod.Name, Evicts: true},
			{Pod: "db-0"},
		} {
			during += outcome(f.Inquire(f.Set, request)) + " "
		}
		return nil
	}
	_, err := f.SyncOnce()
	f.Must(err)
	if during != "admitted waiting waiting waiting " {
		t.Errorf("its own request, two others for that pod and one for another are %s", during)
	}
}
