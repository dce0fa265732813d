package kafkadriver

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// answerInTurn gives each request the next of some replies.
func answerInTurn(conn net.Conn, replies []kmsg.Response) {
	defer conn.Close()
	for i, reply := range replies {
		var size uint32
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		_, _ = io.CopyN(io.Discard, conn, int64(size))
		body := binary.BigEndian.AppendUint32(nil, uint32(i+1))
		if reply.IsFlexible() {
			body = append(body, 0)
		}
		body = reply.AppendTo(body)
		_, _ = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...))
	}
}

func TestLogin(t *testing.T) {
	const secret = "open-sesame"
	handshake := func(code int16) kmsg.Response { return &kmsg.SASLHandshakeResponse{Version: 1, ErrorCode: code} }
	login := func(code int16) kmsg.Response {
		return &kmsg.SASLAuthenticateResponse{
			Version:       1,
			ErrorCode:     code,
			ErrorMessage:  new(secret),
			SASLAuthBytes: []byte(secret),
		}
	}
	topic := func(name string, code int16) kmsg.Response {
		topics := []kmsg.MetadataResponseTopic{{Topic: &name, ErrorCode: code}}
		return &kmsg.MetadataResponse{Version: metadataVersion, ClusterID: new("one"), Topics: topics}
	}
	noSASL := handshake(kerr.IllegalSaslState.Code)
	noTopic := topic(noSuchTopic, kerr.UnknownTopicOrPartition.Code)
	for name, test := range map[string]struct {
		password  string
		mechanism v1alpha1.SASLMechanism
		replies   []kmsg.Response
		refused   bool
		says      string
	}{
		"PLAIN":                   {password: secret, replies: []kmsg.Response{handshake(0), login(0), noTopic}},
		"a listener with no SASL": {password: secret, replies: []kmsg.Response{noSASL, noTopic}},
		"no credentials":          {replies: []kmsg.Response{handshake(0)}, refused: true, says: "asks for a login"},
		"a wrong password": {
			password: secret, replies: []kmsg.Response{handshake(0), login(kerr.SaslAuthenticationFailed.Code)},
			refused: true, says: "SASL_AUTHENTICATION_FAILED",
		},
		"a wrong mechanism": {password: secret, replies: []kmsg.Response{handshake(kerr.UnsupportedSaslMechanism.Code)},
			refused: true, says: "the mechanism"},
		"a server that cannot prove itself": {password: secret, mechanism: v1alpha1.SASLScramSHA512,
			replies: []kmsg.Response{handshake(0), login(0)}, refused: true, says: "SCRAM-SHA-512"},
		"a user who sees only some topics": {
			replies: []kmsg.Response{noSASL, topic(noSuchTopic, kerr.TopicAuthorizationFailed.Code)},
			refused: true, says: "on all topics",
		},
		"a reply that is too large": {replies: []kmsg.Response{noSASL, topic(strings.Repeat("x", mostBytes), 0)},
			says: "over 128 KiB"},
	} {
		t.Run(name, func(t *testing.T) {
			dial := func(context.Context, driver.Peer, int32) (net.Conn, error) {
				near, far := net.Pipe()
				go answerInTurn(far, append([]kmsg.Response{&kmsg.ApiVersionsResponse{}}, test.replies...))
				return near, nil
			}
			k := kafka{
				&v1alpha1.KafkaDriver{Mechanism: test.mechanism}, driver.Access{Username: "quorate", Password: test.password},
			}
			ctx := wire.With(t.Context(), wire.Route{Dial: dial})
			_, err := k.session(ctx, driver.Peer{Run: driver.Run{IP: "pod"}}, 9092).brokers()
			said := ""
			if err != nil {
				said = err.Error()
			}
			asWanted := (err != nil) == (test.says != "") && strings.Contains(said, test.says) &&
				driver.IsRefusal(err) == test.refused
			if !asWanted || strings.Contains(said, secret) {
				t.Errorf("got %v", err)
			}
		})
	}
}
