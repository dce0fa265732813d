package main

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// storedSet serves the set db with three pods of an age.
// The stand-in takes no write, so only what comes before one can be tried.
func storedSet(t *testing.T, manifest string, age time.Duration) string {
	t.Helper()
	const owner = "ownerReferences: [{apiVersion: quorate.dev/v1alpha1, kind: QuorumSet, name: db, uid: set, controller: true}]"
	manifest = replaced(manifest, "  name: db\n", "  name: db\n  uid: set\n")
	created := time.Now().Add(-age).UTC().Format(time.RFC3339)
	var pods []string
	for i, pod := range readyPods("quorate.dev/set: db") {
		identity := fmt.Sprintf("uid: pod%d, creationTimestamp: '%s', %s, labels:", i, created, owner)
		pods = append(pods, strings.Replace(pod, "labels:", identity, 1))
	}
	return standIn(t, map[string][]string{"quorumsets": {manifest}, "pods": pods})
}

func TestRestartTogetherSaysThatItIsAnOutageAndAsks(t *testing.T) {
	accepting := set + "  disruption: {acceptDataLoss: true}\n"
	asked := func(uids string) string {
		return replaced(accepting, "  name: db\n", "  name: db\n  annotations: {quorate.dev/restart-together: '"+uids+"'}\n")
	}
	const restart = "restart --together db"
	server := storedSet(t, accepting, time.Hour)
	suspended := storedSet(t, replaced(asked("true"), "restart-together", "suspended"), time.Hour)
	expectOutcomes(t, map[string]commandCase{
		"a dry run": {line: restart + " --dry-run" + server,
			says: []string{"OUTAGE", "db-0, which returns", "db-2"}, saysNot: []string{"[y/N]"}},
		"a no": {line: restart + server, stdin: "n\n", code: 1,
			says: []string{"OUTAGE", "[y/N]", "nothing was changed"}},
		"one member": {line: "restart --together db-1" + server, code: 2,
			says: []string{"name db instead"}},
		"a dry run of a plain restart": {line: "restart db --dry-run" + server, code: 2, says: []string{"needs --together"}},
		"a run that was cut short": {line: restart + " --dry-run" + storedSet(t, asked("gone,pod0,pod1"), time.Hour),
			says: []string{"goes on with it", "db-1, which"}, saysNot: []string{"db-2, which"}},
		"one that ended long ago": {line: restart + " --dry-run" + storedSet(t, asked("gone"), time.Hour),
			says: []string{"db-2, which"}, saysNot: []string{"earlier run"}},
		"a new change soon after": {line: restart + " --dry-run" + storedSet(t, asked("gone"), time.Minute),
			says: []string{"db-2, which"}, saysNot: []string{"not restarted again"}},
		"a suspension": {line: restart + " --yes" + suspended, code: 1,
			says: []string{"not restarted together", "suspended"}, saysNot: []string{"OUTAGE"}},
	})
}
