// Package member reads the facts of a set or a guard as a list of members, each with its health.
package member

import (
	"cmp"
	"slices"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// Snapshot is the facts, read as a list of members. Its set has defaults applied.
type Snapshot struct {
	Facts
	// Roster is a copy of the stored one, with the members that the facts add.
	Roster *roster.Roster
	// Members are in the order of their groups, and within each of their ordinals.
	Members []*Member
	// View is empty unless there is an observation that still counts.
	View driver.View
	// listIgnored is set if the system's list has been left out of View.
	listIgnored bool
}

// Take reads the members out of the facts.
func Take(facts Facts) *Snapshot {
	s := &Snapshot{Facts: facts}
	s.Set = profiles.Defaulted(facts.Set)
	s.View = s.view()
	s.Roster = cmp.Or(facts.StoredRoster, roster.Begun(facts.Set.Spec.FirstOrdinal())).Clone()
	for name, node := range facts.Hosts {
		s.Roster.SetHost(name, node)
	}
	s.Owner.Enlist(s)
	s.ignoreForeignList()
	for name := range s.Roster.Members {
		s.Members = append(s.Members, s.Describe(name, s.Roster.Entry(name)))
	}
	slices.SortFunc(s.Members, Compare)
	return s
}

// Clone is a snapshot whose members and roster can be changed with no effect on this one.
func (s *Snapshot) Clone() *Snapshot {
	clone := *s
	clone.Roster = s.Roster.Clone()
	clone.Members = make([]*Member, len(s.Members))
	for i, m := range s.Members {
		clone.Members[i] = new(*m)
	}
	return &clone
}

// Describe gathers what is known of a member, which need not be in the roster.
func (s *Snapshot) Describe(name string, entry roster.Entry) *Member {
	m := &Member{
		Name: name, Domain: entry.Domain, Revision: entry.Revision, Phase: entry.Phase,
		Marked: entry.Marked, ReplaceAsked: entry.ReplaceAsked,
		Pod: s.Pods[name], Claims: s.Claims[name],
	}
	m.Group, m.Ordinal, _ = v1alpha1.SplitOrdinal(name)
	m.groupRank = slices.Index(s.Roster.StatefulSets, m.Group)
	if m.Pod != nil {
		m.Node = s.Nodes[m.Pod.Spec.NodeName]
	}
	if m.Live() {
		m.InPlace = InPlaceOf(m.Pod)
		m.Granted = entry.Grant.Pod == m.Pod.UID && entry.Grant.Lapses().After(s.Now)
	}
	s.Owner.Describe(s, m)
	for _, claim := range m.Claims {
		if volume := s.Volumes[claim.Spec.VolumeName]; volume != nil {
			m.Volumes = append(m.Volumes, volume)
		}
	}
	m.Condition = s.assess(m)
	m.Available = m.Healthy()
	m.OnlyServerReady = m.ServerReady
	if !s.Set.Spec.Driven() {
		return m
	}
	seen := s.sight(m, entry)
	if s.Running(m) && !m.Finished() {
		m.Condition = s.consult(m, seen, m.Condition)
	}
	return m
}

// Admit adds a member.
func (s *Snapshot) Admit(name string, domain, revision string, in phase.Phase) *Member {
	unplaced := s.Pods[name] == nil && len(s.Claims[name]) == 0
	s.Roster.Admit(name, roster.Entry{Domain: domain, Revision: revision, Phase: in, Unplaced: unplaced})
	m := s.Describe(name, s.Roster.Entry(name))
	s.Members = append(s.Members, m)
	slices.SortFunc(s.Members, Compare)
	return m
}

// Drop forgets a member that has left.
func (s *Snapshot) Drop(m *Member, departure roster.Departure) {
	s.Members = s.Where(func(other *Member) bool { return other != m })
	s.Roster.Forget(m.Name, departure)
}

// Member finds a member by its name, or returns nil.
func (s *Snapshot) Member(name string) *Member {
	return s.First(func(m *Member) bool { return m.Name == name })
}

// First is the first member for which is holds, or nil.
func (s *Snapshot) First(is func(*Member) bool) *Member { return First(s.Members, is) }

// Any reports whether there is such a member.
func (s *Snapshot) Any(is func(*Member) bool) bool { return slices.ContainsFunc(s.Members, is) }

// Where lists the members for which keep holds.
func (s *Snapshot) Where(keep func(*Member) bool) []*Member { return Where(s.Members, keep) }

// AllHealthy reports whether every member is known to be serving.
func (s *Snapshot) AllHealthy() bool { return !s.Any((*Member).Unhealthy) }

// CreatedAfter is the member whose pod has to be available before one that has no pod gets one, or nil.
func (s *Snapshot) CreatedAfter(m *Member) *Member {
	if !m.Ordered || m.Pod != nil {
		return nil
	}
	return s.First(func(below *Member) bool { return below.Below(m) && below.Phase == phase.Full && !below.Available })
}

// Obstructing is the lowest member above which no pod is created until it has a new one, or nil.
func (s *Snapshot) Obstructing() *Member {
	return s.First(func(m *Member) bool { return m.Obstructs })
}

// Deadline is how long the set may wait for anything.
func (s *Snapshot) Deadline() time.Duration {
	return time.Duration(s.Set.Spec.Rotation.ProgressDeadlineSeconds) * time.Second
}

// Overdue reports whether a member has been unhealthy for longer than the deadline.
func (s *Snapshot) Overdue(m *Member) bool {
	return m.Unhealthy() && !m.Since.IsZero() && !m.Since.Add(s.Deadline()).After(s.Now)
}

// Earliest is the first of the times that is after now, or zero.
func Earliest(now time.Time, times ...time.Time) (first time.Time) {
	for _, t := range times {
		if t.After(now) && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
