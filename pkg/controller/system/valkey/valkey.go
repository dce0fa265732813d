// Package valkey is what Quorate knows of Valkey and Redis.
package valkey

import (
	"cmp"
	"slices"
	"strings"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{
		{Name: "valkey", Data: system.DataCopied, Driver: v1alpha1.MembershipSpec{Valkey: &v1alpha1.ValkeyDriver{}}},
	},
	Products: []system.Product{
		{
			Name: "Valkey", Images: []string{"valkey", "valkey-cluster", "valkey-sentinel"}, Port: 6379, DataPath: "/data",
			Programs: []string{"valkey-server", "valkey-sentinel"},
		},
		{
			Name:     "Redis",
			Images:   []string{"redis", "redis-cluster", "redis-sentinel", "redis-stack-server"},
			Port:     6379,
			DataPath: "/data",
			Programs: []string{"redis-server", "redis-sentinel"},
		},
	},
	Profile:     "valkey",
	Replication: system.Standby,
	Clients:     []string{"redis-cli", "valkey-cli"},
	Refine:      refine,
	Connect:     connect,
	QuorumProbe: system.ProbeSigns{With: []string{"ckquorum"}},
}

// Outside a cluster, Valkey votes only through Sentinels.
// The driver of the profile valkey expects one beside each server.
func refine(id *system.Identity, e *system.Evidence) bool {
	id.Profile = ""
	id.Storage = system.DiskOptional
	server := slices.IndexFunc(e.Servers, func(other *system.Evidence) bool {
		return system.HasWord(other.Image, "redis", "valkey") && !isSentinel(other)
	})
	switch {
	case isSentinel(e) && server >= 0:
		id.Container = e.Servers[server].Container.Name
		return refine(id, e.Servers[server])
	case isSentinel(e):
		id.Become("Sentinels", system.Majority)
		id.Storage = system.DiskUnused
		id.Port = 26379
	case slices.ContainsFunc(e.Servers, isSentinel):
		id.Become("with Sentinel", system.Majority)
		id.Profile = "valkey"
	case strings.HasSuffix(e.Image, "-cluster") || e.On("--cluster-enabled", "cluster-enabled") || e.ListensOn(16379):
		id.Become("Cluster", system.Shards)
		id.Profile = clusterProfile
	default:
		id.Failover = failoverOf(e)
	}
	return true
}

// failoverOf takes a flag inside a script to hold for some pods only,
// since such a script tends to ask for the pod's ordinal.
func failoverOf(e *system.Evidence) system.Failover {
	isFlag := func(arg string) bool {
		return strings.HasPrefix(arg, "--replicaof") || strings.HasPrefix(arg, "--slaveof")
	}
	f := system.Failover{By: "Sentinel"}
	f.Replica = slices.ContainsFunc(slices.Concat(e.Container.Command, e.Container.Args), isFlag) ||
		system.HasWord(e.Env("REDIS_REPLICATION_MODE", "VALKEY_REPLICATION_MODE"), "replica", "slave")
	host := cmp.Or(e.Flag("--replicaof"), e.Flag("--slaveof"), e.Env("REDIS_MASTER_HOST", "VALKEY_PRIMARY_HOST"))
	f.Primary, _, _ = strings.Cut(host, ".")
	return f
}

func isSentinel(e *system.Evidence) bool {
	return e.NamedWith("sentinel") || e.Runs("--sentinel", "redis-sentinel", "valkey-sentinel")
}
