package load

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
)

// ZooKeeper keeps one session with each member. The library waits a second
// before it reconnects, so a gap in its writes may be that much longer than
// ZooKeeper's own.
type ZooKeeper struct {
	lifetime context.Context
	login    Login
	loggedIn sync.Map

	mu       sync.Mutex
	sessions map[string]*zk.Conn
}

// NewZooKeeper returns a client whose sessions end with ctx.
func NewZooKeeper(ctx context.Context) *ZooKeeper {
	return &ZooKeeper{lifetime: ctx, sessions: map[string]*zk.Conn{}}
}

// NewZooKeeperSuperuser is NewZooKeeper on the secure port, with a login. After Prepare nobody else may write.
func NewZooKeeperSuperuser(lifetime context.Context, login Login) System {
	z := NewZooKeeper(lifetime)
	z.login = login
	return z
}

// Prepare leaves others only the right to read the root.
func (z *ZooKeeper) Prepare(ctx context.Context, host string) error {
	_, err := ask(ctx, z, host, func(conn *zk.Conn) (*zk.Stat, error) {
		return conn.SetACL("/", zk.WorldACL(zk.PermRead), -1)
	})
	return err
}

// Leads asks with the command srvr.
func (z *ZooKeeper) Leads(ctx context.Context, host string) bool {
	conn, err := z.dial(ctx, z.address(host))
	if err != nil {
		return false
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	defer func() { _ = conn.Close() }()
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return false
	}
	said, _ := io.ReadAll(conn) // The server hangs up without ending TLS.
	return strings.Contains(string(said), "Mode: leader")
}

// Size counts the servers on ZooKeeper's own list.
func (z *ZooKeeper) Size(ctx context.Context, hosts []string) (int, error) {
	servers, err := z.Servers(ctx, hosts[0])
	return len(servers), err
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
		if z.login.Password != "" {
			if err = z.logIn(conn); err != nil {
				return
			}
		}
		value, err = request(conn)
	}()
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// logIn does so once for each session. The library does it again after it has reconnected.
func (z *ZooKeeper) logIn(conn *zk.Conn) error {
	if _, done := z.loggedIn.Load(conn); done {
		return nil
	}
	err := conn.AddAuth("digest", []byte(z.login.Username+":"+z.login.Password))
	if err == nil {
		z.loggedIn.Store(conn, true)
	}
	return err
}

func (z *ZooKeeper) address(host string) string {
	return net.JoinHostPort(host, strconv.Itoa(z.login.port(2181, 2281)))
}

func (z *ZooKeeper) dial(ctx context.Context, address string) (net.Conn, error) {
	if z.login.TLS != nil {
		return (&tls.Dialer{Config: z.login.TLS}).DialContext(ctx, "tcp", address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (z *ZooKeeper) session(host string) (*zk.Conn, error) {
	z.mu.Lock()
	defer z.mu.Unlock()
	if conn := z.sessions[host]; conn != nil {
		return conn, nil
	}
	dial := func(_, address string, timeout time.Duration) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(z.lifetime, timeout)
		defer cancel()
		return z.dial(ctx, address)
	}
	conn, _, err := zk.Connect([]string{z.address(host)}, 10*time.Second,
		zk.WithDialer(dial), zk.WithHostProvider(&byName{}), zk.WithLogger(log.New(io.Discard, "", 0)))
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
	again = b.tried
	b.tried = true
	return b.address, again
}
