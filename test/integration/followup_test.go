package integration

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

// preparing is a system that is prepared for each restart, as OpenSearch is by limiting its allocation.
type preparing struct {
	*given.System
	prepared atomic.Bool
}

func (p *preparing) Observe(ctx context.Context, members []driver.Peer) driver.View {
	view := p.System.Observe(ctx, members)
	view.Verbs = []driver.Verb{driver.BeforeRestart, driver.AfterRestart}
	return view
}

func (p *preparing) Do(ctx context.Context, call driver.Call, members []driver.Peer) error {
	if call.Verb == driver.Join || call.Verb == driver.Leave || call.Verb == driver.HandOff {
		return p.System.Do(ctx, call, members)
	}
	p.prepared.Store(call.Verb == driver.BeforeRestart)
	return nil
}

// preparingEnv has a controller whose drivers talk to such a system.
type preparingEnv struct {
	*env
	preparing *preparing
}

func startPreparing(t *testing.T) preparingEnv {
	t.Helper()
	plain := withoutController(t)
	e := preparingEnv{env: plain, preparing: &preparing{System: plain.system}}
	e.startController()
	return e
}

func (e preparingEnv) startController() {
	drivers := func(context.Context, string, *v1alpha1.MembershipSpec) (driver.Driver, string, error) {
		return e.preparing, "", nil
	}
	e.Controller = e.StartController(drivers)
}

// holdInRestart makes an edit, and keeps the first member that restarts for it from stopping.
func (e preparingEnv) holdInRestart(edit func(string, ...given.Edit)) {
	e.T.Helper()
	e.setState(cluster.StateHold, "db-1")
	edit("db", given.Env("1"))
	e.awaitTerminating("db", "db-1")
	if !e.preparing.prepared.Load() {
		e.T.Fatal("the system has not been prepared")
	}
}

func (e preparingEnv) records() []corev1.ConfigMap {
	e.T.Helper()
	list, err := e.Kube.CoreV1().ConfigMaps(e.Namespace).List(e.T.Context(),
		metav1.ListOptions{LabelSelector: v1alpha1.LabelFollowUp})
	e.Must(err)
	return list.Items
}

func (e preparingEnv) awaitPutBack() {
	e.T.Helper()
	e.Eventually("the system has been put back", func() error {
		prepared := e.preparing.prepared.Load()
		records := len(e.records())
		return framework.Unless(!prepared && records == 0, "prepared is %t, with %d records", prepared, records)
	})
}

func TestPreparationsAreUndoneThoughTheGuardLetsGoInMidRestart(t *testing.T) {
	for name, letGo := range map[string]func(preparingEnv){
		"deleted": func(e preparingEnv) { e.Kubectl("delete", "qg/db") },
		"deleted while the controller is down": func(e preparingEnv) {
			e.Stop()
			e.Kubectl("delete", "qg/db", "--cascade=foreground")
			e.startController()
		},
		"without a driver":        func(e preparingEnv) { e.patchGuard(`{"membership":null}`) },
		"without the StatefulSet": func(e preparingEnv) { e.patchGuard(`{"statefulSets":["other"]}`) },
	} {
		t.Run(name, func(t *testing.T) {
			e := startPreparing(t)
			e.driven("db")
			e.holdInRestart(e.EditStatefulSet)
			letGo(e)
			e.awaitPutBack()
			e.setState("", "db-1")
		})
	}
}

func TestPreparationsAreUndoneOnceADeletedSetRunsAgain(t *testing.T) {
	e := startPreparing(t)
	e.running(3, given.Static)
	e.holdInRestart(e.Edit)
	e.Stop()
	e.setState("", "db-1")
	e.Kubectl("delete", "qs/db", "--cascade=foreground")
	e.startController()
	e.running(3, given.Static)
	e.awaitPutBack()
}

func TestRolloutLeavesNoRecordOfAFollowUp(t *testing.T) {
	e := startPreparing(t)
	before := e.running(3, given.Static)
	e.Edit("db", given.Env("1"))
	e.AwaitReplaced("db", before)
	e.Settled("db")
	e.awaitPutBack()
}

func TestRecordThatSomebodyElseWroteIsNotActedOn(t *testing.T) {
	e := startPreparing(t)
	e.driven("db")
	e.holdInRestart(e.EditStatefulSet)
	e.Stop()
	record := e.records()[0]
	record.Data["follow-up.json"] = strings.Replace(record.Data["follow-up.json"], `"owner":"db"`, `"owner":"other"`, 1)
	_, err := e.Kube.CoreV1().ConfigMaps(e.Namespace).Update(t.Context(), &record, metav1.UpdateOptions{})
	e.Must(err)
	e.Kubectl("delete", "qg/db")
	e.startController()
	e.Eventually("the record is refused", func() error {
		events := e.Kubectl("get", "events", "--field-selector=involvedObject.name="+record.Name)
		return framework.Unless(strings.Contains(events, "is not signed"), "its events are %s", events)
	})
	if !e.preparing.prepared.Load() {
		t.Error("the follow-up was made")
	}
	e.setState("", "db-1")
}
