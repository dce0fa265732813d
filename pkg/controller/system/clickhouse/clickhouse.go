// Package clickhouse is what Quorate knows of ClickHouse Keeper.
package clickhouse

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{{
		Name: "clickhouse-keeper", Votes: true, Data: system.DataNotCopied,
		Remove: "take MEMBER out of raft_configuration on every server, or reconfig remove its ID",
	}},
	Products: []system.Product{{
		Name: "ClickHouse Keeper", Images: []string{"clickhouse-keeper"}, Port: 9181, DataPath: "/var/lib/clickhouse-keeper",
		Programs: []string{"clickhouse-keeper"},
	}},
	Replication: system.Majority,
	Profile:     "clickhouse-keeper",
	Disguised:   inServersImage,
	Refine:      refine,
	Connect:     connect,
	Validate:    validate,
}

func validate(m *v1alpha1.MembershipSpec, at *field.Path) field.ErrorList {
	if m.ClickHouseKeeper == nil || m.Mode != v1alpha1.MembershipManaged {
		return nil
	}
	const why = "the driver of ClickHouse Keeper adds and removes no member; use Static, and change raft_configuration yourself"
	return field.ErrorList{field.Invalid(at.Child("mode"), m.Mode, why)}
}

// A ClickHouse server that has Keeper built in also has tables, of which the profile knows nothing.
func refine(id *system.Identity, e *system.Evidence) bool {
	if inServersImage(e) && !strings.Contains(e.Image, "keeper") && !e.Runs("keeper", "clickhouse-keeper") {
		id.Profile = ""
	}
	return true
}

// Keeper also ships in the server's image. A server that has one built in listens on Keeper's port for Raft.
func inServersImage(e *system.Evidence) bool {
	return strings.HasPrefix(e.Image, "clickhouse") && (e.Runs("keeper", "clickhouse-keeper") || e.ListensOn(9234))
}
