package kafkadriver

import (
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func sampleMetadata() []byte {
	response := kmsg.MetadataResponse{
		Version: metadataVersion, ClusterID: new("one"),
		Brokers: []kmsg.MetadataResponseBroker{
			{NodeID: 3, Host: "db-3.db", Port: 9092, Rack: new("a")}, {NodeID: 4, Host: "db-4.db"},
		},
		Topics: []kmsg.MetadataResponseTopic{
			{Topic: new("orders"), Partitions: []kmsg.MetadataResponseTopicPartition{
				{Leader: 3, Replicas: []int32{3, 4, 5}, ISR: []int32{4, 3}, OfflineReplicas: []int32{5}},
			}},
			{Topic: new("hidden"), ErrorCode: 29},
		},
	}
	response.Topics[0].Partitions[0].UnknownTags.Set(9, []byte("of a later version"))
	return response.AppendTo(nil)
}

func TestParseMetadata(t *testing.T) {
	want := metadata{Cluster: "one", Brokers: []broker{{3, "db-3.db"}, {4, "db-4.db"}}, Topics: []topic{
		{Name: "orders", Partitions: []partition{{Replicas: []int32{3, 4, 5}, InSync: []int32{4, 3}}}},
		{Name: "hidden", Error: 29},
	}}
	whole := sampleMetadata()
	if got, err := parseMetadata(whole); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	// The last five bytes are of no use to the driver.
	for size := range len(whole) - 5 {
		if got, err := parseMetadata(whole[:size]); err == nil {
			t.Errorf("the first %d bytes give %+v", size, got)
		}
	}
}

// Whatever lengths a reply declares, what is read from it is no larger than it is.
func FuzzParseMetadata(f *testing.F) {
	f.Add(sampleMetadata())
	f.Fuzz(func(t *testing.T, body []byte) {
		m, _ := parseMetadata(body)
		least := 11 * len(m.Brokers)
		for _, topic := range m.Topics {
			least += 10 + len(topic.Name)
			for _, p := range topic.Partitions {
				least += 18 + 4*len(p.Replicas) + 4*len(p.InSync)
			}
		}
		if least > len(body) {
			t.Errorf("%d bytes give %+v", len(body), m)
		}
	})
}

func FuzzParseVoters(f *testing.F) {
	f.Add("0@db-0.db:9093, 1@db-1.db:9093,x@y,2")
	f.Fuzz(func(t *testing.T, list string) {
		for id, address := range parseVoters(list) {
			if address == "" || !strings.Contains(list, "@"+address) {
				t.Errorf("%q gives node %d the address %q", list, id, address)
			}
		}
	})
}
