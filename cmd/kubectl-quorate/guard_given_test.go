package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// members describes a StatefulSet. Each text is the inside of a mapping or a list, in YAML's flow style.
type members struct {
	name, image string
	// replicas is 3 if it is left out.
	replicas int
	// container has further fields of the server's, and pod those of the pod's spec.
	labels, annotations, container, sidecars, pod string
	noClaim                                       bool
}

func (m members) String() string {
	claims := "{metadata: {name: data}}"
	if m.noClaim {
		claims = ""
	}
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  serviceName: %[1]s
  podManagementPolicy: Parallel
  selector: {matchLabels: {set: %[1]s}}
  volumeClaimTemplates: [%[3]s]
  template:
    metadata: {labels: {set: %[1]s, %[4]s}, annotations: {%[5]s}}
    spec: {containers: [{name: main, image: %[6]q, %[7]s}, %[8]s], %[9]s}
`, cmp.Or(m.name, "db"), cmp.Or(m.replicas, 3), claims, m.labels, m.annotations, m.image, m.container, m.sidecars, m.pod)
}

// configured has the server mount a ConfigMap with one file, and the Secret certs at /certs.
func (m members) configured(file, text string) string {
	m.container += "volumeMounts: [{name: config, mountPath: /config}, {name: certs, mountPath: /certs}]"
	m.pod += "volumes: [{name: config, configMap: {name: config}}, {name: certs, secret: {secretName: certs}}]"
	return m.String() + holding("ConfigMap", "config", file, text)
}

// holding is a ConfigMap or a Secret with the given keys and values.
func holding(kind, name string, pairs ...string) string {
	data := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		data[pairs[i]] = pairs[i+1]
	}
	field := map[string]string{"ConfigMap": "data", "Secret": "stringData"}[kind]
	encoded, _ := json.Marshal(data)
	return fmt.Sprintf("---\napiVersion: v1\nkind: %s\nmetadata: {name: %s}\n%s: %s\n", kind, name, field, encoded)
}

func fromSecret(variable, secret, key string) string {
	return fmt.Sprintf("{name: %s, valueFrom: {secretKeyRef: {name: %s, key: %s}}}", variable, secret, key)
}

// setUpBy is a pod's field with one init container.
func setUpBy(image string, variables ...string) string {
	return fmt.Sprintf("initContainers: [{name: setup, image: %q, env: [%s]}]", image, strings.Join(variables, ", "))
}

// issued is a certificate for a name, and the CA that has signed it.
func issued(t *testing.T, name string) (certificate, ca string) {
	t.Helper()
	chain, _, err := cert.GenerateSelfSignedCertKey(name, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	const end = "-----END CERTIFICATE-----\n"
	parts := strings.SplitAfter(string(chain), end)
	return parts[0], parts[1]
}

// guardsFor runs guard --all on manifests. Standard output has to be the List alone.
func guardsFor(t *testing.T, manifests string) (guards []v1alpha1.QuorumGuard, said string) {
	t.Helper()
	out, said, code := execute(t, "guard --all -f - -n shop --dry-run -o json", manifests, "")
	var list v1alpha1.QuorumGuardList
	if err := json.Unmarshal([]byte(out), &list); err != nil || code != 0 || list.Kind != "List" {
		t.Fatalf("it ended with %d, %v: %s%s", code, err, out, said)
	}
	return list.Items, said
}

// expectSpec compares a spec with one in YAML's flow style, in which NAME/KEY after "from " is a key of a Secret.
func expectSpec(t *testing.T, got v1alpha1.QuorumGuardSpec, text string) {
	t.Helper()
	var want v1alpha1.QuorumGuardSpec
	text = secretKey.ReplaceAllString(text, "{secretKeyRef: {name: $1, key: $2}}")
	if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), &want); err != nil {
		t.Fatal(err)
	}
	gotText, _ := json.Marshal(got)
	wantText, _ := json.Marshal(want)
	if string(gotText) != string(wantText) {
		t.Errorf("got  %s\nwant %s", gotText, wantText)
	}
}

var secretKey = regexp.MustCompile(`from ([\w-]+)/([\w.-]+)`)
