// Package opensearch is what Quorate knows of OpenSearch and Elasticsearch.
package opensearch

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"

	"quorate.dev/quorate/pkg/controller/system"
)

//go:embed recipe.yaml
var recipe []byte

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{
		{
			Name: "opensearch", Votes: true, Data: system.DataCopied, Recipe: recipe, Driver: system.ByRecipe("opensearch"),
			Remove: "POST /_cluster/voting_config_exclusions?node_names=MEMBER, once its shards have moved",
			Recovery: system.Recovery{Steps: []string{
				"Prefer a restore from a snapshot into a new cluster. Otherwise stop all nodes.",
				"Run opensearch-node unsafe-bootstrap on the manager-eligible node with the highest term and version. It prints both before it asks.",
				"Run opensearch-node detach-cluster on every other node, and start them all.",
			}},
		},
	},
	Products: []system.Product{
		{
			Name:     "OpenSearch",
			Images:   []string{"opensearch"},
			Port:     9200,
			PeerPort: 9300,
			DataPath: "/usr/share/opensearch/data",
		},
		{
			Name:     "Elasticsearch",
			Images:   []string{"elasticsearch"},
			Port:     9200,
			PeerPort: 9300,
			DataPath: "/usr/share/elasticsearch/data",
		},
	},
	Profile:     "opensearch",
	Replication: system.Majority,
	Refine:      refine,
	Connect:     connect,
	QuorumProbe: system.ProbeSigns{
		With:    []string{"_cluster/health"},
		Without: []string{"local=true"},
	},
}

// eck starts the labels of Elastic's operator.
const eck = "elasticsearch.k8s.elastic.co/"

func refine(id *system.Identity, e *system.Evidence) bool {
	id.Cluster = cluster(e)
	manager, data := roles(e)
	switch {
	case manager:
		id.Sharded = data
	case data:
		id.Become("data nodes", system.Shards)
		id.Order = 1 + tier(e)
	default:
		id.Become("coordinating nodes", system.Stateless)
		id.Profile = "" // The driver counts voters and copies, and these have neither.
	}
	return true
}

func cluster(e *system.Evidence) string {
	// Bitnami's charts give every release's cluster the same name. The makers' charts take a release for each role.
	if name := e.Env("ELASTICSEARCH_CLUSTER_NAME", "OPENSEARCH_CLUSTER_NAME"); name != "" {
		return e.Release() + "/" + name
	}
	named := cmp.Or(e.Label(eck+"cluster-name"), e.Label("opster.io/opensearch-cluster"),
		e.Value("cluster.name", "discovery.seed_hosts"))
	if strings.Contains(named, "$") {
		return ""
	}
	return named
}

// tiers are upgraded from the coldest to the hottest, and the managers after all of them.
var tiers = []string{"hot", "warm", "cold", "frozen"}

// tier is the hottest that a data node has. One that names none has them all.
func tier(e *system.Evidence) int {
	listed, given := listedRoles(e)
	return max(0, slices.IndexFunc(tiers, func(tier string) bool {
		return system.HasWord(listed, tier) || e.Label(eck+"node-data_"+tier) == "true" || (!given && e.Called(tier))
	}))
}

func listedRoles(e *system.Evidence) (listed string, given bool) {
	listed, given = e.LookupEnv("node.roles", "ELASTICSEARCH_NODE_ROLES", "OPENSEARCH_NODE_ROLES")
	if !given {
		listed, given = e.Settings().Lookup("node.roles")
	}
	return listed, given && !strings.Contains(listed, "$")
}

// roles tries the surest sign first. A node that is told nothing has every role.
func roles(e *system.Evidence) (manager, data bool) {
	if listed, given := listedRoles(e); given {
		return system.HasWord(listed, "master", "manager"), system.HasWord(listed, "data")
	}
	if master := cmp.Or(e.Label(eck+"node-master"), e.Env("node.master", "NODE_MASTER")); master != "" {
		inTier := func(tier string) bool { return e.Label(eck+"node-data_"+tier) == "true" }
		tiered := slices.ContainsFunc(tiers, inTier) || inTier("content")
		return master == "true", tiered || cmp.Or(e.Label(eck+"node-data"), e.Env("node.data", "NODE_DATA")) != "false"
	}
	data = e.Called("data", "hot", "warm", "cold")
	coordinating := e.Called("client", "coordinating", "coordinator", "ingest")
	manager = e.Called("master", "masters", "manager", "managers")
	everyRole := !manager && !data && !coordinating
	return manager || everyRole, data || everyRole
}
