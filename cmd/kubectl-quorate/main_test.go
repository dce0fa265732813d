package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"
)

const set = `apiVersion: quorate.dev/v1alpha1
kind: QuorumSet
metadata:
  name: db
spec:
  replicas: 3
  serviceName: db
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers:
      - name: main
        image: db:1
        readinessProbe: {tcpSocket: {port: 80}}
        resources: {limits: {memory: 1Gi}}
`

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(set) }

var statefulSet = edited("quorate.dev/v1alpha1", "apps/v1", "QuorumSet", "StatefulSet")

// execute runs a command line, in which OLD stands for a file with the given text.
func execute(t testing.TB, line, stdin, old string) (out, errOut string, code int) {
	t.Helper()
	if old != "" {
		path := filepath.Join(t.TempDir(), "old.yaml")
		if err := os.WriteFile(path, []byte(old), 0o600); err != nil {
			t.Fatal(err)
		}
		line = strings.Replace(line, "OLD", path, 1)
	}
	var stdout, stderr strings.Builder
	code = run(t.Context(), strings.Fields(line), genericiooptions.IOStreams{
		In:     strings.NewReader(stdin),
		Out:    &stdout,
		ErrOut: &stderr,
	})
	return stdout.String(), stderr.String(), code
}

func TestExitCodesAndMessages(t *testing.T) {
	for name, test := range map[string]struct {
		line, stdin, old string
		code             int
		says             []string
	}{
		"valid": {"validate -f -", set, "", 0, []string{"(QuorumSet db) is valid"}},
		"a warning": {"validate -f -", edited("replicas: 3", "replicas: 4"), "", 0,
			[]string{"warning: spec.replicas", "use 3 or 5"}},
		"all errors": {"validate -f -", edited("replicas: 3", "replicas: -1", "serviceName: db", "serviceName: DB"), "", 1,
			[]string{"spec.replicas", "spec.serviceName"}},
		"a misspelt field": {"validate -f -", set + "---\n" + edited("image:", "imgae:"), "", 1,
			[]string{"document 2 (QuorumSet db) is not valid", "spec.template.spec.containers[0].imgae: unknown field"}},
		"a field's case": {"validate -f -", edited("replicas", "Replicas"), "", 1,
			[]string{"spec.Replicas: unknown field"}},
		"a repeated field": {"validate -f -", set + "  replicas: 5\n", "", 1, []string{`"replicas" already defined`}},
		"wrong types": {"validate -f -", edited("1Gi", "lots", "replicas: 3", "replicas: three", "db:1", "1.5"), "", 1,
			[]string{`containers[0].resources.limits.memory: Invalid value: "lots"`, "spec.replicas: Invalid value",
				"image: Invalid value: 1.5: it must be a string"}},
		"a misspelt kind": {"validate -f -", edited("QuorumSet", "Quorumset"), "", 1, []string{"kind: QuorumSet"}},
		"a null spec": {"validate -f -", "apiVersion: quorate.dev/v1alpha1\nkind: QuorumSet\nspec:\n", "", 1,
			[]string{"spec.selector"}},
		"a transition": {"validate -f - --from OLD", edited("serviceName: db", "serviceName: other"), set, 1,
			[]string{"immutable"}},
		"a restart": {"validate -f - --from OLD -o json", edited("db:1", "db:2"), set, 0,
			[]string{`"errors": []`, "restarts db-0"}},
		"broken YAML": {"validate -f -", set + "---\na: b\n\tc: d\n", "", 2, []string{"document 2", "line 21"}},
		"no object":   {"validate -f -", "just: words\n", "", 2, []string{"needs an apiVersion and a kind"}},
		"no set":      {"validate -f -", statefulSet, "", 2, []string{"kubectl quorate convert"}},
		"no file":     {"validate -f absent.yaml", "", "", 2, []string{"absent.yaml"}},
		"no flag":     {"validate", "", "", 2, []string{"filename", "validate --help"}},
		"no command":  {"vlidate", "", "", 2, []string{"Did you mean"}},
		"no format":   {"plan -f - -o xml", set, "", 2, []string{"json or yaml"}},
		"a plan of a bad set": {"plan -f - --from OLD", edited("replicas: 3", "replicas: -1"), set, 1,
			[]string{"spec.replicas"}},
		"a plan from a bad set": {"plan -f - --from OLD", set, edited("containers", "contaners"), 2, []string{"contaners"}},
		"a plan of a new set": {"plan -f - --from OLD", set, edited("name: db", "name: other"), 0,
			[]string{"counts as new", "3.  db-2  Create"}},
		"a plan of an adoption": {"plan -f - --from OLD", set, statefulSet, 0, []string{"members affected: 0"}},
		"no such profile":       {"convert --profile etdc", statefulSet, "", 2, []string{"use one of arangodb-agent, "}},
		"a bad StatefulSet": {"convert", strings.Replace(statefulSet, "replicas", "replicsa", 1), "", 1,
			[]string{"document 1 (StatefulSet db): spec.replicsa"}},
		"the version": {"version -o yaml", "", "", 0, []string{"api: quorate.dev/v1alpha1"}},
	} {
		t.Run(name, func(t *testing.T) {
			out, errOut, code := execute(t, test.line, test.stdin, test.old)
			for _, want := range test.says {
				if code != test.code || !strings.Contains(out+errOut, want) {
					t.Fatalf("want code %d and %q, got %d:\n%s%s", test.code, want, code, out, errOut)
				}
			}
		})
	}
}

func TestPlanGivesTheSameForFilesAsPeopleSaveThem(t *testing.T) {
	const want = `{"name":"db","mode":"Restart","changes":[{"path":"spec.template.spec.containers[0].image","mode":"Restart"}],` +
		`"disruptionsAllowed":0,"members":[` +
		`{"name":"db-1","domain":"a","action":"Restart"},{"name":"db-0","domain":"b","action":"Restart"},` +
		`{"name":"db-2","domain":"c","action":"Remove"}]}`
	clean := edited("db:1", "db:2", "replicas: 3", "replicas: 2")
	asJSON, _ := yaml.YAMLToJSON([]byte(clean))
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	const other = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"db"}}`
	for name, text := range map[string]string{
		"clean":             clean,
		"CRLF":              strings.ReplaceAll("---\n"+clean+"---\n", "\n", "\r\n"),
		"a byte order mark": "\ufeff" + clean,
		"UTF-16":            wide,
		"JSON":              string(asJSON),
		"a run of JSON":     other + "\n" + string(asJSON),
		"a List":            `{"apiVersion":"v1","kind":"List","items":[` + other + "," + string(asJSON) + `]}`,
		"empty documents":   "# Nothing.\n---\n---\n" + other + "\n--- # The set.\n" + clean + "...\n",
		"null sections":     clean + "      volumes:\n  placement:\nstatus:\n",
		"anchors": strings.NewReplacer("matchLabels: {", "matchLabels: &l {", " labels: {app: db}",
			" labels: {<<: *l, app: db}").Replace(clean),
		"exported": strings.Replace(clean, "  name: db\n",
			"  name: db\n  uid: x\n  creationTimestamp: \"2026-01-01T00:00:00Z\"\n", 1) + "status: {replicas: 3}\n",
		"another quantity": strings.Replace(clean, "1Gi", "1024Mi", 1),
	} {
		out, errOut, _ := execute(t, "plan -f - --from OLD --domains a,b,c -o json", text, set)
		if got, _ := json.Marshal(json.RawMessage(out)); string(got) != want {
			t.Errorf("%s: got %s%s", name, got, errOut)
		}
	}
}

func FuzzOfflineCommands(f *testing.F) {
	f.Add(set, statefulSet)
	f.Add(edited("replicas: 3", "profile: scylla\n  placement: {domains: [{name: a}]}"), set)
	f.Add(edited("replicas: 3", "membership: {mode: Managed, etcd: {}}"),
		edited("- name: main", "- null\n      - name: main"))
	f.Fuzz(func(t *testing.T, text, old string) {
		_, _, valid := execute(t, "validate -f - --from OLD", text, old+"\n")
		if _, errOut, planned := execute(t, "plan -f - --from OLD", text, old+"\n"); planned != valid {
			t.Errorf("validate gave %d, and plan %d: %s", valid, planned, errOut)
		}
	})
}

func TestLoneCarriageReturnsHideNoDocument(t *testing.T) {
	text := strings.ReplaceAll("apiVersion: v1\nkind: Service\nmetadata: {name: db}\n---\n"+statefulSet, "\n", "\r")
	if out, errOut, code := execute(t, "audit -f -", text, ""); code != 2 || !strings.Contains(errOut, "carriage return") {
		t.Errorf("it ended with %d: %s%s", code, out, errOut)
	}
}

// commandCase is a command line as execute takes it, and what it should end with.
type commandCase struct {
	line, stdin, old string
	code             int
	says, saysNot    []string
}

func expectOutcomes(t *testing.T, cases map[string]commandCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			out, errOut, code := execute(t, c.line, c.stdin, c.old)
			said := out + errOut
			if code != c.code {
				t.Errorf("want code %d, got %d: %.2000s", c.code, code, said)
			}
			for _, want := range c.says {
				if !strings.Contains(said, want) {
					t.Errorf("want %q in: %.2000s", want, said)
				}
			}
			for _, unwanted := range c.saysNot {
				if strings.Contains(said, unwanted) {
					t.Errorf("want no %q in: %.2000s", unwanted, said)
				}
			}
		})
	}
}
