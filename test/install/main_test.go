// Package install tests installing and removing the whole of Quorate, on simulated nodes. Its
// tests run one after another, since a cluster has one install.
package install

import (
	"context"
	"log"
	"os"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/hack/cluster/install"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

const deployment = "deployment/quorate-controller"

var local *cluster.Cluster

func TestMain(m *testing.M) {
	os.Exit(cluster.Main(cluster.Options{Audit: true}, func(ctx context.Context, c *cluster.Cluster) int {
		local = c
		if err := install.Load(ctx, c, c.Kind, framework.Root()); err != nil {
			log.Print(err)
			return 1
		}
		return m.Run()
	}))
}

type env struct{ *framework.Env }

func (e env) system(args ...string) string {
	e.T.Helper()
	return e.Kubectl(append([]string{"-n", framework.SystemNamespace}, args...)...)
}

// stopQuorate returns once no replica runs.
func (e env) stopQuorate() {
	e.T.Helper()
	e.system("scale", deployment, "--replicas=0")
	e.awaitNone("pods", "-n", framework.SystemNamespace)
}

func (e env) awaitNone(what ...string) {
	e.T.Helper()
	e.Eventually("there is none of "+what[0], func() error {
		left := e.Kubectl(append([]string{"get", "-o", "name"}, what...)...)
		return framework.Unless(left == "", "there is %s", left)
	})
}

// guard guards the StatefulSet db, and waits until that is in force.
func (e env) guard() {
	e.T.Helper()
	e.CreateGuard(given.Guard("db"))
	e.AwaitReason("db", v1alpha1.ConditionDisruptionsGuarded, v1alpha1.ReasonGuarded)
	e.Settled("db")
}

// guardedStatefulSet is db under RollingUpdate, with no budget but the guard's.
func (e env) guardedStatefulSet() framework.Pods {
	e.T.Helper()
	e.CreateStatefulSet(given.StatefulSet("db", 3, given.Strategy(appsv1.RollingUpdateStatefulSetStrategyType)))
	e.guard()
	e.AwaitBudget("db", 1)
	return e.Pods("db")
}

// awaitRefusal waits until the policy has refused the StatefulSet controller a delete.
func (e env) awaitRefusal() {
	e.T.Helper()
	e.Eventually("the StatefulSet controller is refused", func() error {
		events := e.Kubectl("get", "events", "--field-selector=reason=FailedDelete", "-o", "name")
		return framework.Unless(events != "", "it has no Event to say so")
	})
}

// expectNothingLeft looks for what would block a drain, mislead a Service,
// or hold a StatefulSet after the next install.
func (e env) expectNothingLeft() {
	e.T.Helper()
	for _, query := range [][]string{
		{"pods", "-l", v1alpha1.LabelRole, "-o", "name"},
		{"pods", "-l", v1alpha1.LabelHeld, "-o", "name"},
		{"pdb", "-l", v1alpha1.LabelGuard, "-o", "name"},
		{"qg", "-o", `jsonpath={..heldStatefulSets}{..conditions[?(@.status=="True")].type}`},
	} {
		if left := e.Kubectl(append([]string{"get"}, query...)...); left != "" {
			e.T.Errorf("kubectl get %v finds %s", query, left)
		}
	}
}
