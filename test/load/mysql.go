package load

import (
	"context"
	"database/sql"
	"fmt"
	"net"

	"github.com/go-sql-driver/mysql"
)

// sqlServers are servers of MySQL or MariaDB.
type sqlServers struct {
	clients[*sql.DB]
	// leading counts 1 on the leader, and is "" where none leads. Size counts the members.
	leading, size string
}

// NewGalera writes to every member. A commit returns once all of them have its write set.
func NewGalera(ctx context.Context, login Login) System {
	s := newSQLServers(ctx, login, map[string]string{"wsrep_sync_wait": "1"})
	s.size = "SELECT VARIABLE_VALUE FROM information_schema.GLOBAL_STATUS WHERE VARIABLE_NAME = 'wsrep_cluster_size'"
	return s
}

// NewMySQLGroup writes to the primary. A commit returns once every member that is online has prepared it.
func NewMySQLGroup(ctx context.Context, login Login) System {
	s := newSQLServers(ctx, login, map[string]string{"group_replication_consistency": "'BEFORE_AND_AFTER'"})
	s.size = "SELECT COUNT(*) FROM performance_schema.replication_group_members WHERE MEMBER_STATE = 'ONLINE'"
	s.leading = s.size + " AND MEMBER_ROLE = 'PRIMARY' AND MEMBER_ID = @@server_uuid"
	return s
}

func newSQLServers(ctx context.Context, login Login, session map[string]string) *sqlServers {
	return &sqlServers{clients: clients[*sql.DB]{lifetime: ctx, open: func(host string) (*sql.DB, func(), error) {
		config := mysql.NewConfig()
		config.User = login.Username
		config.Passwd = login.Password
		config.TLS = login.tlsFor(host)
		config.Addr = net.JoinHostPort(host, "3306")
		config.Params = session
		config.InterpolateParams = true
		config.Logger = &mysql.NopLogger{}
		connector, err := mysql.NewConnector(config)
		if err != nil {
			return nil, nil, err
		}
		db := sql.OpenDB(connector)
		return db, func() { _ = db.Close() }, nil
	}}}
}

func (s *sqlServers) exec(ctx context.Context, host, statement string, args ...any) error {
	db, err := s.of(host)
	if err == nil {
		_, err = db.ExecContext(ctx, statement, args...)
	}
	return err
}

func (s *sqlServers) count(ctx context.Context, host, query string) (n int, err error) {
	db, err := s.of(host)
	if err == nil {
		err = db.QueryRowContext(ctx, query).Scan(&n)
	}
	return n, err
}

// Prepare needs the primary of a group, which is at first the member that has founded it.
func (s *sqlServers) Prepare(ctx context.Context, host string) error {
	if err := s.exec(ctx, host, "CREATE DATABASE IF NOT EXISTS writes"); err != nil {
		return err
	}
	return s.exec(ctx, host, "CREATE TABLE IF NOT EXISTS writes.acknowledged (name VARCHAR(64) PRIMARY KEY)")
}

func (s *sqlServers) Write(ctx context.Context, host, key string) error {
	return s.exec(ctx, host, "INSERT INTO writes.acknowledged VALUES (?)", key)
}

func (s *sqlServers) Keys(ctx context.Context, host string) (keys []string, err error) {
	db, err := s.of(host)
	if err != nil {
		return nil, err
	}
	rows, err := db.QueryContext(ctx, "SELECT name FROM writes.acknowledged")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", host, err)
	}
	defer rows.Close()
	for rows.Next() {
		var key string
		if err := rows.Scan(&key); err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, rows.Err()
}

func (s *sqlServers) Leads(ctx context.Context, host string) bool {
	if s.leading == "" {
		return false
	}
	n, err := s.count(ctx, host, s.leading)
	return err == nil && n == 1
}

func (s *sqlServers) Size(ctx context.Context, hosts []string) (int, error) {
	return s.count(ctx, hosts[0], s.size)
}
