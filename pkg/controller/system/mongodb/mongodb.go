// Package mongodb is what Quorate knows of MongoDB.
package mongodb

import (
	"cmp"
	"regexp"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{{
		Name:     "mongodb",
		Votes:    true,
		Data:     system.DataCopied,
		Driver:   v1alpha1.MembershipSpec{MongoDB: &v1alpha1.MongoDBDriver{}},
		Remove:   "rs.remove(HOST) on the primary, with the host that rs.conf() shows for MEMBER",
		NotAlone: "the driver needs a replica set, which a single server may not be",
		Recovery: system.Recovery{Steps: []string{
			"Back up the survivor with the highest term and optime, and make sure that the lost members cannot start again with their data.",
			"On it, run rs.reconfig with only the survivors and force: true. Never do that while any member is the primary.",
			"Add the other members again with rs.add, once they run with empty data directories.",
		}},
	}},
	Products: []system.Product{{
		Name: "MongoDB", Port: 27017, DataPath: "/data/db", Programs: []string{"mongod", "mongos"},
		Images: []string{
			"mongo", "mongodb", "mongodb-sharded", "mongodb-community-server", "mongodb-enterprise-server",
			"percona-server-mongodb",
		},
	}},
	Profile:     "mongodb",
	Replication: system.Majority,
	Clients:     []string{"mongosh", "mongodump"},
	Refine:      refine,
	Connect:     connect,
	Validate:    validate,
}

// roleWords are what tells the StatefulSets of one replica set apart.
var roleWords = regexp.MustCompile(`-(arb|arbiter|hidden|nonvoting|nv|primary|secondary)\b`)

func refine(id *system.Identity, e *system.Evidence) bool {
	id.Agent = "mongodb-agent" // MongoDB's operator has it run the server.
	if e.Called("mongos") || e.Starts("mongos") || (e.Runs("mongos") && !e.Runs("mongod")) {
		id.Become("routers", system.Stateless)
		id.Profile = ""
		return true
	}
	// The shards of one release share a Service, and an arbiter has its own. Many replica sets are called rs0.
	id.ClusterName = replicaSet(e)
	if id.ClusterName != "" {
		id.Peers = roleWords.ReplaceAllString(e.Set.Name, "")
	}
	if id.ClusterName != "" && e.Release() != "" {
		id.Cluster = e.Release() + "/" + id.ClusterName
	}
	// A hidden member votes unless it is told not to.
	switch {
	case e.Called("arbiter", "arb") || e.Env("MONGODB_REPLICA_SET_MODE") == "arbiter":
		id.Storage = system.DiskUnused
		id.Arbiter = true
	case e.Called("nonvoting", "nv"):
		id.Become("non-voting members", system.Standby)
	}
	return true
}

func replicaSet(e *system.Evidence) string {
	return cmp.Or(e.Label("app.kubernetes.io/replset"),
		e.Value("MONGODB_REPLICA_SET_NAME", "--replSet", "replication.replSetName"))
}

func validate(spec *v1alpha1.MembershipSpec, at *field.Path) field.ErrorList {
	if d := spec.MongoDB; d != nil && d.X509 && (d.TLS == nil || d.HasCredentials()) {
		const wayOut = "name the client certificate in tls, and leave out credentials and credentialsSecret"
		return field.ErrorList{field.Invalid(at.Child("mongodb", "x509"), true, wayOut)}
	}
	return nil
}
