package etcd_test

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/membership/driver"
	"quorate.dev/quorate/pkg/controller/membership/etcd"
)

type maintenance struct {
	etcdserverpb.UnimplementedMaintenanceServer
	status *etcdserverpb.StatusResponse
}

func (m *maintenance) Status(context.Context, *etcdserverpb.StatusRequest) (*etcdserverpb.StatusResponse, error) {
	return m.status, nil
}

// observe asks one member that gives the status.
func observe(t *testing.T, status *etcdserverpb.StatusResponse) member.View {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	etcdserverpb.RegisterMaintenanceServer(server, &maintenance{status: status})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	spec := &v1alpha1.EtcdDriver{ClientPort: int32(netip.MustParseAddrPort(listener.Addr().String()).Port())}
	return etcd.New(spec, driver.Access{}).Observe(t.Context(), []member.Peer{{Name: "etcd-0", Host: "localhost", Run: member.Run{IP: "127.0.0.1"}}})
}

func TestNoSpaceIsReportedAndIsNoHold(t *testing.T) {
	view := observe(t, &etcdserverpb.StatusResponse{Header: &etcdserverpb.ResponseHeader{}, Leader: 1, IsLearner: true, Errors: []string{"memberID:1 alarm:NOSPACE "}})
	if !strings.Contains(fmt.Sprint(view), "out of space") || view.Hold != "" || !view.Reports["etcd-0"].Healthy {
		t.Errorf("the view is %+v", view)
	}
}

func TestStatusWithNoHeaderIsNoAnswer(t *testing.T) {
	if report := observe(t, &etcdserverpb.StatusResponse{}).Reports["etcd-0"]; !report.Silent || !strings.Contains(report.Message, "no header") {
		t.Errorf("the report is %+v", report)
	}
}
