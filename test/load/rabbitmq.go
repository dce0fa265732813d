package load

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

type rabbitMQ struct {
	clients[*amqp.Channel]
	management api
	user       string
}

// NewRabbitMQ writes to a quorum queue, with publisher confirms. Keys empties it.
func NewRabbitMQ(lifetime context.Context, login Login) System {
	r := &rabbitMQ{
		management: api{port: login.port(15672, 15671), header: login.basicAuth(), tls: login.TLS},
		user:       login.Username,
	}
	scheme := "amqp"
	if login.TLS != nil {
		scheme = "amqps"
	}
	r.lifetime = lifetime
	r.open = func(host string) (*amqp.Channel, func(), error) {
		conn, err := amqp.DialConfig(fmt.Sprintf("%s://%s:%s@%s/", scheme, login.Username, login.Password, host),
			amqp.Config{Dial: amqp.DefaultDial(2 * time.Second), TLSClientConfig: login.tlsFor(host)})
		if err != nil {
			return nil, nil, err
		}
		channel, err := conn.Channel()
		if err == nil {
			err = channel.Confirm(false)
		}
		return channel, func() { _ = conn.CloseDeadline(time.Now().Add(time.Second)) }, err
	}
	return r
}

func (r *rabbitMQ) channel(host string) (*amqp.Channel, error) {
	if channel, err := r.of(host); err != nil || !channel.IsClosed() {
		return channel, err
	}
	r.byHost.Delete(host)
	return r.of(host)
}

func (r *rabbitMQ) Prepare(ctx context.Context, host string) error {
	return r.management.do(ctx, http.MethodPut, host,
		"/api/queues/%2F/load", `{"durable": true, "arguments": {"x-queue-type": "quorum"}}`)
}

func (r *rabbitMQ) SetPassword(ctx context.Context, hosts []string, password string) error {
	return r.management.do(ctx, http.MethodPut, hosts[0], "/api/users/"+r.user,
		`{"password": "`+password+`", "tags": "administrator"}`)
}

func (r *rabbitMQ) Write(ctx context.Context, host, key string) error {
	channel, err := r.channel(host)
	if err != nil {
		return err
	}
	confirmation, err := channel.PublishWithDeferredConfirmWithContext(ctx, "", "load", false, false,
		amqp.Publishing{Body: []byte(key), DeliveryMode: amqp.Persistent})
	if err != nil {
		return err
	}
	if confirmed, err := confirmation.WaitContext(ctx); !confirmed {
		return errors.Join(errors.New("not confirmed"), err)
	}
	return nil
}

func (r *rabbitMQ) Keys(ctx context.Context, host string) (keys []string, err error) {
	last := rand.Text()
	if err := r.Write(ctx, host, last); err != nil {
		return nil, err
	}
	channel, err := r.channel(host)
	if err != nil {
		return nil, err
	}
	defer channel.Close()
	messages, err := channel.ConsumeWithContext(ctx, "load", "", true, false, false, false, nil)
	if err != nil {
		return nil, err
	}
	for message := range messages {
		keys = append(keys, string(message.Body))
		if string(message.Body) == last {
			return keys, nil
		}
	}
	return nil, errors.New("the queue ended early")
}

func (*rabbitMQ) Leads(context.Context, string) bool { return false }

// Size is -1 unless the queue has three replicas.
func (r *rabbitMQ) Size(ctx context.Context, hosts []string) (int, error) {
	queue, err := get[struct{ Members []string }](ctx, r.management, hosts[0], "/api/queues/%2F/load")
	if err != nil || len(queue.Members) != 3 {
		return -1, err
	}
	nodes, err := get[[]struct{}](ctx, r.management, hosts[0], "/api/nodes")
	return len(nodes), err
}
