package zookeeperdriver

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

const notServingReply = "This ZooKeeper instance is not currently serving requests\n"

func srvr(said mode, zxid uint64) string {
	return fmt.Sprintf("Zookeeper version: 3.8.0\nLatency min/avg/max: 0/0.0/0\nZxid: %#x\nMode: %s\nNode count: 5\n",
		zxid, said)
}

func mntr(synced, voteless int) string {
	return fmt.Sprintf("zk_server_state\tleader\nzk_synced_followers\t%d\nzk_synced_non_voting_followers\t%d\n",
		synced, voteless)
}

var stateCases = []struct {
	reply string
	want  state
	bad   bool
}{
	{reply: srvr(leader, 0x200000007), want: state{leader, 0x200000007}},
	{reply: srvr(follower, 0), want: state{follower, 0}},
	{reply: "READ-ONLY mode; serving only read-only clients\n" + srvr(readOnly, 1), want: state{readOnly, 1}},
	{reply: "Zxid: 0x1\r\nMode: observer\r\n", want: state{observer, 1}},
	{reply: notServingReply, want: state{mode: notServing}},
	{reply: "", bad: true},
	{reply: "Zxid: 0x1\nMode: lead", bad: true},
	{reply: "Mode: leader\n", bad: true},
	{reply: "HTTP/1.1 400 Bad Request\r\n" + strings.Repeat("x", 1000), bad: true},
}

func TestParseState(t *testing.T) {
	for _, test := range stateCases {
		if got, err := parseState(test.reply); got != test.want || (err != nil) != test.bad {
			t.Errorf("%.80q gives %v, %v; want %v", test.reply, got, err, test.want)
		}
	}
}

func FuzzParseState(f *testing.F) {
	for _, test := range stateCases {
		f.Add(test.reply)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		got, err := parseState(reply)
		if err != nil && len(err.Error()) > 1000 {
			t.Errorf("an error of %d bytes would bloat status", len(err.Error()))
		}
		if got.mode == notServing {
			return
		}
		if again, err := parseState(srvr(got.mode, got.zxid)); err != nil || again != got {
			t.Errorf("%v reads back as %v, %v", got, again, err)
		}
	})
}

var syncedCases = []struct {
	reply string
	want  int
	known bool
}{
	{mntr(2, 0), 2, true},
	{mntr(3, 1), 2, true},
	{mntr(0, 0), 0, true},
	{mntr(1, 2), 0, false},
	{mntr(1, -1), 0, false},
	{"zk_synced_followers\t2\n", 0, false},
	// The Prometheus provider has the same keys, and prints every value as a double.
	{"zk_synced_followers\t3.0\nzk_read_latency{quantile=\"0.5\"}\tNaN\nzk_synced_non_voting_followers\t1.0\n", 2, true},
	{"zk_synced_followers\t0.0\nzk_synced_non_voting_followers\t0.0\n", 0, true},
	{"zk_synced_followers\t1.5\nzk_synced_non_voting_followers\t0.0\n", 0, false},
	{"zk_synced_followers\tNaN\nzk_synced_non_voting_followers\t0.0\n", 0, false},
	{"zk_synced_followers\tInfinity\nzk_synced_non_voting_followers\t0.0\n", 0, false},
	{"mntr is not executed because it is not in the whitelist.\n", 0, false},
}

func TestParseSynced(t *testing.T) {
	for _, test := range syncedCases {
		if got, known := parseSynced(test.reply); got != test.want || known != test.known {
			t.Errorf("%q gives %d, %t; want %d, %t", test.reply, got, known, test.want, test.known)
		}
	}
}

func FuzzParseSynced(f *testing.F) {
	for _, test := range syncedCases {
		f.Add(test.reply)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		if got, known := parseSynced(reply); got < 0 || (got > 0 && !known) {
			t.Errorf("got %d, %t", got, known)
		}
	})
}

var configCases = []struct {
	text string
	want config
}{
	{
		"server.1=zk-0.zk:2888:3888:participant;0.0.0.0:2181\nserver.7=10.0.0.7:2888:3888:observer;0.0.0.0:2181\nversion=10000000a",
		config{[]server{{1, "zk-0.zk", true}, {7, "10.0.0.7", false}}, 0x10000000a},
	},
	{"server.1=[fd00::1]:2888:3888:observer;[::]:2181\nversion=0", config{[]server{{1, "fd00::1", false}}, 0}},
	{"server.1=a:2888:3888|b:2888:3888:participant\nversion=1", config{[]server{{1, "a", true}}, 1}},
	{"server.1=observer:2888:3888\ngroup.1=1\nweight.1=1\nversion=1", config{[]server{{1, "observer", true}}, 1}},
	{text: ""},
	{text: "version=1"},
	{text: "server.1=a:2888:3888"},
	{text: "server.1=a:2888:3888\nversion=-1"},
	{text: "server.1=a:2888:3888\nversion=ffffffffffffffff"},
	{text: "server.x=a:2888:3888\nversion=1"},
	{text: "server.1=a\nversion=1"},
	{text: "server.1=[::1:2888:3888\nversion=1"},
	{text: "server.1=a:2888:3888\nserver.1=b:2888:3888\nversion=1"},
}

func TestParseConfig(t *testing.T) {
	for _, test := range configCases {
		got, err := parseConfig(test.text)
		if !reflect.DeepEqual(got, test.want) || (err != nil) != (test.want.servers == nil) {
			t.Errorf("%q gives %#v, %v; want %#v", test.text, got, err, test.want)
		}
	}
}

func FuzzParseConfig(f *testing.F) {
	for _, test := range configCases {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parseConfig(text)
		if err != nil {
			return
		}
		if c.version < 0 || len(c.servers) == 0 {
			t.Errorf("accepted %#v", c)
		}
		// A member with two entries would be counted twice towards the quorum.
		head := driver.Peer{Name: "zk-0", Host: "zk-0.zk"}
		seen := map[string]bool{}
		for _, listed := range memberList(c, []driver.Peer{head, {Name: "zk-1", Run: driver.Run{IP: "10.0.0.7"}}}, head) {
			if listed.Name == "" || seen[listed.Name] {
				t.Errorf("the entry %q is unnamed or repeated", listed.Name)
			}
			seen[listed.Name] = true
		}
	})
}

func TestServersAreNamedAfterMembers(t *testing.T) {
	members := []driver.Peer{
		{Name: "zk-0", Host: "zk-0.zk.new.svc", Run: driver.Run{IP: "10.0.0.1"}},
		{Name: "zk-1", Host: "zk-1.zk.new.svc", Run: driver.Run{IP: "fd00::2"}},
		{Name: "zk-2", Host: "zk-2.zk.new.svc"},
	}
	for hosts, want := range map[string]string{
		"zk-2 zk-1.zk zk-0.zk.new.svc":    "zk-2 zk-1 zk-0",
		"10.0.0.1 fd00:0:0:0:0:0:0:2":     "zk-0 zk-1",
		"0.0.0.0 zk-1.zk":                 "zk-0 zk-1",
		"0.0.0.0 0.0.0.0":                 "zk-0 server.2",
		"0.0.0.0 zk-0":                    "server.1 zk-0",
		"zk-10.zk 10.0.0.9":               "server.1 server.2",
		"zk-1.zk.old.svc zk-1.zk.new.svc": "server.1 zk-1",
	} {
		var c config
		for i, host := range strings.Fields(hosts) {
			c.servers = append(c.servers, server{id: int64(i + 1), host: host})
		}
		var got []string
		for _, listed := range memberList(c, members, members[0]) {
			got = append(got, listed.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s are named %v, want %s", hosts, got, want)
		}
	}
}

var frameCases = []struct {
	name string
	data []byte
	ok   bool
}{
	{"a bare header", frame(make([]byte, headerSize)), true},
	{"a field", frame(make([]byte, headerSize), "data"), true},
	{"an absent field", frame(make([]byte, headerSize), int32(-1)), true},
	{"less than a header", frame(int32(1)), false},
	{"a field longer than the reply", frame(make([]byte, headerSize), int32(1<<30)), false},
	{"too long", binary.BigEndian.AppendUint32(nil, 1<<31), false},
	{"cut off", frame(make([]byte, headerSize))[:10], false},
}

func TestReadFrame(t *testing.T) {
	for _, test := range frameCases {
		got, err := readFrame(bytes.NewReader(test.data))
		if (err == nil) != test.ok || (test.ok && !bytes.Equal(got, test.data)) {
			t.Errorf("%s gives %x, %v", test.name, got, err)
		}
	}
}

func FuzzReadFrame(f *testing.F) {
	for _, test := range frameCases {
		f.Add(test.data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := readFrame(bytes.NewReader(data))
		size := len(got) - lengthSize
		if err == nil && (size < headerSize || size > mostBytes || !bytes.HasPrefix(data, got)) {
			t.Errorf("passed on %x", got)
		}
	})
}
