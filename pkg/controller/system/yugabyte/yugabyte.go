// Package yugabyte is what Quorate knows of YugabyteDB.
package yugabyte

import "quorate.dev/quorate/pkg/controller/system"

// Family is its entry in the catalogue.
var Family = system.Family{
	Products: []system.Product{{
		Name: "YugabyteDB", Images: []string{"yugabyte", "yugabytedb"}, Port: 5433, DataPath: "/mnt/disk0",
		Programs: []string{"yb-master", "yb-tserver", "yugabyted"},
	}},
	Replication: system.Majority,
	Refine:      refine,
}

// The masters vote among themselves. Each tablet has its own vote, among a few of the tablet servers.
func refine(id *system.Identity, e *system.Evidence) bool {
	if e.Runs("yb-master") || e.Called("master") {
		id.Become("masters", system.Majority)
		return true
	}
	if e.Runs("yb-tserver") || e.Called("tserver") {
		id.Become("tablet servers", system.Majority)
	}
	id.AnySize = true
	id.Sharded = true
	return true
}
