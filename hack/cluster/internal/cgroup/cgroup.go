// Package cgroup makes and removes control groups as near to the caller's own as
// it can, so that the caller's limits still apply to whatever runs in them.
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
	"k8s.io/apimachinery/pkg/util/sets"
)

// A Hierarchy is one mounted tree of control groups.
type Hierarchy struct {
	// Controllers is as in /proc/self/cgroup: "memory", "cpu,cpuacct", "name=systemd".
	// It is empty under version 2, which has one hierarchy.
	Controllers string
	// Dir is the group in which to make others.
	Dir string
}

// Own returns the caller's place in each hierarchy, or why it cannot make groups there.
func Own() ([]Hierarchy, error) {
	table, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	return find("/sys/fs/cgroup", string(table))
}

func find(root, table string) ([]Hierarchy, error) {
	var all []Hierarchy
	var unified string
	for line := range strings.Lines(table) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		if fields[1] == "" {
			unified = fields[2]
			continue
		}
		dir := filepath.Join(root, strings.TrimPrefix(fields[1], "name="), fields[2])
		if err := unix.Access(dir, unix.W_OK); err != nil {
			return nil, fmt.Errorf("cannot make cgroups in %s: %w", dir, err)
		}
		all = append(all, Hierarchy{Controllers: fields[1], Dir: dir})
	}
	if !slices.ContainsFunc(all, func(h Hierarchy) bool { return h.Controllers == "memory" }) {
		return delegating(root, unified)
	}
	return all, nil
}

const subtreeControl = "cgroup.subtree_control"

// delegating finds the nearest group that gives its children the controllers which a kubelet needs.
// Under version 2, a group that has processes gives none, unless it is the root.
func delegating(root, own string) ([]Hierarchy, error) {
	for group := filepath.Join("/", own); ; group = filepath.Dir(group) {
		dir := filepath.Join(root, group)
		given, _ := os.ReadFile(filepath.Join(dir, subtreeControl)) // One that cannot be read gives none.
		delegates := sets.New(strings.Fields(string(given))...).HasAll("cpu", "memory", "pids")
		if delegates && unix.Access(dir, unix.W_OK) == nil {
			return []Hierarchy{{Dir: dir}}, nil
		}
		if group == "/" {
			return nil, fmt.Errorf("no writable cgroup at or above %s has cpu, memory and pids in its %s",
				filepath.Join(root, own), subtreeControl)
		}
	}
}

// Delegate has a version 2 group, which has no processes, give its children all its controllers.
func Delegate(dir string) error {
	controllers, err := os.ReadFile(filepath.Join(dir, "cgroup.controllers"))
	if err != nil {
		return err
	}
	enable := "+" + strings.Join(strings.Fields(string(controllers)), " +")
	return os.WriteFile(filepath.Join(dir, subtreeControl), []byte(enable), 0o644)
}

// Create makes the group dir, whose parent must exist.
func Create(dir string) error {
	if err := os.Mkdir(dir, 0o755); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(dir, subtreeControl)); err == nil {
		return nil
	}
	// Under version 1, a new cpuset has no CPUs or memory, and admits no process until it does.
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
