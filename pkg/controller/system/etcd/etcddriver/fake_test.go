package etcddriver_test

import (
	"context"
	"net"
	"net/netip"
	"path"
	"testing"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/etcd/etcddriver"
)

var (
	leader   = driver.Peer{Name: "etcd-0", Host: "localhost", Run: driver.Run{IP: "127.0.0.1"}}
	learner  = driver.Peer{Name: "etcd-1", Host: "etcd-1.etcd"}
	newcomer = driver.Peer{Name: "etcd-2", Host: "etcd-2.etcd"}
)

const password = "secret"

func leading(version string) *etcdserverpb.StatusResponse {
	return &etcdserverpb.StatusResponse{Header: &etcdserverpb.ResponseHeader{MemberId: 1}, Leader: 1, Version: version}
}

// fake is the member etcd-0, which lists itself and a learner.
type fake struct {
	status *etcdserverpb.StatusResponse
	// refusals holds the errors that methods give, by name.
	refusals map[string]error
}

func (f fake) answer(_ context.Context, request any, call *grpc.UnaryServerInfo, _ grpc.UnaryHandler) (any, error) {
	method := path.Base(call.FullMethod)
	if err := f.refusals[method]; err != nil {
		return nil, err
	}
	if login, is := request.(*etcdserverpb.AuthenticateRequest); is && login.Password != password {
		return nil, rpctypes.ErrGRPCAuthFailed
	}
	switch method {
	case "Status":
		return f.status, nil
	case "MemberList":
		members := []*etcdserverpb.Member{{ID: 1, Name: leader.Name}, {ID: 2, Name: learner.Name, IsLearner: true}}
		return &etcdserverpb.MemberListResponse{Members: members}, nil
	}
	return &etcdserverpb.AuthEnableResponse{}, nil // An empty message is a valid reply of any type.
}

func (f fake) driver(t *testing.T, access driver.Access) driver.Driver {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(grpc.UnaryInterceptor(f.answer))
	etcdserverpb.RegisterMaintenanceServer(server, &etcdserverpb.UnimplementedMaintenanceServer{})
	etcdserverpb.RegisterClusterServer(server, &etcdserverpb.UnimplementedClusterServer{})
	etcdserverpb.RegisterAuthServer(server, &etcdserverpb.UnimplementedAuthServer{})
	etcdserverpb.RegisterKVServer(server, &etcdserverpb.UnimplementedKVServer{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	spec := &v1alpha1.EtcdDriver{ClientPort: int32(netip.MustParseAddrPort(listener.Addr().String()).Port())}
	d, _ := etcddriver.Kind.New(driver.Config{Spec: &v1alpha1.MembershipSpec{Etcd: spec}, Access: access})
	return d
}

func (f fake) observe(t *testing.T) driver.View {
	t.Helper()
	return f.driver(t, driver.Access{}).Observe(t.Context(), []driver.Peer{leader})
}
