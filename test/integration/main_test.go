// Package integration tests the controller against a real control plane, on
// simulated nodes.
package integration

import (
	"context"
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

var local *cluster.Cluster

func TestMain(m *testing.M) {
	flag.Parse()
	klog.LogToStderr(false)
	klog.SetOutput(io.Discard)
	options := cluster.Options{
		Kind: cluster.Simulated, Nodes: 9, LoopbackPods: true,
		// Endpoints cannot hold a loopback address, so these two would only fail and try again.
		ControllerManagerArgs: []string{"--controllers=*,-endpoint,-endpointslice"},
	}
	framework.Main(m, options, func(ctx context.Context, c *cluster.Cluster) error {
		local = c
		if *restricted {
			return startConfining(ctx)
		}
		return nil
	})
}

// env is a namespace with a controller of its own. Simulated pods run nothing,
// so every driver there talks to a system in memory.
type env struct {
	*framework.Env
	*framework.Controller
	system *given.System
}

// start runs the test in parallel with the others.
func start(t *testing.T) *env {
	t.Helper()
	e := stopped(t)
	e.startController()
	return e
}

// stopped is start without the controller.
func stopped(t *testing.T) *env {
	t.Helper()
	t.Parallel()
	e := &env{Env: framework.New(t, local), system: &given.System{}}
	if *restricted {
		e.restrict()
	}
	return e
}

func (e *env) startController() { e.Controller = e.StartController(e.system.Drivers) }

// running creates the set db, and returns its pods once it has settled.
func (e *env) running(replicas int32, edits ...given.Edit) framework.Pods {
	e.T.Helper()
	e.Create(given.Set("db", replicas), edits...)
	e.Settled("db")
	return e.Pods("db")
}

// setState puts simulated pods in a state, or with "" lets them run again.
func (e *env) setState(state string, pods ...string) {
	e.T.Helper()
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, cluster.StateAnnotation, state)
	for _, pod := range pods {
		_, err := e.Kube.CoreV1().Pods(e.Namespace).Patch(e.T.Context(), pod, types.MergePatchType, patch,
			metav1.PatchOptions{})
		e.Must(err)
	}
}

// broken is a template whose pods are in the given state from the start.
func broken(state string) given.Edit {
	return func(set *v1alpha1.QuorumSet) {
		metav1.SetMetaDataAnnotation(&set.Spec.Template.ObjectMeta, cluster.StateAnnotation, state)
	}
}

func mended(set *v1alpha1.QuorumSet) { delete(set.Spec.Template.Annotations, cluster.StateAnnotation) }

func (e *env) awaitHealthy(healthy int32) {
	e.T.Helper()
	e.Await("db", "has the expected number of healthy members", func(s *v1alpha1.QuorumSetStatus) bool {
		return s.AvailableReplicas == healthy
	})
}

func (e *env) expectText(got string, want ...string) {
	e.T.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			e.T.Errorf("%q is missing from: %s", part, got)
		}
	}
}
