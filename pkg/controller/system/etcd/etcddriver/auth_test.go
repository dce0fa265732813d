package etcddriver_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

func TestRefusalsNameTheirCause(t *testing.T) {
	ctx := t.Context()
	observe := func(d driver.Driver) error {
		view := d.Observe(ctx, []driver.Peer{leader})
		if !view.Reports[leader.Name].Refused || view.List != nil || view.Hold != "" {
			t.Errorf("the view is %+v", view)
		}
		return errors.New(view.Reports[leader.Name].Message)
	}
	calls := map[string]func(driver.Driver) error{
		"Authenticate": observe,
		"Status":       observe,
		"MemberList":   observe,
		"MemberAdd": func(d driver.Driver) error {
			return d.Do(ctx, driver.Call{Verb: driver.Join, Via: leader, About: newcomer}, nil)
		},
		"MemberPromote": func(d driver.Driver) error {
			return d.Do(ctx, driver.Call{Verb: driver.Join, Via: leader, About: learner}, nil)
		},
		"MemberRemove": func(d driver.Driver) error {
			return d.Do(ctx, driver.Call{Verb: driver.Leave, Via: leader, About: learner}, nil)
		},
		"MoveLeader": func(d driver.Driver) error {
			return d.Do(ctx, driver.Call{Verb: driver.HandOff, Via: leader, About: learner}, nil)
		},
	}
	for refusal, hint := range map[error]string{
		rpctypes.ErrGRPCUserEmpty:        "authentication is on",
		rpctypes.ErrGRPCAuthFailed:       "correct the username and password",
		rpctypes.ErrGRPCPermissionDenied: "the role root",
		rpctypes.ErrGRPCUserNotFound:     "the role root",
	} {
		for method, call := range calls {
			if method == "Authenticate" && errors.Is(refusal, rpctypes.ErrGRPCUserEmpty) {
				continue // That call names its user.
			}
			refusing := fake{leading("3.6.17"), map[string]error{method: refusal}}
			d := refusing.driver(t, driver.Access{Username: "quorate", Password: password})
			if got := fmt.Sprint(call(d)); !strings.Contains(got, hint) || strings.Count(got, "credentialsSecret") != 1 {
				t.Errorf("%s got %q, which lacks %q", method, got, hint)
			}
		}
	}
}

func TestEarlierPasswordIsUsedWhereTheNewOneIsRefused(t *testing.T) {
	ctx := driver.WithHistory(t.Context(), &driver.History{})
	for _, given := range []string{password, "another"} {
		d := fake{status: leading("3.6.17")}.driver(t, driver.Access{Username: "quorate", Password: given})
		if view := d.Observe(ctx, []driver.Peer{leader}); !view.Reports[leader.Name].Healthy || view.List == nil {
			t.Errorf("with %q the view is %+v", given, view)
		}
	}
}
