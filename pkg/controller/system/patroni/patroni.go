// Package patroni is what Quorate knows of PostgreSQL under Patroni.
package patroni

import (
	_ "embed"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

//go:embed recipe.yaml
var recipe []byte

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{
		{
			Name:   "patroni",
			Policy: v1alpha1.PolicyOneAtATime,
			Data:   system.DataCopied,
			Recipe: recipe,
			Driver: system.ByRecipe("patroni"),
			Recovery: system.Recovery{Steps: []string{
				"Run patronictl failover, with the replica that has the highest timeline and position as the candidate.",
				"Run patronictl reinit for each member that does not follow it afterwards.",
			}},
		},
	},
	Products: []system.Product{
		{Name: "Patroni", Images: []string{"patroni", "spilo", "spilo-cdp"}, Port: 8008, DataPath: "/home/postgres/pgdata"},
	},
	Profile:     "patroni",
	Replication: system.Standby,
	Disguised:   builtIn,
	Connect:     connect,
}

// Patroni is built into many images of PostgreSQL.
func builtIn(e *system.Evidence) bool {
	configures := func(v corev1.EnvVar) bool { return v.Name == "PATRONI_SCOPE" || v.Name == "PATRONI_NAME" }
	return e.Runs("patroni") || e.Env("PATRONI_SCOPE") != "" || slices.ContainsFunc(e.Container.Env, configures)
}
