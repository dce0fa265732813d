// Package consul is what Quorate knows of Consul.
package consul

import (
	_ "embed"

	"quorate.dev/quorate/pkg/controller/system"
)

//go:embed recipe.yaml
var recipe []byte

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{
		{
			Name: "consul", Votes: true, Data: system.DataNotCopied, Recipe: recipe, Driver: system.ByRecipe("consul"),
			Remove:   "consul force-leave MEMBER once it has stopped, or consul leave on it",
			Recovery: recovery,
		},
	},
	Products: []system.Product{
		{
			Name:     "Consul",
			Images:   []string{"consul"},
			Port:     8500,
			DataPath: "/consul/data",
			Programs: []string{"consul"},
			PeerPort: 8300,
		},
	},
	Profile:     "consul",
	Replication: system.Majority,
	Refine:      isServer,
	Connect:     connect,
	QuorumProbe: system.ProbeSigns{
		With:    []string{"/v1/status/leader", "raft list-peers"},
		Without: []string{"get /v1/status/leader"},
	},
}

// Servers and clients alike are started as "consul agent".
func isServer(_ *system.Identity, e *system.Evidence) bool {
	if e.Value("server") != "" && !e.Runs("-server") {
		return e.On("server")
	}
	return e.Runs("-server", "-bootstrap-expect") || e.Called("server") ||
		(!e.Called("agent", "client") && !e.Runs("connect"))
}
