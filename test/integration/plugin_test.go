package integration

import (
	"strings"
	"testing"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

func TestPluginOperatesASet(t *testing.T) {
	e := start(t)
	before := e.running(3)
	settle := func() string { return e.Plugin("", "status", "db", "--watch", "--timeout=3m") }
	if out := settle(); strings.Contains(out, "\x1b") {
		t.Errorf("a pipe got colour: %q", out)
	}
	e.expectText(e.Plugin("", "status"), "/db  Settled", "3 of 3 healthy, 2 needed, 1 can be spared", "zone-a", "zone-c")
	e.expectText(e.Plugin("", "status", "qs/db", "-o", "json"), `"kind": "QuorumSet"`, `"disruptionsAllowed": 1`)
	e.expectText(e.Run("", framework.PluginName, "__complete", "restart", "-n", e.Namespace, "").Out, "db\ndb-0\n")

	e.Plugin("", "restart", "db-1")
	settle()
	e.ExpectRestarted("db", before, "db-1")

	before = e.Pods("db")
	e.Plugin("", "pause", "db")
	e.Plugin("", "restart", "db")
	if held := e.TryPlugin("", "status", "db", "-w", "--timeout=1s"); held.Code != 1 {
		t.Errorf("watching a paused set gave %+v", held)
	}
	e.ExpectRestarted("db", before)
	e.expectText(e.TryPlugin("", "force", "db-2").Err, "without db-2: 2; needed: 2", "nothing was changed")
	e.Plugin("yes\n", "force", "pod/db-2")
	e.AwaitReplaced("db", framework.Pods{"db-2": before["db-2"]})
	e.Plugin("", "resume", "db")
	settle()
	e.ExpectRestarted("db", before, before.Names()...)
	e.expectText(e.TryPlugin("", "replace", "db-0", "--yes").Err, "the system's own procedure")
	e.expectText(e.TryPlugin("", "status", "other").Err, "there is no QuorumSet other")
}

func TestUndoRepairsAStalledRollout(t *testing.T) {
	e := start(t)
	e.running(3, func(set *v1alpha1.QuorumSet) { set.Spec.Rotation.ProgressDeadlineSeconds = 5 })
	e.Plugin("", "restart", "db")
	e.Settled("db")
	e.expectText(e.TryPlugin("", "undo", "db").Err, "no earlier revision")
	before := e.Pods("db")
	e.Edit("db", broken(cluster.StateCrashLoop), given.Annotate("kubernetes.io/change-cause", "try the new build"))
	stalled := e.TryPlugin("", "status", "db", "--watch")
	if stalled.Code != 1 || !strings.Contains(stalled.Out, "revert the change") {
		t.Errorf("watching gave %+v", stalled)
	}
	e.expectText(e.Plugin("", "history", "db"), "REVISION", "try the new build")
	e.expectText(e.Plugin("", "history", "db", "--revision=3"), cluster.StateCrashLoop)
	e.expectText(e.Plugin("", "undo", "db", "--dry-run"), "members affected: 1")
	e.expectText(e.Plugin("", "undo", "db"), "revision 2")
	e.Settled("db")
	e.ExpectRestarted("db", before, "db-2")
}

func TestPluginReplacesAMember(t *testing.T) {
	e := start(t)
	e.running(3, given.Managed)
	e.ExpectNewClaim("db", "db-1", func() { e.Plugin("", "replace", "db-1", "--yes") })
}

func TestSuspendOpensASetWhoseControllerIsDown(t *testing.T) {
	e := start(t)
	e.running(3)
	e.AwaitBudget("db", 1)
	e.Stop()
	e.Kubectl("patch", "pdb/db-quorate", "--type", "merge", "-p", `{"spec":{"minAvailable":3}}`)
	e.Eventually("the budget is closed", func() error {
		return framework.Unless(e.DryEvict("db-0") != nil, "db-0 may go")
	})

	e.expectText(e.Plugin("", "suspend", "db"), "db is suspended", "db-quorate is deleted")
	e.Must(e.DryEvict("db-0"))

	// A budget that only has the name is not Quorate's to delete.
	e.Kubectl("create", "pdb", "db-quorate", "--selector", "app=other", "--max-unavailable", "1")
	e.Plugin("", "suspend", "db")
	e.Kubectl("delete", "pdb/db-quorate")

	e.expectText(e.TryPlugin("", "suspend", "qs/db", "--undo").Err, "once its controller runs")
	e.startController()
	e.AwaitBudget("db", 1)
}
