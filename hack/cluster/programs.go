package cluster

import (
	"context"
	"os/exec"
	"path/filepath"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/hack/cluster/internal/program"
)

const (
	programsDir  = "programs"
	egressSocket = "egress.sock"
	// A pod's token is never renewed.
	podTokenLife = 365 * 24 * time.Hour
)

// LoadProgram is LoadImage for simulated nodes: each later pod of the image runs the program, as a process on loopback.
func (c *Cluster) LoadProgram(image, path string) error {
	if err := c.require(Simulated, "LoadProgram"); err != nil {
		return err
	}
	return program.Load(c.path(programsDir), image, path)
}

// LoadProgram is [Cluster.LoadProgram] for a kept cluster.
func (k Kept) LoadProgram(image, path string) error {
	return program.Load(filepath.Join(k.Dir, programsDir), image, path)
}

// programHost implements [program.Host].
type programHost struct{ cluster *Cluster }

func (h programHost) Start(name string, cmd *exec.Cmd) (program.Process, error) {
	return h.cluster.startCommand(name, cmd)
}

func (h programHost) FreePorts(ctx context.Context, n int) ([]string, error) {
	return freePorts(ctx, n)
}

func (h programHost) Kubeconfig(ctx context.Context, pod *corev1.Pod) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: new(int64(podTokenLife.Seconds())),
		BoundObjectRef: &authenticationv1.BoundObjectReference{
			APIVersion: "v1",
			Kind:       "Pod",
			Name:       pod.Name,
			UID:        pod.UID,
		},
	}}
	accounts := h.cluster.internal.CoreV1().ServiceAccounts(pod.Namespace)
	granted, err := accounts.CreateToken(ctx, pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	path := h.cluster.path(programsDir, string(pod.UID)+".kubeconfig")
	return path, h.cluster.writeKubeconfig(path, pod.Spec.ServiceAccountName, granted.Status.Token, pod.Namespace)
}
