package kafkadriver

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"quorate.dev/quorate/pkg/controller/system/wire"
)

// metadata is one broker's copy of the cluster's.
type metadata struct {
	Cluster string `json:"cluster"`
	// Brokers are those that the active controller has not fenced.
	Brokers []broker `json:"brokers"`
	Topics  []topic  `json:"topics,omitempty"`
}

type broker struct {
	ID int32 `json:"id"`
	// Host is the one that it advertises.
	Host string `json:"host"`
}

type topic struct {
	Name       string      `json:"name"`
	Error      int16       `json:"error,omitempty"`
	Partitions []partition `json:"partitions"`
}

type partition struct {
	Replicas []int32 `json:"replicas"`
	InSync   []int32 `json:"inSync"`
}

// metadataVersion is one that every Kafka with KRaft takes.
const metadataVersion = 9

// noSuchTopic shows whether the user may describe every topic.
// Kafka leaves the others out of a list, and does not say so.
const noSuchTopic = "quorate-asks-for-no-such-topic"

// brokers also fails for a user who would not be shown every topic.
func (s *session) brokers() (metadata, error) {
	m, err := wire.Value(s.ctx, s.peer, "brokers", func() (metadata, error) {
		m, err := s.metadata([]kmsg.MetadataRequestTopic{{Topic: new(noSuchTopic)}}, mostBytes)
		if err == nil && len(m.Topics) == 1 && m.Topics[0].Error == kerr.TopicAuthorizationFailed.Code {
			err = errorOf(m.Topics[0].Error)
		}
		m.Topics = nil
		return m, err
	})
	if err == nil && m.Cluster == "" {
		err = errNotKafka
	}
	return m, err
}

func (s *session) partitions() (metadata, error) {
	m, err := wire.Value(s.ctx, s.peer, "partitions", func() (metadata, error) {
		return s.metadata(nil, mostMetadataBytes)
	})
	if err == nil && m.Cluster == "" {
		err = errNotKafka
	}
	return m, err
}

// metadata asks about all topics if it is given none. It never has Kafka create a topic.
func (s *session) metadata(topics []kmsg.MetadataRequestTopic, limit int) (metadata, error) {
	if err := s.open(); err != nil {
		return metadata{}, err
	}
	request := &kmsg.MetadataRequest{Version: metadataVersion, Topics: topics, AllowAutoTopicCreation: false}
	body, err := s.send(request, limit)
	if err != nil {
		return metadata{}, err
	}
	return parseMetadata(body)
}

// parseMetadata reads a reply of metadataVersion.
// Unlike kmsg it allocates only for what it has read, so a large reply is safe.
func parseMetadata(body []byte) (m metadata, err error) {
	r := &kbin.Reader{Src: body}
	each := func(read func()) {
		for n := r.CompactArrayLen(); n > 0 && r.Ok(); n-- {
			read()
		}
	}
	ids := func() (list []int32) {
		each(func() { list = append(list, r.Int32()) })
		return list
	}
	r.Int32() // throttle_time_ms
	each(func() {
		m.Brokers = append(m.Brokers, broker{ID: r.Int32(), Host: r.CompactString()})
		r.Int32()                 // port
		r.CompactNullableString() // rack
		kmsg.SkipTags(r)
	})
	if cluster := r.CompactNullableString(); cluster != nil {
		m.Cluster = *cluster
	}
	r.Int32() // controller_id, which is any broker's
	each(func() {
		t := topic{Error: r.Int16(), Name: r.CompactString()}
		r.Bool() // is_internal
		each(func() {
			r.Span(2 + 4 + 4 + 4) // error_code, partition_index, leader_id and leader_epoch
			t.Partitions = append(t.Partitions, partition{Replicas: ids(), InSync: ids()})
			ids() // offline_replicas
			kmsg.SkipTags(r)
		})
		r.Int32() // topic_authorized_operations
		kmsg.SkipTags(r)
		m.Topics = append(m.Topics, t)
	})
	if !r.Ok() {
		return metadata{}, errNotKafka
	}
	return m, nil
}
