package mysqldriver

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/mysql/quorum"
)

type answer = driver.Answer[group]

// mostBacklog is where MySQL's own flow control starts to slow writers down, by default.
const mostBacklog = 25000

func viewOf(members []driver.Peer, answers []*answer) driver.View {
	view := driver.View{Reports: map[string]driver.Report{}, Traits: driver.Traits{LeavesOnStop: true}}
	for _, said := range answers {
		view.Reports[said.Name] = report(said)
	}
	serving := slices.DeleteFunc(slices.Clone(answers), func(said *answer) bool { return !said.Value.serves() })
	// Each of two groups may have writes that the other lacks, so neither one's word on the other counts.
	view.Hold = cmp.Or(twoGroups(serving), rivals(serving))
	if view.Hold != "" {
		return view
	}

	down := sets.New[string]()
	reached := 0
	ids := idsOf(answers)
	for _, peer := range members {
		doubters := doubtersOf(peer.Name, ids, serving)
		if own := view.Reports[peer.Name]; len(doubters) > 0 && (own.Healthy || own.Refused) {
			view.Reports[peer.Name] = driver.Report{Message: doubters[0] + " is out of touch with it"}
		}
		if quorum.Of(members, len(doubters)) {
			down.Insert(peer.Name)
		}
	}
	refused := 0
	for _, own := range view.Reports {
		if own.Refused {
			refused++
		}
	}
	for _, said := range serving {
		reached = max(reached, said.Value.count(server.reachable))
	}
	view.Hold = holdOf(serving, refused)
	if quorum.Of(members, reached) {
		quorum.List(&view, members, down)
	}
	return view
}

func report(said *answer) driver.Report {
	own := said.Value
	switch {
	case said.Err != nil:
		return driver.Silent(said.Err)
	case own.self.state == recovering:
		return driver.Report{Message: "it is recovering"}
	case own.self.state == failed:
		return driver.Report{Message: "it has left the group after an error"}
	case own.self.state != online:
		return driver.Report{Message: "it is in no group; Group Replication has not been started on it"}
	case !own.serves():
		return driver.Report{Message: "it is out of touch with most of its group"}
	}
	result := driver.Report{Healthy: true, Unelectable: !own.electable(own.self.id)}
	switch {
	case own.leads():
		result.Role = v1alpha1.RoleLeader
	case !own.multiPrimary():
		result.Role = v1alpha1.RoleFollower
	}
	if own.self.backlog > mostBacklog {
		result.Healthy = false
		result.Message = fmt.Sprintf("it has %d transactions yet to apply", own.self.backlog)
	}
	return result
}

// twoGroups is the hold for two members that each have a majority, and of which neither lists the other, or "".
func twoGroups(serving []*answer) string {
	lists := func(a, b *answer) bool {
		_, listed := a.Value.servers[b.Value.self.id]
		return listed
	}
	for i, a := range serving {
		for _, b := range serving[:i] {
			if !lists(a, b) && !lists(b, a) {
				return b.Name + " and " + a.Name + " are in two groups"
			}
		}
	}
	return ""
}

func rivals(serving []*answer) string {
	var leaders []string
	for _, said := range serving {
		if said.Value.leads() {
			leaders = append(leaders, said.Name)
		}
	}
	if len(leaders) < 2 {
		return ""
	}
	return driver.Rivals(leaders)
}

// idsOf has, by name, the ID that each member calls its own. Members may announce any host.
func idsOf(answers []*answer) map[string]string {
	ids := map[string]string{}
	for _, said := range answers {
		if id := said.Value.self.id; id != "" {
			ids[said.Name] = id
		}
	}
	return ids
}

// doubtersOf names those that are out of touch with a member.
// One that has not given its ID may be any server that nobody claims.
func doubtersOf(name string, ids map[string]string, serving []*answer) (doubters []string) {
	claimed := sets.New[string]()
	for _, id := range ids {
		claimed.Insert(id)
	}
	own, known := ids[name]
	mayBe := func(s server) bool {
		if known {
			return s.reachable() && s.id == own
		}
		return s.reachable() && !claimed.Has(s.id)
	}
	for _, said := range serving {
		if said.Value.count(mayBe) == 0 {
			doubters = append(doubters, said.Name)
		}
	}
	return doubters
}

// holdOf also covers servers outside the set,
// and the members that refuse the driver, which are otherwise judged by their pods.
func holdOf(serving []*answer, refused int) string {
	if len(serving) == 0 && refused == 0 {
		return "no member is online with a majority of its group"
	}
	for _, said := range serving {
		inState := func(state string) int { return said.Value.count(func(s server) bool { return s.state == state }) }
		switch {
		case inState(unreachable) > 0:
			return said.Name + " is out of touch with a server of its group"
		case inState(recovering) > 0:
			return "a server is recovering, and any other may be its donor"
		case said.Value.count(func(s server) bool { return s.primary }) == 0:
			return said.Name + " knows of no primary"
		case refused > 0 && inState(online) < len(serving)+refused:
			return "the group lacks a member that does not let the driver in"
		}
	}
	return ""
}
