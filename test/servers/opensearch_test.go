//go:build e2e && linux

package servers

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

const older, newer = "2.19.1", "3.5.0"

// The older one needs a Java that still has a security manager.
var openSearches = map[string]fetch.Source{
	older: fetch.Conda("opensearch="+older, "openjdk=21"),
	newer: fetch.Conda("opensearch=" + newer),
}

// startOpenSearch makes db-0 a dedicated manager, and the rest data nodes.
func (s *system) startOpenSearch(peer driver.Peer, version string) {
	prefix := s.fetch(openSearches[version])
	roles := "data"
	if peer.Ordinal == 0 {
		roles = "cluster_manager"
	}
	// It starts far sooner with only the one module that it needs.
	home := peer.Name + "/" + version
	whole := prefix + "/libexec/opensearch/"
	for _, part := range []string{"config", "modules/transport-netty4"} {
		s.must(os.CopyFS(s.path(home+"/"+part), os.DirFS(whole+part)))
	}
	s.must(os.Mkdir(s.path(home+"/plugins"), 0o700))
	s.write(home+"/config/opensearch.yml", "node.name: "+peer.Name, "node.roles: ["+roles+"]", "network.host: "+peer.IP,
		"path.data: "+s.path(peer.Name+"/data"), "discovery.seed_hosts: ["+podIP(0)+"]",
		"cluster.initial_cluster_manager_nodes: [db-0]", "cluster.routing.allocation.disk.threshold_enabled: false")
	security := "-javaagent:" + whole + "agent/opensearch-agent.jar"
	if version == older {
		security = "-Djava.security.manager=allow"
	}
	cmd := s.command(nil, prefix+"/lib/jvm/bin/java", security, "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
		"-Dlog4j2.disable.jmx=true", "-Djava.io.tmpdir="+s.dir, "-Dopensearch.distribution.type=tar",
		"-Dopensearch.bundled_jdk=false", "-Dopensearch.path.home="+s.path(home),
		"-Dopensearch.path.conf="+s.path(home+"/config"), "-cp", whole+"lib/*", "org.opensearch.bootstrap.OpenSearch")
	// OpenSearch refuses to run as root.
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
	cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getuid(), Size: 1}}
	cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getgid(), Size: 1}}
	s.start(peer.Name, cmd)
}

func TestOpenSearchUpgrade(t *testing.T) {
	s := newSystem(t, "opensearch", 3, driver.Config{})
	put := func(path, body string) { s.put("http://"+podIP(0)+":9200/"+path, body) }
	s.startOpenSearch(s.members[0], older)
	s.startOpenSearch(s.members[1], older)
	s.startOpenSearch(s.members[2], newer)
	view := s.await("three healthy nodes", s.whole)
	manager, data := view.Reports["db-0"], view.Reports["db-2"]
	if manager.Unelectable || !data.Unelectable || data.Order >= manager.Order {
		t.Errorf("the reports are %+v", view.Reports)
	}

	// The primary starts on the newer node, so its replica has nowhere to go.
	put("logs.new",
		`{"settings": {"number_of_shards": 1, "number_of_replicas": 1, "routing.allocation.require._name": "db-2"}}`)
	put("logs.new/_settings", `{"routing.allocation.require._name": null}`)
	goesOn := func(view driver.View) bool {
		return s.whole(view) && view.Reports["db-2"].Critical != "" && view.Reports["db-1"].Critical == "" && *view.Spare == 0
	}
	s.await("the yellow of an upgrade", goesOn)

	put("_cluster/settings", `{"persistent": {"cluster.routing.allocation.enable": "primaries"}}`)
	s.await("a hold for the limit", func(view driver.View) bool { return strings.Contains(view.Hold, "is primaries") })
	put("_cluster/settings", `{"persistent": {"cluster.routing.allocation.enable": null}}`)
	s.await("the same yellow", goesOn)

	// No version keeps this one's replica from the other node.
	put("stuck",
		`{"settings": {"number_of_shards": 1, "number_of_replicas": 1, "routing.allocation.require._name": "db-1"}}`)
	s.await("a hold for another yellow", func(view driver.View) bool {
		return strings.Contains(view.Hold, "2 shards unassigned and 0")
	})

	s.kill("db-0")
	s.await("no manager", func(view driver.View) bool {
		return view.Reports["db-1"].Message == "it has no cluster manager"
	})
}
