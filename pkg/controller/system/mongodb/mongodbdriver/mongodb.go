// Package mongodbdriver drives a MongoDB replica set, over a direct connection to each member.
package mongodbdriver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

type replicaSet struct {
	spec   *v1alpha1.MongoDBDriver
	access driver.Access
}

// Kind makes the driver.
var Kind = driver.Kind{
	New: func(c driver.Config) (driver.Driver, error) { return replicaSet{c.Spec.MongoDB, c.Access}, nil },
	// A primary waits ten seconds for a secondary before it steps down.
	Timeout: 20 * time.Second,
}

func (r replicaSet) Do(ctx context.Context, call driver.Call, members []driver.Peer) error {
	s := r.open(ctx, call.Via, true)
	defer s.close()
	switch call.Verb {
	case driver.Join:
		return s.join(call.About, members)
	case driver.Leave:
		return s.leave(call.About, members)
	case driver.HandOff:
		return s.handOff()
	default:
		return nil
	}
}

// namesIn asks the members what they call themselves only if the configuration has a host that is no pod's name.
func (s *session) namesIn(now summary, about driver.Peer, members []driver.Peer) names {
	peers := slices.DeleteFunc(slices.Clone(members), func(peer driver.Peer) bool {
		return peer.Name == s.peer.Name || peer.Name == about.Name
	})
	peers = append(peers, s.peer, about)
	if byPod := namesOf(peers, nil); len(byPod.unmatched(now)) == 0 {
		return byPod
	}
	return namesOf(peers, driver.AskEach(s.ctx, peers, driver.Timeout, s.ask))
}

// handOff lets the replica set choose among the secondaries that have caught up.
func (s *session) handOff() error {
	if said, err := s.hello(); err != nil || !said.Primary {
		return err
	}
	_, err := s.run(bson.D{{Key: "replSetStepDown", Value: 60}})
	return err
}

// join adds a member with no vote, and gives it one once it has caught up.
func (s *session) join(joiner driver.Peer, members []driver.Peer) error {
	now, err := s.summary()
	if err != nil {
		return err
	}
	i := s.namesIn(now, joiner, members).locate(now, joiner)
	switch {
	case i < 0:
		id := slices.MaxFunc(now.Config.Members, func(a, b configured) int { return a.ID - b.ID }).ID + 1
		host := net.JoinHostPort(joiner.Host, strconv.Itoa(int(s.spec.Port)))
		return s.reconfigure(now, func(members []bson.M) []bson.M {
			return append(members, bson.M{"_id": id, "host": host, "votes": 0, "priority": 0})
		})
	case now.Config.Members[i].Votes > 0 || len(now.voters()) >= mostVoters:
		return nil
	case now.behind(now.Config.Members[i]) != "":
		return fmt.Errorf("%s gets a vote once it has caught up: %s", joiner.Name, now.behind(now.Config.Members[i]))
	}
	return s.reconfigure(now, func(members []bson.M) []bson.M {
		members[i]["votes"] = 1
		members[i]["priority"] = 1
		return members
	})
}

func (s *session) leave(leaver driver.Peer, members []driver.Peer) error {
	now, err := s.summary()
	if err != nil {
		return err
	}
	named := s.namesIn(now, leaver, members)
	i := named.locate(now, leaver)
	switch {
	case i < 0 && named.outside && len(named.unmatched(now)) > 0:
		return fmt.Errorf("the replica set lists outside names, and %s does not say which is its own; remove it with rs.remove", leaver.Name)
	case i < 0:
		return nil
	}
	return s.reconfigure(now, func(members []bson.M) []bson.M { return slices.Delete(members, i, i+1) })
}

// wholeConfig keeps every field that the driver does not know.
type wholeConfig struct {
	Version int      `bson:"version"`
	Members []bson.M `bson:"members"`
	Rest    bson.M   `bson:",inline"`
}

// wholeConfig leaves out the term, which a server sets itself.
func (s *session) wholeConfig() (wholeConfig, error) {
	var stored struct {
		Config wholeConfig `bson:"config"`
	}
	raw, err := s.run(bson.D{{Key: "replSetGetConfig", Value: 1}})
	if err == nil && bson.Unmarshal(raw, &stored) != nil {
		err = errUnreadable
	}
	delete(stored.Config.Rest, "term")
	return stored.Config, err
}

// reconfigure applies, by its version, only to the configuration that was judged.
func (s *session) reconfigure(judged summary, change func([]bson.M) []bson.M) error {
	next, err := s.wholeConfig()
	if err != nil {
		return err
	}
	if next.Version != judged.Config.Version || len(next.Members) != len(judged.Config.Members) {
		return errors.New("the replica set's configuration has just changed")
	}
	next.Version++
	next.Members = change(next.Members)
	// The client derives maxTimeMS from the context, so this cannot wait for ever.
	_, err = s.run(bson.D{{Key: "replSetReconfig", Value: next}})
	return err
}
