package integration

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

func TestGuardRestartsOnlyForChangesThatNeedIt(t *testing.T) {
	e := start(t)
	memory := func(size string) given.Edit {
		return func(set *v1alpha1.QuorumSet) {
			set.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{
				corev1.ResourceMemory: resource.MustParse(size),
			}
		}
	}
	before := e.guarded(3, memory("10Mi"))
	e.EditStatefulSet("db", given.Label("1"),
		func(set *v1alpha1.QuorumSet) { set.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(7)) })
	e.Settled("db")
	if strings.Contains(e.Kubectl("get", "--raw", "/api/v1"), "pods/resize") {
		e.EditStatefulSet("db", memory("20Mi"))
		e.Settled("db")
		e.expectText(e.Kubectl("get", "pods", "-o", "jsonpath={.items[*].spec.containers[0].resources.requests.memory}"),
			"20Mi 20Mi 20Mi")
	}
	e.expectText(e.Kubectl("get", "pods", "-o", "jsonpath={.items[*].metadata.labels.edit}"), "1 1 1")

	// Kubernetes counts the pods as updated, and so leaves them alone under its own strategy.
	e.EditStatefulSet("db", given.Strategy(appsv1.RollingUpdateStatefulSetStrategyType))
	e.awaitRolloutStatus()
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionRolloutsGuarded, v1alpha1.ReasonRollingUpdate), "asks no budget",
		"policy")
	e.ExpectRestarted("db", before)
}

func TestGuardRollsOutLeaderLastThoughKilledAtEveryStep(t *testing.T) {
	e := start(t)
	e.guarded(3)
	e.patchGuard(`{"membership":{"etcd":{}}}`)
	e.awaitLeader("db-2")
	e.KubectlWait("pod/db-2", `--for=jsonpath={.metadata.labels.quorate\.dev/role}=leader`)
	history := e.Watch("db")
	terms := e.system.Terms()
	e.Mortal.Store(true)
	e.EditStatefulSet("db", given.Env("1"))
	e.Settled("db")
	e.expectRolled(history, "[db-1 db-0 db-2]")
	if e.system.Terms() != terms+1 {
		t.Errorf("the rollout took %d terms", e.system.Terms()-terms)
	}
}

func TestGuardHaltsOnABadRevisionAndARevertMendsIt(t *testing.T) {
	for _, policy := range []appsv1.PodManagementPolicyType{
		appsv1.ParallelPodManagement, appsv1.OrderedReadyPodManagement,
	} {
		t.Run(string(policy), func(t *testing.T) {
			e := start(t)
			before := e.guarded(3, func(set *v1alpha1.QuorumSet) { set.Spec.PodManagementPolicy = policy })
			e.EditStatefulSet("db", envFromConfigMap("absent"))
			e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonReferenceMissing)
			e.ExpectRestarted("db", before)

			e.EditStatefulSet("db", broken(cluster.StateCrashLoop),
				func(set *v1alpha1.QuorumSet) { set.Spec.Template.Spec.Containers[0].EnvFrom = nil })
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
	// While db-2 is down, the server of db-0 may be what keeps a quorum.
	e.setState("", "db-2")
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
			owner, err := e.Kube.CoreV1().ConfigMaps(e.Namespace).Create(e.T.Context(),
				&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "operator"}}, metav1.CreateOptions{})
			e.Must(err)
			return func(set *v1alpha1.QuorumSet) {
				set.OwnerReferences = []metav1.OwnerReference{
					*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap")),
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := start(t)
			before := e.guarded(3, edit(e))
			e.EditStatefulSet("db", given.Env("1"))
			e.expectText(e.AwaitReason("db", v1alpha1.ConditionRolloutsGuarded, v1alpha1.ReasonDrivenElsewhere), name)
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
		status := e.Settled("db").Status
		if len(status.Members) != int(step.replicas) {
			t.Fatalf("for %d replicas, status is %+v", step.replicas, status)
		}
		if step.replicas == 0 {
			e.awaitNoBudget()
		} else {
			e.AwaitBudget("db", step.spare)
		}
	}

	// In mid-rollout, the StatefulSet is deleted and its pods are kept.
	before := e.Pods("db")
	history := e.Watch("db")
	e.setState(cluster.StateHold, "db-1")
	e.EditStatefulSet("db", given.Env("1"))
	e.Eventually("the rollout is midway", func() error {
		return framework.Unless(e.Pods("db")["db-1"].DeletionTimestamp != nil, "db-1 is not going")
	})
	e.Kubectl("delete", "statefulset/db", "--cascade=orphan")
	e.setState("", "db-1")
	e.AwaitReason("db", v1alpha1.ConditionReady, v1alpha1.ReasonStatefulSetMissing)
	e.Await("db", "still counts the member that has no pod", func(s *v1alpha1.QuorumSetStatus) bool {
		return s.Replicas == 2 && len(s.Members) == 3
	})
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

	e.EditStatefulSet("db", given.Env("1"))
	e.awaitTerminating("db", "db-3")
	e.EditStatefulSet("db", given.Strategy(appsv1.RollingUpdateStatefulSetStrategyType), func(set *v1alpha1.QuorumSet) {
		set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{}
	})
	e.AwaitReason("db", v1alpha1.ConditionRolloutsGuarded, v1alpha1.ReasonRollingUpdate)
	e.setState("", "db-3")
	e.awaitTerminating("db", "db-1")
	e.EditStatefulSet("db", given.Strategy(appsv1.OnDeleteStatefulSetStrategyType))
	e.AwaitReason("db", v1alpha1.ConditionRolloutsGuarded, v1alpha1.ReasonGuarded)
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
	e.expectText(e.Plugin("", "guard", "sts/db-a", "sts/db-b", "sts/db-c", "--profile", "scylla"),
		"QuorumGuard db covers 6 members")
	e.AwaitBudget("db", 1)

	// Under the Domain policy, the first eviction opens its zone and shuts the others.
	e.patchGuard(`{"disruption":{"policy":"Domain"}}`)
	e.AwaitReason("db", v1alpha1.ConditionDomainFaultTolerant, v1alpha1.ReasonSpread)
	e.AwaitBudget("db", 1)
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
	before := e.Pods("db")
	history := e.Watch("db")
	for _, zone := range []string{"a", "c"} {
		e.EditStatefulSet("db-"+zone, given.Env("1"))
	}
	e.Settled("db")
	e.expectRolled(history, "[db-c-1 db-c-0 db-a-1 db-a-0]")
	e.ExpectRestarted("db", before, "db-a-0", "db-a-1", "db-c-0", "db-c-1")
}

// Kubernetes moves a StatefulSet's own currentRevision on under OnDelete only from 1.37.
func TestGuardReportsTheSameRevisionsOnEveryVersion(t *testing.T) {
	e := start(t)
	e.guarded(3)
	e.EditStatefulSet("db", given.Env("1"))
	status := e.Settled("db").Status
	before := e.Pods("db")
	want := e.awaitStatefulSet("db").Status.UpdateRevision
	if status.CurrentRevision != want || status.UpdateRevision != want || status.CurrentReplicas != 3 {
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
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonInvalidSpec), "Managed needs a driver",
		"last accepted")
	e.EditStatefulSet("db", given.Replicas(5))
	e.AwaitBudget("db", 2)

	e.startWebhook()
	out, _ := e.TryKubectl("", "patch", "qg/db", "--type=merge", "-p", `{"spec":{"statefulSets":["db","db"]}}`)
	e.expectText(out, "spec.statefulSets[1]", "give each name once")
}

func TestGuardGivesPodsANewClaimFromTheLowestUp(t *testing.T) {
	e := start(t)
	e.guarded(3)
	history := e.Watch("db")
	e.Kubectl("delete", "statefulset/db", "--cascade=orphan")
	e.CreateStatefulSet(given.StatefulSet("db", 3, func(set *v1alpha1.QuorumSet) {
		logs := *set.Spec.VolumeClaimTemplates[0].DeepCopy()
		logs.Name = "logs"
		set.Spec.Template.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "logs", MountPath: "/logs"}}
		set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, logs)
	}))
	e.Settled("db")
	e.expectRolled(history, "[db-0 db-1 db-2]")
}

func TestGuardRestartsOnAConfigMapOnlyForItsData(t *testing.T) {
	e := start(t)
	e.CreateStatefulSet(given.StatefulSet("db", 3, envFromConfigMap("config")))
	before := e.Pods("db")
	history := e.Watch("db")
	guard := given.Guard("db")
	guard.Spec.Rotation.RestartOn.ConfigMaps = []string{"config"}
	e.CreateGuard(guard)
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonReferenceMissing),
		"ConfigMap config does not exist")
	config := func(level string) string {
		return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {level: " + level + "}}"
	}
	e.Apply(config("info"))
	e.Settled("db")
	e.Kubectl("label", "configmap/config", "a=b")
	e.expectText(e.Plugin(config("info"), "plan", "-f", "-"), "members affected: 0")
	e.expectText(e.Plugin(config("debug"), "plan", "-f", "-"), "members affected: 3")

	// A change that comes while the controller is down counts, and one that is reverted in time does not.
	e.Stop()
	e.Apply(config("debug"))
	e.startController()
	e.AwaitReason("db", v1alpha1.ConditionReady, v1alpha1.ReasonAwaitingEdits)
	e.Apply(config("info"))
	e.Settled("db")
	e.ExpectRestarted("db", before)

	e.Apply(config("debug"))
	e.Apply(config("trace"))
	e.AwaitReplaced("db", before)
	e.Settled("db")
	e.expectInTurn(history, 3)
}
