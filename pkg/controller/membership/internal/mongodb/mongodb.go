// Package mongodb drives a MongoDB replica set, over a direct connection to each member.
package mongodb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/membership/driver"
	"quorate.dev/quorate/pkg/controller/membership/internal/wire"
)

// Timeout bounds an observation or a call. A primary waits ten seconds for a secondary before it steps down.
const Timeout = 20 * time.Second

type replicaSet struct {
	spec   *v1alpha1.MongoDBDriver
	access driver.Access
}

// New returns the driver for a spec that has its defaults applied.
func New(spec *v1alpha1.MongoDBDriver, access driver.Access) driver.Driver {
	return replicaSet{spec, access}
}

// session is a client of one member. It connects on first use, and must be closed.
type session struct {
	replicaSet
	peer   member.Peer
	login  bool
	ctx    context.Context
	end    context.CancelCauseFunc
	client *mongo.Client
}

// open logs in only if asked to, since an arbiter has no users.
func (r replicaSet) open(ctx context.Context, peer member.Peer, login bool) *session {
	s := &session{replicaSet: r, peer: peer, login: login}
	s.ctx, s.end = context.WithCancelCause(ctx)
	return s
}

func (s *session) close() {
	if s.end(nil); s.client != nil {
		_ = s.client.Disconnect(s.ctx) // Its connections are closed already.
	}
}

// DialContext ends the session on a failure. The client would try again until its deadline.
func (s *session) DialContext(context.Context, string, string) (net.Conn, error) {
	conn, err := wire.Dial(s.ctx, s.peer, s.spec.Port)
	if err == nil {
		conn, err = wire.Secure(s.ctx, conn, s.access, s.peer)
	}
	if err != nil {
		s.end(err)
		return nil, err
	}
	return conn, nil
}

func (s *session) connect() (err error) {
	settings := options.Client().SetHosts([]string{driver.Address(s.peer, s.spec.Port)}).SetDirect(true).SetDialer(s).SetAppName("quorate").
		SetServerMonitoringMode(options.ServerMonitoringModePoll).SetRetryReads(false).SetRetryWrites(false)
	if s.login && s.spec.X509 {
		settings.SetAuth(options.Credential{AuthMechanism: "MONGODB-X509"})
	} else if s.login && s.access.Username != "" {
		settings.SetAuth(options.Credential{Username: s.access.Username, Password: s.access.Password})
	}
	s.client, err = mongo.Connect(settings)
	return err
}

const unauthorized = 13

func (s *session) run(command bson.D) (reply bson.Raw, err error) {
	if s.client == nil {
		err = s.connect()
	}
	if err == nil {
		reply, err = s.client.Database("admin").RunCommand(s.ctx, command).Raw()
	}
	if refusal, refused := errors.AsType[mongo.CommandError](err); refused && refusal.Code == unauthorized {
		err = fmt.Errorf("%w; name in credentialsSecret a user with the role clusterManager", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", command[0].Key, cmp.Or(context.Cause(s.ctx), err))
	}
	return reply, nil
}

// read runs a command that changes nothing. Its reply is recorded as Extended JSON.
func read[T any](s *session, command bson.D) (reply T, err error) {
	text, err := wire.Text(s.ctx, s.peer, command[0].Key, func() (string, error) {
		raw, err := s.run(command)
		if err != nil {
			return "", err
		}
		text, err := bson.MarshalExtJSON(raw, false, false)
		return string(text), err
	})
	if err == nil {
		err = bson.UnmarshalExtJSON([]byte(text), false, &reply)
	}
	return reply, err
}

// HandOff lets the replica set choose among the secondaries that have caught up.
func (r replicaSet) HandOff(ctx context.Context, leader, _ member.Peer) error {
	s := r.open(ctx, leader, true)
	defer s.close()
	if said, err := s.hello(); err != nil || !said.Primary {
		return err
	}
	_, err := s.run(bson.D{{Key: "replSetStepDown", Value: 60}})
	return err
}
