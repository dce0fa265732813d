package integration

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller"
	"quorate.dev/quorate/pkg/controller/reconcile/leftovers"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/uninstall"
	"quorate.dev/quorate/pkg/tolerant"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

// driven creates a guard that has a driver, and the StatefulSets that it covers.
func (e *env) driven(statefulSets ...string) {
	e.T.Helper()
	for _, name := range statefulSets {
		e.CreateStatefulSet(given.StatefulSet(name, 3))
	}
	guard := given.Guard("db", statefulSets...)
	guard.Spec.Membership.Etcd = &v1alpha1.EtcdDriver{}
	e.CreateGuard(guard)
	e.Settled("db")
}

func (e *env) awaitRolesOn(want string) {
	e.T.Helper()
	e.Eventually("the role label is on the expected pods", func() error {
		got := e.labelled(v1alpha1.LabelRole)
		return framework.Unless(got == want, "it is on %q, want %q", got, want)
	})
}

func TestRoleLabelGoesWithItsGuard(t *testing.T) {
	for name, letGo := range map[string]func(*env){
		"deleted": func(e *env) { e.Kubectl("delete", "qg/db") },
		"deleted while the controller is down": func(e *env) {
			e.Stop()
			e.Kubectl("delete", "qg/db")
			e.startController()
		},
		"without a driver": func(e *env) { e.patchGuard(`{"membership":null}`) },
	} {
		t.Run(name, func(t *testing.T) {
			e := start(t)
			e.driven("db")
			e.awaitRolesOn("db-0 db-1 db-2")
			before := e.Pods("db")
			letGo(e)
			e.awaitRolesOn("")
			e.ExpectRestarted("db", before)
		})
	}
}

func TestRoleLabelLeavesAStatefulSetThatIsDropped(t *testing.T) {
	e := start(t)
	e.driven("db", "more")
	e.awaitRolesOn("db-0 db-1 db-2 more-0 more-1 more-2")
	e.patchGuard(`{"statefulSets":["db"]}`)
	e.Eventually("the dropped pods have no role", func() error {
		labelled := e.Kubectl("get", "pods", "-l", v1alpha1.LabelRole+",app=more", "-o", "name")
		return framework.Unless(labelled == "", "%s have one", labelled)
	})
}

func (e *env) labelled(label string) string {
	e.T.Helper()
	return e.Kubectl("get", "pods", "-l", label, "-o", "jsonpath={.items[*].metadata.name}")
}

func TestHeldLabelGoesOnceThePolicyCanHaveSeenTheGuardGo(t *testing.T) {
	for name, args := range map[string][]string{
		"deleted":                   {"delete", "qg/db"},
		"deleted in the foreground": {"delete", "qg/db", "--cascade=foreground"},
		"without the StatefulSet":   {"patch", "qg/db", "--type=merge", `--patch={"spec":{"statefulSets":["other"]}}`},
	} {
		t.Run(name+" while the controller is down", func(t *testing.T) {
			e := start(t)
			e.driven("db")
			e.Stop()
			e.Kubectl("label", "pod/db-2", v1alpha1.LabelHeld+"=true")
			letGo := time.Now()
			e.Kubectl(args...)
			e.startController()
			e.awaitNoHeldLabel()
			if took := time.Since(letGo); took < leftovers.PolicyLag {
				t.Errorf("the label went after %s", took)
			}
		})
	}
}

func (e *env) awaitNoHeldLabel() {
	e.T.Helper()
	e.Eventually("no pod has the held label", func() error {
		held := e.labelled(v1alpha1.LabelHeld)
		return framework.Unless(held == "", "it is on %s", held)
	})
}

func TestOrphanedSetLeavesNoRoleAndNoClosedBudget(t *testing.T) {
	e := start(t)
	before := e.running(3, given.Static)
	e.awaitRolesOn("db-0 db-1 db-2")
	e.system.Hold("it is repairing")
	e.AwaitBudget("db", 0)
	e.Kubectl("delete", "qs/db", "--cascade=orphan")
	e.awaitRolesOn("")
	e.AwaitBudget("db", 1)

	e.Kubectl("create", "poddisruptionbudget", "own", "--selector=app=db", "--min-available=2")
	e.Eventually("a member can be evicted under the new budget", func() error { return e.DryEvict("db-0") })
	e.ExpectRestarted("db", before)
}

func TestOrphanedGuardLeavesNoClosedBudget(t *testing.T) {
	e := start(t)
	e.driven("db")
	e.system.Hold("it is repairing")
	e.AwaitBudget("db", 0)
	e.Stop()
	e.Kubectl("delete", "qg/db", "--cascade=orphan")
	e.startController()
	e.AwaitBudget("db", 1)
}

// uninstall stops the controller, and does as an uninstall does.
func (e *env) uninstall() {
	e.T.Helper()
	e.Stop()
	e.Must(e.cleaning(framework.Patience).Run(e.T.Context()))
}

func (e *env) cleaning(patience time.Duration) uninstall.CleanUp {
	quorate, err := tolerant.NewClientset(e.Cluster.Config)
	e.Must(err)
	return uninstall.CleanUp{Kube: e.Kube, Quorate: quorate, Namespace: e.Namespace, Patience: patience}
}

func TestCleanUpLeavesNoRoleAndNoBudgetOfAGuard(t *testing.T) {
	e := start(t)
	e.driven("db")
	e.awaitRolesOn("db-0 db-1 db-2")
	e.system.Hold("it is repairing")
	e.AwaitBudget("db", 0)
	before := e.Pods("db")
	e.uninstall()
	if left := e.labelled(v1alpha1.LabelRole) + e.Kubectl("get", "pdb", "-o", "name"); left != "" {
		t.Errorf("it left %s", left)
	}
	claims := e.Kubectl("get", "qg/db", "-o", `jsonpath={.status.leader}{.status.conditions[?(@.status=="True")].type}`)
	if claims != "" {
		t.Errorf("the guard's status still claims %s", claims)
	}
	e.ExpectRestarted("db", before)

	e.system.Hold("")
	e.startController()
	e.Settled("db")
	e.AwaitBudget("db", 1)
	e.awaitRolesOn("db-0 db-1 db-2")
	e.ExpectRestarted("db", before)
}

func TestCleanUpOpensASetsBudgetOrDeletesOneThatCompetes(t *testing.T) {
	e := start(t)
	before := e.running(3, given.Static)
	e.awaitRolesOn("db-0 db-1 db-2")
	e.system.Hold("it is repairing")
	e.AwaitBudget("db", 0)
	e.uninstall()
	e.awaitRolesOn("")
	e.AwaitBudget("db", 1)

	e.Kubectl("create", "poddisruptionbudget", "own", "--selector=app=db", "--min-available=2")
	e.uninstall()
	e.Eventually("a member can be evicted under the other budget", func() error { return e.DryEvict("db-0") })
	e.ExpectRestarted("db", before)
}

func TestCleanUpChangesNothingWhileALeaseIsHeld(t *testing.T) {
	e := start(t)
	e.driven("db")
	e.awaitRolesOn("db-0 db-1 db-2")
	e.Stop()
	name := controller.Name + "-" + e.Namespace
	_, err := e.Kube.CoordinationV1().Leases(e.Namespace).Create(t.Context(), &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("somebody"), LeaseDurationSeconds: new(int32(3600))},
	}, metav1.CreateOptions{})
	e.Must(err)
	if err := e.cleaning(3 * time.Second).Run(t.Context()); err == nil {
		t.Error("it did not wait for the Lease")
	}
	if got := e.labelled(v1alpha1.LabelRole); got != "db-0 db-1 db-2" {
		t.Errorf("the role label is on %q", got)
	}

	e.Kubectl("patch", "lease", name, "--type=merge", `--patch={"spec":{"leaseDurationSeconds":1}}`)
	e.uninstall()
	e.awaitRolesOn("")
}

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
	t.Parallel()
	system := &given.System{}
	e := preparingEnv{&env{Env: framework.New(t, local), system: system}, &preparing{System: system}}
	e.startController()
	return e
}

func (e preparingEnv) startController() {
	e.Controller = e.StartController(func(context.Context, string, *v1alpha1.MembershipSpec) (driver.Driver, string, error) {
		return e.preparing, "", nil
	})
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

func (e *env) awaitTerminating(name, pod string) {
	e.T.Helper()
	e.Eventually(pod+" is being restarted", func() error {
		now := e.Pods(name)[pod]
		return framework.Unless(now != nil && now.DeletionTimestamp != nil, "it has not been evicted")
	})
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
