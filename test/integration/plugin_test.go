package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

func TestPluginOperatesASet(t *testing.T) {
	e := start(t)
	before := e.running(3)
	settle := func() string { return e.Plugin("", "status", "db", "--watch", "--timeout=3m") }
	if out := settle(); strings.Contains(out, "\x1b") {
		t.Errorf("a pipe got colour: %q", out)
	}
	e.expectText(e.Plugin("", "status"), "/db  Settled", "3 of 3 healthy, 2 needed, 1 can be spared", "zone-a", "zone-c")
	e.expectText(e.Plugin("", "status", "qs/db", "-o", "json"), `"kind": "QuorumSet"`, `"disruptionsAllowed": 1`)
	e.expectText(e.Run("", framework.PluginName, "__complete", "restart", "-n", e.Namespace, "").Out, "db\ndb-0\n")

	e.Plugin("", "restart", "db-1")
	settle()
	e.ExpectRestarted("db", before, "db-1")

	before = e.Pods("db")
	e.Plugin("", "pause", "db")
	e.Plugin("", "restart", "db")
	if held := e.TryPlugin("", "status", "db", "-w", "--timeout=1s"); held.Code != 1 {
		t.Errorf("watching a paused set gave %+v", held)
	}
	e.ExpectRestarted("db", before)
	e.expectText(e.TryPlugin("", "force", "db-2").Err, "without db-2: 2; needed: 2", "nothing was changed")
	e.Plugin("yes\n", "force", "pod/db-2")
	e.AwaitReplaced("db", framework.Pods{"db-2": before["db-2"]})
	e.Plugin("", "resume", "db")
	settle()
	e.ExpectRestarted("db", before, before.Names()...)
	e.expectText(e.TryPlugin("", "replace", "db-0", "--yes").Err, "the system's own procedure")
	e.expectText(e.TryPlugin("", "status", "other").Err, "there is no QuorumSet other")
}

func TestUndoRepairsAStalledRollout(t *testing.T) {
	e := start(t)
	e.running(3, func(set *v1alpha1.QuorumSet) { set.Spec.Rotation.ProgressDeadlineSeconds = 5 })
	e.Plugin("", "restart", "db")
	e.Settled("db")
	e.expectText(e.TryPlugin("", "undo", "db").Err, "no earlier revision")
	before := e.Pods("db")
	e.Edit("db", broken(cluster.StateCrashLoop), given.Annotate("kubernetes.io/change-cause", "try the new build"))
	stalled := e.TryPlugin("", "status", "db", "--watch")
	if stalled.Code != 1 || !strings.Contains(stalled.Out, "revert the change") {
		t.Errorf("watching gave %+v", stalled)
	}
	e.expectText(e.Plugin("", "history", "db"), "REVISION", "try the new build")
	e.expectText(e.Plugin("", "history", "db", "--revision=3"), cluster.StateCrashLoop)
	e.expectText(e.Plugin("", "undo", "db", "--dry-run"), "members affected: 1")
	e.expectText(e.Plugin("", "undo", "db"), "revision 2")
	e.Settled("db")
	e.ExpectRestarted("db", before, "db-2")
}

func TestPluginReplacesAMember(t *testing.T) {
	e := start(t)
	e.running(3, given.Managed)
	e.ExpectNewClaim("db", "db-1", func() { e.Plugin("", "replace", "db-1", "--yes") })
}

func (e *env) plan(set *v1alpha1.QuorumSet) (planned preview.Preview) {
	e.T.Helper()
	file, err := json.Marshal(set)
	e.Must(err)
	e.Must(json.Unmarshal([]byte(e.Plugin(string(file), "plan", "-f", "-", "-o", "json")), &planned))
	return planned
}

func TestPlanWritesNothingAndMakesTheChecks(t *testing.T) {
	e := start(t)
	e.running(3)
	e.AwaitBudget("db", 1)
	e.Stop()
	// Kubernetes goes on writing the status of pods and budgets.
	versions := func() string {
		return e.Kubectl("get", "qs", "-o", "jsonpath={.items[*].metadata.resourceVersion}") +
			e.Kubectl("get", "configmaps,controllerrevisions", "-l", v1alpha1.LabelSet, "-o",
				"jsonpath={.items[*].metadata.resourceVersion}") +
			e.Kubectl("get", "pods,pdb", "-o",
				"jsonpath={.items[*].metadata.uid}{.items[*].metadata.generation}{.items[*].metadata.labels}")
	}
	before := versions()
	set := given.Set("db", 3)
	given.Secret("absent")(set)
	e.expectText(e.plan(set).Blocked, "Secret absent does not exist")
	if versions() != before {
		t.Error("something was written")
	}
}

// The seeds are few because each is a real rollout.
func TestPlanListsWhatTheControllerThenDoes(t *testing.T) {
	t.Parallel()
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			e := start(t)
			random := rand.New(rand.NewPCG(seed, 0))
			shape := given.All(given.Memory("64Mi"), []given.Edit{given.All(), given.FullestDomain, given.Managed}[seed%3])
			before := e.running(3+random.Int32N(3), shape)
			set := given.Set("db", 2+random.Int32N(5))
			shape(set)
			for _, edit := range []given.Edit{
				given.Env("1"), given.Label("1"), given.Memory("128Mi"), func(set *v1alpha1.QuorumSet) {
					set.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(5))
				},
			} {
				if random.IntN(3) == 0 {
					edit(set)
				}
			}
			planned := e.plan(set)
			history := e.Watch("db")
			e.Edit("db", func(live *v1alpha1.QuorumSet) { live.Spec = set.Spec })
			status := e.Settled("db").Status
			after := e.Pods("db")

			var created []string
			listed := maps.Clone(before)
			maps.Copy(listed, after)
			for _, step := range planned.Members {
				was, is := before[step.Name], after[step.Name]
				if got := outcome(was, is); !slices.Contains(got, step.Action) || (is != nil && step.Domain != e.Zone(is)) {
					t.Errorf("planned %+v, but it was %v", step, got)
				}
				delete(listed, step.Name)
				if step.Action == v1alpha1.ActionRestart || step.Action == v1alpha1.ActionCreate {
					created = append(created, step.Name)
				}
			}
			if !slices.Equal(e.AwaitCreated(history, len(created)), created) {
				t.Errorf("created %v, planned %v", history.Created(), created)
			}
			if len(listed) > 0 || planned.DisruptionsAllowed != int(status.DisruptionsAllowed) ||
				!slices.Equal(planned.Changes, status.Changes) {
				t.Errorf("planned %+v, and status is %+v", planned, status)
			}
		})
	}
}

// outcome lists the actions that take a member from one pod to another.
func outcome(was, is *corev1.Pod) []v1alpha1.Action {
	switch {
	case was == nil:
		return []v1alpha1.Action{v1alpha1.ActionCreate}
	case is == nil:
		return []v1alpha1.Action{v1alpha1.ActionRemove}
	case was.UID != is.UID:
		return []v1alpha1.Action{v1alpha1.ActionRestart}
	case was.Labels["edit"] != is.Labels["edit"] || was.Generation != is.Generation:
		return []v1alpha1.Action{v1alpha1.ActionInPlace}
	case was.Labels[v1alpha1.LabelRevision] != is.Labels[v1alpha1.LabelRevision]:
		return []v1alpha1.Action{v1alpha1.ActionSilent}
	}
	return []v1alpha1.Action{v1alpha1.ActionNone}
}

func TestSuspendOpensASetWhoseControllerIsDown(t *testing.T) {
	e := start(t)
	e.running(3)
	e.AwaitBudget("db", 1)
	e.Stop()
	e.Kubectl("patch", "pdb/db-quorate", "--type", "merge", "-p", `{"spec":{"minAvailable":3}}`)
	e.Eventually("the budget is closed", func() error {
		return framework.Unless(e.DryEvict("db-0") != nil, "db-0 may go")
	})

	e.expectText(e.Plugin("", "suspend", "db"), "db is suspended", "db-quorate is deleted")
	e.Must(e.DryEvict("db-0"))

	// A budget that only has the name is not Quorate's to delete.
	e.Kubectl("create", "pdb", "db-quorate", "--selector", "app=other", "--max-unavailable", "1")
	e.Plugin("", "suspend", "db")
	e.Kubectl("delete", "pdb/db-quorate")

	e.expectText(e.TryPlugin("", "suspend", "qs/db", "--undo").Err, "once its controller runs")
	e.startController()
	e.AwaitBudget("db", 1)
}
