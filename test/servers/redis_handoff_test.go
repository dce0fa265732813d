//go:build e2e && linux

package servers

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// handOff calls twice, as a controller may, and returns the new primary once the system is whole.
func (s *system) handOff(from driver.Peer) driver.Peer {
	s.Helper()
	s.call(driver.HandOff, from, driver.Peer{})
	s.call(driver.HandOff, from, driver.Peer{})
	s.await("another primary", func(view driver.View) bool { return s.sparesOne(view) && leader(view) != from.Name })
	return s.awaitPrimary()
}

func (s *system) othersThan(member driver.Peer) []driver.Peer {
	return slices.DeleteFunc(slices.Clone(s.members), func(peer driver.Peer) bool { return peer == member })
}

func TestRedisHandOffLosesNoWrite(t *testing.T) {
	type programs struct{ server, sentinel fetch.Source }
	for name, run := range map[string]programs{
		"6.2.6":                        {redis62, redis62},
		"Debian 12":                    {redis70, redis70},
		"8.8.0":                        {redis88, redis88},
		"Valkey 9":                     {valkey91, valkey91},
		"Valkey 9 with older Sentinel": {valkey91, redis62},
	} {
		t.Run(name, func(t *testing.T) {
			s := startRedis(t, 3, run.server, run.sentinel)
			if view := s.await("three that spare one", s.sparesOne); view.NoHandOff {
				t.Fatal("there is no hand-off")
			}
			writers := s.startWriters()
			primary := s.awaitPrimary()
			for range 4 {
				old := primary
				primary = s.handOff(old)
				// The old primary then restarts, as in a rollout.
				startServer := s.terminate(old.Name)
				startSentinel := s.terminate(old.Name + "-sentinel")
				startServer()
				startSentinel()
				if now := s.awaitPrimary(); now != primary {
					t.Fatalf("%s leads, and the hand-off was to %s", now.Name, primary.Name)
				}
			}
			s.checkWrites(writers)
		})
	}
}

// cutOffConn is one of several connections that all refuse writes, from the first that contains cutAt.
type cutOffConn struct {
	net.Conn
	cutAt []byte
	dead  *atomic.Bool
}

func (m cutOffConn) Write(p []byte) (int, error) {
	if bytes.Contains(p, m.cutAt) {
		m.dead.Store(true)
	}
	if m.dead.Load() {
		return 0, net.ErrClosed
	}
	return m.Conn.Write(p)
}

func TestRedisHandOffThatIsCutOff(t *testing.T) {
	for version, program := range redisVersions {
		t.Run(version, func(t *testing.T) {
			s := startRedis(t, 3, program, program)
			s.awaitPrimary()
			writers := s.startWriters()
			for _, before := range []string{"REPLICAOF", "FAILOVER\r\n$4\r\nmain", "UNPAUSE", "GET-MASTER-ADDR-BY-NAME"} {
				var dead atomic.Bool
				ctx := wire.With(t.Context(), wire.Route{
					Dial: func(ctx context.Context, peer driver.Peer, port int32) (net.Conn, error) {
						conn, err := new(net.Dialer).DialContext(ctx, "tcp", driver.Address(peer, port))
						return cutOffConn{conn, []byte(before), &dead}, err
					},
				})
				s.eventually(fmt.Sprintf("a hand-off that ends before %q", before), func() error {
					err := s.driver.Do(ctx, driver.Call{Verb: driver.HandOff, Via: s.awaitPrimary()}, s.members)
					if !dead.Load() {
						return fmt.Errorf("it ended earlier, with %w", err)
					}
					return nil
				})
				s.awaitWrite(writers)
			}
			s.checkWrites(writers)
		})
	}
}

func TestRedisHandOffThatCannotBeMade(t *testing.T) {
	for version, program := range redisVersions {
		t.Run(version, func(t *testing.T) {
			s := startRedis(t, 3, program, program)
			primary := s.awaitPrimary()
			writers := s.startWriters()
			replicas := s.othersThan(primary)
			fails := func(why string) {
				t.Helper()
				s.awaitWrite(writers)
				err := s.driver.Do(t.Context(), driver.Call{Verb: driver.HandOff, Via: primary}, s.members)
				t.Logf("%s: %v", why, err)
				if err == nil {
					t.Fatal("there was a hand-off")
				}
				s.awaitWrite(writers)
			}
			for right, port := range map[string]int32{"client": serverPort, "replicaof": serverPort, "sentinel": sentinelPort} {
				s.redis(primary, port, "ACL", "SETUSER", "default", "-"+right)
				fails("with no right to " + right)
				s.redis(primary, port, "ACL", "SETUSER", "default", "+"+right)
			}

			frozen := s.running[replicas[0].Name].Process
			s.must(frozen.Signal(syscall.SIGSTOP))
			fails("with a replica that is frozen")
			s.must(frozen.Signal(syscall.SIGCONT))
			if now := s.awaitPrimary(); now != primary {
				t.Fatalf("%s leads", now.Name)
			}

			s.redis(replicas[0], serverPort, "CONFIG", "SET", "replica-priority", "0")
			s.await("a replica that may not lead", func(view driver.View) bool {
				return view.Reports[replicas[0].Name].Unelectable
			})
			if now := s.handOff(primary); now != replicas[1] {
				t.Errorf("%s leads", now.Name)
			}
			s.checkWrites(writers)
		})
	}
}
