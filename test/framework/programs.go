package framework

import (
	"context"
	"errors"
	"fmt"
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
	return path, compile(ctx, Root(), program, path)
}

func compile(ctx context.Context, source, program, path string) error {
	build := exec.CommandContext(ctx, "go", image.BuildArgs(path, program)...)
	build.Dir = source
	build.Stderr = os.Stderr
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	return build.Run()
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
	command.Dir = e.Cluster.Dir
	command.Stdin = strings.NewReader(stdin)
	command.Stdout = &out
	command.Stderr = &errOut
	err := command.Run()
	if command.ProcessState == nil {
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

// Shell runs commands as the manual gives them, with kubectl in the namespace, and returns what they print.
func (e *Env) Shell(script string) string {
	e.T.Helper()
	const prelude = `namespace=$1 program=$2 limit=$3; kubectl() { timeout "$limit" "$program" "$@" -n "$namespace"; }; exec 2>&1` + "\n"
	result := e.Run("", "bash", "-eo", "pipefail", "-c", prelude+script, "bash", e.Namespace,
		e.Cluster.Kubectl(e.T.Context()).Path, fmt.Sprint(Patience.Seconds()))
	if result.Code != 0 {
		e.T.Fatalf("%s\nended with %d:\n%s", script, result.Code, result.Out)
	}
	return result.Out
}
