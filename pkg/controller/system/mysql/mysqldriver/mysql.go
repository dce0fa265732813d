// Package mysqldriver drives MySQL's Group Replication, with one primary or several.
package mysqldriver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/mysql/mysqlclient"
)

type replication struct{ client mysqlclient.Client }

// Kind makes the driver.
var Kind = driver.Kind{
	New: func(c driver.Config) (driver.Driver, error) {
		return replication{mysqlclient.Client{Port: c.Spec.MySQLGroup.Port, Access: c.Access}}, nil
	},
	// A hand-off waits for open transactions, and then for the successor to apply its backlog.
	Timeout: 20 * time.Second,
}

// graceSeconds is how long a hand-off lets open transactions run, before the primary ends them.
const graceSeconds = 5

func (r replication) Observe(ctx context.Context, members []driver.Peer) driver.View {
	return viewOf(members, driver.AskEach(ctx, members, driver.Timeout, r.ask))
}

// Do has nothing to do for a join or a leave, since a member joins by starting and leaves by stopping.
func (r replication) Do(ctx context.Context, call driver.Call, _ []driver.Peer) error {
	if call.Verb != driver.HandOff {
		return nil
	}
	seen, err := r.ask(ctx, call.Via)
	if err != nil || !seen.leads() {
		return err
	}
	successor, err := r.ask(ctx, call.About)
	if err != nil {
		return fmt.Errorf("%s: %w", call.About.Name, err)
	}
	if !seen.electable(successor.self.id) {
		return errors.New(call.About.Name + " is not online, or the group's versions do not let it be made the primary")
	}
	// The ID has been checked to be a UUID.
	statement := fmt.Sprintf("SELECT group_replication_set_as_primary('%s', %d) AS result", successor.self.id, graceSeconds)
	_, err = r.client.Query(ctx, call.Via, "handOff", statement)
	return err
}

func (r replication) ask(ctx context.Context, peer driver.Peer) (group, error) {
	rows, err := r.client.Query(ctx, peer, "members", selectMembers)
	if err != nil {
		return group{}, err
	}
	return groupOf(rows)
}
