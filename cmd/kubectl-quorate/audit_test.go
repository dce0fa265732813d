package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const (
	etcdSet = `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 3
  serviceName: db
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers:
      - name: main
        image: etcd:3
        readinessProbe: {httpGet: {path: /readyz, port: 2379}}
  volumeClaimTemplates:
  - metadata: {name: data}
`
	etcdBudget = `---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: db}
spec:
  minAvailable: 2
  selector: {matchLabels: {app: db}}
`
	etcdGuard = "---\n{apiVersion: quorate.dev/v1alpha1, kind: QuorumGuard, metadata: {name: db}}\n"
)

// placed is the pods of db on the given nodes, and those nodes, each a zone of its own.
func placed(nodes ...string) (text string) {
	for i, node := range nodes {
		text += fmt.Sprintf("---\n{apiVersion: v1, kind: Node, metadata: {name: %s, "+
			"labels: {topology.kubernetes.io/zone: zone-%[1]s}}}\n", node)
		text += fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: db-%d, labels: {app: db}}, spec: {nodeName: %s}, "+
			"status: {conditions: [{type: Ready, status: 'True'}]}}\n", i, node)
	}
	return text
}

func TestAuditOfFiles(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	const web = "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {metadata: {labels: {app: db}}}}}\n"
	sound := etcdSet + etcdBudget
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sound) }
	tooLarge := with("replicas: 3", "replicas: 20000", "name: db", "name: big", "app: db", "app: big")
	for name, test := range map[string]struct {
		flags, stdin string
		code         int
		says         []string
	}{
		"no budget": {"", etcdSet, 1,
			[]string{"high   default/db", "NoBudget", "statefulset/db --profile etcd -n default", "was not checked"}},
		"sound":               {"", sound, 0, []string{"RolloutIgnoresBudget  medium"}},
		"guarded":             {"-o json", etcdSet + etcdGuard, 0, []string{`"findings": []`, `"system": "etcd"`}},
		"unknown":             {"", with("etcd:3", "shop"), 0, []string{"unknown", "Not recognised: 1"}},
		"a namespace":         {"-n prod -o yaml", sound, 0, []string{"namespace: prod"}},
		"named on one object": {"", with("Set\nmetadata: {", "Set\nmetadata: {namespace: prod, "), 0, []string{"prod/db"}},
		"another namespace": {"-n test", with("Set\nmetadata: {", "Set\nmetadata: {namespace: prod, "), 1,
			[]string{"NoBudget"}},
		"the later counts":    {"", sound + strings.Replace(etcdBudget, "2", "3", 1), 1, []string{"BudgetBlocksDrains"}},
		"a Deployment's pods": {"", sound + web, 1, []string{"BudgetTooLoose"}},
		"an old empty one": {"", with("policy/v1", "policy/v1beta1", "{matchLabels: {app: db}}", "{}"), 1,
			[]string{"NoBudget", "write policy/v1"}},
		"an unknown field": {"", with("serviceName", "serviceNaem"), 0,
			[]string{"spec.serviceNaem: unknown field", "default/db"}},
		"a wrong type": {"", with("replicas: 3", "replicas: x", "name: db", "name: bad") + "---\n" + sound, 2,
			[]string{"spec.replicas", "not checked", "RolloutIgnores"}},
		"too many": {"", with("replicas: 3", "replicas: 2000000000"), 2, []string{"only 0 to 10000"}},
		"a bad budget": {"", with("minAvailable: 2", "minAvailable: '2'"), 2,
			[]string{"without quotes", "budgets were not checked", "0 high"}},
		"an escape":          {"", with("{name: db}", `{name: "\e[2J"}`), 0, []string{"^[[2J"}},
		"no StatefulSet":     {"-o json", etcdBudget, 0, []string{"[]"}},
		"nothing":            {"", "", 2, []string{"no Kubernetes object"}},
		"broken YAML":        {"", "a: [", 2, []string{"document 1"}},
		"a drain of nothing": {"--drain a", sound, 2, []string{"no Nodes and no running Pods", "leave out -f"}},
		"a drain":            {"--drain node/a", sound + placed("a", "b", "c"), 0, []string{"Fine", "touches 1 of 1"}},
		"one is not checked": {"--drain node/a", tooLarge + "---\n" + sound + placed("a", "b", "c"), 2,
			[]string{"touches 1 of 2"}},
		"a drain, unguarded": {"--drain a -o json", etcdSet + placed("a", "b", "c"), 0,
			[]string{`"outcome": "Fine"`, "NoBudget"}},
		"a zone": {"--lose-zone zone-a", sound + placed("a", "a", "c"), 1,
			[]string{"LosesQuorum", "1 would lose quorum"}},
		"pods but no nodes": {"--drain a", sound + strings.ReplaceAll(placed("a"), "kind: Node", "kind: Other"), 2,
			[]string{"hold no Nodes"}},
		"no such node": {"--drain x", sound + placed("a", "b"), 2, []string{`no node "x"; the nodes are a and b`}},
		"no such zone": {"--lose-zone x", sound + placed("a"), 2, []string{"the zones are zone-a"}},
		"no name":      {"--drain=", sound, 2, []string{"needs the name"}},
		"both":         {"--drain a --lose-zone b", sound, 2, []string{"only one"}},
	} {
		t.Run(name, func(t *testing.T) {
			out, errOut, code := execute(t, "audit -f - "+test.flags, test.stdin, "")
			for _, want := range test.says {
				if code != test.code || !strings.Contains(out+errOut, want) || strings.Contains(out+errOut, "\x1b") {
					t.Fatalf("want code %d and %q, got %d:\n%s%s", test.code, want, code, out, errOut)
				}
			}
			if strings.Contains(test.flags, "json") && !json.Valid([]byte(out)) {
				t.Errorf("this is not JSON: %s", out)
			}
		})
	}
}

func TestAuditManualHasEveryCode(t *testing.T) {
	for _, source := range texts(t, "cmd/kubectl-quorate/internal/audit/audit.go") {
		for _, page := range texts(t, "docs/audit.md") {
			for _, code := range captures(`\{"(\w+)", \w+\},`, source) {
				if !strings.Contains(page, "| `"+code+"` |") {
					t.Errorf("%s is missing", code)
				}
			}
		}
	}
}

// FuzzAudit looks only for a panic or a hang.
func FuzzAudit(f *testing.F) {
	f.Add(etcdSet + etcdBudget + placed("a", "a", "c"))
	f.Add(etcdSet + etcdGuard)
	f.Fuzz(func(t *testing.T, text string) {
		for _, flags := range []string{"", "--drain a", "--lose-zone zone-a"} {
			execute(t, "audit -f - "+flags, text, "")
		}
	})
}

// BenchmarkAuditOfACluster runs the whole command on 2,000 StatefulSets, 6,000 pods
// and 2,000 budgets in one namespace, which a stand-in for the API server hands out in pages.
func BenchmarkAuditOfACluster(b *testing.B) {
	b.Setenv("KUBECONFIG", filepath.Join(b.TempDir(), "none"))
	items := map[string][]string{}
	for i := range 2000 {
		text := etcdSet + etcdBudget + placed("a", "b", "c")
		text = strings.NewReplacer("db", fmt.Sprint("db", i), "metadata: {", "metadata: {namespace: ns, ").Replace(text)
		for j, document := range strings.Split(text, "---\n") {
			resource := []string{"statefulsets", "poddisruptionbudgets", "nodes", "pods", "nodes", "pods", "nodes", "pods"}[j]
			item, _ := yaml.YAMLToJSON([]byte(document))
			if i == 0 || resource != "nodes" {
				items[resource] = append(items[resource], string(item))
			}
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.Atoi(r.FormValue("continue"))
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		page := items[path.Base(r.URL.Path)][from:]
		next := ""
		if len(page) > limit {
			page = page[:limit]
			next = strconv.Itoa(from + limit)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"metadata":{"continue":%q},"items":[%s]}`, next, strings.Join(page, ","))
	}))
	defer server.Close()
	for b.Loop() {
		out, errOut, _ := execute(b, "audit -A --server "+server.URL, "", "")
		if !strings.Contains(out, "0 high, 2000 medium") {
			b.Fatal(out[:min(len(out), 500)], errOut)
		}
	}
}

func TestOnlyASentinelPromotesAReplica(t *testing.T) {
	const finding = "NoFailover"
	cache := members{name: "sentinel-cache", image: "redis", labels: "release: sentinel"}.String()
	expectOutcomes(t, map[string]commandCase{
		"a release of that name": {line: auditStdin, stdin: cache, code: 1, says: []string{finding}},
		"Sentinels in an image that is not known": {line: auditStdin,
			stdin: cache + members{name: "sentinels", image: "own"}.String(), code: 1, saysNot: []string{finding}},
	})
}

func TestAuditLeavesAGuardsOwnBudgetToTheGuard(t *testing.T) {
	const inCluster = "env: [{name: ETCD_INITIAL_CLUSTER, value: 'a=a,b=b'}]"
	guard := func(name, statefulSets string) string {
		return replaced(etcdGuard, "{name: db}", "{name: "+name+"}, spec: {statefulSets: ["+statefulSets+"]}")
	}
	budget := func(name string) string { return replaced(etcdBudget, "name: db", "name: "+name, "app: db", "set: a") }
	manifests := members{name: "other", image: "shop"}.String() + budget("one") + budget("two") + guard("b", "b") +
		guard("c", "c, other")
	for _, name := range []string{"a", "b", "c"} {
		manifests += members{name: name, image: "etcd", replicas: 1, container: inCluster}.String()
	}
	expectOutcomes(t, map[string]commandCase{"two guards, and two budgets": {line: auditStdin, stdin: manifests, code: 1,
		says: []string{"SeveralBudgets", "delete poddisruptionbudget one"}, saysNot: []string{"poddisruptionbudget c"}}})
}
