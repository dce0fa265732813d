package minio

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

const template = `
metadata:
  annotations: {checksum/secrets: one, checksum/config: first}
spec:
  containers:
  - name: minio
    image: minio/minio:RELEASE.1
    command: [sh, -ce, "minio server http://s-{0...3}.s/data --address :9000"]
    env:
    - {name: TZ, value: UTC}
    - {name: MINIO_BROWSER, value: "off"}
    - {name: MINIO_OPERATOR_VERSION, value: v5}
    - {name: MINIO_ROOT_PASSWORD, valueFrom: {secretKeyRef: {name: root, key: password}}}
    envFrom:
    - {configMapRef: {name: settings}}
    - {prefix: APP_, secretRef: {name: other}}
  - name: sidecar
    image: sidecar:1
`

func parsed(t *testing.T, text string) *corev1.PodTemplateSpec {
	t.Helper()
	spec := &corev1.PodTemplateSpec{}
	if err := yaml.UnmarshalStrict([]byte(text), spec); err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestMismatch(t *testing.T) {
	for _, test := range []struct{ from, to, want string }{
		{"RELEASE.1", "RELEASE.2", "the image"},
		{"minio/minio:", "minio/other:", "the image"},
		{"minio/minio:", "mirror.example/minio:", ""},
		{"RELEASE.1", "RELEASE.1@sha256:1", ""},
		{"sidecar:1", "sidecar:2", ""},
		{"/data ", "/data http://t-{0...3}.t/data ", "the list of servers"},
		{"--address", "--json --address", ""},
		{"UTC", "CET", ""},
		{"v5", "v6", ""},
		{`"off"`, `"on"`, "the variable MINIO_BROWSER"},
		{"TZ, value: UTC", "MINIO_REGION", "the variable MINIO_REGION"},
		{"key: password", "key: next", "the variable MINIO_ROOT_PASSWORD"},
		{"key: password", "key: password, optional: false", ""},
		{"- {configMapRef: {name: settings}}", "", "the variables from ConfigMap settings"},
		{"name: other", "name: another", ""},
		{"APP_", "MINIO_API_", "the variables from Secret other"},
		{"one", "two", "the Secret behind the annotation checksum/secrets"},
		{"first", "second", ""},
	} {
		before := parsed(t, template)
		after := parsed(t, strings.Replace(template, test.from, test.to, 1))
		got := mismatch(before, after)
		back := mismatch(after, before)
		if got != test.want || back != test.want {
			t.Errorf("from %s to %s: got %q, and back %q, want %q", test.from, test.to, got, back, test.want)
		}
	}
}

func TestImagesThatMayHaveAnotherBinary(t *testing.T) {
	for _, pair := range [][2]string{
		{"a/minio", "b/minio"}, {"a/minio:latest", "b/minio:latest"}, {"minio:1@sha256:1", "minio:1@sha256:2"},
	} {
		if sameImage(pair[0], pair[1]) {
			t.Errorf("%s is taken for %s", pair[0], pair[1])
		}
	}
}
