package galeradriver

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

const (
	showPosition = "SHOW GLOBAL STATUS WHERE Variable_name IN ('wsrep_cluster_status', 'wsrep_cluster_size', " +
		"'wsrep_local_state_uuid', 'wsrep_last_committed')"
	// noHistory is the state of a member that has yet to be given any data.
	noHistory = "00000000-0000-0000-0000-000000000000"
)

// Inspect implements [driver.Inspector].
func (g galera) Inspect(ctx context.Context, peer driver.Peer) (driver.Position, error) {
	rows, err := g.client.Query(ctx, peer, "position", showPosition)
	if err != nil {
		return driver.Position{}, err
	}
	own, err := statusOf(rows)
	if err != nil {
		return driver.Position{}, err
	}
	values := valuesOf(rows)
	committed, err := strconv.ParseInt(values["wsrep_last_committed"], 10, 64)
	if err != nil {
		return driver.Position{}, errors.New("its status has no wsrep_last_committed")
	}
	history := strings.ToLower(values["wsrep_local_state_uuid"])
	if committed < 0 || history == noHistory {
		return driver.Position{KnowsLeader: own.primary, Empty: true}, nil
	}
	return driver.Position{KnowsLeader: own.primary, Cluster: history, Index: &committed}, nil
}

// Configuration is empty, since Galera keeps no list of members.
func (galera) Configuration(context.Context, driver.Peer) (string, error) { return "", nil }

// Force makes the survivor a primary component.
// The setting lasts only for that moment, so no later start founds another.
func (g galera) Force(ctx context.Context, survivor driver.Peer) error {
	if own, err := g.ask(ctx, survivor); err != nil || own.primary {
		return err
	}
	_, err := g.client.Query(ctx, survivor, "bootstrap", "SET GLOBAL wsrep_provider_options = 'pc.bootstrap=true'")
	return err
}

// Readmit has nothing to do, since a member joins by starting.
func (galera) Readmit(context.Context, driver.Peer, driver.Peer, string) error { return nil }
