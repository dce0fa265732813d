package valkeydriver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// fakeNode has the ID idN and the address 10.0.0.N, by its index.
type fakeNode struct {
	// follows is the index of its primary, or -1.
	follows, epoch, offset int
	slots                  string
	// flags and link are as the others see it. openSlots is only on its own line.
	flags, link, openSlots string
	unlinked               bool
	// stopped has no address, and err answers in place of one that has.
	stopped bool
	err     error
	// replies stand in for its own, by request.
	replies map[string]string
}

// fakeCluster is nodes, of which the first are the members db-N.
type fakeCluster struct {
	nodes   []*fakeNode
	members int
}

// threeShards has the primaries db-0 to db-2, and their replicas db-3 to db-5.
func threeShards() *fakeCluster {
	c := &fakeCluster{members: 6}
	for i, slots := range []string{"0-5460", "5461-10922", "10923-16383"} {
		c.nodes = append(c.nodes, &fakeNode{follows: -1, epoch: i + 1, slots: slots})
	}
	for i := range 3 {
		c.nodes = append(c.nodes, &fakeNode{follows: i, epoch: i + 1})
	}
	return c
}

func (c *fakeCluster) list(asked int) string {
	var list strings.Builder
	for i, n := range c.nodes {
		flags := "master"
		primary := "-"
		link := cmp.Or(n.link, "connected")
		open := ""
		if n.follows >= 0 {
			flags = "slave"
			primary = fmt.Sprint("id", n.follows)
		}
		if i == asked {
			flags = "myself," + flags
			link = "connected"
			open = n.openSlots
		} else if n.flags != "" {
			flags += "," + n.flags
		}
		fmt.Fprintf(&list,
			"id%d 10.0.0.%[1]d:6379@16379 %s %s 0 1 %d %s %s %s\n", i, flags, primary, n.epoch, link, n.slots, open)
	}
	return list.String()
}

func (c *fakeCluster) replies(i int) map[string]string {
	n := c.nodes[i]
	role := "master"
	if n.follows >= 0 {
		role = "slave"
	}
	link := "up"
	if n.unlinked {
		link = "down"
	}
	return map[string]string{
		"info": fmt.Sprintf("valkey_version:9.1.0\nloading:0\naof_enabled:1\nrole:%s\nmaster_link_status:%s\nmaster_repl_offset:%d\n",
			role, link, n.offset),
		"cluster": "cluster_state:ok\n", "nodes": c.list(i), "migrations": "0",
	}
}

// says keeps a member's replies as they are now, with some edits.
func (c *fakeCluster) says(i int, edits ...string) {
	c.nodes[i].replies = c.replies(i)
	for request, reply := range c.nodes[i].replies {
		c.nodes[i].replies[request] = strings.NewReplacer(edits...).Replace(reply)
	}
}

// failOver makes db-3 the primary of db-0.
func (c *fakeCluster) failOver() {
	old, promoted := c.nodes[0], c.nodes[3]
	promoted.follows = -1
	promoted.slots = old.slots
	promoted.epoch = 9
	old.follows = 3
	old.slots = ""
	old.epoch = 9
}

var errCommand = errors.New("a command was sent")

func (c *fakeCluster) route(ctx context.Context) (context.Context, []driver.Peer) {
	var members []driver.Peer
	for i, n := range c.nodes[:c.members] {
		members = append(members, driver.Peer{Name: fmt.Sprint("db-", i), Ordinal: i})
		if !n.stopped {
			members[i].IP = fmt.Sprint("10.0.0.", i)
		}
	}
	return wire.With(ctx, wire.Route{
		Dial: func(_ context.Context, peer driver.Peer, _ int32) (net.Conn, error) {
			return nil, fmt.Errorf("%w to %s", errCommand, peer.Name)
		},
		Tap: func(peer driver.Peer, request string, _ func() (wire.Reply, error)) (wire.Reply, error) {
			n := c.nodes[peer.Ordinal]
			return wire.Reply{Body: []byte(cmp.Or(n.replies[request], c.replies(peer.Ordinal)[request]))}, n.err
		},
	}), members
}

// describe leaves out the healthy replicas, and the members that are listed as they should be.
func describe(view driver.View, members []driver.Peer) string {
	var parts []string
	listed := map[string]bool{}
	for _, entry := range view.List {
		listed[entry.Name] = true
		if _, isMember := strings.CutPrefix(entry.Name, "db-"); !isMember {
			parts = append(parts, "outsider "+entry.Name)
		} else if entry.Down {
			parts = append(parts, entry.Name+" is down")
		}
	}
	leaders := "leaders"
	for _, peer := range members {
		report := view.Reports[peer.Name]
		if report.Role == "Leader" {
			leaders += " " + peer.Name
		}
		if report.Message != "" {
			parts = append(parts, peer.Name+": "+report.Message)
		}
		if report.Critical != "" {
			parts = append(parts, peer.Name+" is critical")
		}
		if view.List != nil && !listed[peer.Name] {
			parts = append(parts, peer.Name+" is not listed")
		}
	}
	if view.Hold != "" {
		hold, _, _ := strings.Cut(view.Hold, ";")
		parts = append(parts, "hold: "+hold)
	}
	if view.Spare != nil {
		parts = append(parts, fmt.Sprint("spares ", *view.Spare))
	}
	return strings.Join(append([]string{leaders}, parts...), "; ")
}

func TestClusterView(t *testing.T) {
	const asMade, failedOver = "leaders db-0 db-1 db-2; ", "leaders db-1 db-2 db-3; "
	add := func(c *fakeCluster, nodes ...fakeNode) {
		for _, n := range nodes {
			c.nodes = append(c.nodes, &n)
		}
	}
	for name, test := range map[string]struct {
		change func(*fakeCluster)
		want   string
	}{
		"at rest":          {func(*fakeCluster) {}, asMade + "spares 1"},
		"after a failover": {(*fakeCluster).failOver, failedOver + "spares 1"},
		"a replica has stopped": {func(c *fakeCluster) {
			c.nodes[3].stopped = true
			c.nodes[3].flags = "fail"
		}, asMade + "db-0 is critical; spares 1"},
		"a replica is syncing": {func(c *fakeCluster) { c.nodes[4].unlinked = true },
			asMade + "db-1 is critical; db-4: it is not in sync with a primary; spares 1"},
		"a replica is far behind": {func(c *fakeCluster) { c.nodes[2].offset = mostLag + 1 },
			asMade + "db-2 is critical; db-5: it is more than 16 MiB behind db-2; spares 1"},
		"a replica has another history": {func(c *fakeCluster) { c.says(3, "role:", "master_replid:old\nrole:") },
			asMade + "db-0 is critical; db-3: it is not in sync with db-0; spares 1"},
		"a replica is loading": {func(c *fakeCluster) { c.says(3, "loading:0", "loading:1") },
			asMade + "db-0 is critical; db-3: it is loading its data; spares 1"},
		"a replica is silent": {func(c *fakeCluster) {
			c.nodes[3].err = errors.New("timeout")
			c.nodes[3].flags = "fail?"
		}, asMade + "db-0 is critical; db-3: timeout; spares 1"},
		"and most primaries have given it up": {func(c *fakeCluster) {
			c.nodes[3].err = errors.New("timeout")
			c.nodes[3].flags = "fail"
		}, asMade + "db-3 is down; db-0 is critical; db-3: timeout; spares 1"},
		"a primary has stopped": {func(c *fakeCluster) {
			c.nodes[0].stopped = true
			c.nodes[3].unlinked = true
		}, "leaders db-1 db-2; db-3: it is not in sync with a primary; db-3 is critical; spares 1"},
		"a primary has been deposed": {func(c *fakeCluster) { c.says(0); c.failOver() },
			failedOver + "db-0: it claims slots that another node has taken over; db-3 is critical; spares 0"},
		"a primary has yet to hear of a failover": {func(c *fakeCluster) { c.says(1); c.failOver() },
			failedOver + "hold: db-1 has yet to learn the role of db-0; spares 1"},
		"a replica has a new address": {func(c *fakeCluster) { c.nodes[5].link = "disconnected" },
			asMade + "hold: db-0 is not in touch with db-5; spares 1"},
		"a slot is open": {func(c *fakeCluster) { c.nodes[1].openSlots = "[77-<-id0]" },
			asMade + "hold: slots are migrating to or from db-1; spares 1"},
		"Valkey moves slots in one piece": {func(c *fakeCluster) {
			c.nodes[2].replies = map[string]string{"migrations": "1"}
		}, asMade + "hold: slots are migrating to or from db-2; spares 1"},
		"Redis does": {func(c *fakeCluster) {
			c.says(2, "cluster_state", "cluster_slot_migration_active_tasks:1\ncluster_state")
		}, asMade + "hold: slots are migrating to or from db-2; spares 1"},
		"a slot has just moved": {func(c *fakeCluster) {
			c.says(4)
			c.nodes[0].slots = "0-5459"
			c.nodes[2].slots = "5460 10923-16383"
		}, asMade + "hold: db-4 does not agree with the others on who has which slots; spares 1"},
		"no replicas": {func(c *fakeCluster) {
			c.nodes = c.nodes[:3]
			c.members = 3
		}, asMade + "db-0 is critical; db-1 is critical; db-2 is critical; spares 0"},
		"two replicas each, and three primaries": {func(c *fakeCluster) {
			add(c, fakeNode{follows: 0}, fakeNode{follows: 1}, fakeNode{follows: 2})
			c.members = 9
		}, asMade + "spares 1"},
		"a node that was never forgotten": {func(c *fakeCluster) { add(c, fakeNode{follows: 0, flags: "fail,noaddr"}) },
			asMade + "spares 1"},
		"a node that is being met": {func(c *fakeCluster) { add(c, fakeNode{follows: -1, flags: "handshake"}) },
			asMade + "spares 1"},
		"a node outside the set": {func(c *fakeCluster) { add(c, fakeNode{follows: 0}) },
			asMade + "outsider 10.0.0.6; spares 1"},
		"a primary with no slots": {func(c *fakeCluster) { add(c, fakeNode{follows: -1}); c.members = 7 },
			asMade + "spares 1"},
		"a member that has been removed": {func(c *fakeCluster) {
			add(c, fakeNode{follows: -1, flags: "handshake"})
			c.members = 7
			c.nodes[6].replies = map[string]string{"nodes": "other :6379@16379 myself,master - 0 0 0 connected\n"}
		}, asMade + "db-6: it has not joined a cluster; db-6 is not listed; spares 1"},
		"no quorum": {func(c *fakeCluster) {
			c.nodes = c.nodes[:3]
			c.members = 3
			c.nodes[1].stopped = true
			c.nodes[2].stopped = true
			c.says(0, "state:ok", "state:fail")
		}, "leaders; db-0: its cluster_state is fail"},
	} {
		c := threeShards()
		test.change(c)
		ctx, members := c.route(t.Context())
		if got := describe(cluster{}.Observe(ctx, members), members); got != test.want {
			t.Errorf("%s:\n got: %s\nwant: %s", name, got, test.want)
		}
	}
}

func TestShardKeepsItsNameThroughAFailover(t *testing.T) {
	c := threeShards()
	c.failOver()
	c.nodes[4].err = errors.New("timeout")
	view := cluster{}.Observe(c.route(t.Context()))
	for name, want := range map[string]string{"db-0": "0-5460", "db-3": "0-5460", "db-4": "5461-10922"} {
		if got := view.Reports[name].Shard; got != want {
			t.Errorf("%s is in the shard %q, want %q", name, got, want)
		}
	}
}

func TestClusterFailsOverOnlyWhereThatCanSucceed(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*fakeCluster)
		to     int
		want   string
	}{
		"at rest":             {func(*fakeCluster) {}, 3, "a command was sent to db-3"},
		"repeated":            {(*fakeCluster).failOver, 3, "<nil>"},
		"to another shard":    {func(*fakeCluster) {}, 4, "db-4 is no replica of db-0"},
		"to one out of sync":  {func(c *fakeCluster) { c.nodes[3].unlinked = true }, 3, "db-3 cannot take over"},
		"to one out of touch": {func(c *fakeCluster) { c.nodes[3].flags = "fail?" }, 3, "is not in touch with db-3"},
		"to a silent one":     {func(c *fakeCluster) { c.nodes[3].err = errors.New("timeout") }, 3, "db-3: timeout"},
		"in a resharding":     {func(c *fakeCluster) { c.nodes[0].openSlots = "[77->-id1]" }, 3, "slots are migrating"},
	} {
		c := threeShards()
		test.change(c)
		ctx, members := c.route(t.Context())
		handOff := driver.Call{Verb: driver.HandOff, Via: members[0], About: members[test.to]}
		err := cluster{port: serverPort}.Do(ctx, handOff, members)
		if !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}

func TestParseNodesReadsEachFormOfAddress(t *testing.T) {
	for address, want := range map[string][2]string{
		"10.0.0.1:6379@16379": {"10.0.0.1", ""}, "fd00::1:6379@16379,db-0.db": {"fd00::1", "db-0.db"}, ":0@0": {"", ""},
		"10.0.0.1:6379@16379,,shard-id=ab": {"10.0.0.1", ""},
	} {
		_, self, err := parseNodes("a " + address + " myself,master - 0 0 1 connected 5\r\n\r\n")
		if got := [2]string{self.ip, self.hostname}; err != nil || got != want {
			t.Errorf("%s gives %q: %v", address, got, err)
		}
	}
}

func FuzzParseNodes(f *testing.F) {
	f.Add(threeShards().list(0))
	f.Add("a :0@0,db-0 myself,master - 0 0 1 connected 0-16383 7 [77->-b]\n")
	f.Fuzz(func(t *testing.T, list string) {
		nodes, self, err := parseNodes(list)
		if err != nil {
			return
		}
		owners := ownersOf([]*nodeAnswer{{Value: nodeState{nodes: nodes, self: self}}})
		for id := range shardsOf(owners) {
			if len(nodes[id].slots) == 0 {
				t.Errorf("%q has a shard, and no slots", id)
			}
		}
	})
}
