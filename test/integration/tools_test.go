package integration

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

func TestKstatusAndKubectlWaitReadTheConditions(t *testing.T) {
	e := start(t)
	expect := func(want kstatus.Status, ready bool) {
		t.Helper()
		var set unstructured.Unstructured
		e.Must(set.UnmarshalJSON([]byte(e.Kubectl("get", "qs/db", "-o", "json"))))
		got, err := kstatus.Compute(&set)
		e.Must(err)
		_, err = e.TryKubectl("", "wait", "qs/db", "--for=condition=Ready", "--timeout=0")
		if got.Status != want || (err == nil) != ready {
			t.Errorf("kstatus says %+v, want %s; kubectl wait says %v", got, want, err)
		}
	}
	e.Stop()
	e.Create(given.Set("db", 3))
	expect(kstatus.InProgressStatus, false)
	e.startController()
	e.Settled("db")
	expect(kstatus.CurrentStatus, true)

	e.Stop()
	e.Edit("db", broken(cluster.StateUnready))
	expect(kstatus.InProgressStatus, false)
	e.startController()
	e.Await("db", "waits for its broken member", func(status *v1alpha1.QuorumSetStatus) bool {
		return status.UpdatedReplicas == 1
	})
	expect(kstatus.InProgressStatus, false)

	e.Edit("db", given.Secret("absent"))
	e.Kubectl("wait", "qs/db", "--for=condition=Stalled", "--timeout=3m")
	expect(kstatus.FailedStatus, false)
}

func TestKustomizeComponentMergesListsAndFollowsNames(t *testing.T) {
	e := start(t)
	built := e.Kubectl("kustomize", framework.Root("test", "integration", "testdata", "kustomize"))
	_, set, _ := strings.Cut(built, "kind: QuorumSet")
	e.expectText(set, "serviceName: prod-db", "name: prod-config-", "image: db:1", "name: ADDED")
	e.expectText(built, "image: web:1")
	_, guard, _ := strings.Cut(built, "kind: QuorumGuard")
	e.expectText(guard, "- prod-cache", "name: prod-login-", "- prod-login-")
}
