//go:build e2e

package systems

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

var section = regexp.MustCompile("(?s)\n## ([^\n]*)\n.*?```sh\n(.*?)```")

// TestBadNightPage runs the page's commands in order, each after the trouble that its section is for.
func TestBadNightPage(t *testing.T) {
	if testing.Short() || !slices.Contains(strings.Split(*only, ","), "etcd") {
		t.Skip("it is for -only etcd, and not in the short suite")
	}
	r := startRecovery(t, "etcd", false)
	r.Eventually("a write", func() error { return r.writeAnywhere("first") })
	r.backUp("etcd-backup:etcd-1.db")
	backedUp := r.keys()
	var latest []string
	checks := map[string]func(run func() string){
		"Start here": func(run func() string) { r.expectSays(run(), "Settled", "has data") },
		"A drain was refused, or members restarted": func(run func() string) {
			r.twoDeletes(r.settle)
			r.expectSays(run(), "Refused", "asked to delete it")
		},
		"One member has lost its data": func(run func() string) {
			r.ExpectNewClaim("etcd", "etcd-1", func() { run() })
		},
		"A majority has lost its data": func(run func() string) {
			r.Eventually("a write", func() error { return r.writeAnywhere("second") })
			latest = r.keys()
			r.awaitOnlyCopy()
			run()
			r.expectKeys("after the recovery", latest)
		},
		"All data is lost, or is bad": func(run func() string) {
			run()
			r.expectKeys("after the restore", backedUp)
		},
		"Going back to the old volumes": func(run func() string) {
			r.expectSays(run(), "data-etcd-0-kept-")
			r.expectKeys("after the undo", latest)
		},
	}
	page := r.Read("docs", "bad-night.md")
	sections := section.FindAllStringSubmatch(page, -1)
	if len(sections) != len(checks) || strings.Count(page, "```sh") != len(checks) {
		t.Fatalf("the page has %d sections with commands, and the test knows %d", len(sections), len(checks))
	}
	for _, s := range sections {
		t.Log(s[1])
		checks[s[1]](func() string {
			said := r.Shell("exec < <(yes)\n" + s[2])
			t.Log("\n" + said)
			return said
		})
		r.settle()
	}
}
