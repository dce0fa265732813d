//go:build e2e

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	certutil "k8s.io/client-go/util/cert"

	"quorate.dev/quorate/pkg/controller"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

// injection puts a container first, as service meshes do.
const injection = `[
{"op":"add","path":"/spec/containers/0/env/-","value":{"name":"MESH","value":"on"}},
{"op":"add","path":"/spec/volumes/-","value":{"name":"mesh","emptyDir":{}}},
{"op":"add","path":"/spec/containers/0","value":{"name":"mesh","image":"quorate.local/busybox:1",` +
	`"command":["sh","-c","trap exit TERM; sleep 1d & wait"]}}]`

const injector = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
- name: mesh.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  clientConfig: {url: %q, caBundle: %s}
`

func (e env) inject() {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) == nil {
			review.Response = &admissionv1.AdmissionResponse{
				UID:       review.Request.UID,
				Allowed:   true,
				Patch:     []byte(injection),
				PatchType: new(admissionv1.PatchTypeJSONPatch),
			}
			_ = json.NewEncoder(w).Encode(review) // The API server reports a missing answer.
		}
	}))
	server.StartTLS()
	e.T.Cleanup(server.Close)
	authority, err := certutil.EncodeCertificates(server.Certificate())
	e.Must(err)
	e.Apply(fmt.Sprintf(injector, e.Namespace, server.URL, base64.StdEncoding.EncodeToString(authority)))
	e.T.Cleanup(func() { e.Kubectl("delete", "mutatingwebhookconfiguration", e.Namespace) })
	e.Eventually("the injector is called", func() error {
		out, err := e.TryKubectl("", "run", "probe", "--image=x", "--env=A=b", "--dry-run=server",
			"-o", "jsonpath={.spec.containers[0].name}")
		return framework.Unless(out == "mesh", "%s %v", out, err)
	})
}

func TestInjectedPodsAreCreatedOnceAndThenLeftAlone(t *testing.T) {
	long(t)
	e := start(t)
	e.inject()
	history := e.Watch("etcd")
	before := e.plainEtcd()
	e.Edit("etcd", given.Label("x"), given.Memory("512Mi"))
	e.Settled("etcd")

	next, err := local.Audit(controller.Name)
	e.Must(err)
	e.Kubectl("annotate", "qs,pods", "--all", "poke=1")
	renewals := 0 // The leader renews its lease every second, which measures the time.
	e.Eventually("the lease has been renewed ten times", func() error {
		calls, err := next()
		e.Must(err)
		for _, call := range calls {
			resource := call.Object.Resource
			switch {
			case resource == "leases" && call.Verb == "update":
				renewals++
			case resource != "leases" && resource != "events" && call.Verb != "watch":
				t.Errorf("the controller called %s %s", call.Verb, call.RequestURI)
			}
		}
		return framework.Unless(renewals >= 10, "only %d times", renewals)
	})
	e.ExpectRestarted("etcd", before)
	if created := e.AwaitCreated(history, 3); len(created) != 3 || len(before["etcd-0"].Spec.Containers) != 2 {
		t.Errorf("created %v, with containers %v", created, before["etcd-0"].Spec.Containers)
	}
}
