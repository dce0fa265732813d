package integration

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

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

func (e *env) expectInTurn(history *framework.History, created int) {
	e.T.Helper()
	if len(e.AwaitCreated(history, created)) != created || history.MostDown() != 1 {
		e.T.Errorf("%d were down at once, and %v were created; want %d in turn",
			history.MostDown(), history.Created(), created)
	}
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
	for to, says := range map[string]string{"zone-c": "choose from zone-a", e.Zone(e.Pods("etcd")["etcd-1"]): "already",
		"": "no such domain"} {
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

func TestClaimsThatDifferAreKeptOrWaitForTheirClass(t *testing.T) {
	e := start(t)
	before := e.running(3, given.Managed)
	e.Edit("db", given.Class("absent"), given.Rotation(func(r *v1alpha1.RotationSpec) {
		r.Storage = v1alpha1.StorageKeep
	}))
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionClaimsSized, v1alpha1.ReasonClaimsDiffer),
		`has StorageClass "zonal"`, "set rotation.storage to Replace")
	e.Settled("db")
	e.Edit("db", given.Rotation(func(r *v1alpha1.RotationSpec) { r.Storage = v1alpha1.StorageReplace }))
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonReferenceMissing), `StorageClass "absent"`)
	e.ExpectRestarted("db", before)
}

func TestAutoRebalanceFillsANewZoneThoughTheControllerKeepsDying(t *testing.T) {
	e := start(t)
	before := e.running(3, given.Managed, given.Domains("zone-a", "zone-b"))
	e.Mortal.Store(true)
	e.Edit("db", given.Domains("zone-a", "zone-b", "zone-c"),
		func(set *v1alpha1.QuorumSet) { set.Spec.Placement.Rebalance = v1alpha1.RebalanceAuto })
	e.expectMembers(before.Names()...)
	zones := e.Zones("db")
	moved := before.Restarted(e.Pods("db"))
	if len(zones) != 3 || len(moved) != 1 {
		t.Errorf("%v moved, and the members are in %v", moved, zones)
	}
}

func TestMemberWithNoClaimMovesByARestart(t *testing.T) {
	e := start(t)
	before := e.running(3, func(set *v1alpha1.QuorumSet) { set.Spec.VolumeClaimTemplates = nil })
	to := e.Zone(before["db-0"])
	e.expectText(e.Plugin("", "move", "db-1", "--to", to, "--dry-run"), "→ "+to+"  Move")
	e.expectText(e.TryPlugin("n\n", "move", "db-1", "--to", to).Err, "nothing was changed")
	e.Plugin("y\n", "move", "db-1", "--to", to)
	e.AwaitReplaced("db", framework.Pods{"db-1": before["db-1"]})
	e.ExpectRestarted("db", before, "db-1")
	if e.Zone(e.Pods("db")["db-1"]) != to {
		t.Errorf("the members are in %v", e.Zones("db"))
	}
}

// partOf gives sets one value of the label app, so that one watch sees them all.
func partOf(group string) given.Edit {
	return func(set *v1alpha1.QuorumSet) {
		set.Spec.Selector.MatchLabels = map[string]string{"app": group, "part": set.Name}
		set.Spec.Template.Labels = maps.Clone(set.Spec.Selector.MatchLabels)
	}
}

func (e *env) expectInOrder(history *framework.History, first string) {
	e.T.Helper()
	e.expectInTurn(history, 6)
	for i, name := range history.Created() {
		if strings.HasPrefix(name, first) != (i < 3) {
			e.T.Fatalf("the pods were created in the order %v", history.Created())
		}
	}
}

func TestSetsThatOneApplyEditsNeverRestartTogether(t *testing.T) {
	e := start(t)
	const runs = 20
	apply := func(run int, value string) {
		var documents []string
		for _, name := range []string{"first", "second"} {
			set := given.Set(fmt.Sprint(name, run), 3)
			given.All(partOf(fmt.Sprint("pair", run)), given.Env(value))(set)
			set.Spec.VolumeClaimTemplates = nil
			if name == "second" {
				set.Spec.Rotation.After = []string{fmt.Sprint("first", run)}
			}
			text, err := yaml.Marshal(set)
			e.Must(err)
			documents = append(documents, string(text))
		}
		if run%2 == 1 {
			slices.Reverse(documents)
		}
		e.Apply(strings.Join(documents, "---\n"))
	}
	var histories [runs]*framework.History
	for run := range runs {
		apply(run, "1")
	}
	for run := range runs {
		e.Settled(fmt.Sprint("first", run))
		e.Settled(fmt.Sprint("second", run))
		histories[run] = e.Watch(fmt.Sprint("pair", run))
		apply(run, "2")
	}
	for run, history := range histories {
		e.Settled(fmt.Sprint("second", run))
		e.expectInOrder(history, "first")
	}
}

func TestBadOrderIsReported(t *testing.T) {
	e := start(t)
	after := func(name string) given.Edit {
		return given.Rotation(func(r *v1alpha1.RotationSpec) { r.After = []string{name} })
	}
	before := e.running(3, after("kv"))
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionDegraded, v1alpha1.ReasonOrderInvalid),
		"names kv, which is no QuorumSet or QuorumGuard")
	e.Create(given.Set("kv", 1), after("db"))
	e.Edit("db", given.Env("1"))
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonOrderInvalid), "db after kv after db")
	e.ExpectRestarted("db", before)
	e.Edit("kv", given.Rotation(func(r *v1alpha1.RotationSpec) { r.After = nil }))
	e.AwaitReplaced("db", before)
}

func TestGuardRestartsOnAConfigMapOnlyForItsData(t *testing.T) {
	e := start(t)
	e.CreateStatefulSet(given.StatefulSet("db", 3, func(set *v1alpha1.QuorumSet) {
		set.Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{
			{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "config"}}},
		}
	}))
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
