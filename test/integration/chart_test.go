package integration

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/test/framework"
)

// objects holds manifests by kind, namespace and name.
type objects map[string]*unstructured.Unstructured

func (e *env) objectsIn(manifests string) objects {
	found := objects{}
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		object := &unstructured.Unstructured{}
		e.Must(yaml.Unmarshal([]byte(document), &object.Object))
		if object.Object != nil {
			found[object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName()] = object
		}
	}
	return found
}

func (h helm) template(values ...string) framework.Result {
	return h.try("template", "quorate", framework.Root("manifests", "chart"), "-n", framework.SystemNamespace,
		"--kube-version", "1.34.0", "--set", strings.Join(append(values, "replicas=2"), ","))
}

func TestChartEqualsThePlainManifests(t *testing.T) {
	withEachHelm(t, func(h helm) {
		rendered := h.template()
		got := h.objectsIn(rendered.Out)
		want := h.objectsIn(h.Read("manifests", "install.yaml") + "\n---\n" + h.Read("manifests", "crd.yaml"))
		maps.DeleteFunc(got, func(_ string, object *unstructured.Unstructured) bool {
			return object.GetAnnotations()["helm.sh/hook"] != ""
		})
		delete(want, "Namespace /"+framework.SystemNamespace)
		for _, object := range want {
			if object.GetKind() == "CustomResourceDefinition" {
				h.Must(unstructured.SetNestedField(object.Object, "keep", "metadata", "annotations", "helm.sh/resource-policy"))
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || len(got) < 15 {
			h.T.Errorf("%s\n%s", rendered.Err, diff)
		}
	})
}

func TestChartValues(t *testing.T) {
	withEachHelm(t, func(h helm) {
		rendered := h.template("watchNamespace=shop", "serviceMonitor.enabled=true", "alerts.enabled=true",
			"alerts.docsURL=https://example.com/docs/", "dashboard.enabled=true")
		h.Must(framework.Unless(rendered.Code == 0, "%s", rendered.Err))
		h.expectText(rendered.Out, "--namespace=shop", `kubernetes.io/metadata.name: "shop"`,
			"runbook_url: https://example.com/docs/runbook.md#", "{{ $labels.set", "kind: ServiceMonitor")
		got := h.objectsIn(rendered.Out)
		configMap := got["ConfigMap quorate-system/quorate-dashboard"]
		dashboard, _, _ := unstructured.NestedString(configMap.Object, "data", "quorate.json")
		if dashboard != h.Read("manifests", "monitoring", "dashboard.json") {
			h.T.Error("the dashboard is not the shipped one")
		}
		everywhere, err := yaml.Marshal(got["ClusterRole /quorate-controller"])
		h.Must(err)
		if strings.Contains(string(everywhere), "pods") || got["Role shop/quorate-sets"] == nil ||
			got["Role shop/quorate-drivers"] == nil || got["ClusterRole /quorate-drivers"] != nil {
			h.T.Errorf("for one namespace it has %v, and everywhere %s", slices.Sorted(maps.Keys(got)), everywhere)
		}

		hookEverywhere, err := yaml.Marshal(got["ClusterRole /quorate-clean-up"])
		h.Must(err)
		if strings.Contains(string(hookEverywhere), "pods") || got["Role shop/quorate-clean-up"] == nil {
			h.T.Errorf("for one namespace the clean-up has everywhere %s", hookEverywhere)
		}
		without := h.template("cleanUp.enabled=false")
		if without.Code != 0 || strings.Contains(without.Out, "helm.sh/hook") {
			h.T.Errorf("with no clean-up it has a hook, or fails: %s", without.Err)
		}

		least := h.template("webhook.enabled=false", "drivers.enabled=false", "crds.install=false",
			"priorityClass.create=false")
		for _, absent := range []string{
			"webhook-address", "kind: ValidatingWebhook", "pods/exec", "kind: CustomResource", "kind: PriorityClass",
		} {
			if strings.Contains(least.Out, absent) || least.Code != 0 {
				h.T.Errorf("with all switched off it has %s: %s", absent, least.Err)
			}
		}
		for _, bad := range []string{"replica=3", "webhook.enabled=yes", "watchNamespace=A B"} {
			if result := h.template(bad); result.Code == 0 || !strings.Contains(result.Err, "schema") {
				h.T.Errorf("%s gives %q", bad, result.Err)
			}
		}
	})
}
