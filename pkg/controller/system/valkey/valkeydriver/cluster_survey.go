package valkeydriver

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

type nodeAnswer = driver.Answer[nodeState]

// clusterSurvey is what the members say, put together.
type clusterSurvey struct {
	members         []driver.Peer
	answers, silent []*nodeAnswer
	// byID has the members that have given their node's ID.
	byID map[string]*nodeAnswer
	// owners has the ID of each slot's primary, or "".
	owners []string
	// shards names the slots of each primary that has any, by its ID.
	shards map[string]string
	// faults says, by name, why a member that has answered is not healthy. The rest are in healthy.
	faults  map[string]string
	healthy []*nodeAnswer
}

func (c cluster) survey(ctx context.Context, members []driver.Peer) clusterSurvey {
	s := clusterSurvey{members: members, byID: map[string]*nodeAnswer{}, faults: map[string]string{}}
	for _, a := range driver.AskEach(ctx, members, driver.Timeout, c.ask) {
		if a.Err != nil {
			s.silent = append(s.silent, a)
			continue
		}
		s.answers = append(s.answers, a)
		if id := a.Value.self.id; id != "" {
			s.byID[id] = a
		}
	}
	s.owners = ownersOf(s.answers)
	s.shards = shardsOf(s.owners)
	for _, a := range s.answers {
		s.faults[a.Name] = s.fault(a)
		if s.faults[a.Name] == "" {
			s.healthy = append(s.healthy, a)
		}
	}
	return s
}

// ownersOf settles rival claims as the nodes do: the highest epoch wins.
func ownersOf(answers []*nodeAnswer) []string {
	owners := make([]string, slotCount)
	epochs := make([]uint64, slotCount)
	for _, a := range answers {
		for _, n := range a.Value.nodes {
			for _, r := range n.slots {
				for slot := r.first; slot <= r.last; slot++ {
					if owners[slot] == "" || n.epoch > epochs[slot] {
						owners[slot] = n.id
						epochs[slot] = n.epoch
					}
				}
			}
		}
	}
	return owners
}

// shardsOf names each shard after its first range of slots, which a failover does not change.
func shardsOf(owners []string) map[string]string {
	shards := map[string]string{}
	for first, id := range owners {
		if id == "" || shards[id] != "" {
			continue
		}
		last := first
		for last+1 < slotCount && owners[last+1] == id {
			last++
		}
		shards[id] = fmt.Sprintf("%d-%d", first, last)
	}
	return shards
}

func (s clusterSurvey) answerOf(name string) *nodeAnswer {
	if i := slices.IndexFunc(s.answers, func(a *nodeAnswer) bool { return a.Name == name }); i >= 0 {
		return s.answers[i]
	}
	return nil
}

// shardOf is empty for a primary that has no slots, and for its replicas.
func (s clusterSurvey) shardOf(n node) string {
	if n.follows != "" {
		return s.shards[n.follows]
	}
	return s.shards[n.id]
}

func (s clusterSurvey) leads(a *nodeAnswer) bool {
	return a.Value.self.follows == "" && s.shardOf(a.Value.self) != ""
}

// fault judges a replica by its own word where its primary has not answered.
func (s clusterSurvey) fault(a *nodeAnswer) string {
	own, self := a.Value.server, a.Value.self
	switch {
	case own.loading:
		return "it is loading its data"
	case len(a.Value.nodes) == 1 && len(self.slots) == 0:
		return "it has not joined a cluster"
	case !a.Value.serves:
		return "its cluster_state is fail"
	case own.primary != (self.follows == ""):
		return "it is changing its role"
	case own.primary && len(self.slots) > 0 && !s.leads(a):
		return "it claims slots that another node has taken over"
	case own.primary:
		return ""
	case !own.linked || own.syncing:
		return "it is not in sync with a primary"
	}
	primary := s.byID[self.follows]
	switch {
	case primary == nil:
		return ""
	case !primary.Value.server.primary || primary.Value.server.replicationID != own.replicationID:
		return "it is not in sync with " + primary.Name
	case primary.Value.server.offset-own.offset > mostLag:
		return "it is more than 16 MiB behind " + primary.Name
	}
	return ""
}

func (s clusterSurvey) hold() string {
	for _, a := range s.answers {
		if a.Value.migrating {
			return "slots are migrating to or from " + a.Name + "; if no resharding is under way, run valkey-cli --cluster fix"
		}
	}
	for _, a := range s.healthy {
		if why := s.outOfDate(a); why != "" {
			return why
		}
	}
	return ""
}

// outOfDate says what a member has yet to learn. A primary votes only for a replica that it knows as such, and sends
// clients to the primary that it knows. Members that are not healthy are left out, since they count as out already.
func (s clusterSurvey) outOfDate(a *nodeAnswer) string {
	for _, other := range s.healthy {
		seen, known := a.Value.nodes[other.Value.self.id]
		switch {
		case !known || seen.unreachable:
			return a.Name + " is not in touch with " + other.Name
		case seen.follows != other.Value.self.follows:
			return a.Name + " has yet to learn the role of " + other.Name
		}
	}
	if !slices.Equal(ownersOf([]*nodeAnswer{a}), s.owners) {
		return a.Name + " does not agree with the others on who has which slots"
	}
	return ""
}

// unmatched lists the nodes that healthy members know, and whose IDs no member has given.
func (s clusterSurvey) unmatched() []node {
	found := map[string]node{}
	for _, a := range s.healthy {
		for id, n := range a.Value.nodes {
			// A node that any member has not given up on may be working.
			if earlier, known := found[id]; s.byID[id] == nil && (!known || earlier.failed) {
				found[id] = n
			}
		}
	}
	var nodes []node
	for _, id := range slices.Sorted(maps.Keys(found)) {
		nodes = append(nodes, found[id])
	}
	return nodes
}
