package simulation

import (
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// driverFaults are what is wrong with a set's driver.
type driverFaults struct {
	// blind is set while it reaches nobody, and muted is the one member that it cannot reach.
	blind bool
	muted string
	// refusedDriver is set while no member accepts its password.
	refusedDriver bool
	// lie changes what it has seen, or is nil.
	lie func(*driver.View)
}

func (f *driverFaults) none() bool {
	return !f.blind && f.muted == "" && !f.refusedDriver && f.lie == nil
}

var lies = []func(*driver.View){
	// It names the members by host.
	func(view *driver.View) {
		for i := range view.List {
			view.List[i].Name += ".peers"
		}
	},
	// It lists only one.
	func(view *driver.View) { view.List = view.List[:min(1, len(view.List))] },
	// It takes all but one for down.
	func(view *driver.View) {
		for i := 1; i < len(view.List); i++ {
			view.List[i].Down = true
			view.Reports[view.List[i].Name] = driver.Report{}
		}
	},
	// It gives nobody a vote.
	func(view *driver.View) {
		for i := range view.List {
			view.List[i].Voter = false
		}
	},
	// It finds nobody healthy.
	func(view *driver.View) {
		for name := range view.Reports {
			view.List = nil
			view.Reports[name] = driver.Report{}
		}
	},
}

// look is what the driver sees, and whether it has that wrong.
func (s *workload) look(peers []driver.Peer) (driver.View, bool) {
	view := driver.View{Reports: map[string]driver.Report{}}
	listed := false
	if s.hasSteps {
		view.Verbs = allSteps
	}
	for _, peer := range peers {
		if peer.IP != "" {
			report := s.reportOf(peer)
			view.Reports[peer.Name] = report
			listed = listed || (report.Healthy && report.Role != v1alpha1.RoleLearner)
		}
	}
	s.lockedOut = s.lockedOut || s.refusedDriver
	if !listed {
		return view, false
	}
	s.seenWorking = true
	view.Hold = s.hold
	if s.listless {
		return view, false
	}
	for _, listed := range s.peers {
		p := s.processOf(listed.name)
		view.List = append(view.List,
			driver.ListEntry{Name: listed.name, Voter: listed.voter && p.stage != voteless, Down: p.stage < warm && !p.sealed})
	}
	if s.singleCopy {
		view.Spare = new(0)
	}
	if s.lie != nil {
		s.misled = true
		s.confused = true
		s.note("the driver answers wrongly")
		s.lie(&view)
	}
	return view, s.lie != nil
}

func refusedIn(view *driver.Observation) bool {
	for _, report := range view.Reports {
		if report.Refused {
			return true
		}
	}
	return false
}

func (s *workload) reportOf(peer driver.Peer) driver.Report {
	listed := s.peerOf(peer.Name)
	p := s.processOf(peer.Name)
	listens := (p.stage >= warm || (p.stage == started && p.sealed)) && s.pods.items[peer.Name].UID == peer.UID
	switch {
	case s.blind || s.muted == peer.Name || !listens || (listed == nil && s.keepsList()):
		return driver.Report{Silent: true, Message: "no answer"}
	case s.refusedDriver:
		return driver.Report{Silent: true, Refused: true, Message: "the password is refused"}
	}
	report := driver.Report{Role: v1alpha1.RoleFollower, Healthy: p.stage >= voteless && s.hasQuorum()}
	if s.critical == peer.Name {
		report.Critical = "it has the only copy"
	}
	if !s.mayLead(peer.Name) {
		report.Role = v1alpha1.RoleLearner
	} else if report.Healthy && p.stage == caughtUp && s.leader == peer.Name {
		report.Role = v1alpha1.RoleLeader
	}
	return report
}

// outsiderListing is the entry of the voter from outside in the last list that the controller was given.
func (s *workload) outsiderListing() driver.ListEntry {
	if o := s.probe.given; o != nil {
		if i := slices.IndexFunc(o.List, func(listed driver.ListEntry) bool { return listed.Name == outsider }); i >= 0 {
			return o.List[i]
		}
	}
	return driver.ListEntry{}
}
