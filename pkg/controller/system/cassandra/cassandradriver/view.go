package cassandradriver

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

type answer = driver.Answer[node]

// otherModes are those in which a node does not simply serve.
var otherModes = []string{
	"STARTING", "JOINING", "JOINING_FAILED", "LEAVING", "DECOMMISSIONED", "DECOMMISSION_FAILED", "MOVING", "DRAINING",
	"DRAINED",
}

func viewOf(members []driver.Peer, answers []*answer) driver.View {
	view := driver.View{Reports: map[string]driver.Report{}, Traits: driver.Traits{NoHandOff: true}}
	var normal []*answer
	for _, said := range answers {
		view.Reports[said.Name] = report(said)
		if view.Reports[said.Name].Healthy {
			normal = append(normal, said)
		}
	}
	if len(normal) == 0 {
		if driver.FirstRefused(view.Reports) == "" {
			view.Hold = "no member is up and normal"
		}
		return view
	}
	// The widest ring counts, since a node that found no seed is a ring of one.
	bySize := func(a, b *answer) int { return cmp.Compare(len(a.Value.ring), len(b.Value.ring)) }
	widest := slices.MaxFunc(normal, bySize).Value
	ids := idsOf(members, answers, widest)
	view.Hold = cmp.Or(twoRings(normal), outOfTouch(normal, ids), changing(normal), twoSchemas(normal))
	for _, peer := range members {
		if !mayBeIn(widest, peer, ids) {
			continue
		}
		doubters := slices.DeleteFunc(slices.Clone(normal), func(said *answer) bool {
			return !said.Value.missing.Has(ids[peer.Name])
		})
		down := !view.Reports[peer.Name].Healthy && 2*len(doubters) > len(members)
		view.List = append(view.List, driver.ListEntry{Name: peer.Name, Voter: true, Down: down})
	}
	// Any two nodes may have two of the three replicas of some range.
	view.Spare = new(1)
	return view
}

func report(said *answer) driver.Report {
	own := said.Value
	_, inRing := own.ring[own.id]
	switch {
	case said.Err != nil:
		return driver.Silent(said.Err)
	case slices.Contains(otherModes, own.mode):
		return driver.Report{Message: "its mode is " + own.mode}
	case own.mode != "NORMAL":
		return driver.Report{Message: "its mode is not NORMAL"}
	case !inRing:
		return driver.Report{Message: "it is not in its own ring"}
	case !own.gossips:
		return driver.Report{Message: "its gossip is off"}
	case !own.servesClients:
		return driver.Report{Message: "it takes no clients"}
	case 2*len(own.missing) > len(own.ring):
		return driver.Report{Message: "it is out of touch with most nodes"}
	}
	return driver.Report{Healthy: true}
}

// idsOf has the members' host IDs by name.
// One that has not given its own is known only if the ring has its pod's address.
func idsOf(members []driver.Peer, answers []*answer, widest node) map[string]string {
	ids := map[string]string{}
	claimed := sets.New[string]()
	for _, said := range answers {
		if id := said.Value.id; id != "" {
			ids[said.Name] = id
			claimed.Insert(id)
		}
	}
	for id, address := range widest.ring {
		endpoint, _ := netip.ParseAddrPort(address)
		for _, peer := range members {
			own, err := netip.ParseAddr(peer.IP)
			if err == nil && own == endpoint.Addr() && ids[peer.Name] == "" && !claimed.Has(id) {
				ids[peer.Name] = id
			}
		}
	}
	return ids
}

// mayBeIn counts a member whose ID is not known for as long as the ring has a node that no member claims.
func mayBeIn(widest node, peer driver.Peer, ids map[string]string) bool {
	if id, known := ids[peer.Name]; known {
		_, listed := widest.ring[id]
		return listed
	}
	unclaimed := sets.KeySet(widest.ring)
	for _, id := range ids {
		unclaimed.Delete(id)
	}
	return len(unclaimed) > 0
}

func twoRings(normal []*answer) string {
	for _, said := range normal {
		for _, other := range normal {
			if _, listed := said.Value.ring[other.Value.id]; !listed {
				return said.Name + " does not have " + other.Name + " in its ring"
			}
		}
	}
	return ""
}

// outOfTouch covers the nodes of every datacenter.
func outOfTouch(normal []*answer, ids map[string]string) string {
	for _, said := range normal {
		if len(said.Value.missing) == 0 {
			continue
		}
		missing := sets.List(said.Value.missing)[0]
		who := "a node"
		if endpoint, err := netip.ParseAddrPort(said.Value.ring[missing]); err == nil {
			who = endpoint.Addr().WithZone("").String()
		}
		for name, id := range ids {
			if id == missing {
				who = name
			}
		}
		return said.Name + " sees " + who + " as down"
	}
	return ""
}

func changing(normal []*answer) string {
	if slices.ContainsFunc(normal, func(said *answer) bool { return said.Value.changing }) {
		return "a node is joining, leaving or moving"
	}
	return ""
}

// twoSchemas compares only members of one series, such as 5.0. Those of two series disagree until an upgrade has ended.
func twoSchemas(normal []*answer) string {
	first := map[string]*answer{}
	for _, said := range normal {
		major, rest, _ := strings.Cut(said.Value.release, ".")
		minor, _, _ := strings.Cut(rest, ".")
		series := major + "." + minor
		first[series] = cmp.Or(first[series], said)
		if other := first[series]; other.Value.schema != said.Value.schema {
			return other.Name + " and " + said.Name + " have different versions of the schema"
		}
	}
	return ""
}
