package load

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/valkey-io/valkey-go"
)

// shardTags hash to the slots 3300, 7365 and 15495, which are in a shard each where there are three.
var shardTags = []string{"{b}", "{c}", "{a}"}

type valkeyCluster struct{ *valkeyServers }

// NewValkeyCluster writes each key to all three shards, so that the outage of any one is a gap.
func NewValkeyCluster(lifetime context.Context, login Login) System {
	return valkeyCluster{newValkeyServers(lifetime, login)}
}

// primaryOf asks a member where a key belongs, as a client does that follows a redirection.
func (v valkeyCluster) primaryOf(ctx context.Context, host, key string) (address string, err error) {
	address = host + ":6379"
	_, err = v.do(ctx, address, "EXISTS", key)
	if said, is := valkey.IsValkeyErr(err); is {
		if to, moved := said.IsMoved(); moved {
			return to, nil
		}
	}
	return address, err
}

// Write waits for every replica that is online.
// A shard of two would take no write while one restarts, if it had to have a replica.
func (v valkeyCluster) Write(ctx context.Context, host, key string) error {
	for _, tag := range shardTags {
		address, err := v.primaryOf(ctx, host, tag)
		if err != nil {
			return err
		}
		if err := v.writeAndWait(ctx, address, tag+key); err != nil {
			return err
		}
	}
	return nil
}

func (v valkeyCluster) writeAndWait(ctx context.Context, address, key string) error {
	client, err := v.of(address)
	if err != nil {
		return err
	}
	// WAIT covers only the writes of its own connection.
	return client.Dedicated(func(c valkey.DedicatedClient) error {
		info, err := c.Do(ctx, c.B().Info().Section("replication").Build()).ToString()
		if err != nil {
			return err
		}
		if err := c.Do(ctx, c.B().Arbitrary("SET").Args(key, "").Build()).Error(); err != nil {
			return err
		}
		online := int64(strings.Count(info, "state=online"))
		acknowledged, err := c.Do(ctx, c.B().Wait().Numreplicas(online).Timeout(200).Build()).AsInt64()
		if err == nil && acknowledged < online {
			err = fmt.Errorf("%d of %d replicas have the write", acknowledged, online)
		}
		return err
	})
}

// Keys lists those that every shard has.
func (v valkeyCluster) Keys(ctx context.Context, host string) (complete []string, _ error) {
	shardsWith := map[string]int{}
	for _, tag := range shardTags {
		address, err := v.primaryOf(ctx, host, tag)
		if err != nil {
			return nil, err
		}
		reply, err := v.do(ctx, address, "KEYS", tag+"*")
		if err != nil {
			return nil, err
		}
		keys, err := reply.AsStrSlice()
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			key = strings.TrimPrefix(key, tag)
			shardsWith[key]++
			if shardsWith[key] == len(shardTags) {
				complete = append(complete, key)
			}
		}
	}
	return complete, nil
}

func (v valkeyCluster) Size(ctx context.Context, hosts []string) (int, error) {
	info, err := v.do(ctx, hosts[0]+":6379", "CLUSTER", "INFO")
	if err != nil {
		return 0, err
	}
	text, _ := info.ToString() // Anything else has no count.
	_, rest, _ := strings.Cut(text, "cluster_known_nodes:")
	count, _, _ := strings.Cut(rest, "\r")
	return strconv.Atoi(count)
}
