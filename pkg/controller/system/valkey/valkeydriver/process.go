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

// These hold for all the replies on one connection.
// A Sentinel takes 40 items and about 1 KiB for each primary that it monitors.
const (
	mostBytes = 1 << 20
	mostItems = 1 << 16
	// The client takes about so much memory for an item, and for each list or map, which it reads by calling itself.
	itemWeight, listWeight = 96, 512
)

var (
	errLength = errors.New("the reply declares an impossible length")
	errBytes  = fmt.Errorf("the reply is over %d MiB", mostBytes>>20)
	errItems  = fmt.Errorf("the reply has more than %d items", mostItems)
)

// declaration is what may be the length of a string or a list.
type declaration struct {
	// kind is the character before the digits, or zero if there is no length.
	kind     byte
	negative bool
	length   int
}

// bounded refuses lengths that the client would allocate on trust, and so lets no member end the controller.
type bounded struct {
	net.Conn
	ctx context.Context
	// reading is the length that is being read.
	reading declaration
	// ended is the length before the last character, if that character has ended one.
	ended declaration
	// These are sums: of the bytes read, and of the bytes, items and lists declared.
	read, bytes, items, lists int
}

func (b *bounded) weight() int { return max(b.read, b.bytes) + b.items*itemWeight + b.lists*listWeight }

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.Conn.Read(p)
	before := b.weight()
	for _, c := range p[:n] {
		if err := b.take(c); err != nil {
			return 0, err
		}
	}
	if err := wire.Reserve(b.ctx, b.weight()-before); err != nil {
		return 0, err
	}
	return n, err
}

// take counts a length where the client would: its digits are followed by one character, and a line feed. Texts have
// the likes of offset=123456789,lag=0 and [77->-292f8b], which are no lengths.
func (b *bounded) take(c byte) error {
	b.read++
	ended, now := b.ended, &b.reading
	b.ended = declaration{}
	inLength := now.kind != 0
	switch {
	case b.read > mostBytes:
		return errBytes
	case inLength && c >= '0' && c <= '9':
		now.length = min(10*now.length+int(c-'0'), mostBytes+1)
		return nil
	case inLength && c == '?': // The parts of a streamed reply would go uncounted.
		return errLength
	case inLength && c == '-' && now.length == 0 && !now.negative:
		now.negative = true
		return nil
	case c == '\n':
		last := *now
		*now = declaration{}
		return cmp.Or(b.declare(ended), b.declare(last))
	}
	b.ended = *now
	*now = declaration{}
	if strings.IndexByte("$*%~>|=!", c) >= 0 {
		now.kind = c
	}
	return nil
}

func (b *bounded) declare(d declaration) error {
	switch d.kind {
	case 0:
		return nil
	case '$', '=', '!':
		b.bytes += d.length
	default:
		b.items += d.length
		b.lists++
	}
	switch {
	case d.negative && d.length > 1:
		return errLength
	case b.bytes > mostBytes:
		return errBytes
	case b.items > mostItems:
		return errItems
	}
	return nil
}
