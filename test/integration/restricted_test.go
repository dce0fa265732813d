package integration

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/test/framework"
)

var restricted = flag.Bool("restricted", false,
	"have every namespace enforce Pod Security's restricted level, and give pods its defaults as OpenShift does")

// confine fills in the security contexts that a pod leaves out.
func confine(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	var pod corev1.Pod
	if json.NewDecoder(r.Body).Decode(&review) != nil || json.Unmarshal(review.Request.Object.Raw, &pod) != nil {
		http.Error(w, "that is no review of a pod", http.StatusBadRequest)
		return
	}
	patch := []string{`{"op":"add","path":"/spec/securityContext",` +
		`"value":{"runAsNonRoot":true,"runAsUser":1000700000,"seccompProfile":{"type":"RuntimeDefault"}}}`}
	for list, containers := range map[string][]corev1.Container{
		"containers":     pod.Spec.Containers,
		"initContainers": pod.Spec.InitContainers,
	} {
		for i := range containers {
			const confined = `{"op":"add","path":"/spec/%s/%d/securityContext",` +
				`"value":{"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]}}}`
			patch = append(patch, fmt.Sprintf(confined, list, i))
		}
	}
	review.Response = &admissionv1.AdmissionResponse{
		UID:       review.Request.UID,
		Allowed:   true,
		PatchType: new(admissionv1.PatchTypeJSONPatch),
		Patch:     []byte("[" + strings.Join(patch, ",") + "]"),
	}
	_ = json.NewEncoder(w).Encode(review) // The API server reports an answer that it does not get.
}

const enforceLabel = "pod-security.kubernetes.io/enforce"

// startConfining serves confine for as long as the process runs.
func startConfining(ctx context.Context) error {
	server := httptest.NewTLSServer(http.HandlerFunc(confine))
	bundle, err := certutil.EncodeCertificates(server.Certificate())
	if err != nil {
		return err
	}
	_, err = local.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(ctx,
		&registrationv1.MutatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: "confine"},
			Webhooks: []registrationv1.MutatingWebhook{{
				Name:                    "confine.example.com",
				AdmissionReviewVersions: []string{"v1"},
				SideEffects:             new(registrationv1.SideEffectClassNone),
				ClientConfig:            registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: bundle},
				Rules: []registrationv1.RuleWithOperations{{
					Operations: []registrationv1.OperationType{registrationv1.Create},
					Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
				}},
			}},
		}, metav1.CreateOptions{})
	return err
}

func (e *env) restrict() {
	e.Kubectl("label", "namespace", e.Namespace, enforceLabel+"=restricted", "pod-security.kubernetes.io/warn=privileged")
	e.Eventually("pods are confined, and the level is enforced", func() error {
		_, plain := e.TryKubectl("", "run", "plain", "--image=x", "--dry-run=server")
		_, privileged := e.TryKubectl("", "run", "host", "--image=x", "--dry-run=server",
			`--overrides={"spec":{"hostPID":true}}`)
		return framework.Unless(plain == nil && privileged != nil,
			"a plain pod gets %v, and a privileged one %v", plain, privileged)
	})
}

func TestControllerLeavesItsUserToTheCluster(t *testing.T) {
	e := start(t)
	for document := range strings.SplitSeq(e.Read("manifests", "install.yaml"), "\n---\n") {
		var deployment appsv1.Deployment
		if yaml.Unmarshal([]byte(document), &deployment) != nil || deployment.Kind != "Deployment" {
			continue
		}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "controller"}, Spec: deployment.Spec.Template.Spec}
		pod.Spec.TopologySpreadConstraints = nil
		_, err := e.Kube.CoreV1().Pods(framework.SystemNamespace).Create(t.Context(), pod,
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err != nil || strings.Contains(document, "runAsUser") || strings.Contains(document, "runAsGroup") {
			t.Errorf("its pod gets %v, with %+v", err, pod.Spec.SecurityContext)
		}
		return
	}
	t.Error("the install has no Deployment")
}
