package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/hack/cluster/internal/cgroup"
)

// cgroupsFile lists a cluster's cgroups, and is written before they are made.
const cgroupsFile = "cgroups"

// killGroup kills the host's process group and waits for it to empty. The wait
// is short, since under an init that reaps nothing the dead stay in the group.
func killGroup(leader int) {
	_ = retry(3*time.Second, func() error {
		if syscall.Kill(-leader, syscall.SIGKILL) == nil {
			return errors.New("processes remain")
		}
		return nil
	})
}

// sweep removes what outlasts a cluster's processes. Mounts and network devices
// do not: they end with their namespaces.
func sweep(dir string) error {
	listed, err := os.ReadFile(filepath.Join(dir, cgroupsFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	errs := []error{saveLogs(dir), forgetKept(dir)}
	for group := range strings.Lines(string(listed)) {
		errs = append(errs, retry(10*time.Second, func() error { return cgroup.Remove(strings.TrimSpace(group)) }))
	}
	errs = append(errs, retry(10*time.Second, func() error { return os.RemoveAll(dir) }))
	return errors.Join(errs...)
}

func saveLogs(dir string) error {
	to := os.Getenv("QUORATE_LOGS")
	if to == "" {
		return nil
	}
	if err := os.CopyFS(filepath.Join(to, filepath.Base(dir)), os.DirFS(filepath.Join(dir, logsDir))); err != nil {
		return fmt.Errorf("saving logs in $QUORATE_LOGS: %w", err)
	}
	return nil
}

// retry returns the last error of attempt. It takes no context, because
// cleaning up is what follows an interruption.
func retry(limit time.Duration, attempt func() error) (err error) {
	_ = wait.PollUntilContextTimeout(context.Background(), 20*time.Millisecond, limit, true, func(context.Context) (bool, error) {
		err = attempt()
		return err == nil, nil
	})
	return err
}
