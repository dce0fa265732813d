// Package nats is what Quorate knows of NATS.
package nats

import (
	_ "embed"

	"quorate.dev/quorate/pkg/controller/system"
)

//go:embed recipe.yaml
var recipe []byte

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{{
		Name: "nats", Votes: true, Data: system.DataCopied, Recipe: recipe, Driver: system.ByRecipe("nats"),
		Remove: "nats server cluster peer-remove MEMBER, from the system account",
		Recovery: system.Recovery{Steps: []string{
			"From 2.15, send quorum_needed to $JS.API.META.RESCUE from the system account. That lowers the meta group's quorum for five minutes.",
			"Meanwhile remove each lost server with nats server cluster peer-remove.",
			"Restore each stream that has lost its own majority with nats stream restore, under the same name.",
		}},
	}},
	Products: []system.Product{{
		Name:     "NATS",
		Images:   []string{"nats", "nats-server"},
		Port:     4222,
		DataPath: "/data",
		Programs: []string{"nats-server"},
		PeerPort: 6222,
	}},
	Profile:     "nats",
	Replication: system.Majority,
	Refine:      refine,
	Connect:     connect,
	QuorumProbe: system.ProbeSigns{
		With:    []string{"/healthz"},
		Without: []string{"js-server-only", "js-enabled-only"},
	},
}

// NATS votes only with JetStream.
func refine(id *system.Identity, e *system.Evidence) bool {
	id.Sharded = true // A stream has a few replicas, however many servers there are.
	switch {
	case !hasJetStream(e) && seenWhole(e):
		id.Replication = system.Standby
		id.Storage = system.DiskUnused
	case !hasJetStream(e):
		id.Replication = system.Standby
		id.Storage = system.DiskOptional
	case e.Value("jetstream.max_file_store", "jetstream.max_file") == "0":
		id.Storage = system.DiskOptional // Its streams are in memory on purpose.
	}
	return true
}

// hasJetStream goes by the configuration. While some of that is unseen, a place for data is the sign.
func hasJetStream(e *system.Evidence) bool {
	configured := e.Settings()
	switch {
	case e.Runs("-js", "--js", "--jetstream"):
		return true
	case configured.Has("jetstream"):
		return !system.HasWord(e.Value("jetstream", "jetstream.enabled"), "false", "disabled", "off")
	}
	return e.HasData && !seenWhole(e)
}

// seenWhole reports whether the server's configuration is in sight, and includes no other file.
func seenWhole(e *system.Evidence) bool {
	configured := e.Settings()
	return len(configured) > 0 && !configured.Has("include")
}
