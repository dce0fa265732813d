package systems

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func etcd(_ *System, e *evidence) bool { return !e.runs("grpc-proxy", "gateway") }

func minio(_ *System, e *evidence) bool { return !e.runs("gateway") }

// vault votes only on Raft storage. On any other it has no volume, and one server is active.
func vault(s *System, e *evidence) bool {
	if _, raft := e.env("VAULT_RAFT_NODE_ID", "BAO_RAFT_NODE_ID"); !raft && !e.hasData() {
		s.Replication, s.Storage = Standby, DiskOptional
	}
	return e.runs("server") || (!e.runs("agent", "proxy") && !e.called("agent"))
}

// consul is started as "consul agent" on servers and clients alike.
func consul(_ *System, e *evidence) bool {
	return e.runs("-server", "-bootstrap-expect") || e.called("server") || (!e.called("agent", "client") && !e.runs("connect"))
}

// nats votes only with JetStream.
func nats(s *System, e *evidence) bool {
	if !e.hasData() && !e.runs("-js", "--js", "--jetstream") {
		s.Replication, s.Storage = Standby, DiskOptional
	}
	return true
}

func search(s *System, e *evidence) bool {
	s.Cluster = cmp.Or(e.label("elasticsearch.k8s.elastic.co/cluster-name"), e.label("opster.io/opensearch-cluster"), e.value("cluster.name"))
	switch manager, data := searchRoles(e); {
	case manager:
	case data:
		s.become("data nodes", Shards)
	default:
		s.become("coordinating nodes", Stateless)
	}
	return true
}

// searchRoles tries the surest sign first. A node that is told nothing has every role.
func searchRoles(e *evidence) (manager, data bool) {
	const eck = "elasticsearch.k8s.elastic.co/node-"
	if roles, given := e.env("node.roles", "ELASTICSEARCH_NODE_ROLES", "OPENSEARCH_NODE_ROLES"); given {
		return hasWord(roles, "master", "manager"), hasWord(roles, "data")
	}
	if master := cmp.Or(e.label(eck+"master"), e.value("node.master", "NODE_MASTER")); master != "" {
		tiered := slices.ContainsFunc([]string{"hot", "warm", "cold", "content"}, func(tier string) bool { return e.label(eck+"data_"+tier) == "true" })
		return master == "true", tiered || cmp.Or(e.label(eck+"data"), e.value("node.data", "NODE_DATA")) != "false"
	}
	data = e.called("data", "hot", "warm", "cold")
	return e.called("master", "masters", "manager", "managers") || (!data && !e.called("client", "coordinating", "coordinator", "ingest")), data
}

// valkey votes only through Sentinels. The profile's driver expects one beside each server, so it fits nothing else.
func valkey(s *System, e *evidence) bool {
	profile := s.Profile
	s.Profile, s.Storage = "", DiskOptional
	switch {
	case isSentinel(e):
		s.become("Sentinels", Majority)
		s.Storage, s.Port = DiskUnused, 26379
	case slices.ContainsFunc(e.set.Spec.Template.Spec.Containers, func(c corev1.Container) bool { return isSentinel(evidenceOf(e.set, &c)) }):
		s.become("with Sentinel", Majority)
		s.Profile = profile
	case strings.HasSuffix(e.image, "-cluster") || e.flag("--cluster-enabled") == "yes" || e.listensOn(16379):
		s.become("Cluster", Shards)
	}
	return true
}

func isSentinel(e *evidence) bool {
	return !e.isHelper() && (hasWord(e.container.Name+" "+e.image, "sentinel") || e.runs("--sentinel", "redis-sentinel", "valkey-sentinel"))
}

func mongodb(s *System, e *evidence) bool {
	// The shards of one release share a Service, and an arbiter has its own.
	replicaSet := cmp.Or(e.label("app.kubernetes.io/replset"), e.value("MONGODB_REPLICA_SET_NAME"), e.flag("--replset"))
	if release := e.label(labelInstance); release != "" && replicaSet != "" {
		s.Cluster = release + "/" + replicaSet
	}
	switch {
	case e.called("mongos") || e.runs("mongos"):
		s.become("routers", Stateless)
		s.Profile, s.Cluster = "", ""
	case e.called("arbiter") || e.value("MONGODB_REPLICA_SET_MODE") == "arbiter":
		s.Storage = DiskUnused
	case e.called("hidden", "nonvoting"):
		s.become("hidden members", Unknown)
	}
	return true
}

func kafka(s *System, e *evidence) bool {
	roles, given := e.env("KAFKA_PROCESS_ROLES", "KAFKA_CFG_PROCESS_ROLES")
	if s.Role = "brokers"; hasWord(roles, "controller") || (!given && e.called("controller", "kraftcontroller")) {
		s.become("controllers", Majority)
	}
	return !e.runs("connect-distributed.sh", "connect-distributed", "connect-mirror-maker.sh", "kafka_connect_run.sh")
}

func cockroach(s *System, e *evidence) bool {
	s.AnySize = true
	return !e.runs("start-single-node") || e.set.Spec.Replicas == nil || *e.set.Spec.Replicas <= 1
}

// ring is for ScyllaDB and Cassandra, whose operators make one StatefulSet for each rack.
func ring(s *System, e *evidence) bool {
	if cluster := cmp.Or(e.label("scylla/cluster"), e.label("cassandra.datastax.com/cluster")); cluster != "" {
		s.Cluster = cluster + "/" + cmp.Or(e.label("scylla/datacenter"), e.label("cassandra.datastax.com/datacenter"))
	}
	return true
}

func arangodb(s *System, e *evidence) bool {
	role := e.flag("--cluster.my-role")
	if e.runs("--agency.activate") {
		role = "agent"
	}
	choosePart(s, e, role)
	return true
}

func ceph(s *System, e *evidence) bool {
	daemon := ""
	if i := slices.IndexFunc(e.command, func(word string) bool {
		return slices.Contains([]string{"ceph-mon", "ceph-osd", "ceph-mds", "radosgw"}, word)
	}); i >= 0 {
		daemon = e.command[i]
	}
	if choosePart(s, e, daemon); s.Replication == Shards {
		s.Storage = DiskUnused // An OSD may own a raw device, which is no volume.
	}
	return true
}

// choosePart goes by what the command line says, or else by names.
func choosePart(s *System, e *evidence, said string) {
	for _, p := range parts {
		if p.product == s.Name && (hasWord(said, p.words...) || (said == "" && e.called(p.words...))) {
			p.applyTo(s)
			return
		}
	}
}
