//go:build e2e && linux

package servers

import (
	"slices"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

func TestMongoDBUnderOutsideNames(t *testing.T) {
	s := newSystem(t, "mongodb", 4, driver.Config{})
	mongod := s.fetch(fetch.Conda("mongodb=8.0.23").Join("bin/mongod"))
	var listed []bson.M
	for i, peer := range s.members {
		s.write(peer.Name + "/empty")
		s.start(peer.Name, s.command(nil, mongod, "--replSet", "main", "--dbpath", s.path(peer.Name), "--nounixsocket",
			"--bind_ip", peer.IP+","+outsideIP(i), "--wiredTigerCacheSizeGB", "0.25"))
		listed = append(listed, bson.M{"_id": i, "host": outsideIP(i) + ":27017"})
	}
	listed[0]["priority"] = 2
	listed[3]["priority"] = 0
	listed[3]["hidden"] = true
	listed[3]["secondaryDelaySecs"] = 3600
	client, err := mongo.Connect(options.Client().SetHosts([]string{podIP(0)}).SetDirect(true))
	s.must(err)
	defer func() { _ = client.Disconnect(t.Context()) }()
	s.eventually("a replica set", func() error {
		initiate := bson.M{"replSetInitiate": bson.M{"_id": "main", "members": listed}}
		return client.Database("admin").RunCommand(t.Context(), initiate).Err()
	})
	s.await("a delayed voter that stands in for nobody", func(view driver.View) bool {
		return s.whole(view) && len(view.List) == 4 && view.List[3].Name == "db-3" && *view.Spare == 0
	})

	s.call(driver.Leave, s.members[0], s.members[3])
	s.members = s.members[:3]
	s.await("three that spare one", s.sparesOne)

	s.kill("db-1")
	s.await("one that is down", func(view driver.View) bool {
		return slices.Contains(view.List, driver.ListEntry{Name: "db-1", Voter: true, Down: true})
	})
}
