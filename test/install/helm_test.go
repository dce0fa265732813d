package install

import (
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/hack/cluster/install"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

// helm is one major version, which has installed Quorate.
type helm struct {
	env
	program, home string
}

func installWith(t *testing.T, source fetch.Source) helm {
	t.Helper()
	program, err := source(t.Context())
	if err != nil {
		t.Skip("no Helm:", err)
	}
	h := helm{env{framework.New(t, local)}, program, t.TempDir()}
	// Another test's CRDs belong to no release.
	h.Kubectl("delete", "--ignore-not-found", "-f", framework.Root("manifests", "crd.yaml"))
	h.run(framework.SystemNamespace, "install", "quorate", framework.Root("manifests", "chart"), "--create-namespace")
	h.Must(install.Await(t.Context(), local))
	return h
}

func (h helm) run(namespace string, args ...string) {
	h.T.Helper()
	variables := []string{"HELM_DATA_HOME=" + h.home, "HELM_CACHE_HOME=" + h.home}
	command := slices.Concat(variables, []string{h.program, "-n", namespace}, args)
	if result := h.Run("", "env", command...); result.Code != 0 {
		h.T.Fatalf("helm %v: %+v", args, result)
	}
}

func (h helm) uninstallQuorate() {
	h.T.Helper()
	h.run(framework.SystemNamespace, "uninstall", "quorate")
	h.expectNothingLeft()
	h.awaitNone("clusterroles,clusterrolebindings,serviceaccounts,jobs,validatingadmissionpolicybindings,validatingwebhookconfigurations",
		"-A", "-l", "app.kubernetes.io/name=quorate")
}

// holdRollout leaves a rollout of db waiting for a person, with a pod labelled.
func (h helm) holdRollout(edit func()) {
	h.T.Helper()
	h.Kubectl("annotate", "qg/db", v1alpha1.AnnotationPaused+"=true")
	edit()
	h.AwaitReason("db", v1alpha1.ConditionReady, v1alpha1.ReasonPaused)
	h.awaitRefusal()
	h.Eventually("a pod has the held label", func() error {
		return framework.Unless(h.Kubectl("get", "pods", "-l", v1alpha1.LabelHeld, "-o", "name") != "", "none has")
	})
}

func TestHelm4UninstallsAGuardedApplicationAndThenQuorate(t *testing.T) {
	h := installWith(t, fetch.Helm4)
	chart := framework.Root("test", "integration", "testdata", "chart")
	h.run(h.Namespace, "install", "db", chart, "--wait")
	h.guard()
	h.holdRollout(func() { h.run(h.Namespace, "upgrade", "db", chart, "--set", "tag=2") })

	t.Log("The application goes in the middle of a held rollout, and its guard stays.")
	h.run(h.Namespace, "uninstall", "db", "--wait", "--cascade=foreground")
	h.awaitNone("pods,statefulsets,pdb")
	h.Eventually("the guard holds nothing", func() error {
		held := h.Kubectl("get", "qg/db", "-o", "jsonpath={.status.heldStatefulSets}")
		return framework.Unless(held == "", "it holds %s", held)
	})
	h.Kubectl("delete", "qg/db")
	h.Kubectl("delete", "events", "--all")

	t.Log("Quorate goes in the middle of a held rollout, while it leads.")
	before := h.guardedStatefulSet()
	h.holdRollout(func() { h.EditStatefulSet("db", given.Env("1")) })
	h.ExpectRestarted("db", before)
	h.uninstallQuorate()
	h.AwaitReplaced("db", before)
}

func TestHelm3UninstallsQuorateWhileItIsDown(t *testing.T) {
	h := installWith(t, fetch.Helm)
	h.guardedStatefulSet()
	h.stopQuorate()
	h.DeletePods("db-0")
	h.Eventually("db-0 is back", func() error { return framework.Unless(framework.Up(h.Pods("db")["db-0"]), "it is not") })
	h.awaitNone("pods", "-l", v1alpha1.LabelHeld)
	before := h.Pods("db")
	h.Kubectl("label", "pod/db-1", v1alpha1.LabelRole+"=leader")
	h.EditStatefulSet("db", given.Env("1"))
	h.awaitRefusal()
	h.ExpectRestarted("db", before)
	next, err := local.Audit("")
	h.Must(err)

	h.uninstallQuorate()
	h.AwaitReplaced("db", before)
	calls, err := next()
	h.Must(err)
	calls = slices.DeleteFunc(calls, func(call cluster.Call) bool {
		byCleanUp := strings.HasSuffix(call.User.Name, ":quorate-clean-up")
		return !byCleanUp || call.Verb != "patch" || call.Object.Resource != "pods"
	})
	// The clean-up wakes the StatefulSet controller by writing to a pod. It takes
	// db-0, since the pod that had the held label has been replaced.
	// A StatefulSet that tries again by itself may replace the pods before any later write.
	toFirstPod := func(call cluster.Call) bool { return strings.HasSuffix(call.RequestURI, "/pods/db-0") }
	if !slices.ContainsFunc(calls, toFirstPod) {
		t.Errorf("the clean-up wrote to pods only by %v", calls)
	}
}
