package integration

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller"
	"quorate.dev/quorate/pkg/controller/uninstall"
	"quorate.dev/quorate/pkg/tolerant"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

// uninstall stops the controller, and does as an uninstall does.
func (e *env) uninstall() {
	e.T.Helper()
	e.Stop()
	e.Must(e.cleanUp(framework.Patience).Run(e.T.Context()))
}

func (e *env) cleanUp(patience time.Duration) uninstall.CleanUp {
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
	if err := e.cleanUp(3 * time.Second).Run(t.Context()); err == nil {
		t.Error("it did not wait for the Lease")
	}
	if got := e.labelled(v1alpha1.LabelRole); got != "db-0 db-1 db-2" {
		t.Errorf("the role label is on %q", got)
	}

	e.Kubectl("patch", "lease", name, "--type=merge", `--patch={"spec":{"leaseDurationSeconds":1}}`)
	e.uninstall()
	e.awaitRolesOn("")
}
