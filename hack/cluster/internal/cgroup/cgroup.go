// Package cgroup makes and removes version 1 control groups below the caller's
// own, so that the caller's limits still apply to whatever runs in them.
package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A Hierarchy is one mounted tree of control groups.
type Hierarchy struct {
	// Controllers is as in /proc/self/cgroup: "memory", "cpu,cpuacct", "name=systemd".
	Controllers string
	// Dir is the caller's group.
	Dir string
}

// Own returns the caller's place in each hierarchy, or why it cannot make groups there.
func Own() ([]Hierarchy, error) {
	table, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var all []Hierarchy
	for line := range strings.Lines(string(table)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] == "" {
			continue
		}
		dir := filepath.Join("/sys/fs/cgroup", strings.TrimPrefix(fields[1], "name="), fields[2])
		if err := unix.Access(dir, unix.W_OK); err != nil {
			return nil, fmt.Errorf("cannot make cgroups in %s: %w", dir, err)
		}
		all = append(all, Hierarchy{Controllers: fields[1], Dir: dir})
	}
	if !slices.ContainsFunc(all, func(h Hierarchy) bool { return h.Controllers == "memory" }) {
		return nil, errors.New("this machine has cgroup v2, and nodes are only set up for cgroup v1")
	}
	return all, nil
}

// Create makes the group dir, whose parent must exist.
func Create(dir string) error {
	if err := os.Mkdir(dir, 0o755); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	// A new cpuset has no CPUs or memory, and admits no process until it does.
	for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
		inherited, err := os.ReadFile(filepath.Join(filepath.Dir(dir), file))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, file), inherited, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Remove removes the group dir and those below it. It fails while any holds a process.
func Remove(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() {
			if err := Remove(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return os.Remove(dir)
}
