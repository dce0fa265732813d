package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	logsDir      = "logs"
	stopTimeout  = 30 * time.Second
	awaitTimeout = 3 * time.Minute
)

// A Process is a program that runs beside the cluster and ends with it.
type Process struct {
	Pid int
	// LogPath is the file that takes its standard output and error.
	LogPath string

	name string
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// Start runs a program in the background, with $KUBECONFIG set. Processes
// started under one name append to one log.
func (c *Cluster) Start(name, path string, args ...string) (*Process, error) {
	return c.startCommand(name, background(path, args...))
}

// background returns a command whose life is tied to the cluster's, not to a context.
func background(path string, args ...string) *exec.Cmd {
	return exec.CommandContext(context.Background(), path, args...)
}

func (c *Cluster) startCommand(name string, cmd *exec.Cmd) (*Process, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return nil, fmt.Errorf("starting %s: the cluster has stopped", name)
	}
	p := &Process{
		LogPath: c.path(logsDir, strings.ReplaceAll(name, "/", "-")+".log"),
		name:    name,
		cmd:     cmd,
		done:    make(chan struct{}),
	}
	output, err := os.OpenFile(p.LogPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer func() { _ = output.Close() }()
	cmd.Stdout = output
	cmd.Stderr = output
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	p.Pid = cmd.Process.Pid
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	c.processes = append(c.processes, p)
	return p, nil
}

// startEssential starts one of the fetched programs.
func (c *Cluster) startEssential(name string, args ...string) error {
	return c.watch(c.Start(name, c.plan.Programs[name], args...))
}

// watch makes every await fail as soon as p exits.
func (c *Cluster) watch(p *Process, err error) error {
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.essential = append(c.essential, p)
	}
	return err
}

func (c *Cluster) unwatch(p *Process) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.essential = slices.DeleteFunc(c.essential, func(other *Process) bool { return other == p })
}

// Signal sends the process a signal.
func (p *Process) Signal(sig os.Signal) error { return p.cmd.Process.Signal(sig) }

// Done is closed once the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the process to exit, and returns an error unless its status was 0.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Stop sends SIGTERM and waits. It returns an error if the process fails, or
// has to be killed after 30 seconds. Stopping a stopped process does nothing.
func (p *Process) Stop() error {
	if err := p.Signal(syscall.SIGTERM); errors.Is(err, os.ErrProcessDone) {
		return nil
	}
	select {
	case <-p.done:
	case <-time.After(stopTimeout):
		return errors.Join(fmt.Errorf("%s ignored SIGTERM for %s", p.name, stopTimeout), p.Kill())
	}
	status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	endedBySIGTERM := ok && status.Signal() == syscall.SIGTERM
	if p.err == nil || endedBySIGTERM {
		return nil
	}
	return fmt.Errorf("%s: %w", p.name, p.err)
}

// Kill sends SIGKILL and waits.
func (p *Process) Kill() error {
	if err := p.cmd.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	<-p.done
	return nil
}

func (p *Process) exitReport() error {
	select {
	case <-p.done:
	default:
		return nil
	}
	output, _ := os.ReadFile(p.LogPath)
	return fmt.Errorf("%s ended with %s; its log ends:\n%s", p.name, p.cmd.ProcessState, output[max(0, len(output)-2000):])
}

func (c *Cluster) killAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	for _, p := range slices.Backward(c.processes) {
		// The launcher's kill of the whole group catches any that this misses.
		_ = p.Kill()
	}
}

// await polls until check returns nil.
func (c *Cluster) await(ctx context.Context, what string, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, awaitTimeout, true, func(ctx context.Context) (bool, error) {
		last = check(ctx)
		if last == nil {
			return true, nil
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, p := range c.essential {
			if err := p.exitReport(); err != nil {
				return false, err
			}
		}
		return false, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s (%w): %w", what, last, err)
	}
	return nil
}
