package integration

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

const badTime = `{"spec":{"template":{"metadata":{"creationTimestamp":"2026-01-01t00:00:00z"}}}}`

func TestTimeThatGoCannotParseIsRefused(t *testing.T) {
	e := start(t)
	e.Create(given.Set("db", 0))
	e.Eventually("the time is refused", func() error {
		out, err := e.TryKubectl("", "patch", "qs/db", "--dry-run=server", "--type=merge", "-p", badTime)
		return framework.Unless(err != nil && strings.Contains(fmt.Sprint(out, err), "creationTimestamp"),
			"%s, with error %v", out, err)
	})
}

// It runs before the parallel tests, since it takes the check out of the CRD, as an earlier release had it.
func TestSetThatCannotBeReadStopsNoOther(t *testing.T) {
	e := &env{Env: framework.New(t, local), system: &given.System{}}
	const schema = "/spec/versions/0/schema/openAPIV3Schema" +
		"/properties/spec/properties/template/properties/metadata/properties/creationTimestamp"
	e.Kubectl("patch", "crd/quorumsets.quorate.dev", "--type=json", "-p",
		`[{"op":"replace","path":"`+schema+`","value":{"type":"string","nullable":true}}]`)
	defer func() {
		e.Kubectl("delete", "qs", "--all")
		e.Kubectl("replace", "-f", framework.Root("manifests", "crd.yaml"))
	}()
	spoil := func(name string) {
		e.Eventually("the bad time is stored", func() error {
			_, err := e.TryKubectl("", "patch", "qs/"+name, "--type=merge", "-p", badTime)
			return err
		})
	}
	awaitReport := func(name string) {
		e.Kubectl("wait", "qs/"+name, "--timeout=3m",
			`--for=jsonpath={.status.conditions[?(@.type=="Stalled")].reason}=InvalidSpec`)
		e.expectText(e.Kubectl("get", "qs/"+name, "-o", "jsonpath={.status.conditions}"), "2026-01-01t00:00:00z")
	}
	e.Create(given.Set("listed", 1))
	spoil("listed")
	e.startController()
	before := e.running(3)
	awaitReport("listed")

	spoil("db")
	awaitReport("db")
	e.Create(given.Set("sound", 1))
	e.Settled("sound")
	e.expectText(e.Plugin("", "status"), "sound", "listed", "2026-01-01t00:00:00z")
	e.expectText(e.Plugin("", "status", "--all-namespaces"), "sound", "listed")
	e.expectText(e.Plugin("", "status", "sound"), "sound-0")
	e.expectText(e.Run("", framework.PluginName, "__complete", "status", "-n", e.Namespace, "").Out, "sound", "listed")
	e.Plugin("", "audit")
	// A command on the set itself must not go by an empty spec.
	result := e.TryPlugin("", "restart", "db")
	if result.Code == 0 || !strings.Contains(result.Err, "2026-01-01t00:00:00z") {
		t.Errorf("restart of the set that cannot be read: %+v", result)
	}
	e.AwaitEvent(corev1.EventTypeWarning, v1alpha1.ReasonInvalidSpec, "2026-01-01t00:00:00z")
	e.Kubectl("patch", "pod/db-0", "--type=merge", "-p", `{"metadata":{"ownerReferences":null}}`)
	e.AwaitEvent(corev1.EventTypeNormal, v1alpha1.ReasonAdopted, "Adopted 1")
	e.Must(e.Kube.CoreV1().Pods(e.Namespace).Delete(t.Context(), "db-1", metav1.DeleteOptions{}))
	e.AwaitReplaced("db", framework.Pods{"db-1": before["db-1"]})
}

// It runs before the parallel tests, since it takes a check out of the CRD.
func TestGuardThatCannotBeReadStopsNoOther(t *testing.T) {
	e := &env{Env: framework.New(t, local), system: &given.System{}}
	const schema = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/profile"
	e.Kubectl("patch", "crd/quorumguards.quorate.dev", "--type=json", "-p",
		`[{"op":"replace","path":"`+schema+`","value":{"x-kubernetes-int-or-string":true}}]`)
	defer func() {
		e.Kubectl("delete", "qg", "--all")
		e.Kubectl("replace", "-f", framework.Root("manifests", "crd.yaml"))
	}()
	for _, name := range []string{"spoilt", "sound"} {
		_, err := e.Guards.Create(t.Context(), given.Guard(name), metav1.CreateOptions{})
		e.Must(err)
	}
	e.Eventually("the number is stored", func() error {
		_, err := e.TryKubectl("", "patch", "qg/spoilt", "--type=merge", "-p", `{"spec":{"profile":7}}`)
		return err
	})
	e.startController()
	for name, reason := range map[string]v1alpha1.Reason{
		"spoilt": v1alpha1.ReasonInvalidSpec,
		"sound":  v1alpha1.ReasonStatefulSetMissing,
	} {
		e.Kubectl("wait", "qg/"+name, "--timeout=1m",
			`--for=jsonpath={.status.conditions[?(@.type=="Ready")].reason}=`+string(reason))
	}
	e.expectText(e.Plugin("", "status"), "sound", "spoilt", "cannot be read")
	e.Plugin("", "audit")
}

// It runs before the parallel tests, since it deletes a CRD.
func TestSetsAreKeptWithoutTheGuardsCRD(t *testing.T) {
	e := &env{Env: framework.New(t, local), system: &given.System{}}
	e.Kubectl("delete", "crd/quorumguards.quorate.dev")
	defer func() { e.Must(framework.InstallCRD(t.Context(), local)) }()
	e.startController()
	e.running(3)
	e.expectText(e.Plugin("", "status"), "db-2")
}
