package load

import (
	"context"
	"io"
	"log"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
)

// ZooKeeper keeps one session with each member. The library waits a second
// before it reconnects, so a gap in its writes may be that much longer than
// ZooKeeper's own.
type ZooKeeper struct {
	lifetime context.Context

	mu       sync.Mutex
	sessions map[string]*zk.Conn
}

// NewZooKeeper returns a client whose sessions end with ctx.
func NewZooKeeper(ctx context.Context) *ZooKeeper {
	return &ZooKeeper{lifetime: ctx, sessions: map[string]*zk.Conn{}}
}

// Write creates a child of the root.
func (z *ZooKeeper) Write(ctx context.Context, host, key string) error {
	_, err := ask(ctx, z, host, func(conn *zk.Conn) (string, error) {
		return conn.Create("/"+key, nil, zk.FlagPersistent, zk.WorldACL(zk.PermAll))
	})
	return err
}

// Keys lists the root's children, once the member has caught up.
func (z *ZooKeeper) Keys(ctx context.Context, host string) ([]string, error) {
	return ask(ctx, z, host, func(conn *zk.Conn) ([]string, error) {
		if _, err := conn.Sync("/"); err != nil {
			return nil, err
		}
		keys, _, err := conn.Children("/")
		return keys, err
	})
}

// Epoch is the upper half of a new write's zxid, which each election raises by one.
func (z *ZooKeeper) Epoch(ctx context.Context, host string) (int64, error) {
	return ask(ctx, z, host, func(conn *zk.Conn) (int64, error) {
		stat, err := conn.Set("/", nil, -1)
		if err != nil {
			return 0, err
		}
		return stat.Mzxid >> 32, nil
	})
}

var serverLine = regexp.MustCompile(`(?m)^server\.\d+=([^.:]+).*:(participant|observer)`)

// Servers is ZooKeeper's own list of servers, in order, each written like
// "zk-0 participant".
func (z *ZooKeeper) Servers(ctx context.Context, host string) ([]string, error) {
	return ask(ctx, z, host, func(conn *zk.Conn) (servers []string, err error) {
		if _, err := conn.Sync("/zookeeper/config"); err != nil {
			return nil, err
		}
		config, _, err := conn.Get("/zookeeper/config")
		for _, match := range serverLine.FindAllStringSubmatch(string(config), -1) {
			servers = append(servers, match[1]+" "+match[2])
		}
		slices.Sort(servers)
		return servers, err
	})
}

// ask gives up on a request when ctx is done, which the library cannot.
func ask[T any](ctx context.Context, z *ZooKeeper, host string, request func(*zk.Conn) (T, error)) (T, error) {
	var none, value T
	conn, err := z.session(host)
	if err != nil {
		return none, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		value, err = request(conn)
	}()
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (z *ZooKeeper) session(host string) (*zk.Conn, error) {
	z.mu.Lock()
	defer z.mu.Unlock()
	if conn := z.sessions[host]; conn != nil {
		return conn, nil
	}
	conn, _, err := zk.Connect([]string{host}, 10*time.Second, zk.WithHostProvider(&byName{}), zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(z.lifetime, conn.Close)
	z.sessions[host] = conn
	return conn, nil
}

// byName leaves a host's name to be resolved at each attempt. The library's own
// provider resolves it once, and would lose a member whose pod is replaced.
type byName struct {
	address string
	tried   bool
}

func (b *byName) Init(addresses []string) error { b.address = addresses[0]; return nil }
func (b *byName) Len() int                      { return 1 }
func (b *byName) Connected()                    { b.tried = false }

func (b *byName) Next() (address string, again bool) {
	again, b.tried = b.tried, true
	return b.address, again
}
