package prober

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

// These systems' replies are written from their source,
// so the tests show what a driver makes of a reply, and not that a server gives it.

func TestCockroachDBIncidents(t *testing.T) {
	const spares = "spares 1 of 0"
	gauge := func(name string, value int, nodes ...string) func(*recording.Recording) {
		return inTurn(reword("vars", "\n"+name+"{", "\nold_"+name+"{", nodes...),
			reword("vars", "# TYPE "+name+" gauge", fmt.Sprintf("%s{store=\"9\"} 0\n%[1]s %d", name, value), nodes...))
	}
	play(t, "cockroachdb", map[string]incident{
		"a node that drains": {answer("ready", 503, "{}", "cockroachdb-0"),
			"cockroachdb-0: it is starting, draining or not live; " + spares},
		"one that is not live": {gauge("liveness_livenodes", 0, "cockroachdb-0"), "cockroachdb-0: it is not live; " + spares},
		"one that has yet to count": {gauge("sys_uptime", 10, "cockroachdb-0"),
			"cockroachdb-0: it has run for less than 30 seconds; " + spares},
		"a range that lacks a replica": {gauge("ranges_underreplicated", 1, "cockroachdb-2"),
			"hold: cockroachdb-2 has ranges that are under-replicated; " + spares},
		"while a node is ill, whose restart no hold may prevent": {
			inTurn(answer("ready", 503, "{}", "cockroachdb-0"), gauge("ranges_underreplicated", 1, "cockroachdb-2")),
			"cockroachdb-0: it is starting, draining or not live; " + spares,
		},
		"one with no quorum": {gauge("ranges_unavailable", 1, "cockroachdb-2"),
			"hold: cockroachdb-2 has ranges that are unavailable; " + spares},
		"a node's doubt": {gauge("liveness_livenodes", 2, "cockroachdb-1"),
			"hold: cockroachdb-1 counts only 2 nodes as live; " + spares},
		"two nodes": {inTurn(only(2), gauge("liveness_livenodes", 2), gauge("ranges_underreplicated", 9)),
			"spares 0 of 0"},
	})
}

func TestRedpandaIncidents(t *testing.T) {
	const spares = "spares 1 of 3"
	listing := func(request, field, items string, names ...string) func(*recording.Recording) {
		return reword(request, `"`+field+`":[]`, `"`+field+`":[`+items+`]`, names...)
	}
	const partition = `"kafka/a/0"`
	old := inTurn(answer("risks", 404, "{}"), answer("recovery", 400, "{}"))
	lagging := listing("health", "under_replicated_partitions", partition)
	const ghost = `[{"node_id":-5,"internal_rpc_address":"redpanda-2.redpanda.default.svc.cluster.local.","is_alive":false},`
	play(t, "redpanda", map[string]incident{
		"no controller": {reword("health", `"controller_id":1`, `"controller_id":-1`, "redpanda-0"),
			"redpanda-0: it knows of no controller; " + spares},
		"a broker that catches up": {reword("recovery", "100", "99", "redpanda-0"),
			"redpanda-0: some of its replicas are not in sync; " + spares},
		"one that a quorum needs": {listing("risks", "full_acks_produce_unavailable", partition, "redpanda-2"),
			"redpanda-2 is critical: kafka/a/0 would have no quorum without it; " + spares},
		"one that has the last copy": {listing("risks", "acks1_data_loss", partition, "redpanda-2"),
			"redpanda-2 is critical: kafka/a/0 has no other replica in sync; " + spares},
		"a topic with one replica": {listing("risks", "rf1_offline", partition), spares},
		"maintenance that was left on": {reword("brokers", `"draining":false}}]`, `"draining":true}}]`),
			"redpanda-2: it is in maintenance mode; " + spares},
		"lag that the probes allow": {lagging, spares},
		"no probes":                 {old, spares},
		"no probes, and lag": {inTurn(old, lagging),
			"hold: some partitions have no leader, or are under-replicated; " + spares},
		"a full disk": {listing("health", "high_disk_usage_nodes", "2"),
			"alarm: a broker is short of disk space; " + spares},
		"a broker's former self": {reword("brokers", "[", ghost), "spares 1 of 4"},
	})
}

func TestQdrantIncidents(t *testing.T) {
	const spares = "spares 1 of 3"
	unreached := func(ordinals ...int) func(*recording.Recording) {
		var failures []string
		for _, ordinal := range ordinals {
			failures = append(failures, fmt.Sprintf(`"http://qdrant-%d.qdrant:6335/":{"count":1}`, ordinal))
		}
		return reword("cluster", `"message_send_failures":{}`, `"message_send_failures":{`+strings.Join(failures, ",")+"}",
			"qdrant-1")
	}
	const replica = `{"shard_id":0,"peer_id":1001,"state":"Active"}`
	becomes := func(state string) func(*recording.Recording) {
		return reword("layouts-0", replica, strings.Replace(replica, "Active", state, 1))
	}
	play(t, "qdrant", map[string]incident{
		"a dead replica": {becomes("Dead"), "qdrant-0: its replica of a shard of docs is not active; " +
			"qdrant-1 is critical: it has the only active replica of a shard of docs; spares 0 of 3"},
		"a listener":               {becomes("Listener"), "spares 0 of 3"},
		"a shard with one replica": {reword("layouts-0", replica+",", ""), "spares 0 of 3"},
		"a transfer": {reword("layouts-0", `"shard_transfers":[]`, `"shard_transfers":[{"shard_id":0}]`),
			"hold: a shard of docs is being transferred; " + spares},
		"a dropped collection": {answer("layouts-0", 404, "{}"), spares},
		"no collection":        {reword("collections", `{"name":"docs"}`, ""), spares},
		"a peer that is behind": {reword("cluster", `"commit":40`, `"commit":20`, "qdrant-2"),
			"qdrant-2: it is behind the leader's Raft log; " + spares},
		"one that is cut off": {unreached(2), "qdrant-2: the leader is out of touch with it; " + spares},
		"a leader that is": {unreached(0, 2),
			"qdrant-1: it is out of touch with most peers; hold: no healthy member leads"},
		"no leader": {reword("cluster", `"leader":1002`, `"leader":null`, "qdrant-0"),
			"qdrant-0: it knows of no leader; " + spares},
		"a stopped thread": {reword("cluster", "working", "stopped", "qdrant-0"),
			"qdrant-0: its consensus thread has stopped; " + spares},
	})
}

func TestQdrantRecipeReadsManyCollectionsAndShards(t *testing.T) {
	grown := func(collections, shards int) func(*recording.Recording) {
		var replicas []string
		for shard := range shards {
			for _, peer := range []int{1001, 1003} {
				replicas = append(replicas, fmt.Sprintf(`{"shard_id":%d,"peer_id":%d,"state":"Active"}`, shard, peer))
			}
		}
		layout := `{"result":{"local_shards":[],"shard_transfers":[],"remote_shards":[` + strings.Join(replicas, ",") + "]}}"
		changes := []func(*recording.Recording){
			reword("collections", "[", "["+strings.Repeat(`{"name":"more"},`, collections-1)),
		}
		for i := range collections {
			changes = append(changes, answer(fmt.Sprint("layouts-", i), 200, layout))
		}
		return inTurn(changes...)
	}
	play(t, "qdrant", map[string]incident{
		"collections": {grown(500, 3), "spares 1 of 3"},
		"shards":      {grown(1, 100), "spares 1 of 3"},
	})
}

func TestRqliteIncidents(t *testing.T) {
	play(t, "rqlite", map[string]incident{
		"a node that catches up": {answer("ready", 503, "", "rqlite-0"),
			"rqlite-0: it is starting, reaches no leader, or has not caught up"},
		"one that has yet to apply": {reword("status", `"applied_index":5000`, `"applied_index":10`, "rqlite-0"),
			"rqlite-0: it has yet to apply the Raft log"},
		"one that is cut off": {reword("nodes", `"reachable":true,"leader":false}]`, `"reachable":false,"leader":false}]`),
			"rqlite-2: the leader is out of touch with it"},
	})
}

func TestClickHouseKeeperIncidents(t *testing.T) {
	alone := reword("mntr", "follower", "standalone", "keeper-2")
	const last = "keeper-2.keeper.default.svc.cluster.local:9234;"
	play(t, "clickhouseKeeper", map[string]incident{
		"a follower that is a little behind": {reword("lgif", "50000", "40000", "keeper-0"), ""},
		"one that is far behind": {reword("lgif", "50000", "39999", "keeper-0"),
			"keeper-0: is more than 10000 entries behind the leader"},
		"one with no leader": {answer("mntr", 0, "This instance is not currently serving requests", "keeper-0"),
			"keeper-0: is not serving: it is starting, or knows of no leader"},
		"one by itself": {alone,
			"keeper-2: runs standalone, apart from the other members; list them all in raft_configuration"},
		"a learner":          {inTurn(alone, reword("config", last+"participant", last+"learner")), ""},
		"a leader that died": {stopped(1), "hold: no member leads"},
	})
	reports := viewAfter(t, "clickhouseKeeper", reword("config", last+"participant;1", last+"participant;0")).Reports
	if !reports["keeper-2"].Unelectable || reports["keeper-0"].Unelectable {
		t.Errorf("with a priority of 0, the reports are %+v", reports)
	}
}

func TestClickHouseKeeperHandsOffThroughTheSuccessor(t *testing.T) {
	for said, works := range map[string]bool{
		"Sent leadership request to leader.": true, "Failed to send leadership request to leader.": false,
	} {
		s := subjectOf(t, "clickhouseKeeper")
		r := s.at("rolled")
		answer("rqld", 0, said, "keeper-2")(r)
		var asked []string
		route := r.Player()
		route.Tap = func(peer driver.Peer, request string, send func() (wire.Reply, error)) (wire.Reply, error) {
			asked = append(asked, peer.Name+" "+request)
			return r.Player().Tap(peer, request, send)
		}
		handOff := driver.Call{Verb: driver.HandOff, Via: r.Members[1], About: r.Members[2]}
		err := s.driver(r).Do(wire.With(t.Context(), route), handOff, nil)
		if (err == nil) != works || !slices.Contains(asked, "keeper-2 rqld") {
			t.Errorf("it asked %q, was told %q, and gave %v", asked, said, err)
		}
	}
}

func TestScyllaDBIncidents(t *testing.T) {
	lostTo := func(names ...string) func(*recording.Recording) { return reword("live", `"10.244.1.3",`, "", names...) }
	abroad := reword("hosts", "[", `[{"key":"10.9.0.1"},`)
	decommissioned := inTurn(reword("mode", "NORMAL", "DECOMMISSIONED", "scylla-0"),
		reword("hosts", "10.244.1.3", "10.9.0.1"), reword("live", "10.244.1.3", "10.9.0.1"))
	play(t, "scylla", map[string]incident{
		"a drained node":   {reword("mode", "NORMAL", "DRAINED", "scylla-0"), "scylla-0: its mode is DRAINED; spares 1 of 3"},
		"one node's doubt": {lostTo("scylla-2"), "hold: scylla-2 is out of touch with 10.244.1.3; spares 1 of 3"},
		"a node that is cut off": {
			inTurn(lostTo("scylla-1", "scylla-2"), reword("live", `,"10.244.2.3","10.244.3.3"`, "", "scylla-0")),
			"scylla-0: it is out of touch with most nodes; scylla-0 is down; hold: scylla-1 is out of touch with 10.244.1.3; spares 1 of 3",
		},
		"one that starts at a new address": {
			inTurn(lostTo(), reword("mode", "NORMAL", "STARTING", "scylla-0"), func(r *recording.Recording) {
				r.Members[0].IP = "10.244.1.4"
			}),
			"scylla-0: its mode is STARTING; hold: scylla-1 is out of touch with 10.244.1.3; spares 1 of 3",
		},
		"one that has only just stopped":      {func(r *recording.Recording) { r.Members[0].IP = "" }, "spares 1 of 3"},
		"another datacenter":                  {inTurn(abroad, reword("live", "[", `["10.9.0.1",`)), "spares 1 of 3"},
		"a node down there":                   {abroad, "hold: scylla-0 is out of touch with 10.9.0.1; spares 1 of 3"},
		"a decommission, with another abroad": {decommissioned, "scylla-0: its mode is DECOMMISSIONED; spares 1 of 2"},
	})
}

func TestArangoDBIncidents(t *testing.T) {
	const good, failed = `0.dbserver.default.svc.cluster.local:8529","Status":"GOOD"`,
		`0.dbserver.default.svc.cluster.local:8529","Status":"FAILED"`
	play(t, "arangodb-dbserver", map[string]incident{
		"a follower that is available and behind": {reword("agency", `"servers":["PRMR-b","PRMR-a"]`, `"servers":["PRMR-b"]`),
			"hold: a shard of shop/orders is not in sync; spares 1 of 3"},
		"a shard that nobody has reported": {reword("agency", `"s12":{"servers"`, `"s13":{"servers"`),
			"hold: a shard of shop/orders is not in sync; spares 1 of 3"},
		"a shard with one copy":       {reword("agency", `["PRMR-b","PRMR-a"]`, `["PRMR-b"]`), "spares 0 of 3"},
		"writes that need every copy": {reword("agency", `"writeConcern":1`, `"writeConcern":2`), "spares 0 of 3"},
		"a server that is cleaned out": {reword("agency", `"CleanedServers":[]`, `"CleanedServers":["PRMR-a"]`),
			"spares 1 of 2"},
		"a coordinator": {reword("identity", "PRMR-a", "CRDN-a"),
			"dbserver-0: the agency does not know it as a DB-Server; spares 1 of 3"},
		"a copy that stands still": {
			inTurn(reword("agency", good, failed, "dbserver-1", "dbserver-2"),
				reword("agency", `"index":200`, `"index":150`, "dbserver-0")),
			"dbserver-0: the agency has its status as FAILED; spares 1 of 3",
		},
	})
}

func TestArangoDBRecipeReadsFiveThousandShards(t *testing.T) {
	var planned, current strings.Builder
	for id := range 5000 {
		fmt.Fprintf(&planned, `"c%d":{"name":"c%[1]d","shards":{"s%[1]d":["PRMR-a","PRMR-b","PRMR-c"]}},`, id)
		fmt.Fprintf(&current, `"c%d":{"s%[1]d":{"servers":["PRMR-a","PRMR-b","PRMR-c"]}},`, id)
	}
	grown := inTurn(reword("agency", `"10":{"name"`, planned.String()+`"10":{"name"`),
		reword("agency", `"10":{"s11"`, current.String()+`"10":{"s11"`))
	play(t, "arangodb-dbserver", map[string]incident{"in sync": {grown, "spares 1 of 3"}})
}
