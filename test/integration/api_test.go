package integration

import (
	"fmt"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/given"
)

// exported has what a chart, or kubectl get -o yaml, puts in a StatefulSet.
const exported = `
apiVersion: quorate.dev/v1alpha1
kind: QuorumSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata:
      creationTimestamp: null
      labels: {app: db}
    spec:
      volumes:
      containers:
      - name: main
        image: db:1
        env: [{name: A, value: "1"}, {name: A, value: "2"}]
        ports: [{containerPort: %s}]
        resources: {requests: {cpu: %s}}
  volumeClaimTemplates:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data, creationTimestamp: null, labels: {tier: fast}}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    status: {phase: Pending}
`

func TestKubectlWorksOnASet(t *testing.T) {
	e := start(t)
	e.Apply(fmt.Sprintf(exported, "80", "0.5"))
	e.Kubectl("wait", "--for=condition=Ready", "qs/db", "--timeout=2m")
	e.Kubectl("scale", "qs/db", "--replicas=3")
	e.Settled("db")
	e.expectText(strings.Join(strings.Fields(e.Kubectl("get", "qs")), " "),
		"NAME DESIRED HEALTHY UPDATED SPARE LEADER STATUS", "db 3 3 3 1 Settled")
	e.expectText(e.Kubectl("get", "pvc", "-l", "tier=fast,app=db"), "data-db-2")
	e.expectText(e.Kubectl("get", "qs/db", "--subresource=scale", "-o", "yaml"), "selector: app=db")
	e.expectText(e.Kubectl("explain", "qs.spec.minReadySeconds"), "disruption budget")
}

// emptied has the nulls that a chart renders for the values that are left empty.
const emptied = `
apiVersion: %s
kind: %s
metadata: {name: db}
spec:
  replicas:
  updateStrategy: {type: RollingUpdate, rollingUpdate: }
  selector: {matchLabels: {app: db}, matchExpressions: }
  template:
    metadata:
      labels: {app: db, tier: }
      annotations:
    spec:
      affinity:
      priorityClassName:
      hostNetwork:
      tolerations:
      volumes: [{name: scratch, emptyDir: {sizeLimit: }}, {name: tls, secret: {secretName: tls, optional: true, items: }}]
      containers:
      - name: main
        image: db:1
        args: [a, null]
        env: [{name: A, value: }]
        ports: [{containerPort: 80, protocol: }]
        resources: {limits: , requests: {cpu: }}
        livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: Host, value: }]}}
        volumeMounts:
  volumeClaimTemplates:
`

func TestServerSideApplyTakesTheNullsThatAStatefulSetDoes(t *testing.T) {
	e := start(t)
	apply := func(manifest string, flags ...string) {
		t.Helper()
		_, err := e.TryKubectl(manifest, append([]string{"apply", "--server-side", "-f", "-"}, flags...)...)
		e.Must(err)
	}
	apply(fmt.Sprintf(emptied, "apps/v1", "StatefulSet"), "--dry-run=server")
	set := fmt.Sprintf(emptied, v1alpha1.SchemeGroupVersion, "QuorumSet") + "  rotation:\n"
	apply(set)
	e.Settled("db")
	before := e.Pods("db")
	edit := strings.NewReplacer("      affinity:\n", "", "        volumeMounts:\n", "", "replicas:", "replicas: 3")
	apply(edit.Replace(set))
	e.Settled("db")
	e.ExpectRestarted("db", before)
	apply("---\n{apiVersion: quorate.dev/v1alpha1, kind: QuorumGuard, metadata: {name: other}, spec: {statefulSets: , rotation: }}")
}

func TestValuesThatWouldBreakTheListOfAllSetsAreRefused(t *testing.T) {
	e := start(t)
	for _, values := range []struct{ port, cpu string }{
		{"99999999999", "1"},
		{"80", "lots"},
		{"80", `"1e99999999999"`},
		{"80", "true"},
		{"80", `"` + strings.Repeat("1", 99) + `"`},
		{"80", "[1]"},
		{"80", "{a: 1}"},
	} {
		if _, err := e.TryKubectl(fmt.Sprintf(exported, values.port, values.cpu), "apply", "-f", "-"); err == nil {
			t.Fatalf("port %s with cpu %s was accepted", values.port, values.cpu)
		}
	}
}

func TestInvalidSpecIsReportedAndMakesNothing(t *testing.T) {
	e := start(t)
	e.Create(given.Set("db", 3), func(set *v1alpha1.QuorumSet) { set.Spec.Selector.MatchLabels["app"] = "other" })
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonInvalidSpec),
		"spec.template.metadata.labels", "app=other")
	if pods := e.Pods("db"); len(pods) > 0 {
		t.Errorf("made %v", pods.Names())
	}
}
