package kafkadriver

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

const (
	// mostBytes bounds a reply that kmsg decodes,
	// which may allocate a hundred times as much for one that lies about a length.
	mostBytes = 128 << 10
	// mostMetadataBytes bounds the list of partitions, which has a reader of its own.
	mostMetadataBytes = 8 << 20
)

var (
	formatter   = kmsg.NewRequestFormatter(kmsg.FormatterClientID("quorate"))
	errNotKafka = errors.New("the reply is not Kafka's; check the ports and tls in spec.membership.kafka")
)

// session is one connection to a listener of one node, made on first use. The library's own client is of no use here,
// since it connects to the addresses that a reply names.
type session struct {
	kafka
	ctx  context.Context
	peer driver.Peer
	port int32

	conn net.Conn
	sent int32
	// newest has the latest version of each request that the node takes.
	newest map[int16]int16
}

func (k kafka) session(ctx context.Context, peer driver.Peer, port int32) *session {
	return &session{kafka: k, ctx: ctx, peer: peer, port: port}
}

func (s *session) open() (err error) {
	if s.conn != nil {
		return nil
	}
	_, err = driver.Try(s.ctx, s.access, func(access driver.Access) (struct{}, error) {
		return struct{}{}, s.openWith(access)
	})
	if err != nil {
		s.conn = nil
	}
	return err
}

func (s *session) openWith(access driver.Access) (err error) {
	if s.conn, err = wire.Connect(s.ctx, s.peer, s.port, access); err != nil {
		return err
	}
	versions, err := decoded[*kmsg.ApiVersionsResponse](s, kmsg.NewPtrApiVersionsRequest())
	if err != nil {
		return err
	}
	s.newest = map[int16]int16{}
	for _, key := range versions.ApiKeys {
		s.newest[key.ApiKey] = key.MaxVersion
	}
	return s.logIn(access)
}

func (s *session) mechanism(access driver.Access) sasl.Mechanism {
	user := scram.Auth{User: access.Username, Pass: access.Password}
	switch s.spec.Mechanism {
	case v1alpha1.SASLScramSHA256:
		return user.AsSha256Mechanism()
	case v1alpha1.SASLScramSHA512:
		return user.AsSha512Mechanism()
	default:
		return plain.Auth{User: access.Username, Pass: access.Password}.AsMechanism()
	}
}

// logIn asks for a handshake even with no credentials. A listener that wants a login would otherwise just hang up.
func (s *session) logIn(access driver.Access) error {
	mechanism := s.mechanism(access)
	offer := &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: mechanism.Name()}
	handshake, err := decoded[*kmsg.SASLHandshakeResponse](s, offer)
	switch {
	case err != nil:
		return err
	case handshake.ErrorCode == kerr.IllegalSaslState.Code:
		return nil // This listener has no SASL, as is common for the controllers'.
	case access.Password == "":
		return driver.Refused(errors.New("the listener asks for a login; give spec.membership.kafka credentials"))
	case handshake.ErrorCode != 0:
		return errorOf(handshake.ErrorCode)
	}
	conversation, said, err := mechanism.Authenticate(s.ctx, s.peer.Host)
	for done := false; err == nil && !done; {
		var reply *kmsg.SASLAuthenticateResponse
		request := &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: said}
		if reply, err = decoded[*kmsg.SASLAuthenticateResponse](s, request); err != nil {
			return err
		}
		if reply.ErrorCode != 0 {
			return errorOf(reply.ErrorCode)
		}
		done, said, err = conversation.Challenge(reply.SASLAuthBytes)
	}
	if err != nil {
		// The library's error may quote the reply.
		return driver.Refused(fmt.Errorf("the login with %s did not go as it should", mechanism.Name()))
	}
	return nil
}

// errorOf has only the name of an error code, and none of the node's own words.
func errorOf(code int16) error {
	if code == 0 {
		return nil
	}
	err := fmt.Errorf("it answered %s", kerr.TypedErrorForCode(code).Message)
	switch code {
	case kerr.SaslAuthenticationFailed.Code, kerr.UnsupportedSaslMechanism.Code:
		return driver.Refused(fmt.Errorf("%w; check credentialsSecret or credentials, and the mechanism", err))
	case kerr.ClusterAuthorizationFailed.Code, kerr.TopicAuthorizationFailed.Code:
		return driver.Refused(fmt.Errorf("%w; the user needs Describe and DescribeConfigs on the cluster and on all topics", err))
	}
	return err
}

// send returns the body of the reply.
func (s *session) send(request kmsg.Request, limit int) (body []byte, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s on port %d: %w", kmsg.NameForKey(request.Key()), s.port, cmp.Or(s.ctx.Err(), err))
		}
	}()
	s.sent++
	if _, err := s.conn.Write(formatter.AppendRequest(nil, request, s.sent)); err != nil {
		return nil, err
	}
	var header struct{ Size, Answers int32 }
	if err := binary.Read(s.conn, binary.BigEndian, &header); err != nil {
		return nil, err
	}
	size := int(header.Size) - binary.Size(header.Answers)
	switch {
	case header.Answers != s.sent || size < 0:
		return nil, errNotKafka
	case size > limit:
		return nil, fmt.Errorf("the reply is over %d KiB", limit>>10)
	}
	// What is decoded takes about as much again.
	if err := wire.Reserve(s.ctx, 2*size); err != nil {
		return nil, err
	}
	reply := kbin.Reader{Src: make([]byte, size)}
	if _, err := io.ReadFull(s.conn, reply.Src); err != nil {
		return nil, err
	}
	if request.IsFlexible() {
		kmsg.SkipTags(&reply)
	}
	return reply.Src, nil
}

// decoded makes a request on a connection that is open.
func decoded[Response kmsg.Response](s *session, request kmsg.Request) (Response, error) {
	response := request.ResponseKind().(Response)
	body, err := s.send(request, mostBytes)
	if err == nil && response.ReadFrom(body) != nil {
		err = errNotKafka
	}
	return response, err
}
