package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// inTutorial works in a copy of the tutorial's replies.
func inTutorial(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "seaweedfs"))); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
}

func save(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestRecipeTutorialRunsAsWritten(t *testing.T) {
	var blocks [][]string
	for _, page := range texts(t, "docs/write-a-recipe.md") {
		blocks = regexp.MustCompile("(?s)```(yaml|console)\n(.*?)```").FindAllStringSubmatch(page, -1)
	}
	inTutorial(t)
	probes := 0
	for _, block := range blocks {
		excerpt, isSet := strings.CutPrefix(block[2], "spec:\n")
		switch {
		case isSet:
			save(t, "weed.yaml", set+excerpt)
		case block[1] == "yaml":
			save(t, "recipe.yaml", block[2])
		default:
			probes++
			command, want, _ := strings.Cut(block[2], "\n")
			if out, errOut, _ := execute(t, strings.TrimPrefix(command, "$ kubectl quorate "), "", ""); out != want {
				t.Errorf("%s\n%s%s", command, out, errOut)
			}
		}
	}
	if probes == 0 {
		t.Error("the tutorial has no command")
	}
}

func TestEveryRecordingGivesTheViewBesideIt(t *testing.T) {
	for path, want := range texts(t, "pkg/controller/system/*/replies/*/view.yaml") {
		if out, errOut, code := execute(t, "probe -o yaml --replies "+filepath.Dir(path), "", ""); out != want || code != 0 {
			t.Errorf("%s: got code %d and\n%s%s", path, code, out, errOut)
		}
	}
}

const leaderRecipe = `port: 9333
requests:
  status: {path: /cluster/status}
member:
  unhealthy:
  - {if: "!has(status.body.Leader)", why: no leader}
`

func TestProbeOfFilesAsPeopleSaveThem(t *testing.T) {
	const line, reply = "probe --recipe recipe.yaml --replies alone", "alone/weed-0/status.json"
	wide := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	for name, test := range map[string]struct {
		line, file, text string
		code             int
		says             string
	}{
		"a recipe from Windows": {line, "recipe.yaml", "\ufeff---\r\n" + strings.ReplaceAll(leaderRecipe, "\n", "\r\n"), 1,
			"no leader"},
		"one in UTF-16":          {line, "recipe.yaml", wide(leaderRecipe), 1, "no leader"},
		"one after a comment":    {line, "recipe.yaml", "# Mine.\n---\n" + leaderRecipe + "---\n", 1, "no leader"},
		"one after an empty one": {line, "recipe.yaml", "---\n# Mine.\n---\n" + leaderRecipe, 1, "no leader"},
		"one from an old Mac": {line, "recipe.yaml",
			strings.ReplaceAll(leaderRecipe+"---\ncluster: {spare: 0}\n", "\n", "\r"), 2, "carriage return"},
		"one with a tag": {line, "recipe.yaml",
			strings.Replace(leaderRecipe, `"!has(status.body.Leader)"`, "! has(status.body.Leader)", 1), 2,
			"line 6: YAML takes a !"},
		"one in two documents":  {line, "recipe.yaml", leaderRecipe + "---\ncluster: {spare: 0}\n", 2, "one document"},
		"a reply in UTF-16":     {line, reply, wide(`{"Leader": "x"}`), 0, "Healthy"},
		"an editor's backup":    {line, reply + "~", "rubbish", 1, "no leader"},
		"a reply with headers":  {line, reply, "HTTP/1.1 200 OK\r\n\r\n{}", 1, "the reply is not JSON"},
		"two replies":           {line, "alone/weed-0/status.503.json", "{}", 2, "another reply to status"},
		"a status that is none": {line, "alone/weed-0/other.old.json", "{}", 2, `"old" is no status`},
		"a reply that is absent": {line, "recipe.yaml",
			strings.NewReplacer("status:", "state:", "status.", "state.").Replace(leaderRecipe), 1, "has no weed-0/state.json"},
		"a bad expression": {line, "recipe.yaml", strings.Replace(leaderRecipe, "Leader)", "Leader", 1), 2,
			"recipe.member.unhealthy[0].if"},
		"a bad set.yaml": {line, "alone/set.yaml", "membrs: []", 2, "membrs"},
		"two namespaces": {"probe db -f db.yaml -n test --kubeconfig absent", "db.yaml",
			strings.Replace(guard, "name: db", "name: db, namespace: prod", 1), 1, "is in namespace prod"},
		"no recipe":            {"probe --recipe valut --replies alone", "x", "", 2, `"vault"`},
		"no driver":            {"probe --replies alone", "x", "", 2, "give a recipe or a set"},
		"a set with no driver": {"probe -f set.yaml --replies alone", "set.yaml", set, 2, "has no driver"},
		"no folder":            {"probe --recipe vault --replies absent", "x", "", 2, "replaying absent"},
		"one member's folder":  {"probe --recipe vault --replies alone/weed-0", "x", "", 2, "MEMBER/REQUEST.json"},
		"a name and replies":   {"probe db --replies alone", "x", "", 2, "either"},
	} {
		t.Run(name, func(t *testing.T) {
			inTutorial(t)
			save(t, "recipe.yaml", leaderRecipe)
			save(t, test.file, test.text)
			out, errOut, code := execute(t, test.line, "", "")
			if code != test.code || !strings.Contains(out+errOut, test.says) {
				t.Errorf("want code %d and %q, got %d:\n%s%s", test.code, test.says, code, out, errOut)
			}
		})
	}
}

func TestProbeFailsWithNoQuorum(t *testing.T) {
	const line = "probe --recipe recipe.yaml --replies replies"
	inTutorial(t)
	save(t, "recipe.yaml", leaderRecipe)
	save(t, "replies/weed-0/status.json", "{}")
	expectOutcomes(t, map[string]commandCase{"two of three": {line: line}})
	save(t, "replies/weed-1/status.json", "{}")
	expectOutcomes(t, map[string]commandCase{"one of three": {line: line, code: 1, says: []string{"no quorum"}}})
	save(t, "recipe.yaml", leaderRecipe+"leavesOnStop: true\n")
	expectOutcomes(t, map[string]commandCase{"one that needs no votes": {line: line}})
}
