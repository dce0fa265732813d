// Package program runs a simulated pod as a process on loopback, if a program has been loaded for its image.
package program

import (
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Load has later pods whose first container names the image run a copy of the program.
func Load(dir, image, program string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	source, err := os.Open(program)
	if err != nil {
		return err
	}
	defer source.Close()
	// A program that is running cannot be written to, but it can be replaced.
	next, err := os.CreateTemp(dir, ".loading-")
	if err != nil {
		return err
	}
	_, err = io.Copy(next, source)
	if err := errors.Join(err, next.Chmod(0o755), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), pathOf(dir, image))
}

func pathOf(dir, image string) string { return filepath.Join(dir, url.QueryEscape(image)) }

// State is how a pod's process is doing.
type State int

// The states of a pod's process.
const (
	Unready State = iota
	Ready
	// BackingOff is between an exit and the restart.
	BackingOff
	Succeeded
	Failed
)

// Process is a running program.
type Process interface {
	Signal(os.Signal) error
	Done() <-chan struct{}
	Wait() error
}

// Host is what a Runner needs of the cluster.
type Host interface {
	// Start runs a command, with its output in the log of that name.
	Start(name string, cmd *exec.Cmd) (Process, error)
	// Kubeconfig writes a kubeconfig for the pod's namespace and service account, and returns its path.
	Kubeconfig(ctx context.Context, pod *corev1.Pod) (string, error)
	FreePorts(ctx context.Context, n int) ([]string, error)
}

// Runner keeps one process for each pod that has a program.
type Runner struct {
	dir  string
	host Host

	mu         sync.Mutex
	containers map[types.UID]*container
}

// NewRunner runs the programs that [Load] has put in dir.
func NewRunner(dir string, host Host) *Runner {
	return &Runner{dir: dir, host: host, containers: map[types.UID]*container{}}
}

// Runs reports whether a program has been loaded for the pod.
func (r *Runner) Runs(pod *corev1.Pod) bool {
	_, err := os.Stat(pathOf(r.dir, pod.Spec.Containers[0].Image))
	return err == nil
}

// Ensure starts the pod's process, unless it has been started.
// From then on, changed is called whenever its state changes, and at its end.
func (r *Runner) Ensure(ctx context.Context, pod *corev1.Pod, changed func()) (State, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.containers[pod.UID]
	if c == nil {
		var err error
		if c, err = newContainer(ctx, r.host, pathOf(r.dir, pod.Spec.Containers[0].Image), pod, changed); err != nil {
			return Unready, err
		}
		r.containers[pod.UID] = c
		go c.run(ctx)
	}
	return State(c.state.Load()), nil
}

// Stop sends the pod's process SIGTERM, and SIGKILL after the grace period.
// It does not wait, and reports whether the process has gone.
func (r *Runner) Stop(pod types.UID, grace time.Duration) (gone bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.containers[pod]
	if c == nil || c.ended.Load() {
		return true
	}
	c.terminate()
	time.AfterFunc(grace, c.kill)
	return false
}

// Kill ends the pod's process at once. A later Ensure starts another.
func (r *Runner) Kill(pod types.UID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.containers[pod]; c != nil {
		c.kill()
		delete(r.containers, pod)
	}
}

// Address is where the pod's process listens in place of one of its container's ports, or "".
func (r *Runner) Address(pod types.UID, port int32) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.containers[pod]; c != nil {
		return c.addresses[port]
	}
	return ""
}
