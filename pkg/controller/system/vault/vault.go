// Package vault is what Quorate knows of Vault and OpenBao.
package vault

import (
	_ "embed"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/controller/system"
)

//go:embed recipe.yaml
var recipe []byte

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{{
		Name: "vault", Votes: true, Data: system.DataNotCopied, Recipe: recipe, Driver: system.ByRecipe("vault"),
		Remove:   "vault operator raft remove-peer NODE, with the node that vault operator raft list-peers shows for MEMBER",
		Recovery: recovery,
	}},
	Products: []system.Product{
		{
			Name:     "Vault",
			Images:   []string{"vault"},
			Port:     8200,
			DataPath: "/vault/data",
			Programs: []string{"vault"},
			PeerPort: 8201,
		},
		{
			Name:     "OpenBao",
			Images:   []string{"openbao"},
			Port:     8200,
			DataPath: "/openbao/data",
			Programs: []string{"bao"},
			PeerPort: 8201,
		},
	},
	Profile:     "vault",
	Replication: system.Majority,
	Refine:      refine,
	Connect:     connect,
	QuorumProbe: system.ProbeSigns{
		With:    []string{"get /v1/sys/health"},
		Without: []string{"standbyok", "standbycode=2"},
	},
	// A server sets these under service_registration "kubernetes".
	FaultLabels: []system.FaultLabel{
		{Key: "vault-initialized", Value: "false", Fault: "has not been initialised"},
		{Key: "openbao-initialized", Value: "false", Fault: "has not been initialised"},
		{Key: "vault-sealed", Value: "true", Fault: "is sealed"},
		{Key: "openbao-sealed", Value: "true", Fault: "is sealed"},
	},
}

// Vault votes only on Raft storage. On any other, one server is active and the rest stand by.
func refine(id *system.Identity, e *system.Evidence) bool {
	configured := e.Settings()
	switch {
	case onRaft(e):
	case configured.Has("storage.file"):
		id.Replication = system.Standby
	case configured.Has("storage"):
		id.Replication = system.Standby
		id.Storage = system.DiskUnused
	default:
		id.Replication = system.Standby
		id.Storage = system.DiskOptional
	}
	return e.Runs("server") || (!e.Runs("agent", "proxy") && !e.Called("agent"))
}

// onRaft goes by the configuration.
// While that is unseen, a place for data is the sign, which a claim for the audit log is not.
func onRaft(e *system.Evidence) bool {
	if configured := e.Settings(); configured.Has("storage") {
		return configured.Has("storage.raft") || configured.Has("ha_storage.raft")
	}
	claims := e.Set.Spec.VolumeClaimTemplates
	forData := func(claim corev1.PersistentVolumeClaim) bool {
		return !system.HasWord(claim.Name, "audit", "log", "logs")
	}
	_, named := e.LookupEnv("VAULT_RAFT_NODE_ID", "BAO_RAFT_NODE_ID")
	return named || (e.HasData && (len(claims) == 0 || slices.ContainsFunc(claims, forData)))
}
