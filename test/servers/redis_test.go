//go:build e2e && linux

package servers

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

const password = "correct-horse"

var (
	redis62  = fetch.Conda("redis-server=6.2.6").Join("bin/redis-server")
	redis70  = fetch.Debian("redis-server", "redis-tools", "libjemalloc2", "liblzf1").Join("usr/bin/redis-server")
	redis88  = fetch.Conda("redis-server=8.8.0").Join("bin/redis-server")
	valkey91 = fetch.Conda("valkey-server=9.1.0").Join("bin/valkey-server")

	redisVersions = map[string]fetch.Source{"6.2.6": redis62, "Debian 12": redis70, "8.8.0": redis88}
)

// startRedis has every server and Sentinel announce an address that is not its pod's, as behind a Service for each pod.
func startRedis(t *testing.T, size int, server, sentinel fetch.Source) *system {
	s := newSystem(t, "valkey", size, driver.Config{Access: driver.Access{Password: password}})
	// Debian's libraries are unpacked beside its programs.
	libraries, _ := filepath.Glob(filepath.Join(filepath.Dir(s.fetch(server)), "..", "lib", "*-linux-gnu"))
	env := []string{"LD_LIBRARY_PATH=" + strings.Join(libraries, ":")}
	for i, peer := range s.members {
		both := fmt.Sprintf("bind %s %s\nrequirepass %s\ndir %s", outsideIP(i), peer.IP, password, s.path(peer.Name))
		settings := []string{both, "appendonly yes", "masterauth " + password, "replica-announce-ip " + outsideIP(i)}
		if i > 0 {
			settings = append(settings, "replicaof "+outsideIP(0)+" 6379")
		}
		s.start(peer.Name, s.command(env, s.fetch(server), s.write(peer.Name+"/server.conf", settings...)))
		file := s.write(peer.Name+"/sentinel.conf", both, "sentinel announce-ip "+outsideIP(i),
			"sentinel monitor main "+outsideIP(0)+" 6379 2", "sentinel auth-pass main "+password,
			"sentinel down-after-milliseconds main 5000", "sentinel failover-timeout main 10000")
		s.start(peer.Name+"-sentinel", s.command(env, s.fetch(sentinel), file, "--sentinel"))
	}
	return s
}

func (s *system) stopRedis(peer driver.Peer) {
	s.kill(peer.Name)
	s.kill(peer.Name + "-sentinel")
	s.members[peer.Ordinal].IP = ""
}

func leadsElsewhere(view driver.View) bool {
	return view.Reports["db-1"].Role == v1alpha1.RoleLeader || view.Reports["db-2"].Role == v1alpha1.RoleLeader
}

func TestRedis(t *testing.T) {
	for version, program := range redisVersions {
		t.Run(version, func(t *testing.T) {
			s := startRedis(t, 4, program, program)
			s.await("four that spare one", s.sparesOne)

			gone := s.members[3]
			s.stopRedis(gone)
			s.members = s.members[:3]
			s.await("a hold for the Sentinel that is gone", func(view driver.View) bool {
				return strings.Contains(view.Hold, "SENTINEL RESET")
			})
			s.call(driver.AfterRemoval, s.members[0], gone)
			s.await("three that spare one", s.sparesOne)

			s.stopRedis(s.members[0])
			s.await("a failover", func(view driver.View) bool {
				return leadsElsewhere(view) && view.Reports["db-1"].Healthy && view.Reports["db-2"].Healthy && view.Hold == ""
			})
		})
	}
}
