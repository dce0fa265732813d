//go:build e2e

package e2e

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	installer "quorate.dev/quorate/hack/cluster/install"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

// helms has each major version's program. They are fetched before the cluster shuts the network out.
var helms = map[string]string{}

// helm runs a command on the release of Quorate itself.
func (e env) helm(version string, args ...string) {
	e.T.Helper()
	if result := e.Run("", helms[version], append(args, "-n", systemNamespace)...); result.Code != 0 {
		e.T.Fatalf("helm %v: %+v", args, result)
	}
}

// reinstallAfterwards puts the plain install back, whatever has become of it.
func (e env) reinstallAfterwards() {
	e.T.Cleanup(func() {
		ctx := context.WithoutCancel(e.T.Context())
		// Only a failed test leaves a release.
		_ = exec.CommandContext(ctx, helms["4"], "uninstall", "quorate", "-n", systemNamespace, "--wait").Run()
		e.Kubectl("delete", "crd/quorumsets.quorate.dev", "crd/quorumguards.quorate.dev")
		e.Must(install(ctx, local))
	})
}

var installChart = []string{
	"upgrade", "--install", "quorate", framework.Root("manifests", "chart"), "--create-namespace", "--wait",
}

func TestChartGuardsAStatefulSetAndRunsASet(t *testing.T) {
	long(t)
	e := start(t)
	guarded := start(t).runningStatefulSet()
	e.reinstallAfterwards()
	e.Kubectl("-n", systemNamespace, "delete", "-f", installManifest, "-f", framework.Root("manifests", "crd.yaml"))
	e.helm("4", installChart...)
	e.Must(installer.Await(t.Context(), local))
	e.expectEachReplicaBehindItsOwnService()
	first := guarded.Pods("etcd")
	guarded.guardEtcd()
	guarded.changeEnv(1)
	before := e.managedEtcd()
	guarded.AwaitReplaced("etcd", first)
	guarded.Settled("etcd")
	held := guarded.Pods("etcd")
	guarded.holdRollout()
	guarded.ExpectRestarted("etcd", held)

	e.helm("4", "uninstall", "quorate", "--wait")
	guarded.expectLetGo(held)
	e.AwaitBudget("etcd", 1)
	guarded.Kubectl("rollout", "status", "statefulset/etcd", "--timeout", framework.Patience.String())
	guardedBefore := guarded.Pods("etcd")

	e.helm("4", append(installChart, "--set", "watchNamespace="+e.Namespace)...)
	e.Edit("etcd", given.Label("one-namespace"))
	e.Settled("etcd")
	account := e.AsController().Impersonate.UserName
	if _, err := guarded.TryKubectl("", "auth", "can-i", "delete", "pods", "--as", account); err == nil {
		t.Error("the controller may delete pods in another namespace")
	}
	e.helm("4", "uninstall", "quorate", "--wait")
	e.AwaitBudget("etcd", 1)
	if roles := e.Kubectl("get", "pods", "-l", v1alpha1.LabelRole, "-o", "name"); roles != "" {
		t.Errorf("the role label is still on %s", roles)
	}
	e.ExpectRestarted("etcd", before)
	guarded.ExpectRestarted("etcd", guardedBefore)
}

func TestChartTakesOverTheReleasedManifests(t *testing.T) {
	long(t)
	for version, flags := range map[string][]string{
		"3": {"--take-ownership"},
		"4": {"--take-ownership", "--force-conflicts"},
	} {
		t.Run(version, func(t *testing.T) {
			e := start(t)
			e.reinstallAfterwards()
			e.Kubectl("-n", systemNamespace, "delete", "-f", installManifest, "-f", framework.Root("manifests", "crd.yaml"))
			released := filepath.Join(e.ReleaseSource(framework.FirstRelease), "manifests")
			e.Kubectl("-n", systemNamespace, "apply",
				"-f", filepath.Join(released, "crd.yaml"), "-f", filepath.Join(released, "install.yaml"))
			// Its image has the same name as this checkout's, so the released program runs outside.
			e.Kubectl("-n", systemNamespace, "scale", deployment, "--replicas=0")
			// kubectl wait fails on a CRD that has no conditions yet.
			e.Eventually("the CRD to be served", func() error {
				_, err := e.TryKubectl("", "get", "quorumsets")
				return err
			})
			release := e.StartRelease(framework.FirstRelease)
			before := e.managedEtcd()
			e.Must(release.Kill())

			e.helm(version, append(installChart, flags...)...)
			e.Edit("etcd", given.Label("upgraded"), given.Rotation(func(r *v1alpha1.RotationSpec) { r.PauseAfter = 1 }))
			if e.Settled("etcd").Spec.Rotation.PauseAfter != 1 ||
				!strings.Contains(e.Kubectl("get", "crd", "-o", "name"), "quorumguards") {
				t.Error("the CRDs have not been upgraded")
			}
			e.helm(version, "uninstall", "quorate", "--wait")
			e.AwaitBudget("etcd", 1)
			e.ExpectRestarted("etcd", before)
		})
	}
}
