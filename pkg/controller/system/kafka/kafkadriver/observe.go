package kafkadriver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// state is what one member says. A member that is only a controller is asked nothing while a broker can speak for it.
type state struct {
	metadata metadata
	node     node
	quorum   quorum
	// fault is set for a broker that answers, and does not serve.
	fault error
	// controllerListens is set for a member that does not answer as a broker, and takes connections as a controller.
	controllerListens bool
}

type answer = driver.Answer[state]

func (k kafka) Observe(ctx context.Context, members []driver.Peer) driver.View {
	s := survey{members: members}
	s.answers = driver.AskEach(ctx, members, driver.Timeout, func(ctx context.Context, peer driver.Peer) (state, error) {
		return k.ask(ctx, peer, members)
	})
	s.source = newest(s.answers)
	if s.source == nil {
		s.quorum = k.askControllers(ctx, s.answers, members)
		return s.view()
	}
	s.quorum = s.source.Value.quorum
	ctx, cancel := context.WithTimeout(ctx, driver.Timeout)
	defer cancel()
	s.replication, s.unread = k.session(ctx, s.source.Peer, k.spec.Port).replication()
	return s.view()
}

func (k kafka) ask(ctx context.Context, peer driver.Peer, members []driver.Peer) (said state, err error) {
	broker := k.session(ctx, peer, k.spec.Port)
	if said.metadata, err = broker.brokers(); err != nil {
		said.controllerListens = !driver.IsRefusal(err) && k.listens(ctx, peer)
		return said, err
	}
	said.node, err = broker.node(candidates(said.metadata.Brokers, peer, members))
	if errors.Is(err, errFenced) {
		said.fault = err
		return said, nil
	}
	if err != nil {
		return said, err
	}
	// With no active controller a broker keeps this request until the time is up, and serves what it can meanwhile.
	said.quorum, err = broker.quorum()
	if driver.IsRefusal(err) {
		return said, err
	}
	if err != nil {
		said.fault = fmt.Errorf("it cannot reach an active controller: %w", err)
	}
	return said, nil
}

// candidates are the nodes that a member may be: the one that advertises its name,
// or else those that advertise no member's.
func candidates(nodes []broker, peer driver.Peer, members []driver.Peer) (ids []int32) {
	for _, b := range nodes {
		name := driver.NameOf(b.Host, members)
		if name == peer.Name {
			return []int32{b.ID}
		}
		if !isMember(name, members) {
			ids = append(ids, b.ID)
		}
	}
	return ids
}

func isMember(name string, members []driver.Peer) bool {
	return slices.ContainsFunc(members, func(peer driver.Peer) bool { return peer.Name == name })
}

// listens only connects, since the controllers' listener may want other credentials than the brokers'.
func (k kafka) listens(ctx context.Context, peer driver.Peer) bool {
	said, err := wire.Text(ctx, peer, "controller", func() (string, error) {
		_, err := wire.Dial(ctx, peer, k.spec.ControllerPort)
		return "listens", err
	})
	return err == nil && said == "listens"
}

// newest is the broker with the latest view of the quorum, among those whose metadata is current. It may be nil.
func newest(answers []*answer) (found *answer) {
	for _, a := range answers {
		said := a.Value
		if a.Err != nil || said.fault != nil || !said.quorum.caughtUp(*said.node.ID, said.node.fetchTimeout()) {
			continue
		}
		if found == nil || said.quorum.after(found.Value.quorum) {
			found = a
		}
	}
	return found
}

// askControllers is for when no broker gives the quorum, or the members have none. It needs Kafka 3.7.
// It adds what each controller that is no broker says of itself to that one's answer.
func (k kafka) askControllers(ctx context.Context, answers []*answer, members []driver.Peer) (latest quorum) {
	var asked, controllers []driver.Peer
	byName := map[string]*answer{}
	for _, a := range answers {
		// A broker may go on waiting for a controller that has been cut off, long after another has been elected.
		if a.Value.controllerListens || a.Value.fault != nil {
			asked = append(asked, a.Peer)
		}
		if a.Value.controllerListens {
			controllers = append(controllers, a.Peer)
			byName[a.Name] = a
		}
	}
	askQuorum := func(ctx context.Context, peer driver.Peer) (quorum, error) {
		return k.session(ctx, peer, k.spec.ControllerPort).ownQuorum()
	}
	for _, a := range driver.AskEach(ctx, asked, driver.Timeout, askQuorum) {
		if driver.IsRefusal(a.Err) && byName[a.Name] != nil {
			byName[a.Name].Err = a.Err
		}
		if a.Err == nil && (latest.Voters == nil || a.Value.after(latest)) {
			latest = a.Value
		}
	}
	if latest.Voters == nil {
		return latest
	}
	var voters []broker
	for _, voter := range latest.Voters {
		voters = append(voters, broker{ID: voter.ID, Host: voter.Host})
	}
	askNode := func(ctx context.Context, peer driver.Peer) (node, error) {
		return k.session(ctx, peer, k.spec.ControllerPort).node(candidates(voters, peer, members))
	}
	for _, a := range driver.AskEach(ctx, controllers, driver.Timeout, askNode) {
		byName[a.Name].Value.node = a.Value
	}
	return latest
}

func (s *session) replication() (replication, error) {
	m, err := s.partitions()
	if err != nil {
		return replication{}, err
	}
	minimums, err := s.minimums(m.Topics)
	return replicationOf(m.Topics, minimums), err
}
