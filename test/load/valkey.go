package load

import (
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/valkey-io/valkey-go"
)

type valkeyServers struct{ clients[valkey.Client] }

// NewValkey writes keys. Only the primary takes a write.
func NewValkey(lifetime context.Context, login Login) System {
	return newValkeyServers(lifetime, login)
}

func newValkeyServers(lifetime context.Context, login Login) *valkeyServers {
	v := &valkeyServers{}
	v.lifetime = lifetime
	v.open = func(address string) (valkey.Client, func(), error) {
		client, err := valkey.NewClient(valkey.ClientOption{
			InitAddress:           []string{address},
			Password:              login.Password,
			TLSConfig:             login.TLS,
			Dialer:                net.Dialer{Timeout: time.Second},
			ForceSingleClient:     true,
			DisableCache:          true,
			DisableRetry:          true,
			DisableAutoPipelining: true,
		})
		if err != nil {
			return nil, nil, err
		}
		return client, client.Close, nil
	}
	return v
}

func (v *valkeyServers) do(
	ctx context.Context, address, command string, arguments ...string,
) (valkey.ValkeyMessage, error) {
	client, err := v.of(address)
	if err != nil {
		return valkey.ValkeyMessage{}, err
	}
	return client.Do(ctx, client.B().Arbitrary(command).Args(arguments...).Build()).ToMessage()
}

func (*valkeyServers) Prepare(context.Context, string) error { return nil }

// SetPassword has every server and Sentinel accept both passwords, and use the new one.
// Each forgets the old one when it restarts.
func (v *valkeyServers) SetPassword(ctx context.Context, hosts []string, password string) error {
	for _, step := range []struct {
		port    string
		command []string
	}{
		{":6379", []string{"ACL", "SETUSER", "default", ">" + password}},
		{":26379", []string{"ACL", "SETUSER", "default", ">" + password}},
		{":6379", []string{"CONFIG", "SET", "masterauth", password}},
		{":26379", []string{"SENTINEL", "SET", "main", "auth-pass", password}},
		{":26379", []string{"SENTINEL", "CONFIG", "SET", "sentinel-pass", password}},
	} {
		for _, host := range hosts {
			if _, err := v.do(ctx, host+step.port, step.command[0], step.command[1:]...); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *valkeyServers) Write(ctx context.Context, host, key string) error {
	_, err := v.do(ctx, host+":6379", "SET", key, "")
	return err
}

func (v *valkeyServers) Keys(ctx context.Context, host string) ([]string, error) {
	if !v.Leads(ctx, host) {
		return nil, fmt.Errorf("%s is not the primary", host)
	}
	keys, err := v.do(ctx, host+":6379", "KEYS", "*")
	if err != nil {
		return nil, err
	}
	return keys.AsStrSlice()
}

func (v *valkeyServers) Leads(ctx context.Context, host string) bool {
	info, err := v.do(ctx, host+":6379", "INFO", "replication")
	return err == nil && strings.Contains(info.String(), "role:master")
}

// Size is the most that any Sentinel counts, of servers or of Sentinels.
func (v *valkeyServers) Size(ctx context.Context, hosts []string) (size int, err error) {
	for _, host := range hosts {
		for _, kind := range []string{"REPLICAS", "SENTINELS"} {
			reply, err := v.do(ctx, host+":26379", "SENTINEL", kind, "main")
			if err != nil {
				return 0, err
			}
			others, _ := reply.ToArray() // Anything else counts as none.
			size = max(size, len(others)+1)
		}
	}
	return size, nil
}
