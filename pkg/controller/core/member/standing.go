package member

import (
	"cmp"
	"fmt"
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// Standing is a member's place in its system, as the driver sees it.
type Standing struct {
	Role v1alpha1.Role
	// Shard is empty if the system has one leader, or if the member's shard is not known.
	Shard string
	// Listed and Voter come from the system's own list, and NonVoter is set if
	// there is a list and it gives the member no vote, or the member is known in another way to have left.
	Listed, Voter, NonVoter bool
	// Answered is set if the running container has given a report, and Unanswered if it was asked and gave none.
	Answered, Unanswered bool
	// Refused is set, in place of both, if the driver was not let in. The member is then judged by its pod.
	Refused bool
	// Volatile is set if the member said, when it last answered, that it keeps its data only in memory.
	Volatile bool
	// Observer is set for a member that is meant to have no vote.
	Observer bool
	// Critical, Unelectable and Order are as in its report.
	Critical    string
	Unelectable bool
	Order       int
	// Demoted is set for a voter that is listed with no vote for now.
	Demoted bool
}

// view is the observation's, unless that has expired.
func (f *Facts) view() driver.View {
	if !f.Set.Spec.Driven() || f.Observation == nil || !f.Observation.Expires.After(f.Now) {
		return driver.View{}
	}
	return f.Observation.View
}

// Peer is a member as a driver addresses it.
func (s *Snapshot) Peer(m *Member) driver.Peer {
	peer := driver.Peer{Ordinal: m.Ordinal, Name: m.Name, Phase: m.Phase}
	peer.Host = fmt.Sprintf("%s.%s.%s.svc.%s",
		m.Name, m.Service, s.Set.Namespace, cmp.Or(s.ClusterDomain, DefaultClusterDomain))
	if s.Running(m) && m.Pod.Status.PodIP != "" {
		container := s.MainContainer(m)
		peer.Run = driver.Run{IP: m.Pod.Status.PodIP, UID: m.Pod.UID, Container: container,
			ContainerID: ContainerStatus(m.Pod, container).ContainerID}
	}
	return peer
}

// DefaultClusterDomain ends the DNS names of most clusters.
const DefaultClusterDomain = "cluster.local"

// Peers lists the members that have not left.
func (s *Snapshot) Peers() []driver.Peer {
	var peers []driver.Peer
	for _, m := range s.Members {
		if m.Phase != phase.Leaving {
			peers = append(peers, s.Peer(m))
		}
	}
	return peers
}

// Voters is the number of votes that a quorum is counted from: what the driver reports and those
// that are to be given back, or else the members that exist or should, and the absent voters.
func (s *Snapshot) Voters() int {
	if s.View.List == nil {
		return len(s.Where(func(m *Member) bool { return !m.NonVoter })) + len(s.AbsentVoters())
	}
	voters := len(slices.DeleteFunc(slices.Clone(s.View.List), func(listed driver.ListEntry) bool {
		return !listed.Voter
	}))
	return voters + len(s.Where(func(m *Member) bool { return m.Demoted }))
}

// DriverRefusal says why the driver is not let in to a member or to the system's list, or returns "".
func (s *Snapshot) DriverRefusal() string {
	for _, m := range s.Members {
		if m.Refused {
			return m.Name + " does not let the driver in: " + s.View.Reports[m.Name].Message
		}
	}
	if s.View.Refusal != "" {
		return "the system does not let the driver read its state: " + s.View.Refusal
	}
	return ""
}

// NonMembers lists the entries in the system's list that are not members of the set.
func (s *Snapshot) NonMembers() []string {
	var names []string
	for _, listed := range s.View.List {
		if !s.Roster.Has(listed.Name) {
			names = append(names, listed.Name)
		}
	}
	return names
}

// WayWithNonMember tells the user what to do about an entry in the system's list that is not a member.
// It may be a working voter, such as an arbiter, and to remove that would weaken the system.
func (s *Snapshot) WayWithNonMember(name string) string {
	remove := "if it is gone for good, take it off the system's list" + s.HowToRemove(name)
	if include := s.Owner.HowToInclude(name); include != "" {
		return "if it runs in this namespace, " + include + "; only " + remove
	}
	return remove
}

// LeaderOf is the member that leads a shard, or with "" the whole system. It is nil if none does.
func (s *Snapshot) LeaderOf(shard string) *Member {
	return s.First(func(m *Member) bool { return m.Leads() && m.Shard == shard })
}

// IgnoredList is the names in a list of the system's that matches no member, or nil.
func (s *Snapshot) IgnoredList() (names []string) {
	if s.listIgnored {
		for _, listed := range s.Observation.List {
			names = append(names, listed.Name)
		}
	}
	return names
}

// LastCall is the outcome of the latest call if it was the given one, or else zero.
func (s *Snapshot) LastCall(verb driver.Verb, about string) driver.Outcome {
	if o := s.Observation; o != nil && o.Last.Verb == verb && o.Last.About.Name == about {
		return o.Last
	}
	return driver.Outcome{}
}

// Via is the voter through which to change another's membership: the leader if possible.
// It is nil if there is no quorum to ask.
func (s *Snapshot) Via(about *Member) *Member {
	able := s.Where(func(m *Member) bool { return m != about && m.Voter && m.Healthy() })
	return cmp.Or(First(able, (*Member).Leads), First(able, (*Member).Healthy))
}

// FollowUpVia is the member through which a driver prepares or follows up an act: the leader if
// it is healthy, or else another that is, or else one whose server works. It is nil if there is none.
func (s *Snapshot) FollowUpVia() *Member {
	able := s.Where((*Member).Healthy)
	if len(able) == 0 {
		able = s.Where(func(m *Member) bool { return m.ServerReady && m.Answered })
	}
	if len(able) == 0 {
		return nil
	}
	return cmp.Or(First(able, (*Member).Leads), First(able, func(m *Member) bool { return !m.Refused }), able[0])
}

// Leads reports whether the member is the leader of its system, or of its shard.
func (m *Member) Leads() bool { return m.Role == v1alpha1.RoleLeader }

// OffList reports whether the member is known to be off its system's list.
func (m *Member) OffList() bool { return m.NonVoter && !m.Listed }

// Expendable reports whether taking the member's pod away costs the set nothing.
func (m *Member) Expendable() bool { return m.Down() || (m.NonVoter && !m.Observer && m.Unhealthy()) }

// ignoreForeignList drops a list that names no member. That is a mistake in the
// driver, and acting on it would take every member for one that has left.
func (s *Snapshot) ignoreForeignList() {
	names := func(listed driver.ListEntry) bool { return s.Roster.Has(listed.Name) }
	if s.View.List != nil && len(s.Roster.Members) > 0 && !slices.ContainsFunc(s.View.List, names) {
		s.View.List = nil
		s.listIgnored = true
	}
}

// Asked lists the members that a set's driver is given. One that has left is among
// them while it runs if only its stop completes that, since until then it may still lead.
func (s *Snapshot) Asked() []driver.Peer {
	peers := s.Peers()
	if s.Set.Spec.Membership.Driver().AsksLeavers {
		for _, m := range s.Where(func(m *Member) bool { return m.Phase == phase.Leaving && s.Running(m) }) {
			peers = append(peers, s.Peer(m))
		}
	}
	return peers
}
