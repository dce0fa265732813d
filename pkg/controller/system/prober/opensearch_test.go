package prober

import (
	"fmt"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

// searchNodes gives the reply to _nodes for three data nodes. The routing table calls them a, b and c.
func searchNodes(versions ...string) func(*recording.Recording) {
	var nodes []string
	for i, version := range versions {
		nodes = append(nodes,
			fmt.Sprintf(`"%c": {"name": "opensearch-%d", "version": %q, "roles": ["data"]}`, 'a'+i, i, version))
	}
	return answer("nodes", 200, `{"nodes": {`+strings.Join(nodes, ",")+`}}`)
}

// searchShard gives one shard a started primary on a node, and a replica in the given state.
func searchShard(node, replica string) func(*recording.Recording) {
	const table = `{"routing_table": {"indices": {"load": {"shards": {"0": [{"state": "STARTED", "primary": true, "node": %q}, %s],
		"1": [{"state": "STARTED", "node": "a"}, {"state": "STARTED", "node": "b"}]}}}}}`
	return answer("routing", 200, fmt.Sprintf(table, node, replica))
}

func TestOpenSearchYellowInAnUpgrade(t *testing.T) {
	const (
		unassigned = `{"state": "UNASSIGNED", "node": null}`
		held       = "hold: the cluster is yellow, with 1 shards unassigned and 0 initialising; spares 0 of 3"
		limited    = "hold: the cluster is yellow, and cluster.routing.allocation.enable is primaries; spares 0 of 3"
		goesOn     = "opensearch-2 is critical: it has the only started copy of a shard; spares 0 of 3"
	)
	settings := func(persistent, transient string) func(*recording.Recording) {
		return answer("settings", 200, `{"persistent": {`+persistent+`}, "transient": {`+transient+`}}`)
	}
	const primaries, everything = `"cluster.routing.allocation.enable": "primaries"`, `"cluster.routing.allocation.enable": "ALL"`
	yellow := inTurn(reword("health", "green", "yellow"),
		reword("health", `"unassigned_shards":0`, `"unassigned_shards":1`), settings("", ""))
	upgraded := reword("node", "3.5.0", "3.10.0", "opensearch-2")
	harmless := inTurn(yellow, searchNodes("3.5.0", "3.5.0", "3.10.0"), searchShard("c", unassigned))
	play(t, "opensearch", map[string]incident{
		"a primary on the newer node":  {inTurn(harmless, upgraded), goesOn},
		"versions that are overridden": {harmless, goesOn},
		"a newer node in another set": {inTurn(yellow, searchNodes("3.5.0", "3.5.0", "3.5.0", "3.6.0"),
			searchShard("d", unassigned)),
			"spares 0 of 3"},
		"a persistent limit":         {inTurn(harmless, upgraded, settings(primaries, "")), limited},
		"a transient one":            {inTurn(harmless, upgraded, settings(everything, primaries)), limited},
		"one that is overridden":     {inTurn(harmless, upgraded, settings(primaries, everything)), goesOn},
		"a primary on an older node": {inTurn(harmless, upgraded, searchShard("a", unassigned)), held},
		"no retry left": {inTurn(harmless, upgraded,
			searchShard("c", `{"state": "UNASSIGNED", "node": null, "unassigned_info": {"failed_attempts": 5}}`)), held},
		"one version":           {inTurn(harmless, searchNodes("3.5.0", "3.5.0", "3.5.0")), held},
		"no word on the shards": {inTurn(yellow, upgraded), held},
		"no right to ask":       {inTurn(harmless, upgraded, answer("nodes", 403, "{}")), held},
	})
}

func TestOpenSearchReadsTheShardsOfALargeCluster(t *testing.T) {
	var indices strings.Builder
	for i := range 20000 {
		fmt.Fprintf(&indices, `"i%d":{"shards":{"0":[{"state":"STARTED","node":"a"},{"state":"STARTED","node":"b"}]}},`, i)
	}
	view := viewAfter(t, "opensearch", reword("health", "green", "yellow"),
		reword("health", `"unassigned_shards":0`, `"unassigned_shards":1`), answer("settings", 200, "{}"),
		searchNodes("3.5.0", "3.5.0", "3.6.0"), searchShard("c", `{"state": "UNASSIGNED"}`),
		reword("routing", `"load":`, indices.String()+`"load":`))
	if view.Hold != "" {
		t.Errorf("the view is %+v", view)
	}
}

func TestOpenSearchIndexWithNoReplica(t *testing.T) {
	index := func(name string) func(*recording.Recording) {
		return reword("health", `"indices":{`, `"indices":{"`+name+`":{"number_of_shards":1,"number_of_replicas":0},`)
	}
	store := func(kind string) func(*recording.Recording) {
		return answer("stores", 200, `{"old": {"settings": {"index.store.type": "`+kind+`"}}}`)
	}
	play(t, "opensearch", map[string]incident{
		"Elasticsearch's snapshot": {inTurn(index("old"), store("snapshot")), "spares 1 of 3"},
		"OpenSearch's":             {inTurn(index("old"), store("remote_snapshot")), "spares 1 of 3"},
		"another kind of store":    {inTurn(index("old"), store("niofs")), "spares 0 of 3"},
		"another index beside it":  {inTurn(index("old"), index("new"), store("snapshot")), "spares 0 of 3"},
		"only the name of a snapshot": {inTurn(index("partial-app-000007"), answer("stores", 200, "{}")),
			"spares 0 of 3"},
		"that name, and no right": {inTurn(index("partial-app-000007"), answer("stores", 403, "{}")),
			"spares 0 of 3"},
		"that name, and a proxy's 404": {inTurn(index("partial-app-000007"), answer("stores", 404, "")),
			"spares 0 of 3"},
		"that name, in an earlier recording": {inTurn(index("partial-app-000007"), savedAndRead(t)), "spares 1 of 3"},
		"a similar name there":               {inTurn(index("partial-payments"), savedAndRead(t)), "spares 0 of 3"},
		"that name, and no right, in a recording": {inTurn(index("partial-app-000007"), answer("stores", 403, "{}"),
			savedAndRead(t)),
			"spares 0 of 3"},
	})
}

func TestOpenSearchWithNoManager(t *testing.T) {
	const want = "opensearch-1: it has no cluster manager; spares 1 of 3"
	play(t, "opensearch", map[string]incident{
		"a null": {answer("state", 200, `{"master_node": null, "nodes": {"b": {"name": "opensearch-1"}}}`, "opensearch-1"),
			want},
		"no field":  {answer("state", 200, `{"nodes": {"b": {"name": "opensearch-1"}}}`, "opensearch-1"), want},
		"a timeout": {answer("state", 503, `{}`, "opensearch-1"), want},
	})
}

func TestOpenSearchRolesGiveOrderAndSuccessors(t *testing.T) {
	last := -1
	for _, roles := range []string{
		`"data_frozen"`, `"data_cold"`, `"data_warm", "ingest"`, `"data_cold", "data_hot"`, `"data"`, ``,
		`"data", "cluster_manager"`, `"master"`,
	} {
		report := viewAfter(t, "opensearch",
			answer("own", 200, `{"nodes": {"b": {"roles": [`+roles+`]}}}`)).Reports["opensearch-1"]
		manages := strings.Contains(roles, "manager") || strings.Contains(roles, "master")
		if !report.Healthy || report.Order <= last || report.Unelectable == manages {
			t.Errorf("the roles [%s], after the order %d, give %+v", roles, last, report)
		}
		last = report.Order
	}
	// With no word on roles, only a voter is known to be eligible.
	oneVoter := reword("state", `"last_committed_config":[`,
		`"last_committed_config":["Z4ISPpx8SOyVlhBuUY_mZg"],"other":[`)
	reports := viewAfter(t, "opensearch", oneVoter).Reports
	manager, data := reports["opensearch-0"], reports["opensearch-1"]
	if !data.Unelectable || data.Order >= manager.Order {
		t.Errorf("the reports are %+v", reports)
	}
}
