//go:build e2e && linux

package servers

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/valkey-io/valkey-go"
	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// onNode runs one command, on a connection of its own.
func (s *system) onNode(ordinal int, command ...string) (reply string) {
	s.Helper()
	s.eventually(strings.Join(command[:2], " "), func() error {
		client, err := valkey.NewClient(valkey.ClientOption{
			InitAddress: []string{podIP(ordinal) + ":6379"}, Password: password, ForceSingleClient: true, DisableCache: true,
		})
		if err != nil {
			return err
		}
		defer client.Close()
		message, err := client.Do(s.Context(), client.B().Arbitrary(command[0]).Args(command[1:]...).Build()).ToMessage()
		reply, _ = message.ToString() // Only texts are of use.
		return err
	})
	return reply
}

// startCluster has the primaries db-0 to db-2, and their replicas db-3 to db-5. It also gives the nodes' IDs.
func startCluster(t *testing.T, server fetch.Source) (s *system, ids []string) {
	s = newSystem(t, "valkey-cluster", 6, driver.Config{Access: driver.Access{Password: password}})
	for _, peer := range s.members {
		file := s.write(peer.Name+"/server.conf", "bind "+peer.IP, "dir "+s.path(peer.Name), "requirepass "+password,
			"masterauth "+password, "appendonly yes", "repl-diskless-sync-delay 0", "cluster-enabled yes",
			"cluster-node-timeout 5000", "cluster-announce-ip "+peer.IP)
		s.start(peer.Name, s.command(nil, s.fetch(server), file))
	}
	for i := range s.members {
		ids = append(ids, s.onNode(i, "CLUSTER", "MYID"))
		s.onNode(i, "CLUSTER", "SET-CONFIG-EPOCH", fmt.Sprint(i+1))
	}
	for i := range 3 {
		add := []string{"CLUSTER", "ADDSLOTS"}
		for slot := i * 16384 / 3; slot < (i+1)*16384/3; slot++ {
			add = append(add, fmt.Sprint(slot))
		}
		s.onNode(i, add...)
	}
	for i := range s.members[1:] {
		s.onNode(0, "CLUSTER", "MEET", podIP(i+1), "6379")
	}
	for i := range 3 {
		s.onNode(i+3, "CLUSTER", "REPLICATE", ids[i])
	}
	s.await("six that spare one", s.sparesOne)
	return s, ids
}

// countInCluster increments a key of db-0's shard with no WAIT, and fails if a reply is not above the last.
func (s *system) countInCluster() (finish func()) {
	client, err := valkey.NewClient(valkey.ClientOption{
		InitAddress:  []string{podIP(1) + ":6379"},
		Password:     password,
		DisableCache: true,
	})
	s.must(err)
	ctx, stop := context.WithCancel(s.Context())
	var last int64
	count := func(ctx context.Context) error {
		next, err := client.Do(ctx, client.B().Incr().Key("{b}count").Build()).AsInt64()
		if err == nil && next <= last {
			s.Errorf("after %d was acknowledged, the count is %d", last, next)
		}
		last = max(last, next)
		return err
	}
	var counting sync.WaitGroup
	counting.Go(func() { wait.UntilWithContext(ctx, func(ctx context.Context) { _ = count(ctx) }, 2*time.Millisecond) })
	return func() {
		stop()
		counting.Wait()
		s.eventually("a last write", func() error { return count(s.Context()) })
		s.Log("the count reached", last)
		client.Close()
	}
}

func TestValkeyCluster(t *testing.T) {
	migrating := func(view driver.View) bool { return strings.Contains(view.Hold, "slots are migrating") }
	for version, server := range map[string]fetch.Source{
		"Valkey 9.1.0": valkey91,
		"Redis 6.2.6":  redis62,
		"Redis 8.8.0":  redis88,
	} {
		t.Run(version, func(t *testing.T) {
			s, ids := startCluster(t, server)
			finish := s.countInCluster()
			s.call(driver.HandOff, s.members[0], s.members[3])
			s.call(driver.HandOff, s.members[0], s.members[3])
			startAgain := s.terminate("db-0")
			s.await("a primary that has no replica", func(view driver.View) bool {
				return view.Reports["db-3"].Role == v1alpha1.RoleLeader && view.Reports["db-3"].Critical != ""
			})
			startAgain()
			s.await("six that spare one", s.sparesOne)
			finish()

			s.onNode(1, "CLUSTER", "SETSLOT", "6000", "MIGRATING", ids[2])
			s.await("a hold for an open slot", migrating)
			s.onNode(1, "CLUSTER", "SETSLOT", "6000", "STABLE")
			s.await("six that spare one", s.sparesOne)

			if strings.HasPrefix(version, "Valkey") {
				// The delay keeps the migration from ending before it is seen.
				s.onNode(1, "SET", "{c}slow", "")
				s.onNode(1, "CONFIG", "SET", "rdb-key-save-delay", "4000000")
				s.onNode(1, "CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", "7365", "7365", "NODE", ids[2])
				s.await("a hold for an atomic migration", migrating)
				s.await("six that spare one", s.sparesOne)
			}
		})
	}
}
