package integration

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

func TestSickMemberIsRestartedFirst(t *testing.T) {
	e := start(t)
	e.running(3)
	e.setState(cluster.StateUnready, "db-0")
	e.awaitHealthy(2)
	history := e.Watch("db")
	e.Edit("db", given.Env("1"))
	e.Settled("db")
	e.expectRolled(history, "[db-0 db-2 db-1]")
}

func TestLabelsReachRunningPodsAndARequestStillRestarts(t *testing.T) {
	e := start(t)
	before := e.running(3, given.Label("old"))
	e.Kubectl("label", "pods", "--all", "theirs=kept")
	e.Edit("db", func(set *v1alpha1.QuorumSet) {
		set.Spec.Template.Labels = map[string]string{"app": "db", "tier": "gold"}
		set.Spec.Template.Annotations = map[string]string{"prometheus.io/scrape": "true"}
	})
	e.expectText(fmt.Sprint(e.Settled("db").Status.Changes), "spec.template.metadata.labels[edit] InPlace",
		"annotations[prometheus.io/scrape] InPlace")
	e.AwaitEvent("Normal", v1alpha1.ReasonChanged, "spec.template.metadata.labels[tier] (InPlace)")
	e.ExpectRestarted("db", before)
	for name, pod := range e.Pods("db") {
		if pod.Labels["tier"] != "gold" || pod.Labels["theirs"] != "kept" || pod.Labels["edit"] != "" ||
			pod.Annotations["prometheus.io/scrape"] != "true" {
			t.Errorf("%s has %v and %v", name, pod.Labels, pod.Annotations)
		}
	}

	e.Kubectl("annotate", "pod/db-1", v1alpha1.AnnotationRestart+"=true")
	e.AwaitReplaced("db", framework.Pods{"db-1": before["db-1"]})
	e.ExpectRestarted("db", before, "db-1")
	before = e.Pods("db")
	e.Kubectl("annotate", "qs/db", v1alpha1.AnnotationRestart+"=1")
	e.AwaitReplaced("db", before)
}

func TestRevertReplacesAnUnschedulablePod(t *testing.T) {
	e := start(t)
	before := e.running(3, func(set *v1alpha1.QuorumSet) { set.Spec.Rotation.AwaitNode = new(false) })
	e.Edit("db", func(set *v1alpha1.QuorumSet) {
		set.Spec.Template.Spec.NodeSelector = map[string]string{"no": "such-node"}
	})
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionDegraded, v1alpha1.ReasonMemberUnhealthy),
		"db-2 cannot be scheduled")
	e.Edit("db", func(set *v1alpha1.QuorumSet) { set.Spec.Template.Spec.NodeSelector = nil })
	e.Settled("db")
	e.ExpectRestarted("db", before, "db-2")
}

func TestDomainRolloutTakesAZoneAtATime(t *testing.T) {
	e := start(t)
	before := e.running(6, given.Policy(v1alpha1.PolicyDomain))
	history := e.Watch("db")
	e.setState(cluster.StateHold, before.Names()...)
	e.Edit("db", given.Env("1"))
	// One member tries the revision alone, and its zone is finished before the next goes whole.
	e.awaitHealthy(5)
	for name, pod := range before {
		if pod.Labels[v1alpha1.LabelDomain] == before["db-5"].Labels[v1alpha1.LabelDomain] {
			e.setState("", name)
		}
	}
	e.awaitHealthy(4)
	e.setState("", before.Names()...)
	e.Settled("db")
	e.ExpectRestarted("db", before, before.Names()...)
	if history.MostDown() != 2 || history.MostDomainsDown() != 1 {
		t.Errorf("%d members in %d zones were down at once", history.MostDown(), history.MostDomainsDown())
	}
}

func TestFailedRolloutWaitsForTheUserUnderPause(t *testing.T) {
	e := start(t)
	before := e.running(3)
	e.Edit("db", broken(cluster.StateCrashLoop), func(set *v1alpha1.QuorumSet) {
		set.Spec.Rotation = v1alpha1.RotationSpec{ProgressDeadlineSeconds: 2, OnFailure: v1alpha1.OnFailurePause}
	})
	e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonRolloutHalted)
	e.Eventually("db-2 is failing", func() error {
		return framework.Unless(e.Get("db").Status.Members[2].Message != "" && e.Pods("db")["db-2"].UID != before["db-2"].UID,
			"it is not")
	})
	e.setState("", "db-2")
	e.awaitHealthy(3)
	e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonRolloutHalted)
	e.ExpectRestarted("db", before, "db-2")
	e.Kubectl("annotate", "qs/db", v1alpha1.AnnotationResume+"=1")
	e.awaitHealthy(2)
}

func TestForcedMemberGoesPastTheGates(t *testing.T) {
	e := start(t)
	before := e.running(3)
	e.setState(cluster.StateCrashLoop, "db-1")
	e.awaitHealthy(2)
	e.Kubectl("annotate", "pod/db-0", v1alpha1.AnnotationForce+"=true")
	e.AwaitReplaced("db", framework.Pods{"db-0": before["db-0"]})
	e.AwaitEvent(corev1.EventTypeWarning, v1alpha1.ReasonForced, "db-0")
}

// refusesResizes stands in for a server that has no resize subresource.
const refusesResizes = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/resize]}]
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`

func TestRefusedResizeBecomesARestart(t *testing.T) {
	e := start(t)
	e.Apply(fmt.Sprintf(refusesResizes, e.Namespace))
	before := e.running(3, given.Memory("1Gi"))
	e.Eventually("resizes are refused", func() error {
		_, err := e.Kube.CoreV1().Pods(e.Namespace).Patch(t.Context(), "db-0", types.MergePatchType, []byte("{}"),
			metav1.PatchOptions{}, "resize")
		return framework.Unless(err != nil, "one went through")
	})
	history := e.Watch("db")
	e.Edit("db", given.Memory("2Gi"))
	e.Settled("db")
	e.ExpectRestarted("db", before, before.Names()...)
	got := e.Pods("db")["db-0"].Spec.Containers[0].Resources.Limits.Memory().String()
	if got != "2Gi" || history.MostDown() != 1 {
		t.Errorf("db-0 has %s, and %d were down at once", got, history.MostDown())
	}
}

func TestClaimsGrowWithNoRestartWhereTheClassAllows(t *testing.T) {
	for class, want := range map[string]string{"zonal": "2Gi 2Gi 2Gi", "fixed": "1Gi 1Gi 1Gi"} {
		t.Run(class, func(t *testing.T) {
			e := start(t)
			before := e.running(3, func(set *v1alpha1.QuorumSet) {
				set.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = &class
			})
			e.Edit("db", given.Storage("2Gi"))
			e.Settled("db")
			if got := e.Kubectl("get", "pvc", "-o", "jsonpath={.items[*].status.capacity.storage}"); got != want {
				t.Errorf("the claims have %s, want %s", got, want)
			}
			e.ExpectRestarted("db", before)
			if class == "fixed" {
				e.expectText(e.AwaitReason("db", v1alpha1.ConditionClaimsSized, v1alpha1.ReasonClaimNotExpandable),
					`"fixed" does not allow expansion`)
			}
		})
	}
}

func TestSettledSetMakesNoCallWhateverWakesIt(t *testing.T) {
	e := start(t)
	e.running(3)
	e.AwaitBudget("db", 1)
	e.TakeCalls()
	e.Kubectl("annotate", "qs,pods,pvc,pdb", "--all", "poke=1")
	// A second set settling shows that the controller has worked through those events.
	e.Create(given.Set("other", 1))
	e.Settled("other")
	for _, call := range e.TakeCalls() {
		if strings.Contains(call, "/db") || strings.Contains(call, "/data-db") {
			t.Errorf("the controller called %s", call)
		}
	}
}

func TestIrreversibleActsAreRecordedAfterManyEvents(t *testing.T) {
	e := start(t)
	e.running(3, given.DeleteClaimsWhenScaled)
	for i := range 8 {
		e.Edit("db", given.Label(fmt.Sprint(i)))
		e.Settled("db")
	}
	before := e.Pods("db")
	e.Kubectl("annotate", "pod/db-0", v1alpha1.AnnotationForce+"=true")
	e.AwaitReplaced("db", framework.Pods{"db-0": before["db-0"]})
	e.Edit("db", given.Replicas(2))
	e.AwaitEvent(corev1.EventTypeWarning, v1alpha1.ReasonForced, "db-0")
	e.AwaitEvent(corev1.EventTypeNormal, v1alpha1.ReasonClaimDeleted, "data-db-2")
	e.AwaitEvent(corev1.EventTypeNormal, v1alpha1.ReasonEvicted, "db-2")
}

func TestSettingsAndResourcePolicyReachThePods(t *testing.T) {
	e := start(t)
	e.Create(given.Scylla(), func(set *v1alpha1.QuorumSet) {
		set.Spec.Template.Spec.InitContainers = []corev1.Container{
			{Name: "init", Image: "x", Resources: corev1.ResourceRequirements{Requests: given.Resources("1", "1Gi")}},
		}
	})
	e.Settled("db")
	e.Edit("db", func(set *v1alpha1.QuorumSet) {
		set.Spec.ResourcePolicy = v1alpha1.ResourcesDedicatedCPU
		set.Spec.Settings["args"] = "--smp 2 --note=$(QUORATE_NAME)"
	})
	e.expectText(fmt.Sprint(e.Settled("db").Status.Changes), "containers[0].args Restart",
		"initContainers[0].resources.limits[cpu] Restart")
	pod := e.Pods("db")["db-0"]
	args := fmt.Sprint(pod.Spec.Containers[0].Args)
	if args != "[--smp 2 --note=$$(QUORATE_NAME) --dc=dc1]" || pod.Status.QOSClass != corev1.PodQOSGuaranteed {
		t.Errorf("db-0 has %s, and is %s", args, pod.Status.QOSClass)
	}
}
