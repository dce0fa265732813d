package driver

import (
	"cmp"
	"context"
	"errors"
)

// Position is what one member says of its own data. It needs no quorum to say it.
type Position struct {
	// Cluster is the ID of the cluster that the data belongs to, or is empty if the system gives none.
	Cluster string `json:"cluster,omitempty"`
	// Term and Index say how far the data goes. Index is nil if the member does not tell, as when it is sealed.
	Term  int64  `json:"term,omitempty"`
	Index *int64 `json:"index,omitempty"`
	// Revision is a count that clients see and that must not go back, where the system has one.
	Revision int64 `json:"revision,omitempty"`
	// Empty is set for a member that has no data. The other fields are then unset, but for KnowsLeader.
	Empty bool `json:"empty,omitempty"`
	// KnowsLeader is set if the member leads, is in touch with a leader, or is part of a quorum that needs none.
	KnowsLeader bool `json:"knowsLeader"`
}

// Compare orders two positions that have an index.
func (p *Position) Compare(other *Position) int {
	return cmp.Or(cmp.Compare(p.Term, other.Term), cmp.Compare(*p.Index, *other.Index))
}

// Inspector is a driver that can tell each member's position.
type Inspector interface {
	// Inspect changes nothing.
	Inspect(ctx context.Context, peer Peer) (Position, error)
}

// ErrNoPosition is the answer of a driver that cannot tell a position.
var ErrNoPosition = errors.New("the driver cannot tell a member's position")

// Forcer is a driver that can make one running member a cluster of its own.
// That may lose writes, so only a person starts it.
type Forcer interface {
	// Configuration is the survivor's list of members before it is forced, in a form that only Readmit reads.
	Configuration(ctx context.Context, survivor Peer) (string, error)
	// Force does nothing to a member that is such a cluster already.
	Force(ctx context.Context, survivor Peer) error
	// Readmit gives an empty member its place back, through one that serves. It is safe to repeat.
	Readmit(ctx context.Context, via, joiner Peer, configuration string) error
}
