// Package mysqlclient runs one statement on a server of MySQL or MariaDB, for the drivers of both.
package mysqlclient

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/go-sql-driver/mysql"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// Client makes a connection for each statement.
type Client struct {
	Port   int32
	Access driver.Access
}

// Row has a result's values by the names of their columns. NULL is "".
type Row map[string]string

// Query runs a statement that gives rows. Name is that of its reply in a recording.
func (c Client) Query(ctx context.Context, peer driver.Peer, name, statement string) ([]Row, error) {
	rows, err := wire.Value(ctx, peer, name, func() ([]Row, error) {
		return driver.Try(ctx, c.Access, func(access driver.Access) ([]Row, error) {
			return c.query(ctx, peer, access, statement)
		})
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return rows, nil
}

func (c Client) query(ctx context.Context, peer driver.Peer, access driver.Access, statement string) ([]Row, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, err := wire.Dial(ctx, peer, c.Port)
	if err != nil {
		return nil, err
	}
	checked := &packets{Conn: conn, ctx: ctx, tls: access.TLSFor(peer)}

	// The defaults allow no local file, and no way of logging in that sends the password as it is over plain TCP.
	config := mysql.NewConfig()
	config.User = cmp.Or(access.Username, "root")
	config.Passwd = access.Password
	config.Addr = driver.Address(peer, c.Port)
	config.Logger = &mysql.NopLogger{}
	config.DialFunc = func(context.Context, string, string) (net.Conn, error) { return checked, nil }
	if checked.tls != nil {
		// Over TLS a server expects the login that it gets over a Unix socket.
		// This is how the library learns that the link is private.
		config.Net = "unix"
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	rows, err := readRows(ctx, db, statement)
	if err == nil || errors.Is(err, errTooManyRows) {
		return rows, err
	}
	return nil, cmp.Or(ctx.Err(), checked.failure(), explain(err))
}

func readRows(ctx context.Context, db *sql.DB, statement string) ([]Row, error) {
	// Unlike the pool, one connection never repeats a statement.
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	result, err := conn.QueryContext(ctx, statement)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	columns, err := result.Columns()
	if err != nil {
		return nil, err
	}
	values := make([]sql.NullString, len(columns))
	targets := make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	rows := []Row{}
	for result.Next() {
		if len(rows) == mostRows {
			return nil, errTooManyRows
		}
		if err := result.Scan(targets...); err != nil {
			return nil, err
		}
		row := Row{}
		for i, column := range columns {
			row[column] = values[i].String
		}
		rows = append(rows, row)
	}
	return rows, result.Err()
}

// mostRows is far more than the nine members that a group may have.
const mostRows = 256

var (
	errTooManyRows = fmt.Errorf("the reply has over %d rows", mostRows)
	errUnreadable  = errors.New("the server hung up, or its reply does not have the form of MySQL's")
)

// refusals are the errors by which a server turns a user or a host away, or denies a privilege.
var refusals = []uint16{1044, 1045, 1129, 1130, 1142, 1143, 1227, 1251, 1698, 1820, 1862, 3118, 3159, 3955, 4150, 4151}

// explain names an error by its number. Its text is the server's, and may repeat anything.
func explain(err error) error {
	said, fromServer := errors.AsType[*mysql.MySQLError](err)
	switch {
	case fromServer && slices.Contains(refusals, said.Number):
		return driver.Refused(fmt.Errorf("error %d; check tls, and the user in credentialsSecret or credentials", said.Number))
	case fromServer:
		return fmt.Errorf("error %d", said.Number)
	case errors.Is(err, mysql.ErrCleartextPassword), errors.Is(err, mysql.ErrOldPassword), errors.Is(err, mysql.ErrUnknownPlugin):
		return driver.Refused(errors.New("the user has an authentication plugin that is unsafe or unknown; name another user"))
	}
	return errUnreadable
}
