package zookeeperdriver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// Client speaks to a client port of ZooKeeper, or of a server that has the same protocol.
type Client struct {
	Port   int32
	Access driver.Access
}

func (c Client) dial(ctx context.Context, peer driver.Peer, access driver.Access) (net.Conn, error) {
	if peer.IP == "" {
		return nil, errors.New(peer.Name + " is not running")
	}
	return wire.Connect(ctx, peer, c.Port, access)
}

// Say sends a four-letter word, which the server answers and then hangs up.
func (c Client) Say(ctx context.Context, peer driver.Peer, word string) (string, error) {
	return wire.Text(ctx, peer, word, func() (string, error) {
		return driver.Try(ctx, c.Access, func(access driver.Access) (string, error) {
			return c.send(ctx, peer, access, word)
		})
	})
}

func (c Client) send(ctx context.Context, peer driver.Peer, access driver.Access, word string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, driver.Timeout)
	defer cancel()
	conn, err := c.dial(ctx, peer, access)
	if err != nil {
		return "", err
	}
	var reply []byte
	if _, err = io.WriteString(conn, word); err == nil {
		reply, err = io.ReadAll(wire.Counted(ctx, io.LimitReader(conn, mostBytes+1)))
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: %w", word, cmp.Or(ctx.Err(), err))
	case len(reply) > mostBytes:
		return "", fmt.Errorf("%s: the reply is longer than %d bytes", word, mostBytes)
	}
	return string(reply), nil
}

// Read gives the data of a node, under the name of a request. It opens a session, which takes a quorum.
func (c Client) Read(ctx context.Context, peer driver.Peer, request, path string) (string, error) {
	return wire.Text(ctx, peer, request, func() (string, error) {
		return c.inSession(ctx, peer, func(s session) (string, error) {
			data, _, err := s.conn.Get(path)
			return string(data), err
		}, markRefusal)
	})
}

// Field is the rest of the first line of a reply that begins with label.
func Field(reply, label string) string {
	for line := range strings.Lines(reply) {
		if value, found := strings.CutPrefix(line, label); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
