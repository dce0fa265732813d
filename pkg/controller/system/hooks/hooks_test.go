package hooks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

func peer(ordinal int) driver.Peer {
	name := fmt.Sprint("db-", ordinal)
	return driver.Peer{
		Ordinal: ordinal,
		Name:    name,
		Host:    name + ".db.ns.svc",
		Run:     driver.Run{IP: "127.0.0.1", Container: "main"},
	}
}

func podless(ordinal int) driver.Peer {
	p := peer(ordinal)
	p.Run = driver.Run{}
	return p
}

func command(words ...string) *v1alpha1.Hook {
	return &v1alpha1.Hook{Exec: &v1alpha1.ExecHook{Command: words}}
}

func commands(exec driver.ExecFunc) driver.Driver {
	handOff := command("transfer")
	handOff.Exec.Container = "sidecar"
	spec := &v1alpha1.HooksDriver{
		Observe:        *command("observe"),
		Join:           command("sh", "-c", `add "$1"`, "-"),
		Leave:          command("remove"),
		HandOff:        handOff,
		TimeoutSeconds: 10,
	}
	return &hooks{spec, driver.Access{}, "ns", exec}
}

// printing has each pod print its answer.
func printing(answers map[string]string) driver.ExecFunc {
	return func(_ context.Context, _, pod, _ string, _ []string, stdout, _ io.Writer) error {
		_, err := io.WriteString(stdout, answers[pod])
		return err
	}
}

func expectError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got the error %v, want one that says %s", err, cause)
	}
}

func expectSilent(t *testing.T, d driver.Driver, cause string) {
	t.Helper()
	view := d.Observe(t.Context(), []driver.Peer{peer(0)})
	report := view.Reports["db-0"]
	if !report.Silent || report.Healthy || view.List != nil || !strings.Contains(report.Message, cause) {
		t.Errorf("got %+v, want silence that says %s", view, cause)
	}
}

func TestObserveReportsOnRunningMembers(t *testing.T) {
	got := commands(printing(map[string]string{
		"db-0": `{"healthy": true, "role": "Leader"}`,
		"db-1": `{"healthy": false, "role": "Learner", "message": "catching\nup", "hold": "3 partitions lag"}`,
	})).Observe(t.Context(), []driver.Peer{peer(0), peer(1), peer(2), podless(3)})
	want := driver.View{Hold: "3 partitions lag", Reports: map[string]driver.Report{
		"db-0": {Healthy: true, Role: v1alpha1.RoleLeader},
		"db-1": {Role: v1alpha1.RoleLearner, Message: "catching up"},
		"db-2": {Silent: true, Message: "observe hook: the answer is empty"},
	}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestWhoseListCounts(t *testing.T) {
	const (
		follower = `{"healthy": true, "members": [{"name": "f", "voter": true}]}`
		leader   = `{"healthy": true, "role": "Leader", "members": [{"name": "l", "down": true}]}`
		deposed  = `{"healthy": false, "role": "Leader", "members": [{"name": "d"}]}`
		listless = `{"healthy": true, "role": "Leader", "members": []}`
	)
	followers := []driver.ListEntry{{Name: "f", Voter: true}}
	leaders := []driver.ListEntry{{Name: "l", Down: true}}
	for _, test := range []struct {
		first, second string
		want          []driver.ListEntry
	}{
		{follower, leader, leaders},
		{leader, follower, leaders},
		{follower, deposed, followers},
		{follower, listless, followers},
		{deposed, listless, nil},
	} {
		d := commands(printing(map[string]string{"db-0": test.first, "db-1": test.second}))
		view := d.Observe(t.Context(), []driver.Peer{peer(0), peer(1)})
		if !reflect.DeepEqual(view.List, test.want) {
			t.Errorf("%s and %s give %+v, want %+v", test.first, test.second, view.List, test.want)
		}
	}
}

func TestCommandsAndTheirArguments(t *testing.T) {
	var got []string
	d := commands(func(_ context.Context, namespace, pod, container string, command []string, _, _ io.Writer) error {
		got = append(got, fmt.Sprintf("%s/%s/%s %q", namespace, pod, container, command))
		return nil
	})
	ctx := t.Context()
	d.Observe(ctx, []driver.Peer{peer(0)})
	for _, call := range []driver.Call{
		{Verb: driver.Join, Via: peer(0), About: podless(3)},
		{Verb: driver.Join, Via: peer(0), About: peer(3)},
		{Verb: driver.Leave, Via: peer(1), About: peer(4)},
		{Verb: driver.HandOff, Via: peer(2), About: peer(1)},
	} {
		if err := d.Do(ctx, call, nil); err != nil {
			t.Fatal(err)
		}
	}
	want := []string{
		`ns/db-0/main ["observe"]`,
		`ns/db-0/main ["sh" "-c" "add \"$1\"" "-" "db-3" "db-3.db.ns.svc" "3" ""]`,
		`ns/db-0/main ["sh" "-c" "add \"$1\"" "-" "db-3" "db-3.db.ns.svc" "3" "127.0.0.1"]`,
		`ns/db-1/main ["remove" "db-4" "db-4.db.ns.svc" "4" "127.0.0.1"]`,
		`ns/db-2/sidecar ["transfer" "db-1" "db-1.db.ns.svc" "1" "127.0.0.1"]`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("ran\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestFailedCommandIsNotBelieved(t *testing.T) {
	d := commands(func(_ context.Context, _, _, _ string, _ []string, stdout, stderr io.Writer) error {
		fmt.Fprint(stdout, fullReply)
		fmt.Fprint(stderr, "no such socket\n", strings.Repeat("x", 1<<20))
		return errors.New("exit code 2")
	})
	expectSilent(t, d, "exit code 2")
	err := d.Do(t.Context(), driver.Call{Verb: driver.Leave, Via: peer(0), About: peer(1)}, nil)
	expectError(t, err, "leave hook on db-0: exit code 2")
	if size := len(err.Error()); size > 2*driver.MaxText {
		t.Errorf("the error has %d bytes", size)
	}
}

func TestCommandThatPrintsTooMuch(t *testing.T) {
	d := commands(printing(map[string]string{"db-0": fullReply + strings.Repeat(" ", maxReply)}))
	expectSilent(t, d, "over 64 KiB")
}

func TestCommandThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := commands(func(ctx context.Context, _, _, _ string, _ []string, _, _ io.Writer) error {
			<-ctx.Done()
			return ctx.Err()
		})
		expectSilent(t, d, "timed out (timeoutSeconds is 10)")
		expectError(t, d.Do(t.Context(), driver.Call{Verb: driver.Join, Via: peer(0), About: peer(1)}, nil), "timed out")
	})
}

func TestHooksThatCannotRun(t *testing.T) {
	d := &hooks{&v1alpha1.HooksDriver{Leave: command("remove"), TimeoutSeconds: 10}, driver.Access{}, "ns", nil}
	expectSilent(t, d, "neither exec nor http")
	expectError(t, d.Do(t.Context(), driver.Call{Verb: driver.HandOff, Via: peer(0), About: peer(1)}, nil),
		"hooks.handOff is not set")
	expectError(t, d.Do(t.Context(), driver.Call{Verb: driver.Leave, Via: podless(0), About: peer(1)}, nil), "not running")
}
