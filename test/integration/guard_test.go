package integration

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/hack/cluster"
	guardv1alpha1 "quorate.dev/quorate/pkg/apis/guard/v1alpha1"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/preview"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

// guarded creates the StatefulSet db and its guard, and returns the pods once that has settled.
func (e *env) guarded(replicas int32, edits ...given.Edit) framework.Pods {
	e.T.Helper()
	e.CreateStatefulSet(given.StatefulSet("db", replicas, edits...))
	e.CreateGuard(given.Guard("db"))
	e.Settled("db")
	return e.Pods("db")
}

func (e *env) patchGuard(spec string) {
	e.Kubectl("patch", "qg/db", "--type=merge", "-p", `{"spec":`+spec+`}`)
}

func (e *env) expectRolled(history *framework.History, want string) {
	e.T.Helper()
	e.Eventually("the watch has seen the new pods", func() error {
		return framework.Unless(fmt.Sprint(history.Created()) == want, "created %v, want %s", history.Created(), want)
	})
	if history.MostDown() != 1 {
		e.T.Errorf("%d members were down at once", history.MostDown())
	}
}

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
	e.Kubectl("wait", "pod/backup", "--for=condition=Ready")
	e.setState(cluster.StateUnready, "db-0", "db-1")
	e.AwaitBudget("db", 0)
	e.expectRefused("db-2")
	e.Must(e.Evict("backup"))
	e.setState("", "db-0", "db-1")
	e.Settled("db")
	e.expectText(e.Metrics(), fmt.Sprintf(`quorate_set_quorum{set="db",set_namespace=%q} 3`, e.Namespace), `condition="RolloutsGuarded",reason="Guarded"`)

	e.Kubectl("delete", "qg/db")
	e.awaitNoBudget()
	e.ExpectRestarted("db", before)
	for _, call := range e.TakeCalls() {
		if !strings.HasPrefix(call, "GET") && regexp.MustCompile("statefulsets|persistentvolumeclaims|/pods").MatchString(call) {
			t.Errorf("the guard called %s", call)
		}
	}
}

func TestGuardRestartsOnlyForChangesThatNeedIt(t *testing.T) {
	e := start(t)
	memory := func(size string) given.Edit {
		return func(set *v1alpha1.QuorumSet) {
			set.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(size)}
		}
	}
	before := e.guarded(3, memory("10Mi"))
	e.EditStatefulSet("db", given.Label("1"), func(set *v1alpha1.QuorumSet) { set.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(7)) })
	if e.Settled("db"); strings.Contains(e.Kubectl("get", "--raw", "/api/v1"), "pods/resize") {
		e.EditStatefulSet("db", memory("20Mi"))
		e.Settled("db")
		e.expectText(e.Kubectl("get", "pods", "-o", "jsonpath={.items[*].spec.containers[0].resources.requests.memory}"), "20Mi 20Mi 20Mi")
	}
	e.expectText(e.Kubectl("get", "pods", "-o", "jsonpath={.items[*].metadata.labels.edit}"), "1 1 1")

	// Kubernetes counts the pods as updated, and so leaves them alone under its own strategy.
	e.EditStatefulSet("db", given.Strategy(appsv1.RollingUpdateStatefulSetStrategyType))
	e.Kubectl("rollout", "status", "statefulset/db", "--timeout", framework.Patience.String())
	e.expectText(e.AwaitReason("db", guardv1alpha1.ConditionRolloutsGuarded, guardv1alpha1.ReasonRollingUpdate), "spec.updateStrategy", "OnDelete")
	e.ExpectRestarted("db", before)
}

func TestGuardRollsOutLeaderLastThoughKilledAtEveryStep(t *testing.T) {
	e := start(t)
	e.guarded(3)
	e.patchGuard(`{"membership":{"etcd":{}}}`)
	e.Await("db", "is led by db-2", func(s *v1alpha1.QuorumSetStatus) bool { return s.Leader == "db-2" })
	e.Kubectl("wait", "pod/db-2", `--for=jsonpath={.metadata.labels.quorate\.dev/role}=leader`)
	history, terms := e.Watch("db"), e.system.Terms()
	e.Mortal.Store(true)
	e.EditStatefulSet("db", given.Env("1"))
	e.Settled("db")
	e.expectRolled(history, "[db-1 db-0 db-2]")
	if e.system.Terms() != terms+1 {
		t.Errorf("the rollout took %d terms", e.system.Terms()-terms)
	}
}

func TestGuardHaltsOnABadRevisionAndARevertMendsIt(t *testing.T) {
	for _, policy := range []appsv1.PodManagementPolicyType{appsv1.ParallelPodManagement, appsv1.OrderedReadyPodManagement} {
		t.Run(string(policy), func(t *testing.T) {
			e := start(t)
			before := e.guarded(3, func(set *v1alpha1.QuorumSet) { set.Spec.PodManagementPolicy = policy })
			e.EditStatefulSet("db", func(set *v1alpha1.QuorumSet) {
				set.Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "absent"}}}}
			})
			e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonReferenceMissing)
			e.ExpectRestarted("db", before)

			e.EditStatefulSet("db", broken(cluster.StateCrashLoop), func(set *v1alpha1.QuorumSet) { set.Spec.Template.Spec.Containers[0].EnvFrom = nil })
			e.expectText(e.AwaitReason("db", v1alpha1.ConditionDegraded, v1alpha1.ReasonMemberUnhealthy), "db-2")
			e.EditStatefulSet("db", mended)
			e.Settled("db")
			e.ExpectRestarted("db", before, "db-2")
		})
	}
}

func TestGuardDeletesNoPodThatOrderedReadyWouldNotRecreate(t *testing.T) {
	e := start(t)
	e.guarded(3, func(set *v1alpha1.QuorumSet) { set.Spec.PodManagementPolicy = appsv1.OrderedReadyPodManagement })
	e.setState(cluster.StateCrashLoop, "db-0", "db-2")
	e.awaitHealthy(1)
	before := e.Pods("db")
	e.EditStatefulSet("db", broken(cluster.StateUnready))
	e.Await("db", "has updated one member", func(s *v1alpha1.QuorumSetStatus) bool { return s.UpdatedReplicas == 1 })
	e.ExpectRestarted("db", before, "db-0")
	e.EditStatefulSet("db", mended, given.Env("1"))
	e.Settled("db")
	e.ExpectRestarted("db", before, "db-0", "db-1", "db-2")
}

func TestGuardLeavesAStatefulSetThatSomethingElseDrives(t *testing.T) {
	for name, edit := range map[string]func(e *env) given.Edit{
		"the label rollout-group": func(*env) given.Edit {
			return func(set *v1alpha1.QuorumSet) { set.Labels = map[string]string{"rollout-group": "db"} }
		},
		"controlled by ConfigMap operator": func(e *env) given.Edit {
			owner, err := e.Kube.CoreV1().ConfigMaps(e.Namespace).Create(e.T.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "operator"}}, metav1.CreateOptions{})
			e.Must(err)
			return func(set *v1alpha1.QuorumSet) {
				set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := start(t)
			before := e.guarded(3, edit(e))
			e.EditStatefulSet("db", given.Env("1"))
			e.expectText(e.AwaitReason("db", guardv1alpha1.ConditionRolloutsGuarded, guardv1alpha1.ReasonDrivenElsewhere), name)
			e.expectText(e.AwaitReason("db", v1alpha1.ConditionReady, v1alpha1.ReasonSettled), "0 of 3 have taken the spec")
			e.AwaitBudget("db", 1)
			e.expectText(e.TryPlugin("", "restart", "db").Err, "spec.rollouts to Always")
			e.ExpectRestarted("db", before)

			e.patchGuard(`{"rollouts":"Always"}`)
			e.Settled("db")
			e.ExpectRestarted("db", before, "db-0", "db-1", "db-2")
		})
	}
}

func TestGuardFollowsItsStatefulSet(t *testing.T) {
	e := start(t)
	e.guarded(3)
	for _, step := range []struct{ replicas, spare int32 }{{5, 2}, {0, 0}, {3, 1}} {
		e.EditStatefulSet("db", given.Replicas(step.replicas))
		if status := e.Settled("db").Status; len(status.Members) != int(step.replicas) {
			t.Fatalf("for %d replicas, status is %+v", step.replicas, status)
		} else if step.replicas == 0 {
			e.awaitNoBudget()
		} else {
			e.AwaitBudget("db", step.spare)
		}
	}

	// In mid-rollout, the StatefulSet is deleted and its pods are kept.
	before, history := e.Pods("db"), e.Watch("db")
	e.setState(cluster.StateHold, "db-1")
	e.EditStatefulSet("db", given.Env("1"))
	e.Eventually("the rollout is midway", func() error {
		return framework.Unless(e.Pods("db")["db-1"].DeletionTimestamp != nil, "db-1 is not going")
	})
	e.Kubectl("delete", "statefulset/db", "--cascade=orphan")
	e.setState("", "db-1")
	e.AwaitReason("db", v1alpha1.ConditionReady, guardv1alpha1.ReasonStatefulSetMissing)
	e.Await("db", "still counts the member that has no pod", func(s *v1alpha1.QuorumSetStatus) bool { return s.Replicas == 2 && len(s.Members) == 3 })
	e.AwaitBudget("db", 0)
	e.expectRefused("db-0")
	e.CreateStatefulSet(given.StatefulSet("db", 3, given.Env("1")))
	e.Settled("db")
	e.expectRolled(history, "[db-2 db-1 db-0]")
	e.ExpectRestarted("db", before, "db-0", "db-1", "db-2")
}

func TestGuardAndKubernetesHandARolloutBackAndForth(t *testing.T) {
	e := start(t)
	e.guarded(5)
	history := e.Watch("db")
	e.setState(cluster.StateHold, "db-3", "db-1")
	going := func(pod string) {
		e.Eventually(pod+" is going", func() error {
			now := e.Pods("db")[pod]
			return framework.Unless(now != nil && now.DeletionTimestamp != nil, "it is not")
		})
	}
	e.EditStatefulSet("db", given.Env("1"))
	going("db-3")
	e.EditStatefulSet("db", given.Strategy(appsv1.RollingUpdateStatefulSetStrategyType), func(set *v1alpha1.QuorumSet) {
		set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{}
	})
	e.AwaitReason("db", guardv1alpha1.ConditionRolloutsGuarded, guardv1alpha1.ReasonRollingUpdate)
	e.setState("", "db-3")
	going("db-1")
	e.EditStatefulSet("db", given.Strategy(appsv1.OnDeleteStatefulSetStrategyType))
	e.AwaitReason("db", guardv1alpha1.ConditionRolloutsGuarded, guardv1alpha1.ReasonGuarded)
	e.setState("", "db-1")
	e.Settled("db")
	e.expectRolled(history, "[db-4 db-3 db-2 db-1 db-0]")
}

// zonal is one of several StatefulSets whose pods all have the label app=db.
func zonal(zone string, replicas int32) *appsv1.StatefulSet {
	return given.StatefulSet("db-"+zone, replicas, func(set *v1alpha1.QuorumSet) {
		set.Spec.Template.Labels = map[string]string{"app": "db", "zone": zone}
		set.Spec.Selector.MatchLabels = map[string]string{"app": "db", "zone": zone}
		set.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: "zone-" + zone}
	})
}

func TestOneGuardOverAStatefulSetInEachZone(t *testing.T) {
	e := start(t)
	for _, zone := range []string{"a", "b", "c"} {
		e.CreateStatefulSet(zonal(zone, 2))
	}
	e.expectText(e.Plugin("", "guard", "sts/db-a", "sts/db-b", "sts/db-c", "--profile", "scylla"), "QuorumGuard db covers 6 members", "Nothing is left")
	e.AwaitReason("db", v1alpha1.ConditionDomainFaultTolerant, v1alpha1.ReasonSpread)
	e.AwaitBudget("db", 1)

	// Under the Domain policy, the first eviction opens its zone and shuts the others.
	e.setState(cluster.StateHold, "db-b-0", "db-b-1")
	e.Must(e.Evict("db-b-0"))
	e.Eventually("the rest of the zone can go", func() error { return e.Evict("db-b-1") })
	e.expectRefused("db-a-0")
	e.setState("", "db-b-0", "db-b-1")
	e.Eventually("the zone is back", func() error {
		pods := e.Pods("db")
		return framework.Unless(framework.Up(pods["db-b-0"]) && framework.Up(pods["db-b-1"]), "it is not")
	})
	e.Settled("db")

	e.patchGuard(`{"disruption":{"policy":"Quorum"}}`)
	e.Settled("db")
	e.AwaitBudget("db", 2)
	before, history := e.Pods("db"), e.Watch("db")
	for _, zone := range []string{"a", "c"} {
		e.EditStatefulSet("db-"+zone, given.Env("1"))
	}
	e.Settled("db")
	e.expectRolled(history, "[db-c-1 db-c-0 db-a-1 db-a-0]")
	e.ExpectRestarted("db", before, "db-a-0", "db-a-1", "db-c-0", "db-c-1")
}

func TestOnlyTheOlderOfTwoGuardsActs(t *testing.T) {
	e := start(t)
	e.guarded(3)
	e.CreateGuard(given.Guard("other", "db", "kv"))
	e.expectText(e.AwaitReason("other", v1alpha1.ConditionStalled, guardv1alpha1.ReasonAlreadyGuarded), "QuorumGuard db")
	if budgets := strings.Fields(e.Kubectl("get", "pdb", "-o", "name")); len(budgets) != 1 {
		t.Errorf("the budgets are %v", budgets)
	}
	// One that does nothing keeps no other from its work.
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
	e.Kubectl("wait", "qg/other", `--for=jsonpath={.status.conditions[?(@.type=="Stalled")].reason}=NameTaken`)
	e.expectText(e.Metrics(), `set="qg/other"`)
}

// Kubernetes moves a StatefulSet's own currentRevision on under OnDelete only from 1.37.
func TestGuardReportsTheSameRevisionsOnEveryVersion(t *testing.T) {
	e := start(t)
	e.guarded(3)
	e.EditStatefulSet("db", given.Env("1"))
	status, before := e.Settled("db").Status, e.Pods("db")
	if want := e.awaitStatefulSet("db").Status.UpdateRevision; status.CurrentRevision != want || status.UpdateRevision != want || status.CurrentReplicas != 3 {
		t.Errorf("the guard has %+v, for revision %s", status, want)
	}
	e.EditStatefulSet("db", given.Strategy(appsv1.RollingUpdateStatefulSetStrategyType))
	e.Kubectl("rollout", "status", "statefulset/db")
	e.ExpectRestarted("db", before)
}

func TestGuardKeepsItsLastValidSpec(t *testing.T) {
	e := start(t)
	e.guarded(3)
	e.patchGuard(`{"membership":{"mode":"Managed"},"disruption":{"policy":"OneAtATime"}}`)
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonInvalidSpec), "spec.membership.mode", "last accepted")
	e.EditStatefulSet("db", given.Replicas(5))
	e.AwaitBudget("db", 2)

	e.startWebhook()
	out, _ := e.TryKubectl("", "patch", "qg/db", "--type=merge", "-p", `{"spec":{"statefulSets":["db","db"]}}`)
	e.expectText(out, "spec.statefulSets[1]", "give each name once")
}

const chartBudget = `apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: chart, annotations: {meta.helm.sh/release-name: mine}}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: db}}}`

func (e *env) awaitChartBudget() {
	e.T.Helper()
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionDegraded, v1alpha1.ReasonCompetingBudget), "PodDisruptionBudget chart in the values of Helm release mine")
	e.awaitNoBudget()
	e.Kubectl("wait", "pdb/chart", "--for=jsonpath={.status.disruptionsAllowed}=1", "--timeout", framework.Patience.String())
}

func TestGuardYieldsToTheChartsBudgetAndTakesOverWithNoGap(t *testing.T) {
	e := start(t)
	e.Apply(chartBudget)
	e.guarded(3)
	e.awaitChartBudget()
	history := e.Watch("db")
	e.EditStatefulSet("db", given.Env("1"))
	e.Settled("db")
	e.expectRolled(history, "[db-2 db-1 db-0]")
	e.awaitChartBudget()
	_, err := e.TryKubectl(`{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"db-0"}}`, "create", "-f", "-", "--raw", "/api/v1/namespaces/"+e.Namespace+"/pods/db-0/eviction?dryRun=All")
	e.Must(err)

	// With no webhook, the controller makes its budget once the other has gone.
	e.Kubectl("delete", "pdb/chart")
	e.AwaitBudget("db", 1)
	e.Apply(chartBudget)
	e.awaitChartBudget()

	// With one, the budget is there first, even if no controller is at work.
	e.startWebhook()
	e.Stop()
	e.Kubectl("delete", "pdb/chart", "--dry-run=server")
	e.awaitNoBudget()
	e.Kubectl("delete", "pdb/chart")
	e.expectRefused("db-0")
	e.startController()
	e.AwaitBudget("db", 1)
}

func TestPluginOperatesAGuard(t *testing.T) {
	e := start(t)
	e.CreateStatefulSet(given.StatefulSet("db", 3, given.Strategy(appsv1.RollingUpdateStatefulSetStrategyType)))
	e.Apply(strings.Replace(chartBudget, "meta.helm.sh/release-name", "note", 1))
	e.expectText(e.TryPlugin("", "guard", "sts/absent").Err, "there is no StatefulSet absent")
	printed := e.Plugin("", "guard", "statefulset/db", "--profile", "etcd", "--dry-run", "-o", "yaml")
	e.expectText(e.Plugin(printed, "validate", "-f", "-"), "is valid")
	e.expectText(e.Kubectl("get", "qg"), "No resources")

	// The commands that it prints do what is left.
	before, said := e.Pods("db"), e.Plugin("", "guard", "statefulset/db", "--profile", "etcd")
	for _, command := range regexp.MustCompile(`(?m)^ +(kubectl .*)`).FindAllStringSubmatch(said, -1) {
		if result := e.Run("", "sh", "-c", strings.Replace(command[1], "kubectl", e.Cluster.Kubectl(t.Context()).Path, 1)); result.Code != 0 {
			t.Fatalf("%s: %+v", command[1], result)
		}
	}
	e.expectText(e.Plugin("", "guard", "db"), "Nothing is left to change")
	e.Await("db", "has a leader", func(s *v1alpha1.QuorumSetStatus) bool { return s.Leader == "db-2" })
	e.ExpectRestarted("db", before)

	edited, err := yaml.Marshal(given.StatefulSet("db", 3, given.Env("1")))
	e.Must(err)
	var planned preview.Preview
	e.Must(json.Unmarshal([]byte(e.Plugin(string(edited), "plan", "-f", "-", "-o", "json")), &planned))
	if got := fmt.Sprint(planned.Mode, planned.Members[0].Name, planned.Members[2].Name, planned.Blocked); got != "Restartdb-1db-2" {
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
	e.Kubectl("wait", "statefulset/db", "--for=jsonpath={.status.observedGeneration}=2")
	e.expectText(e.Plugin("", "guard", "db"), "has yet to reach db-0, db-1 and db-2", "kubectl quorate resume qg/db")
	e.AwaitReason("db", v1alpha1.ConditionReady, v1alpha1.ReasonPaused)
	e.ExpectRestarted("db", before)
	e.Plugin("", "resume", "qg/db")
	e.AwaitReplaced("db", before)
}

func TestGuardGivesPodsANewClaimFromTheLowestUp(t *testing.T) {
	e := start(t)
	e.guarded(3)
	history := e.Watch("db")
	e.Kubectl("delete", "statefulset/db", "--cascade=orphan")
	e.CreateStatefulSet(given.StatefulSet("db", 3, func(set *v1alpha1.QuorumSet) {
		logs := *set.Spec.VolumeClaimTemplates[0].DeepCopy()
		logs.Name, set.Spec.Template.Spec.Containers[0].VolumeMounts = "logs", []corev1.VolumeMount{{Name: "logs", MountPath: "/logs"}}
		set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, logs)
	}))
	e.Settled("db")
	e.expectRolled(history, "[db-0 db-1 db-2]")
}

func TestGuardCoversTheMembersThatOtherBudgetsLeaveOut(t *testing.T) {
	e := start(t)
	for _, zone := range []string{"a", "b", "c"} {
		e.CreateStatefulSet(zonal(zone, 1))
	}
	e.Apply(strings.Replace(chartBudget, "app: db", "zone: a", 1))
	e.CreateGuard(given.Guard("db", "db-a", "db-b", "db-c"))
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionDegraded, v1alpha1.ReasonCompetingBudget), "covers only db-b-0 and db-c-0")
	e.AwaitBudget("db", 1)
	e.setState(cluster.StateUnready, "db-a-0")
	e.AwaitBudget("db", 0)
	e.expectRefused("db-b-0")
	e.setState("", "db-a-0")
	before := e.Pods("db")
	e.Plugin("", "restart", "db")
	e.AwaitReplaced("db", before)

	// When the other budget goes, the guard's covers its member first.
	e.Settled("db")
	e.startWebhook()
	e.Stop()
	e.Kubectl("delete", "pdb/chart")
	e.expectRefused("db-a-0")
}
