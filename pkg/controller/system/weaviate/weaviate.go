// Package weaviate is what Quorate knows of Weaviate.
package weaviate

import "quorate.dev/quorate/pkg/controller/system"

// Family is its entry in the catalogue.
var Family = system.Family{
	Products: []system.Product{
		{
			Name:     "Weaviate",
			Images:   []string{"weaviate"},
			Port:     8080,
			DataPath: "/var/lib/weaviate",
			Programs: []string{"weaviate"},
		},
	},
	Replication: system.Majority,
	Refine: func(id *system.Identity, _ *system.Evidence) bool {
		id.Sharded = true // The nodes vote on the schema, and each shard is on some of them.
		return true
	},
}
