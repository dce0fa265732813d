package admission

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/controller/core/member"
)

var (
	guardKey = cache.NewObjectName("ns", "qg/db")
	firstPod = &corev1.Pod{ObjectMeta: named("db-0")}
)

func binding(generation int64) *admissionregistrationv1.ValidatingAdmissionPolicyBinding {
	return &admissionregistrationv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: PolicyName, Generation: generation},
	}
}

func wholeInstall() []runtime.Object {
	return []runtime.Object{
		&admissionregistrationv1.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{Name: PolicyName}},
		binding(1),
		&corev1.ServiceAccount{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "statefulset-controller"},
		},
		&admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: Name}},
	}
}

// checked is a running checker whose webhook always works, and whose policy's proofs
// end as the test says. Its tests run in bubbles, so a sleep moves only their clock.
type checked struct {
	*Checker
	t     *testing.T
	kube  *fake.Clientset
	wakes atomic.Int32

	scripted sync.Mutex
	result   error
	proofs   int
}

func startChecker(t *testing.T, kube *fake.Clientset) *checked {
	checker, err := NewChecker(kube, nil, Installed)
	must(t, err)
	c := &checked{Checker: checker, t: t, kube: kube}
	c.webhook.prove = func(context.Context, cache.ObjectName) error { return nil }
	c.policy.prove = func(_ context.Context, pod cache.ObjectName) error {
		c.scripted.Lock()
		defer c.scripted.Unlock()
		c.proofs++
		if pod.Name == "bad-0" {
			return apierrors.NewBadRequest("another webhook refuses this pod")
		}
		return c.result
	}
	t.Cleanup(c.Start(t.Context()))
	go c.Run(t.Context(), func(cache.ObjectName) { c.wakes.Add(1) })
	synctest.Wait()
	return c
}

func (c *checked) proofsEndWith(err error) {
	c.scripted.Lock()
	defer c.scripted.Unlock()
	c.result = err
}

// proofsIn lets the time pass, and counts the proofs that were made since it was last called.
func (c *checked) proofsIn(d time.Duration) int {
	time.Sleep(d)
	synctest.Wait()
	c.scripted.Lock()
	defer c.scripted.Unlock()
	proofs := c.proofs
	c.proofs = 0
	return proofs
}

// expectPolicy wants "works", "unchecked", or a part of the fault.
func (c *checked) expectPolicy(want string) {
	c.t.Helper()
	policy := c.Watch(guardKey, firstPod, true).Policy
	got := policy.Fault
	switch policy {
	case member.Protection{Works: true}:
		got = "works"
	case member.Protection{}:
		got = "unchecked"
	}
	if !strings.Contains(got, want) {
		c.t.Errorf("the policy is %q, want %q", got, want)
	}
	synctest.Wait()
}

func (c *checked) editBinding() {
	bindings := c.kube.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings()
	_, err := bindings.Update(c.t.Context(), binding(2), metav1.UpdateOptions{})
	must(c.t, err)
	synctest.Wait()
}

func startWorking(t *testing.T) *checked {
	c := startChecker(t, fake.NewSimpleClientset(wholeInstall()...))
	c.expectPolicy("unchecked")
	c.expectPolicy("works")
	return c
}

func TestWhatIsMissingIsAFaultAtTheFirstSync(t *testing.T) {
	for i, want := range []string{
		"ValidatingAdmissionPolicy quorate-hold is not installed",
		"ValidatingAdmissionPolicyBinding quorate-hold is not installed",
		"--use-service-account-credentials",
		"ValidatingWebhookConfiguration quorate-webhook is not installed",
	} {
		synctest.Test(t, func(t *testing.T) {
			c := startChecker(t, fake.NewSimpleClientset(slices.Delete(wholeInstall(), i, i+1)...))
			if known := c.Watch(guardKey, nil, true); !strings.Contains(known.Policy.Fault+known.Webhook.Fault, want) {
				t.Errorf("got %+v, want %s", known, want)
			}
			c.kube.ClearActions()
			if proofs := c.proofsIn(time.Hour); proofs > 0 || len(c.kube.Actions()) > 0 {
				t.Errorf("at rest it made %d proofs, and called %v", proofs, c.kube.Actions())
			}
		})
	}
}

func TestForbiddenListIsAFaultAndIsSeldomRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kube := fake.NewSimpleClientset(wholeInstall()...)
		var allowed atomic.Bool
		forbidden := apierrors.NewForbidden(admissionregistrationv1.Resource("validatingadmissionpolicies"), "", nil)
		kube.PrependReactor("list", "validatingadmissionpolicies", func(clienttesting.Action) (bool, runtime.Object, error) {
			return !allowed.Load(), nil, forbidden
		})
		c := startChecker(t, kube)
		c.expectPolicy("may not list ValidatingAdmissionPolicy quorate-hold")
		time.Sleep(time.Hour)
		kube.ClearActions()
		time.Sleep(time.Hour)
		if calls := len(kube.Actions()); calls > 12 {
			t.Errorf("it made %d calls in an hour", calls)
		}
		allowed.Store(true)
		time.Sleep(2 * slowestRetry)
		c.expectPolicy("works")
	})
}

func TestListThatFailsForAnotherReasonIsNoFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kube := fake.NewSimpleClientset(wholeInstall()...)
		kube.PrependReactor("list", "serviceaccounts", failing(apierrors.NewServiceUnavailable("busy")))
		startChecker(t, kube).expectPolicy("unchecked")
	})
}

func TestProofIsMadeOnceForANamespace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startWorking(t)
		other := cache.NewObjectName("ns", "qg/bus")
		known := c.Watch(other, &corev1.Pod{ObjectMeta: named("bus-0")}, true)
		if !known.Policy.Works || !known.Webhook.Works {
			t.Errorf("a second guard is told %+v", known)
		}
		c.Forget(other)
		if known := c.Watch(cache.NewObjectName("sets-only", "db"), firstPod, false); !known.Policy.Unchecked() {
			t.Errorf("a set is told %+v", known)
		}
		if proofs := c.proofsIn(time.Hour); proofs != 1 || c.wakes.Load() != 3 {
			t.Errorf("it made %d proofs of the policy, and woke %d times; want 1, and once for each verdict",
				proofs, c.wakes.Load())
		}
	})
}

func TestProofWaitsForAPod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startChecker(t, fake.NewSimpleClientset(wholeInstall()...))
		c.Watch(guardKey, nil, true)
		if proofs := c.proofsIn(time.Hour); proofs > 0 {
			t.Errorf("it made %d proofs with no pod", proofs)
		}
		c.expectPolicy("unchecked")
		c.expectPolicy("works")
	})
}

func TestUnfitPodDoesNotKeepTheNamespaceUnchecked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startChecker(t, fake.NewSimpleClientset(wholeInstall()...))
		c.Watch(cache.NewObjectName("ns", "qg/bad"), &corev1.Pod{ObjectMeta: named("bad-0")}, true)
		time.Sleep(time.Minute)
		c.expectPolicy("could not be checked by a dry run: another webhook refuses this pod")
		time.Sleep(time.Minute)
		c.expectPolicy("works")
	})
}

func TestFailedProofIsRepeatedQuicklyAndThenSeldom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startChecker(t, fake.NewSimpleClientset(wholeInstall()...))
		c.proofsEndWith(errNoEffect)
		c.expectPolicy("unchecked")
		c.expectPolicy("unchecked")
		if proofs := c.proofsIn(time.Minute); proofs != 9 {
			t.Errorf("it made %d proofs in the first minute, want 9", proofs)
		}
		c.expectPolicy("does not take effect")
		c.proofsIn(time.Hour)
		if proofs := c.proofsIn(time.Hour); proofs != 12 {
			t.Errorf("it made %d proofs in the second hour, want 12", proofs)
		}
		c.proofsEndWith(nil)
		c.editBinding()
		c.expectPolicy("works")
	})
}

func TestEditIsCheckedAgainOnceTheAPIServerHasIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startWorking(t)
		c.editBinding()
		c.expectPolicy("works")
		c.proofsEndWith(errNoEffect)
		time.Sleep(10 * time.Second)
		c.expectPolicy("does not take effect")
	})
}

func TestInconclusiveProofKeepsTheVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startWorking(t)
		c.proofsEndWith(errors.New("the namespace has no guard"))
		c.editBinding()
		time.Sleep(time.Hour)
		c.expectPolicy("works")
	})
}

func TestAPIServerThatIsOutOfReachAfterARestartIsNoFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startChecker(t, fake.NewSimpleClientset(wholeInstall()...))
		c.proofsEndWith(errors.New("connection refused"))
		c.expectPolicy("unchecked")
		time.Sleep(time.Hour)
		c.expectPolicy("unchecked")
	})
}

func TestObjectThatReturnsIsNotTrustedUntilItIsProved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startWorking(t)
		bindings := c.kube.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings()
		must(t, bindings.Delete(t.Context(), PolicyName, metav1.DeleteOptions{}))
		synctest.Wait()
		c.expectPolicy("is not installed")
		c.proofsEndWith(errors.New("connection refused"))
		_, err := bindings.Create(t.Context(), binding(1), metav1.CreateOptions{})
		must(t, err)
		synctest.Wait()
		c.expectPolicy("has yet to be seen to take effect")
		c.proofsEndWith(nil)
		time.Sleep(2 * time.Second)
		c.expectPolicy("works")
	})
}
