package load

import (
	"context"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

type jetStream struct {
	clients[jetstream.JetStream]
	monitor api
}

// NewNATS writes to a stream that has three replicas.
func NewNATS(lifetime context.Context, _ Login) System {
	j := &jetStream{monitor: api{port: 8222}}
	j.lifetime, j.open = lifetime, func(host string) (jetstream.JetStream, func(), error) {
		conn, err := nats.Connect(host, nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond), nats.ReconnectBufSize(-1))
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
		_, err = client.CreateStream(ctx, jetstream.StreamConfig{Name: "load", Subjects: []string{"load.*"}, Replicas: 3})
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
	stream, err := client.Stream(ctx, "load")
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
