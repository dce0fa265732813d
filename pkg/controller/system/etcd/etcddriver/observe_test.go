package etcddriver_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
)

func TestNoSpaceIsReportedAndIsNoHold(t *testing.T) {
	status := &etcdserverpb.StatusResponse{
		Header:    &etcdserverpb.ResponseHeader{},
		Leader:    1,
		IsLearner: true,
		Errors:    []string{"memberID:1 alarm:NOSPACE "},
	}
	view := fake{status: status}.observe(t)
	if !strings.Contains(fmt.Sprint(view), "out of space") || view.Hold != "" || !view.Reports["etcd-0"].Healthy {
		t.Errorf("the view is %+v", view)
	}
}

func TestErrorThatEtcdDoesNotDefineIsNotQuoted(t *testing.T) {
	for _, method := range []string{"Status", "MemberList"} {
		view := fake{leading("3.6.17"), map[string]error{method: errors.New("hunter2")}}.observe(t)
		if said := fmt.Sprint(view); strings.Contains(said, "hunter2") || !strings.Contains(said, "Unknown") {
			t.Errorf("the view is %+v", view)
		}
	}
}

func TestReplyPastTheLimitIsNoAnswer(t *testing.T) {
	status := leading("3.6.17")
	status.Errors = []string{strings.Repeat("x", 256<<10)}
	report := (fake{status: status}).observe(t).Reports["etcd-0"]
	if !report.Silent || !strings.Contains(report.Message, "over 256 KiB") {
		t.Errorf("the report is %+v", report)
	}
}

func TestStatusWithNoHeaderIsNoAnswer(t *testing.T) {
	report := fake{status: &etcdserverpb.StatusResponse{}}.observe(t).Reports["etcd-0"]
	if !report.Silent || !strings.Contains(report.Message, "no header") {
		t.Errorf("the report is %+v", report)
	}
}
