// Package fetch gets the programs that local clusters are made of into a cache
// that concurrent runs can share. It installs nothing on the machine.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// A Source returns the path of a local file or directory, fetching it if need be.
type Source func(ctx context.Context) (string, error)

// Local is a Source for something that is already on this machine.
func Local(path string) Source {
	return func(context.Context) (string, error) { return filepath.Abs(path) }
}

// Join is a Source for a path below the directory that s returns.
func (s Source) Join(path string) Source {
	return func(ctx context.Context) (string, error) {
		dir, err := s(ctx)
		if err != nil {
			return "", err
		}
		full := filepath.Join(dir, path)
		if _, err := os.Stat(full); err != nil {
			return "", err
		}
		return full, nil
	}
}

// First is a Source that tries each of sources in turn.
func First(sources ...Source) Source {
	return func(ctx context.Context) (string, error) {
		var errs []error
		for _, source := range sources {
			path, err := source(ctx)
			if err == nil {
				return path, nil
			}
			if ctx.Err() != nil {
				return "", ctx.Err()
			}
			errs = append(errs, err)
		}
		return "", errors.Join(errs...)
	}
}

// CacheDir returns $QUORATE_CACHE, or else quorate in the user's cache directory.
func CacheDir() (string, error) {
	if dir := os.Getenv("QUORATE_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("set QUORATE_CACHE: %w", err)
	}
	return filepath.Join(dir, "quorate"), nil
}

// Cached returns the cache directory named key, calling fill to make it unless
// an earlier call, in any process, has finished doing so. fill is given a path
// that does not exist yet, and which is the final one: conda packages have
// their prefix written into them and cannot be moved.
func Cached(ctx context.Context, key string, fill func(dir string) error) (string, error) {
	root, err := CacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, key)
	done := dir + ".done"
	if exists(done) && exists(dir) {
		return dir, nil
	}
	held, err := lock(ctx, dir+".lock")
	if err != nil {
		return "", err
	}
	defer func() { _ = held.Close() }()
	if exists(done) && exists(dir) {
		return dir, nil
	}
	if err := errors.Join(os.RemoveAll(done), os.RemoveAll(dir)); err != nil {
		return "", err
	}
	fmt.Fprintf(os.Stderr, "cluster: caching %s\n", key)
	if err := fill(dir); err != nil {
		return "", errors.Join(fmt.Errorf("%s: %w", key, err), os.RemoveAll(dir))
	}
	return dir, os.WriteFile(done, nil, 0o644)
}

// lock polls, because a blocking flock could not be interrupted.
func lock(ctx context.Context, path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	err = wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return false, nil
		}
		return err == nil, err
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", path, err), file.Close())
	}
	return file, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// run runs a program in dir. When ctx ends it interrupts the program rather
// than killing it, so that the program removes its temporary files.
func run(ctx context.Context, dir, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", name, strings.Join(args, " "), err, out)
	}
	return nil
}
