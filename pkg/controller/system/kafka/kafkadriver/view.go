package kafkadriver

import (
	"cmp"
	"fmt"
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// downAfter is how many milliseconds a voter has to be silent for, to count as down.
const downAfter = 30_000

// noActiveController holds the brokers that run.
// Unlike the members of most systems, they go on serving without a quorum.
const noActiveController = "no active controller answers, so no broker could take over the partitions that another leads"

// isBroker reports whether a member has answered on the brokers' listener.
func isBroker(a *answer) bool { return a.Err == nil }

// survey is all that an observation has gathered.
type survey struct {
	members []driver.Peer
	answers []*answer
	// quorum has no voters if nobody gave it.
	quorum quorum
	// source is the broker that was asked for the partitions, or nil. Unread is why it did not give them.
	source      *answer
	replication replication
	unread      error
}

func (s survey) view() driver.View {
	view := driver.View{Reports: map[string]driver.Report{}, Traits: driver.Traits{NoHandOff: true}}
	names := s.names()
	for _, a := range s.answers {
		view.Reports[a.Name] = s.report(a, names)
	}
	if driver.IsRefusal(s.unread) {
		view.Refusal = s.source.Name + ": " + s.unread.Error()
		return view
	}
	if s.quorum.Voters == nil {
		if slices.ContainsFunc(s.answers, isBroker) {
			view.Hold = noActiveController
		}
		return view
	}
	view.List = s.list(names)
	view.Hold = s.hold()
	view.Spare = new(0)
	if s.replication.sparesOne || s.onlyControllers() {
		view.Spare = new(1)
	}
	return view
}

// names has, for each node ID, the member or else the host. A broker's own word comes before any address.
func (s survey) names() map[int32]string {
	names := map[int32]string{}
	byHost := func(id int32, host string) {
		if host != "" && !isMember(names[id], s.members) {
			names[id] = driver.NameOf(host, s.members)
		}
	}
	for _, a := range s.answers {
		if id := a.Value.node.ID; id != nil && s.inCluster(a) {
			names[*id] = a.Name
		}
	}
	for _, voter := range s.quorum.Voters {
		byHost(voter.ID, voter.Host)
		byHost(voter.ID, s.told().node.Voters[voter.ID])
	}
	for _, b := range s.told().metadata.Brokers {
		byHost(b.ID, b.Host)
	}
	return names
}

// told is what the source has said, or zero.
func (s survey) told() state {
	if s.source == nil {
		return state{}
	}
	return s.source.Value
}

func (s survey) inCluster(a *answer) bool {
	return s.source == nil || a.Value.metadata.Cluster == s.told().metadata.Cluster
}

func (s survey) unfenced(id int32) bool {
	return slices.ContainsFunc(s.told().metadata.Brokers, func(b broker) bool { return b.ID == id })
}

// idOf finds the node that has a member's name. A voter comes first.
func (s survey) idOf(a *answer, names map[int32]string) (id int32, known bool) {
	if own := a.Value.node.ID; own != nil {
		return *own, s.inCluster(a)
	}
	for _, voter := range s.quorum.Voters {
		if names[voter.ID] == a.Name {
			return voter.ID, true
		}
	}
	for _, b := range s.told().metadata.Brokers {
		if names[b.ID] == a.Name {
			return b.ID, true
		}
	}
	return 0, false
}

func (s survey) report(a *answer, names map[int32]string) (report driver.Report) {
	id, known := s.idOf(a, names)
	votes := known && s.quorum.votes(id)
	// A broker that is fenced and has no replica is as good as none.
	noBroker := s.source != nil && s.unread == nil && !s.unfenced(id) && s.replication.replicas[id] == 0
	onlyController := votes && a.Value.controllerListens && (noBroker || a.Value.node.OnlyController)
	if a.Err != nil && !onlyController {
		report = driver.Silent(a.Err)
		if a.Value.controllerListens && driver.IsRefusal(s.unread) {
			// Only the partitions would show that it is no broker.
			report = driver.Silent(s.unread)
		}
	} else {
		report.Message = s.fault(a, id)
		report.Healthy = report.Message == ""
		report.Role = v1alpha1.RoleFollower
		if votes && id == s.quorum.Leader {
			report.Role = v1alpha1.RoleLeader
		}
	}
	if votes {
		report.Order = 1
	}
	if known {
		report.Critical = s.critical(a.Peer, id)
	}
	return report
}

func (s survey) fault(a *answer, id int32) string {
	switch {
	case a.Value.fault != nil:
		return a.Value.fault.Error()
	case isBroker(a) && !s.inCluster(a):
		return "it is in another cluster than " + s.source.Name
	case isBroker(a) && a.Value.quorum.Epoch < s.quorum.Epoch:
		return "it follows an earlier active controller"
	case !s.quorum.caughtUp(id, s.told().node.fetchTimeout()):
		return "it has not caught up with the metadata log"
	case isBroker(a) && !s.unfenced(id):
		return errFenced.Error()
	case s.replication.behind[id] > 0:
		return "it is out of sync for " + partitions(s.replication.behind[id])
	}
	return ""
}

func (s survey) critical(peer driver.Peer, id int32) string {
	needed, replicas := s.replication.needed[id], s.replication.replicas[id]
	switch {
	case needed > 0:
		return partitions(needed) + " would have fewer replicas in sync than min.insync.replicas"
	case peer.Phase.Outbound() && replicas > 0:
		// Kafka never makes up for a replica by itself.
		return "it has replicas of " + partitions(replicas) + "; move them with kafka-reassign-partitions.sh"
	}
	return ""
}

// list has the voters, and every other member as an observer.
// A broker that is down is on no list of Kafka's, and is still needed.
// Where no member votes, the controllers are somebody else's to protect, and each broker counts in their place.
func (s survey) list(names map[int32]string) (list []driver.ListEntry) {
	for _, voter := range s.quorum.Voters {
		silent := voter.Fetched >= 0 && s.quorum.now()-voter.Fetched > downAfter
		name := cmp.Or(names[voter.ID], fmt.Sprint("node ", voter.ID))
		down := silent && s.source != nil && !s.unfenced(voter.ID)
		list = append(list, driver.ListEntry{Name: name, Voter: true, Down: down})
	}
	onlyBrokers := !slices.ContainsFunc(list, func(entry driver.ListEntry) bool { return isMember(entry.Name, s.members) })
	if onlyBrokers {
		list = []driver.ListEntry{}
	}
	for _, peer := range s.members {
		listed := slices.ContainsFunc(list, func(entry driver.ListEntry) bool { return entry.Name == peer.Name })
		if !listed && !s.emptied(peer, names) {
			list = append(list, driver.ListEntry{Name: peer.Name, Voter: onlyBrokers, Observer: !onlyBrokers})
		}
	}
	slices.SortFunc(list, func(a, b driver.ListEntry) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

// emptied reports whether a member is on its way out, and is known to have no replica.
func (s survey) emptied(peer driver.Peer, names map[int32]string) bool {
	if !peer.Phase.Outbound() || s.hold() != "" {
		return false
	}
	// A broker that has replicas, and that no name fits, may be this one.
	for id := range s.replication.replicas {
		if name, named := names[id]; !named || name == peer.Name {
			return false
		}
	}
	return true
}

// onlyControllers reports whether every member that runs has said that it is no broker.
func (s survey) onlyControllers() bool {
	return !slices.ContainsFunc(s.answers, func(a *answer) bool { return !a.Value.node.OnlyController })
}

func (s survey) hold() string {
	switch {
	case s.onlyControllers():
		return ""
	case s.source == nil:
		return "no broker tells which replicas are in sync"
	case s.unread != nil:
		return s.source.Name + " does not tell which replicas are in sync: " + s.unread.Error()
	case s.replication.unknown > 0:
		return fmt.Sprintf("%s does not give the partitions or the min.insync.replicas of %d topics",
			s.source.Name, s.replication.unknown)
	}
	return ""
}
