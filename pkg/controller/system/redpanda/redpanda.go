// Package redpanda is what Quorate knows of Redpanda.
package redpanda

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
		Name: "redpanda", Policy: v1alpha1.PolicyOneAtATime, Votes: true, Data: system.DataNotCopied, Recipe: recipe,
		Remove: "rpk redpanda admin brokers decommission ID, with the node ID of MEMBER",
	}},
	Products: []system.Product{{
		Name: "Redpanda", Images: []string{"redpanda"}, Port: 9092, DataPath: "/var/lib/redpanda/data",
		Programs: []string{"redpanda"}, PeerPort: 33145,
	}},
	Profile:     "redpanda",
	Connect:     connect,
	Replication: system.Majority,
	Refine: func(id *system.Identity, _ *system.Evidence) bool {
		id.AnySize = true
		id.Sharded = true
		return true
	},
	QuorumProbe: system.ProbeSigns{With: []string{"rpk cluster health"}},
}
