package integration

import (
	"encoding/json"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

// luaValue is decoded JSON as Argo CD gives it to a script.
func luaValue(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, luaValue(state, item))
		}
	case []any:
		for _, item := range value {
			table.Append(luaValue(state, item))
		}
	case string:
		return lua.LString(value)
	case float64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	default:
		return lua.LNil
	}
	return table
}

// expectArgoHealth runs the shipped check in Argo CD's own Lua runtime, with no more libraries than that opens.
func (e *env) expectArgoHealth(kind, name, want string) {
	e.T.Helper()
	var checks corev1.ConfigMap
	e.Must(yaml.UnmarshalStrict([]byte(e.Read("manifests", "argocd", "health.yaml")), &checks))
	var object any
	e.Must(json.Unmarshal([]byte(e.Kubectl("get", kind, name, "-o", "json")), &object))
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	e.Must(state.CallByParam(lua.P{Fn: state.NewFunction(lua.OpenBase), Protect: true}, lua.LString(lua.BaseLibName)))
	state.SetGlobal("obj", luaValue(state, object))
	e.Must(state.DoString(checks.Data["resource.customizations.health.quorate.dev_"+kind]))
	health := state.Get(-1)
	got := state.GetField(health, "status").String()
	message := state.GetField(health, "message")
	if got != want || lua.LVAsString(message) == "" {
		e.T.Errorf("%s %s is %s with the message %q, and not %s", kind, name, got, message, want)
	}
}

func TestArgoCDHealthChecks(t *testing.T) {
	e := start(t)
	e.Stop()
	e.Create(given.Set("db", 3))
	guard := given.Guard("kv")
	guard.Spec.Rotation.ProgressDeadlineSeconds = 1
	e.CreateGuard(guard)
	e.expectArgoHealth("QuorumSet", "db", "Progressing")
	e.expectArgoHealth("QuorumGuard", "kv", "Progressing")
	e.startController()
	e.AwaitReason("kv", v1alpha1.ConditionStalled, "StatefulSetMissing")
	e.expectArgoHealth("QuorumGuard", "kv", "Degraded")
	e.CreateStatefulSet(given.StatefulSet("kv", 3))
	e.Settled("kv")
	e.expectArgoHealth("QuorumGuard", "kv", "Healthy")
	e.Settled("db")
	e.expectArgoHealth("QuorumSet", "db", "Healthy")

	e.Stop()
	e.Edit("db", given.Env("1"), given.Rotation(func(r *v1alpha1.RotationSpec) { r.PauseAfter = 1 }))
	e.expectArgoHealth("QuorumSet", "db", "Progressing")
	e.startController()
	e.AwaitReason("db", v1alpha1.ConditionReady, v1alpha1.ReasonCanaryPaused)
	e.expectArgoHealth("QuorumSet", "db", "Suspended")
}

func TestNothingThatHasArgoCDsLabelIsLeftToBePruned(t *testing.T) {
	e := start(t)
	const label = "app.kubernetes.io/instance"
	e.CreateStatefulSet(given.StatefulSet("db", 3, func(set *v1alpha1.QuorumSet) {
		metav1.SetMetaDataLabel(&set.ObjectMeta, label, "shop")
		set.Spec.Selector.MatchLabels[label] = "shop"
		set.Spec.Template.Labels[label] = "shop"
	}))
	e.EditStatefulSet("db", given.Replicas(2))
	e.awaitStatefulSet("db")
	// Argo CD prunes what has its label, has no owner and is not in Git, unless that has this option.
	expectKept := func(objects int) {
		t.Helper()
		const lines = `jsonpath={range .items[*]}{.metadata.name} {.metadata.ownerReferences[*].kind}` +
			`{.metadata.annotations.argocd\.argoproj\.io/sync-options}{"\n"}{end}`
		listed := e.Kubectl("get", "qs,pods,pvc,pdb,controllerrevisions,configmaps,services", "-l", label, "-o", lines)
		if strings.Contains(listed, " \n") || strings.Count(listed, "Prune=false") < objects {
			t.Errorf("some of these have neither an owner nor the option:\n%s", listed)
		}
	}
	e.Eventually("the StatefulSet has shrunk", func() error {
		return framework.Unless(len(e.Pods("db")) == 2, "it has not")
	})
	e.Plugin("", "adopt", "db", "--yes")
	expectKept(7)
	e.Kubectl("annotate", "pvc", "--all", "argocd.argoproj.io/sync-options-")
	e.Edit("db", given.Replicas(4))
	e.Settled("db")
	expectKept(8)
}

func TestToolsThatAppliedAStatefulSetCanChangeItsSet(t *testing.T) {
	for _, flag := range []string{"--server-side", "--server-side=false"} {
		t.Run(flag, func(t *testing.T) {
			e := start(t)
			manifests := func(edits ...given.Edit) string {
				text, err := yaml.Marshal(given.StatefulSet("db", 3, edits...))
				e.Must(err)
				return string(text)
			}
			_, err := e.TryKubectl(manifests(given.Label("gone")), "apply", flag, "-f", "-")
			e.Must(err)
			e.awaitStatefulSet("db")
			e.Plugin("", "adopt", "db", "--yes")
			_, err = e.TryKubectl(e.Plugin(manifests(given.Image("db:2")), "convert"), "apply", flag, "-f", "-")
			e.Must(err)
			template := e.Settled("db").Spec.Template
			if template.Labels["edit"] != "" || template.Spec.Containers[0].Image != "db:2" {
				t.Errorf("the template has the labels %v, and %s", template.Labels, template.Spec.Containers[0].Image)
			}
		})
	}
}
