package load

import (
	"context"
	"fmt"
	"net/http"

	"github.com/jackc/pgx/v5"
)

type patroni struct {
	Login
	rest api
}

// NewPatroni writes to a table in PostgreSQL. Only the leader takes a write.
func NewPatroni(_ context.Context, login Login) System {
	return &patroni{login, api{port: 8008, tls: login.TLS}}
}

func (p *patroni) onLeader(ctx context.Context, host string, do func(*pgx.Conn) error) error {
	if !p.Leads(ctx, host) {
		return fmt.Errorf("%s does not lead", host)
	}
	url := fmt.Sprintf("postgres://%s:%s@%s/postgres?sslmode=disable", p.Username, p.Password, host)
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return err
	}
	config.TLSConfig = p.tlsFor(host)
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	return do(conn)
}

// Prepare does nothing, since the host may be a replica. The first write makes the table.
func (*patroni) Prepare(context.Context, string) error { return nil }

func (p *patroni) SetPassword(ctx context.Context, hosts []string, password string) error {
	leader, err := leaderOf(ctx, p, hosts)
	if err != nil {
		return err
	}
	return p.onLeader(ctx, leader, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "ALTER USER CURRENT_USER PASSWORD $1", pgx.QueryExecModeSimpleProtocol, password)
		return err
	})
}

func (p *patroni) Write(ctx context.Context, host, key string) error {
	return p.onLeader(ctx, host, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "CREATE TABLE IF NOT EXISTS load (key text); INSERT INTO load VALUES ($1)",
			pgx.QueryExecModeSimpleProtocol, key)
		return err
	})
}

func (p *patroni) Keys(ctx context.Context, host string) (keys []string, err error) {
	err = p.onLeader(ctx, host, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, "SELECT array_agg(key) FROM load").Scan(&keys)
	})
	return keys, err
}

func (p *patroni) Leads(ctx context.Context, host string) bool {
	return p.rest.do(ctx, http.MethodGet, host, "/primary", "") == nil
}

func (p *patroni) Size(ctx context.Context, hosts []string) (int, error) {
	cluster, err := get[struct{ Members []struct{} }](ctx, p.rest, hosts[0], "/cluster")
	return len(cluster.Members), err
}
