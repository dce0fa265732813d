package main

import (
	"encoding/json"
	"strings"
	"testing"
)

const guard = "apiVersion: quorate.dev/v1alpha1\nkind: QuorumGuard\nmetadata: {name: db}\n"

func TestValidateChecksGuards(t *testing.T) {
	for spec, want := range map[string]string{
		"{}": "(QuorumGuard db) is valid",
		"{profile: vault, rotation: {inPlaceImages: [any]}, membership: {recipe: {port: 8300}}}": "is valid",
		"{statefulSets: [a, a]}":                          "spec.statefulSets[1]: Duplicate value",
		"{statefulSets: [statefulset/a]}":                 "spec.statefulSets[0]: Invalid value",
		"{statefulSet: [a]}":                              "spec.statefulSet: unknown field",
		"{rollouts: Sometimes}":                           `supported values: "Auto", "Always", "Never"`,
		"{profile: valut}":                                "spec.profile: Unsupported value",
		"{membership: {mode: Managed, etcd: {}}}":         "is valid",
		"{profile: vault, membership: {mode: Readiness}}": "is valid",
		"{membership: {mode: Readiness, etcd: {}}}":       "take out either mode or etcd",
		"{membership: {mode: Managed}}":                   "spec.membership",
		"{membership: {replaceAfter: 1h}}":                "a guard replaces no member",
		"{membership: {recipe: {name: nope}}}":            "spec.membership.recipe.name",
		"{placement: {topologyKey: 'a b'}}":               "spec.placement.topologyKey",
	} {
		out, errOut, code := execute(t, "validate -f -", guard+"spec: "+spec, "")
		valid := strings.HasSuffix(want, "is valid")
		if !strings.Contains(out, want) || (code == 0) != valid {
			t.Errorf("%s gave %d: %s%s", spec, code, out, errOut)
		}
	}
}

func TestPlanPreviewsAGuardedStatefulSetWithNoCluster(t *testing.T) {
	strategy := func(fields string) string {
		return strings.Replace(statefulSet, "  replicas:", "  updateStrategy: {"+fields+"}\n  replicas:", 1)
	}
	const inOrder = "db-2 Restart db-1 Restart db-0 Restart"
	for name, c := range map[string]struct{ spec, old, from, to, want, warning string }{
		"no change":   {"", statefulSet, "", "", "db-0 None db-1 None db-2 None", ""},
		"a new image": {"", statefulSet, "db:1", "db:2", inOrder, ""},
		"more memory": {"", statefulSet, "1Gi", "2Gi", "db-0 InPlace db-1 InPlace db-2 InPlace", ""},
		"less CPU": {"", strings.Replace(statefulSet, "1Gi", "1Gi, cpu: 2", 1), "cpu: 2", "cpu: 1",
			"db-2 InPlace db-1 InPlace db-0 InPlace", ""},
		"fewer members": {"", statefulSet, "replicas: 3", "replicas: 1", "db-2 Remove db-1 Remove db-0 None", ""},
		"more members": {"", statefulSet, "replicas: 3", "replicas: 4", "db-3 Create db-0 None db-1 None db-2 None",
			""},
		"only the type": {"", strategy("type: RollingUpdate"), "db:1", "db:2", inOrder, ""},
		"a partition": {"", strategy("rollingUpdate: {partition: 2}"), "db:1", "db:2",
			"db-2 Restart db-0 None db-1 None", ""},
		"under OnDelete":     {"", strategy("type: OnDelete"), "1Gi", "2Gi", "db-0 InPlace db-1 InPlace db-2 InPlace", ""},
		"left to Kubernetes": {"spec: {rollouts: Never}\n", statefulSet, "1Gi", "2Gi", inOrder, "spec.rollouts is Never"},
	} {
		// The guard may stand beside either version.
		beside := guard + c.spec + "---\n"
		for _, files := range [][2]string{{beside, ""}, {"", beside}} {
			applied := files[0] + strings.Replace(c.old, c.from, c.to, 1)
			out, errOut, code := execute(t, "plan -f - --from OLD -o json", applied, files[1]+c.old)
			var result planned
			if err := json.Unmarshal([]byte(out), &result); err != nil || code != 0 {
				t.Fatalf("%s gave %d: %s%s", name, code, out, errOut)
			}
			var got []string
			for _, step := range result.Members {
				got = append(got, step.Name, string(step.Action))
			}
			warned := strings.Contains(errOut, c.warning) && (errOut == "") == (c.warning == "")
			if strings.Join(got, " ") != c.want || result.Blocked != "" || !warned {
				t.Errorf("%s: %v, blocked by %q: %s", name, got, result.Blocked, errOut)
			}
		}
	}
}

func TestScalingAGuardedStatefulSetIsForeseen(t *testing.T) {
	const etcd = guard + "spec: {profile: etcd}\n---\n"
	three := statefulSet + claimTemplate + "  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}\n"
	five := withReplicas(three, 5)
	says := []string{"db-3 and db-4; each still counts", "kubectl quorate forget db-3", "data-db-3", "data-db-4"}
	inEmptyDir := running("etcd", "volumeMounts: [{name: data, mountPath: /data}]") +
		"      volumes: [{name: data, emptyDir: {}}]\n"
	expectOutcomes(t, map[string]commandCase{
		"plan": {line: "plan -f - --from OLD", stdin: etcd + three, old: five,
			says: append(says, "Before db-4:  it must be off")},
		"validate": {line: "validate -f - --from OLD", stdin: etcd + three, old: five, says: says},
		"Managed": {line: "plan -f - --from OLD",
			stdin: guard + "spec: {profile: etcd, membership: {mode: Managed, etcd: {}}}\n---\n" + three, old: five,
			says: []string{"1.  db-4", "2.  db-3", "spared afterwards: 1"}, saysNot: []string{"forget", "not settle"}},
		"an earlier guard": {line: "validate -f - --from OLD", stdin: three, old: etcd + five, says: says},
		"growth":           {line: "validate -f - --from OLD", stdin: etcd + five, old: three, saysNot: []string{"warning"}},
		"data with its pod": {line: "validate -f -", stdin: etcd + inEmptyDir,
			says: []string{"StatefulSet db", "emptyDir data"}},
	})
}

func TestValidatePrintsNoTerminalCodeFromAFile(t *testing.T) {
	out, errOut, _ := execute(t, "validate -f -", guard+`spec: {"\e[2J": 1}`, "")
	if printed := out + errOut; strings.Contains(printed, "\x1b") || !strings.Contains(printed, "[2J") {
		t.Errorf("it printed %q", printed)
	}
}
