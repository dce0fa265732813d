// Package scylla is what Quorate knows of ScyllaDB.
package scylla

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

//go:embed recipe.yaml
var recipe []byte

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{profile},
	Products: []system.Product{
		{Name: "ScyllaDB", Images: []string{"scylla", "scylladb"}, Port: 9042, DataPath: "/var/lib/scylla"},
	},
	Profile:     profile.Name,
	Replication: system.Shards,
	Clients:     []string{"cqlsh"},
	Refine:      refine,
	SetWarning:  unknownRackFlags,
}

var profile = system.Profile{
	Name: "scylla", Policy: v1alpha1.PolicyOneAtATime, Data: system.DataNotCopied, Recipe: recipe,
	ResourcePolicy: v1alpha1.ResourcesLimits,
	RetryOnly:      true,
	Settings: []system.Setting{
		{Key: "args", Since: "4.2.0"}, // First, so that the flags below win.
		{Key: "datacenter", Flag: "--dc"},
		{
			Key:    "alternatorWriteIsolation",
			Flag:   "--alternator-write-isolation",
			Values: []string{"always", "forbid_rmw", "only_rmw_uses_lwt"},
		},
	},
	Freezes: []system.Freeze{
		system.FreezeRepository, system.FreezeDatacenter, system.FreezeStorage,
		system.FreezeRacks, system.FreezePlacement, system.FreezeResources,
	},
}

// Its operator makes one StatefulSet for each rack.
func refine(id *system.Identity, e *system.Evidence) bool {
	if cluster := e.Label("scylla/cluster"); cluster != "" {
		id.Cluster = cluster + "/" + e.Label("scylla/datacenter")
	}
	return true
}

// withRackFlags is the first ScyllaDB whose image is known to take --dc and --rack. An older
// entrypoint passes them on to the server, which has no such options.
var withRackFlags = version.MajorMinor(2026, 1)

func unknownRackFlags(set *v1alpha1.QuorumSet) string {
	spec := &set.Spec
	main := &spec.Template.Spec.Containers[v1alpha1.MainContainer(&spec.Template)]
	running, err := version.ParseGeneric(system.Version(spec))
	if spec.Profile != profile.Name || len(main.Command) > 0 || err != nil || running.AtLeast(withRackFlags) {
		return ""
	}
	if !slices.ContainsFunc(slices.Concat(main.Args, profile.Args(spec.Settings)), isRackFlag) {
		return ""
	}
	return fmt.Sprintf("ScyllaDB %s may not start with --dc and --rack, which its image takes from %s; upgrade it, "+
		"or put both in cassandra-rackdc.properties and leave out those arguments and spec.settings[datacenter]",
		running, withRackFlags)
}

func isRackFlag(arg string) bool {
	flag, _, _ := strings.Cut(arg, "=")
	return flag == "--dc" || flag == "--rack"
}
