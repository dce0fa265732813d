package load

import (
	"context"
	"net/http"
)

type consul struct{ api }

// NewConsul writes to the key-value store. With TLS it has the password as its token.
func NewConsul(_ context.Context, login Login) System {
	c := consul{api{port: login.port(8500, 8501), tls: login.TLS}}
	if login.TLS != nil {
		c.header = http.Header{"X-Consul-Token": {login.Password}}
	}
	return c
}

// SetPassword makes a token with every right, and uses it to delete the client's present token.
func (c consul) SetPassword(ctx context.Context, hosts []string, token string) error {
	own, err := get[struct{ AccessorID string }](ctx, c.api, hosts[0], "/v1/acl/token/self")
	if err != nil {
		return err
	}
	made := `{"SecretID": "` + token + `", "Policies": [{"Name": "global-management"}]}`
	if err := c.do(ctx, http.MethodPut, hosts[0], "/v1/acl/token", made); err != nil {
		return err
	}
	c.header = http.Header{"X-Consul-Token": {token}}
	return c.do(ctx, http.MethodDelete, hosts[0], "/v1/acl/token/"+own.AccessorID, "")
}

func (consul) Prepare(context.Context, string) error { return nil }

func (c consul) Write(ctx context.Context, host, key string) error {
	return c.do(ctx, http.MethodPut, host, "/v1/kv/"+key, "1")
}

func (c consul) Keys(ctx context.Context, host string) ([]string, error) {
	return get[[]string](ctx, c.api, host, "/v1/kv/?keys&consistent")
}

func (c consul) Leads(ctx context.Context, host string) bool {
	self, err := get[struct {
		Stats struct{ Raft struct{ State string } }
	}](ctx, c.api, host, "/v1/agent/self")
	return err == nil && self.Stats.Raft.State == "Leader"
}

func (c consul) Size(ctx context.Context, hosts []string) (int, error) {
	raft, err := get[raftConfiguration](ctx, c.api, hosts[0], "/v1/operator/raft/configuration")
	return raft.voters(), err
}
