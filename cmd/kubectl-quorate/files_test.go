package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const (
	auditStdin = "audit -f -"
	service    = "apiVersion: v1\nkind: Service\nmetadata: {name: db}\n"
)

// inDirectory runs the rest of a test in a new directory that has the given files, with no kubeconfig.
func inDirectory(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("KUBECONFIG", "none")
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func etcdWith(pairs ...string) string { return replaced(etcdSet, pairs...) }

func inJSON(text string) string {
	data, _ := yaml.YAMLToJSON([]byte(text))
	return string(data)
}

func TestNoObjectIsLostInAFile(t *testing.T) {
	inDirectory(t, nil)
	refused := func(text string, says ...string) commandCase {
		return commandCase{line: auditStdin, stdin: text, code: 2, says: says}
	}
	expectOutcomes(t, map[string]commandCase{
		"a key with two values": refused(etcdWith("  replicas: 3\n", "  replicas: 3\n  replicas: 1\n"),
			`line 6: mapping key "replicas"`),
		"in JSON": refused(strings.Replace(inJSON(etcdSet), `"replicas":3`, `"replicas":3,"replicas":1`, 1),
			"spec.replicas"),
		"in a budget": refused(etcdSet+etcdBudget+"  minAvailable: 1\n", `"minAvailable" already defined`),
		"a key with one value": {line: auditStdin, stdin: etcdWith("  replicas: 3\n", "  replicas: 3\n  replicas: 3\n"),
			code: 1, says: []string{"Warning", `"replicas" already defined`, "NoBudget"}},
		"no separator": refused(etcdSet+service, "line 21", "put a line with ---"),
		"no separator, for all": {line: "validate -f -", stdin: set + "---\n" + set + service, code: 2,
			says: []string{"---"}},
		"only an end marker": refused(service+"...\n"+etcdSet, "near line 3", "---"),
		"YAML after JSON":    refused(inJSON(service)+"\n"+etcdSet, "---"),
		"JSON cut short":     refused(inJSON(service)+"\n"+inJSON(etcdSet)[:90], "unexpected end"),
		"an array":           refused("["+inJSON(etcdSet)+"]", "array of objects"),
		"a template":         refused(etcdWith("replicas: 3", "replicas: {{ .Values.size }}"), "line 5 is a template's"),
		"a merge conflict": refused(etcdWith("  replicas: 3\n", "<<<<<<< HEAD\n  replicas: 3\n=======\n>>>>>>> b\n"),
			"merge conflict"),
		"the rest is judged": refused("a: [\n---\n"+etcdSet, "document 1", "NoBudget"),
		"joined with their marks": {line: auditStdin, stdin: "\ufeff" + service + "\ufeff---\n" + etcdSet, code: 1,
			says: []string{"NoBudget"}},
		"a password is not quoted": {line: auditStdin, stdin: "password: hunter2\n", code: 2, says: []string{`"password:"`},
			saysNot: []string{"hunter2"}},
		"a chart that Flux installs": {line: auditStdin, says: []string{"HelmRelease db would install"},
			stdin: "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: db}}"},
	})
}

func TestHelmsOwnLinesArePassedOver(t *testing.T) {
	inDirectory(t, nil)
	const pulled = "Pulled: registry.example.com/charts/db:1.0.0\nDigest: sha256:0a\n"
	const source = "---\n# Source: db/templates/statefulset.yaml\n"
	const release = "NAME: db\nLAST DEPLOYED: Mon Jan  5 10:00:00 2026\nNAMESPACE: default\nSTATUS: pending-install\nREVISION: 1\n"
	want, _, _ := execute(t, auditStdin, etcdSet, "")
	for name, text := range map[string]string{
		"a pull":       pulled + source + etcdSet,
		"with CRLF":    strings.ReplaceAll(pulled+source+etcdSet, "\n", "\r\n"),
		"two charts":   pulled + source + etcdSet + pulled + source + service,
		"no separator": pulled + etcdSet,
		"before JSON":  "Warning: this is deprecated\n" + inJSON(etcdSet),
		"logs":         "WARNING: Kubernetes configuration file is group-readable.\ncoalesce.go:237: warning: skipped a: b\n" + etcdSet,
		"dependencies": "Saving 1 charts\nDownloading common from repo oci://example.com\nDeleting outdated charts\n" +
			source + etcdSet,
		"a dry run": release + "TEST SUITE: None\nHOOKS:\nMANIFEST:\n" + source + etcdSet +
			"\nNOTES:\nTo connect: run\n\n  kubectl: [\n",
		"with the values": release + "USER-SUPPLIED VALUES:\nkind: x\nspec: {}\n\nHOOKS:\nMANIFEST:\n" + source + etcdSet,
	} {
		out, errOut, code := execute(t, auditStdin, text, "")
		if out != want || code != 1 || strings.Count(errOut, "\n") != 1 {
			t.Errorf("%s gave %d:\n%s%s", name, code, out, errOut)
		}
	}
	expectOutcomes(t, map[string]commandCase{
		"convert": {line: "convert", stdin: pulled + source + statefulSet, says: []string{"kind: QuorumSet"},
			saysNot: []string{"Pulled"}},
		"an error": {line: auditStdin, stdin: "Error: chart requires kubeVersion: >=1.99\n", code: 2,
			says: []string{"Error: chart requires kubeVersion"}},
		"other text": {line: auditStdin, stdin: "Rendering the chart\n" + source + etcdSet, code: 2,
			says: []string{`"Rendering the chart"`, "NoBudget"}},
		"a prompt": {line: auditStdin, stdin: "$ helm template db .\n" + etcdSet, code: 2,
			says: []string{`"$ helm template db ."`}},
	})
}

func TestTypedLists(t *testing.T) {
	inDirectory(t, nil)
	list := func(kind, object string) string {
		_, fields, _ := strings.Cut(object, "\nmetadata:")
		indented := strings.ReplaceAll(fields, "\n", "\n  ")
		return "apiVersion: apps/v1\nkind: " + kind + "\nitems:\n- metadata:" + indented + "\n"
	}
	converted, _, _ := execute(t, "convert", list("StatefulSetList", statefulSet), "")
	expectOutcomes(t, map[string]commandCase{
		"YAML": {line: auditStdin, stdin: list("StatefulSetList", etcdSet), code: 1, says: []string{"NoBudget"}},
		"JSON": {line: auditStdin, stdin: inJSON(list("StatefulSetList", etcdSet)), code: 1,
			says: []string{"NoBudget"}},
		"in capitals": {line: auditStdin, stdin: `{"apiVersion":"v1","kind":"LIST","items":[` + inJSON(etcdSet) + "]}",
			code: 1},
		"a plain List": {line: auditStdin, stdin: list("List", etcdSet), code: 2, says: []string{"items[0]"}},
		"with no items": {line: auditStdin,
			stdin: etcdSet + "---\n{apiVersion: apps/v1, kind: StatefulSetList, items: null}", code: 1,
			saysNot: []string{"passed over"}},
		"converted": {line: "validate -f -", stdin: converted, says: []string{"(QuorumSet db) is valid"}},
	})
}

func TestExportWithNoBudgets(t *testing.T) {
	inDirectory(t, nil)
	exported := etcdWith("metadata: {name: db}", "metadata: {name: db, resourceVersion: '7'}")
	const note = "live objects from a cluster, and no PodDisruptionBudget"
	expectOutcomes(t, map[string]commandCase{
		"alone":   {line: auditStdin, stdin: exported, says: []string{note}, saysNot: []string{"NoBudget"}},
		"a drain": {line: auditStdin + " --drain a", stdin: exported + placed("a", "b", "c"), code: 2, says: []string{note}},
		"with another's budget": {line: auditStdin, stdin: exported + strings.ReplaceAll(etcdBudget, "db", "kv"), code: 1,
			says: []string{"NoBudget"}, saysNot: []string{note}},
		"beside a manifest": {line: auditStdin, stdin: exported + "---\n" + etcdWith("db", "kv"), code: 1,
			says: []string{note, "kv  NoBudget"}, saysNot: []string{"db  NoBudget"}},
	})
}

func TestDirectories(t *testing.T) {
	inDirectory(t, map[string]string{
		"deep/namespace.yaml":            "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}",
		"deep/a/b/ETCD.YML":              etcdSet,
		"deep/a/._ETCD.YML":              "\x00\x05kind:",
		"deep/.git/x.yaml":               "kind: [",
		"mixed/etcd.yaml":                etcdSet,
		"mixed/set.yaml":                 edited("db", "own"),
		"mixed/values.yaml":              "kind: StatefulSet\nextra:\n- {apiVersion: v1, kind: Secret}\n",
		"mixed/tsconfig.json":            "{ // A comment.\n",
		"mixed/patch.json":               `[{"op": "remove", "path": "/spec"}]`,
		"mixed/export.yaml":              "",
		"mixed/chart/files/service.yaml": "kind: {{ .Values.kind }}\n",
		"mixed/old.yaml.txt":             etcdSet,
		"mixed/.hidden/pdb.yaml":         etcdBudget,
		"mixed/chart/Chart.yaml":         "apiVersion: v2\nname: db\n",
		"mixed/chart/templates/pdb.yaml": "kind: {{ .Values.kind }}\n",
		"broken/etcd.yaml":               etcdSet,
		"broken/other.yaml":              "kind: StatefulSet\nmetadata: {name: other}\n",
		"broken/set.yaml":                set,
		"linked/README.md":               "",
	})
	for link, target := range map[string]string{"linked/deep": "../deep", "linked/again": "../deep", "deep/a/up": ".."} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	expectOutcomes(t, map[string]commandCase{
		"subdirectories": {line: "audit -f deep", code: 1, says: []string{"NoBudget"}, saysNot: []string{"left out"}},
		"as in kubectl":  {line: "audit -Rf deep", code: 1, says: []string{"NoBudget"}},
		"links":          {line: "audit -f linked -f deep", code: 1, says: []string{"1 high"}, saysNot: []string{"several"}},
		"other files": {line: "audit -f mixed", code: 1, says: []string{
			"NoBudget", "mixed/patch.json, mixed/tsconfig.json, mixed/values.yaml: it holds no Kubernetes object",
			"mixed/export.yaml: it is empty",
			"mixed/old.yaml.txt: its name", "mixed/.hidden: such a directory", "mixed/chart: it is a Helm chart",
		}},
		"other files, for all": {line: "validate -f mixed", says: []string{"own) is valid", "mixed/values.yaml"}},
		"only a chart":         {line: "audit -f mixed/chart", code: 2, says: []string{"helm template"}},
		"values by name": {line: "audit -f mixed/values.yaml -f deep", code: 2,
			says: []string{"values.yaml", "NoBudget"}},
		"a broken object": {line: "audit -f broken", code: 2,
			says: []string{"broken/other.yaml", "apiVersion", "NoBudget"}},
		"broken, for all": {line: "validate -f broken", code: 2, says: []string{"broken/other.yaml"},
			saysNot: []string{"is valid"}},
	})
}

func TestEachDefinitionOfAStatefulSetIsJudged(t *testing.T) {
	lone := etcdWith("replicas: 3", "replicas: 1")
	inDirectory(t, map[string]string{
		"files/prod.yaml":          etcdSet,
		"files/staging.yaml":       lone,
		"folders/prod/db.yaml":     etcdSet,
		"folders/staging/db.yaml":  etcdSet,
		"folders/staging/pdb.yaml": etcdBudget,
		"shared/prod.yaml":         etcdSet,
		"shared/staging.yaml":      etcdWith("etcd:3", "etcd:4"),
		"shared/pdb.yaml":          etcdBudget,
	})
	expectOutcomes(t, map[string]commandCase{
		"one file": {line: auditStdin, stdin: etcdSet + "---\n" + lone, code: 1,
			says: []string{"document 2 (StatefulSet db) is defined twice", "db (standard input, document 1)  NoBudget"}},
		"two files": {line: "audit -f files -o json", code: 1,
			says: []string{`"source": "files/prod.yaml, document 1"`, "NoBudget"}},
		"two folders": {line: "audit -f folders", code: 1, says: []string{"prod/db.yaml, document 1)  NoBudget"},
			saysNot: []string{"staging/db.yaml, document 1)  NoBudget"}},
		"a shared budget": {line: "audit -f shared", says: []string{"0 high, 1 medium"}},
		"two budgets": {line: auditStdin, stdin: etcdSet + strings.Replace(etcdBudget, "2", "1", 1) + etcdBudget,
			says: []string{"(PodDisruptionBudget db) is defined twice"}},
		"too many": {line: auditStdin, stdin: strings.Repeat("---\n"+etcdSet, 101), code: 2,
			says: []string{"more than 100 times"}},
		"a plan starts from the later": {line: "plan -f - --from OLD", stdin: set,
			old: edited("db:1", "db:0") + "---\n" + set, says: []string{"defined twice", "members affected: 0"}},
	})
}

func TestKustomizations(t *testing.T) {
	const grow = "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 3}}\n"
	inDirectory(t, map[string]string{
		"app/base/kustomization.yaml":      "resources: [db.yaml]\n",
		"app/base/db.yaml":                 etcdWith("replicas: 3", "replicas: 1"),
		"app/base/pdb.yaml":                etcdBudget,
		"app/dev/kustomization.yaml":       "resources: [../base]\n",
		"app/prod/kustomization.yml":       "resources: [../base]\npatches: [{path: grow.yaml}]\n",
		"app/prod/grow.yaml":               grow,
		"app/unused/kustomization.yaml":    "kind: Component\npatches: [{path: grow.yaml}]\n",
		"app/unused/grow.yaml":             grow,
		"prefixed/base/kustomization.yaml": "resources: [db.yaml]\n",
		"prefixed/base/db.yaml":            etcdSet + etcdBudget,
		"prefixed/a/kustomization.yaml":    "resources: [../base]\nnamePrefix: a-\n",
		"prefixed/b/kustomization.yaml":    "resources: [../base]\nnamePrefix: b-\n",
		"remote/kustomization.yaml":        "resources: ['http://127.0.0.1:1/db.yaml']\n",
		"chart/kustomization.yaml":         "helmCharts: [{name: db}]\n",
		"missing/kustomization.yaml":       "resources: [db.yaml]\n",
		"tagged/kustomization.yaml":        "resources: [set.yaml]\n",
		"tagged/set.yaml":                  set + "  version: ! x\n",
	})
	expectOutcomes(t, map[string]commandCase{
		"an overlay": {line: "audit -f app/prod", code: 1, says: []string{"NoBudget"}, saysNot: []string{"left out"}},
		"its file":   {line: "audit -f app/prod/kustomization.yml", code: 1, says: []string{"NoBudget"}},
		"a base": {line: "audit -f app/base",
			says: []string{"1 with none", "app/base/pdb.yaml: no kustomization lists it"}},
		"the whole tree": {line: "audit -f app", code: 1, saysNot: []string{"base/kustomization.yaml"},
			says: []string{
				"app/prod/kustomization.yml, document 1)  NoBudget", "1 high, 0 medium, 0 low, 1 with none", "it is a component",
			}},
		"prefixes": {line: "audit -f prefixed", says: []string{"default/a-db", "default/b-db"},
			saysNot: []string{"SeveralBudgets"}},
		"for all":     {line: "convert -f app/prod", says: []string{"kind: QuorumSet", "replicas: 3"}},
		"a download":  {line: "audit -f remote", code: 2, says: []string{"nothing is downloaded", "kubectl kustomize"}},
		"a chart":     {line: "audit -f chart", code: 2, says: []string{"--enable-helm"}},
		"no resource": {line: "audit -f missing", code: 2, says: []string{"missing/kustomization.yaml", "db.yaml"}},
		"a YAML tag":  {line: "validate -f tagged", code: 2, says: []string{"set.yaml", "in quotes"}},
	})
}

func TestWhatKubernetesWouldRefuse(t *testing.T) {
	inDirectory(t, nil)
	refused := func(text, field string) commandCase {
		return commandCase{line: auditStdin, stdin: text, code: 2, says: []string{field}}
	}
	const policy = "  podManagementPolicy: Parallel\n"
	with := func(line string) string { return etcdWith(policy, policy+"  "+line+"\n") + etcdBudget }
	expectOutcomes(t, map[string]commandCase{
		"rollingUpdate under OnDelete": refused(with("updateStrategy: {type: OnDelete, rollingUpdate: {}}"),
			"updateStrategy.rollingUpdate"),
		"null under OnDelete": {line: auditStdin,
			stdin: with("updateStrategy: {type: OnDelete, rollingUpdate: null}")},
		"a strategy's case": refused(with("updateStrategy: {type: onDelete}"), "spec.updateStrategy.type"),
		"a policy's case":   refused(etcdWith("Parallel", "parallel"), "spec.podManagementPolicy"),
		"retention": refused(with("persistentVolumeClaimRetentionPolicy: {whenScaled: delete}"),
			"whenScaled"),
		"another selector": refused(etcdWith("matchLabels: {app: db}", "matchLabels: {app: kv}"),
			"spec.selector"),
		"an old version":  refused(etcdWith("apps/v1", "apps/v1beta2"), "write apps/v1"),
		"a misspelt kind": refused(etcdWith("StatefulSet", "StatefullSet"), "no such kind"),
		"another group":   refused(etcdWith("apps/v1", "v1"), "no such kind"),
		"a custom resource": {line: auditStdin, stdin: etcdWith("apps/v1", "apps.kruise.io/v1beta1"),
			says: []string{"passed over"}},
		"over 100%":     refused(etcdSet+strings.Replace(etcdBudget, "2", "120%", 1), "percentage"),
		"a placeholder": {line: auditStdin, stdin: etcdWith("app: db", "app: '${NAME}'"), code: 1},
	})
}

func TestAKindInAnotherCaseIsNotPassedOver(t *testing.T) {
	const plan = "plan -f - --from OLD"
	old := charted + conf + etcdGuard
	expectOutcomes(t, map[string]commandCase{
		"a ConfigMap": {line: plan, old: old, stdin: replaced(old, "kind: ConfigMap", "kind: Configmap"), code: 2,
			says: []string{"write ConfigMap"}},
		"a StatefulSet": {line: plan, old: old, stdin: replaced(old, "kind: StatefulSet", "kind: statefulset"), code: 2,
			says: []string{"write StatefulSet"}},
		"a custom resource": {line: plan, old: old,
			stdin: old + "---\n{apiVersion: example.com/v1, kind: Configmap, metadata: {name: a}}"},
	})
}

func TestAuditNamesAnOpenShiftTemplate(t *testing.T) {
	template := "{apiVersion: template.openshift.io/v1, kind: Template, metadata: {name: db}, objects: [" +
		inJSON(etcdSet) + "]}"
	expectOutcomes(t, map[string]commandCase{
		"alone": {line: auditStdin, stdin: template, says: []string{"Template db would install"}},
	})
}

func TestAuditOfAnUnreachableCluster(t *testing.T) {
	inDirectory(t, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	gone := httptest.NewServer(http.NotFoundHandler())
	gone.Close()
	expectOutcomes(t, map[string]commandCase{
		"no answer":  {line: "audit --server " + gone.URL, code: 2, says: []string{"listing StatefulSets"}},
		"no right":   {line: "audit -A --server " + server.URL, code: 2, says: []string{"audit one namespace"}},
		"no context": {line: "audit --context absent --server " + gone.URL, code: 2, says: []string{"absent"}},
	})
}
