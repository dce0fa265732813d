// Package rqlite is what Quorate knows of rqlite.
package rqlite

import (
	_ "embed"

	"quorate.dev/quorate/pkg/controller/system"
)

//go:embed recipe.yaml
var recipe []byte

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{{
		Name: "rqlite", Votes: true, Data: system.DataNotCopied, Recipe: recipe,
		Remove: ".remove ID in rqlite's shell, with the node ID of MEMBER",
	}},
	Products: []system.Product{
		{
			Name:     "rqlite",
			Images:   []string{"rqlite"},
			Port:     4001,
			DataPath: "/rqlite",
			Programs: []string{"rqlited"},
			PeerPort: 4002,
		},
	},
	Profile:     "rqlite",
	Connect:     connect,
	Replication: system.Majority,
	Refine: func(id *system.Identity, e *system.Evidence) bool {
		if e.On("-raft-non-voter") {
			id.Become("read-only nodes", system.Stateless)
		}
		return true
	},
	QuorumProbe: system.ProbeSigns{
		With:    []string{"/readyz"},
		Without: []string{"noleader"},
	},
}
