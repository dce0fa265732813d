package kafkadriver

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"quorate.dev/quorate/pkg/controller/system/wire"
)

// quorum is what the active controller says of those that copy the metadata log.
type quorum struct {
	Leader int32     `json:"leader"`
	Epoch  int32     `json:"epoch"`
	Voters []replica `json:"voters"`
	// Observers are the brokers that do not vote.
	Observers []replica `json:"observers,omitempty"`
}

// replica has its times in milliseconds, on the active controller's clock.
// They are -1 until it has fetched from that one.
type replica struct {
	ID int32 `json:"id"`
	// Host is given only for voters, and only from Kafka 3.9 on.
	Host     string `json:"host,omitempty"`
	Fetched  int64  `json:"fetched"`
	CaughtUp int64  `json:"caughtUp"`
}

// votes reports whether a node is a voter.
func (q quorum) votes(id int32) bool {
	return slices.ContainsFunc(q.Voters, func(r replica) bool { return r.ID == id })
}

// replicaOf finds a node. One that has had several disks is there once for each, and the latest counts.
func (q quorum) replicaOf(id int32) replica {
	found := replica{ID: id, Fetched: -1, CaughtUp: -1}
	among := q.Observers
	if q.votes(id) {
		among = q.Voters
	}
	for _, r := range among {
		if r.ID == id && r.Fetched >= found.Fetched {
			found = r
		}
	}
	return found
}

// now is when the reply was made, since the leader is always caught up.
func (q quorum) now() int64 { return q.replicaOf(q.Leader).CaughtUp }

// caughtUp reports whether a node has had the whole log within so many milliseconds.
func (q quorum) caughtUp(id int32, within int64) bool {
	at := q.replicaOf(id).CaughtUp
	return at >= 0 && q.now()-at <= within
}

// quorum asks a broker, which passes the request on to the active controller.
func (s *session) quorum() (quorum, error) { return s.askQuorum("quorum") }

// ownQuorum asks a controller. Only the active one answers.
func (s *session) ownQuorum() (quorum, error) { return s.askQuorum("own-quorum") }

func (s *session) askQuorum(request string) (quorum, error) {
	q, err := wire.Value(s.ctx, s.peer, request, s.describeQuorum)
	if err == nil && (!q.votes(q.Leader) || q.now() < 0) {
		err = errors.New("its quorum has no leader")
	}
	return q, err
}

func (s *session) describeQuorum() (q quorum, err error) {
	if err := s.open(); err != nil {
		return q, err
	}
	request := &kmsg.DescribeQuorumRequest{Topics: []kmsg.DescribeQuorumRequestTopic{
		{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{Partition: 0}}},
	}}
	// Version 1 brought the times, and version 2 the voters' addresses.
	request.Version = min(s.newest[request.Key()], 2)
	if request.Version < 1 {
		return q, errors.New("it does not describe a quorum; the driver needs KRaft, and Kafka 3.3 or later")
	}
	response, err := decoded[*kmsg.DescribeQuorumResponse](s, request)
	switch {
	case err != nil:
		return q, err
	case response.ErrorCode != 0:
		return q, errorOf(response.ErrorCode)
	case len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1:
		return q, errNotKafka
	}
	hosts := map[int32]string{}
	for _, node := range response.Nodes {
		if len(node.Listeners) > 0 {
			hosts[node.NodeID] = node.Listeners[0].Host
		}
	}
	replicas := func(states []kmsg.DescribeQuorumResponseTopicPartitionReplicaState) (all []replica) {
		for _, r := range states {
			all = append(all, replica{
				ID:       r.ReplicaID,
				Host:     hosts[r.ReplicaID],
				Fetched:  r.LastFetchTimestamp,
				CaughtUp: r.LastCaughtUpTimestamp,
			})
		}
		return all
	}
	log := response.Topics[0].Partitions[0]
	q = quorum{
		Leader:    log.LeaderID,
		Epoch:     log.LeaderEpoch,
		Voters:    replicas(log.CurrentVoters),
		Observers: replicas(log.Observers),
	}
	return q, errorOf(log.ErrorCode)
}

// after reports whether this is the later of two replies.
func (q quorum) after(other quorum) bool {
	return q.Epoch > other.Epoch || (q.Epoch == other.Epoch && q.now() > other.now())
}
