package integration

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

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
