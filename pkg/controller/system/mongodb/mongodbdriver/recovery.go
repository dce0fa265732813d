package mongodbdriver

import (
	"context"
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

// stateInitialSync is that of a member whose first copy is incomplete.
const stateInitialSync = 5

// ownStatus is a member's word on itself.
type ownStatus struct {
	State   int `bson:"myState"`
	Optimes struct {
		Applied struct {
			Term int64          `bson:"t"`
			At   bson.Timestamp `bson:"ts"`
		} `bson:"appliedOpTime"`
	} `bson:"optimes"`
}

type identity struct {
	Config struct {
		Settings struct {
			ID bson.ObjectID `bson:"replicaSetId"`
		} `bson:"settings"`
	} `bson:"config"`
}

// Inspect gives as the index the timestamp of the last operation that the member has applied.
func (r replicaSet) Inspect(ctx context.Context, peer driver.Peer) (driver.Position, error) {
	// An empty member has no user to log in as.
	said, err := r.ask(ctx, peer)
	position := driver.Position{KnowsLeader: said.Primary || said.Follows != "", Empty: said.SetName == "" || said.Arbiter}
	if err != nil || position.Empty {
		return position, err
	}
	s := r.open(ctx, peer, true)
	defer s.close()
	own, err := read[ownStatus](s, bson.D{{Key: "replSetGetStatus", Value: 1}})
	position.Empty = own.State == stateInitialSync
	if err != nil || position.Empty {
		return position, err
	}
	id, err := read[identity](s, bson.D{{Key: "replSetGetConfig", Value: 1}})
	applied := own.Optimes.Applied
	position.Cluster = id.Config.Settings.ID.Hex()
	position.Term = applied.Term
	position.Index = new(int64(applied.At.T)<<32 | int64(applied.At.I))
	return position, err
}

// memberList is how Configuration keeps the members, each with all its fields.
type memberList struct {
	Members []bson.M `bson:"members"`
}

// Configuration implements [driver.Forcer].
func (r replicaSet) Configuration(ctx context.Context, survivor driver.Peer) (string, error) {
	s := r.open(ctx, survivor, true)
	defer s.close()
	config, err := s.wholeConfig()
	if err != nil {
		return "", err
	}
	text, err := bson.MarshalExtJSON(memberList{config.Members}, true, false)
	return string(text), err
}

// Force leaves the survivor as the only member, with a vote and the right to lead.
func (r replicaSet) Force(ctx context.Context, survivor driver.Peer) error {
	s := r.open(ctx, survivor, true)
	defer s.close()
	said, err := s.hello()
	if err != nil {
		return err
	}
	config, err := s.wholeConfig()
	if err != nil || len(config.Members) == 1 {
		return err
	}
	i := slices.IndexFunc(config.Members, func(m bson.M) bool { return m["host"] == said.Me })
	if i < 0 {
		return errors.New(survivor.Name + " is not in its own configuration")
	}
	own := config.Members[i]
	own["votes"] = 1
	own["hidden"] = false
	delete(own, "secondaryDelaySecs")
	delete(own, "slaveDelay")
	if own["priority"] == 0.0 {
		own["priority"] = 1
	}
	config.Version++
	config.Members = []bson.M{own}
	_, err = s.run(bson.D{{Key: "replSetReconfig", Value: config}, {Key: "force", Value: true}})
	return err
}

// Readmit adds a member as it was. From 4.4 on, MongoDB counts its vote only once it has caught up.
func (r replicaSet) Readmit(ctx context.Context, via, joiner driver.Peer, configuration string) error {
	var before memberList
	if err := bson.UnmarshalExtJSON([]byte(configuration), true, &before); err != nil {
		return err
	}
	s := r.open(ctx, via, true)
	defer s.close()
	now, err := s.summary()
	if err != nil {
		return err
	}
	for _, m := range before.Members {
		host, _ := m["host"].(string)
		name := driver.NameOf(host, []driver.Peer{joiner, via})
		// Nothing tells whose an outside name is until that member runs, so each of those is added in turn.
		mayBeJoiner := name == joiner.Name || name == host
		listed := slices.ContainsFunc(now.Config.Members, func(other configured) bool { return other.Host == host })
		if mayBeJoiner && !listed {
			return s.reconfigure(now, func(members []bson.M) []bson.M { return append(members, m) })
		}
	}
	return nil
}
