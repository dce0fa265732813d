// Package cassandradriver observes Cassandra through JMX, the only place that has each node's verdict on the others.
// No member leads.
package cassandradriver

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/controller/system/cassandra/jmx"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

type cassandra struct {
	port   int32
	access driver.Access
}

// Kind makes the driver.
var Kind = driver.Kind{New: func(c driver.Config) (driver.Driver, error) {
	return cassandra{c.Spec.Cassandra.JMXPort, c.Access}, nil
}}

// Do has nothing to do, since membership is the user's to change.
func (cassandra) Do(context.Context, driver.Call, []driver.Peer) error { return nil }

// Observe allows for two port-forwards to each member, and a round trip for each attribute.
func (c cassandra) Observe(ctx context.Context, members []driver.Peer) driver.View {
	return viewOf(members, driver.AskEach(ctx, members, 2*driver.Timeout, c.ask))
}

const storageService = "org.apache.cassandra.db:type=StorageService"

// The attributes of the storage service. Those with a port are there from Cassandra 4.0.
const (
	operationMode  = "OperationMode"
	localHostID    = "LocalHostId"
	releaseVersion = "ReleaseVersion"
	schemaVersion  = "SchemaVersion"
	servesClients  = "NativeTransportRunning"
	hostIDs        = "EndpointWithPortToHostId"
	liveNodes      = "LiveNodesWithPort"
	joiningNodes   = "JoiningNodesWithPort"
	leavingNodes   = "LeavingNodesWithPort"
	movingNodes    = "MovingNodesWithPort"
	gossips        = "GossipRunning"
)

var attributes = []string{
	operationMode, localHostID, releaseVersion, schemaVersion, servesClients, gossips,
	hostIDs, liveNodes, joiningNodes, leavingNodes, movingNodes,
}

// node is what one member says.
type node struct {
	mode, id, release, schema string
	servesClients, gossips    bool
	// ring has each node's address by its host ID, and missing the IDs of those that this one takes for down.
	ring    map[string]string
	missing sets.Set[string]
	// changing is set while a node joins, leaves or moves.
	changing bool
}

func (c cassandra) ask(ctx context.Context, peer driver.Peer) (node, error) {
	values, err := wire.Value(ctx, peer, "storageService", func() (map[string]jmx.Value, error) {
		return driver.Try(ctx, c.access, func(access driver.Access) (map[string]jmx.Value, error) {
			return jmx.Attributes(ctx, peer, c.port, access, storageService, attributes)
		})
	})
	if err != nil {
		return node{}, err
	}
	return nodeOf(values)
}

func nodeOf(values map[string]jmx.Value) (node, error) {
	n := node{
		mode: values[operationMode].Text, id: values[localHostID].Text,
		release: values[releaseVersion].Text, schema: values[schemaVersion].Text,
		servesClients: values[servesClients].Text == "true", gossips: values[gossips].Text == "true",
		ring: map[string]string{}, missing: sets.New[string](),
		changing: len(values[joiningNodes].Items)+len(values[leavingNodes].Items)+len(values[movingNodes].Items) > 0,
	}
	pairs := values[hostIDs].Items
	if n.mode == "" || len(pairs)%2 != 0 {
		return node{}, errors.New("its storage service gives no mode, or no ring")
	}
	// Cassandra's own list of unreachable nodes lacks one that it has yet to hear from, so the live ones are read instead.
	live := sets.New(values[liveNodes].Items...)
	for pair := range slices.Chunk(pairs, 2) {
		address, id := pair[0], pair[1]
		n.ring[id] = address
		if !live.Has(address) {
			n.missing.Insert(id)
		}
	}
	return n, nil
}
