package zookeeperdriver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/semaphore"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

const (
	configPath = "/zookeeper/config"
	// sessionTimeout is how long a server keeps a session that was cut off.
	sessionTimeout = 10 * time.Second
)

// sessions bounds those of all sets together, since the library takes 2.5 MiB of buffers for each.
var sessions = semaphore.NewWeighted(24)

// session is a client's session with one server. Opening it takes a quorum, and brings that server up to date.
type session struct{ conn *zk.Conn }

// inSession opens a session with one member, uses it, and has any error explained.
func (c Client) inSession(
	ctx context.Context, peer driver.Peer, use func(session) (string, error), explain func(error) error,
) (string, error) {
	return driver.Try(ctx, c.Access, func(access driver.Access) (text string, _ error) {
		if err := sessions.Acquire(ctx, 1); err != nil {
			return "", err
		}
		defer sessions.Release(1)
		ctx, cancel := context.WithTimeout(ctx, driver.Timeout)
		defer cancel()
		s, err := c.open(ctx, peer, access)
		if err == nil {
			text, err = use(s)
		}
		if err != nil {
			return "", fmt.Errorf("asking %s: %w", peer.Name, cmp.Or(ctx.Err(), explain(err)))
		}
		return text, nil
	})
}

// inSession returns the text of one member's list of servers.
// If there is a change to make, that is given the session and the list.
func (e ensemble) inSession(ctx context.Context, peer driver.Peer, change func(session, config) error) (string, error) {
	return e.client().inSession(ctx, peer, func(s session) (string, error) {
		text, _, err := s.conn.Get(configPath)
		if err != nil || change == nil {
			return string(text), err
		}
		c, err := parseConfig(string(text))
		if err != nil {
			return "", err
		}
		return string(text), change(s, c)
	}, explain)
}

// open returns a session that ends with ctx.
func (c Client) open(ctx context.Context, peer driver.Peer, access driver.Access) (session, error) {
	// The socket outlives ctx for as long as the session takes to close.
	lifetime, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	connecting := context.AfterFunc(ctx, hangUp)
	socket, err := c.dial(lifetime, peer, access)
	connecting()
	if err != nil {
		hangUp()
		return session{}, err
	}
	conn, _, err := zk.Connect([]string{driver.Address(peer, c.Port)}, sessionTimeout,
		zk.WithDialer(once(&framed{Conn: socket})), zk.WithMaxBufferSize(mostBytes),
		zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		hangUp()
		return session{}, err
	}
	// Close fails pending requests at once, and then waits up to a second for the server.
	context.AfterFunc(ctx, func() {
		conn.Close()
		hangUp()
	})
	if access.Username != "" {
		err = conn.AddAuth("digest", []byte(access.Username+":"+access.Password))
	}
	return session{conn}, err
}

// once keeps the library from reconnecting: by then the address may be another pod's.
func once(socket net.Conn) zk.Dialer {
	used := false
	return func(string, string, time.Duration) (net.Conn, error) {
		if used {
			return nil, net.ErrClosed
		}
		used = true
		return socket, nil
	}
}

// readConfig is the list of servers as one member has it.
func (e ensemble) readConfig(ctx context.Context, peer driver.Peer) (config, error) {
	text, err := wire.Text(ctx, peer, "config", func() (string, error) { return e.inSession(ctx, peer, nil) })
	if err != nil {
		return config{}, err
	}
	return parseConfig(text)
}

// add and remove apply only if the list is still c.
func (s session) add(c config, line string) error {
	_, err := s.conn.IncrementalReconfig([]string{line}, nil, c.version)
	return err
}

func (s session) remove(c config, leaver server) error {
	_, err := s.conn.IncrementalReconfig(nil, []string{fmt.Sprint(leaver.id)}, c.version)
	return err
}

// commit takes a write through the quorum. ZooKeeper commits a refusal like any other transaction,
// so creating a node that always exists will do, needs no permission and leaves nothing behind.
func (s session) commit() error {
	_, err := s.conn.Create("/zookeeper", nil, zk.FlagPersistent, zk.WorldACL(zk.PermRead))
	if errors.Is(err, zk.ErrNodeExists) || errors.Is(err, zk.ErrNoAuth) {
		return nil
	}
	return err
}
