package valkeydriver

import (
	"cmp"
	"context"
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// mostLag is how far, in bytes, a healthy replica may be behind.
const mostLag = 16 << 20

type answer = driver.Answer[state]

// survey is what the members say.
type survey struct {
	names
	answers, silent []*answer
	// leader is the primary by the word of most Sentinels and by its own, or nil.
	leader *answer
}

func (v valkey) survey(ctx context.Context, members []driver.Peer) (s survey) {
	for _, a := range driver.AskEach(ctx, members, driver.Timeout, v.ask) {
		if a.Err != nil {
			s.silent = append(s.silent, a)
		} else {
			s.answers = append(s.answers, a)
		}
	}
	s.names = namesOf(members, s.answers)
	for _, a := range s.answers {
		if a.Value.server.primary && s.most(func(said state) bool { return s.name(said.primary) == a.Name }) {
			s.leader = a
		}
	}
	return s
}

func (v valkey) Observe(ctx context.Context, members []driver.Peer) driver.View {
	traits := driver.Traits{LeavesOnStop: true, Verbs: []driver.Verb{driver.AfterRemoval}}
	view := driver.View{Reports: map[string]driver.Report{}, Traits: traits}
	s := v.survey(ctx, members)
	for _, a := range s.silent {
		report := driver.Silent(a.Err)
		report.Volatile = a.Value.volatile // Its server may have answered, and only its Sentinel not.
		view.Reports[a.Name] = report
	}
	// The primary, or the Sentinels that name it, may be among those that refuse the driver.
	unseen := s.leader == nil && driver.FirstRefused(view.Reports) != ""
	for _, a := range s.answers {
		report := s.report(a)
		if unseen {
			report = s.ownWord(a)
		}
		report.Volatile = a.Value.volatile
		view.Reports[a.Name] = report
	}
	if s.leader == nil {
		return view
	}
	for _, peer := range members {
		healthy := view.Reports[peer.Name].Healthy
		down := s.most(func(said state) bool { return s.seen(said, peer.Name).down() })
		if !peer.Phase.Outbound() {
			view.List = append(view.List, driver.ListEntry{
				Name:  peer.Name,
				Voter: healthy || !peer.Phase.Inbound(),
				Down:  down && !healthy,
			})
		}
	}
	view.Hold = cmp.Or(s.staleSentinels(), s.hold())
	view.Spare = new(s.spare())
	view.NoHandOff = !s.handsOff()
	return view
}

// most reports whether a majority of the Sentinels says a thing. Those of joining members are not counted.
func (s survey) most(says func(state) bool) bool {
	voters := slices.DeleteFunc(slices.Clone(s.members), func(peer driver.Peer) bool { return peer.Phase.Inbound() })
	agreeing := slices.DeleteFunc(slices.Clone(s.answers), func(a *answer) bool {
		return a.Phase.Inbound() || !says(a.Value)
	})
	return 2*len(agreeing) > len(voters)
}

// seen is a replica as one Sentinel sees it, or zero. Its earlier addresses may be listed too.
func (s survey) seen(said state, name string) (found instance) {
	for _, replica := range said.replicas {
		if s.name(replica) == name && (found.Name == "" || !found.reachable()) {
			found = replica
		}
	}
	return found
}

func (s survey) report(a *answer) driver.Report {
	if why := s.fault(a); why != "" {
		return driver.Report{Message: why}
	}
	if a == s.leader {
		return driver.Report{Role: v1alpha1.RoleLeader, Healthy: true}
	}
	return driver.Report{
		Role:        v1alpha1.RoleFollower,
		Healthy:     true,
		Unelectable: s.seen(s.leader.Value, a.Name).Priority == 0,
	}
}

// ownWord judges a member by its own server and Sentinel alone.
func (s survey) ownWord(a *answer) driver.Report {
	own := a.Value.server
	switch {
	case own.loading:
		return driver.Report{Message: "it is loading its data"}
	case own.primary && s.name(a.Value.primary) != a.Name:
		return driver.Report{Message: "it claims to be the primary, but its Sentinel names another"}
	case own.primary:
		return driver.Report{Role: v1alpha1.RoleLeader, Healthy: true}
	case !own.linked || own.syncing:
		return driver.Report{Message: "it is not in sync with a primary"}
	}
	return driver.Report{Role: v1alpha1.RoleFollower, Healthy: true}
}

func (s survey) fault(a *answer) string {
	own := a.Value.server
	switch {
	case own.loading:
		return "it is loading its data"
	case s.leader == nil:
		return "most Sentinels do not name a running primary"
	case a == s.leader:
		return ""
	case own.primary:
		return "it claims to be the primary, but the Sentinels name " + s.leader.Name
	case !own.linked || own.syncing || !s.isLeaders(own.follows):
		return "it is not in sync with " + s.leader.Name
	case s.leader.Value.server.offset-own.offset > mostLag:
		return "it is more than 16 MiB behind " + s.leader.Name
	case s.name(a.Value.primary) != s.leader.Name:
		return "its Sentinel names another primary"
	}
	// The primary's Sentinel is the one that would promote it.
	if seen := s.seen(s.leader.Value, a.Name); seen.Name == "" || !seen.reachable() {
		return "the Sentinel of " + s.leader.Name + " is not in touch with it"
	}
	return ""
}

// isLeaders reports whether an address is the leader's own, or the one that its Sentinel has for it.
func (s survey) isLeaders(address string) bool {
	announced := s.leader.Value.primary
	return driver.NameOf(address, s.members) == s.leader.Name ||
		(address == announced.Address && s.name(announced) == s.leader.Name)
}

func (s survey) hold() (why string) {
	for _, a := range s.answers {
		switch {
		case a.Value.primary.failingOver():
			return "a failover is in progress"
		case a.Value.noQuorum && len(s.members) > 1:
			why = cmp.Or(why, "the Sentinel of "+a.Name+" is in touch with too few others to fail over")
		case a.Value.usable < len(s.answers) && len(s.members) > 1:
			// It has a quorum now, and would not once another had stopped.
			why = cmp.Or(why, "the Sentinel of "+a.Name+" is not yet in touch with all the others")
		}
	}
	return why
}
