package integration

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	certutil "k8s.io/client-go/util/cert"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/admission"
	"quorate.dev/quorate/pkg/tolerant"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

func (e *env) webhookServer() *httptest.Server {
	config := e.AsController()
	quorate, err := tolerant.NewClientset(config)
	e.Must(err)
	server := httptest.NewUnstartedServer(&admission.Webhook{Kube: kubernetes.NewForConfigOrDie(config), Quorate: quorate})
	e.T.Cleanup(server.Close)
	return server
}

func (e *env) awaitWebhook() {
	e.T.Helper()
	e.Eventually("the webhook is called", func() error {
		_, err := e.Sets.Create(e.T.Context(), given.Set("probe", 5000),
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return framework.Unless(strings.Contains(fmt.Sprint(err), "at most 1000 members"), "got %v", err)
	})
}

func (e *env) startWebhook() *httptest.Server {
	server := e.webhookServer()
	server.StartTLS()
	bundle, err := certutil.EncodeCertificates(server.Certificate())
	e.Must(err)
	e.RegisterWebhooks(e.Namespace+"-validate", admission.Path, bundle, server.URL)
	e.awaitWebhook()
	return server
}

func TestScyllaRulesThroughTheAPIServer(t *testing.T) {
	e := start(t)
	e.startWebhook()
	e.Create(given.Scylla())
	e.Settled("db")
	dryRun := []string{metav1.DryRunAll}
	for _, rule := range given.ScyllaRules {
		set := given.Scylla()
		set.Name = "new"
		var err error
		if rule.Change {
			set = e.Get("db")
			rule.Edit(set)
			_, err = e.Sets.Update(t.Context(), set, metav1.UpdateOptions{DryRun: dryRun})
		} else {
			rule.Edit(set)
			_, err = e.Sets.Create(t.Context(), set, metav1.CreateOptions{DryRun: dryRun})
		}
		if (err == nil) != (rule.Refusal == "") || !strings.Contains(fmt.Sprint(err), rule.Refusal) {
			t.Errorf("%s: got %v, want %q", rule.Name, err, rule.Refusal)
		}
	}
}

func TestWebhookWarns(t *testing.T) {
	e := start(t)
	e.startWebhook()
	before := e.running(3)
	patch := func(patch string) string {
		return e.Kubectl("patch", "qs/db", "--dry-run=server", "--type=json", "-p", patch)
	}
	e.expectText(patch(`[{"op":"add","path":"/spec/template/spec/containers/0/args","value":["x"]}]`),
		"restarts db-0, db-1 and db-2, because of spec.template.spec.containers[0].args", "no readiness probe and no driver")
	out := patch(`[{"op":"add","path":"/spec/template/metadata/labels/a","value":"b"}]`)
	if strings.Contains(out, "restarts") {
		t.Errorf("a label got: %s", out)
	}
	e.expectText(e.Kubectl("scale", "qs/db", "--dry-run=server", "--replicas=4"), "use 3 or 5")
	e.expectText(e.Kubectl("scale", "qs/db", "--dry-run=server", "--replicas=1"), "drains of its nodes are blocked",
		"member list is up to you")
	out, _ = e.TryKubectl("", "scale", "qs/db", "--replicas=1001")
	e.expectText(out, "at most 1000 members")
	e.expectText(fmt.Sprint(e.TryEdit("db", given.Storage("1Mi"))), "claims only grow")
	e.Kubectl("create", "pdb", "theirs", "--selector=app=db", "--max-unavailable=1")
	e.Eventually("a competing budget is warned about", func() error {
		out := e.Kubectl("scale", "qs/db", "--dry-run=server", "--replicas=5")
		return framework.Unless(strings.Contains(out, "PodDisruptionBudget theirs"), "kubectl said %s", out)
	})
	e.ExpectRestarted("db", before)
}

func TestBadSpecChangesNothingAndCanBeReverted(t *testing.T) {
	e := start(t)
	before := e.running(3)
	e.Edit("db", given.Env("1"), given.Replicas(1), func(set *v1alpha1.QuorumSet) { set.Spec.ServiceName = "other" })
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonInvalidSpec), "spec.serviceName",
		"last accepted spec")

	// A new controller has only what is stored.
	e.Stop()
	e.startController()
	e.DeletePods("db-1")
	e.AwaitReplaced("db", framework.Pods{"db-1": before["db-1"]})
	e.ExpectRestarted("db", before, "db-1")
	if pod := e.Pods("db")["db-1"]; pod.Spec.Subdomain != "db" || len(pod.Spec.Containers[0].Env) > 0 {
		t.Errorf("db-1 came back as %v", pod.Spec)
	}

	server := e.startWebhook()
	e.Edit("db", given.Replicas(3), func(set *v1alpha1.QuorumSet) { set.Spec.ServiceName = "db" })
	e.Settled("db")
	server.Close()
	e.Edit("db", given.Replicas(5))
	e.Settled("db")
}

func TestReplicasShareAndRenewTheirCertificate(t *testing.T) {
	e := start(t)
	installedWebhook.Lock()
	t.Cleanup(installedWebhook.Unlock)
	e.Kubectl("create", "secret", "generic", admission.Name)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	replicas := make([]*admission.Certificate, 2)
	for i := range replicas {
		replicas[i] = &admission.Certificate{
			Kube:      e.Kube,
			Namespace: e.Namespace,
			Hosts:     []string{"localhost"},
			Lifetime:  20 * time.Second,
		}
		running.Go(func() { _ = replicas[i].Run(t.Context()) }) // A failure shows as a missing certificate.
	}
	server := e.webhookServer()
	server.Listener = tls.NewListener(server.Listener, &tls.Config{
		GetCertificate: replicas[0].Get,
		MinVersion:     tls.VersionTLS12,
	})
	server.Config.SetKeepAlivesEnabled(false)
	server.Start()
	e.RegisterWebhooks(admission.Name, admission.Path, nil,
		strings.Replace(server.URL, "http://127.0.0.1", "https://localhost", 1))
	var last []byte
	for range 2 {
		e.Eventually("both serve a new certificate", func() error {
			a, errA := replicas[0].Get(nil)
			b, errB := replicas[1].Get(nil)
			if errA != nil || errB != nil || !bytes.Equal(a.Certificate[0], b.Certificate[0]) ||
				bytes.Equal(a.Certificate[0], last) {
				return fmt.Errorf("they do not: %v, %v", errA, errB) //nolint:errorlint // Either may be nil.
			}
			last = a.Certificate[0]
			return nil
		})
		e.awaitWebhook()
	}
}

func TestWebhookJudgesASizeByTheClaims(t *testing.T) {
	e := start(t)
	e.startWebhook()
	e.running(3, func(set *v1alpha1.QuorumSet) { set.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = new("fixed") })
	e.Edit("db", given.Storage("100Gi"))
	e.Settled("db")
	e.expectText(fmt.Sprint(e.TryEdit("db", given.Storage("1Mi"))), "use 1Gi or more")
	e.Edit("db", given.Storage("1Gi"))
	e.Settled("db")
}

func TestWebhookWarnsOfDataAndVotesThatAreAtStake(t *testing.T) {
	e := start(t)
	e.startWebhook()
	e.running(5, given.Profile("etcd"))
	e.expectText(e.Kubectl("scale", "qs/db", "--replicas=3", "--dry-run=server"), "db-3 and db-4; each still counts")

	e.CreateStatefulSet(given.StatefulSet("cache", 1, func(set *v1alpha1.QuorumSet) {
		set.Spec.VolumeClaimTemplates = nil
		set.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "data"}}
		set.Spec.Template.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	}))
	const guard = "---\n{apiVersion: quorate.dev/v1alpha1, kind: QuorumGuard, metadata: {name: cache}, spec: {profile: etcd}}"
	said, err := e.TryKubectl(guard, "apply", "-f", "-")
	e.Must(err)
	e.expectText(said, "in StatefulSet cache, the members keep their data in emptyDir data")
}
