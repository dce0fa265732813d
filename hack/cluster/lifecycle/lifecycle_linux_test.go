package lifecycle

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/hack/cluster/internal/cgroup"
)

// bodyVariable makes the test binary a program that runs a cluster.
const bodyVariable = "QUORATE_TEST_BODY"

func TestMain(m *testing.M) {
	ending := os.Getenv(bodyVariable)
	if ending == "" {
		os.Exit(m.Run())
	}
	opts := cluster.Options{Nodes: 1, Keep: ending == "keep"}
	if os.Getenv("QUORATE_TEST_NODES") == "real" {
		opts.Kind = cluster.Real
	}
	os.Exit(cluster.Main(opts, func(_ context.Context, c *cluster.Cluster) int {
		if _, err := c.Start("idler", "sh", "-c", "sleep 600 & sleep 600"); err != nil {
			panic(err)
		}
		fmt.Println(c.Dir)
		switch ending {
		case "panic":
			panic("on purpose")
		case "hang":
			select {}
		}
		return 7
	}))
}

// start returns once the program's cluster is up.
func start(t *testing.T, ending string) (program *exec.Cmd, dir string) {
	t.Helper()
	program = exec.CommandContext(t.Context(), os.Args[0])
	program.Env = append(os.Environ(), bodyVariable+"="+ending)
	program.Stderr = t.Output()
	stdout, err := program.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := program.Start(); err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("the cluster did not start: %v, %v", err, program.Wait())
	}
	return program, strings.TrimSpace(line)
}

// traces lists the files, cgroups and processes that belong to the cluster in dir.
func traces(dir string) []string {
	var found []string
	paths := []string{dir}
	hierarchies, _ := cgroup.Own()
	for _, h := range hierarchies {
		paths = append(paths, filepath.Join(h.Dir, filepath.Base(dir)))
	}
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			found = append(found, path)
		}
	}
	environments, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range environments {
		if env, _ := os.ReadFile(path); bytes.Contains(env, []byte(dir)) {
			found = append(found, filepath.Dir(path))
		}
	}
	return found
}

func TestNothingIsLeft(t *testing.T) {
	for _, tc := range []struct {
		name, ending string
		signal       os.Signal
		wantCode     int
	}{
		{name: "return", ending: "return", wantCode: 7},
		{name: "panic", ending: "panic", wantCode: 2},
		{name: "interrupt", ending: "hang", signal: os.Interrupt, wantCode: 130},
		{name: "kill", ending: "hang", signal: syscall.SIGKILL, wantCode: -1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			program, dir := start(t, tc.ending)
			if tc.signal != nil {
				if len(traces(dir)) < 5 {
					t.Errorf("a running cluster shows only %v", traces(dir))
				}
				if err := program.Process.Signal(tc.signal); err != nil {
					t.Fatal(err)
				}
			}
			if err := program.Wait(); program.ProcessState.ExitCode() != tc.wantCode {
				t.Errorf("ended with %v, want code %d", err, tc.wantCode)
			}
			if tc.signal == syscall.SIGKILL {
				// Only here does cleaning up outlast the program. A timeout is reported below.
				_ = wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
					return len(traces(dir)) == 0, nil
				})
			}
			if left := traces(dir); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestKeptClusterServesUntilTakenDown(t *testing.T) {
	program, dir := start(t, "keep")
	if err := program.Wait(); program.ProcessState.ExitCode() != 7 {
		t.Errorf("ended with %v, want code 7", err)
	}
	all, err := cluster.ListKept()
	i := slices.IndexFunc(all, func(k cluster.Kept) bool { return k.Dir == dir })
	if i < 0 {
		t.Fatalf("%s is not among %v: %v", dir, all, err)
	}
	defer func() {
		if err := all[i].Down(); err != nil || len(traces(dir)) > 0 {
			t.Errorf("left behind: %v: %v", traces(dir), err)
		}
	}()
	cmd, err := all[i].Command(t.Context(), "sh", "-c",
		"kubectl run late --image=quorate.local/busybox:1 && kubectl wait --for=condition=Ready pod/late")
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stdout = io.Discard
	cmd.Stderr = t.Output()
	if err := cmd.Run(); err != nil {
		t.Errorf("running a pod after the program has exited: %v", err)
	}
}
