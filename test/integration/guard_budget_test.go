package integration

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

func (e *env) awaitNoBudget() {
	e.T.Helper()
	e.Eventually("Quorate's budget is gone", func() error {
		return framework.Unless(!strings.Contains(e.Kubectl("get", "pdb", "-o", "name"), "-quorate"), "it is not")
	})
}

func TestGuardKeepsABudgetAndLeavesNothingBehind(t *testing.T) {
	e := start(t)
	before := e.guarded(5)
	e.AwaitBudget("db", 2)
	e.Kubectl("run", "backup", "--image=quorate.local/busybox:1", "--labels=app=db,job=backup")
	e.KubectlWait("pod/backup", "--for=condition=Ready")
	e.setState(cluster.StateUnready, "db-0", "db-1")
	e.AwaitBudget("db", 0)
	e.expectRefused("db-2")
	e.Must(e.Evict("backup"))
	e.setState("", "db-0", "db-1")
	e.Settled("db")
	e.expectText(e.Metrics(), fmt.Sprintf(`quorate_set_quorum{set="db",set_namespace=%q} 3`, e.Namespace),
		`condition="RolloutsGuarded",reason="Guarded"`)

	e.Kubectl("delete", "qg/db")
	e.awaitNoBudget()
	e.ExpectRestarted("db", before)
	workload := regexp.MustCompile("statefulsets|persistentvolumeclaims|/pods")
	for _, call := range e.TakeCalls() {
		if !strings.HasPrefix(call, "GET") && workload.MatchString(call) {
			t.Errorf("the guard called %s", call)
		}
	}
}

func TestOnlyTheOlderOfTwoGuardsActs(t *testing.T) {
	e := start(t)
	e.guarded(3)
	e.CreateGuard(given.Guard("other", "db", "kv"))
	e.expectText(e.AwaitReason("other", v1alpha1.ConditionStalled, v1alpha1.ReasonAlreadyGuarded), "QuorumGuard db")
	if budgets := strings.Fields(e.Kubectl("get", "pdb", "-o", "name")); len(budgets) != 1 {
		t.Errorf("the budgets are %v", budgets)
	}
	// The stalled guard names kv too, but must not keep a third guard from covering it.
	e.CreateStatefulSet(given.StatefulSet("kv", 3))
	e.CreateGuard(given.Guard("third", "kv"))
	e.AwaitBudget("third", 1)
	e.Kubectl("patch", "qg/other", "--type=merge", "-p", `{"spec":{"statefulSets":["db"]}}`)
	e.Kubectl("delete", "qg/db")
	e.Settled("other")
	e.AwaitBudget("other", 1)

	// A set and a guard cannot share a name.
	e.Create(given.Set("other", 1))
	e.AwaitReason("other", v1alpha1.ConditionStalled, v1alpha1.ReasonNameTaken)
	e.Kubectl("delete", "qg/other")
	e.Settled("other")
	e.CreateGuard(given.Guard("other", "db"))
	e.KubectlWait("qg/other", `--for=jsonpath={.status.conditions[?(@.type=="Stalled")].reason}=NameTaken`)
	e.expectText(e.Metrics(), `set="qg/other"`)
}

func (e *env) awaitChartBudget() {
	e.T.Helper()
	e.KubectlWait("qg/db", "--for=jsonpath={.status.competingBudgets[0]}=chart")
	e.AwaitReason("db", v1alpha1.ConditionDegraded, v1alpha1.ReasonAsExpected)
	e.awaitNoBudget()
	e.KubectlWait("pdb/chart", "--for=jsonpath={.status.disruptionsAllowed}=1")
}

func TestGuardYieldsToTheChartsBudget(t *testing.T) {
	e := start(t)
	e.Apply(chartBudget)
	e.guarded(3)
	e.awaitChartBudget()
	history := e.Watch("db")
	e.EditStatefulSet("db", given.Env("1"))
	e.Settled("db")
	e.expectRolled(history, "[db-2 db-1 db-0]")
	e.awaitChartBudget()
	_, err := e.TryKubectl(`{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"db-0"}}`, "create", "-f", "-",
		"--raw", "/api/v1/namespaces/"+e.Namespace+"/pods/db-0/eviction?dryRun=All")
	e.Must(err)

	e.Kubectl("patch", "pdb/chart", "--type=merge", "-p", `{"spec":{"maxUnavailable":0,"minAvailable":null}}`)
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionDegraded, v1alpha1.ReasonCompetingBudget),
		"blocks every drain", "PodDisruptionBudget chart in the values of Helm release mine")

	// The guard makes a budget once the other has gone.
	e.Kubectl("delete", "pdb/chart")
	e.AwaitBudget("db", 1)
}

func TestGuardCoversTheMembersThatOtherBudgetsLeaveOut(t *testing.T) {
	e := start(t)
	for _, zone := range []string{"a", "b", "c"} {
		e.CreateStatefulSet(zonal(zone, 1))
	}
	e.Apply(strings.Replace(chartBudget, "app: db", "zone: a", 1))
	e.CreateGuard(given.Guard("db", "db-a", "db-b", "db-c"))
	e.Settled("db")
	// The other budget lets db-a-0 go at any time, and the guard can spare only one.
	e.AwaitBudget("db", 0)
	e.expectRefused("db-b-0")
	before := e.Pods("db")
	e.Plugin("", "restart", "db")
	e.AwaitReplaced("db", before)

	e.Kubectl("delete", "pdb/chart")
	e.AwaitBudget("db", 1)
}

const chartBudget = `apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: chart, annotations: {meta.helm.sh/release-name: mine}}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: db}}}`
