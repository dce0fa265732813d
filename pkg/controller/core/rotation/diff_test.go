package rotation_test

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/rotation"
)

// template reads YAML in which "main" stands for the first container.
func template(t *testing.T, text string) *corev1.PodTemplateSpec {
	t.Helper()
	var parsed struct {
		corev1.PodTemplateSpec `json:",inline"`
		Main                   corev1.Container `json:"main"`
	}
	parsed.Main = corev1.Container{Name: "main", Image: "db:1"}
	if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), &parsed); err != nil {
		t.Fatal(err)
	}
	parsed.Spec.Containers = append([]corev1.Container{parsed.Main}, parsed.Spec.Containers...)
	return &parsed.PodTemplateSpec
}

var tuned = &v1alpha1.QuorumSetSpec{
	Rotation: v1alpha1.RotationSpec{InPlaceImages: []string{"side"}, LiveAnnotations: []string{"example.com/"}},
}

func TestCompare(t *testing.T) {
	resources := func(text string) string { return "main: {resources: {" + text + "}}" }
	const readsLabel = `main: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a']"}}}]}`
	const readsCPU = `env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]`
	const restartsForCPU = `resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]`
	for _, test := range []struct{ name, from, to, want string }{
		{"spelt-out defaults", ``,
			`spec: {dnsPolicy: ClusterFirst, securityContext: {}, volumes: []}, main: {imagePullPolicy: IfNotPresent}`, ``},
		{"equal quantities", resources(`limits: {memory: 1Gi}`),
			resources(`limits: {memory: 1024Mi}, requests: {memory: 1Gi}`), ``},
		{"a grace period", ``, `spec: {terminationGracePeriodSeconds: 5}`, `spec.terminationGracePeriodSeconds Silent`},
		{"a node selector", ``, `spec: {nodeSelector: {a: b}}`, `spec.nodeSelector Silent`},
		{"a removed toleration", `spec: {tolerations: [{key: a}]}`, ``, `spec.tolerations Silent`},
		{"an added toleration", ``, `spec: {tolerations: [{key: a}]}`, `spec.tolerations InPlace`},
		{"labels", `metadata: {labels: {a: x, b: x}}`, `metadata: {labels: {b: z, c: x}}`,
			`metadata.labels[a] InPlace, metadata.labels[b] InPlace, metadata.labels[c] InPlace`},
		{"a label that an env var reads", readsLabel, readsLabel + `, metadata: {labels: {a: x}}`,
			`metadata.labels[a] Restart`},
		{"an injector's label", ``, `metadata: {labels: {sidecar.istio.io/inject: "true"}}`,
			`metadata.labels[sidecar.istio.io/inject] Restart`},
		{"a checksum", ``, `metadata: {annotations: {checksum/config: x}}`, `metadata.annotations[checksum/config] Restart`},
		{"live annotations", ``, `metadata: {annotations: {example.com/a: x, prometheus.io/port: "1"}}`,
			`metadata.annotations[example.com/a] InPlace, metadata.annotations[prometheus.io/port] InPlace`},
		{"an image", ``, `main: {image: "db:2"}`, `spec.containers[0].image Restart`},
		{"an image of inPlaceImages", `spec: {containers: [{name: side, image: "s:1"}]}`,
			`spec: {containers: [{name: side, image: "s:2"}]}`, `spec.containers[1].image InPlace`},
		{"a new container", ``, `spec: {containers: [{name: side}]}`, `spec.containers Restart`},
		{"an env value", `main: {env: [{name: A, value: a}]}`, `main: {env: [{name: A, value: b}]}`,
			`spec.containers[0].env[0].value Restart`},
		{"less CPU", resources(`requests: {cpu: 2}`), resources(`requests: {cpu: 1}`),
			`spec.containers[0].resources.requests[cpu] InPlace`},
		{"more memory", resources(`limits: {memory: 1Gi}`), resources(`limits: {memory: 2Gi}, requests: {memory: 1Gi}`),
			`spec.containers[0].resources.limits[memory] InPlace`},
		{"less memory", resources(`requests: {memory: 2Gi}`), resources(`requests: {memory: 1Gi}`),
			`spec.containers[0].resources.requests[memory] Restart`},
		{"a first memory limit", resources(`requests: {memory: 1Gi}`),
			resources(`limits: {memory: 2Gi}, requests: {memory: 1Gi}`), `spec.containers[0].resources.limits[memory] Restart`},
		{"a removed limit", resources(`limits: {cpu: 1}`), resources(`requests: {cpu: 1}`),
			`spec.containers[0].resources.limits[cpu] Restart`},
		{"a new QoS class", ``, resources(`requests: {cpu: 1}`), `spec.containers[0].resources.requests[cpu] Restart`},
		{"other resources", resources(`requests: {ephemeral-storage: 1Gi}`), resources(`requests: {ephemeral-storage: 2Gi}`),
			`spec.containers[0].resources.requests[ephemeral-storage] Restart`},
		{"a limit that an env var reads", `main: {resources: {limits: {cpu: 1}}, ` + readsCPU + `}`,
			`main: {resources: {limits: {cpu: 2}}, ` + readsCPU + `}`,
			`spec.containers[0].resources.limits[cpu] Restart, spec.containers[0].resources.requests[cpu] InPlace`},
		{"a resize that restarts the container", `main: {resources: {requests: {cpu: 1}}, ` + restartsForCPU + `}`,
			`main: {resources: {requests: {cpu: 2}}, ` + restartsForCPU + `}`,
			`spec.containers[0].resources.requests[cpu] Restart`},
	} {
		var got []string
		for _, c := range rotation.Compare(template(t, test.from), template(t, test.to), tuned).Changes {
			got = append(got, fmt.Sprint(strings.TrimPrefix(c.Path, "spec.template."), " ", c.Mode))
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%s: %v, want %s", test.name, got, test.want)
		}
	}
}

// leaves calls visit once for each scalar that a value can hold, after giving
// it a value of its own in an otherwise empty template.
func leaves(value reflect.Value, path string, visit func(path string)) {
	defer value.SetZero()
	switch leaf := value.Addr().Interface().(type) {
	case *resource.Quantity:
		*leaf = resource.MustParse("7")
	case *intstr.IntOrString:
		*leaf = intstr.FromInt32(7)
	default:
		if !setScalar(value) {
			leavesInside(value, path, visit)
			return
		}
	}
	visit(path)
}

// setScalar gives a string, a bool or an integer a value, and reports false for any other kind.
func setScalar(value reflect.Value) bool {
	switch {
	case value.Kind() == reflect.String:
		value.SetString("seven")
	case value.Kind() == reflect.Bool:
		value.SetBool(true)
	case value.CanInt():
		value.SetInt(7)
	default:
		return false
	}
	return true
}

func leavesInside(value reflect.Value, path string, visit func(string)) {
	switch value.Kind() {
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		leaves(value.Elem(), path, visit)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		leaves(value.Index(0), path+"[*]", visit)
	case reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
		item := reflect.New(value.Type().Elem()).Elem()
		leaves(item, path+"[*]", func(path string) {
			value.SetMapIndex(reflect.ValueOf("key").Convert(value.Type().Key()), item)
			visit(path)
		})
	case reflect.Struct:
		for i := range value.NumField() {
			name, _, _ := strings.Cut(value.Type().Field(i).Tag.Get("json"), ",")
			if value.Field(i).CanSet() && name != "metadata" {
				leaves(value.Field(i), strings.TrimSuffix(path+"."+name, "."), visit)
			}
		}
	default:
	}
}

func TestEveryFieldWithNoRuleIsARestart(t *testing.T) {
	// The member's identity replaces the first two, and the third is true by default.
	inert := []string{"spec.hostname", "spec.subdomain", "spec.enableServiceLinks"}
	var to corev1.PodTemplateSpec
	fields := 0
	used := map[string]bool{}
	leaves(reflect.ValueOf(&to.Spec).Elem(), "spec", func(path string) {
		fields++
		from := corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			Containers:     make([]corev1.Container, len(to.Spec.Containers)),
			InitContainers: make([]corev1.Container, len(to.Spec.InitContainers)),
		}}
		mode := rotation.Compare(&from, to.DeepCopy(), tuned).Mode()
		i := slices.IndexFunc(rotation.Rules, func(r rotation.Rule) bool {
			return path == r.Path || strings.HasPrefix(path, r.Path+".") || strings.HasPrefix(path, r.Path+"[")
		})
		if i >= 0 {
			used[rotation.Rules[i].Path] = true
		} else if mode != v1alpha1.ActionRestart && !slices.Contains(inert, path) {
			t.Errorf("%s has no rule, and is %s", path, mode)
		}
	})
	for _, rule := range rotation.Rules {
		if strings.HasPrefix(rule.Path, "spec.") && !used[rule.Path] {
			t.Errorf("the rule for %s matches no field", rule.Path)
		}
	}
	if fields < 500 {
		t.Errorf("walked only %d fields", fields)
	}
}

func TestManualListsEveryRule(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/rotation.md")
	if err != nil {
		t.Fatal(err)
	}
	var documented, coded []string
	tableRow := regexp.MustCompile("(?m)^\\| `([^`]+)` \\| (InPlace|Silent) \\|")
	for _, row := range tableRow.FindAllStringSubmatch(string(page), -1) {
		documented = append(documented, row[1]+" "+row[2])
	}
	for _, rule := range rotation.Rules {
		coded = append(coded, rule.Path+" "+string(rule.Mode))
	}
	if !slices.Equal(documented, coded) {
		t.Errorf("the manual has\n%q\nand the code\n%q", documented, coded)
	}
}
