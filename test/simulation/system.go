package simulation

import (
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/controller/member"
)

// system is a replicated store in the manner of etcd. Only a set with a driver has one.
type system struct {
	peers  []*peer
	leader string
	// data has, by volume, the id of the peer whose data is on it.
	data   map[string]int
	lastID int
	// demotes is set if a member that restarts is listed with no vote for a while, as in Consul.
	demotes bool
	hold    string
	// critical is the member that the system says it cannot spare.
	critical string
	driverFaults
	steps
}

// peer is an entry in the system's own list.
type peer struct {
	name           string
	id             int
	voter, started bool
}

// outsider is a voter that is no member of the set, and is never up.
const outsider = "elsewhere"

func (s *workload) peerOf(member string) *peer {
	if i := slices.IndexFunc(s.peers, func(p *peer) bool { return p.name == member }); i >= 0 {
		return s.peers[i]
	}
	return nil
}

func (s *workload) addPeer(member string, voter bool) {
	s.lastID++
	s.peers = append(s.peers, &peer{name: member, id: s.lastID, voter: voter})
}

func (s *workload) removePeer(member string) {
	s.peers = slices.DeleteFunc(s.peers, func(p *peer) bool { return p.name == member })
}

func (s *workload) founds(pod *corev1.Pod) bool {
	return variable(&pod.Spec, "QUORATE_BOOTSTRAP") == "found" || slices.Contains(s.founders(), pod.Name)
}

// admits reports whether a pod's process would get past its start.
func (s *workload) admits(pod *corev1.Pod) bool {
	if !s.driven() {
		return true
	}
	listed := s.peerOf(pod.Name)
	if id := s.data[s.claimOf(pod.Name).Spec.VolumeName]; id != 0 {
		return listed != nil && listed.id == id
	}
	// A founder that finds its peers running does not start unless they expect it.
	return (s.founds(pod) && (s.lastID == 0 || (s.managed() && !s.damaged && !s.left(pod.Name)))) || (listed != nil && !listed.started)
}

func (s *workload) enrol(pod *corev1.Pod) {
	volume := s.claimOf(pod.Name).Spec.VolumeName
	if !s.driven() || s.data[volume] != 0 {
		return
	}
	if s.lastID == 0 {
		hosts := s.founders()
		if !s.guarded() {
			hosts = strings.Split(variable(&pod.Spec, "QUORATE_PEERS"), ",")
		}
		for _, host := range hosts {
			founder, _, _ := strings.Cut(host, ".")
			s.addPeer(founder, true)
		}
	}
	if listed := s.peerOf(pod.Name); listed != nil && !listed.started {
		listed.started, s.data[volume] = true, listed.id
	} else {
		s.violate(Resumes, "%s founds a second cluster", pod.Name)
	}
}

func (s *workload) hasQuorum() bool {
	voters, up := 0, 0
	for _, p := range s.peers {
		if p.voter {
			if voters++; s.processOf(p.name).stage >= warm {
				up++
			}
		}
	}
	return 2*up > voters
}

// raft lets members catch up, and elects a leader.
func (s *workload) raft() []move {
	if !s.hasQuorum() {
		return nil
	}
	var moves []move
	leaderless := s.processOf(s.leader).stage < caughtUp || s.peerOf(s.leader) == nil
	for _, listed := range s.peers {
		switch p := s.processOf(listed.name); {
		case p.stage == warm && s.demotes && listed.voter && !leaderless:
			moves = append(moves, func() { p.stage = voteless; s.note("back with no vote", listed.name) })
		case p.stage == warm:
			moves = append(moves, func() { p.stage = caughtUp; s.note("caught up", listed.name) })
		case p.stage == caughtUp && listed.voter && leaderless:
			moves = append(moves, func() { s.leader = listed.name })
		}
	}
	return moves
}

// promotions give votes back.
func (s *workload) promotions() []move {
	var moves []move
	for _, listed := range s.peers {
		if p := s.processOf(listed.name); p.stage == voteless {
			moves = append(moves, func() { p.stage = caughtUp; s.note("caught up", listed.name) })
		}
	}
	return moves
}

// carryOut is a driver's call arriving. The controller had seen the pods up to a version.
func (s *workload) carryOut(call member.Call, seen int) error {
	about, via := s.peerOf(call.About.Name), s.pods.items[call.Via.Name]
	if s.blind || !s.hasQuorum() || via == nil || via.UID != call.Via.UID || s.processOf(via.Name).stage < caughtUp {
		return errors.New("no answer")
	}
	able := about != nil && s.processOf(about.name).stage == caughtUp
	switch {
	case s.step(call):
	case call.Verb == member.Leave && about != nil:
		s.checkLeft(about, seen)
		s.removePeer(about.name)
		s.processOf(about.name).halt()
	case call.Verb == member.Leave:
	case call.Verb == member.Join && about == nil:
		s.addPeer(call.About.Name, false)
		if !s.calm && s.chance(20) {
			s.askReplacement() // A join is too brief to meet one by chance.
		}
	case !able:
		return errors.New("it has not caught up")
	case call.Verb == member.Join:
		about.voter = true
	case about.voter:
		s.leader = about.name
	}
	s.note(string(call.Verb), call.About.Name)
	return nil
}
