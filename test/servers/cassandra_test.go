//go:build e2e && linux

package servers

import (
	"context"
	"fmt"
	"net"
	"slices"
	"testing"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober/probe"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

func jmxPort(ordinal int) int32 { return int32(17200 + ordinal) }

// toLoopback stands in for a port-forward. The members share one loopback address, so each has a JMX port of its own.
func toLoopback(ctx context.Context, peer driver.Peer, port int32) (net.Conn, error) {
	if port == 7199 {
		port = jmxPort(peer.Ordinal)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
}

type forwarded struct{ driver.Driver }

func (f forwarded) Observe(ctx context.Context, members []driver.Peer) driver.View {
	return f.Driver.Observe(wire.With(ctx, wire.Route{Dial: toLoopback}), members)
}

func TestCassandraWithALoginForJMX(t *testing.T) {
	s := newSystem(t, "cassandra", 3, driver.Config{})
	script := s.write("start", fetch.CassandraScript)
	passwords := s.write("jmx.password", "monitor rïght")
	rights := s.write("jmx.access", "monitor readonly")
	server := func(i int) {
		peer := s.members[i]
		s.write(peer.Name + "/empty")
		env := []string{
			"JAVA_HOME=" + s.fetch(fetch.JDK.Join("lib/jvm")), "CASSANDRA_LIB=" + s.fetch(fetch.Cassandra),
			"CASSANDRA_HOME=" + s.path(peer.Name), "CASSANDRA_LISTEN_ADDRESS=" + peer.IP,
			"CASSANDRA_SEEDS=" + podIP(0) + "," + podIP(1) + "," + podIP(2),
		}
		s.start(peer.Name, s.command(env, "sh", script, fmt.Sprint("-Dcassandra.jmx.local.port=", jmxPort(i)),
			"-Dcom.sun.management.jmxremote.authenticate=true", "-Dcom.sun.management.jmxremote.password.file="+passwords,
			"-Dcom.sun.management.jmxremote.access.file="+rights))
	}
	for i := range s.members {
		server(i)
	}
	logIn := func(access driver.Access) {
		s.useDriver("cassandra", access)
		s.driver = forwarded{s.driver}
	}
	for _, access := range []driver.Access{{}, {Username: "monitor", Password: "wrong"}} {
		logIn(access)
		s.await("a refusal", func(view driver.View) bool { return view.Refusal != "" && view.Hold == "" })
	}

	monitor := driver.Access{Username: "monitor", Password: "rïght"}
	live := probe.Live{Config: configOf("cassandra", monitor), Dial: toLoopback}
	logIn(monitor)
	s.await("three that spare one", s.sparesOne)
	s.record(live, "cassandra", "settled")

	s.kill("db-2")
	s.await("one that is down", func(view driver.View) bool {
		return view.Hold != "" && slices.Contains(view.List, driver.ListEntry{Name: "db-2", Voter: true, Down: true})
	})
	s.record(live, "cassandra", "one-down", 2)

	server(2)
	s.await("all three again", s.sparesOne)
	s.record(live, "cassandra", "rolled")
}
