//go:build e2e

// Package manual types the commands of the README and the tutorial into a shell.
package manual

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/test/framework"
)

func blocksOf(t *testing.T, path ...string) []string {
	t.Helper()
	page, err := os.ReadFile(framework.Root(path...))
	if err != nil {
		t.Fatal(err)
	}
	return framework.Commands(string(page))
}

// expect gives the script to a shell as its input, so that a shell which it starts reads on from there.
func expect(t *testing.T, script string, wanted ...string) {
	t.Helper()
	if kept, err := cluster.ListKept(); err != nil || len(kept) > 0 {
		t.Skip("the manual's commands need to find only their own cluster:", kept, err)
	}
	// Sockets lie below this directory, and their paths must be short.
	temporary, err := os.MkdirTemp("", "m") //nolint:usetesting // The path of t.TempDir is too long.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		kept, _ := cluster.ListKept() // It could be read a moment ago.
		for _, left := range kept {
			if strings.HasPrefix(left.Dir, temporary) {
				t.Error("a cluster was left up; taking it down gave", left.Down())
			}
		}
		_ = os.RemoveAll(temporary) // Nothing depends on it.
	})
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash")
	tools := t.TempDir()
	shell.Dir = framework.Root()
	shell.Stdin = strings.NewReader(script)
	shell.WaitDelay = time.Second
	shell.Env = append(os.Environ(), "SHELLOPTS=errexit", "TMPDIR="+temporary, "GOBIN="+tools,
		"PATH="+tools+":"+os.Getenv("PATH"))
	out, err := shell.CombinedOutput()
	t.Log(string(out))
	if err != nil {
		t.Fatal(err)
	}
	rest := string(out)
	for _, text := range wanted {
		var found bool
		_, rest, found = strings.Cut(rest, text)
		if !found {
			t.Fatalf("%q does not follow what came before it", text)
		}
	}
}

const guarded = "Guarded:  rollouts, scale-downs, evictions and deletes"

func TestTutorial(t *testing.T) {
	expect(t, strings.Join(blocksOf(t, "docs", "tutorial.md"), ""),
		"RolloutIgnoresBudget", guarded, "3 of 3 healthy", "evicted", "Both were refused.", "2 of 3 healthy", "Queue:",
		"uncordoned", "3 of 3 healthy", "roll out complete", "resource requirements updated", "3 of 3 healthy", "kv created",
		"3 of 3 healthy", "zone-")
}

// The README's commands for a real cluster are in test/howto.
func TestDemo(t *testing.T) {
	if testing.Short() {
		t.Skip("not in the short suite")
	}
	// The other command in that block runs the unit tests.
	demo, _, _ := strings.Cut(blocksOf(t, "README.md")[0], "make test")
	expect(t, demo, "is up in three zones", guarded, "Most members down at once: 1 of 3")
}
