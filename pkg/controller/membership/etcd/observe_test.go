package etcd_test

import (
	"fmt"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
)

func TestNoSpaceIsReportedAndIsNoHold(t *testing.T) {
	view := fake{status: &etcdserverpb.StatusResponse{Header: &etcdserverpb.ResponseHeader{}, Leader: 1, IsLearner: true, Errors: []string{"memberID:1 alarm:NOSPACE "}}}.observe(t)
	if !strings.Contains(fmt.Sprint(view), "out of space") || view.Hold != "" || !view.Reports["etcd-0"].Healthy {
		t.Errorf("the view is %+v", view)
	}
}

func TestStatusWithNoHeaderIsNoAnswer(t *testing.T) {
	if report := (fake{status: &etcdserverpb.StatusResponse{}}).observe(t).Reports["etcd-0"]; !report.Silent || !strings.Contains(report.Message, "no header") {
		t.Errorf("the report is %+v", report)
	}
}
