package integration

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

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

// startAdmitting is start, with the policy and the webhook.
func startAdmitting(t *testing.T) *env {
	t.Helper()
	e := stopped(t)
	e.InstallAdmission()
	e.startController()
	return e
}

// stopped is start without the controller.
func stopped(t *testing.T) *env {
	t.Helper()
	e := withoutController(t)
	if *restricted {
		e.restrict()
	}
	return e
}

// withoutController is for a test that chooses its own controllers. Unlike stopped, it ignores -restricted.
func withoutController(t *testing.T) *env {
	t.Helper()
	t.Parallel()
	return &env{Env: framework.New(t, local), system: &given.System{}}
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

// envFromConfigMap has the first container read its variables from a ConfigMap.
func envFromConfigMap(name string) given.Edit {
	return func(set *v1alpha1.QuorumSet) {
		set.Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{
			{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}},
		}
	}
}

// mended undoes broken.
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

func (e *env) awaitLeader(name string) {
	e.T.Helper()
	e.Await("db", "is led by "+name, func(s *v1alpha1.QuorumSetStatus) bool { return s.Leader == name })
}

func (e *env) expectRefused(pod string) {
	e.T.Helper()
	if err := e.Evict(pod); !apierrors.IsTooManyRequests(err) {
		e.T.Errorf("the eviction of %s got %v, want a refusal", pod, err)
	}
}

func (e *env) expectInTurn(history *framework.History, created int) {
	e.T.Helper()
	if len(e.AwaitCreated(history, created)) != created || history.MostDown() != 1 {
		e.T.Errorf("%d were down at once, and %v were created; want %d in turn",
			history.MostDown(), history.Created(), created)
	}
}

// guarded creates the StatefulSet db and its guard, and returns the pods once that has settled.
func (e *env) guarded(replicas int32, edits ...given.Edit) framework.Pods {
	e.T.Helper()
	e.CreateStatefulSet(given.StatefulSet("db", replicas, edits...))
	e.CreateGuard(given.Guard("db"))
	e.Settled("db")
	return e.Pods("db")
}

func (e *env) patchGuard(spec string) {
	e.Kubectl("patch", "qg/db", "--type=merge", "-p", `{"spec":`+spec+`}`)
}

func (e *env) expectRolled(history *framework.History, want string) {
	e.T.Helper()
	e.Eventually("the watch has seen the new pods", func() error {
		return framework.Unless(fmt.Sprint(history.Created()) == want, "created %v, want %s", history.Created(), want)
	})
	if history.MostDown() != 1 {
		e.T.Errorf("%d members were down at once", history.MostDown())
	}
}

func (e *env) awaitTerminating(name, pod string) {
	e.T.Helper()
	e.Eventually(pod+" is being restarted", func() error {
		now := e.Pods(name)[pod]
		return framework.Unless(now != nil && now.DeletionTimestamp != nil, "it has not been evicted")
	})
}
