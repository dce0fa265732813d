package integration

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

// chartedStatefulSet states no update strategy, and so gets RollingUpdate.
func chartedStatefulSet(edits ...given.Edit) *appsv1.StatefulSet {
	set := given.StatefulSet("db", 3, edits...)
	set.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{}
	return set
}

func TestPluginOperatesAGuard(t *testing.T) {
	e := startAdmitting(t)
	e.CreateStatefulSet(chartedStatefulSet())
	e.Apply(chartBudget)
	e.expectText(e.TryPlugin("", "guard", "sts/absent").Err, "there is no StatefulSet absent")
	printed := e.Plugin("", "guard", "statefulset/db", "--profile", "etcd", "--managed", "--dry-run", "-o", "yaml")
	e.expectText(printed, "mode: Managed", "etcd: {}")
	e.expectText(e.Plugin(printed, "validate", "-f", "-"), "is valid")
	e.expectText(e.Kubectl("get", "qg"), "No resources")
	e.expectText(e.TryPlugin("", "audit").Out, "RolloutIgnoresBudget")

	const guarded = "Guarded:  rollouts, scale-downs, evictions and deletes"
	before := e.Pods("db")
	e.expectText(e.Plugin("", "guard", "statefulset/db", "--profile", "etcd"), guarded, "--driver")
	e.Kubectl("patch", "qg/db", "--type", "merge", "-p", `{"spec":{"membership":{"route":"Direct"}}}`)
	e.expectText(e.Plugin("", "guard", "db", "--driver"), guarded, "Nothing is left to change")
	e.expectText(e.Kubectl("get", "qg/db", "-o", "jsonpath={.spec.membership}"), `"etcd"`, `"route":"Direct"`)
	e.Await("db", "has a leader", func(s *v1alpha1.QuorumSetStatus) bool { return s.Leader == "db-2" })
	e.ExpectRestarted("db", before)
	e.expectText(e.Plugin("", "status", "db"), "rollouts, scale-downs, evictions and deletes")
	if found := e.TryPlugin("", "audit").Out; !strings.Contains(found, "/db") || strings.Contains(found, "Budget") {
		t.Errorf("the audit says %s", found)
	}

	edited, err := yaml.Marshal(chartedStatefulSet(given.Env("1")))
	e.Must(err)
	var planned preview.Preview
	e.Must(json.Unmarshal([]byte(e.Plugin(string(edited), "plan", "-f", "-", "-o", "json")), &planned))
	got := fmt.Sprint(planned.Mode, planned.Members[0].Name, planned.Members[2].Name, planned.Blocked)
	if got != "Restartdb-1db-2" {
		t.Errorf("the plan is %+v", planned)
	}

	e.Plugin("", "pause", "db")
	e.EditStatefulSet("db", given.Env("1"))
	e.AwaitReason("db", v1alpha1.ConditionReady, v1alpha1.ReasonPaused)
	e.Plugin("", "force", "db-0", "--yes")
	e.AwaitReplaced("db", framework.Pods{"db-0": before["db-0"]})
	e.ExpectRestarted("db", before, "db-0")
	e.Plugin("", "resume", "qg/db")
	e.expectText(e.Plugin("", "status", "db", "--watch"), "3 of 3 updated")
	e.ExpectRestarted("db", before, "db-0", "db-1", "db-2")

	before = e.Pods("db")
	e.Plugin("", "restart", "db-1")
	e.Plugin("", "status", "--watch")
	e.ExpectRestarted("db", before, "db-1")
	before = e.Pods("db")
	e.Plugin("", "restart", "db")
	e.Plugin("", "status", "db", "--watch")
	e.ExpectRestarted("db", before, "db-0", "db-1", "db-2")

	// A status from before the StatefulSet's last edit must not pass for the outcome.
	e.Stop()
	e.EditStatefulSet("db", given.Env("2"))
	e.expectText(e.TryPlugin("", "status", "db", "--watch", "--timeout=1s").Err, "has not settled")
	e.expectText(e.TryPlugin("", "undo", "db").Err, "helm rollback")
	e.expectText(e.TryPlugin("", "adopt", "db", "--yes").Err, "delete the guard first")
}

func TestGuardCommandSaysWhatIsNotGuarded(t *testing.T) {
	e := start(t)
	e.CreateStatefulSet(chartedStatefulSet())
	said := e.Plugin("", "guard", "db", "--profile", "etcd", "--driver")
	e.expectText(said, "Rollouts not guarded:", "asks no budget", "Disruptions not guarded:", "a plain delete")
	if strings.Contains(said, "Guarded:") || strings.Contains(said, "Nothing is left") {
		t.Errorf("it claims too much: %s", said)
	}
	e.expectText(e.TryPlugin("", "audit").Out, "RolloutIgnoresBudget", "Install Quorate whole")
	edited, err := yaml.Marshal(chartedStatefulSet(given.Env("1")))
	e.Must(err)
	e.expectText(e.TryPlugin(string(edited), "plan", "-f", "-").Err, "asks no budget")
}

func TestSuspendReleasesAGuardWhoseControllerIsDown(t *testing.T) {
	e := startAdmitting(t)
	e.CreateStatefulSet(chartedStatefulSet())
	e.Plugin("", "guard", "db")
	e.AwaitBudget("db", 1)
	e.Stop()
	before := e.Pods("db")
	e.EditStatefulSet("db", given.Env("1"))
	e.Eventually("the rollout is held", func() error {
		refusals := e.Kubectl("get", "events", "--field-selector", "reason=FailedDelete", "-o", "name")
		return framework.Unless(strings.Contains(refusals, "event/"), "there is no refusal")
	})
	e.ExpectRestarted("db", before)

	e.expectText(e.Plugin("", "suspend", "db"), "db is suspended", "db-quorate is deleted", "asks no budget",
		"suspend qg/db --undo")
	e.expectText(e.Kubectl("get", "pdb"), "No resources")
	e.AwaitReplaced("db", before)
	e.expectText(e.Kubectl("get", "pods", "-l", v1alpha1.LabelHeld), "No resources")
	e.expectText(e.Plugin("", "status", "db"), "Suspended:")
	e.expectText(e.Plugin("", "suspend", "db"), "db is suspended")

	e.startController()
	e.AwaitReason("db", v1alpha1.ConditionReady, v1alpha1.ReasonSuspended)
	e.expectText(e.Plugin("", "suspend", "db", "--undo"), "db is not suspended")
	e.AwaitGuarded("db")
	e.AwaitBudget("db", 1)
}

func TestReleasedSetCanBeGuarded(t *testing.T) {
	e := start(t)
	before := e.running(3)
	e.Plugin("", "release", "db", "--yes")
	e.Kubectl("delete", "pdb", "--all")
	e.Plugin("", "guard", "db", "--profile", "etcd")
	e.Settled("db")
	e.AwaitBudget("db", 1)
	e.ExpectRestarted("db", before)
}

func TestGuardCommandRestartsNoPodThatWasBehindAlready(t *testing.T) {
	e := start(t)
	e.CreateStatefulSet(given.StatefulSet("db", 3))
	before := e.Pods("db")
	e.EditStatefulSet("db", given.Env("1"))
	e.KubectlWait("statefulset/db", "--for=jsonpath={.status.observedGeneration}=2")
	e.expectText(e.Plugin("", "guard", "db"), "has yet to reach db-0, db-1 and db-2", "kubectl quorate resume qg/db")
	e.AwaitReason("db", v1alpha1.ConditionReady, v1alpha1.ReasonEarlierEdit)
	e.expectArgoHealth("QuorumGuard", "db", "Suspended")
	e.ExpectRestarted("db", before)
	// It is the guard that an empty spec in YAML gives.
	got := e.Kubectl("get", "qg/db", "-o", "jsonpath={.spec}{.metadata.annotations}")
	if strings.TrimSpace(got) != "" && got != "{}" {
		t.Errorf("the guard has %s", got)
	}
	e.Plugin("", "resume", "qg/db")
	e.AwaitReplaced("db", before)
}
