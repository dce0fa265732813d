package program

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	loopback     = "127.0.0.1"
	restartDelay = time.Second
	// A process is probed often until it is ready, so that an install is quick.
	probeUnready = 100 * time.Millisecond
	probeReady   = 2 * time.Second
	probeTimeout = 5 * time.Second
)

// container is the first container of a pod, from its start until the pod ends.
type container struct {
	host    Host
	pod     *corev1.Pod
	spec    *corev1.Container
	program string
	env     []string
	// addresses has a free port on loopback for each of the container's ports.
	addresses map[int32]string
	changed   func()

	state atomic.Int32
	ended atomic.Bool
	// terminating and killed are done once the pod's process is to get SIGTERM and SIGKILL.
	terminating, killed context.Context
	terminate, kill     context.CancelFunc
}

func newContainer(ctx context.Context, host Host, program string, pod *corev1.Pod, changed func()) (*container, error) {
	c := &container{
		host:      host,
		pod:       pod,
		spec:      &pod.Spec.Containers[0],
		program:   program,
		addresses: map[int32]string{},
		changed:   changed,
	}
	ports, err := host.FreePorts(ctx, len(c.spec.Ports))
	if err != nil {
		return nil, err
	}
	for i, port := range c.spec.Ports {
		c.addresses[port.ContainerPort] = net.JoinHostPort(loopback, ports[i])
	}
	kubeconfig, err := host.Kubeconfig(ctx, pod)
	if err != nil {
		return nil, err
	}
	c.env = append(environment(pod), "KUBECONFIG="+kubeconfig)
	c.killed, c.kill = context.WithCancel(ctx)
	c.terminating, c.terminate = context.WithCancel(c.killed)
	return c, nil
}

// environment has the variables that are given outright, or that name the pod. Any other is left out.
func environment(pod *corev1.Pod) []string {
	fields := map[string]string{
		"metadata.name":      pod.Name,
		"metadata.namespace": pod.Namespace,
		"spec.nodeName":      pod.Spec.NodeName,
		"status.podIP":       loopback,
	}
	var env []string
	for _, variable := range pod.Spec.Containers[0].Env {
		switch {
		case variable.ValueFrom == nil:
			env = append(env, variable.Name+"="+variable.Value)
		case variable.ValueFrom.FieldRef != nil:
			env = append(env, variable.Name+"="+fields[variable.ValueFrom.FieldRef.FieldPath])
		}
	}
	return env
}

// args expands $(NAME), and moves an address such as the one in --listen=:8080 to loopback.
func (c *container) args() []string {
	args := slices.Clone(c.spec.Args)
	for i := range args {
		for _, variable := range c.env {
			name, value, _ := strings.Cut(variable, "=")
			args[i] = strings.ReplaceAll(args[i], "$("+name+")", value)
		}
		for port, address := range c.addresses {
			if flag, listens := strings.CutSuffix(args[i], fmt.Sprintf("=:%d", port)); listens {
				args[i] = flag + "=" + address
			}
		}
	}
	return args
}

func (c *container) set(state State) {
	if c.state.Swap(int32(state)) != int32(state) {
		c.changed()
	}
}

// run restarts the process as the pod's restart policy says.
func (c *container) run(ctx context.Context) {
	defer c.changed()
	defer c.ended.Store(true)
	for c.terminating.Err() == nil {
		c.set(Unready)
		err := c.runOnce(ctx)
		policy := c.pod.Spec.RestartPolicy
		switch {
		case err == nil && policy != corev1.RestartPolicyAlways:
			c.set(Succeeded)
			return
		case policy == corev1.RestartPolicyNever:
			c.set(Failed)
			return
		}
		c.set(BackingOff)
		select {
		case <-time.After(restartDelay):
		case <-c.terminating.Done():
		}
	}
}

func (c *container) runOnce(ctx context.Context) error {
	cmd := exec.CommandContext(c.killed, c.program, c.args()...)
	cmd.Env = c.env
	process, err := c.host.Start(c.pod.Namespace+"/"+c.pod.Name, cmd)
	if err != nil {
		return err
	}
	// The signal fails only if the process has gone already.
	defer context.AfterFunc(c.terminating, func() { _ = process.Signal(syscall.SIGTERM) })()
	for {
		state, period := Unready, probeUnready
		if c.probe(ctx) {
			state, period = Ready, probeReady
		}
		c.set(state)
		select {
		case <-time.After(period):
		case <-process.Done():
			return process.Wait()
		}
	}
}

// probe makes the container's readiness probe, if that is an HTTP one.
func (c *container) probe(ctx context.Context) bool {
	if c.spec.ReadinessProbe == nil || c.spec.ReadinessProbe.HTTPGet == nil {
		return true
	}
	get := c.spec.ReadinessProbe.HTTPGet
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	url := "http://" + c.addresses[Port(c.pod, get.Port)] + get.Path
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode < http.StatusBadRequest
}

// Port is the number of a port of the pod's first container, or 0.
func Port(pod *corev1.Pod, port intstr.IntOrString) int32 {
	for _, declared := range pod.Spec.Containers[0].Ports {
		if port == intstr.FromInt32(declared.ContainerPort) || port == intstr.FromString(declared.Name) {
			return declared.ContainerPort
		}
	}
	return 0
}
