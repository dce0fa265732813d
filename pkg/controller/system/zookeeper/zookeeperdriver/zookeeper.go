// Package zookeeperdriver drives a ZooKeeper ensemble through its client port: four-letter
// words tell each server's state, and dynamic reconfiguration changes the list of servers.
package zookeeperdriver

import (
	"context"
	"errors"
	"fmt"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/zookeeper"
)

// mostBytes caps a reply. The longest is a leader's mntr: 100 kB with two followers.
const mostBytes = 1 << 20

type ensemble struct {
	spec   *v1alpha1.ZooKeeperDriver
	access driver.Access
}

// Kind makes the driver.
var Kind = driver.Kind{New: func(c driver.Config) (driver.Driver, error) {
	return ensemble{c.Spec.ZooKeeper, c.Access}, nil
}}

func (e ensemble) Do(ctx context.Context, call driver.Call, _ []driver.Peer) (err error) {
	switch {
	case call.Verb == driver.Join && call.About.IP != "":
		_, err = e.inSession(ctx, call.Via, e.join(ctx, call.About))
	case call.Verb == driver.Leave:
		_, err = e.inSession(ctx, call.Via, func(s session, c config) error { return s.leave(c, call.About) })
	case call.Verb == driver.HandOff:
		err = errors.New("ZooKeeper has no command that moves leadership")
	}
	return err
}

func (e ensemble) client() Client { return Client{Port: e.spec.ClientPort, Access: e.access} }

// join gives a vote only to a server that already follows the leader,
// so that the quorum never counts on one that may not start.
func (e ensemble) join(ctx context.Context, joiner driver.Peer) func(session, config) error {
	said, unanswered := e.state(ctx, joiner)
	return func(s session, c config) error {
		line, listed := c.find(joiner)
		id := int64(zookeeper.ID(joiner))
		holder, taken := c.first(func(other server) bool { return other.id == id })
		switch {
		case listed && line.votes:
			return nil
		case listed && line.id != id:
			return fmt.Errorf("%s is listed as %s, but its myid must be %d; remove that line", joiner.Name, line, id)
		case taken && !listed:
			return fmt.Errorf("%s needs the id %d, which %s has; remove that server", joiner.Name, id, driver.Screen(holder.host))
		case unanswered != nil:
			return fmt.Errorf("%s gets a vote once it answers: %w", joiner.Name, unanswered)
		case said.mode == leader || said.mode == standalone:
			return fmt.Errorf("%s has founded an ensemble of its own; it must start with no data, from QUORATE_ZOOKEEPER_SERVERS", joiner.Name)
		case said.mode != follower && said.mode != observer:
			return fmt.Errorf("%s gets a vote once it has caught up with the leader", joiner.Name)
		}
		err := s.add(c, zookeeper.Server(e.spec, joiner, true))
		if listed && err != nil && err.Error() == noNewQuorum {
			// An observer does not count towards the new quorum.
			// Taken off the list it becomes a follower without a vote, which does.
			return s.remove(c, line)
		}
		return err
	}
}

// leave ends with a write, since only a commit under the new list shows
// that a quorum has taken it up, and that the leaver can be stopped.
func (s session) leave(c config, leaver driver.Peer) error {
	if line, listed := c.find(leaver); listed {
		if err := s.remove(c, line); err != nil {
			return err
		}
	}
	return s.commit()
}
