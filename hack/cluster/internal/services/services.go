// Package services takes the API server's calls of a Service
// to the process of one of its simulated pods, as kube-proxy would.
package services

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	coreinformers "k8s.io/client-go/informers/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"

	"quorate.dev/quorate/hack/cluster/internal/program"
)

// EgressConfig has the API server make its connections into the cluster through the proxy at a socket.
func EgressConfig(socket string) []byte {
	return fmt.Appendf(nil, `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection:
    proxyProtocol: HTTPConnect
    transport:
      uds: {udsName: %q}
`, socket)
}

// proxy connects to nothing but the runner's processes.
type proxy struct {
	services corelisters.ServiceLister
	pods     corelisters.PodLister
	runner   *program.Runner
}

// Start serves at the socket until ctx ends. The caller runs the informers.
func Start(ctx context.Context, socket string, core coreinformers.Interface, runner *program.Runner) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           &proxy{core.Services().Lister(), core.Pods().Lister(), runner},
		ReadHeaderTimeout: time.Minute,
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }() // It returns when it is closed.
	return nil
}

func (p *proxy) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	addresses := p.endpoints(request.RequestURI)
	if request.Method != http.MethodConnect || len(addresses) == 0 {
		http.Error(response, "no process serves "+request.RequestURI, http.StatusServiceUnavailable)
		return
	}
	process, err := new(net.Dialer).DialContext(request.Context(), "tcp", addresses[rand.N(len(addresses))])
	if err != nil {
		http.Error(response, err.Error(), http.StatusBadGateway)
		return
	}
	defer process.Close()
	client, buffered, err := http.NewResponseController(response).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	if _, err := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	// The end of either direction, for whatever reason, ends both.
	go func() {
		_, _ = io.Copy(process, buffered)
		_ = process.Close()
	}()
	_, _ = io.Copy(client, process)
}

// endpoints lists the addresses of the Ready processes behind a Service's cluster IP and port.
func (p *proxy) endpoints(target string) []string {
	services, _ := p.services.List(labels.Everything()) // A lister returns no errors.
	var addresses []string
	for _, service := range services {
		for _, port := range service.Spec.Ports {
			served := net.JoinHostPort(service.Spec.ClusterIP, strconv.Itoa(int(port.Port)))
			if served != target || len(service.Spec.Selector) == 0 {
				continue
			}
			pods, _ := p.pods.Pods(service.Namespace).List(labels.SelectorFromSet(service.Spec.Selector))
			for _, pod := range pods {
				address := p.runner.Address(pod.UID, program.Port(pod, port.TargetPort))
				if address != "" && serving(pod) {
					addresses = append(addresses, address)
				}
			}
		}
	}
	return addresses
}

func serving(pod *corev1.Pod) bool {
	ready := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, ready)
}
