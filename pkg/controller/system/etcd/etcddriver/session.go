package etcddriver

import (
	"context"
	"errors"
	"net"
	"strconv"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// mostBytes caps a reply. The longest is the list of members, in which each takes about 200 bytes.
const mostBytes = 256 << 10

// connect returns a client that talks to one member only, until ctx is done.
func (e *cluster) connect(ctx context.Context, peer driver.Peer, access driver.Access) (*clientv3.Client, error) {
	// The URL has the name that the member's certificate should have.
	scheme := "http://"
	host := peer.Host
	config := access.TLSFor(peer)
	if config != nil {
		scheme, host = "https://", config.ServerName
	}
	endpoint := scheme + net.JoinHostPort(host, strconv.Itoa(int(e.spec.ClientPort)))
	return clientv3.New(clientv3.Config{
		Context: ctx, Endpoints: []string{endpoint}, Logger: zap.NewNop(), MaxUnaryRetries: 1,
		TLS: config, Username: access.Username, Password: access.Password,
		DialOptions: []grpc.DialOption{
			grpc.WithNoProxy(),
			grpc.WithMaxHeaderListSize(mostBytes),
			grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
				return wire.Dial(ctx, peer, e.spec.ClientPort)
			}),
			grpc.WithChainUnaryInterceptor(failFast),
		},
	})
}

// failFast reports why a connection failed. The client would wait for another until its deadline,
// and then report only that. It also caps the reply, which the client does only for its own calls.
func failFast(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	options = append(options, grpc.WaitForReady(false), grpc.MaxCallRecvMsgSize(mostBytes))
	return invoke(ctx, method, request, reply, conn, options...)
}

// session is a client of one member. It connects on first use, and must be closed.
type session struct {
	*cluster
	ctx    context.Context
	peer   driver.Peer
	client *clientv3.Client
	// connectedWith is the access that the client has.
	connectedWith driver.Access
}

func request[T any](s *session, send func(*clientv3.Client) (T, error)) (T, error) {
	return driver.Try(s.ctx, s.access, func(access driver.Access) (reply T, err error) {
		if s.client == nil || s.connectedWith != access {
			s.close()
			s.connectedWith = access
			if s.client, err = s.connect(s.ctx, s.peer, access); err != nil {
				return reply, explained(err)
			}
		}
		reply, err = send(s.client)
		return reply, explained(err)
	})
}

// do is for a request that changes something, which only a later observation confirms.
func (s *session) do(send func(*clientv3.Client) (any, error)) error {
	_, err := request(s, send)
	return err
}

func (s *session) close() {
	if s.client != nil {
		_ = s.client.Close()
	}
}

// status fails for a member that is too old to be believed.
func (s *session) status() (*etcdserverpb.StatusResponse, error) {
	status, err := wire.Value(s.ctx, s.peer, "status", func() (*etcdserverpb.StatusResponse, error) {
		return request(s, func(client *clientv3.Client) (*etcdserverpb.StatusResponse, error) {
			// The client's own Status would open a second connection.
			maintenance := etcdserverpb.NewMaintenanceClient(client.ActiveConnection())
			status, err := maintenance.Status(s.ctx, &etcdserverpb.StatusRequest{})
			return status, rpctypes.Error(err)
		})
	})
	if err != nil {
		return nil, err
	}
	if status.GetHeader() == nil {
		return nil, errors.New("its status has no header")
	}
	return status, supported(status.Version)
}

// members is a linearizable read: it succeeds only on a member that has caught up with a quorum.
func (s *session) members(version string) ([]*etcdserverpb.Member, error) {
	return wire.Value(s.ctx, s.peer, "members", func() ([]*etcdserverpb.Member, error) {
		list, err := request(s, func(client *clientv3.Client) (*clientv3.MemberListResponse, error) {
			if err := catchUp(s.ctx, client, version); err != nil {
				return nil, err
			}
			return client.MemberList(s.ctx)
		})
		return (*etcdserverpb.MemberListResponse)(list).GetMembers(), err
	})
}
