// Package etcd drives etcd through its v3 client.
package etcd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/membership/driver"
	"quorate.dev/quorate/pkg/controller/render"
)

type etcd struct {
	spec   *v1alpha1.EtcdDriver
	access driver.Access
}

// New returns a driver for a spec that has its defaults applied.
func New(spec *v1alpha1.EtcdDriver, access driver.Access) driver.Driver { return &etcd{spec, access} }

// endpoint is a member's URL, by the name that its certificate should have.
func (e *etcd) endpoint(peer member.Peer) string {
	scheme, host := "http", peer.Host
	if config := e.access.TLSFor(peer); config != nil {
		scheme, host = "https", config.ServerName
	}
	return scheme + "://" + net.JoinHostPort(host, strconv.Itoa(int(e.spec.ClientPort)))
}

// dial goes to the pod, whatever the name resolves to.
func (e *etcd) dial(ctx context.Context, peer member.Peer) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", driver.Address(peer, e.spec.ClientPort))
}

// connect returns a client that talks to one member only.
func (e *etcd) connect(ctx context.Context, peer member.Peer) (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{
		Context: ctx, Endpoints: []string{e.endpoint(peer)}, Logger: zap.NewNop(), MaxUnaryRetries: 1,
		TLS: e.access.TLSFor(peer), Username: e.access.Username, Password: e.access.Password,
		DialOptions: []grpc.DialOption{
			grpc.WithNoProxy(),
			grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return e.dial(ctx, peer) }),
			grpc.WithChainUnaryInterceptor(failFast),
		},
	})
}

// failFast reports why a connection failed. The client would wait for another
// until its deadline, and then report only that.
func failFast(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	return invoke(ctx, method, request, reply, conn, append(options, grpc.WaitForReady(false))...)
}

// with calls do with one member's entry in the list, which is nil if it has none.
func (e *etcd) with(ctx context.Context, via, about member.Peer, do func(*clientv3.Client, *etcdserverpb.Member) error) error {
	client, err := e.connect(ctx, via)
	if err != nil {
		return err
	}
	defer client.Close()
	list, err := client.MemberList(ctx)
	if err != nil {
		return fmt.Errorf("listing members: %w", err)
	}
	for _, entry := range list.Members {
		if is(entry, about) {
			return do(client, entry)
		}
	}
	return do(client, nil)
}

// is matches by peer URL too, because a member that has yet to start has no name.
func is(entry *etcdserverpb.Member, peer member.Peer) bool {
	byURL := func(peerURL string) bool {
		parsed, err := url.Parse(peerURL)
		return err == nil && (strings.HasPrefix(peer.Host+".", strings.TrimSuffix(parsed.Hostname(), ".")+".") || (peer.IP != "" && parsed.Hostname() == peer.IP))
	}
	return entry.Name == peer.Name || slices.ContainsFunc(entry.PeerURLs, byURL)
}

// Join adds a learner, and on a later call promotes it.
func (e *etcd) Join(ctx context.Context, via, joiner member.Peer) error {
	return e.with(ctx, via, joiner, func(client *clientv3.Client, entry *etcdserverpb.Member) (err error) {
		if entry == nil {
			_, err = client.MemberAddAsLearner(ctx, []string{render.EtcdPeerURL(e.spec, joiner)})
		} else if entry.IsLearner {
			_, err = client.MemberPromote(ctx, entry.ID)
		}
		return err
	})
}

func (e *etcd) Leave(ctx context.Context, via, leaver member.Peer) error {
	return e.with(ctx, via, leaver, func(client *clientv3.Client, entry *etcdserverpb.Member) (err error) {
		if entry != nil {
			_, err = client.MemberRemove(ctx, entry.ID)
		}
		return err
	})
}

func (e *etcd) HandOff(ctx context.Context, leader, successor member.Peer) error {
	return e.with(ctx, leader, successor, func(client *clientv3.Client, entry *etcdserverpb.Member) error {
		if entry == nil {
			return fmt.Errorf("%s is not in etcd's list of members", successor.Name)
		}
		if _, err := client.MoveLeader(ctx, entry.ID); !errors.Is(err, rpctypes.ErrNotLeader) {
			return err
		}
		return nil
	})
}
