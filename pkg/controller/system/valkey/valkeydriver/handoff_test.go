package valkeydriver

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

const (
	pause    = "CLIENT PAUSE 2000 WRITE; "
	demote   = "REPLICAOF db-1 6379; CONFIG REWRITE; "
	failOver = "SENTINEL FAILOVER main; "
	resume   = "REPLICAOF NO ONE; CONFIG REWRITE; "
	unpause  = "CLIENT UNPAUSE; "
	follow   = "REPLICAOF db-2 6379; CONFIG REWRITE; CLIENT KILL TYPE normal; CLIENT KILL TYPE pubsub; "
	whole    = pause + demote + failOver + unpause + follow

	// shortPause is for Sentinels that wait 400 ms.
	shortPause = "CLIENT PAUSE 200 WRITE; "
	valkey9    = "redis_version:7.2.4\nvalkey_version:9.0.0"
	noRight    = "-NOPERM this user has no permissions\r\n"
)

// handOff returns the commands that could change something.
func (f *fakeSet) handOff(ctx context.Context) (string, error) {
	v, members, ctx := f.connect(ctx)
	err := v.Do(ctx, driver.Call{Verb: driver.HandOff, Via: members[0], About: members[1]}, members)
	f.mu.Lock()
	defer f.mu.Unlock()
	changes := strings.Join(append(f.changes, ""), "; ")
	f.changes = nil
	return changes, err
}

func TestHandOff(t *testing.T) {
	replies := func(command, reply string) func(*fakeSet) { return func(f *fakeSet) { f.replies[command] = reply } }
	outside := func(replica fakeServer, unlisted int) func(*fakeSet) {
		return func(f *fakeSet) {
			f.servers = append(f.servers, &replica)
			f.unlisted = unlisted
			f.downAfter = 400
		}
	}
	for name, test := range map[string]struct {
		given         func(*fakeSet)
		want, failure string
	}{
		"Redis 6.2": {func(*fakeSet) {}, whole, ""},
		"Redis 6.0": {func(f *fakeSet) { f.version = "redis_version:6.0.20" }, "", "needs Redis 6.2"},
		"Valkey 8":  {func(f *fakeSet) { f.version = "redis_version:7.2.4\nvalkey_version:8.1.3" }, whole, ""},
		"Valkey 9":  {func(f *fakeSet) { f.version = valkey9 }, "SENTINEL FAILOVER main COORDINATED; ", ""},
		"Valkey 9 with an older Sentinel": {func(f *fakeSet) {
			f.version = valkey9
			f.sentinelVersion = "redis_version:9.0.0"
		}, whole, ""},

		"a replica that is behind": {func(f *fakeSet) {
			f.servers[2].offset = 49
			f.downAfter = 400
		}, shortPause + unpause, "db-2 did not catch up"},
		"one that is behind, with priority 0": {func(f *fakeSet) {
			f.servers[1].offset = 49
			f.servers[1].priority = 0
		}, strings.Replace(whole, "db-1", "db-2", 1), ""},
		"only such replicas": {func(f *fakeSet) {
			f.servers[1].priority = 0
			f.servers[2].priority = 0
		}, "", "has no member"},
		"one that follows another": {func(f *fakeSet) { f.servers[2].follows = "db-1" }, "",
			"db-2 could be promoted, but it is not in sync"},
		"one outside that is late":  {outside(*replicaAt(49), 0), shortPause + unpause, "did not catch up"},
		"one that is not announced": {outside(*replicaAt(49), 1), shortPause + unpause, "did not catch up"},
		"one that has just gone":    {outside(fakeServer{follows: "gone", priority: 100}, 0), "", "not connected"},
		"one that is long gone": {outside(fakeServer{follows: "gone", priority: 100, silentFor: 6000}, 0),
			strings.Replace(whole, pause, shortPause, 1), ""},
		"one outside that has caught up": {func(f *fakeSet) { f.servers = append(f.servers, replicaAt(50)) }, whole, ""},

		"a replica that takes writes": {func(f *fakeSet) { f.servers[1].writable = true }, "", "replica-read-only"},
		"a primary that would": {func(f *fakeSet) { f.servers[0].writable = true },
			pause + demote + resume + unpause, "replica-read-only"},
		"a write after the pause ran out": {func(f *fakeSet) {
			f.before["REPLICAOF db-1 6379"] = func() { f.servers[0].offset++ }
		}, pause + demote + resume + unpause, "moved on"},

		"no right to pause":     {replies("CLIENT", noRight), pause, "NOPERM"},
		"no right to fail over": {replies("SENTINEL FAILOVER", noRight), "", "NOPERM"},
		"REPLICAOF is renamed": {replies("REPLICAOF", "-ERR unknown command\r\n"),
			pause + "REPLICAOF db-1 6379; REPLICAOF NO ONE; " + unpause,
			"REPLICAOF on port 6379: it answered unknown command; nor"},
		"CONFIG is renamed": {replies("CONFIG", "-ERR unknown command\r\n"), whole, ""},

		"a failover under way": {func(f *fakeSet) { f.flags = "master,failover_in_progress" }, "", ""},
		"a Sentinel in TILT":   {func(f *fakeSet) { f.tilt = 1 }, "", "TILT"},
		"one that refuses": {replies("SENTINEL FAILOVER main", "-NOGOODSLAVE No suitable replica\r\n"),
			pause + demote + failOver + resume + unpause, "NOGOODSLAVE"},
		"one whose answer is lost": {replies("SENTINEL FAILOVER main", hangUp), pause + demote + failOver + unpause,
			"SENTINEL FAILOVER"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFakeSet()
			test.given(f)
			got, err := f.handOff(t.Context())
			if got != test.want {
				t.Errorf("\n got: %s\nwant: %s", got, test.want)
			}
			if (err == nil) != (test.failure == "") || !strings.Contains(fmt.Sprint(err), test.failure) {
				t.Errorf("the error is %v, and should have %q", err, test.failure)
			}
		})
	}
}

func TestASecondHandOffChangesNothing(t *testing.T) {
	f := newFakeSet()
	for _, want := range []string{whole, ""} {
		if got, err := f.handOff(t.Context()); got != want || err != nil {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

func TestACancelledHandOffStillStartsTheFailover(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f := newFakeSet()
	f.before["REPLICAOF db-1 6379"] = cancel
	if got, _ := f.handOff(ctx); got != pause+demote+failOver+unpause {
		t.Errorf("got %s", got)
	}
}

func TestNoHandOffIsOfferedThatWouldLoseWrites(t *testing.T) {
	for name, test := range map[string]struct {
		given     func(*fakeSet)
		noHandOff bool
	}{
		"Redis 6.2":          {func(*fakeSet) {}, false},
		"Redis 10":           {func(f *fakeSet) { f.version = "redis_version:10.0.0" }, false},
		"Redis 6.0":          {func(f *fakeSet) { f.version = "redis_version:6.0.20" }, true},
		"a writable replica": {func(f *fakeSet) { f.servers[2].writable = true }, true},
	} {
		f := newFakeSet()
		test.given(f)
		v, members, ctx := f.connect(t.Context())
		if view := v.Observe(ctx, members); view.List == nil || view.NoHandOff != test.noHandOff {
			t.Errorf("%s gives %+v", name, view)
		}
	}
}
