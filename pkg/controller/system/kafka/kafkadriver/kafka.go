// Package kafkadriver watches Kafka in KRaft mode, where a node is a broker, a controller or both.
package kafkadriver

import (
	"context"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

type kafka struct {
	spec   *v1alpha1.KafkaDriver
	access driver.Access
}

// Kind makes the driver.
var Kind = driver.Kind{
	New: func(c driver.Config) (driver.Driver, error) { return kafka{c.Spec.Kafka, c.Access}, nil },
}

// Inspect gives the cluster's ID and the active controller's epoch.
// Only a broker tells those, and none tells its own offset.
func (k kafka) Inspect(ctx context.Context, peer driver.Peer) (driver.Position, error) {
	broker := k.session(ctx, peer, k.spec.Port)
	said, err := broker.brokers()
	if err != nil {
		return driver.Position{}, err
	}
	q, err := broker.quorum()
	if driver.IsRefusal(err) {
		return driver.Position{}, err
	}
	return driver.Position{Cluster: said.Cluster, Term: int64(q.Epoch), KnowsLeader: err == nil}, nil
}

// Do has nothing to do. A node that is told to stop gives up what it leads, and validation refuses Managed membership.
func (kafka) Do(context.Context, driver.Call, []driver.Peer) error { return nil }
