// Package valkey drives Valkey or Redis, where each pod has a server and a Sentinel.
package valkey

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	client "github.com/valkey-io/valkey-go"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/membership/driver"
	"quorate.dev/quorate/pkg/controller/membership/internal/wire"
)

type valkey struct {
	spec   *v1alpha1.ValkeyDriver
	access driver.Access
}

// New returns the driver for a spec that has its defaults applied.
func New(spec *v1alpha1.ValkeyDriver, access driver.Access) driver.Driver {
	return valkey{spec, access}
}

// process is a server or a Sentinel. It is connected to on first use, until its context is done.
type process struct {
	valkey
	ctx                context.Context
	peer               member.Peer
	port               int32
	username, password string
	client             client.Client
}

func (v valkey) server(ctx context.Context, peer member.Peer) *process {
	return &process{valkey: v, ctx: ctx, peer: peer, port: v.spec.Port, username: v.access.Username, password: v.access.Password}
}

func (v valkey) sentinel(ctx context.Context, peer member.Peer) *process {
	p := v.server(ctx, peer)
	if p.port = v.spec.SentinelPort; v.access.SentinelPassword != "" {
		p.username, p.password = v.access.SentinelUsername, v.access.SentinelPassword
	}
	return p
}

func (p *process) dial(context.Context, string, *net.Dialer, *tls.Config) (net.Conn, error) {
	conn, err := wire.Dial(p.ctx, p.peer, p.port)
	if err == nil {
		conn, err = wire.Secure(p.ctx, conn, p.access, p.peer)
	}
	if err != nil {
		return nil, err
	}
	return &bounded{Conn: conn}, nil
}

func (p *process) do(command ...string) (message client.ValkeyMessage, err error) {
	if p.client == nil {
		connected, err := client.NewClient(client.ClientOption{
			InitAddress: []string{driver.Address(p.peer, p.port)}, DialCtxFn: p.dial, Username: p.username, Password: p.password,
			ForceSingleClient: true, DisableCache: true, DisableRetry: true, ClientSetInfo: client.DisableClientSetInfo,
			PipelineMultiplex: -1, RingScaleEachConn: 2, ReadBufferEachConn: 16 << 10, WriteBufferEachConn: 1 << 10,
		})
		if connected != nil {
			context.AfterFunc(p.ctx, connected.Close)
		}
		if err != nil {
			return message, p.explain(command, err)
		}
		p.client = connected
	}
	message, err = p.client.Do(p.ctx, p.client.B().Arbitrary(command[0]).Args(command[1:]...).Build()).ToMessage()
	return message, p.explain(command, err)
}

func (p *process) explain(command []string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s on port %d: %w", strings.Join(command, " "), p.port, cmp.Or(p.ctx.Err(), err))
}

// refusal is the text of an error that the process itself gave, or "".
func refusal(err error) string {
	if said, refused := errors.AsType[*client.ValkeyError](err); refused {
		return said.Error()
	}
	return ""
}

// Join has nothing to do: a new server follows the primary, and the Sentinels find it there.
func (valkey) Join(context.Context, member.Peer, member.Peer) error { return nil }

// Leave has nothing to do until the pod is gone.
func (valkey) Leave(context.Context, member.Peer, member.Peer) error { return nil }

// HandOff cannot choose the successor, which only replica-priority steers.
func (v valkey) HandOff(ctx context.Context, leader, _ member.Peer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	now, err := v.ask(ctx, leader)
	// Another failover would unseat the new primary.
	if err != nil || !now.server.primary || wire.NameOf(now.primary.Address, []member.Peer{leader}) != leader.Name || now.primary.failingOver() {
		return err
	}
	_, err = v.sentinel(ctx, leader).do("SENTINEL", "FAILOVER", now.primary.Name, "COORDINATED")
	if strings.HasPrefix(refusal(err), "INPROG") {
		return nil
	}
	return err
}

// Step has the Sentinels forget a member that is gone. A Sentinel that is reset knows
// no other for some seconds, so each waits until the last has found the rest again.
func (v valkey) Step(ctx context.Context, call member.Call, members []member.Peer) error {
	if call.Verb != member.AfterRemoval {
		return nil
	}
	members = slices.DeleteFunc(slices.Clone(members), func(peer member.Peer) bool { return peer.Leaving() })
	var stale *driver.Answer[state]
	for _, answer := range driver.AskEach(ctx, members, driver.Timeout, v.ask) {
		switch known, others := answer.Value.primary, len(members)-1; {
		case answer.Err != nil:
			return fmt.Errorf("%s: %w", answer.Name, answer.Err)
		case known.Sentinels < others || known.Replicas < others:
			return fmt.Errorf("the Sentinel of %s has yet to find the other members", answer.Name)
		case known.Sentinels > others || slices.ContainsFunc(answer.Value.replicas, func(r instance) bool { return r.down() && !isMember(r, members) }):
			stale = cmp.Or(stale, answer)
		}
	}
	if stale == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, driver.Timeout)
	defer cancel()
	if _, err := v.sentinel(ctx, stale.Peer).do("SENTINEL", "RESET", literally.Replace(stale.Value.primary.Name)); err != nil {
		return err
	}
	return fmt.Errorf("the Sentinel of %s has been reset, and has yet to find the other members", stale.Name)
}

func isMember(server instance, members []member.Peer) bool {
	name := wire.NameOf(server.Address, members)
	return slices.ContainsFunc(members, func(peer member.Peer) bool { return peer.Name == name })
}

// literally keeps a name from being read as a pattern.
var literally = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
