package valkeydriver

import (
	"context"
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

func (c cluster) Observe(ctx context.Context, members []driver.Peer) driver.View {
	view := driver.View{Reports: map[string]driver.Report{}, Traits: driver.Traits{NeedsHandOff: true}}
	s := c.survey(ctx, members)
	unmatched := s.unmatched()
	for _, a := range s.silent {
		report := driver.Silent(a.Err)
		report.Volatile = a.Value.volatile
		if n, found := s.nodeOf(a.Peer, unmatched); found {
			report.Shard = s.shardOf(n)
		}
		view.Reports[a.Name] = report
	}
	for _, a := range s.answers {
		view.Reports[a.Name] = s.report(a)
	}
	// A node serves only while it is in touch with most primaries, so a healthy one speaks for a quorum.
	if len(s.healthy) == 0 {
		return view
	}
	// Every member has given its ID, so the other nodes are outside the set.
	// One that has failed, and has no slots, is gone.
	allKnown := len(s.byID) == len(members)
	if allKnown {
		unmatched = slices.DeleteFunc(unmatched, func(n node) bool { return n.failed && s.shards[n.id] == "" })
	}
	for _, peer := range members {
		if s.isListed(peer, unmatched) {
			view.List = append(view.List, driver.ListEntry{Name: peer.Name, Voter: true, Down: s.isDown(peer, unmatched)})
		}
	}
	if allKnown {
		view.List = append(view.List, s.outsiders(unmatched)...)
	}
	view.Hold = s.hold()
	view.Spare = new(s.spare(unmatched))
	return view
}

func (s clusterSurvey) report(a *nodeAnswer) driver.Report {
	self := a.Value.self
	report := driver.Report{Shard: s.shardOf(self), Message: s.faults[a.Name], Critical: s.critical(a)}
	report.Healthy = report.Message == ""
	// A node that is in no shard has no data to lose.
	report.Volatile = a.Value.volatile && (report.Shard != "" || len(self.slots) > 0 || a.Value.server.loading)
	switch {
	case report.Healthy && s.leads(a):
		report.Role = v1alpha1.RoleLeader
	case report.Healthy && self.follows != "":
		report.Role = v1alpha1.RoleFollower
	}
	return report
}

// critical is for a shard's last good copy.
// It leaves out a primary that does not serve, which a restart may be needed to mend.
func (s clusterSurvey) critical(a *nodeAnswer) string {
	shard := s.shardOf(a.Value.self)
	sibling := func(other *nodeAnswer) bool { return other != a && s.shardOf(other.Value.self) == shard }
	refused := slices.ContainsFunc(s.silent, func(other *nodeAnswer) bool { return driver.IsRefusal(other.Err) })
	switch {
	case shard == "":
		return ""
	case s.leads(a) && s.faults[a.Name] == "" && !slices.ContainsFunc(s.healthy, sibling):
		return "it is the primary of slots " + shard + ", and no member is a replica in sync"
	case !s.leads(a) && !a.Value.server.linked && !refused && !slices.ContainsFunc(s.answers, sibling):
		return "it is the only node of slots " + shard + " that answers"
	}
	return ""
}

// nodeOf finds a member by the ID that it has given, or else by its address.
func (s clusterSurvey) nodeOf(peer driver.Peer, unmatched []node) (node, bool) {
	if a := s.answerOf(peer.Name); a != nil && a.Value.self.id != "" {
		return a.Value.self, true
	}
	for _, n := range unmatched {
		if (n.ip != "" && n.ip == peer.IP) || (n.hostname != "" && n.name(s.members) == peer.Name) {
			return n, true
		}
	}
	return node{}, false
}

// isListed is false only of a member that is known to be no part of the cluster.
// One that has given no ID may be any unmatched node.
func (s clusterSurvey) isListed(peer driver.Peer, unmatched []node) bool {
	a := s.answerOf(peer.Name)
	if a == nil || a.Value.self.id == "" {
		return len(unmatched) > 0 || peer.IP != ""
	}
	knows := func(other *nodeAnswer) bool {
		_, known := other.Value.nodes[a.Value.self.id]
		return known
	}
	return len(a.Value.self.slots) > 0 || slices.ContainsFunc(s.healthy, knows)
}

// isDown takes the word of most primaries.
// The flag fail stays for a while after a primary is back, so a healthy member is never down.
func (s clusterSurvey) isDown(peer driver.Peer, unmatched []node) bool {
	n, found := s.nodeOf(peer, unmatched)
	if fault, answered := s.faults[peer.Name]; !found || (answered && fault == "") {
		return false
	}
	agreeing := 0
	for _, a := range s.healthy {
		if s.leads(a) && a.Value.nodes[n.id].failed {
			agreeing++
		}
	}
	return 2*agreeing > len(s.shards)
}

// outsiders are nodes on which the set cannot count.
// One that announces a member's name must not be taken for that member.
func (s clusterSurvey) outsiders(nodes []node) (list []driver.ListEntry) {
	for _, n := range nodes {
		name := n.name(s.members)
		if s.answerOf(name) != nil {
			name = "an earlier node at the address of " + name
		}
		list = append(list, driver.ListEntry{Name: name, Voter: true, Down: n.failed})
	}
	return list
}

// spare leaves each shard a copy, and the primaries a majority. With only one or two primaries a member can still go,
// since a primary hands off first. Members that are down count as copies here, since the budget subtracts them itself.
func (s clusterSurvey) spare(unmatched []node) int {
	copies := map[string]int{}
	for _, a := range s.byID {
		copies[s.shardOf(a.Value.self)]++
	}
	for _, n := range unmatched {
		copies[s.shardOf(n)]++
	}
	spare := max((len(s.shards)-1)/2, 1)
	for _, shard := range s.shards {
		spare = min(spare, copies[shard]-1)
	}
	return max(spare, 0)
}
