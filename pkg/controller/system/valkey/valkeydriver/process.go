package valkeydriver

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"

	client "github.com/valkey-io/valkey-go"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// process is a server or a Sentinel. It is connected to on first use, until its context is done.
type process struct {
	access     driver.Access
	ctx        context.Context
	peer       driver.Peer
	port       int32
	isSentinel bool
	client     client.Client
	// connectedWith is the access that the client has.
	connectedWith driver.Access
}

func (v valkey) server(ctx context.Context, peer driver.Peer) *process {
	return &process{access: v.access, ctx: ctx, peer: peer, port: v.spec.Port}
}

func (v valkey) sentinel(ctx context.Context, peer driver.Peer) *process {
	return &process{access: v.access, ctx: ctx, peer: peer, port: v.spec.SentinelPort, isSentinel: true}
}

func (p *process) connect(access driver.Access) error {
	username, password := access.Username, access.Password
	if p.isSentinel && access.SentinelPassword != "" {
		username, password = access.SentinelUsername, access.SentinelPassword
	}
	dial := func(context.Context, string, *net.Dialer, *tls.Config) (net.Conn, error) {
		conn, err := wire.Connect(p.ctx, p.peer, p.port, access)
		if err != nil {
			return nil, err
		}
		return &bounded{Conn: conn, ctx: p.ctx}, nil
	}
	connected, err := client.NewClient(client.ClientOption{
		InitAddress: []string{driver.Address(p.peer, p.port)}, DialCtxFn: dial, Username: username, Password: password,
		ForceSingleClient: true, DisableCache: true, DisableRetry: true, ClientSetInfo: client.DisableClientSetInfo,
		PipelineMultiplex: -1, RingScaleEachConn: 2, ReadBufferEachConn: 16 << 10, WriteBufferEachConn: 1 << 10,
	})
	if connected != nil {
		context.AfterFunc(p.ctx, connected.Close)
	}
	if err == nil {
		p.client = connected
		p.connectedWith = access
	}
	return err
}

func (p *process) do(command ...string) (client.ValkeyMessage, error) {
	return driver.Try(p.ctx, p.access, func(access driver.Access) (client.ValkeyMessage, error) {
		if p.client == nil || p.connectedWith != access {
			if err := p.connect(access); err != nil {
				return client.ValkeyMessage{}, p.explain(command, err)
			}
		}
		message, err := p.client.Do(p.ctx, p.client.B().Arbitrary(command[0]).Args(command[1:]...).Build()).ToMessage()
		return message, p.explain(command, err)
	})
}

// refusal matches the errors of a process that does not let the driver in. Before
// Redis 6 they have no code of their own, and the client takes off their "ERR".
var refusal = regexp.MustCompile(`^(NOAUTH|WRONGPASS|NOPERM|DENIED|invalid password|AUTH <password> called|Client sent AUTH)`)

// explain leaves out the arguments of a command, which may have come from a reply.
func (p *process) explain(command []string, err error) error {
	if err == nil {
		return nil
	}
	if said, is := errors.AsType[*client.ValkeyError](err); is {
		err = replyError(cmp.Or(errorCode.FindString(said.Error()), "ERR"))
		if refusal.MatchString(said.Error()) {
			err = driver.Refused(fmt.Errorf("%w; check credentialsSecret or credentials, and the rights that they give", err))
		}
	}
	name := strings.Join(command[:min(len(command), 2)], " ")
	if command[0] == "REPLICAOF" {
		name = command[0] // It has no subcommand.
	}
	return fmt.Errorf("%s on port %d: %w", name, p.port, cmp.Or(p.ctx.Err(), err))
}

// replyError is the start of an error that a process gave. The rest may repeat a command, with its password.
type replyError string

func (e replyError) Error() string { return "it answered " + string(e) }

var errorCode = regexp.MustCompile(`^(NOAUTH|WRONGPASS|NOPERM|DENIED|LOADING|BUSY|MISCONF|MASTERDOWN|INPROG|NOQUORUM|NOGOODSLAVE|` +
	`[Uu]nknown (sub)?command|[Ww]rong number of arguments|syntax error|No such master|max number of clients reached)`)
