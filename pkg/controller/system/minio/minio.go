// Package minio is what Quorate knows of MinIO.
package minio

import (
	_ "embed"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

//go:embed recipe.yaml
var recipe []byte

var product = system.Product{
	Name:     "MinIO",
	Images:   []string{"minio"},
	Port:     9000,
	DataPath: "/data",
	Programs: []string{"minio"},
}

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{{
		Name: "minio", Policy: v1alpha1.PolicyOneAtATime, Data: system.DataNotCopied,
		Recipe: recipe, Driver: system.ByRecipe("minio"), Mismatch: mismatch,
	}},
	Products:    []system.Product{product},
	Profile:     "minio",
	Replication: system.Shards,
	Refine:      refine,
	Connect:     connect,
}

func refine(id *system.Identity, e *system.Evidence) bool {
	// MinIO's operator makes one StatefulSet for each of a tenant's pools.
	id.Cluster = e.Label("v1.min.io/tenant")
	return !e.Runs("gateway")
}
