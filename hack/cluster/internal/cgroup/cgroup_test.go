package cgroup

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func TestVersion2UsesTheNearestGroupThatDelegates(t *testing.T) {
	root := t.TempDir()
	err := os.CopyFS(root, fstest.MapFS{
		subtreeControl:                             {Data: []byte("cpuset cpu io memory pids\n")},
		"user.slice/" + subtreeControl:             {Data: []byte("memory pids\n")},
		"user.slice/shell.scope/" + subtreeControl: {},
		"ci/" + subtreeControl:                     {Data: []byte("cpu memory pids\n")},
		"ci/job/" + subtreeControl:                 {},
	})
	if err != nil {
		t.Fatal(err)
	}
	for own, want := range map[string]string{"/user.slice/shell.scope": "/", "/ci/job": "/ci", "/": "/"} {
		got, err := find(root, "0::"+own+"\n")
		if err != nil || len(got) != 1 || got[0] != (Hierarchy{Dir: filepath.Join(root, want)}) {
			t.Errorf("from %s: got %v, %v", own, got, err)
		}
	}
	// A container's own root has processes.
	if got, err := find(filepath.Join(root, "ci", "job"), "0::/\n"); err == nil {
		t.Errorf("in a container: got %v", got)
	}
}
