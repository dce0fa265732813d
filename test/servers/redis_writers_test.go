//go:build e2e && linux

package servers

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/valkey-io/valkey-go"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

const (
	serverPort   = 6379
	sentinelPort = 26379
)

func connectRedis(peer driver.Peer, port int32) (valkey.Client, error) {
	return valkey.NewClient(valkey.ClientOption{
		InitAddress: []string{driver.Address(peer, port)}, Password: password, Dialer: net.Dialer{Timeout: time.Second},
		ForceSingleClient: true, DisableCache: true, DisableRetry: true, PipelineMultiplex: -1,
	})
}

// redis sends one command to a server or a Sentinel.
func (s *system) redis(peer driver.Peer, port int32, command ...string) valkey.ValkeyResult {
	s.Helper()
	client, err := connectRedis(peer, port)
	s.must(err)
	defer client.Close()
	result := client.Do(s.Context(), client.B().Arbitrary(command[0]).Args(command[1:]...).Build())
	s.must(result.Error())
	return result
}

// writers write to every server all the time, so any server that takes itself for the primary is found out.
type writers struct {
	stop    context.CancelFunc
	running sync.WaitGroup

	mu           sync.Mutex
	acknowledged []string
	last         time.Time
	longestGap   time.Duration
}

func (s *system) startWriters() *writers {
	ctx, stop := context.WithCancel(s.Context())
	w := &writers{stop: stop, last: time.Now()}
	for _, peer := range s.members {
		client, err := connectRedis(peer, serverPort)
		s.must(err)
		w.running.Go(func() {
			defer client.Close()
			sent := 0
			wait.UntilWithContext(ctx, func(ctx context.Context) {
				sent++
				value := peer.Name + "/" + strconv.Itoa(sent)
				if client.Do(ctx, client.B().Sadd().Key("written").Member(value).Build()).Error() == nil {
					w.note(value)
				}
			}, time.Millisecond)
		})
	}
	return w
}

func (w *writers) note(value string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.acknowledged = append(w.acknowledged, value)
	w.longestGap = max(w.longestGap, time.Since(w.last))
	w.last = time.Now()
}

func (w *writers) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.acknowledged)
}

// awaitWrite waits for more writes than can have been under way.
func (s *system) awaitWrite(w *writers) {
	s.Helper()
	before := w.count()
	s.eventually("writes", func() error {
		if w.count() <= before+len(s.members) {
			return errors.New("no server takes any")
		}
		return nil
	})
}

// checkWrites stops the writers once the system is whole, and fails if its primary lacks a write that was acknowledged.
func (s *system) checkWrites(w *writers) {
	s.Helper()
	primary := s.awaitPrimary()
	w.stop()
	w.running.Wait()
	values, err := s.redis(primary, serverPort, "SMEMBERS", "written").AsStrSlice()
	s.must(err)
	lost := slices.DeleteFunc(slices.Clone(w.acknowledged), sets.New(values...).Has)
	s.Logf("%d of %d acknowledged writes are lost, and the longest gap was %s",
		len(lost), len(w.acknowledged), w.longestGap)
	if len(lost) > 0 || len(w.acknowledged) == 0 {
		s.Fail()
	}
}

// awaitPrimary waits until the system is whole.
func (s *system) awaitPrimary() driver.Peer {
	s.Helper()
	view := s.await("a whole system", s.sparesOne)
	return s.members[slices.IndexFunc(s.members, func(peer driver.Peer) bool { return peer.Name == leader(view) })]
}

func leader(view driver.View) string {
	for name, report := range view.Reports {
		if report.Role == v1alpha1.RoleLeader {
			return name
		}
	}
	return ""
}
