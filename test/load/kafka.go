package load

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

const kafkaTopic, kafkaPartitions = "load", 3

// kafka has one client for each member, which writes to the partition that has the member's ordinal.
type kafka struct {
	clients[*kgo.Client]
	login Login
}

// NewKafka writes with acks=all to a topic that has three replicas, of which two must be in sync.
func NewKafka(lifetime context.Context, login Login) System {
	k := &kafka{login: login}
	k.lifetime = lifetime
	k.open = func(host string) (*kgo.Client, func(), error) {
		// An idempotent write could not be given up on.
		client, err := k.connect(host, kgo.RequiredAcks(kgo.AllISRAcks()), kgo.DisableIdempotentWrite(),
			kgo.ProducerLinger(0), kgo.RecordPartitioner(kgo.ManualPartitioner()),
			kgo.ProducerBatchCompression(kgo.NoCompression()))
		if err != nil {
			return nil, nil, err
		}
		return client, client.Close, nil
	}
	return k
}

func (k *kafka) connect(host string, options ...kgo.Opt) (*kgo.Client, error) {
	options = append(options, kgo.SeedBrokers(host+":9092"), kgo.DialTimeout(time.Second),
		kgo.MetadataMinAge(100*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
		kgo.SASL(plain.Auth{User: k.login.Username, Pass: k.login.Password}.AsMechanism()))
	if k.login.TLS != nil {
		options = append(options, kgo.DialTLSConfig(k.login.TLS))
	}
	return kgo.NewClient(options...)
}

func (k *kafka) Prepare(ctx context.Context, host string) error {
	client, err := k.of(host)
	if err != nil {
		return err
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: kafkaTopic, NumPartitions: kafkaPartitions, ReplicationFactor: 3,
		Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "min.insync.replicas", Value: new("2")}},
	}}
	response, err := request.RequestWith(ctx, client)
	if err != nil || response.Topics[0].ErrorCode == kerr.TopicAlreadyExists.Code {
		return err
	}
	return kerr.ErrorForCode(response.Topics[0].ErrorCode)
}

func ordinalOf(host string) int32 {
	pod, _, _ := strings.Cut(host, ".")
	return int32(pod[len(pod)-1] - '0')
}

func (k *kafka) Write(ctx context.Context, host, key string) error {
	client, err := k.of(host)
	if err != nil {
		return err
	}
	answered := make(chan error, 1)
	record := &kgo.Record{Topic: kafkaTopic, Partition: ordinalOf(host) % kafkaPartitions, Value: []byte(key)}
	client.Produce(ctx, record, func(_ *kgo.Record, err error) { answered <- err })
	select {
	case err := <-answered:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Keys reads each partition up to a record that it writes for the purpose.
func (k *kafka) Keys(ctx context.Context, host string) (keys []string, err error) {
	client, err := k.connect(host, kgo.ConsumeTopics(kafkaTopic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	last := fmt.Sprint("last-", time.Now().UnixNano())
	for partition := range int32(kafkaPartitions) {
		record := &kgo.Record{Topic: kafkaTopic, Partition: partition, Value: []byte(last)}
		if err := client.ProduceSync(ctx, record).FirstErr(); err != nil {
			return nil, err
		}
	}
	for ended := 0; ended < kafkaPartitions; {
		fetches := client.PollFetches(ctx)
		if ctx.Err() != nil {
			return nil, fetches.Err()
		}
		for _, record := range fetches.Records() {
			keys = append(keys, string(record.Value))
			if string(record.Value) == last {
				ended++
			}
		}
	}
	return keys, nil
}

func (k *kafka) quorum(ctx context.Context, host string) (log kmsg.DescribeQuorumResponseTopicPartition, err error) {
	client, err := k.of(host)
	if err != nil {
		return log, err
	}
	request := &kmsg.DescribeQuorumRequest{Topics: []kmsg.DescribeQuorumRequestTopic{
		{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{Partition: 0}}},
	}}
	response, err := request.RequestWith(ctx, client.SeedBrokers()[0])
	if err != nil || len(response.Topics) == 0 {
		return log, errors.Join(errors.New("the quorum is not described"), err)
	}
	log = response.Topics[0].Partitions[0]
	return log, kerr.ErrorForCode(log.ErrorCode)
}

// Leads takes a member's ordinal for its node ID.
func (k *kafka) Leads(ctx context.Context, host string) bool {
	log, err := k.quorum(ctx, host)
	return err == nil && log.LeaderID == ordinalOf(host)
}

// Size counts the voters.
func (k *kafka) Size(ctx context.Context, hosts []string) (int, error) {
	log, err := k.quorum(ctx, hosts[0])
	return len(log.CurrentVoters), err
}
