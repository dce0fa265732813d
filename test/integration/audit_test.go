package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

// audited is the audit's JSON for one StatefulSet.
type audited struct {
	Name     string
	Findings []struct{ Code, Severity, Fix string }
	WhatIf   struct{ Outcome string }
}

// auditor is a user who may only list.
type auditor struct {
	*env
	user string
}

func (a auditor) try(args ...string) framework.Result {
	return a.TryPlugin("", append([]string{"audit", "--as", a.user}, args...)...)
}

func (a auditor) audit(args ...string) (db audited, code int) {
	a.T.Helper()
	var entries []audited
	result := a.try(append(args, "-o", "json")...)
	err := json.Unmarshal([]byte(result.Out), &entries)
	a.Must(framework.Unless(err == nil && len(entries) == 1, "the audit gave %+v", result))
	return entries[0], result.Code
}

// expect checks that the findings are just these, and returns their fixes.
func (a auditor) expect(code int, want ...string) map[string]string {
	a.T.Helper()
	db, got := a.audit()
	fixes := map[string]string{}
	for _, f := range db.Findings {
		fixes[f.Code] = f.Fix
	}
	found := slices.Sorted(maps.Keys(fixes))
	a.Must(framework.Unless(got == code && slices.Equal(found, want),
		"want %d and %v, got %d and %+v", code, want, got, db))
	return fixes
}

func (a auditor) foresee(flag, place, outcome string, code int) {
	a.T.Helper()
	if db, got := a.audit(flag, place); db.WhatIf.Outcome != outcome || got != code {
		a.T.Errorf("%s %s gave %d and %+v, want %s", flag, place, got, db.WhatIf, outcome)
	}
}

func (a auditor) grant(resources string) {
	name := a.user + "-" + strings.Split(resources, ",")[0]
	a.Kubectl("create", "clusterrole", name, "--verb=list", "--resource="+resources)
	a.Kubectl("create", "clusterrolebinding", name, "--clusterrole", name, "--user", a.user)
	a.T.Cleanup(func() { a.Kubectl("delete", "clusterrolebinding,clusterrole", name) })
	a.Eventually("the right is in force", func() error {
		_, err := a.TryKubectl("", "get", resources, "--as", a.user)
		return err
	})
}

// apply runs a fix in a shell.
func (a auditor) apply(fix string) {
	a.T.Helper()
	shell := `set -e; kubectl() { "$0" "$@"; }` + "\n" + fix
	if result := a.Run("", "sh", "-c", shell, a.Cluster.Program("kubectl")); result.Code != 0 {
		a.T.Fatalf("%s\ngave %+v", fix, result)
	}
}

func (a auditor) budget(name string, selector map[string]string, maxUnavailable int32) {
	_, err := a.Kube.PolicyV1().PodDisruptionBudgets(a.Namespace).Create(a.T.Context(), &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:       &metav1.LabelSelector{MatchLabels: selector},
			MaxUnavailable: new(intstr.FromInt32(maxUnavailable)),
		},
	}, metav1.CreateOptions{})
	a.Must(err)
}

// expectEviction has the API server say whether it would evict db-0.
func (a auditor) expectEviction(allowed bool) {
	a.T.Helper()
	a.Eventually("the API server agrees with the audit", func() error {
		err := a.DryEvict("db-0")
		return framework.Unless((err == nil) == allowed, "the eviction gave %v", err)
	})
}

func (a auditor) awaitReady() {
	a.Eventually("three pods are Ready", func() error {
		ready := a.Kubectl("get", "pods", "-o", `jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}`)
		return framework.Unless(ready == "True True True", "they are %q", ready)
	})
}

func TestAuditOfAClusterAndItsFixes(t *testing.T) {
	t.Parallel()
	e := &env{Env: framework.New(t, local)}
	a := auditor{e, e.Namespace + "-auditor"}
	own := given.Set("db", 3).Spec.Selector
	// Pods that name their node get there even while another test has it cordoned.
	pod := corev1.PodSpec{
		NodeName: "node1",
		Containers: []corev1.Container{
			{Name: "etcd", Image: "etcd:3", VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}},
		},
		Volumes: []corev1.Volume{{Name: "data"}},
	}
	statefulSet := &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: "db"},
		Spec: appsv1.StatefulSetSpec{
			Replicas:    new(int32(3)),
			Selector:    own,
			ServiceName: "db",
			Template:    corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: own.MatchLabels}, Spec: pod},
		},
	}
	_, err := e.Kube.AppsV1().StatefulSets(e.Namespace).Create(t.Context(), statefulSet, metav1.CreateOptions{})
	e.Must(err)
	a.awaitReady()

	e.expectText(a.try().Err, "listing StatefulSets", "forbidden")
	a.grant("statefulsets")
	e.expectText(a.try().Err, "you may not list pods", "you may not list nodes", "you may not list poddisruptionbudgets")
	e.expectText(a.try("--drain", "node1").Err, "a drain cannot be foreseen")
	a.expect(1, "NoPersistentData", "NoReadinessProbe", "RolloutIgnoresBudget")

	a.grant("pods,nodes,poddisruptionbudgets")
	rest := []string{
		"NoPersistentData", "NoReadinessProbe", "NodeLossBreaksQuorum", "RolloutIgnoresBudget", "ZoneLossBreaksQuorum",
	}
	with := func(code string) map[string]string {
		return a.expect(1, slices.Sorted(slices.Values(append([]string{code}, rest...)))...)
	}
	e.expectText(a.try("-A").Out, e.Namespace+"/db")
	e.expectText(a.try("--drain", "absent").Err, `there is no node "absent"`)
	a.foresee("--drain", "node1", "LosesQuorum", 1)
	a.foresee("--drain", "node2", "Unaffected", 0)
	a.foresee("--lose-zone", "zone-a", "LosesQuorum", 1)
	_, plainBudget, _ := strings.Cut(with("NoBudget")["NoBudget"], "without Quorate: ")
	a.apply(plainBudget)
	a.foresee("--drain", "node1", "Waits", 0)
	a.expectEviction(true)

	a.budget("everything", nil, 1)
	a.foresee("--drain", "node1", "Blocks", 1)
	a.expectEviction(false)
	a.apply(with("SeveralBudgets")["SeveralBudgets"])
	a.expectEviction(true)
	setLimit := func(limit string) {
		e.Kubectl("patch", "pdb", "db", "--type", "merge", "-p", fmt.Sprintf(`{"spec":{"maxUnavailable":%s}}`, limit))
	}
	setLimit(`"34%"`)
	guard := "kubectl quorate guard statefulset/db --profile etcd -n " + e.Namespace
	if fixes := with("BudgetTooLoose"); fixes["BudgetTooLoose"] != guard || fixes["RolloutIgnoresBudget"] != guard {
		t.Errorf("the fixes are %v", fixes)
	}
	setLimit("0")
	a.apply(with("BudgetBlocksDrains")["BudgetBlocksDrains"])

	fixes := a.expect(1, rest...)
	uids := func() string { return e.Kubectl("get", "pods", "-o", "jsonpath={.items[*].metadata.uid}") }
	before := uids()
	// With no rollout, the pods show whether a fix itself restarts one.
	e.Kubectl("patch", "statefulset", "db", "--type", "merge", "-p",
		`{"spec":{"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}`)
	for _, code := range []string{"NoReadinessProbe", "NodeLossBreaksQuorum", "ZoneLossBreaksQuorum"} {
		a.apply(fixes[code])
	}
	e.Kubectl("patch", "statefulset", "db", "-p", `{"spec":{"template":{"spec":{"containers":[`+
		`{"name":"etcd","readinessProbe":{"tcpSocket":null,"httpGet":{"path":"/readyz","port":2379}}}]}}}}`)
	e.Eventually("the StatefulSet has taken up the edit", func() error {
		updated := e.Kubectl("get", "statefulset/db", "-o", "jsonpath={.status.updatedReplicas}")
		return framework.Unless(updated == "", "%s pods count as updated", updated)
	})
	left := a.expect(1, "BehindTemplate", "NoPersistentData", "NodeLossBreaksQuorum", "OrderedReadyDeadlock",
		"ZoneLossBreaksQuorum")
	a.apply(left["OrderedReadyDeadlock"])
	// A pod that is adopted while its StatefulSet is being deleted goes with it.
	e.KubectlWait("statefulset/db", "--for=jsonpath={.status.readyReplicas}=3")
	a.apply(fixes["NoPersistentData"])
	if uids() != before {
		t.Error("making the StatefulSet again restarted a pod")
	}
	e.Kubectl("patch", "statefulset", "db", "--type", "merge", "-p", `{"spec":{"template":{"spec":{"nodeName":null}}}}`)
	for _, pod := range []string{"db-0", "db-1", "db-2"} {
		// kubectl can wait for ever for a pod to go if its successor is quick.
		e.Kubectl("delete", "pod", pod, "--wait=false")
		e.Eventually(pod+" has a claim", func() error {
			claim, _ := e.TryKubectl("", "get", "pod", pod, "-o", "jsonpath={.spec.volumes[*].persistentVolumeClaim.claimName}")
			return framework.Unless(claim == "data-"+pod, "it has %q", claim)
		})
		a.awaitReady()
	}
	a.expectEviction(true) // The budget fails while its pods have no controller.
	a.expect(0)
	a.foresee("--lose-zone", "zone-a", "Fine", 0)
}
