package etcddriver_test

import (
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

func TestListCountsOnlyAfterALinearizableRead(t *testing.T) {
	for name, test := range map[string]struct {
		version string
		read    error
		message string
	}{
		"3.5 needs no read of a key": {"3.5.0-rc.1", rpctypes.ErrGRPCTimeout, ""},
		"3.4 with a quorum":          {"3.4.23", nil, ""},
		"3.4 without one":            {"3.4.23", rpctypes.ErrGRPCTimeout, "a linearizable read failed"},
		"3.4 with no user":           {"3.4.23", rpctypes.ErrGRPCUserEmpty, ""},
		"3.4 with a lesser user":     {"3.4.23", rpctypes.ErrGRPCPermissionDenied, ""},
		"an unknown version":         {"custom", rpctypes.ErrGRPCTimeout, "a linearizable read failed"},
		"3.3":                        {"3.3.27", nil, "runs etcd 3.3.27, and the driver needs 3.4 or later"},
	} {
		view := fake{leading(test.version), map[string]error{"Range": test.read}}.observe(t)
		report := view.Reports[leader.Name]
		believed := test.message == ""
		if report.Healthy != believed || (view.List != nil) != believed || !strings.Contains(report.Message, test.message) {
			t.Errorf("%s: the view is %+v", name, view)
		}
	}
}

func TestNobodyJoinsThroughAMemberThatKnowsNoLearners(t *testing.T) {
	d := fake{status: leading("3.3.27")}.driver(t, driver.Access{})
	err := d.Do(t.Context(), driver.Call{Verb: driver.Join, Via: leader, About: newcomer}, nil)
	if err == nil || !strings.Contains(err.Error(), "3.4 or later") {
		t.Errorf("the join got %v", err)
	}
}
