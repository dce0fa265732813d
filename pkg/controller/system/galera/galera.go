// Package galera is what Quorate knows of Galera, under MariaDB or MySQL.
package galera

import (
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{{
		Name: "galera", Data: system.DataCopied, Driver: v1alpha1.MembershipSpec{Galera: &v1alpha1.MySQLDriver{}},
		NotTogether: "Galera does not start again by itself once all its members have stopped; " +
			"suspend Quorate, stop them, and bootstrap the one whose grastate.dat has safe_to_bootstrap: 1",
		Recovery: system.Recovery{Steps: []string{
			"Make sure that the lost members cannot start again with their data.",
			"If a survivor runs, run SET GLOBAL wsrep_provider_options = 'pc.bootstrap=true' on the one with the highest wsrep_last_committed.",
			"If all have stopped, read each one's position with mysqld --wsrep-recover. Compare only those with the same UUID.",
			"On the highest, set safe_to_bootstrap: 1 in grastate.dat, and start it once with --wsrep-new-cluster. Then start the others.",
		}},
	}},
	Products: []system.Product{{
		Name:     "Galera",
		Images:   []string{"galera", "mariadb-galera", "percona-xtradb-cluster"},
		Port:     3306,
		DataPath: "/var/lib/mysql",
		PeerPort: 4567,
	}},
	Profile:     "galera",
	Replication: system.Majority,
	Disguised:   builtIn,
	Connect:     connect,
	QuorumProbe: system.ProbeSigns{
		With: []string{"wsrep_ready", "wsrep_local_state", "wsrep_cluster_status", "clustercheck"},
	},
}

// Galera is built into the usual images of MariaDB, and is on once it has the cluster's address.
func builtIn(e *system.Evidence) bool {
	if !system.HasWord(e.Image, "mariadb", "mysql") {
		return false
	}
	address := e.Value("--wsrep-cluster-address", "--wsrep_cluster_address", "wsrep_cluster_address", "wsrep-cluster-address")
	return address != "" || e.ListensOn(4567)
}
