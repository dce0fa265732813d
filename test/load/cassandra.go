package load

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
)

// cassandra has one session for each member, which talks to that member alone.
type cassandra struct{ byHost sync.Map }

// NewCassandra writes at QUORUM to a keyspace with three replicas.
// ALL would refuse every write while any member restarts.
func NewCassandra(ctx context.Context, _ Login) System {
	c := &cassandra{}
	context.AfterFunc(ctx, func() {
		for _, session := range c.byHost.Range {
			session.(*gocql.Session).Close()
		}
	})
	return c
}

func (c *cassandra) session(ctx context.Context, host string) (*gocql.Session, error) {
	if known, has := c.byHost.Load(host); has {
		return known.(*gocql.Session), nil
	}
	addresses, err := net.DefaultResolver.LookupHost(ctx, host)
	if err != nil {
		return nil, err
	}
	config := gocql.NewCluster(addresses[0])
	config.HostFilter = gocql.WhiteListHostFilter(addresses[0])
	config.ProtoVersion = 4
	config.NumConns = 1
	config.Consistency = gocql.Quorum
	config.ConnectTimeout = 2 * time.Second
	config.Metadata.CacheMode = gocql.Disabled
	session, err := config.CreateSession()
	if err == nil {
		c.byHost.Store(host, session)
	}
	return session, err
}

// with gives up a session that has lost its member, whose next pod has another address.
func (c *cassandra) with(ctx context.Context, host string, do func(*gocql.Session) error) error {
	session, err := c.session(ctx, host)
	if err != nil {
		return err
	}
	if err = do(session); errors.Is(err, gocql.ErrNoConnections) {
		c.byHost.Delete(host)
		session.Close()
	}
	return err
}

func (c *cassandra) exec(ctx context.Context, host, statement string, values ...any) error {
	return c.with(ctx, host, func(s *gocql.Session) error { return s.Query(statement, values...).ExecContext(ctx) })
}

func (c *cassandra) column(ctx context.Context, host, query string) (values []string, err error) {
	err = c.with(ctx, host, func(s *gocql.Session) error {
		rows := s.Query(query).IterContext(ctx)
		for value := ""; rows.Scan(&value); {
			values = append(values, value)
		}
		return rows.Close()
	})
	return values, err
}

func (c *cassandra) Prepare(ctx context.Context, host string) error {
	const keyspace = "CREATE KEYSPACE IF NOT EXISTS writes WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"
	if err := c.exec(ctx, host, keyspace); err != nil {
		return err
	}
	return c.exec(ctx, host, "CREATE TABLE IF NOT EXISTS writes.acknowledged (name text PRIMARY KEY)")
}

func (c *cassandra) Write(ctx context.Context, host, key string) error {
	return c.exec(ctx, host, "INSERT INTO writes.acknowledged (name) VALUES (?)", key)
}

func (c *cassandra) Keys(ctx context.Context, host string) ([]string, error) {
	return c.column(ctx, host, "SELECT name FROM writes.acknowledged")
}

func (*cassandra) Leads(context.Context, string) bool { return false }

func (c *cassandra) Size(ctx context.Context, hosts []string) (int, error) {
	peers, err := c.column(ctx, hosts[0], "SELECT data_center FROM system.peers_v2")
	return len(peers) + 1, err
}
