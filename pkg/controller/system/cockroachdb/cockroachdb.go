// Package cockroachdb is what Quorate knows of CockroachDB.
package cockroachdb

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
		Name: "cockroachdb", Policy: v1alpha1.PolicyOneAtATime, Votes: true, Data: system.DataNotCopied, Recipe: recipe,
		Remove: "cockroach node decommission ID, with the node ID of MEMBER",
	}},
	Products: []system.Product{
		{
			Name:     "CockroachDB",
			Images:   []string{"cockroach", "cockroachdb"},
			Port:     26257,
			DataPath: "/cockroach/cockroach-data",
			Programs: []string{"cockroach"},
		},
	},
	Profile:     "cockroachdb",
	Connect:     connect,
	Replication: system.Majority,
	Refine: func(id *system.Identity, e *system.Evidence) bool {
		id.AnySize = true
		id.Sharded = true
		return !e.Runs("start-single-node") || e.Set.Spec.Replicas == nil || *e.Set.Spec.Replicas <= 1
	},
	QuorumProbe: system.ProbeSigns{With: []string{"ready=1"}},
}
