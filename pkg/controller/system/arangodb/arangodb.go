// Package arangodb is what Quorate knows of ArangoDB.
package arangodb

import (
	_ "embed"
	"strings"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

//go:embed recipe.yaml
var recipe []byte

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{
		{Name: "arangodb-agent", Votes: true, Data: system.DataNotCopied},
		{Name: "arangodb-dbserver", Policy: v1alpha1.PolicyOneAtATime, Data: system.DataNotCopied, Recipe: recipe},
		{
			Name:          "arangodb-coordinator",
			Policy:        v1alpha1.PolicyOneAtATime,
			WhenNoneSpare: v1alpha1.NoneSpareAllow,
			Data:          system.DataNone,
		},
	},
	Products: []system.Product{
		{Name: "ArangoDB", Images: []string{"arangodb"}, Port: 8529, DataPath: "/var/lib/arangodb3"},
	},
	Parts: parts,
	Disguised: func(e *system.Evidence) bool {
		return strings.Contains(strings.ToLower(e.Container.Image), "arangodb/enterprise")
	},
	Refine: refine,
}

var parts = []system.Part{
	{
		Role:        "agents",
		Profile:     "arangodb-agent",
		Replication: system.Majority,
		Words:       []string{"agent", "agents", "agency"},
	},
	{
		Role:        "DB-Servers",
		Profile:     "arangodb-dbserver",
		Replication: system.Shards,
		Words:       []string{"dbserver", "dbservers", "primary"},
	},
	{
		Role:        "coordinators",
		Profile:     "arangodb-coordinator",
		Replication: system.Stateless,
		Words:       []string{"coordinator", "coordinators"},
	},
}

func refine(id *system.Identity, e *system.Evidence) bool {
	role := e.Flag("--cluster.my-role")
	if e.Runs("--agency.activate") {
		role = "agent"
	}
	id.ChoosePart(parts, e, role)
	return true
}
