package zookeeperdriver

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	certutil "k8s.io/client-go/util/cert"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

var (
	leads, follows = srvr(leader, 2<<32+9), srvr(follower, 2<<32+8)
	hangUp         = func(net.Conn) {}
)

// describe writes a view as each member's role, and then each listed member.
func describe(view driver.View, peers []driver.Peer) string {
	var words []string
	for _, peer := range peers {
		r := view.Reports[peer.Name]
		switch {
		case r.Silent:
			words = append(words, "silent")
		case r.Healthy:
			words = append(words, string(r.Role))
		case r.Message != "":
			words = append(words, "unhealthy")
		}
	}
	words = append(words, "|")
	for _, listed := range view.List {
		if !listed.Voter {
			listed.Name += ",voteless"
		}
		if listed.Down {
			listed.Name += ",down"
		}
		words = append(words, listed.Name)
	}
	return strings.Join(words, " ")
}

func TestObserve(t *testing.T) {
	for _, test := range []struct {
		name string
		script
		want string
	}{
		{"at rest", script{states: []string{follows, leads, follows}, servers: "0 1 2"},
			"Follower Leader Follower | zk-0 zk-1 zk-2"},
		{"a joiner and an observer", script{states: []string{leads, follows, srvr(observer, 1)}, servers: "0 2:observer"},
			"Leader Learner Learner | zk-0 zk-2,voteless"},
		{"a server that is no member", script{states: []string{leads, follows}, servers: "0 1 8"},
			"Leader Follower | zk-0 zk-1 server.9"},
		{"lost to the leader too", script{states: []string{leads, follows, ""}, servers: "0 1 2", mntr: mntr(1, 0)},
			"Leader Follower silent | zk-0 zk-1 zk-2,down"},
		{"lost to the driver alone", script{states: []string{leads, follows, ""}, servers: "0 1 2", mntr: mntr(2, 0)},
			"Leader Follower silent | zk-0 zk-1 zk-2"},
		{"lost, with no mntr", script{states: []string{leads, follows, ""}, servers: "0 1 2"},
			"Leader Follower silent | zk-0 zk-1 zk-2"},
		{"lost while another joins",
			script{states: []string{leads, follows, notServingReply, follows}, servers: "0 1 2", mntr: mntr(2, 1)},
			"Leader Follower unhealthy Learner | zk-0 zk-1 zk-2,down"},
		{"one of two silent members follows",
			script{states: []string{leads, follows, follows, "", ""}, servers: "0 1 2 3 4", mntr: mntr(3, 0)},
			"Leader Follower Follower silent silent | zk-0 zk-1 zk-2 zk-3 zk-4"},
		{"a follower of an old leader",
			script{states: []string{leads, srvr(follower, 1<<32), ""}, servers: "0 1 2", mntr: mntr(1, 0)},
			"Leader Follower silent | zk-0 zk-1 zk-2"},
		{"a deposed leader", script{states: []string{srvr(leader, 1<<32+99), leads, follows}, servers: "0 1 2"},
			"unhealthy Leader Follower | zk-0 zk-1 zk-2"},
		{"no quorum", script{states: []string{notServingReply, srvr(readOnly, 1), ""}}, "unhealthy unhealthy silent |"},
		{"a leader that grants no session", script{states: []string{leads, follows}, session: hangUp},
			"unhealthy Follower |"},
		{"standalone", script{states: []string{srvr(standalone, 1)}}, "Leader |"},
		{"standalone side by side", script{states: []string{srvr(standalone, 1), srvr(standalone, 1)}},
			"unhealthy unhealthy |"},
		{"an endless reply", script{states: []string{leads + strings.Repeat("x", mostBytes)}}, "silent |"},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := startFake(t, test.script)
			if got := describe(f.driver().Observe(t.Context(), f.peers), f.peers); got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func TestJoin(t *testing.T) {
	const added = "add server.2=zk-1.zk:2888:3888:participant;"
	observes := srvr(observer, 1)
	for _, test := range []struct {
		name, joiner string
		script
		wrote, err string
	}{
		{name: "caught up", joiner: follows, wrote: added},
		{name: "a voter already", script: script{servers: "1"}},
		{name: "an observer", joiner: observes, script: script{servers: "1:observer"}, wrote: added},
		{
			name: "an observer that the new quorum needs", joiner: observes,
			script: script{servers: "1:observer", refusal: codeNoNewQuorum}, wrote: "remove 2",
		},
		{name: "silent", err: "once it answers"},
		{name: "catching up", joiner: notServingReply, err: "once it has caught up"},
		{name: "leading", joiner: leads, err: "an ensemble of its own"},
		{name: "its id is taken", joiner: follows, script: script{extra: "server.2=other:2888:3888"}, err: "which other has"},
		{name: "listed under another id", joiner: observes, script: script{extra: "server.9=zk-1:2888:3888:observer"},
			err: "myid must be 2"},
		{name: "no new quorum", joiner: follows, script: script{refusal: codeNoNewQuorum}, err: "too few servers"},
		{name: "overtaken", joiner: follows, script: script{refusal: codeBadVersion}, err: "changed meanwhile"},
		{name: "disabled", joiner: follows, script: script{refusal: codeDisabled}, err: "set reconfigEnabled=true"},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.states = []string{leads, test.joiner}
			test.servers = "0 " + test.servers
			f := startFake(t, test.script)
			join := driver.Call{Verb: driver.Join, Via: f.peers[0], About: f.peers[1]}
			expectError(t, f.driver().Do(t.Context(), join, nil), test.err)
			if got := strings.TrimSuffix(f.written(), fmt.Sprint(f.spec.ClientPort)); got != test.wrote {
				t.Errorf("wrote %q, want %q", got, test.wrote)
			}
		})
	}
}

func TestJoinBeforeThePodDoesNothing(t *testing.T) {
	f := startFake(t, script{states: []string{leads}, session: hangUp})
	join := driver.Call{Verb: driver.Join, Via: f.peers[0], About: driver.Peer{Ordinal: 1, Name: "zk-1"}}
	expectError(t, f.driver().Do(t.Context(), join, nil), "")
}

func TestLeaveEndsWithAWrite(t *testing.T) {
	for _, test := range []struct{ servers, extra, want string }{
		{servers: "0 1 2", want: "remove 3, create /zookeeper"},
		{servers: "0 1", extra: "server.7=zk-2:2888:3888", want: "remove 7, create /zookeeper"},
		{servers: "0 1", extra: "server.3=other:2888:3888", want: "create /zookeeper"},
	} {
		f := startFake(t, script{states: []string{leads}, servers: test.servers, extra: test.extra})
		leave := driver.Call{Verb: driver.Leave, Via: f.peers[0], About: driver.Peer{Ordinal: 2, Name: "zk-2"}}
		expectError(t, f.driver().Do(t.Context(), leave, nil), "")
		if got := f.written(); got != test.want {
			t.Errorf("from %q wrote %q, want %q", f.config(), got, test.want)
		}
	}
}

func TestMissingCredentialsNameTheField(t *testing.T) {
	f := startFake(t, script{states: []string{leads, follows}, servers: "0 1"})
	leave := driver.Call{Verb: driver.Leave, Via: f.peers[0], About: f.peers[1]}
	expectError(t, ensemble{&f.spec, driver.Access{}}.Do(t.Context(), leave, nil), "credentialsSecret")
}

func TestListThatIsRefusedLeavesTheLeaderHealthy(t *testing.T) {
	f := startFake(t, script{states: []string{leads, follows}, servers: "0 1", secretConfig: true})
	view := ensemble{&f.spec, driver.Access{Username: "super", Password: "another"}}.Observe(t.Context(), f.peers)
	if got := describe(view, f.peers); got != "Leader Follower |" || !strings.Contains(view.Refusal, "credentialsSecret") {
		t.Errorf("the view is %+v", view)
	}
}

func TestEarlierPasswordIsUsedWhereTheNewOneIsRefused(t *testing.T) {
	f := startFake(t, script{states: []string{leads, follows}, servers: "0 1", secretConfig: true})
	ctx := driver.WithHistory(t.Context(), &driver.History{})
	f.driver().Observe(ctx, f.peers)
	view := ensemble{&f.spec, driver.Access{Username: "super", Password: "another"}}.Observe(ctx, f.peers)
	if got := describe(view, f.peers); got != "Leader Follower | zk-0 zk-1" {
		t.Errorf("the view is %+v", view)
	}
}

func TestNoCallThroughAMemberWithNoAddress(t *testing.T) {
	f := startFake(t, script{states: []string{leads, follows}, servers: "0 1"})
	leave := driver.Call{Verb: driver.Leave, Via: driver.Peer{Name: "zk-0"}, About: f.peers[1]}
	expectError(t, f.driver().Do(t.Context(), leave, nil), "zk-0 is not running")
}

func TestShortReplyIsAnErrorAndNoPanic(t *testing.T) {
	f := startFake(t, script{states: []string{leads}, session: func(conn net.Conn) {
		_, _ = conn.Write(append(handshake(), frame(int32(1))...))
		_, _ = io.Copy(io.Discard, conn)
	}})
	leave := driver.Call{Verb: driver.Leave, Via: f.peers[0], About: f.peers[0]}
	expectError(t, f.driver().Do(t.Context(), leave, nil), "hung up")
}

func TestCancellingEndsACallAndItsConnection(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	closed := make(chan struct{})
	f := startFake(t, script{states: []string{leads}, session: func(conn net.Conn) {
		cancel()
		_, _ = io.Copy(io.Discard, conn)
		close(closed)
	}})
	leave := driver.Call{Verb: driver.Leave, Via: f.peers[0], About: f.peers[0]}
	if err := f.driver().Do(ctx, leave, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	select {
	case <-closed:
	case <-time.After(30 * time.Second):
		t.Error("the connection is still open")
	}
}

func TestTLSChecksEachMembersName(t *testing.T) {
	chain, key, err := certutil.GenerateSelfSignedCertKey("zk-0.zk", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	pair, errPair := tls.X509KeyPair(chain, key)
	roots, errRoots := certutil.NewPoolFromBytes(chain)
	if err := errors.Join(errPair, errRoots); err != nil {
		t.Fatal(err)
	}
	f := startFake(t, script{
		states:  []string{leads, follows},
		servers: "0 1",
		tls:     &tls.Config{Certificates: []tls.Certificate{pair}},
	})
	view := (ensemble{&f.spec, driver.Access{TLS: &tls.Config{RootCAs: roots}}}).Observe(t.Context(), f.peers)
	got := describe(view, f.peers)
	want := "Leader silent | zk-0 zk-1"
	if got != want {
		t.Errorf("got %s, want %s: %+v", got, want, view)
	}
}
