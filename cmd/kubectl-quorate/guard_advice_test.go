package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/audit"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/shell"
	"quorate.dev/quorate/test/given"
)

// adviceOn is what guard says of StatefulSets under budgets.
func adviceOn(t *testing.T, sets []*appsv1.StatefulSet, budgets ...*policyv1.PodDisruptionBudget) []shell.Advice {
	t.Helper()
	var names []string
	for _, set := range sets {
		set.Namespace = "shop"
		names = append(names, set.Name)
	}
	s := &guardScope{namespace: "shop", inventory: &audit.Inventory{StatefulSets: sets, Budgets: budgets}}
	g, err := s.named(names)
	if err == nil {
		err = g.choose(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	s.checkBudgets(g)
	return g.advice()
}

// adviceOnBudget is what guard says of three members under RollingUpdate, and one budget over them.
func adviceOnBudget(t *testing.T, name string, maxUnavailable int32) []shell.Advice {
	t.Helper()
	set := given.StatefulSet("db", 3, given.Strategy(appsv1.RollingUpdateStatefulSetStrategyType))
	return adviceOn(t, []*appsv1.StatefulSet{set}, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:       set.Spec.Selector,
			MaxUnavailable: new(intstr.FromInt32(maxUnavailable)),
		},
	})
}

func TestGuardLeavesTheChartsBudgetAndStrategyAlone(t *testing.T) {
	for _, maxUnavailable := range []int32{1, 3} {
		advice := fmt.Sprint(adviceOnBudget(t, "db", maxUnavailable))
		if strings.Contains(advice, "Budget") || strings.Contains(advice, "OnDelete") {
			t.Errorf("with maxUnavailable %d the advice is %s", maxUnavailable, advice)
		}
	}
}

func TestGuardAdviceKeepsANameAsOneWord(t *testing.T) {
	const rest = `|-n|shop|--type|merge|-p|{"spec":{"maxUnavailable":1,"minAvailable":null}}|`
	for name, want := range map[string]string{
		"db $(echo ran)": "patch|poddisruptionbudget|db $(echo ran)",
		"it's\nmine":     "patch|poddisruptionbudget|it's\nmine",
		"--all":          "patch|poddisruptionbudget/--all",
	} {
		command := adviceOnBudget(t, name, 0)[0].Command
		script := `kubectl() { printf '%s|' "$@"; }; ` + command
		out, err := exec.CommandContext(t.Context(), "sh", "-c", script).CombinedOutput()
		if string(out) != want+rest || err != nil {
			t.Errorf("%s\ngave %q, %v", command, out, err)
		}
	}
}

func TestGuardSaysWhereCountingVotesMayNotFit(t *testing.T) {
	for size, want := range map[int32]string{1: "whenNoneSpare", 2: "spares 0 of 2", 3: "[]", 5: "spares 2 of 5"} {
		got := fmt.Sprint(adviceOn(t, []*appsv1.StatefulSet{given.StatefulSet("db", size)}))
		if !strings.Contains(got, want) {
			t.Errorf("for %d members the advice is %s", size, got)
		}
	}
}

func TestGuardAdvisesAgainstAPreStopThatRemovesTheMember(t *testing.T) {
	sets := []*appsv1.StatefulSet{given.StatefulSet("etcd-a", 1), given.StatefulSet("etcd-b", 1)}
	sets[1].Spec.Template.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{
		PreStop: &corev1.LifecycleHandler{
			Exec: &corev1.ExecAction{Command: []string{"/opt/bitnami/scripts/etcd/prestop.sh"}},
		},
	}
	advice := fmt.Sprint(adviceOn(t, sets))
	if !strings.Contains(advice, "StatefulSet etcd-b") || strings.Contains(advice, "etcd-a") ||
		!strings.Contains(advice, "removeMemberOnContainerTermination=false") {
		t.Errorf("the advice is %s", advice)
	}
}
