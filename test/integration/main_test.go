// Package integration tests the controller against a real control plane, on
// simulated nodes.
package integration

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/ktesting"
	"k8s.io/utils/clock"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

var local *cluster.Cluster

func TestMain(m *testing.M) {
	klog.LogToStderr(false)
	klog.SetOutput(io.Discard)
	framework.Main(m, cluster.Options{Kind: cluster.Simulated, Nodes: 9}, func(_ context.Context, c *cluster.Cluster) error {
		local = c
		return nil
	})
}

// env is a namespace with a controller of its own.
type env struct {
	*framework.Env
	stop func()

	mu    sync.Mutex
	calls []string
}

// start runs the test in parallel with the others.
func start(t *testing.T) *env {
	t.Helper()
	t.Parallel()
	e := &env{Env: framework.New(t, local)}
	e.startController()
	return e
}

func (e *env) startController() {
	config := rest.CopyConfig(local.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return recorder{e, next} })
	kube := kubernetes.NewForConfigOrDie(config)
	c, err := controller.New(controller.Config{
		Kube: kube, Quorate: versioned.NewForConfigOrDie(config), Events: e.Kube.CoreV1(), Evict: controller.EvictThrough(kube),
		Namespace: e.Namespace, Workers: 2, Clock: clock.RealClock{},
	})
	e.Must(err)
	logger := ktesting.NewLogger(e.T, ktesting.NewConfig(ktesting.Verbosity(0)))
	ctx, cancel := context.WithCancel(klog.NewContext(e.T.Context(), logger))
	done := make(chan error, 1)
	go func() { done <- c.Run(ctx) }()
	e.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			e.T.Error(err)
		}
	})
	e.T.Cleanup(e.stop)
}

// recorder notes the controller's API calls, watches aside.
type recorder struct {
	*env
	next http.RoundTripper
}

func (r recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	if !request.URL.Query().Has("watch") {
		r.mu.Lock()
		r.calls = append(r.calls, request.Method+" "+request.URL.RequestURI())
		r.mu.Unlock()
	}
	return r.next.RoundTrip(request)
}

// takeCalls returns the calls since it was last called.
func (e *env) takeCalls() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	calls := e.calls
	e.calls = nil
	return calls
}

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
		_, err := e.Kube.CoreV1().Pods(e.Namespace).Patch(e.T.Context(), pod, types.MergePatchType, patch, metav1.PatchOptions{})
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
	e.Await("db", "has the expected number of healthy members", func(s *v1alpha1.QuorumSetStatus) bool { return s.AvailableReplicas == healthy })
}

func (e *env) expectText(got string, want ...string) {
	e.T.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			e.T.Errorf("%q is missing from: %s", part, got)
		}
	}
}
