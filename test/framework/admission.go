package framework

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/admission"
	"quorate.dev/quorate/pkg/tolerant"
)

// installedAdmission is the state of the test's own policy binding and webhook. Both are named after the namespace.
type installedAdmission struct {
	// pods is nil while no controller runs, and the webhook is then down.
	pods atomic.Pointer[admission.Pods]
}

// InstallAdmission gives the test's namespace the shipped policy and the shipped webhook
// for pods. Every controller that the test starts from now on serves the webhook, and checks both.
func (e *Env) InstallAdmission() {
	e.T.Helper()
	e.BindPolicy()
	e.RegisterPodWebhook()
}

// CheckAdmission has every controller that the test starts
// from now on look for the namespace's own binding and webhook.
func (e *Env) CheckAdmission() {
	if e.admission == nil {
		e.admission = &installedAdmission{}
	}
}

// AwaitGuarded waits until a set or a guard has seen that evictions, deletes and a guard's rollouts are put to Quorate.
func (e *Env) AwaitGuarded(name string) {
	e.T.Helper()
	e.AwaitReason(name, v1alpha1.ConditionDisruptionsGuarded, v1alpha1.ReasonGuarded)
}

// Shipped reads the object of one kind from install.yaml.
func Shipped(kind string, into runtime.Object) error {
	install, err := os.ReadFile(Root("manifests", "install.yaml"))
	if err != nil {
		return err
	}
	for document := range strings.SplitSeq(string(install), "\n---\n") {
		if strings.Contains(document, "\nkind: "+kind+"\n") {
			return yaml.UnmarshalStrict([]byte(document), into)
		}
	}
	return fmt.Errorf("install.yaml has no %s", kind)
}

// BindPolicy is the policy's half of InstallAdmission.
func (e *Env) BindPolicy() {
	e.T.Helper()
	e.CheckAdmission()
	var binding admissionregistrationv1.ValidatingAdmissionPolicyBinding
	e.Must(Shipped("ValidatingAdmissionPolicyBinding", &binding))
	binding.Name = e.Namespace
	binding.Spec.MatchResources = &admissionregistrationv1.MatchResources{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: e.Namespace}},
	}
	// The binding is never deleted. Once the last one has gone, the API server
	// stops watching guards, and it is slow to start again for the next test.
	bindings := e.Kube.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings()
	_, err := bindings.Create(e.T.Context(), &binding, metav1.CreateOptions{})
	e.Must(err)
}

// RegisterPodWebhook is the webhook's half of InstallAdmission. Both of its entries go to one server on loopback.
func (e *Env) RegisterPodWebhook() {
	e.T.Helper()
	e.CheckAdmission()
	server := httptest.NewTLSServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if pods := e.admission.pods.Load(); pods != nil {
			pods.ServeHTTP(response, request)
		} else {
			http.Error(response, "no controller runs", http.StatusBadGateway)
		}
	}))
	e.T.Cleanup(server.Close)
	bundle, err := certutil.EncodeCertificates(server.Certificate())
	e.Must(err)
	e.RegisterWebhooks(e.Namespace, admission.PodsPath, bundle, server.URL)
}

// RegisterWebhooks installs the shipped entries that have the given path, for the test's
// namespace, until the test ends. The entries go to the given servers in turn.
func (e *Env) RegisterWebhooks(name, path string, bundle []byte, urls ...string) {
	e.T.Helper()
	var configuration admissionregistrationv1.ValidatingWebhookConfiguration
	e.Must(Shipped("ValidatingWebhookConfiguration", &configuration))
	configuration.Name = name
	configuration.Webhooks = slices.DeleteFunc(configuration.Webhooks, func(hook admissionregistrationv1.ValidatingWebhook) bool {
		return *hook.ClientConfig.Service.Path != path
	})
	for i := range configuration.Webhooks {
		hook := &configuration.Webhooks[i]
		hook.ClientConfig = admissionregistrationv1.WebhookClientConfig{URL: new(urls[i%len(urls)] + path), CABundle: bundle}
		if hook.NamespaceSelector == nil {
			hook.NamespaceSelector = &metav1.LabelSelector{}
		}
		hook.NamespaceSelector.MatchLabels = map[string]string{corev1.LabelMetadataName: e.Namespace}
	}
	client := e.Kube.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	_, err := client.Create(e.T.Context(), &configuration, metav1.CreateOptions{})
	e.Must(err)
	e.T.Cleanup(func() {
		_ = client.Delete(context.WithoutCancel(e.T.Context()), name, metav1.DeleteOptions{}) // The test may have deleted it.
	})
}

// servePods has the webhook up until ctx is done.
// While a controller has been killed and the next has yet to start, it answers as a standby does.
func (e *Env) servePods(ctx context.Context, running *sync.WaitGroup) *admission.Leader {
	e.T.Helper()
	quorate, err := tolerant.NewClientset(e.AsController())
	e.Must(err)
	index, err := admission.NewIndex(quorate, e.Namespace)
	e.Must(err)
	leader := admission.NewLeader(nil)
	pods := admission.NewPods(index, leader, nil)
	e.admission.pods.Store(pods)
	running.Go(func() {
		defer e.admission.pods.CompareAndSwap(pods, nil)
		if err := index.Run(ctx); err != nil {
			e.T.Error(err)
		}
	})
	return leader
}

// newChecker has an administrator's rights, since the controller's cover only the names that the install uses.
func (e *Env) newChecker(config *rest.Config) (*admission.Checker, error) {
	config = rest.CopyConfig(config)
	config.Impersonate = rest.ImpersonationConfig{}
	quorate, err := tolerant.NewClientset(config)
	if err != nil {
		return nil, err
	}
	names := admission.Names{Policy: admission.PolicyName, Binding: e.Namespace, Webhook: e.Namespace}
	return admission.NewChecker(kubernetes.NewForConfigOrDie(config), quorate, names)
}
