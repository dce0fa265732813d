//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/hack/cluster/image"
	installer "quorate.dev/quorate/hack/cluster/install"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

const (
	systemNamespace = framework.SystemNamespace
	deployment      = "deployment/quorate-controller"
)

var installManifest = framework.Root("manifests", "install.yaml")

// install does as docs/install.md says, and waits until the policy and the webhook take effect.
func install(ctx context.Context, c *cluster.Cluster) error {
	return installer.Apply(ctx, c, framework.Root())
}

// expectEachReplicaBehindItsOwnService keeps one replica's death from opening the webhook, which fails open.
func (e env) expectEachReplicaBehindItsOwnService() {
	e.T.Helper()
	e.Eventually("each of the webhook's Services has a replica of its own", func() error {
		var behind []string
		for _, service := range []string{"quorate-webhook-a", "quorate-webhook-b"} {
			const readyPods = "jsonpath={..endpoints[?(@.conditions.ready==true)].targetRef.name}"
			selector := discoveryv1.LabelServiceName + "=" + service
			pods := strings.Fields(e.Kubectl("-n", systemNamespace, "get", "endpointslices", "-l", selector, "-o", readyPods))
			if len(pods) != 1 {
				return fmt.Errorf("%s has %v", service, pods)
			}
			behind = append(behind, pods[0])
		}
		return framework.Unless(behind[0] != behind[1], "both have %s", behind[0])
	})
}

// holdRollout edits the guarded etcd while its guard is paused, and waits until Kubernetes has been refused.
func (d day2) holdRollout() {
	d.T.Helper()
	d.Kubectl("annotate", "qg/etcd", v1alpha1.AnnotationPaused+"=true")
	d.Kubectl("set", "env", "statefulset/etcd", "HELD=true")
	d.AwaitReason("etcd", v1alpha1.ConditionReady, v1alpha1.ReasonPaused)
	d.Eventually("the StatefulSet controller is refused", func() error {
		events := d.Kubectl("get", "events", "--field-selector=reason=FailedDelete")
		return framework.Unless(strings.Contains(events, "Quorate is rolling this out"), "its Events are %s", events)
	})
}

// expectLetGo waits for Kubernetes to make a rollout that was held, and expects no label of Quorate's on the way.
func (d day2) expectLetGo(before framework.Pods) {
	d.T.Helper()
	for _, label := range []string{v1alpha1.LabelRole, v1alpha1.LabelHeld} {
		if left := d.Kubectl("get", "pods", "-l", label, "-o", "name"); left != "" {
			d.T.Errorf("%s is still on %s", label, left)
		}
	}
	if held := d.Kubectl("get", "qg/etcd", "-o", "jsonpath={.status.heldStatefulSets}"); held != "" {
		d.T.Errorf("the guard still holds %s", held)
	}
	d.AwaitReplaced("etcd", before)
	d.Eventually("a member can be evicted", func() error { return d.DryEvict("etcd-0") })
}

func TestInstallHoldsARolloutAndRefusesASecondDelete(t *testing.T) {
	d := start(t).runningStatefulSet()
	d.expectEachReplicaBehindItsOwnService()
	d.guardEtcd()
	before := d.Pods("etcd")
	d.holdRollout()
	d.ExpectRestarted("etcd", before)

	// The first member stays out for as long as the finalizer keeps its pod.
	d.Kubectl("patch", "pod/etcd-0", "--type=merge", "-p", `{"metadata":{"finalizers":["test.quorate.dev/stay"]}}`)
	defer d.Kubectl("patch", "pod/etcd-0", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	pods := d.Kube.CoreV1().Pods(d.Namespace)
	d.Eventually("a first delete passes", func() error {
		return pods.Delete(t.Context(), "etcd-0", metav1.DeleteOptions{})
	})
	err := pods.Delete(t.Context(), "etcd-1", metav1.DeleteOptions{})
	if !apierrors.IsTooManyRequests(err) || !strings.Contains(err.Error(), "etcd-0") {
		t.Errorf("a second delete got %v", err)
	}
}

func TestInstalledWebhookWarnsAndRefuses(t *testing.T) {
	e := start(t)
	example := e.Read("manifests", "examples", "etcd.yaml")
	e.Eventually("an even size is warned about", func() error {
		even := strings.Replace(example, "replicas: 3", "replicas: 4", 1)
		out, err := e.TryKubectl(even, "apply", "--dry-run=server", "-f", "-")
		return framework.Unless(err == nil && strings.Contains(out, "use 3 or 5"), "kubectl said %s", out)
	})
	out, err := e.TryKubectl(strings.Replace(example, "30m", "soon", 1), "apply", "-f", "-")
	if err == nil || !strings.Contains(out, "spec.membership.replaceAfter") {
		t.Errorf("kubectl said %s", out)
	}
	for _, verb := range []string{"list", "watch"} {
		const asController = "--as=system:serviceaccount:quorate-system:quorate-controller"
		if _, err := e.TryKubectl("", "auth", "can-i", verb, "secrets", asController); err == nil {
			t.Errorf("the controller may %s Secrets", verb)
		}
	}
}

func TestUpgradeAndUninstallLeaveSetsRunning(t *testing.T) {
	long(t)
	e := start(t)
	before := e.managedEtcd()
	e.Kubectl("-n", systemNamespace, "set", "env", deployment, "RELEASE=next")
	e.Kubectl("-n", systemNamespace, "rollout", "status", deployment)
	e.expectEachReplicaBehindItsOwnService()
	e.Edit("etcd", given.Label("upgraded"))
	e.Settled("etcd")
	e.ExpectRestarted("etcd", before)

	t.Cleanup(func() { e.Must(install(context.WithoutCancel(t.Context()), local)) })
	guarded := start(t).runningStatefulSet()
	guarded.guardEtcd()
	held := guarded.Pods("etcd")
	guarded.holdRollout()
	e.Kubectl("-n", systemNamespace, "delete", "-f", installManifest)
	if result := e.Run("", image.ControllerBinary(framework.Root()), "--clean-up"); result.Code != 0 {
		t.Fatalf("the clean-up ended with %+v", result)
	}
	guarded.expectLetGo(held)
	e.ExpectRestarted("etcd", before)
	e.Kubectl("run", "unrelated", "--image=quorate.local/busybox:1")
	e.Must(e.Evict("unrelated"))
	e.AwaitBudget("etcd", 1)
	e.Must(e.Evict("etcd-0"))
	if err := e.Evict("etcd-1"); !apierrors.IsTooManyRequests(err) {
		t.Errorf("a second eviction got %v", err)
	}
}

func TestEtcdExampleTakesASnapshot(t *testing.T) {
	long(t)
	e := start(t)
	example := e.Read("manifests", "examples", "etcd.yaml")
	e.Apply(strings.ReplaceAll(example, "gcr.io/etcd-development/etcd:v", "quorate.local/etcd:"))
	e.Settled("etcd")
	e.Kubectl("create", "job", "now", "--from=cronjob/etcd-snapshot")
	e.KubectlWait("job/now", "--for=condition=Complete")
	volume := e.Kubectl("get", "pvc/etcd-backup", "-o", "jsonpath={.spec.volumeName}")
	info, err := os.Stat(filepath.Join(e.Kubectl("get", "pv", volume, "-o", "jsonpath={.spec.hostPath.path}"), "etcd.db"))
	if err != nil || info.Size() < 4096 {
		t.Errorf("the snapshot is %v: %v", info, err)
	}
	if len(e.Pods("etcd")) != 3 ||
		strings.Contains(e.Kubectl("get", "endpointslices", "-o", "jsonpath={..targetRef.name}"), "now") {
		t.Error("the task's pod is taken for a member")
	}
}
