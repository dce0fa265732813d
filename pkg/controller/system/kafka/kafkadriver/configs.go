package kafkadriver

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/controller/system/wire"
)

// node is what a member's own configuration says.
type node struct {
	ID *int32 `json:"id"`
	// OnlyController is set if it is no broker.
	OnlyController bool `json:"onlyController,omitempty"`
	// FetchTimeout is how many milliseconds a voter may be behind, and still count.
	FetchTimeout int64 `json:"fetchTimeout"`
	// Voters has their hosts, if the quorum is static.
	Voters map[int32]string `json:"voters,omitempty"`
}

func (n node) fetchTimeout() int64 { return cmp.Or(n.FetchTimeout, usualFetchTimeout) }

const (
	fetchTimeoutProperty = "controller.quorum.fetch.timeout.ms"
	rolesProperty        = "process.roles"
	votersProperty       = "controller.quorum.voters"
	minInSyncProperty    = "min.insync.replicas"
	// usualFetchTimeout is Kafka's default.
	usualFetchTimeout = 2000
	// resourcesAtOnce keeps a reply within mostBytes, even for topics with the longest names.
	resourcesAtOnce = 300
)

// configuration is that of one broker or topic.
type configuration struct {
	name       string
	code       int16
	properties map[string]string
}

func (s *session) describeConfigs(
	kind kmsg.ConfigResourceType, names []string, properties ...string,
) (found []configuration, err error) {
	if err := s.open(); err != nil {
		return nil, err
	}
	for some := range slices.Chunk(names, resourcesAtOnce) {
		request := &kmsg.DescribeConfigsRequest{Version: 4}
		for _, name := range some {
			resource := kmsg.DescribeConfigsRequestResource{ResourceType: kind, ResourceName: name, ConfigNames: properties}
			request.Resources = append(request.Resources, resource)
		}
		response, err := decoded[*kmsg.DescribeConfigsResponse](s, request)
		if err != nil {
			return nil, err
		}
		for _, resource := range response.Resources {
			c := configuration{name: resource.ResourceName, code: resource.ErrorCode, properties: map[string]string{}}
			for _, property := range resource.Configs {
				c.properties[property.Name] = ptr.Deref(property.Value, "")
			}
			found = append(found, c)
		}
	}
	return found, nil
}

// node finds out which of some nodes this is. No request tells that, but a node describes only its own configuration.
func (s *session) node(candidates []int32) (node, error) {
	own, err := wire.Value(s.ctx, s.peer, "node", func() (node, error) {
		var names []string
		for _, id := range candidates {
			names = append(names, strconv.Itoa(int(id)))
		}
		found, err := s.describeConfigs(kmsg.ConfigResourceTypeBroker, names, fetchTimeoutProperty, rolesProperty, votersProperty)
		for _, c := range found {
			i := slices.Index(names, c.name)
			switch {
			case c.code == 0 && i >= 0:
				timeout, _ := strconv.ParseInt(c.properties[fetchTimeoutProperty], 10, 64) // Zero stands for the default.
				return node{
					ID: &candidates[i], OnlyController: c.properties[rolesProperty] == "controller",
					FetchTimeout: timeout, Voters: parseVoters(c.properties[votersProperty]),
				}, nil
			case c.code != kerr.InvalidRequest.Code:
				err = cmp.Or(err, errorOf(c.code))
			}
		}
		return node{}, err
	})
	if err == nil && own.ID == nil {
		err = errFenced
	}
	return own, err
}

var errFenced = errors.New("it is not among the brokers, so the active controller has fenced it")

// parseVoters reads a list such as 0@kafka-0.kafka:9093,1@kafka-1.kafka:9093, and leaves out what does not fit.
func parseVoters(list string) map[int32]string {
	hosts := map[int32]string{}
	for voter := range strings.SplitSeq(list, ",") {
		number, address, _ := strings.Cut(strings.TrimSpace(voter), "@")
		if id, err := strconv.ParseInt(number, 10, 32); err == nil && address != "" {
			hosts[int32(id)] = address
		}
	}
	return hosts
}

// minimums has each topic's min.insync.replicas. A topic that has been deleted meanwhile is left out.
func (s *session) minimums(topics []topic) (map[string]int, error) {
	return wire.Value(s.ctx, s.peer, "minimums", func() (map[string]int, error) {
		var names []string
		for _, t := range topics {
			names = append(names, t.Name)
		}
		found, err := s.describeConfigs(kmsg.ConfigResourceTypeTopic, names, minInSyncProperty)
		minimums := map[string]int{}
		for _, c := range found {
			if c.code != kerr.UnknownTopicOrPartition.Code {
				err = cmp.Or(err, errorOf(c.code))
				minimums[c.name], _ = strconv.Atoi(c.properties[minInSyncProperty]) // Zero counts as unknown.
			}
		}
		return minimums, err
	})
}
