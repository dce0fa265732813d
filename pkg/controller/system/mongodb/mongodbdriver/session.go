package mongodbdriver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// session talks to one member. It connects on first use, and must be closed.
type session struct {
	replicaSet
	ctx   context.Context
	peer  driver.Peer
	login bool
	link  *link
}

// link is a client with one set of credentials.
type link struct {
	peer   driver.Peer
	port   int32
	access driver.Access
	// The client would try a failed connection again until its deadline, so a failure ends ctx.
	ctx    context.Context
	end    context.CancelCauseFunc
	client *mongo.Client
}

// open logs in only if asked to, since an arbiter has no users.
func (r replicaSet) open(ctx context.Context, peer driver.Peer, login bool) *session {
	return &session{replicaSet: r, ctx: ctx, peer: peer, login: login}
}

func (s *session) close() {
	if s.link != nil {
		s.link.end(nil)
		_ = s.link.client.Disconnect(s.link.ctx) // Its connections are closed already.
		s.link = nil
	}
}

// DialContext implements [options.ContextDialer].
func (l *link) DialContext(context.Context, string, string) (net.Conn, error) {
	conn, err := wire.Connect(l.ctx, l.peer, l.port, l.access)
	if err != nil {
		l.end(err)
		return nil, err
	}
	return &framed{Conn: conn, link: l}, nil
}

func (s *session) connect(access driver.Access) (err error) {
	l := &link{peer: s.peer, port: s.spec.Port, access: access}
	l.ctx, l.end = context.WithCancelCause(s.ctx)
	settings := options.Client().
		SetHosts([]string{driver.Address(s.peer, s.spec.Port)}).
		SetDirect(true).
		SetDialer(l).
		SetAppName("quorate").
		SetServerMonitoringMode(options.ServerMonitoringModePoll).
		SetRetryReads(false).
		SetRetryWrites(false)
	if s.login && s.spec.X509 {
		settings.SetAuth(options.Credential{AuthMechanism: "MONGODB-X509"})
	} else if s.login && access.Username != "" {
		settings.SetAuth(options.Credential{Username: access.Username, Password: access.Password})
	}
	if l.client, err = mongo.Connect(settings); err != nil {
		l.end(err)
		return err
	}
	s.link = l
	return nil
}

func (s *session) run(command bson.D) (bson.Raw, error) {
	return driver.Try(s.ctx, s.access, func(access driver.Access) (bson.Raw, error) {
		if s.link == nil || s.link.access != access {
			s.close()
			if err := s.connect(access); err != nil {
				return nil, err
			}
		}
		reply, err := s.link.client.Database("admin").RunCommand(s.link.ctx, command).Raw()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", command[0].Key, cmp.Or(context.Cause(s.link.ctx), explain(err)))
		}
		return reply, checkDepth(reply, 1)
	})
}

// refusals are the codes UserNotFound, Unauthorized, AuthenticationFailed and MechanismUnavailable.
var refusals = []int32{11, 13, 18, 334}

// explain names an error by its code. Its text is the server's, and may repeat a command or a configuration.
func explain(err error) error {
	said, fromServer := errors.AsType[mongo.CommandError](err)
	network, fromNetwork := errors.AsType[*net.OpError](err)
	switch {
	case fromNetwork:
		return network
	case !fromServer || said.Code == 0:
		return errors.New("the server hung up, or its reply does not have the form of MongoDB's")
	}
	err = fmt.Errorf("error %d", said.Code)
	if codeName.MatchString(said.Name) {
		err = fmt.Errorf("%w, %s", err, said.Name)
	}
	if slices.Contains(refusals, said.Code) {
		return driver.Refused(fmt.Errorf("%w; name in credentialsSecret or credentials a user with the role clusterManager", err))
	}
	return err
}

var codeName = regexp.MustCompile(`^([A-Z][a-z]+){1,8}$`)

// read runs a command that changes nothing. Its reply is recorded as Extended JSON.
func read[T any](s *session, command bson.D) (reply T, err error) {
	text, err := wire.Text(s.ctx, s.peer, command[0].Key, func() (string, error) {
		raw, err := s.run(command)
		if err != nil {
			return "", err
		}
		text, err := bson.MarshalExtJSON(raw, false, false)
		if err != nil {
			return "", errUnreadable
		}
		return string(text), nil
	})
	if err == nil && bson.UnmarshalExtJSON([]byte(text), false, &reply) != nil {
		err = fmt.Errorf("%s: %w", command[0].Key, errUnreadable)
	}
	return reply, err
}
