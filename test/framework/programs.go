package framework

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/hack/cluster/image"
)

// PluginName is the kubectl plugin's program.
const PluginName = "kubectl-quorate"

// Build compiles one of the project's programs into the cluster's directory.
func Build(ctx context.Context, c *cluster.Cluster, program string) (string, error) {
	path := filepath.Join(c.Dir, program)
	build := exec.CommandContext(ctx, "go", image.BuildArgs(path, program)...)
	build.Dir, build.Stderr, build.Env = Root(), os.Stderr, append(os.Environ(), "CGO_ENABLED=0")
	return path, build.Run()
}

// InstallPlugin builds the plugin, and puts it where kubectl finds it.
func InstallPlugin(ctx context.Context, c *cluster.Cluster) error {
	_, err := Build(ctx, c, PluginName)
	return errors.Join(err, os.Setenv("PATH", c.Dir+string(os.PathListSeparator)+os.Getenv("PATH")))
}

// Result is how a program ended.
type Result struct {
	Out, Err string
	Code     int
}

// Run runs a program outside the checkout.
func (e *Env) Run(stdin, program string, args ...string) Result {
	e.T.Helper()
	var out, errOut strings.Builder
	command := exec.CommandContext(e.T.Context(), program, args...)
	command.Dir, command.Stdin, command.Stdout, command.Stderr = e.Cluster.Dir, strings.NewReader(stdin), &out, &errOut
	if err := command.Run(); command.ProcessState == nil {
		e.T.Fatal(err)
	}
	return Result{out.String(), errOut.String(), command.ProcessState.ExitCode()}
}

// TryPlugin runs the plugin in the namespace.
func (e *Env) TryPlugin(stdin string, args ...string) Result {
	e.T.Helper()
	return e.Run(stdin, PluginName, append(args, "-n", e.Namespace)...)
}

// Plugin is TryPlugin for a command that must succeed. It returns standard output.
func (e *Env) Plugin(stdin string, args ...string) string {
	e.T.Helper()
	result := e.TryPlugin(stdin, args...)
	if result.Code != 0 {
		e.T.Fatalf("kubectl quorate %s: %+v", strings.Join(args, " "), result)
	}
	return result.Out
}
