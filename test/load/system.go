package load

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"sync"
)

// System is a client of one kind of system. It shares no code with the drivers.
type System interface {
	Store
	// Prepare makes what the writes go to.
	Prepare(ctx context.Context, host string) error
	// Leads reports whether a member says that it is the leader.
	Leads(ctx context.Context, host string) bool
	// Size is how many members the system itself counts.
	Size(ctx context.Context, hosts []string) (int, error)
}

// PasswordKeeper is a system that has to be told of a new password. The others read theirs when a member starts.
type PasswordKeeper interface {
	// SetPassword gives the client's user a new password, in place of the one that the client has.
	SetPassword(ctx context.Context, hosts []string, password string) error
}

// Login is a user, or a token in place of the password.
type Login struct {
	Username, Password string
	// TLS is nil for plain text.
	TLS *tls.Config
}

// port chooses between a system's port for plain text and its port for TLS.
func (l Login) port(plain, secure int) int {
	if l.TLS != nil {
		return secure
	}
	return plain
}

func (l Login) basicAuth() http.Header {
	authorized := http.Request{Header: http.Header{}}
	authorized.SetBasicAuth(l.Username, l.Password)
	return authorized.Header
}

// tlsFor is for a library that does not name the server by itself.
func (l Login) tlsFor(host string) *tls.Config {
	config := l.TLS.Clone()
	if config != nil {
		config.ServerName = host
	}
	return config
}

func leaderOf(ctx context.Context, system System, hosts []string) (string, error) {
	for _, host := range hosts {
		if system.Leads(ctx, host) {
			return host, nil
		}
	}
	return "", fmt.Errorf("none of %v leads", hosts)
}

// clients keeps one client for each member, until lifetime is done.
type clients[T any] struct {
	lifetime context.Context
	open     func(host string) (client T, closer func(), err error)
	byHost   sync.Map
}

func (c *clients[T]) of(host string) (T, error) {
	if client, known := c.byHost.Load(host); known {
		return client.(T), nil
	}
	client, closer, err := c.open(host)
	if err == nil {
		c.byHost.Store(host, client)
		context.AfterFunc(c.lifetime, closer)
	}
	return client, err
}
