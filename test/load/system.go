package load

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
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

// Login is a user, or a token in place of the password.
type Login struct{ Username, Password string }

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

// api is a system's JSON interface.
type api struct {
	port   int
	header http.Header
}

// direct uses no proxy, and keeps no connection to a pod that may be gone.
var direct = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// send fails unless the status is 2xx.
func (a api) send(ctx context.Context, method, host, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, fmt.Sprintf("http://%s:%d%s", host, a.port, path), bytes.NewBufferString(body))
	if err != nil {
		return nil, err
	}
	if a.header != nil {
		request.Header = a.header.Clone()
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := direct.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		return reply, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reply)
	}
	return reply, err
}

func (a api) do(ctx context.Context, method, host, path, body string) error {
	_, err := a.send(ctx, method, host, path, body)
	return err
}

func get[T any](ctx context.Context, a api, host, path string) (value T, err error) {
	reply, err := a.send(ctx, http.MethodGet, host, path, "")
	if err == nil {
		err = json.Unmarshal(reply, &value)
	}
	return value, err
}
