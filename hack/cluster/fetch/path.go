package fetch

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// OnPath is a Source for the program on PATH, provided that it prints exactly
// this version when run with versionArgs.
func OnPath(program, version string, versionArgs ...string) Source {
	return func(ctx context.Context) (string, error) {
		path, err := exec.LookPath(program)
		if err != nil {
			return "", err
		}
		cmd := exec.CommandContext(ctx, path, versionArgs...)
		// Some kubectl wrappers ask the current cluster which version to run.
		// A kubeconfig that cannot be loaded leaves them no cluster to ask.
		cmd.Env = append(os.Environ(), "KUBECONFIG=/")
		out, err := cmd.Output()
		if err != nil {
			return "", fmt.Errorf("asking %s for its version: %w", path, err)
		}
		firstLine := regexp.MustCompile(`^.*[ v-]` + regexp.QuoteMeta(version) + `(\s|$)`)
		if !firstLine.Match(out) {
			return "", fmt.Errorf("%s is not version %s", path, version)
		}
		return filepath.Abs(path)
	}
}
