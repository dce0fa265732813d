package cluster

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/hack/cluster/internal/services"
)

const (
	serviceRange = "10.96.0.0/16"
	// apiServiceIP is the address of the "kubernetes" Service.
	apiServiceIP = "10.96.0.1"
)

func (c *Cluster) startControlPlane(ctx context.Context) error {
	ports, err := freePorts(ctx, 3)
	if err != nil {
		return err
	}
	etcdURL := "http://127.0.0.1:" + ports[0]
	peerURL := "http://127.0.0.1:" + ports[1]
	apiPort := ports[2]
	egress := c.path("egress.yaml")
	if err := os.WriteFile(egress, services.EgressConfig(c.path(egressSocket)), 0o600); err != nil {
		return err
	}
	// Endpoints cannot hold a loopback address.
	serving := []string{
		"--bind-address=127.0.0.1", "--endpoint-reconciler-type=none", "--egress-selector-config-file=" + egress,
	}
	// Simulated nodes fail when a test says so, and never because the machine is busy.
	nodeGrace := "1h"
	if c.Kind == Real {
		// The network is private, and this makes in-cluster configuration work.
		apiPort = "443"
		// With no kube-proxy, webhook calls have to go to pod addresses.
		serving = []string{"--bind-address=0.0.0.0", "--enable-aggregator-routing"}
		nodeGrace = realNodeGrace
	}
	c.APIServer = "https://" + net.JoinHostPort(c.HostIP, apiPort)

	err = c.startEssential("etcd", "--data-dir="+c.path("etcd"), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL)
	if err != nil {
		return err
	}
	if err := c.writeCredentials(); err != nil {
		return err
	}
	audit, err := c.auditArgs()
	if err != nil {
		return err
	}
	err = c.startEssential("kube-apiserver", slices.Concat(serving, []string{
		"--etcd-servers=" + etcdURL, "--advertise-address=" + c.HostIP, "--secure-port=" + apiPort,
		"--tls-cert-file=" + c.path("cert.pem"), "--tls-private-key-file=" + c.path("key.pem"),
		"--token-auth-file=" + c.path("tokens.csv"), "--authorization-mode=Node,RBAC",
		"--service-account-key-file=" + c.path("key.pem"), "--service-account-signing-key-file=" + c.path("key.pem"),
		"--service-account-issuer=https://kubernetes.default.svc", "--service-cluster-ip-range=" + serviceRange,
		"--kubelet-preferred-address-types=InternalIP", "--allow-privileged",
	}, audit, c.opts.emulation(), c.opts.APIServerArgs)...)
	if err != nil {
		return err
	}
	err = c.await(ctx, "the API server", func(ctx context.Context) error {
		return c.internal.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
	if err != nil {
		return err
	}

	shared := []string{"--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=2000"}
	shared = append(shared, c.opts.emulation()...)
	err = c.startEssential("kube-controller-manager", slices.Concat(shared, []string{
		"--kubeconfig=" + c.kubeconfigOf(controllerManager), "--use-service-account-credentials",
		"--service-account-private-key-file=" + c.path("key.pem"), "--root-ca-file=" + c.path("cert.pem"),
		"--node-monitor-period=1s", "--node-monitor-grace-period=" + nodeGrace,
		// The default is a system directory, which it would create.
		"--flex-volume-plugin-dir=" + c.path("flexvolume"),
	}, c.opts.ControllerManagerArgs)...)
	if err != nil {
		return err
	}
	return c.startEssential("kube-scheduler", append(shared, "--kubeconfig="+c.kubeconfigOf(scheduler))...)
}

// awaitControllers waits for the account without which no pod is admitted.
func (c *Cluster) awaitControllers(ctx context.Context) error {
	return c.await(ctx, "the default ServiceAccount", func(ctx context.Context) error {
		_, err := c.internal.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

// freePorts holds each port until it has them all, so that they differ.
func freePorts(ctx context.Context, n int) (ports []string, err error) {
	var listeners []net.Listener
	defer func() {
		for _, listener := range listeners {
			err = errors.Join(err, listener.Close())
		}
	}()
	for range n {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		listeners = append(listeners, listener)
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
