//go:build e2e && linux

package servers

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// startRabbitMQ returns three nodes that have formed a cluster, and a way to run rabbitmqctl on one of them.
func startRabbitMQ(t *testing.T) (*system, func(node driver.Peer, args ...string) string) {
	t.Helper()
	var s *system
	var prefix string
	env := func(ordinal int) []string {
		own := s.path(fmt.Sprint("db-", ordinal))
		address := strings.ReplaceAll(podIP(ordinal), ".", ",")
		return []string{
			"PATH=" + prefix + "/bin:" + os.Getenv("PATH"), "ERL_EPMD_PORT=14369",
			"RABBITMQ_USE_LONGNAME=true", "RABBITMQ_NODENAME=" + fmt.Sprintf("db-%d@%s", ordinal, podIP(ordinal)),
			"RABBITMQ_DIST_PORT=" + fmt.Sprint(25672+ordinal), "RABBITMQ_CONFIG_FILE=" + own + "/rabbitmq.conf",
			"RABBITMQ_MNESIA_BASE=" + own, "RABBITMQ_LOG_BASE=" + own, "RABBITMQ_ENABLED_PLUGINS_FILE=" + s.path("plugins"),
			"ERL_FLAGS=+fnu +S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false -kernel inet_dist_use_interface {" +
				address + "}",
		}
	}
	run := func(_ context.Context, _, pod, _ string, command []string, stdout, stderr io.Writer) error {
		cmd := s.command(env(v1alpha1.Ordinal(pod)), prefix+"/lib/rabbitmq/sbin/"+command[0], command[1:]...)
		cmd.Stdout = stdout
		cmd.Stderr = stderr
		return cmd.Run()
	}
	s = newSystem(t, "rabbitmq", 3, driver.Config{Access: driver.Access{Username: "admin", Password: password}, Exec: run})
	prefix = s.fetch(fetch.Conda("rabbitmq-server=4.2.5"))
	s.needOwnNetwork("a stream's replica")
	s.write("plugins", "[rabbitmq_management].")
	s.write(".erlang.cookie", "testing")
	s.start("epmd", s.command(nil, prefix+"/bin/epmd", "-port", "14369", "-address", podIP(0)+","+podIP(1)+","+podIP(2)))
	for i, peer := range s.members {
		s.write(peer.Name+"/rabbitmq.conf", "default_user = admin", "default_pass = "+password, "listeners.tcp = none",
			"management.tcp.ip = "+peer.IP, "management.tcp.port = 15672", "log.console = true",
			"cluster_formation.peer_discovery_backend = classic_config",
			"cluster_formation.classic_config.nodes.0 = db-0@"+podIP(0),
			"cluster_formation.classic_config.nodes.1 = db-1@"+podIP(1),
			"cluster_formation.classic_config.nodes.2 = db-2@"+podIP(2))
		s.start(peer.Name, s.command(env(i), prefix+"/lib/rabbitmq/sbin/rabbitmq-server"))
	}
	s.await("three that spare one", s.sparesOne)
	return s, func(node driver.Peer, args ...string) string {
		t.Helper()
		var out strings.Builder
		if err := run(t.Context(), "", node.Name, "", append([]string{"rabbitmqctl"}, args...), &out, &out); err != nil {
			t.Fatalf("rabbitmqctl %q: %v: %s", args, err, &out)
		}
		return out.String()
	}
}

func TestRabbitMQKeepsTheNodeOfAClassicQueue(t *testing.T) {
	s, rabbitmqctl := startRabbitMQ(t)
	via, host := s.members[0], s.members[2]
	declare := func(node driver.Peer, name, kind string) {
		s.put("http://admin:"+password+"@"+node.IP+":15672/api/queues/%2F/"+name,
			`{"durable": true, "arguments": {"x-queue-type": "`+kind+`", "x-queue-leader-locator": "client-local"}}`)
	}
	declare(host, "orders", "classic")
	// Neither of these is a reason to keep the host.
	declare(via, "elsewhere", "classic")
	declare(host, "replicated", "quorum")

	expectRefusal := func(state string) {
		t.Helper()
		err := s.driver.Do(t.Context(), driver.Call{Verb: driver.Leave, Via: via, About: host}, s.members)
		if err == nil || !strings.Contains(err.Error(), "classic queue") {
			t.Fatalf("the removal of a %s node with a classic queue gave %v", state, err)
		}
		t.Log(err)
	}
	expectRefusal("running")
	rabbitmqctl(host, "stop_app")
	expectRefusal("stopped")
	rabbitmqctl(host, "start_app")
	s.await("three again", s.whole)

	// This fails if the queue has been lost.
	rabbitmqctl(via, "delete_queue", "orders")
	s.call(driver.Leave, via, host)
	if nodes := rabbitmqctl(via, "eval", "rabbit_nodes:list_members()."); strings.Contains(nodes, host.Name) {
		t.Errorf("%s is still among %s", host.Name, nodes)
	}
}

func TestRabbitMQGivesAStreamItsThirdReplica(t *testing.T) {
	s, _ := startRabbitMQ(t)
	s.put("http://admin:"+password+"@"+podIP(0)+":15672/api/queues/%2F/events",
		`{"durable": true, "arguments": {"x-queue-type": "stream", "x-initial-cluster-size": 2}}`)
	var lacking []driver.Peer
	needed := func(view driver.View) int {
		lacking = nil
		for _, peer := range s.members {
			if !strings.Contains(view.Reports[peer.Name].Critical, "add_replica") {
				lacking = append(lacking, peer)
			}
		}
		return len(s.members) - len(lacking)
	}
	s.await("two members that the stream needs", func(view driver.View) bool { return s.whole(view) && needed(view) == 2 })
	s.call(driver.AfterJoin, s.members[0], lacking[0])
	s.await("none that it needs", func(view driver.View) bool { return s.whole(view) && needed(view) == 0 })
}
