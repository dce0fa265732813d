package integration

import (
	"testing"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/reconcile/leftovers"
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
