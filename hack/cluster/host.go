package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/client-go/informers"

	"quorate.dev/quorate/hack/cluster/internal/program"
	"quorate.dev/quorate/hack/cluster/internal/services"
	"quorate.dev/quorate/hack/cluster/internal/simpod"
	"quorate.dev/quorate/hack/cluster/internal/volume"
)

// bodyGrace is how long an interrupted body has to return. Tests often ignore the context.
const bodyGrace = 3 * time.Second

// host runs the cluster and the body in the process that the launcher started.
func host(ctx context.Context, opts Options, encodedPlan string, body func(context.Context, *Cluster) int) int {
	c := &Cluster{Kind: opts.Kind, Version: opts.Version, opts: opts}
	if err := json.Unmarshal([]byte(encodedPlan), &c.plan); err != nil {
		return fail(fmt.Errorf("$%s: %w", planVariable, err))
	}
	c.Dir = c.plan.Dir
	c.Kubeconfig = c.path(kubeconfigFile)
	syscall.CloseOnExec(lifelineFD)
	syscall.CloseOnExec(reportFD)
	// Writing to a reader that has gone must not end the host before it cleans up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	var orphaned atomic.Bool
	bodyCtx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
		orphaned.Store(true)
		if !c.detached.Load() {
			interrupt()
		}
	}()

	// The simulators outlast the body's context, so that it can still clean up.
	simulators, stopSimulators := context.WithCancel(context.WithoutCancel(ctx))
	code := exitInterrupted
	if err := c.start(bodyCtx, simulators); err == nil {
		code = c.run(bodyCtx, body)
	} else if bodyCtx.Err() == nil {
		code = fail(err)
	}
	stopSimulators()
	c.killAll()
	if orphaned.Load() {
		if err := sweep(c.Dir); err != nil {
			fail(err)
		}
		// This ends the host too, along with any process that the body has left running.
		_ = syscall.Kill(0, syscall.SIGKILL)
	}
	return code
}

func (c *Cluster) run(ctx context.Context, body func(context.Context, *Cluster) int) int {
	returned := make(chan int, 1)
	go func() { returned <- body(ctx, c) }()
	select {
	case code := <-returned:
		if c.opts.Keep && ctx.Err() == nil {
			if err := c.detach(code); err != nil {
				return fail(err)
			}
			<-ctx.Done()
		}
		return code
	case <-ctx.Done():
		select {
		case <-returned:
		case <-time.After(bodyGrace):
		}
		return exitInterrupted
	}
}

func (c *Cluster) start(ctx, simulators context.Context) error {
	began := time.Now()
	if err := c.enterEnvironment(); err != nil {
		return err
	}
	startNodes := c.startSimulatedNodes
	c.HostIP = "127.0.0.1"
	if c.Kind == Real {
		startNodes = c.startRealNodes
		c.HostIP = bridgeIP
		if err := c.setUpNetwork(ctx); err != nil {
			return err
		}
	}
	if err := c.startControlPlane(ctx); err != nil {
		return err
	}
	if err := c.startSimulators(simulators); err != nil {
		return err
	}
	if err := startNodes(ctx); err != nil {
		return err
	}
	if err := c.awaitControllers(ctx); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "cluster: Kubernetes %s with %d %s nodes is up after %.1f s, in %s\n",
		c.Version, max(c.opts.Nodes, 0), c.Kind, time.Since(began).Seconds(), c.Dir)
	return nil
}

// enterEnvironment points this process and its children at the cluster, and
// away from the user's kubeconfig and temporary directory.
func (c *Cluster) enterEnvironment() error {
	errs := []error{os.Unsetenv(planVariable)}
	for _, dir := range []string{"bin", "tmp", logsDir} {
		errs = append(errs, os.Mkdir(c.path(dir), 0o755))
	}
	errs = append(errs, os.Symlink(c.plan.Programs["kubectl"], c.path("bin", "kubectl")))
	if c.Kind == Real {
		errs = append(errs, os.Symlink(filepath.Join(c.plan.Programs["runtime"], "usr", "bin", "ctr"), c.path("bin", "ctr")))
	}
	for name, value := range environment(c.Dir, c.Kind) {
		errs = append(errs, os.Setenv(name, value))
	}
	return errors.Join(errs...)
}

func environment(dir string, kind Kind) map[string]string {
	env := map[string]string{
		"KUBECONFIG":   filepath.Join(dir, kubeconfigFile),
		"KUBECACHEDIR": filepath.Join(dir, "kubectl-cache"),
		"TMPDIR":       filepath.Join(dir, "tmp"),
		"PATH":         filepath.Join(dir, "bin") + ":" + os.Getenv("PATH"),
	}
	if kind == Real {
		env["NO_PROXY"] = "*"
		env["no_proxy"] = "*"
	}
	return env
}

// startSimulators runs the controllers that live in the host process.
func (c *Cluster) startSimulators(ctx context.Context) error {
	file, err := os.Create(c.path(logsDir, "harness.log"))
	if err != nil {
		return err
	}
	logger := log.New(file, "", log.Ltime|log.Lmicroseconds)
	factory := informers.NewSharedInformerFactory(c.internal, 0)
	if err := volume.Start(ctx, logger, c.internal, factory.Core().V1(), c.path("volumes")); err != nil {
		return err
	}
	if c.Kind == Simulated {
		client, err := c.harnessClient(simulatedKubelet)
		if err != nil {
			return err
		}
		runner := program.NewRunner(c.path(programsDir), programHost{c})
		if err := services.Start(ctx, c.path(egressSocket), factory.Core().V1(), runner); err != nil {
			return err
		}
		if err := simpod.Start(ctx, logger, client, factory.Core().V1(), runner, c.opts.LoopbackPods); err != nil {
			return err
		}
	}
	factory.Start(ctx.Done())
	return nil
}
