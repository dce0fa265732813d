package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"quorate.dev/quorate/hack/cluster/fetch"
)

// aliveFile is locked for as long as a kept cluster's host runs. A process ID
// alone could have been reused by another program.
const aliveFile = "alive"

// enteredVariable has the directory of the kept cluster whose namespaces a process
// is in. It cannot enter them again, since the host's process ID means nothing there.
const enteredVariable = "QUORATE_ENTERED_CLUSTER"

// A Kept is a cluster that was left running by [Options.Keep].
type Kept struct {
	Dir  string
	Kind Kind
	// Pid is the host process.
	Pid int
}

// detach lets the launcher exit with code while the host stays.
func (c *Cluster) detach(code int) error {
	// A bare descriptor, since a File would be closed when collected.
	alive, err := unix.Open(c.path(aliveFile), unix.O_CREAT|unix.O_RDWR|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	if err := unix.Flock(alive, unix.LOCK_EX); err != nil {
		return err
	}
	// Whoever reads the launcher's output waits until every writer has let go.
	output, err := os.Create(c.path(logsDir, "host.log"))
	if err != nil {
		return err
	}
	for fd := range 3 {
		if err := unix.Dup2(int(output.Fd()), fd); err != nil {
			return err
		}
	}
	c.detached.Store(true)
	report := os.NewFile(reportFD, "report")
	_, err = report.Write([]byte{byte(code)})
	return errors.Join(err, report.Close(), output.Close())
}

func keptDir() (string, error) {
	cache, err := fetch.CacheDir()
	return filepath.Join(cache, "kept"), err
}

// announceKept records the cluster and says how to use it. A cluster that
// cannot be recorded could not be stopped later, so it is stopped now.
func announceKept(k Kept) error {
	if err := k.record(); err != nil {
		return errors.Join(err, k.Down())
	}
	fmt.Fprintf(os.Stderr, `
The cluster is still running, with its logs in %[2]s.
  Use it:   go run ./hack/localcluster run --dir %[1]s -- kubectl get pods -A
  Stop it:  go run ./hack/localcluster down --dir %[1]s
`, k.Dir, filepath.Join(k.Dir, logsDir))
	return nil
}

func (k Kept) record() error {
	dir, err := keptDir()
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(k)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, filepath.Base(k.Dir)), encoded, 0o644)
}

func forgetKept(clusterDir string) error {
	dir, err := keptDir()
	if err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(dir, filepath.Base(clusterDir)))
}

// ListKept returns the clusters that were kept and have not been taken down.
func ListKept() ([]Kept, error) {
	dir, err := keptDir()
	if err != nil {
		return nil, err
	}
	records, err := filepath.Glob(filepath.Join(dir, "*"))
	if err != nil {
		return nil, err
	}
	all := make([]Kept, len(records))
	for i, record := range records {
		encoded, err := os.ReadFile(record)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(encoded, &all[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", record, err)
		}
	}
	return all, nil
}

func (k Kept) running() bool {
	alive, err := os.Open(filepath.Join(k.Dir, aliveFile))
	if err != nil {
		return false
	}
	defer func() { _ = alive.Close() }()
	return errors.Is(syscall.Flock(int(alive.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// Command returns a command that sees the cluster as the body did.
func (k Kept) Command(ctx context.Context, argv ...string) (*exec.Cmd, error) {
	if !k.running() {
		return nil, fmt.Errorf("the cluster in %s has stopped; take it down to remove what is left", k.Dir)
	}
	cwd, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	// The shell looks the command up on the cluster's PATH, and returns to the
	// directory that entering a mount namespace leaves.
	argv = append([]string{"sh", "-c", `cd "$0" && exec "$@"`, cwd}, argv...)
	if k.Kind == Real && os.Getenv(enteredVariable) != k.Dir {
		argv = append([]string{"nsenter", "--target", strconv.Itoa(k.Pid), "--net", "--mount", "--pid"}, argv...)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), enteredVariable+"="+k.Dir)
	for name, value := range environment(k.Dir, k.Kind) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd, nil
}

// Kubectl returns a command that runs the cluster's own kubectl against it.
func (k Kept) Kubectl(ctx context.Context, args ...string) *exec.Cmd {
	cmd, err := k.Command(ctx, append([]string{"kubectl"}, args...)...)
	if err != nil {
		return &exec.Cmd{Err: err}
	}
	return cmd
}

// LoadImage loads an image tarball on every real node.
func (k Kept) LoadImage(ctx context.Context, tarball string) error {
	sockets, err := filepath.Glob(filepath.Join(k.Dir, "*", containerdSocket))
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, socket := range sockets {
		group.Go(func() error {
			cmd, err := k.Command(ctx, append([]string{"ctr"}, importArgs(socket, tarball)...)...)
			if err != nil {
				return err
			}
			return runQuietly(cmd)
		})
	}
	return group.Wait()
}

// Down stops the cluster and removes all trace of it.
func (k Kept) Down() error {
	if k.running() {
		killGroup(k.Pid)
	}
	return sweep(k.Dir)
}
