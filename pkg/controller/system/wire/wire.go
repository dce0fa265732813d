// Package wire is how drivers reach members. Every connection and every reply of an
// observation passes through it, so that a probe can route, record and replay them.
package wire

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"syscall"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

// Dialer connects to a member's port.
type Dialer func(ctx context.Context, peer driver.Peer, port int32) (net.Conn, error)

// Reply is what a member answered. Only HTTP has a status.
type Reply struct {
	Status int
	// Headers is nil unless the request asked for them.
	Headers http.Header
	Body    []byte
}

// Tap stands between a driver and a member's reply. It need not call send.
type Tap func(peer driver.Peer, request string, send func() (Reply, error)) (Reply, error)

// Route is how the calls under one context reach members. The zero value is directly.
type Route struct {
	Dial Dialer
	Tap  Tap
}

type routeKey struct{}

// With has drivers take a route.
func With(ctx context.Context, route Route) context.Context {
	return context.WithValue(ctx, routeKey{}, route)
}

func routeOf(ctx context.Context) Route {
	route, _ := ctx.Value(routeKey{}).(Route)
	return route
}

// ErrNotRecorded is wrapped by the error for a reply that a recording lacks.
var ErrNotRecorded = errors.New("the recording has no")

// ErrNotRunning refuses a member with no address, which would mean the controller's own host.
var ErrNotRunning = errors.New("the member is not running")

// Dial connects to a member's pod, whatever its name resolves to. The connection
// is closed when ctx is done, since the address may soon be another pod's.
func Dial(ctx context.Context, peer driver.Peer, port int32) (net.Conn, error) {
	var conn net.Conn
	var err error
	dial := routeOf(ctx).Dial
	switch {
	case peer.IP == "":
		return nil, ErrNotRunning
	case dial != nil:
		conn, err = dial(ctx, peer, port)
	default:
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", driver.Address(peer, port))
	}
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return quietWriter{conn}, nil
}

// quietWriter leaves it to the next read to tell that a member has hung up. Under TLS 1.3 a server refuses
// a certificate only after the handshake, and a write that failed first would hide the alert that says so.
type quietWriter struct{ net.Conn }

func (c quietWriter) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) {
		return len(p), nil
	}
	return n, err
}

// Connect is Dial with TLS, if the access has any.
func Connect(ctx context.Context, peer driver.Peer, port int32, access driver.Access) (net.Conn, error) {
	conn, err := Dial(ctx, peer, port)
	config := access.TLSFor(peer)
	if err != nil || config == nil {
		return conn, err
	}
	secured := tls.Client(conn, config)
	return secured, secured.HandshakeContext(ctx)
}

// Exchange makes one request, whose name is that of its file in a recording.
func Exchange(ctx context.Context, peer driver.Peer, request string, send func() (Reply, error)) (Reply, error) {
	tap := routeOf(ctx).Tap
	if tap == nil {
		return send()
	}
	sent := false
	reply, err := tap(peer, request, func() (Reply, error) {
		sent = true
		return send()
	})
	if err == nil && !sent {
		err = Reserve(ctx, len(reply.Body)) // A recorded reply meets the same limit as a real one.
	}
	return reply, err
}

// Text is Exchange for a protocol that has no status.
func Text(ctx context.Context, peer driver.Peer, request string, send func() (string, error)) (string, error) {
	reply, err := Exchange(ctx, peer, request, func() (Reply, error) {
		text, err := send()
		return Reply{Body: []byte(text)}, err
	})
	return string(reply.Body), err
}

// Value is Exchange for a client that decodes its replies. They are recorded as JSON.
func Value[T any](ctx context.Context, peer driver.Peer, request string, send func() (T, error)) (value T, err error) {
	if routeOf(ctx).Tap == nil {
		return send()
	}
	reply, err := Exchange(ctx, peer, request, func() (reply Reply, err error) {
		sent, err := send()
		if err == nil {
			reply.Body, err = json.Marshal(sent)
		}
		return reply, err
	})
	if err == nil {
		err = json.Unmarshal(reply.Body, &value)
	}
	return value, err
}
