package main

import (
	"strings"
	"testing"
)

func TestPlanOfDay2(t *testing.T) {
	rotation := func(text, fields string) string { return text + "  rotation: {" + fields + "}\n" }
	object := func(kind, fields string) string {
		return "---\n{apiVersion: v1, kind: " + kind + ", metadata: {name: tls}, " + fields + "}\n"
	}
	newImage := edited("db:1", "db:2")
	onSecret := rotation(set, "restartOn: {secrets: [tls]}")
	old := onSecret + object("Secret", "data: {key: MQ==}")
	guarded := statefulSet + "---\n{apiVersion: quorate.dev/v1alpha1, kind: QuorumGuard, " +
		"metadata: {name: db}, spec: {rotation: {restartOn: {configMaps: [tls]}}}}\n"
	stored := set + "  membership: {mode: Managed, etcd: {}}\n  volumeClaimTemplates: [{metadata: {name: data}, " +
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}]\n"
	for name, test := range map[string]struct {
		file, old string
		says      []string
	}{
		"a Secret alone": {object("Secret", "stringData: {key: '2'}"), old, []string{"members affected: 3", "3.  db-0"}},
		"the same data":  {onSecret + object("Secret", "stringData: {key: '1'}"), old, []string{"members affected: 0"}},
		"with a new image": {rotation(newImage, "restartOn: {secrets: [tls]}") + object("Secret", "data: {}"), old,
			[]string{"fields changed: 1; members affected: 3"}},
		"a new name": {onSecret + object("Secret", "data: {}"), set + object("Secret", "data: {key: MQ==}"),
			[]string{"members affected: 0"}},
		"a bad Secret": {object("Secret", "data: {key: hunter-2}"), old, []string{"no valid Secret"}},
		"a guard's ConfigMap": {object("ConfigMap", "data: {a: b}"), guarded + object("ConfigMap", "data: {}"),
			[]string{"members affected: 3"}},
		"a window": {rotation(newImage, "window: {schedule: 0 2 * * 6, duration: 1s}"), set,
			[]string{"members affected: 3", "Before db-2:  the window must be open"}},
		"a canary": {rotation(newImage, "pauseAfter: 1"), set,
			[]string{"3.  db-0", "Before db-1:  the rollout pauses until kubectl quorate resume db"}},
		"an order": {rotation(newImage, "after: [kv]"), set, []string{"3.  db-0", "Before db-2:  kv must have settled"}},
		"a circle": {rotation(newImage, "after: [kv]"),
			set + "---\n" + rotation(edited("name: db", "name: kv"), "after: [db]"),
			[]string{"It would not settle", "db after kv after db"}},
		"smaller claims": {rotation(strings.Replace(stored, "2Gi", "1Gi", 1), "storage: Replace"), stored,
			[]string{"3.  db-0  b  Replace"}},
		"a zone that's retired": {stored + "  placement: {rebalance: Auto, domains: [{name: a}, {name: b}]}\n", stored,
			[]string{"members affected: 1", "db-2  c → "}},
	} {
		t.Run(name, func(t *testing.T) {
			out, errOut, _ := execute(t, "plan -f - --from OLD --domains a,b,c", test.file, test.old)
			for _, want := range test.says {
				blocked := strings.Contains(out, "not settle")
				if !strings.Contains(out+errOut, want) || strings.Contains(errOut, "hunter") ||
					blocked != (name == "a circle") {
					t.Fatalf("want %q, got:\n%s%s", want, out, errOut)
				}
			}
		})
	}
}

// charted is a StatefulSet as a chart renders it, with a claim, a mounted ConfigMap, and a password from a Secret.
const charted = `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 3
  serviceName: db
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db, tier: data}}
    spec:
      containers:
      - name: main
        image: db:1
        env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: login, key: password}}}]
        volumeMounts: [{name: conf, mountPath: /conf}]
      volumes: [{name: conf, configMap: {name: conf}}]
  volumeClaimTemplates:
  - metadata: {name: data, labels: {chart: db-1}}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`

const (
	conf  = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {db.conf: slow}}\n"
	login = "---\n{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter1, spare: unused1}}\n"
)

func replaced(text string, pairs ...string) string {
	return strings.NewReplacer(pairs...).Replace(text)
}

func TestPlanShowsWhatKubernetesWillRefuse(t *testing.T) {
	const plan, claim = "plan -f - --from OLD", "spec.volumeClaimTemplates[0]."
	old := charted + etcdGuard
	refused := func(field string, pairs ...string) commandCase {
		return commandCase{line: plan, stdin: replaced(charted, pairs...), old: old, code: 1, saysNot: []string{"Restart"},
			says: []string{"fields changed: 1; members affected: 0", "Refused  StatefulSet db: " + field}}
	}
	accepted := func(says string, pairs ...string) commandCase {
		return commandCase{
			line:    plan,
			stdin:   replaced(charted, pairs...),
			old:     old,
			says:    []string{says},
			saysNot: []string{"Refused"},
		}
	}
	const modes, service = "{accessModes:", "  serviceName: db\n"
	frozen := replaced(conf, " data:", " immutable: true, data:")
	expectOutcomes(t, map[string]commandCase{
		"a larger claim":   refused(claim+"spec.resources.requests.storage", "1Gi", "2Gi"),
		"with a new image": refused(claim+"spec.resources.requests.storage", "1Gi", "2Gi", "db:1", "db:2"),
		"a storage class":  refused(claim+"spec.storageClassName", modes, "{storageClassName: fast, accessModes:"),
		"an access mode":   refused(claim+"spec.accessModes", "ReadWriteOnce", "ReadWriteOncePod"),
		"a claim's label":  refused(claim+"metadata.labels", "chart: db-1", "chart: db-2"),
		"a volume mode":    refused(claim+"spec", modes, "{volumeMode: Block, accessModes:"),
		"another claim":    refused("spec.volumeClaimTemplates", "Templates:\n", "Templates:\n  - metadata: {name: log}\n"),
		"the selector":     refused("spec.selector", "matchLabels: {", "matchLabels: {tier: data, "),
		"the Service":      refused("spec.serviceName", "serviceName: db", "serviceName: peers"),
		"the policy":       refused("spec.podManagementPolicy", "  podManagementPolicy: Parallel\n", ""),
		"a strategy": refused("spec.updateStrategy.rollingUpdate",
			service, service+"  updateStrategy: {type: OnDelete, rollingUpdate: {}}\n"),
		"the same size": accepted("fields changed: 0", "1Gi", "1073741824"),
		"a default":     accepted("fields changed: 0", modes, "{volumeMode: Filesystem, accessModes:"),
		"the history":   accepted("such as 1.31", service, service+"  revisionHistoryLimit: 2\n"),
		"as data": {line: plan + " -o json", stdin: replaced(charted, "1Gi", "2Gi"), old: old, code: 1,
			says: []string{`"mode": "Refused"`, `"refused": [`, `"blocked"`, `from \"1Gi\" to \"2Gi\"`}},
		"validate": {line: "validate -f - --from OLD", stdin: replaced(charted, "1Gi", "2Gi"), old: old, code: 1,
			says: []string{"immutable"}},
		"an immutable ConfigMap": {line: plan, stdin: replaced(frozen, "slow", "fast"), old: old + frozen, code: 1,
			says: []string{"Refused  ConfigMap conf: data"}},
		"a Secret's type": {line: plan, stdin: replaced(login, "stringData", "type: example.com/login, stringData"),
			old: old + login, code: 1, says: []string{"Refused  Secret login: type"}},
	})
}

func TestPlanShowsConfigurationThatNoMemberPicksUp(t *testing.T) {
	const plan, warning = "plan -f - --from OLD", "nothing restarts"
	old := charted + etcdGuard + conf + login
	faster := replaced(conf, "slow", "fast")
	ownSet := replaced(charted, "apps/v1", "quorate.dev/v1alpha1", "StatefulSet", "QuorumSet",
		"  podManagementPolicy: Parallel\n", "")
	shown := []string{
		"fields changed: 1; members affected: 0", "Silent  ConfigMap conf", "changes in db.conf", "db-0, db-1 and db-2",
	}
	restartOn := replaced(etcdGuard, "}}", "}, spec: {rotation: {restartOn: {configMaps: [conf]}}}}")
	expectOutcomes(t, map[string]commandCase{
		"in a chart":  {line: plan, stdin: charted + faster + login, old: old, says: shown},
		"alone":       {line: plan, stdin: faster, old: old, says: shown},
		"under a set": {line: plan, stdin: faster, old: ownSet + conf, says: shown},
		"a password": {line: plan, stdin: replaced(login, "hunter1", "hunter2"), old: old,
			says: []string{"Secret login changes in password"}, saysNot: []string{"hunter", "files"}},
		"a key that no pod gets": {line: plan, stdin: replaced(login, "unused1", "unused2"), old: old,
			saysNot: []string{warning}},
		"no change": {line: plan, stdin: charted + conf + login, old: old, says: []string{"fields changed: 0"}},
		"with a restart": {line: plan, stdin: replaced(charted, "db:1", "db:2") + faster, old: old,
			saysNot: []string{warning}},
		"with a change in place": {line: plan, stdin: replaced(charted, "tier: data", "tier: hot") + faster, old: old,
			says: []string{warning}},
		"with a new member": {line: plan, stdin: withReplicas(charted, 4) + faster, old: old,
			says: []string{"restarts db-0, db-1 and db-2 for it"}},
		"under restartOn": {line: plan, stdin: faster, old: charted + restartOn + conf, says: []string{"members affected: 3"},
			saysNot: []string{warning}},
	})
}
