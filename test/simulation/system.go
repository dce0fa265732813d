package simulation

import (
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

// system is a replicated store in the manner of etcd, and what really becomes of its data and its quorum.
type system struct {
	// peers is empty unless the system keeps a list.
	peers  []*peer
	leader string
	// data has, by volume, the id of the peer whose data is on it.
	data   map[string]int
	lastID int
	// disks says where each member's data is.
	disks map[string]string
	// barred has the members that a user has taken off the list, and that may not join again yet.
	barred map[string]bool
	hold   string
	// critical is the member that the system says it cannot spare, and singleCopy is set while it can spare none.
	critical   string
	singleCopy bool
	// sidecarsFail is set while no member's sidecar passes its probe, whatever its pod.
	sidecarsFail bool
	exposed      map[string]exposure
	// cause is the act that the present move consists of, if that is Quorate's or an eviction.
	cause string
	// causeJudged is set if that is an eviction which the gate admitted.
	causeJudged bool
	// luck is set if that act rests on an exemption that the second judge accepts too.
	luck      Exemption
	foundedAt time.Time
	losses    []*loss
	// outage is the loss of the quorum that has yet to end, or nil.
	outage *loss
	driverFaults
	steps
}

func newSystem() system {
	return system{
		data: map[string]int{}, disks: map[string]string{}, barred: map[string]bool{}, exposed: map[string]exposure{},
		steps: steps{changed: map[driver.Verb]string{}},
	}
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
	if !s.keepsList() || s.joinsItself {
		return !s.barred[pod.Name]
	}
	listed := s.peerOf(pod.Name)
	if s.storage != inClaim && listed != nil {
		return true // The system, or else its user, has a way to take back a member that returns empty.
	}
	if id := s.data[s.diskOf(pod)]; id != 0 && s.storage == inClaim {
		return listed != nil && listed.id == id
	}
	// A founder that finds its peers running does not start unless they expect it.
	return (s.founds(pod) && (s.lastID == 0 || (s.managed() && !s.damaged && !s.left(pod.Name)))) ||
		(listed != nil && !listed.started)
}

func (s *workload) enrol(pod *corev1.Pod) {
	volume := s.diskOf(pod)
	if !s.keepsList() || s.joinsItself || (s.data[volume] != 0 && s.storage == inClaim) {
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
	if listed := s.peerOf(pod.Name); listed != nil && (!listed.started || s.storage != inClaim) {
		listed.started = true
		s.data[volume] = listed.id
	} else {
		s.violate(Resumes, "%s founds a second cluster beside %v", pod.Name, s.voters())
	}
}

// canWork reports whether a server that has started would get further.
func (s *workload) canWork(pod *corev1.Pod, p *process) bool {
	joined := !s.joinsItself || s.peerOf(pod.Name) != nil || s.lastID == 0 || s.hasQuorum()
	return joined && !s.barred[pod.Name] && !p.sealed && sickness(pod.Labels, &pod.Spec) == ""
}

// warmUp has a server begin to work, and to keep data.
func (s *workload) warmUp(pod *corev1.Pod, p *process) {
	p.stage = warm
	p.unreported = true
	s.disks[pod.Name] = s.diskOf(pod)
	s.recovered(pod.Name)
	if s.joinsItself && s.peerOf(pod.Name) == nil {
		s.note("joins by itself", pod.Name)
		s.addPeer(pod.Name, true)
		s.peerOf(pod.Name).started = true
		delete(s.removing, pod.Name)
	}
}

// hasQuorum reports whether a majority of the voters is up. A system with no vote needs only one member.
func (s *workload) hasQuorum() bool {
	if !s.keepsList() {
		return true
	}
	voters, up := 0, 0
	for _, p := range s.peers {
		if p.voter {
			voters++
			if s.processOf(p.name).stage >= warm {
				up++
			}
		}
	}
	return 2*up > voters || (!s.votes && up > 0)
}

func (s *workload) mayLead(member string) bool {
	listed := s.peerOf(member)
	return !s.keepsList() || (listed != nil && listed.voter)
}

// raft lets members catch up, and elects a leader.
func (s *workload) raft() []move {
	if s.tidy {
		if leaver := s.removable(); leaver != "" {
			return []move{func() { s.removeByHand(leaver) }}
		}
	}
	if !s.driven() || !s.hasQuorum() {
		return nil
	}
	var moves []move
	leaderless := s.processOf(s.leader).stage < caughtUp || !s.mayLead(s.leader)
	for _, pod := range s.pods.all {
		p, name := s.processes[pod.UID], pod.Name
		switch {
		case p == nil || (p.stage != warm && !leaderless):
		case s.ownerOf(name) != s || (s.keepsList() && s.peerOf(name) == nil):
		case p.stage == warm && s.demotes && s.mayLead(name) && !leaderless:
			moves = append(moves, func() { p.stage = voteless; s.note("back with no vote", name) })
		case p.stage == warm:
			moves = append(moves, func() { p.stage = caughtUp; s.note("caught up", name) })
		case p.stage == caughtUp && s.mayLead(name):
			moves = append(moves, func() { s.leader = name })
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
func (s *workload) carryOut(call driver.Call, seen int) error {
	about := s.peerOf(call.About.Name)
	via := s.pods.items[call.Via.Name]
	if s.blind || s.refusedDriver || !s.hasQuorum() || via == nil || via.UID != call.Via.UID ||
		s.processOf(via.Name).stage < caughtUp {
		return errors.New("no answer")
	}
	able := (about != nil || !s.keepsList()) && s.processOf(call.About.Name).stage == caughtUp
	switch {
	case s.step(call):
	case call.Verb == driver.Leave && about != nil:
		s.checkLeft(about, seen)
		s.removePeer(about.name)
		s.processOf(about.name).halt()
		if s.removesOnly {
			s.barred[about.name] = true
		}
	case call.Verb == driver.Leave:
	case call.Verb == driver.Join && about == nil:
		s.addPeer(call.About.Name, false)
		delete(s.removing, call.About.Name)
		if !s.calm && s.chance(20) {
			s.askReplacement() // A join is too brief to meet one by chance.
		}
	case !able:
		return errors.New("it has not caught up")
	case call.Verb == driver.Join:
		about.voter = true
	case s.mayLead(call.About.Name):
		s.leader = call.About.Name
	}
	s.note(string(call.Verb), call.About.Name)
	return nil
}
