package given

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// System is a driver for a quorum system that exists only in memory. Its
// founders are the members of the first observation that has any.
type System struct {
	mu sync.Mutex
	// votes holds the listed members, and whether each votes.
	votes   map[string]bool
	running map[string]bool
	leader  string
	terms   int
	hold    string
	// cutOff makes every member silent.
	cutOff bool
}

// Drivers makes the system every set's driver.
func (s *System) Drivers(context.Context, string, *v1alpha1.MembershipSpec) (driver.Driver, string, error) {
	return s, "", nil
}

// Hold sets the system's objection to disruptions.
func (s *System) Hold(why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hold = why
}

// CutOff keeps the driver from reaching any member, or lets it again.
func (s *System) CutOff(cut bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cutOff = cut
}

// Listed is the system's own list of members.
func (s *System) Listed() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.votes))
}

// Terms counts the leaders that the system has had.
func (s *System) Terms() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.terms
}

// electorate lists the voters that are running, if they are a majority.
func (s *System) electorate() []string {
	voters := slices.DeleteFunc(slices.Sorted(maps.Keys(s.votes)), func(name string) bool { return !s.votes[name] })
	up := slices.DeleteFunc(slices.Clone(voters), func(name string) bool { return !s.running[name] })
	if 2*len(up) <= len(voters) {
		return nil
	}
	return up
}

// Observe implements [driver.Driver].
func (s *System) Observe(_ context.Context, members []driver.Peer) driver.View {
	s.mu.Lock()
	defer s.mu.Unlock()
	founding := len(s.votes) == 0
	s.running = map[string]bool{}
	if founding {
		s.votes = map[string]bool{}
	}
	for _, peer := range members {
		s.running[peer.Name] = peer.IP != ""
		if founding {
			s.votes[peer.Name] = true
		}
	}
	up := s.electorate()
	if len(up) > 0 && !slices.Contains(up, s.leader) {
		s.leader = up[len(up)-1]
		s.terms++
	}
	view := driver.View{Reports: map[string]driver.Report{}}
	for name, running := range s.running {
		if running {
			view.Reports[name] = s.report(name, up != nil)
		}
	}
	if up != nil && !s.cutOff {
		view.Hold = s.hold
		for _, name := range slices.Sorted(maps.Keys(s.votes)) {
			view.List = append(view.List, driver.ListEntry{Name: name, Voter: s.votes[name]})
		}
	}
	return view
}

func (s *System) report(name string, quorate bool) driver.Report {
	votes, listed := s.votes[name]
	switch {
	case s.cutOff:
		return driver.Silent(errors.New("connection refused"))
	case !quorate || !listed:
		return driver.Report{Message: "it has no leader"}
	case !votes:
		return driver.Report{Role: v1alpha1.RoleLearner, Healthy: true}
	case name == s.leader:
		return driver.Report{Role: v1alpha1.RoleLeader, Healthy: true}
	}
	return driver.Report{Role: v1alpha1.RoleFollower, Healthy: true}
}

func (s *System) change(do func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cutOff || s.electorate() == nil {
		return errors.New("no quorum")
	}
	do()
	return nil
}

// Do implements [driver.Driver].
func (s *System) Do(_ context.Context, call driver.Call, _ []driver.Peer) error {
	name := call.About.Name
	switch call.Verb {
	case driver.Join:
		return s.change(func() {
			votes, listed := s.votes[name]
			s.votes[name] = votes || (listed && s.running[name])
		})
	case driver.Leave:
		return s.change(func() { delete(s.votes, name) })
	case driver.HandOff:
		return s.change(func() {
			if s.leader != name {
				s.leader = name
				s.terms++
			}
		})
	default:
		return nil
	}
}
