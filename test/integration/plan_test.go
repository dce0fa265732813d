package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/test/given"
)

func TestPlanRefusesWhatTheAPIServerDoes(t *testing.T) {
	e := startAdmitting(t)
	e.CreateStatefulSet(chartedStatefulSet())
	e.Apply("---\n{apiVersion: quorate.dev/v1alpha1, kind: QuorumGuard, metadata: {name: db}}")
	e.Settled("db")
	for name, test := range map[string]struct {
		edit    func(*appsv1.StatefulSet)
		refused bool
	}{
		"nothing":        {func(*appsv1.StatefulSet) {}, false},
		"the template":   {func(s *appsv1.StatefulSet) { given.EditStatefulSet(s, given.Env("1")) }, false},
		"a larger claim": {func(s *appsv1.StatefulSet) { given.EditStatefulSet(s, given.Storage("500Gi")) }, true},
		"a claim's label": {func(s *appsv1.StatefulSet) {
			s.Spec.VolumeClaimTemplates[0].Labels = map[string]string{"a": "b"}
		}, true},
		"the Service": {func(s *appsv1.StatefulSet) { s.Spec.ServiceName = "other" }, true},
		"a default, written out": {func(s *appsv1.StatefulSet) {
			s.Spec.VolumeClaimTemplates[0].Spec.VolumeMode = new(corev1.PersistentVolumeFilesystem)
		}, false},
	} {
		set := chartedStatefulSet()
		test.edit(set)
		file, err := yaml.Marshal(set)
		e.Must(err)
		_, err = e.TryKubectl(string(file), "apply", "--dry-run=server", "-f", "-")
		plan := e.TryPlugin(string(file), "plan", "-f", "-")
		if (err != nil) != test.refused || (plan.Code == 1) != test.refused ||
			strings.Contains(plan.Out, "Refused") != test.refused {
			t.Errorf("%s: the API server gave %v, and the plan %+v", name, err, plan)
		}
	}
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
			shapes := []given.Edit{given.All(), given.FullestDomain, given.Managed}
			shape := given.All(given.Memory("64Mi"), shapes[seed%3])
			before := e.running(3+random.Int32N(3), shape)
			set := given.Set("db", 2+random.Int32N(5))
			shape(set)
			shortGrace := func(set *v1alpha1.QuorumSet) { set.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(5)) }
			for _, edit := range []given.Edit{given.Env("1"), given.Label("1"), given.Memory("128Mi"), shortGrace} {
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
				is := after[step.Name]
				got := outcome(before[step.Name], is)
				if got != step.Action || (is != nil && step.Domain != e.Zone(is)) {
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

// outcome is the action that takes a member from one pod to another.
func outcome(was, is *corev1.Pod) v1alpha1.Action {
	switch {
	case was == nil:
		return v1alpha1.ActionCreate
	case is == nil:
		return v1alpha1.ActionRemove
	case was.UID != is.UID:
		return v1alpha1.ActionRestart
	case was.Labels["edit"] != is.Labels["edit"] || was.Generation != is.Generation:
		return v1alpha1.ActionInPlace
	case was.Labels[v1alpha1.LabelRevision] != is.Labels[v1alpha1.LabelRevision]:
		return v1alpha1.ActionSilent
	}
	return v1alpha1.ActionNone
}
