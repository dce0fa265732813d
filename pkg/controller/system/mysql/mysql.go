// Package mysql is what Quorate knows of MySQL's Group Replication.
package mysql

import (
	"strings"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

// Family is its entry in the catalogue.
var Family = system.Family{
	// A server that starts with no data has a new identity,
	// and neither the user nor the settings with which it would join.
	Profiles: []system.Profile{{
		Name: "mysql-group", Data: system.DataNotCopied, Driver: v1alpha1.MembershipSpec{MySQLGroup: &v1alpha1.MySQLDriver{}},
		NotTogether: "a replication group does not start again by itself once all its members have stopped; " +
			"suspend Quorate, stop them, and bootstrap the one with the most transactions",
		Recovery: system.Recovery{Steps: []string{
			"Make sure that the lost members cannot start again with their data.",
			"If survivors run, set group_replication_force_members on one of them to the addresses of all of them, and then clear it.",
			"If all have stopped, start the one with the most transactions with group_replication_bootstrap_group on, and then turn that off.",
		}},
	}},
	Products:    []system.Product{{Name: "MySQL Group Replication", Port: 3306, DataPath: "/var/lib/mysql"}},
	Profile:     "mysql-group",
	Replication: system.Majority,
	Disguised:   inGroup,
	Connect:     connect,
}

// MySQL votes only in a replication group.
func inGroup(e *system.Evidence) bool {
	if !system.HasWord(e.Image, "mysql", "percona") && !strings.Contains(e.Container.Image, "mysql/") {
		return false
	}
	names := Options("group_replication_group_name", "loose_group_replication_group_name", "loose-group_replication_group_name")
	group := e.Value(names...)
	return group != "" || e.ListensOn(33061) || e.Label("mysql.oracle.com/cluster") != ""
}
