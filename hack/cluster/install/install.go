// Package install puts the whole of a checkout's Quorate on a local cluster, from the manifests that are shipped.
package install

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/hack/cluster/image"
)

const (
	namespace  = "quorate-system"
	deployment = "deployment/quorate-controller"
	// patience only bounds a failure.
	patience = 3 * time.Minute
)

// Target is a [cluster.Cluster] or a [cluster.Kept].
type Target interface {
	Kubectl(ctx context.Context, args ...string) *exec.Cmd
	LoadImage(ctx context.Context, tarball string) error
	LoadProgram(image, path string) error
}

// Quorate builds the checkout at root, and installs it or upgrades to it. It returns
// once both replicas are ready, and the policy and the webhook have been seen to take effect.
func Quorate(ctx context.Context, target Target, kind cluster.Kind, root string) error {
	if err := Load(ctx, target, kind, root); err != nil {
		return err
	}
	return Apply(ctx, target, root)
}

// Load builds the controller, and gives it to the nodes under the name that the manifests and the chart use.
func Load(ctx context.Context, target Target, kind cluster.Kind, root string) error {
	if kind == cluster.Simulated {
		path, err := image.NativeController(ctx, root)
		if err != nil {
			return err
		}
		return target.LoadProgram(image.ControllerName, path)
	}
	tarball, err := image.Controller(root, image.ControllerName).Build(ctx)
	if err != nil {
		return err
	}
	return target.LoadImage(ctx, tarball)
}

// Apply is [Quorate] for nodes that have the controller already.
func Apply(ctx context.Context, target Target, root string) error {
	k := kubectl{target}
	if _, err := k.run(ctx, "", "apply", "-f", filepath.Join(root, "manifests", "crd.yaml")); err != nil {
		return err
	}
	// An API server that meets the policy before it serves guards looks for their kind again only after 30 seconds.
	if err := k.until(ctx, "get", "quorumsets,quorumguards"); err != nil {
		return err
	}
	existing, err := k.run(ctx, "", "get", deployment, "--ignore-not-found", "-o", "name")
	if err != nil {
		return err
	}
	if _, err := k.run(ctx, "", "apply", "-f", filepath.Join(root, "manifests", "install.yaml")); err != nil {
		return err
	}
	if existing != "" {
		// The image keeps its name from one build to the next.
		if _, err := k.run(ctx, "", "rollout", "restart", deployment); err != nil {
			return err
		}
	}
	return Await(ctx, target)
}

// Await waits for an install in quorate-system to work, however it was made.
func Await(ctx context.Context, target Target) error {
	k := kubectl{target}
	if _, err := k.run(ctx, "", "rollout", "status", deployment, "--timeout", patience.String()); err != nil {
		pods, _ := k.run(ctx, "", "get", "pods")
		return fmt.Errorf("%w\n%s", err, pods)
	}
	// A replica that is being replaced may still lead.
	err := poll(ctx, func(ctx context.Context) error {
		ending, err := k.run(ctx, "", "get", "pods", "-l", "app.kubernetes.io/name=quorate",
			"-o", "jsonpath={..deletionTimestamp}")
		if ending != "" {
			return errors.New("an earlier replica has yet to stop")
		}
		return err
	})
	if err != nil {
		return err
	}
	return k.check(ctx)
}

// kubectl works in Quorate's namespace.
type kubectl struct{ target Target }

func (k kubectl) run(ctx context.Context, stdin string, args ...string) (string, error) {
	var stderr strings.Builder
	command := k.target.Kubectl(ctx, append(args, "-n", namespace)...)
	command.Stdin = strings.NewReader(stdin)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), err
}

// until repeats a command until it succeeds.
func (k kubectl) until(ctx context.Context, args ...string) error {
	return poll(ctx, func(ctx context.Context) error {
		_, err := k.run(ctx, "", args...)
		return err
	})
}

// poll returns nil, or the last failure of a check that never passed.
func poll(ctx context.Context, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		last = check(ctx)
		return last == nil, nil
	})
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}
