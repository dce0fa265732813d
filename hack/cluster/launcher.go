package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

const (
	// planVariable carries the plan, and so tells a process that it is the host.
	planVariable = "QUORATE_CLUSTER_PLAN"
	// The host reads end of file on the lifeline once the launcher is gone.
	lifelineFD = 3
	// A host that is staying up writes the body's exit code to the report pipe.
	reportFD = 4

	exitInterrupted = 130
)

var stopSignals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT}

// Main starts a cluster, runs body, removes the cluster and returns the exit
// code, which the caller passes to os.Exit. body's context ends on Ctrl-C or
// SIGTERM.
//
// Call Main first thing in main or TestMain, because whatever precedes it runs
// twice. The calling process, the launcher, fetches programs and then runs its
// own binary again as the host of the cluster and of body. Each cleans up if the
// other dies. With real nodes the host lives in private namespaces, from which
// it reaches pods directly and nothing outside.
func Main(opts Options, body func(ctx context.Context, c *Cluster) int) int {
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals...)
	defer stop()
	opts, err := opts.withDefaults()
	if err != nil {
		return fail(err)
	}
	if encoded, isHost := os.LookupEnv(planVariable); isHost {
		return host(ctx, opts, encoded, body)
	}
	code, err := launch(ctx, opts)
	if err != nil && !errors.Is(err, context.Canceled) {
		return fail(err)
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return code
}

func fail(err error) int {
	fmt.Fprintln(os.Stderr, "cluster:", err)
	return 1
}

func launch(ctx context.Context, opts Options) (int, error) {
	if opts.Kind == Real {
		if err := RealSupported(); err != nil {
			return 0, fmt.Errorf("real nodes cannot run here: %w", err)
		}
	}
	p, err := prepare(ctx, opts)
	if err != nil {
		return 0, err
	}
	if p.Dir, err = os.MkdirTemp("", "quorate-"); err != nil {
		return 0, err
	}
	h, err := startHost(opts.Kind, p)
	if err != nil {
		return 0, errors.Join(err, sweep(p.Dir))
	}
	defer h.closePipes()
	pid := h.cmd.Process.Pid

	reported := make(chan []byte, 1)
	go func() {
		report, _ := io.ReadAll(h.report)
		reported <- report
	}()
	select {
	case report := <-reported:
		if len(report) > 0 {
			return int(report[0]), announceKept(Kept{Dir: p.Dir, Kind: opts.Kind, Pid: pid})
		}
	case <-ctx.Done():
		// These fail only if the host has already gone.
		_ = h.cmd.Process.Signal(syscall.SIGTERM)
		defer time.AfterFunc(bodyGrace+5*time.Second, func() { _ = h.cmd.Process.Kill() }).Stop()
	}
	// The exit code says all that the error would.
	_ = h.cmd.Wait()
	killGroup(pid)
	code := h.cmd.ProcessState.ExitCode()
	if code < 0 {
		code = fail(fmt.Errorf("the host process ended with %s", h.cmd.ProcessState))
	}
	return code, sweep(p.Dir)
}

// A hostProcess is the launcher's hold on the host.
type hostProcess struct {
	cmd              *exec.Cmd
	lifeline, report *os.File
}

func (h *hostProcess) closePipes() {
	_ = h.lifeline.Close()
	_ = h.report.Close()
}

func startHost(kind Kind, p plan) (*hostProcess, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	lifelineOut, lifelineIn, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = lifelineOut.Close() }()
	reportOut, reportIn, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, lifelineIn.Close())
	}
	defer func() { _ = reportIn.Close() }()

	cmd := background(self, os.Args[1:]...)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.Env = append(os.Environ(), planVariable+"="+string(encoded))
	cmd.ExtraFiles = []*os.File{lifelineOut, reportIn}
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	if kind == Real {
		cmd.SysProcAttr = hostNamespaces()
	}
	// Its own session keeps Ctrl-C from reaching the control plane before the
	// body, and makes everything that the host starts one group to kill.
	cmd.SysProcAttr.Setsid = true
	h := &hostProcess{cmd: cmd, lifeline: lifelineIn, report: reportOut}
	if err := cmd.Start(); err != nil {
		h.closePipes()
		return nil, err
	}
	return h, nil
}
