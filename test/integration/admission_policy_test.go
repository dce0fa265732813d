package integration

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/admission"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

const (
	kubeSystemAccount     = "system:serviceaccount:kube-system:"
	statefulSetController = kubeSystemAccount + "statefulset-controller"
)

// dryDeleteAs asks under another name, with an administrator's rights.
func (e *env) dryDeleteAs(user, pod string) error {
	config := rest.CopyConfig(e.Cluster.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: []string{"system:masters"}}
	pods := kubernetes.NewForConfigOrDie(config).CoreV1().Pods(e.Namespace)
	return pods.Delete(e.T.Context(), pod, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
}

func (e *env) awaitHeld(held bool) (refusal error) {
	e.T.Helper()
	const pod = "db-0"
	e.Eventually(fmt.Sprint("it is ", held, " that the policy holds ", pod), func() error {
		refusal = e.dryDeleteAs(statefulSetController, pod)
		if held {
			return framework.Unless(apierrors.IsForbidden(refusal), "got %v", refusal)
		}
		return framework.Unless(refusal == nil, "got %v", refusal)
	})
	return refusal
}

func (e *env) createBareGuard(name string) {
	e.T.Helper()
	e.CreateGuard(&v1alpha1.QuorumGuard{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

func TestPolicyHoldsOnlyWhatAGuardLists(t *testing.T) {
	e := stopped(t)
	e.BindPolicy()
	e.CreateStatefulSet(given.StatefulSet("db", 2))
	e.CreateStatefulSet(given.StatefulSet("other", 1))
	e.Must(e.dryDeleteAs(statefulSetController, "db-0"))
	e.createBareGuard("other")
	e.createBareGuard("db")
	e.Kubectl("patch", "qg/db", "--subresource=status", "--type=merge", "-p", `{"status":{"heldStatefulSets":["db"]}}`)
	e.expectText(e.awaitHeld(true).Error(), "nothing is wrong: Quorate is rolling this out",
		"kubectl quorate status db -n "+e.Namespace, "kubectl quorate suspend db -n "+e.Namespace)
	e.Must(e.dryDeleteAs(statefulSetController, "other-0"))
	e.Must(e.dryDeleteAs("somebody", "db-0"))
	e.Must(e.DryEvict("db-0"))

	for _, step := range []struct {
		value string
		held  bool
	}{{"true", false}, {"FALSE", true}, {"", false}, {"false", true}} {
		e.Kubectl("annotate", "--overwrite", "qg/db", v1alpha1.AnnotationSuspended+"="+step.value)
		_ = e.awaitHeld(step.held)
	}

	// Kubernetes replaces a pod that has failed.
	before := e.Pods("db")
	e.Kubectl("patch", "pod/db-1", "--subresource=status", "--type=merge", "-p", `{"status":{"phase":"Failed"}}`)
	e.AwaitReplaced("db", framework.Pods{"db-1": before["db-1"]})

	e.Kubectl("patch", "qg/db", "--type=merge", "-p", `{"metadata":{"finalizers":["example.com/keep"]}}`)
	e.Kubectl("delete", "qg/db", "--wait=false")
	_ = e.awaitHeld(false)
	e.Kubectl("patch", "qg/db", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
}

// startChecker returns a function that asks as a guard's sync would.
func (e *env) startChecker(config *rest.Config, names admission.Names, pod *corev1.Pod) func() member.Admission {
	checker, err := admission.NewChecker(kubernetes.NewForConfigOrDie(config), versioned.NewForConfigOrDie(config), names)
	e.Must(err)
	ctx, cancel := context.WithCancel(e.T.Context())
	wait := checker.Start(ctx)
	var running sync.WaitGroup
	running.Go(func() { checker.Run(ctx, func(cache.ObjectName) {}) })
	e.T.Cleanup(func() {
		cancel()
		running.Wait()
		wait()
	})
	return func() member.Admission { return checker.Watch(cache.NewObjectName(e.Namespace, "qg/db"), pod, true) }
}

func TestCheckerHasTheRightsThatItNeeds(t *testing.T) {
	e := stopped(t)
	names := admission.Names{Policy: admission.PolicyName, Binding: admission.PolicyName, Webhook: "x"}
	known := e.startChecker(e.AsController(), names, nil)
	e.Eventually("the checker has listed what it may", func() error {
		got := known()
		noBinding := got.Policy.Fault == "ValidatingAdmissionPolicyBinding quorate-hold is not installed"
		mayNotList := strings.Contains(got.Webhook.Fault, "may not list ValidatingWebhookConfiguration x")
		return framework.Unless(noBinding && mayNotList, "it knows %+v", got)
	})
	for _, resource := range []string{
		"validatingadmissionpolicies/quorate-hold", "serviceaccounts/statefulset-controller",
	} {
		e.Kubectl("auth", "can-i", "watch", resource, "-n", metav1.NamespaceSystem, "--as",
			e.AsController().Impersonate.UserName)
	}
}

func TestCheckerProvesThePolicyAndTheWebhook(t *testing.T) {
	e := stopped(t)
	e.InstallAdmission()
	e.CreateStatefulSet(given.StatefulSet("db", 1))
	e.createBareGuard("db")
	names := admission.Names{Policy: admission.PolicyName, Binding: e.Namespace, Webhook: e.Namespace}
	known := e.startChecker(e.Cluster.Config, names, e.Pods("db")["db-0"])
	e.Eventually("the policy works, and the webhook that nothing serves does not", func() error {
		got := known()
		return framework.Unless(got.Policy.Works && strings.Contains(got.Webhook.Fault, "does not take effect"),
			"it knows %+v", got)
	})
	before := e.Pods("db")
	e.startController()
	e.Eventually("the webhook works", func() error {
		return framework.Unless(known().Webhook.Works, "it knows %+v", known())
	})
	e.ExpectRestarted("db", before)
}
