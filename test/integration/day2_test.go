package integration

import (
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

// follow runs the commands under one heading of the manual's page on day 2, and returns what they print.
func (e *env) follow(heading string) string {
	e.T.Helper()
	_, section, _ := strings.Cut(e.Read("docs", "day-2.md"), "\n## "+heading)
	section, _, _ = strings.Cut(section, "\n## ")
	script := strings.Join(framework.Commands(section), "")
	if script == "" {
		e.T.Fatalf("there are no commands under %q", heading)
	}
	return e.Shell(script)
}

func (e *env) runningEtcd(edits ...given.Edit) (framework.Pods, *framework.History) {
	e.T.Helper()
	e.Create(given.Set("etcd", 3), given.Managed, given.All(edits...))
	e.Settled("etcd")
	return e.Pods("etcd"), e.Watch("etcd")
}

func TestHowToRestartOnASecret(t *testing.T) {
	e := start(t)
	_, history := e.runningEtcd()
	terms := e.system.Terms()
	e.expectText(e.follow("Restart when"), "AwaitingEdits")
	e.expectInTurn(history, 3)
	if e.system.Terms() != terms+1 {
		t.Errorf("it took %d terms", e.system.Terms()-terms)
	}
	for _, object := range []string{"qs/etcd", "configmap/etcd-quorate", "events"} {
		text := e.Kubectl("get", object, "-o", "yaml")
		// The second string is the first in base64.
		if strings.Contains(text, "renewed") || strings.Contains(text, "cmVuZXdlZA") {
			t.Errorf("%s has the Secret's data", object)
		}
	}
}

func TestHowToRollOutAfterAnotherSet(t *testing.T) {
	e := start(t)
	e.Create(given.Set("zookeeper", 3), partOf("pair"))
	e.Create(given.Set("etcd", 3), partOf("pair"))
	e.Settled("zookeeper")
	e.Settled("etcd")
	history := e.Watch("pair")
	e.follow("Roll out after")
	e.expectInOrder(history, "zookeeper")
}

func TestHowToKeepToAWindow(t *testing.T) {
	e := start(t)
	_, history := e.runningEtcd()
	e.expectText(e.follow("Restart only in"), "goes once the window opens, on ", "-02-29 02:00 CET", "Queue:",
		", then etcd-")
	e.expectInTurn(history, 3)
}

func TestHowToTryACanary(t *testing.T) {
	e := start(t)
	_, history := e.runningEtcd()
	e.follow("Try a revision")
	e.expectInTurn(history, 3)

	before := e.Pods("etcd")
	leader := e.Get("etcd").Status.Leader
	e.Edit("etcd", given.Env("2"))
	e.expectText(e.AwaitReason("etcd", v1alpha1.ConditionReady, v1alpha1.ReasonCanaryPaused), "1 of 3 members")
	canaries := before.Restarted(e.Pods("etcd"))
	if len(canaries) != 1 || canaries[0] == leader || e.Get("etcd").Status.UpdatedReplicas != 1 {
		t.Fatalf("%v restarted while %s led", canaries, leader)
	}
	e.Plugin("", "undo", "etcd")
	e.Settled("etcd")
	e.ExpectRestarted("etcd", before, canaries...)
}

func TestHowToRestartAllMembersTogether(t *testing.T) {
	e := startAdmitting(t)
	e.CreateStatefulSet(given.StatefulSet("etcd", 3))
	e.CreateGuard(given.Guard("etcd"))
	e.Settled("etcd")
	before := e.Pods("etcd")
	history := e.Watch("etcd")
	e.follow("Restart all members")
	e.ExpectRestarted("etcd", before, before.Names()...)
	if created := e.AwaitCreated(history, 3); len(created) != 3 {
		t.Errorf("%v were created", created)
	}
}

func TestHowToMoveMembers(t *testing.T) {
	e := start(t)
	before, history := e.runningEtcd()
	e.expectText(e.follow("Move a member"), " → ", "Replace", "etcd-0 moves to zone-")
	e.expectInTurn(history, 3)
	zones := e.Zones("etcd")
	if zones["zone-c"] > 0 || len(zones) != 2 || !slices.Equal(e.system.Listed(), before.Names()) {
		t.Errorf("the members are %v, in %v", e.system.Listed(), zones)
	}
	e.expectText(e.Plugin("", "rebalance", "etcd"), "No move would")
	for to, says := range map[string]string{
		"zone-c":                         "choose from zone-a",
		e.Zone(e.Pods("etcd")["etcd-1"]): "already",
		"":                               "no such domain",
	} {
		e.expectText(e.TryPlugin("y\n", "move", "etcd-1", "--to", to).Err, says)
	}
}

func TestHowToChangeTheStorageClass(t *testing.T) {
	e := start(t)
	before, history := e.runningEtcd(func(set *v1alpha1.QuorumSet) { set.Spec.Rotation.ProgressDeadlineSeconds = 600 })
	e.follow("Change the storage class")
	e.expectInTurn(history, 3)
	if classes := e.Kubectl("get", "pvc", "-o", "jsonpath={..storageClassName}"); classes != "fixed fixed fixed" {
		t.Errorf("the claims have the classes %s", classes)
	}
	for name, pod := range e.Pods("etcd") {
		if before[name] == nil || e.Zone(before[name]) != e.Zone(pod) {
			t.Errorf("%s has not kept its name and its zone", name)
		}
	}
}
