package prober

import (
	"fmt"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

// The replies of ScyllaDB and ArangoDB are written from their source, so these tests
// show what the recipes make of a reply, and not that a server gives it.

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
