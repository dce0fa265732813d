package admission

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
)

// PolicyName is that of the ValidatingAdmissionPolicy, and of its binding.
const PolicyName = "quorate-hold"

// Names are those of the objects that a [Checker] looks for.
type Names struct{ Policy, Binding, Webhook string }

// Installed has the names that the manifests use.
var Installed = Names{Policy: PolicyName, Binding: PolicyName, Webhook: Name}

const (
	// firstListTime bounds the wait for the first lists at start-up.
	firstListTime = 5 * time.Second
	// settleTime is how long an API server may go by an object's earlier version.
	settleTime = 3 * time.Second
	// A verdict turns into a fault only once this many proofs in a row have failed, since one can
	// fail on an API server that has yet to see a new guard, or while the leading replica changes.
	failuresForFault = 3
	// quickRetries last two minutes. A new policy can take 30 seconds to find the kind of its parameters.
	quickRetries = 15
	slowestRetry = 5 * time.Minute
	provers      = 4
)

// subject is the policy or the webhook.
type subject struct {
	title string
	needs []*prerequisite
	prove func(ctx context.Context, pod cache.ObjectName) error
	// noEffect is the fault if all that it needs is there, and a proof fails.
	noEffect func(namespace string) string
	// editedAt is when something that it needs last changed.
	editedAt time.Time
}

// state returns the fault of the first prerequisite that has one. Known is false while there is no telling.
func (s *subject) state() (fault string, known bool) {
	known = true
	for _, need := range s.needs {
		fault, listed := need.state()
		if fault != "" {
			return fault, true
		}
		known = known && listed
	}
	return "", known
}

// checkKey names the check of one subject in one namespace.
type checkKey struct {
	subject   *subject
	namespace string
}

// check lasts for as long as a set or a guard in the namespace wants its verdict.
type check struct {
	verdict member.Protection
	// pods has the name of the pod that each set or guard offers for the proof, or "".
	pods map[cache.ObjectName]string
	// failures counts the proofs since the last that passed, and misses those of them that were admitted.
	failures, misses int
	// wantsPod is set while another pod is a reason to try at once.
	wantsPod bool
}

// Checker finds out, for each namespace, whether the policy and the webhook take effect.
// It implements [reconcile.AdmissionChecker].
type Checker struct {
	policy, webhook *subject
	watches         []func(context.Context)
	queue           workqueue.TypedDelayingInterface[checkKey]

	mu     sync.Mutex
	checks map[checkKey]*check
	wake   func(cache.ObjectName)
}

// NewChecker builds a checker. Call Start before the controller's first sync.
func NewChecker(kube kubernetes.Interface, quorate versioned.Interface, names Names) (*Checker, error) {
	prove := prover{kube: kube, quorate: quorate}
	c := &Checker{
		policy: policySubject(kube, names, prove), webhook: webhookSubject(kube, names, prove),
		queue: workqueue.NewTypedDelayingQueue[checkKey](), checks: map[checkKey]*check{}, wake: func(cache.ObjectName) {},
	}
	for _, s := range []*subject{c.policy, c.webhook} {
		for _, need := range s.needs {
			watch, err := need.prepare(func() { c.recheck(s, false) }, func() { c.recheck(s, true) })
			if err != nil {
				return nil, fmt.Errorf("watching %s: %w", need.title, err)
			}
			c.watches = append(c.watches, watch)
		}
	}
	return c, nil
}

func policySubject(kube kubernetes.Interface, names Names, prove prover) *subject {
	policy := newPrerequisite(kube, "ValidatingAdmissionPolicy", cache.ObjectName{Name: names.Policy},
		func(f informers.SharedInformerFactory) cache.SharedIndexInformer {
			return f.Admissionregistration().V1().ValidatingAdmissionPolicies().Informer()
		})
	binding := newPrerequisite(kube, "ValidatingAdmissionPolicyBinding", cache.ObjectName{Name: names.Binding},
		func(f informers.SharedInformerFactory) cache.SharedIndexInformer {
			return f.Admissionregistration().V1().ValidatingAdmissionPolicyBindings().Informer()
		})
	account := newPrerequisite(kube, "ServiceAccount",
		cache.NewObjectName(metav1.NamespaceSystem, "statefulset-controller"),
		func(f informers.SharedInformerFactory) cache.SharedIndexInformer {
			return f.Core().V1().ServiceAccounts().Informer()
		})
	account.absent = "there is no " + account.title + ", by which the policy knows the StatefulSet controller; " +
		"run kube-controller-manager with --use-service-account-credentials"
	return &subject{
		title: policy.title, needs: []*prerequisite{policy, binding, account}, prove: prove.policy,
		noEffect: func(string) string { return policy.title + " does not take effect in this namespace" },
	}
}

func webhookSubject(kube kubernetes.Interface, names Names, prove prover) *subject {
	configuration := newPrerequisite(kube, "ValidatingWebhookConfiguration", cache.ObjectName{Name: names.Webhook},
		func(f informers.SharedInformerFactory) cache.SharedIndexInformer {
			return f.Admissionregistration().V1().ValidatingWebhookConfigurations().Informer()
		})
	noEffect := func(namespace string) string {
		if namespace == metav1.NamespaceSystem {
			return "the webhook leaves out the pods of kube-system"
		}
		return configuration.title +
			" does not take effect in this namespace, or the API server cannot reach the leading replica through it"
	}
	return &subject{
		title:    configuration.title,
		needs:    []*prerequisite{configuration},
		prove:    prove.webhook,
		noEffect: noEffect,
	}
}

// Start watches the objects until ctx is done, and returns a function that waits for that. It gives
// the first lists a moment, so that the first sync after a restart already knows what is missing.
func (c *Checker) Start(ctx context.Context) (wait func()) {
	var watching sync.WaitGroup
	for _, watch := range c.watches {
		watching.Go(func() { watch(ctx) })
	}
	context.AfterFunc(ctx, c.queue.ShutDown)
	listing, cancel := context.WithTimeout(ctx, firstListTime)
	defer cancel()
	for _, need := range slices.Concat(c.policy.needs, c.webhook.needs) {
		select {
		case <-need.answered:
		case <-listing.Done():
		}
	}
	return watching.Wait
}

// Watch implements [reconcile.AdmissionChecker].
func (c *Checker) Watch(key cache.ObjectName, pod *corev1.Pod, wantsPolicy bool) (known member.Admission) {
	offered := ""
	if pod != nil && pod.DeletionTimestamp == nil {
		offered = pod.Name
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	known.Webhook = c.watch(c.webhook, key, offered)
	if wantsPolicy {
		known.Policy = c.watch(c.policy, key, offered)
	} else {
		c.forget(c.policy, key)
	}
	return known
}

func (c *Checker) watch(s *subject, owner cache.ObjectName, pod string) member.Protection {
	key := checkKey{s, owner.Namespace}
	k := c.checks[key]
	if k == nil {
		k = &check{pods: map[cache.ObjectName]string{}, wantsPod: true}
		k.verdict.Fault, _ = s.state()
		c.checks[key] = k
	}
	if k.wantsPod && pod != "" && pod != k.pods[owner] {
		k.wantsPod = false
		c.queue.Add(key)
	}
	k.pods[owner] = pod
	return k.verdict
}

// Forget implements [reconcile.AdmissionChecker].
func (c *Checker) Forget(key cache.ObjectName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forget(c.policy, key)
	c.forget(c.webhook, key)
}

func (c *Checker) forget(s *subject, owner cache.ObjectName) {
	key := checkKey{s, owner.Namespace}
	if k := c.checks[key]; k != nil {
		delete(k.pods, owner)
		if len(k.pods) == 0 {
			delete(c.checks, key)
		}
	}
}

// recheck has every namespace checked anew. A verdict stands until then, unless an object is missing.
func (c *Checker) recheck(s *subject, edited bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if edited {
		s.editedAt = time.Now()
	}
	missing, _ := s.state()
	for key, k := range c.checks {
		if key.subject != s {
			continue
		}
		k.failures = 0
		k.misses = 0
		switch {
		case missing != "":
			c.conclude(k, member.Protection{Fault: missing})
		case k.verdict.Fault != "":
			c.conclude(k, member.Protection{Fault: s.title + " has yet to be seen to take effect"})
		}
		c.queue.Add(key)
	}
}

func (c *Checker) conclude(k *check, verdict member.Protection) {
	if k.verdict == verdict {
		return
	}
	k.verdict = verdict
	for owner := range k.pods {
		c.wake(owner)
	}
}

// Run implements [reconcile.AdmissionChecker].
func (c *Checker) Run(ctx context.Context, wake func(cache.ObjectName)) {
	c.mu.Lock()
	c.wake = wake
	// A sync may have asked already, and its verdict may have changed since.
	for _, k := range c.checks {
		for owner := range k.pods {
			wake(owner)
		}
	}
	c.mu.Unlock()
	var proving sync.WaitGroup
	for range provers {
		proving.Go(func() {
			for more := true; more; {
				more = c.proveNext(ctx)
			}
		})
	}
	<-ctx.Done()
	c.queue.ShutDown()
	proving.Wait()
}

func (c *Checker) proveNext(ctx context.Context) bool {
	key, shutdown := c.queue.Get()
	if shutdown {
		return false
	}
	defer c.queue.Done(key)
	k, pod := c.begin(key)
	if k == nil {
		return true
	}
	began := time.Now()
	proving, cancel := context.WithTimeout(ctx, proofTime)
	defer cancel()
	err := key.subject.prove(proving, cache.NewObjectName(key.namespace, pod))
	if ctx.Err() != nil {
		return false
	}
	if err != nil {
		klog.FromContext(ctx).V(2).Info("A check of admission failed", "of", key.subject.title, "namespace", key.namespace,
			"err", err)
	}
	c.record(key, k, began, err)
	return true
}

// begin picks the pod for a proof. It returns no check if there is nothing to prove now.
func (c *Checker) begin(key checkKey) (k *check, pod string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	k = c.checks[key]
	missing, known := key.subject.state()
	if k == nil || missing != "" || !known {
		return nil, ""
	}
	pods := slices.DeleteFunc(slices.Sorted(maps.Values(k.pods)), func(name string) bool { return name == "" })
	k.wantsPod = len(pods) == 0
	if k.wantsPod {
		return nil, ""
	}
	// Each retry takes the next pod, so that one that is unfit does not keep the namespace unchecked.
	return k, pods[k.failures%len(pods)]
}

func (c *Checker) record(key checkKey, k *check, began time.Time, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := key.subject
	if missing, _ := s.state(); missing != "" || c.checks[key] != k {
		return
	}
	if err == nil {
		k.failures = 0
		k.misses = 0
		c.conclude(k, member.Protection{Works: true})
		if settled := s.editedAt.Add(settleTime); began.Before(settled) {
			c.queue.AddAfter(key, time.Until(settled))
		}
		return
	}
	k.failures++
	k.wantsPod = !errors.Is(err, errNoEffect)
	if !k.wantsPod {
		k.misses++
	}
	// A fault has a guard give up its hold, so an API server that is busy or out of reach must never cause one.
	refused := apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
	switch {
	case k.misses >= failuresForFault:
		c.conclude(k, member.Protection{Fault: s.noEffect(key.namespace)})
	case refused && k.verdict.Unchecked() && k.failures >= 2*failuresForFault:
		// With no verdict to keep, a guard would wait for ever, and not say why.
		c.conclude(k, member.Protection{Fault: fmt.Sprintf("%s could not be checked by a dry run: %v", s.title, err)})
	}
	c.queue.AddAfter(key, retryDelay(k.failures))
}

// retryDelay doubles from one second up to ten, and after the quick retries goes on doubling.
func retryDelay(failures int) time.Duration {
	if failures <= quickRetries {
		return min(time.Second<<(failures-1), 10*time.Second)
	}
	return min(10*time.Second<<min(failures-quickRetries, 5), slowestRetry)
}
