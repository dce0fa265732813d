package valkeydriver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// cluster drives Valkey or Redis in cluster mode.
type cluster struct {
	port   int32
	access driver.Access
}

// ClusterKind makes the driver for cluster mode.
var ClusterKind = driver.Kind{
	New: func(c driver.Config) (driver.Driver, error) { return cluster{c.Spec.ValkeyCluster.Port, c.Access}, nil },
}

// nodeState is what one member says.
type nodeState struct {
	server server
	// nodes has those that it knows, by ID, and self is its own line. Both are empty while it loads its data.
	nodes map[string]node
	self  node
	// serves is set if its cluster_state is ok.
	serves bool
	// migrating is set while it gives or takes a slot.
	migrating bool
	volatile  bool
}

func (c cluster) process(ctx context.Context, peer driver.Peer) *process {
	return &process{access: c.access, ctx: ctx, peer: peer, port: c.port}
}

func (c cluster) ask(ctx context.Context, peer driver.Peer) (s nodeState, err error) {
	p := c.process(ctx, peer)
	info, err := wire.Text(ctx, peer, "info", p.info)
	if err != nil {
		return s, err
	}
	if s.server, err = parseInfo(info); err != nil {
		return s, err
	}
	s.volatile = !s.server.appendOnly && !p.hasSavePoints()
	if s.server.loading {
		return s, nil
	}
	summary, err := wire.Text(ctx, peer, "cluster", func() (string, error) { return p.text("CLUSTER", "INFO") })
	if err != nil {
		return s, err
	}
	fields := fieldsOf(summary)
	if fields["cluster_state"] == "" {
		return s, errors.New("its CLUSTER INFO has no cluster_state")
	}
	s.serves = fields["cluster_state"] == "ok"
	list, err := wire.Text(ctx, peer, "nodes", func() (string, error) { return p.text("CLUSTER", "NODES") })
	if err != nil {
		return s, err
	}
	if s.nodes, s.self, err = parseNodes(list); err != nil {
		return s, err
	}
	// From Redis 8.4 and Valkey 9, slots can also move in one piece, which CLUSTER NODES does not show.
	tasks := fields["cluster_slot_migration_active_tasks"]
	s.migrating = s.self.migrating || (tasks != "" && tasks != "0")
	if s.server.coordinates && s.server.primary && !s.migrating {
		s.migrating, err = p.hasMigrations()
	}
	return s, err
}

// hasMigrations asks Valkey for its atomic migrations, which stay listed after they have ended.
func (p *process) hasMigrations() (bool, error) {
	active, err := wire.Value(p.ctx, p.peer, "migrations", func() (active int, _ error) {
		message, err := p.do("CLUSTER", "GETSLOTMIGRATIONS")
		if err != nil {
			return 0, err
		}
		malformed := errors.New("its list of slot migrations does not have the form of one")
		jobs, err := message.ToArray()
		if err != nil {
			return 0, malformed
		}
		for _, job := range jobs {
			fields, err := job.AsStrMap()
			if err != nil {
				return 0, malformed
			}
			if !slices.Contains([]string{"success", "failed", "cancelled"}, fields["state"]) {
				active++
			}
		}
		return active, nil
	})
	return active > 0, err
}

// Do only hands off, since adding or removing a node means moving slots, which is left to the user.
func (c cluster) Do(ctx context.Context, call driver.Call, members []driver.Peer) error {
	if call.Verb != driver.HandOff {
		return nil
	}
	return c.handOff(ctx, call.Via, call.About, members)
}

const (
	// failoverTimeout is a little over the five seconds after which a replica gives up.
	failoverTimeout = 5500 * time.Millisecond
	// settleTimeout bounds the wait for the old primary to sync, and for the others to learn of the change.
	settleTimeout  = 3 * time.Second
	settleInterval = 200 * time.Millisecond
)

// handOff has the primary pause writes until the replica has them all, and the other primaries vote. FORCE
// would skip the first and TAKEOVER both, so neither is used. The nodes finish a failover by themselves.
func (c cluster) handOff(ctx context.Context, from, to driver.Peer, members []driver.Peer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := c.survey(ctx, members)
	for _, a := range s.silent {
		if a.Name == from.Name || a.Name == to.Name {
			return fmt.Errorf("%s: %w", a.Name, a.Err)
		}
	}
	primary := s.answerOf(from.Name)
	replica := s.answerOf(to.Name)
	switch {
	case primary == nil || !s.leads(primary):
		return nil
	case replica == nil || replica.Value.self.follows != primary.Value.self.id:
		return fmt.Errorf("%s is no replica of %s", to.Name, from.Name)
	case s.faults[replica.Name] != "":
		return fmt.Errorf("%s cannot take over: %s", to.Name, s.faults[replica.Name])
	case s.hold() != "":
		return errors.New(s.hold()) // A failover that the others would not vote for pauses writes in vain.
	}
	if _, err := c.process(ctx, to).do("CLUSTER", "FAILOVER"); err != nil {
		return err
	}
	if err := c.awaitDemotion(ctx, from); err != nil {
		return err
	}
	// A delete that waits for the hand-off is judged on the next view, which would otherwise have a hold.
	_ = wait.PollUntilContextTimeout(ctx, settleInterval, settleTimeout, true, func(ctx context.Context) (bool, error) {
		s := c.survey(ctx, members)
		return s.faults[from.Name] == "" && s.hold() == "", nil
	})
	return nil
}

func (c cluster) awaitDemotion(ctx context.Context, peer driver.Peer) error {
	old := c.process(ctx, peer)
	err := wait.PollUntilContextTimeout(ctx, pollInterval, failoverTimeout, true, func(context.Context) (bool, error) {
		now, _, err := old.replication()
		return !now.primary, err
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("%s is still the primary; its replica did not catch up, or did not get the votes of most primaries", peer.Name)
	}
	return err
}
