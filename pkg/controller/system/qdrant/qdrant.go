// Package qdrant is what Quorate knows of Qdrant.
package qdrant

import (
	_ "embed"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

//go:embed recipe.yaml
var recipe []byte

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{{
		Name: "qdrant", Policy: v1alpha1.PolicyOneAtATime, Votes: true, Data: system.DataNotCopied, Recipe: recipe,
		Remove: "move its shards, then DELETE /cluster/peer/ID, with the peer ID of MEMBER",
	}},
	Products: []system.Product{
		{
			Name:     "Qdrant",
			Images:   []string{"qdrant"},
			Port:     6333,
			DataPath: "/qdrant/storage",
			Programs: []string{"qdrant"},
			PeerPort: 6335,
		},
	},
	Profile:     "qdrant",
	Connect:     connect,
	Replication: system.Majority,
	Refine: func(id *system.Identity, _ *system.Evidence) bool {
		id.Sharded = true // All peers vote on the layout, and each shard is on some of them.
		return true
	},
}
