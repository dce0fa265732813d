package fetch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
)

// GoTool is a Source for the program that package pkg builds, at the version
// pinned by hack/tools/<module>/go.mod.
func GoTool(module, pkg, program string) Source { return goTool(module, pkg, program, "") }

// building has the builds take turns. At once, each would compile the packages that they share.
var building sync.Mutex

func goTool(module, pkg, program, linkerFlags string) Source {
	return Source(func(ctx context.Context) (string, error) {
		source, err := toolModule(module)
		if err != nil {
			return "", err
		}
		pins, err := os.ReadFile(filepath.Join(source, "go.mod"))
		if err != nil {
			return "", err
		}
		sum := sha256.Sum256(pins)
		return Cached(ctx, fmt.Sprintf("go/%s-%x", program, sum[:6]), func(dir string) error {
			building.Lock()
			defer building.Unlock()
			// Their makers build them without cgo too. With the same setting for all, they share compiled packages.
			output := filepath.Join(dir, program)
			return run(ctx, source, "env", "CGO_ENABLED=0", "go", "build", "-ldflags=-s -w "+linkerFlags, "-o", output, pkg)
		})
	}).Join(program)
}

// toolModule looks above this source file, and then above the working
// directory, which is all there is to go by in a binary built with -trimpath.
func toolModule(module string) (string, error) {
	_, file, _, _ := runtime.Caller(0)
	cwd, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for _, dir := range []string{file, cwd} {
		for ; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if source := filepath.Join(dir, "hack", "tools", module); exists(source) {
				return source, nil
			}
		}
	}
	return "", fmt.Errorf("cannot find hack/tools/%s: run from inside the Quorate checkout", module)
}
