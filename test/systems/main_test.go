//go:build e2e

// Package systems takes each system that has a profile through its day 2 on real
// nodes, from its example, while clients write to it.
package systems

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/hack/cluster/image"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/load"
)

var (
	only = flag.String("only", "nats", "the systems to run, with commas between")

	nodes *cluster.Cluster
)

// system is what a test needs to know beyond the example.
type system struct {
	image  image.Recipe
	client func(ctx context.Context, login load.Login) load.System
	// members is how many the example has, if that is not three. shards is how many of them lead, if several do.
	members, shards int
	// replies is the folder of its recordings, under pkg/controller/system, if that does not have its name.
	replies string
	// user is set if the example has a fixed one.
	user string
	// found does what the example leaves to its user, once the pods exist.
	found func(*run)
	// handsOff is set if leadership can be moved, and unmanaged if members cannot be added and removed.
	handsOff, unmanaged bool
	// lags is set for a system whose makers' probe passes a member that is behind.
	lags bool
	// needsTwo is set if no write is acknowledged with one member behind and another stopped.
	needsTwo bool
	// asynchronous is set if a leader that is cut off acknowledges writes which are then lost.
	asynchronous bool
	// peerTimeout is how long it takes by default to notice that a member is cut off, if that is long.
	peerTimeout time.Duration
	// noPosition is set if its driver cannot tell a member's position.
	noPosition bool
	// onlySecured is set for a system whose example is run in test/e2e, or that has none.
	onlySecured bool
}

var systems = map[string]system{
	"cassandra": {image: cassandraImage, client: load.NewCassandra, unmanaged: true, noPosition: true},
	"consul":    {image: consulImage, client: load.NewConsul, handsOff: true},
	"etcd":      {image: image.Etcd, client: load.NewEtcdRoot, onlySecured: true},
	"galera":    {image: galeraImage, client: load.NewGalera, user: "root"},
	"kafka": {
		image: kafkaImage, client: load.NewKafka, unmanaged: true, lags: true, needsTwo: true,
		peerTimeout: 45 * time.Second,
	},
	"minio":       {image: minioImage, client: load.NewMinIO, unmanaged: true, noPosition: true},
	"mongodb":     {image: mongoDBImage, client: load.NewMongoDB, found: foundMongoDB, handsOff: true},
	"mysql-group": {image: mySQLImage, client: load.NewMySQLGroup, replies: "mysql", user: "root", handsOff: true},
	"nats":        {image: natsImage, client: load.NewNATS, unmanaged: true, lags: true},
	"opensearch": {
		image: openSearchImage, client: load.NewOpenSearch, user: "admin", handsOff: true, lags: true,
		peerTimeout: 35 * time.Second,
	},
	"patroni": {
		image: patroniImage, client: load.NewPatroni, handsOff: true, lags: true, asynchronous: true,
		peerTimeout: time.Minute,
	},
	"rabbitmq":       {image: rabbitMQImage, client: load.NewRabbitMQ, noPosition: true, peerTimeout: 75 * time.Second},
	"redis":          {image: redisImage, client: load.NewValkey, user: "default", onlySecured: true},
	"valkey":         {image: valkeyImage, client: load.NewValkey, user: "default", handsOff: true, asynchronous: true},
	"valkey-cluster": valkeyCluster,
	"vault":          {image: vaultImage, client: load.NewVault, found: foundVault, handsOff: true},
	"zookeeper":      {image: image.ZooKeeper, client: load.NewZooKeeperSuperuser, user: "super", onlySecured: true},
}

func TestMain(m *testing.M) {
	flag.Parse()
	opts := cluster.Options{Kind: cluster.Real, Nodes: 3}
	for name := range strings.SplitSeq(*only, ",") {
		s, known := systems[name]
		if !known {
			fmt.Fprintf(os.Stderr, "there is no system %q; choose from %q\n", name, slices.Sorted(maps.Keys(systems)))
			os.Exit(2)
		}
		if _, charted := charts[name]; charted {
			fetchHelms()
		}
		opts.Images = append(opts.Images, s.image)
		if name == "minio" {
			opts.Images = append(opts.Images, olderMinIOImage)
		}
		if other := securedSystems[name].image; other != nil && !testing.Short() {
			opts.Images = append(opts.Images, *other)
		}
	}
	if chaosAsked() {
		opts.Images = append(opts.Images, image.Controller(framework.Root(), image.ControllerName))
	}
	framework.Main(m, opts, func(_ context.Context, c *cluster.Cluster) error {
		nodes = c
		return nil
	})
}

// TestSystem runs its parts in order, since each leaves the system as the next needs it.
func TestSystem(t *testing.T) {
	for name := range strings.SplitSeq(*only, ",") {
		if systems[name].onlySecured {
			continue
		}
		t.Run(name, func(t *testing.T) {
			r := start(t, name)
			for _, part := range []struct {
				name    string
				applies bool
				run     func()
			}{
				{"a diagnosis", true, r.diagnoseWhole},
				{"a rollout", true, r.rollout},
				{"a rollout during a drain", true, r.rolloutDuringDrain},
				{"two deletes at once", !testing.Short(), func() { r.twoDeletes(func() { r.rest() }) }},
				{"the delete of a leader", r.shards > 0, r.deleteLeader},
				{"a member that is Ready but behind", r.lags, r.readyButBehind},
				{"a hand-off from a cordoned node", r.handsOff, r.handOff},
				{"growing and shrinking", !r.unmanaged && !testing.Short(), r.scale},
				{"the same as a StatefulSet", !testing.Short(), r.asStatefulSet},
			} {
				if part.applies && !t.Failed() {
					t.Log(part.name)
					part.run()
				}
			}
		})
	}
}
