package prober

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/tools/remotecommand"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// ForwardFunc connects to a port on the loopback address of a member's pod, until ctx is done.
type ForwardFunc func(ctx context.Context, namespace string, peer driver.Peer, port int32) (net.Conn, error)

// In is a ForwardFunc for one namespace.
func (f ForwardFunc) In(namespace string) wire.Dialer {
	return func(ctx context.Context, peer driver.Peer, port int32) (net.Conn, error) {
		return f(ctx, namespace, peer, port)
	}
}

// ForwardThrough forwards through the API server. It listens on no local port.
func ForwardThrough(config *rest.Config, kube kubernetes.Interface) ForwardFunc {
	return func(ctx context.Context, namespace string, peer driver.Peer, port int32) (net.Conn, error) {
		target := kube.CoreV1().RESTClient().Get().Namespace(namespace).Resource("pods").Name(peer.Name).SubResource("portforward").URL()
		type outcome struct {
			conn net.Conn
			err  error
		}
		// The library's dial takes no context, and a node that is cut off would hold it up.
		done := make(chan outcome, 1)
		go func() {
			conn, err := forward(ctx, target, config, port)
			done <- outcome{conn, err}
		}()
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("forwarding port %d: %w", port, ctx.Err())
		case result := <-done:
			if result.err != nil {
				return nil, fmt.Errorf("forwarding port %d: %w", port, result.err)
			}
			return result.conn, nil
		}
	}
}

// forwarded is the near end of a port-forward.
type forwarded struct {
	net.Conn
	// refusal is what the node said, if it could not reach the port.
	refusal atomic.Pointer[error]
}

func (f *forwarded) Read(p []byte) (int, error) { return f.explain(f.Conn.Read(p)) }

func (f *forwarded) Write(p []byte) (int, error) { return f.explain(f.Conn.Write(p)) }

func (f *forwarded) explain(n int, err error) (int, error) {
	if refusal := f.refusal.Load(); err != nil && n == 0 && refusal != nil {
		return 0, *refusal
	}
	return n, err
}

func forward(ctx context.Context, target *url.URL, config *rest.Config, port int32) (net.Conn, error) {
	dialer, err := portforward.NewSPDYOverWebsocketDialer(target, config)
	if err != nil {
		return nil, err
	}
	tunnel, _, err := dialer.Dial(portforward.PortForwardProtocolV1Name)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = tunnel.Close() })
	open := func(kind string) (io.ReadWriteCloser, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, strconv.Itoa(int(port)))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return tunnel.CreateStream(headers)
	}
	faults, faultsErr := open(corev1.StreamTypeError)
	data, err := open(corev1.StreamTypeData)
	if err = errors.Join(faultsErr, err); err != nil {
		return nil, err
	}
	// A pipe has the deadlines that clients set, and that a stream lacks.
	near, far := net.Pipe()
	conn := &forwarded{Conn: near}
	go func() { _, _ = io.Copy(data, far) }()
	go func() {
		defer far.Close()
		if received, _ := io.Copy(far, data); received > 0 {
			return
		}
		if said, _ := io.ReadAll(faults); len(said) > 0 {
			conn.refusal.Store(new(errors.New(string(said))))
		}
	}()
	return conn, nil
}

// ExecThrough runs commands through the API server, over WebSockets.
func ExecThrough(config *rest.Config, kube kubernetes.Interface) driver.ExecFunc {
	return func(ctx context.Context, namespace, pod, container string, command []string, stdout, stderr io.Writer) error {
		options := &corev1.PodExecOptions{Container: container, Command: command, Stdout: true, Stderr: true}
		target := kube.CoreV1().RESTClient().Get().Namespace(namespace).Resource("pods").Name(pod).SubResource("exec").
			VersionedParams(options, scheme.ParameterCodec).URL()
		executor, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, target.String())
		if err != nil {
			return err
		}
		return executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: stdout, Stderr: stderr})
	}
}
