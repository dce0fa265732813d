package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// standIn serves objects in namespace default as an API server would, by their resource.
// It returns the flag that leads there.
// An entry such as "configmaps/conf" has the status with which a get of that object fails.
func standIn(t *testing.T, objects map[string][]string) string {
	t.Helper()
	inDirectory(t, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		stored := func(resource string) (items []string) {
			for _, object := range objects[resource] {
				items = append(items, strings.Replace(inJSON(object), `"metadata":{`, `"metadata":{"namespace":"default",`, 1))
			}
			return items
		}
		name := path.Base(r.URL.Path)
		resource := path.Base(path.Dir(r.URL.Path))
		if resource == "default" || !strings.Contains(r.URL.Path, "/namespaces/") {
			fmt.Fprintf(w, `{"items":[%s]}`, strings.Join(stored(name), ","))
			return
		}
		if status, err := strconv.Atoi(strings.Join(objects[resource+"/"+name], "")); err == nil {
			w.WriteHeader(status)
			return
		}
		for _, item := range stored(resource) {
			var object metav1.PartialObjectMetadata
			if json.Unmarshal([]byte(item), &object) == nil && object.Name == name {
				fmt.Fprint(w, item)
				return
			}
		}
		w.WriteHeader(http.StatusNotFound)
	}))
	t.Cleanup(server.Close)
	return " --server " + server.URL
}

func readyPods(labels string) (pods []string) {
	for i := range 3 {
		pods = append(pods,
			fmt.Sprintf(`{metadata: {name: db-%d, labels: {app: db, statefulset.kubernetes.io/pod-name: db-%[1]d, %s}},
  spec: {nodeName: n%[1]d, containers: [{name: main}]},
  status: {conditions: [{type: Ready, status: 'True'}], containerStatuses: [{name: main, ready: true, state: {running: {}}}]}}`, i, labels))
	}
	return pods
}

func TestAuditOfAClusterGoesByItsGuards(t *testing.T) {
	server := standIn(t, map[string][]string{
		"statefulsets":         {etcdSet},
		"poddisruptionbudgets": {etcdBudget},
		"pods":                 readyPods(""),
		"nodes":                {"metadata: {name: n0, labels: {topology.kubernetes.io/zone: a}}"},
		"quorumguards":         {"{metadata: {name: db}, status: {members: [{name: db-1, health: Unknown, message: is far behind}]}}"},
	})
	expectOutcomes(t, map[string]commandCase{
		"findings": {line: "audit" + server, says: []string{"MembersDown", "db-1 is far behind"}},
		"a zone":   {line: "audit --lose-zone a" + server, code: 1, says: []string{"LosesQuorum", "1 of 3 serving"}},
	})
}

func TestAuditOfAClusterNamesTheConfigurationThatItCannotRead(t *testing.T) {
	vault, _, _ := strings.Cut(members{image: "vault", noClaim: true}.configured("a.hcl", ""), "---\napiVersion: v1")
	const config = `{metadata: {name: config}, data: {a.hcl: 'storage "raft" {}'}}`
	for status, want := range map[string]commandCase{
		"none": {code: 1, says: []string{"NoPersistentData  high"}, saysNot: []string{"ConfigMap default/config"}},
		"403":  {code: 1, says: []string{"you may not get ConfigMap default/config"}},
		"500":  {code: 2, says: []string{"reading ConfigMap default/config"}},
		"404":  {code: 1, saysNot: []string{"ConfigMap default/config"}},
	} {
		objects := map[string][]string{"statefulsets": {vault}, "configmaps": {config}, "configmaps/config": {status}}
		want.line = "audit" + standIn(t, objects)
		expectOutcomes(t, map[string]commandCase{status: want})
	}
	nameless := standIn(t, map[string][]string{
		"statefulsets": {replaced(vault, "configMap: {name: config}", "configMap: {}")},
	})
	expectOutcomes(t, map[string]commandCase{
		"a volume that names none": {line: "audit" + nameless, code: 1, says: []string{"NoBudget"}},
	})
}

func TestAdoptStopsAtAGuardThatItCannotRead(t *testing.T) {
	server := standIn(t, map[string][]string{
		"statefulsets": {etcdSet},
		"quorumguards": {"{metadata: {name: db}, spec: {statefulSets: 5}}"},
	})
	expectOutcomes(t, map[string]commandCase{
		"a dry run": {line: "adopt db --dry-run" + server, code: 1, says: []string{"looking for a QuorumGuard"}},
	})
}

func TestPlanAgainstACluster(t *testing.T) {
	server := standIn(t, map[string][]string{
		"statefulsets": {replaced(charted, "{accessModes", "{volumeMode: Filesystem, accessModes") +
			"    status: {phase: Pending}\n"},
		"configmaps":   {"{metadata: {name: conf}, data: {db.conf: slow}}"},
		"pods":         readyPods("tier: data"),
		"quorumguards": {etcdGuard},
	})
	plan := "plan --checks=false -f -" + server
	expectOutcomes(t, map[string]commandCase{
		"no change": {line: plan, stdin: charted + conf, saysNot: []string{"Refused", "Silent"}},
		"a larger claim": {line: plan, stdin: replaced(charted, "1Gi", "2Gi"), code: 1,
			says: []string{`from "1Gi" to "2Gi"`}},
		"a ConfigMap": {line: plan, stdin: replaced(conf, "slow", "fast"),
			says: []string{"Silent  ConfigMap conf", "db-0, db-1 and db-2"}},
		"a policy that may be from another tool": {line: plan,
			stdin: replaced(charted, "  podManagementPolicy: Parallel\n", ""), says: []string{"write Parallel"}},
	})
}

func TestPlanWithAConfigMapThatItCannotRead(t *testing.T) {
	restartOn := replaced(etcdGuard, "}}", "}, spec: {rotation: {restartOn: {configMaps: [conf]}}}}")
	plan := func(guard, status string) string {
		objects := map[string][]string{"statefulsets": {charted}, "pods": readyPods("tier: data"), "quorumguards": {guard}}
		objects["configmaps/conf"] = []string{status}
		return "plan --checks=false -f -" + standIn(t, objects)
	}
	expectOutcomes(t, map[string]commandCase{
		"no right": {line: plan(etcdGuard, "403"), stdin: conf,
			says: []string{"whether it changes is not known"}},
		"no right, under restartOn": {line: plan(restartOn, "403"), stdin: conf, says: []string{"it is taken to change"}},
		"a failure": {line: plan(etcdGuard, "500"), stdin: conf, code: 1,
			saysNot: []string{"fields changed"}},
	})
}

func TestProbeSaysWhyItCannotReadAGuard(t *testing.T) {
	server := standIn(t, map[string][]string{"quorumguards": {"{metadata: {name: db}, spec: {statefulSets: 5}}"}})
	expectOutcomes(t, map[string]commandCase{
		"it is malformed": {line: "probe db" + server, code: 1, saysNot: []string{"there is no QuorumSet"}},
	})
}
