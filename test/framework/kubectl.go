package framework

import (
	"context"
	"fmt"
	"strings"
)

// TryKubectl runs kubectl in the namespace, and returns all that it printed.
func (e *Env) TryKubectl(stdin string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(e.T.Context()), 2*Patience)
	defer cancel()
	command := e.Cluster.Kubectl(ctx, append([]string{"-n", e.Namespace}, args...)...)
	command.Stdin = strings.NewReader(stdin)
	out, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, out)
	}
	return string(out), err
}

// Kubectl is TryKubectl for a command that must succeed.
func (e *Env) Kubectl(args ...string) string {
	e.T.Helper()
	out, err := e.TryKubectl("", args...)
	e.Must(err)
	return out
}

// KubectlWait is kubectl wait, with the patience of every other wait.
func (e *Env) KubectlWait(object, condition string) {
	e.T.Helper()
	e.Kubectl("wait", object, condition, "--timeout", Patience.String())
}

// Apply applies manifests.
func (e *Env) Apply(manifests string) {
	e.T.Helper()
	_, err := e.TryKubectl(manifests, "apply", "-f", "-")
	e.Must(err)
}

// Cordon cordons nodes until the test ends, or until the returned function is called.
func (e *Env) Cordon(args ...string) (uncordon func()) {
	e.T.Helper()
	e.Kubectl(append([]string{"cordon"}, args...)...)
	uncordon = func() { e.Kubectl(append([]string{"uncordon"}, args...)...) }
	e.T.Cleanup(uncordon)
	return uncordon
}

// Drain drains a node as an administrator would, and leaves it cordoned.
func (e *Env) Drain(node string) (uncordon func()) {
	e.T.Helper()
	uncordon = e.Cordon(node)
	e.Kubectl("drain", node, "--delete-emptydir-data", "--timeout", Patience.String())
	return uncordon
}
