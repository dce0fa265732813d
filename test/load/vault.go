package load

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

type vault struct{ api }

// NewVault writes to a key-value engine, with the password as its token.
func NewVault(_ context.Context, login Login) System { return vaultAs(login) }

func vaultAs(login Login) vault {
	return vault{api{port: 8200, header: http.Header{"X-Vault-Token": {login.Password}}, tls: login.TLS}}
}

// InitVault returns the one unseal key, and the root token.
func InitVault(ctx context.Context, host string, config *tls.Config) (key, token string, err error) {
	var made struct {
		Keys  []string
		Token string `json:"root_token"`
	}
	reply, err := vaultAs(Login{TLS: config}).send(ctx, http.MethodPut, host, "/v1/sys/init",
		`{"secret_shares": 1, "secret_threshold": 1}`)
	if err == nil {
		err = json.Unmarshal(reply, &made)
	}
	if err != nil {
		return "", "", err
	}
	return made.Keys[0], made.Token, nil
}

// UnsealVault unseals a member if it is running and sealed.
func UnsealVault(ctx context.Context, host, key string, config *tls.Config) {
	anonymous := vaultAs(Login{TLS: config})
	asking, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	status, err := get[struct{ Sealed bool }](asking, anonymous.api, host, "/v1/sys/seal-status")
	if err == nil && status.Sealed {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		_ = anonymous.do(ctx, http.MethodPut, host, "/v1/sys/unseal", `{"key": "`+key+`"}`) // The caller tries again.
	}
}

// RemoveVaultServer does as vault operator raft list-peers and remove-peer do, for the server in the given pod.
func RemoveVaultServer(ctx context.Context, host string, login Login, pod string) error {
	v := vaultAs(login)
	raft, err := v.raft(ctx, host)
	if err != nil {
		return err
	}
	for _, server := range raft.Servers {
		if strings.HasPrefix(server.Address, pod+".") {
			return v.do(ctx, http.MethodPost, host, "/v1/sys/storage/raft/remove-peer", `{"server_id": "`+server.ID+`"}`)
		}
	}
	return fmt.Errorf("%s is not among %v", pod, raft.Servers)
}

func (v vault) Prepare(ctx context.Context, host string) error {
	return v.do(ctx, http.MethodPost, host, "/v1/sys/mounts/load", `{"type": "kv"}`)
}

// SetPassword makes a token with the same rights, and revokes the client's present token.
func (v vault) SetPassword(ctx context.Context, hosts []string, token string) error {
	if err := v.do(ctx, http.MethodPost, hosts[0], "/v1/auth/token/create-orphan", `{"id": "`+token+`"}`); err != nil {
		return err
	}
	return v.do(ctx, http.MethodPost, hosts[0], "/v1/auth/token/revoke-self", "")
}

func (v vault) Write(ctx context.Context, host, key string) error {
	return v.do(ctx, http.MethodPut, host, "/v1/load/"+key, `{"a": "b"}`)
}

func (v vault) Keys(ctx context.Context, host string) ([]string, error) {
	list, err := get[struct{ Data struct{ Keys []string } }](ctx, v.api, host, "/v1/load/?list=true")
	return list.Data.Keys, err
}

func (v vault) Leads(ctx context.Context, host string) bool {
	return v.do(ctx, http.MethodGet, host, "/v1/sys/health", "") == nil
}

func (v vault) Size(ctx context.Context, hosts []string) (int, error) {
	raft, err := v.raft(ctx, hosts[0])
	return raft.voters(), err
}

func (v vault) raft(ctx context.Context, host string) (raftConfiguration, error) {
	reply, err := get[struct {
		Data struct{ Config raftConfiguration }
	}](ctx, v.api, host, "/v1/sys/storage/raft/configuration")
	return reply.Data.Config, err
}
