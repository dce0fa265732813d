package framework

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
)

var record = flag.Bool("record", false, "replace the recorded replies in the checkout")

// Probe runs the plugin on a set's live members, and then on what it recorded. The
// two must agree, and the recording must not have the secret.
func (e *Env) Probe(set, system, moment, secret string) {
	e.T.Helper()
	dir := filepath.Join(e.T.TempDir(), moment)
	if *record {
		dir = Root("pkg", "controller", "system", system, "replies", moment)
	}
	var live Result
	e.Eventually("every running member answers the probe", func() error {
		e.Must(os.RemoveAll(dir))
		live = e.TryPlugin("", "probe", set, "--record", dir, "-o", "yaml")
		return Unless(live.Code == 0 && !strings.Contains(live.Out, "Unknown"), "%+v", live)
	})
	if replayed := e.Plugin("", "probe", "--replies", dir, "-o", "yaml"); replayed != live.Out {
		e.T.Errorf("the members gave\n%s\nand their recording\n%s", live.Out, replayed)
	}
	const noMatch = 1
	found := e.Run("", "grep", "-rlF", "-e", secret, dir)
	if secret != "" && found.Code != noMatch {
		e.T.Errorf("the credentials are in %+v", found)
	}
	e.Must(os.WriteFile(filepath.Join(dir, "view.yaml"), []byte(live.Out), 0o644))
}
