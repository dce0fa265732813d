package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

// withEachKind runs a test on three members named db, whose pods stay while they terminate.
func withEachKind(t *testing.T, test func(e *env)) {
	t.Parallel()
	t.Run("set", func(t *testing.T) {
		e := startAdmitting(t)
		e.running(3, broken(cluster.StateHold))
		e.AwaitGuarded("db")
		test(e)
	})
	t.Run("guard", func(t *testing.T) {
		e := startAdmitting(t)
		e.heldByPolicy(3, broken(cluster.StateHold))
		test(e)
	})
}

// verdict repeats a request while it is refused only for want of a leading replica or of a fresh view,
// as it may be on a busy machine.
func (e *env) verdict(request func() error) (last error) {
	judged := func(context.Context) (bool, error) {
		last = request()
		transient := apierrors.IsTooManyRequests(last) && strings.Contains(last.Error(), "try again in a few seconds")
		return !transient, nil
	}
	// At the time-out, the last refusal is the result.
	_ = wait.PollUntilContextTimeout(e.T.Context(), 300*time.Millisecond, framework.Patience, true, judged)
	return last
}

func (e *env) deletePod(name string, dryRun ...string) error {
	return e.verdict(func() error {
		return e.Kube.CoreV1().Pods(e.Namespace).Delete(e.T.Context(), name, metav1.DeleteOptions{DryRun: dryRun})
	})
}

func (e *env) evictPod(name string) error { return e.verdict(func() error { return e.Evict(name) }) }

// expectJudged fails the test unless Quorate has refused a request,
// in a way that a drain retries and client-go does not.
func (e *env) expectJudged(err error, want ...string) {
	e.T.Helper()
	if _, delayed := apierrors.SuggestsClientDelay(err); delayed || !apierrors.IsTooManyRequests(err) {
		e.T.Fatalf("got %v, want 429 with no time to wait", err)
	}
	e.expectText(err.Error(), append(want, "Quorate cannot let", "kubectl quorate force")...)
}

func (e *env) looseBudget() {
	e.T.Helper()
	e.Kubectl("create", "pdb", "chart", "--selector=app=db", "--min-available=0")
	e.Eventually("the guard has yielded to the budget, and Kubernetes has taken that up", func() error {
		got := e.Kubectl("get", "pdb", "-l", "!"+v1alpha1.LabelSet, "-o",
			"jsonpath={.items[*].metadata.name}:{.items[*].status.observedGeneration}")
		return framework.Unless(got == "chart:1", "there are %s", got)
	})
}

func TestSecondDeleteOrEvictionIsRefused(t *testing.T) {
	withEachKind(t, func(e *env) {
		before := e.Pods("db")
		e.Must(e.deletePod("db-0"))
		e.expectJudged(e.deletePod("db-1"), "db-0")
		e.expectJudged(e.evictPod("db-2"), "db-0")
		pods := e.Kube.CoreV1().Pods(e.Namespace)
		e.expectJudged(e.verdict(func() error {
			return pods.DeleteCollection(e.T.Context(), metav1.DeleteOptions{},
				metav1.ListOptions{FieldSelector: "metadata.name=db-1"})
		}))

		// Kubernetes itself is never refused, but an autoscaler in its namespace is.
		for _, user := range []string{
			"system:node:node1", "system:kube-scheduler", "system:kube-controller-manager",
			kubeSystemAccount + "node-controller", kubeSystemAccount + "generic-garbage-collector",
			kubeSystemAccount + "namespace-controller", kubeSystemAccount + "pod-garbage-collector",
			kubeSystemAccount + "device-taint-eviction-controller",
		} {
			if err := e.dryDeleteAs(user, "db-1"); apierrors.IsTooManyRequests(err) {
				e.T.Errorf("%s got %v", user, err)
			}
		}
		e.expectJudged(e.verdict(func() error { return e.dryDeleteAs(kubeSystemAccount+"cluster-autoscaler", "db-1") }))

		e.Kubectl("delete", "pod", "db-0", "--force", "--wait=false")
		e.AwaitReplaced("db", framework.Pods{"db-0": before["db-0"]})
		e.Eventually("db-1 can be evicted", func() error { return e.evictPod("db-1") })
		e.expectJudged(e.deletePod("db-2"), "db-1")
	})
}

func TestDryRunsLeaveNoGrant(t *testing.T) {
	withEachKind(t, func(e *env) {
		e.AwaitBudget("db", 1)
		e.Must(e.deletePod("db-0", metav1.DryRunAll))
		e.Must(e.verdict(func() error { return e.DryEvict("db-1") }))
		e.Must(e.verdict(func() error {
			// This dry run is in the URL, where DryEvict has it in the body.
			eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: "db-0"}}
			return e.Kube.CoreV1().RESTClient().Post().
				Namespace(e.Namespace).Resource("pods").Name("db-0").SubResource("eviction").
				Param("dryRun", metav1.DryRunAll).Body(eviction).Do(e.T.Context()).Error()
		}))
		e.Must(e.deletePod("db-2"))
		e.expectJudged(e.deletePod("db-0", metav1.DryRunAll), "db-2")
		e.expectJudged(e.verdict(func() error { return e.DryEvict("db-1") }), "db-2")
	})
}

func TestSuspensionAdmitsEverything(t *testing.T) {
	withEachKind(t, func(e *env) {
		e.Must(e.deletePod("db-0"))
		e.Plugin("", "suspend", "db")
		e.AwaitReason("db", v1alpha1.ConditionDisruptionsGuarded, v1alpha1.ReasonSuspended)
		e.Must(e.deletePod("db-1"))
		e.Eventually("db-2 can be evicted", func() error { return e.evictPod("db-2") })
	})
}

func TestEvictionOfTheLeaderHandsOffAndPassesOnTheRetry(t *testing.T) {
	e := startAdmitting(t)
	e.heldByPolicy(3)
	e.patchGuard(`{"membership":{"etcd":{}}}`)
	e.awaitLeader("db-2")
	e.Settled("db")
	e.AwaitBudget("db", 1)
	before := e.Pods("db")
	terms := e.system.Terms()
	e.expectJudged(e.evictPod("db-2"), "lead")
	e.Await("db", "has another leader", func(s *v1alpha1.QuorumSetStatus) bool {
		return s.Leader != "" && s.Leader != "db-2"
	})
	e.ExpectRestarted("db", before)
	e.Eventually("db-2 can be evicted", func() error { return e.evictPod("db-2") })
	e.AwaitReplaced("db", framework.Pods{"db-2": before["db-2"]})
	took := e.Settled("db")
	if e.system.Terms() != terms+1 {
		t.Errorf("the eviction took %d terms, and %s leads", e.system.Terms()-terms, took.Status.Leader)
	}
}

func TestLooseBudgetOfAChartOpensNothing(t *testing.T) {
	e := startAdmitting(t)
	e.heldByPolicy(3, broken(cluster.StateHold))
	e.looseBudget()
	e.Settled("db")
	conditions := e.Kubectl("get", "qg/db", "-o", `jsonpath={.status.conditions[?(@.type=="Degraded")].status}`)
	if conditions != "False" {
		t.Errorf("Degraded is %s", conditions)
	}
	e.Must(e.evictPod("db-0"))
	e.expectJudged(e.evictPod("db-1"), "db-0")
}

func TestStatusSaysWhatIsNotGuarded(t *testing.T) {
	e := stopped(t)
	e.CheckAdmission()
	e.startController()
	e.CreateStatefulSet(given.StatefulSet("db", 3, rollingFrom(0)))
	e.CreateGuard(given.Guard("db"))
	expect := func(condition string, reason v1alpha1.Reason, text string) {
		t.Helper()
		e.Eventually(condition+" says "+text, func() error {
			message := e.AwaitReason("db", condition, reason)
			return framework.Unless(strings.Contains(message, text), "it says %s", message)
		})
	}
	expect(v1alpha1.ConditionRolloutsGuarded, v1alpha1.ReasonRollingUpdate,
		"PolicyBinding "+e.Namespace+" is not installed")
	expect(v1alpha1.ConditionDisruptionsGuarded, v1alpha1.ReasonNoWebhook,
		"WebhookConfiguration "+e.Namespace+" is not installed")
	e.Settled("db")

	e.RegisterPodWebhook()
	expect(v1alpha1.ConditionDisruptionsGuarded, v1alpha1.ReasonNoPolicy, "is not installed")
	e.BindPolicy()
	e.AwaitGuarded("db")
	e.AwaitReason("db", v1alpha1.ConditionRolloutsGuarded, v1alpha1.ReasonGuarded)

	e.Kubectl("patch", "validatingadmissionpolicybinding", e.Namespace, "--type=merge", "-p",
		`{"spec":{"validationActions":["Audit"]}}`)
	expect(v1alpha1.ConditionRolloutsGuarded, v1alpha1.ReasonRollingUpdate, "does not take effect")
	elsewhere := `{"op":"replace","path":"/webhooks/%d/namespaceSelector","value":{"matchLabels":{"no":"such"}}}`
	e.Kubectl("patch", "validatingwebhookconfiguration", e.Namespace, "--type=json", "-p",
		fmt.Sprintf("["+elsewhere+","+elsewhere+"]", 0, 1))
	expect(v1alpha1.ConditionDisruptionsGuarded, v1alpha1.ReasonNoWebhook, "does not take effect")
}

func TestRestartOfTheControllerKeepsTheHold(t *testing.T) {
	e := startAdmitting(t)
	e.heldByPolicy(3)
	e.Stop()
	version := e.Kubectl("get", "qg/db", "-o", "jsonpath={.metadata.resourceVersion}")
	e.startController()
	var calls []string
	e.Eventually("the policy and the webhook have been checked", func() error {
		calls = append(calls, e.TakeCalls()...)
		proofs := slices.DeleteFunc(slices.Clone(calls), func(call string) bool { return !strings.HasPrefix(call, "DELETE") })
		return framework.Unless(len(proofs) >= 2, "the calls are %v", calls)
	})
	// A judged request shows that a sync has run since.
	e.Must(e.deletePod("db-0", metav1.DryRunAll))
	if now := e.Kubectl("get", "qg/db", "-o", "jsonpath={.metadata.resourceVersion}"); now != version {
		t.Errorf("the guard was written: %+v", e.Get("db").Status)
	}
}
