package valkeydriver

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

const (
	serverPort, sentinelPort = 6379, 26379
	// hangUp is a reply that closes the connection.
	hangUp = "hang up"
)

// fakeServer is known as db-N, by its index in the set.
type fakeServer struct {
	// follows is "" for a primary.
	follows          string
	offset, priority int
	writable         bool
	// silentFor is how many milliseconds ago it last answered a Sentinel.
	silentFor int
}

// fakeSet is servers and their Sentinels. The first three are members, and db-0 is the primary.
type fakeSet struct {
	mu      sync.Mutex
	servers []*fakeServer
	// sentinelVersion is "" if it is the servers'.
	version, sentinelVersion string
	// named is the Sentinels' primary, and promotes the one that they would choose.
	named, promotes int
	flags           string
	tilt, downAfter int
	// unlisted is how many of the last servers the Sentinels do not list.
	unlisted int
	// replies stand in for those to the commands that begin so, and before runs ahead of one.
	replies map[string]string
	before  map[string]func()
	// changes are the commands that could change something.
	changes []string
}

func newFakeSet() *fakeSet {
	return &fakeSet{
		servers: []*fakeServer{{offset: 50, priority: 100}, replicaAt(50), replicaAt(50)},
		version: "redis_version:6.2.0", promotes: 2, flags: "master", downAfter: 30000,
		replies: map[string]string{}, before: map[string]func(){},
	}
}

func replicaAt(offset int) *fakeServer {
	return &fakeServer{follows: "db-0", offset: offset, priority: 100}
}

func nameOf(index int) string { return fmt.Sprint("db-", index) }

// connect gives a driver, its members, and a context under which it reaches the fake.
func (f *fakeSet) connect(ctx context.Context) (valkey, []driver.Peer, context.Context) {
	var members []driver.Peer
	for i := range 3 {
		members = append(members, driver.Peer{Name: nameOf(i), Ordinal: i, Run: driver.Run{IP: fmt.Sprint("127.0.0.", i+1)}})
	}
	dial := func(_ context.Context, peer driver.Peer, port int32) (net.Conn, error) {
		near, far := net.Pipe()
		go f.serve(far, peer.Ordinal, port)
		return near, nil
	}
	v := valkey{spec: &v1alpha1.ValkeyDriver{Port: serverPort, SentinelPort: sentinelPort}}
	return v, members, wire.With(ctx, wire.Route{Dial: dial})
}

func (f *fakeSet) serve(conn net.Conn, index int, port int32) {
	defer conn.Close()
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		var count int
		_, _ = fmt.Sscanf(lines.Text(), "*%d", &count)
		var words []string
		for len(words) < count && lines.Scan() && lines.Scan() {
			words = append(words, lines.Text())
		}
		reply := f.answer(index, port, strings.Join(words, " "))
		if reply == hangUp {
			return
		}
		_, _ = io.WriteString(conn, reply)
	}
}

func bulk(text string) string { return fmt.Sprintf("$%d\r\n%s\r\n", len(text), text) }

func list(items ...string) string {
	return fmt.Sprintf("*%d\r\n%s", len(items), strings.Join(items, ""))
}

// words is a list of the words in a text.
func words(format string, values ...any) string {
	var items []string
	for word := range strings.FieldsSeq(fmt.Sprintf(format, values...)) {
		items = append(items, bulk(word))
	}
	return list(items...)
}

func (f *fakeSet) answer(index int, port int32, command string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, start := range []string{"CLIENT", "REPLICAOF", "CONFIG REWRITE", "SENTINEL FAILOVER main"} {
		if strings.HasPrefix(command, start) {
			f.changes = append(f.changes, command)
		}
	}
	if run := f.before[command]; run != nil {
		run()
	}
	for start, reply := range f.replies {
		if strings.HasPrefix(command, start) {
			return reply
		}
	}
	verb, rest, _ := strings.Cut(command, " ")
	switch {
	case verb == "HELLO":
		return "-ERR unknown command 'HELLO'\r\n"
	case port == sentinelPort:
		return f.sentinel(command)
	case verb == "INFO":
		return bulk(f.info(index))
	case command == "REPLICAOF NO ONE":
		f.servers[index].follows = ""
	case verb == "REPLICAOF":
		f.servers[index].follows, _, _ = strings.Cut(rest, " ")
	}
	return "+OK\r\n"
}

func (f *fakeSet) info(index int) string {
	own := f.servers[index]
	info := fmt.Sprintf("%s\nrun_id:run%d\nloading:0\naof_enabled:1\nmaster_repl_offset:%d\n",
		f.version, index, own.offset)
	if own.follows != "" {
		if own.writable {
			info += "slave_read_only:0\n"
		}
		return info + "role:slave\nmaster_link_status:up\nmaster_host:" + own.follows + "\n"
	}
	for i, other := range f.servers {
		if other.follows == nameOf(index) {
			info += fmt.Sprintf("slave%d:ip=%s,port=6379,state=online,offset=%d,lag=0\n", i, nameOf(i), other.offset)
		}
	}
	return info + "role:master\n"
}

func (f *fakeSet) sentinel(command string) string {
	switch command {
	case "INFO server", "INFO sentinel":
		return bulk(fmt.Sprintf("%s\nsentinel_tilt:%d\n", cmp.Or(f.sentinelVersion, f.version), f.tilt))
	case "SENTINEL MASTERS":
		return list(words("name main ip db-%d port 6379 runid run%[1]d flags %s quorum 2 num-slaves %d num-other-sentinels 2 "+
			"down-after-milliseconds %d", f.named, f.flags, len(f.servers)-1, f.downAfter))
	case "SENTINEL REPLICAS main":
		var replicas []string
		for i, s := range f.servers[:len(f.servers)-f.unlisted] {
			if i != f.named {
				replicas = append(replicas, words("name db-%d ip db-%[1]d port 6379 runid run%[1]d flags slave slave-priority %d "+
					"last-ok-ping-reply %d", i, s.priority, s.silentFor))
			}
		}
		return list(replicas...)
	case "SENTINEL CKQUORUM main":
		return "+OK 3 usable Sentinels\r\n"
	case "SENTINEL GET-MASTER-ADDR-BY-NAME main":
		return words("db-%d 6379", f.named)
	case "SENTINEL FAILOVER main", "SENTINEL FAILOVER main COORDINATED":
		f.named = f.promotes
		f.servers[f.named].follows = ""
		return "+OK\r\n"
	}
	return "-ERR No such master with that name\r\n"
}
