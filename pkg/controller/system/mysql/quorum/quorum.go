// Package quorum counts the votes of Galera and of Group Replication from the set's members. Both systems
// forget a member as soon as it stops, so by their own lists the last member of three is a whole cluster.
package quorum

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

// Of reports whether so many servers are most of the members that are to stay.
func Of(members []driver.Peer, servers int) bool {
	staying := 0
	for _, peer := range members {
		if !peer.Phase.Outbound() {
			staying++
		}
	}
	return 2*servers > staying
}

// List has a view count every member that is to stay as a voter, and spare one.
// Down names those that a quorum is without.
func List(view *driver.View, members []driver.Peer, down sets.Set[string]) {
	for _, peer := range members {
		if peer.Phase.Outbound() {
			continue
		}
		healthy := view.Reports[peer.Name].Healthy
		voter := healthy || !peer.Phase.Inbound()
		view.List = append(view.List, driver.ListEntry{Name: peer.Name, Voter: voter, Down: !healthy && down.Has(peer.Name)})
	}
	// A member that returns takes another as its donor.
	view.Spare = new(1)
}
