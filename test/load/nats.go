package load

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"k8s.io/apimachinery/pkg/util/sets"
)

var loadStream = jetstream.StreamConfig{Name: "load", Subjects: []string{"load.*"}, Replicas: 3}

type jetStream struct {
	clients[jetstream.JetStream]
	monitor api
}

// NewNATS writes to a stream that has three replicas. It logs in only with TLS.
func NewNATS(lifetime context.Context, login Login) System {
	j := &jetStream{monitor: api{port: 8222, tls: login.TLS}}
	options := []nats.Option{nats.MaxReconnects(-1), nats.ReconnectWait(100 * time.Millisecond), nats.ReconnectBufSize(-1)}
	if login.TLS != nil {
		options = append(options, nats.Secure(login.TLS), nats.UserInfo(login.Username, login.Password),
			nats.IgnoreAuthErrorAbort(),
			// A refused password shows as a failed write, and need not be printed.
			nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	}
	j.lifetime = lifetime
	j.open = func(host string) (jetstream.JetStream, func(), error) {
		conn, err := nats.Connect(host, options...)
		if err != nil {
			return nil, nil, err
		}
		client, err := jetstream.New(conn)
		return client, conn.Close, err
	}
	return j
}

func (j *jetStream) Prepare(ctx context.Context, host string) error {
	client, err := j.of(host)
	if err == nil {
		_, err = client.CreateStream(ctx, loadStream)
	}
	return err
}

func (j *jetStream) Write(ctx context.Context, host, key string) error {
	client, err := j.of(host)
	if err == nil {
		_, err = client.Publish(ctx, "load."+key, nil)
	}
	return err
}

func (j *jetStream) Keys(ctx context.Context, host string) (keys []string, err error) {
	client, err := j.of(host)
	if err != nil {
		return nil, err
	}
	stream, err := client.Stream(ctx, loadStream.Name)
	if err != nil {
		return nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter("load.*"))
	if err != nil {
		return nil, err
	}
	for subject := range info.State.Subjects {
		keys = append(keys, strings.TrimPrefix(subject, "load."))
	}
	return keys, nil
}

// PlaceNATSStream makes the stream of NewNATS anew.
// NATS chooses its servers at random, and it fails unless the given ones are among them.
func PlaceNATSStream(ctx context.Context, host string, servers ...string) error {
	conn, err := nats.Connect(host)
	if err != nil {
		return err
	}
	defer conn.Close()
	client, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	if err := client.DeleteStream(ctx, loadStream.Name); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	stream, err := client.CreateStream(ctx, loadStream)
	if err != nil {
		return err
	}
	group := stream.CachedInfo().Cluster
	holders := sets.New(group.Leader)
	for _, replica := range group.Replicas {
		holders.Insert(replica.Name)
	}
	if !holders.HasAll(servers...) {
		return fmt.Errorf("the stream is on %v", sets.List(holders))
	}
	return nil
}

// RemoveNATSServer makes the request of nats server cluster peer-remove, as a user of the system account.
func RemoveNATSServer(ctx context.Context, host string, login Login, server string) error {
	conn, err := nats.Connect(host, nats.UserInfo(login.Username, login.Password))
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	reply, err := conn.RequestWithContext(ctx, "$JS.API.SERVER.REMOVE", fmt.Appendf(nil, `{"peer": %q}`, server))
	if err != nil {
		return err
	}
	var answer struct{ Success bool }
	if json.Unmarshal(reply.Data, &answer) != nil || !answer.Success {
		return fmt.Errorf("removing %s: %s", server, reply.Data)
	}
	return nil
}

type metaGroup struct {
	Meta struct {
		Leader string
		Size   int `json:"cluster_size"`
	} `json:"meta_cluster"`
}

func (j *jetStream) Leads(ctx context.Context, host string) bool {
	jsz, err := get[metaGroup](ctx, j.monitor, host, "/jsz")
	return err == nil && strings.HasPrefix(host, jsz.Meta.Leader+".")
}

func (j *jetStream) Size(ctx context.Context, hosts []string) (int, error) {
	jsz, err := get[metaGroup](ctx, j.monitor, hosts[0], "/jsz")
	return jsz.Meta.Size, err
}
