package valkeydriver

import (
	"fmt"
	"slices"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

// staying leaves out the members that are being removed. The Sentinels are reset once those have gone.
func (s survey) staying() []driver.Peer {
	return slices.DeleteFunc(slices.Clone(s.members), func(peer driver.Peer) bool { return peer.Phase.Outbound() })
}

// electorate gives two numbers for one Sentinel: how many Sentinels will be alive once every member
// runs, and how many it knows. It knows each that it has ever seen, until it is reset.
func (s survey) electorate(said state) (living, known int) {
	outside := max(said.usable-len(s.members), 0)
	leaving := len(s.members) - len(s.staying())
	living = len(s.staying()) + outside
	return living, max(said.primary.Sentinels+1-leaving, living)
}

// needed is how many of so many Sentinels a failover takes.
func needed(said state, sentinels int) int { return max(said.primary.Quorum, sentinels/2+1) }

// spare leaves each Sentinel enough others to fail over, and leaves a member that may be the primary.
func (s survey) spare() int {
	spare := 0
	for _, peer := range s.staying() {
		seen := s.seen(s.leader.Value, peer.Name)
		if seen.Name == "" || seen.Priority != 0 {
			spare++
		}
	}
	spare--
	for _, a := range s.answers {
		living, known := s.electorate(a.Value)
		spare = min(spare, living-needed(a.Value, known))
	}
	return spare
}

// staleSentinels is the hold for a set that could fail over without one member, if it did not count Sentinels that are gone.
// A cap on the budget would not do, since a rollout takes one member even where none is spared.
func (s survey) staleSentinels() string {
	for _, a := range s.answers {
		living, known := s.electorate(a.Value)
		if living <= needed(a.Value, known) && living > needed(a.Value, living) {
			return fmt.Sprintf("the Sentinel of %s knows of %d Sentinels, and still needs the votes of most of them; "+
				"run SENTINEL RESET on each Sentinel, 30 seconds apart, to have it forget those that are gone", a.Name, known)
		}
	}
	return ""
}
