package fetch

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
)

// Conda is a Source for a prefix that holds the given conda-forge packages,
// each written name=version, and all that they depend on.
func Conda(specs ...string) Source {
	return func(ctx context.Context) (string, error) {
		key := "conda/" + strings.ReplaceAll(strings.Join(specs, "+"), "=", "-")
		return Cached(ctx, key, func(dir string) error {
			micromamba, err := exec.LookPath("micromamba")
			if err != nil {
				return err
			}
			root := filepath.Join(dir, "..", "..", "mamba")
			// Installs share one package cache, so they take turns.
			held, err := lock(ctx, root+".lock")
			if err != nil {
				return err
			}
			defer func() { _ = held.Close() }()
			args := []string{
				"create", "--yes", "--quiet", "--root-prefix", root, "--prefix", dir,
				"--override-channels", "--channel", "conda-forge",
			}
			return run(ctx, "", micromamba, append(args, specs...)...)
		})
	}
}
