package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

// rollingFrom is RollingUpdate with a rollingUpdate block.
func rollingFrom(partition int32) given.Edit {
	return func(set *v1alpha1.QuorumSet) {
		set.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{
			Type:          appsv1.RollingUpdateStatefulSetStrategyType,
			RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: &partition},
		}
	}
}

// heldByPolicy creates the StatefulSet db under RollingUpdate and its guard.
// It returns the pods once the admission policy holds them.
func (e *env) heldByPolicy(replicas int32, edits ...given.Edit) framework.Pods {
	e.T.Helper()
	e.CreateStatefulSet(given.StatefulSet("db", replicas, rollingFrom(0), given.All(edits...)))
	e.CreateGuard(given.Guard("db"))
	e.AwaitGuarded("db")
	e.AwaitReason("db", v1alpha1.ConditionRolloutsGuarded, v1alpha1.ReasonGuarded)
	e.Settled("db")
	_ = e.awaitHeld(true)
	return e.Pods("db")
}

func (e *env) awaitRolloutStatus() {
	e.T.Helper()
	e.Kubectl("rollout", "status", "statefulset/db", "--timeout", framework.Patience.String())
}

// awaitFailedDelete waits until the StatefulSet controller has been refused.
func (e *env) awaitFailedDelete() {
	e.T.Helper()
	e.AwaitEvent(corev1.EventTypeWarning, "FailedDelete", "nothing is wrong: Quorate is rolling this out")
}

func (e *env) awaitPodCount(want int) {
	e.T.Helper()
	e.Eventually("the pods are as many as expected", func() error {
		names := e.Pods("db").Names()
		return framework.Unless(len(names) == want, "there are %v, want %d", names, want)
	})
}

// expectUpdatedInTurn is expectRolled for a strategy that has only its type.
// The StatefulSet controller then chooses a new pod's revision from its own status.
// A simulated pod can be gone before that status counts it out, and so come back on the old revision.
// Such a member has to go again before any other does.
func (e *env) expectUpdatedInTurn(history *framework.History, want string) {
	e.T.Helper()
	e.Eventually("the watch has seen the updated pods", func() error {
		return framework.Unless(fmt.Sprint(history.Updated()) == want, "updated %v, want %s", history.Updated(), want)
	})
	if turns := slices.Compact(history.Created()); fmt.Sprint(turns) != want || history.MostDown() != 1 {
		e.T.Errorf("the members went in the order %v, with %d down at once", turns, history.MostDown())
	}
}

func TestHeldStatefulSetIsRolledOutByQuorate(t *testing.T) {
	for name, test := range map[string]struct {
		strategy given.Edit
		order    string
		terms    int
		expect   func(*env, *framework.History, string)
	}{
		"with rollingUpdate": {rollingFrom(0), "[db-1 db-0 db-2]", 1, (*env).expectRolled},
		"with only the type": {given.Strategy(appsv1.RollingUpdateStatefulSetStrategyType), "[db-2 db-1 db-0]", 2,
			(*env).expectUpdatedInTurn},
		"with a partition": {rollingFrom(1), "[db-1 db-2]", 1, (*env).expectRolled},
	} {
		t.Run(name, func(t *testing.T) {
			e := startAdmitting(t)
			e.heldByPolicy(3, test.strategy)
			e.patchGuard(`{"membership":{"etcd":{}}}`)
			e.awaitLeader("db-2")
			history := e.Watch("db")
			terms := e.system.Terms()
			e.EditStatefulSet("db", given.Env("1"))
			e.awaitRolloutStatus()
			e.Settled("db")
			test.expect(e, history, test.order)
			if took := e.system.Terms() - terms; took > test.terms {
				t.Errorf("the rollout took %d terms, want %d at most", took, test.terms)
			}
		})
	}
}

func TestHeldStatefulSetRestartsNoMemberForALabelAndOneForABadTemplate(t *testing.T) {
	e := startAdmitting(t)
	before := e.heldByPolicy(3)
	e.EditStatefulSet("db", given.Label("1"))
	e.awaitRolloutStatus()
	e.Settled("db")
	e.expectText(e.Kubectl("get", "pods", "-o", "jsonpath={.items[*].metadata.labels.edit}"), "1 1 1")
	e.ExpectRestarted("db", before)

	e.EditStatefulSet("db", broken(cluster.StateCrashLoop), given.Env("1"))
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionDegraded, v1alpha1.ReasonMemberUnhealthy), "db-2")
	e.Kubectl("rollout", "undo", "statefulset/db")
	e.awaitRolloutStatus()
	e.Settled("db")
	e.ExpectRestarted("db", before, "db-2")
}

func TestHeldStatefulSetShrinksOneAtATimeAndToZeroAtOnce(t *testing.T) {
	e := startAdmitting(t)
	// A pod in this state stays until it is deleted with no grace period.
	e.heldByPolicy(5, broken(cluster.StateHold))
	e.EditStatefulSet("db", given.Replicas(3))
	for _, step := range []struct{ going, staying string }{{"db-4", "db-3"}, {"db-3", "db-2"}} {
		e.KubectlWait("pod/"+step.going, "--for=jsonpath={.metadata.deletionTimestamp}")
		e.Await("db", "waits for "+step.going, func(s *v1alpha1.QuorumSetStatus) bool { return readySays(s, step.going) })
		if !framework.Up(e.Pods("db")[step.staying]) {
			t.Fatalf("%s went together with %s", step.staying, step.going)
		}
		e.Kubectl("delete", "pod", step.going, "--force", "--wait=false")
	}
	e.awaitPodCount(3)

	e.setState("", "db-0", "db-1", "db-2")
	e.EditStatefulSet("db", given.Replicas(0))
	e.awaitPodCount(0)
}

func TestWithQuorateDownARolloutIsHeldUntilItIsSuspended(t *testing.T) {
	e := startAdmitting(t)
	before := e.heldByPolicy(3)
	e.AwaitBudget("db", 1)
	e.Stop()
	e.EditStatefulSet("db", given.Env("1"))
	e.awaitFailedDelete()
	e.ExpectRestarted("db", before)

	// The budget alone answers a drain.
	e.setState(cluster.StateHold, "db-0")
	e.Must(e.Evict("db-0"))
	e.expectRefused("db-1")
	e.setState("", "db-0")
	e.AwaitReplaced("db", framework.Pods{"db-0": before["db-0"]})

	e.Plugin("", "suspend", "db")
	e.awaitRolloutStatus()
	e.ExpectRestarted("db", before, "db-0", "db-1", "db-2")
}

func TestNamespaceWithAHeldRolloutCanBeDeleted(t *testing.T) {
	for name, up := range map[string]bool{"with Quorate up": true, "with Quorate down": false} {
		t.Run(name, func(t *testing.T) {
			e := startAdmitting(t)
			e.heldByPolicy(3)
			e.Kubectl("annotate", "qg/db", v1alpha1.AnnotationPaused+"=true")
			if !up {
				e.Stop()
			}
			e.EditStatefulSet("db", given.Env("1"))
			e.awaitFailedDelete()
			namespaces := e.Kube.CoreV1().Namespaces()
			e.Must(namespaces.Delete(t.Context(), e.Namespace, metav1.DeleteOptions{}))
			e.Eventually("the namespace has gone", func() error {
				_, err := namespaces.Get(t.Context(), e.Namespace, metav1.GetOptions{})
				return framework.Unless(apierrors.IsNotFound(err), "got %v", err)
			})
		})
	}
}

func TestDeletingAGuardWakesItsStatefulSet(t *testing.T) {
	e := startAdmitting(t)
	before := e.heldByPolicy(3)
	e.Kubectl("annotate", "qg/db", v1alpha1.AnnotationPaused+"=true")
	e.EditStatefulSet("db", given.Env("1"))
	e.AwaitReason("db", v1alpha1.ConditionReady, v1alpha1.ReasonPaused)
	e.awaitFailedDelete()
	// Each refusal doubles Kubernetes' wait, up to 17 minutes.
	// After these, only a write to a pod has it try again in time.
	for i := range 20 {
		e.Kubectl("annotate", "--overwrite", "statefulset/db", "example.com/nudge="+string(rune('a'+i)))
	}
	e.ExpectRestarted("db", before)

	e.Kubectl("delete", "qg/db")
	e.awaitRolloutStatus()
	e.ExpectRestarted("db", before, "db-0", "db-1", "db-2")
	if left := e.Kubectl("get", "pods", "-l", v1alpha1.LabelHeld, "-o", "name"); left != "" {
		t.Errorf("%s still has the label %s", left, v1alpha1.LabelHeld)
	}
}

func readySays(status *v1alpha1.QuorumSetStatus, text string) bool {
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	return ready != nil && strings.Contains(ready.Message, text)
}
