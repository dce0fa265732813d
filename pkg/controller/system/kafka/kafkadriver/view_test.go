package kafkadriver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

const now = 1_000_000

// cluster has the controllers 0 to 2, of which 0 leads, and the brokers 3 to 5. Each node's ID is its member's ordinal.
type cluster struct {
	members  []driver.Peer
	quorum   quorum
	metadata metadata
	minimums map[string]int
	// combined has the controllers say that they are brokers too.
	combined bool
	// failures replace the replies to some requests, named as in db-3/quorum.
	failures map[string]error
}

func newCluster() *cluster {
	c := &cluster{quorum: quorum{Epoch: 7}, minimums: map[string]int{"orders": 2}, failures: map[string]error{}}
	c.metadata = metadata{Cluster: "one", Topics: []topic{
		{Name: "orders", Partitions: []partition{{Replicas: []int32{3, 4, 5}, InSync: []int32{3, 4, 5}}}},
	}}
	for id := range int32(6) {
		name := fmt.Sprint("db-", id)
		c.members = append(c.members, driver.Peer{
			Name:    name,
			Ordinal: int(id),
			Host:    name + ".db",
			Run:     driver.Run{IP: name},
		})
		if id < 3 {
			c.quorum.Voters = append(c.quorum.Voters, replica{ID: id, Host: name + ".db", Fetched: now, CaughtUp: now})
			continue
		}
		c.quorum.Observers = append(c.quorum.Observers, replica{ID: id, Fetched: now, CaughtUp: now})
		c.metadata.Brokers = append(c.metadata.Brokers, broker{ID: id, Host: "outside.example"})
	}
	return c
}

func (c *cluster) partition() *partition { return &c.metadata.Topics[0].Partitions[0] }

func (c *cluster) stop(broker int32) {
	c.members[broker].IP = ""
	c.metadata.Brokers = slices.Delete(c.metadata.Brokers, int(broker)-3, int(broker)-2)
	c.partition().InSync = slices.DeleteFunc(c.partition().InSync, func(id int32) bool { return id == broker })
}

func (c *cluster) reply(peer driver.Peer, request string, _ func() (wire.Reply, error)) (reply wire.Reply, err error) {
	isController := peer.Ordinal < 3
	failure := c.failures[peer.Name+"/"+request]
	switch {
	case failure != nil:
		err = failure
	case request == "controller" && isController:
		reply.Body = []byte("listens")
	case request == "quorum" && !isController, request == "own-quorum" && peer.Ordinal == int(c.quorum.Leader):
		reply.Body, err = json.Marshal(c.quorum)
	case request == "node":
		reply.Body, err = json.Marshal(node{ID: new(int32(peer.Ordinal)), OnlyController: isController && !c.combined})
	case request == "controller" || isController:
		err = errors.New("connection refused")
	case request == "minimums":
		reply.Body, err = json.Marshal(c.minimums)
	default:
		reply.Body, err = json.Marshal(c.metadata)
	}
	return reply, err
}

func (c *cluster) view(t *testing.T) driver.View {
	return kafka{spec: &v1alpha1.KafkaDriver{}}.Observe(wire.With(t.Context(), wire.Route{Tap: c.reply}), c.members)
}

// summary has all in a view that differs from that of a whole cluster.
func (c *cluster) summary(view driver.View) string {
	var said []string
	for _, peer := range c.members {
		report, asked := view.Reports[peer.Name]
		if asked && !report.Healthy {
			said = append(said, peer.Name+": "+report.Message)
		}
		if report.Critical != "" {
			said = append(said, peer.Name+" is critical: "+report.Critical)
		}
		i := slices.IndexFunc(view.List, func(listed driver.ListEntry) bool { return listed.Name == peer.Name })
		switch {
		case i < 0 && view.List != nil:
			said = append(said, peer.Name+" is not listed")
		case i >= 0 && view.List[i].Down:
			said = append(said, peer.Name+" is down")
		}
	}
	if view.Spare != nil && *view.Spare == 0 {
		said = append(said, "none is spared")
	}
	said = append(said, view.Hold, view.Refusal)
	said = slices.DeleteFunc(said, func(text string) bool { return text == "" })
	return strings.Join(said, " | ")
}

func TestSeparateRoles(t *testing.T) {
	c := newCluster()
	view := c.view(t)
	for i, peer := range c.members {
		want := driver.Report{Healthy: true, Role: v1alpha1.RoleFollower}
		if i == 0 {
			want.Role = v1alpha1.RoleLeader
		}
		if i < 3 {
			want.Order = 1
		}
		entry := driver.ListEntry{Name: peer.Name, Voter: i < 3, Observer: i >= 3}
		if view.Reports[peer.Name] != want || view.List[i] != entry {
			t.Errorf("%s is not %+v in %+v", peer.Name, want, view)
		}
	}
	if *view.Spare != 1 || view.Hold != "" {
		t.Errorf("the view is %+v", view)
	}
}

func TestOneRoleAlone(t *testing.T) {
	for _, first := range []int{0, 3} {
		c := newCluster()
		c.members = c.members[first : first+3]
		view := c.view(t)
		noVote := func(listed driver.ListEntry) bool { return !listed.Voter }
		if c.summary(view) != "" || len(view.List) != 3 || slices.ContainsFunc(view.List, noVote) {
			t.Errorf("from db-%d on, the view is %+v", first, view)
		}
	}
}

func TestView(t *testing.T) {
	const needed = " is critical: 1 partition would have fewer replicas in sync than min.insync.replicas | "
	refused := errors.New("connection refused")
	for name, test := range map[string]struct {
		change func(*cluster)
		want   string
	}{
		"a broker is out of sync": {func(c *cluster) { c.partition().InSync = []int32{3, 4} },
			"db-3" + needed + "db-4" + needed + "db-5: it is out of sync for 1 partition | none is spared"},
		"a broker is down": {func(c *cluster) { c.stop(5) }, "db-3" + needed + "db-4" + needed + "none is spared"},
		"one replica is enough": {func(c *cluster) { c.partition().InSync, c.minimums["orders"] = []int32{3, 4}, 1 },
			"db-5: it is out of sync for 1 partition"},
		"a topic has one replica": {func(c *cluster) { *c.partition() = partition{[]int32{3}, []int32{3}} },
			"none is spared"},
		"a replica is on a broker that has gone": {func(c *cluster) { *c.partition() = partition{[]int32{3, 9}, []int32{3}} },
			"db-3" + needed + "none is spared"},
		"a controller is behind": {func(c *cluster) { c.quorum.Voters[1].CaughtUp -= 2001 },
			"db-1: it has not caught up with the metadata log"},
		"a controller is just in time": {func(c *cluster) { c.quorum.Voters[1].CaughtUp -= 2000 }, ""},
		"a controller has yet to fetch from a new leader": {func(c *cluster) {
			c.quorum.Voters[1].CaughtUp = -1
			c.quorum.Voters[1].Fetched = -1
		}, "db-1: it has not caught up with the metadata log"},
		"a controller is long gone": {func(c *cluster) {
			c.members[1].IP = ""
			c.quorum.Voters[1].Fetched = 0
		}, "db-1 is down"},
		"a controller's new pod does not listen yet": {func(c *cluster) { c.failures["db-1/controller"] = refused },
			"db-1: connection refused"},
		"a voter's broker does not answer": {func(c *cluster) {
			*c.partition() = partition{[]int32{1, 3, 4}, []int32{1, 3, 4}}
		}, "db-1: connection refused"},
		"a broker is cut off from the controllers": {func(c *cluster) { c.failures["db-3/quorum"] = refused },
			"db-3: it cannot reach an active controller: connection refused"},
		"a broker with replicas is scaled away": {func(c *cluster) { c.members[5].Phase = phase.Removing },
			"db-5 is critical: it has replicas of 1 partition; move them with kafka-reassign-partitions.sh"},
		"an empty broker is scaled away": {func(c *cluster) {
			c.members[5].Phase = phase.Removing
			c.metadata.Topics = nil
		}, "db-5 is not listed"},
		"a broker that is down is scaled away": {func(c *cluster) {
			c.stop(5)
			c.members[5].Phase = phase.Removing
			c.minimums["orders"] = 1
		}, ""},
		"a minimum is unknown": {func(c *cluster) { clear(c.minimums) },
			"db-3 does not give the partitions or the min.insync.replicas of 1 topics"},
		"the partitions are not given": {func(c *cluster) { c.failures["db-3/partitions"] = refused },
			"db-0: connection refused | db-1: connection refused | db-2: connection refused | " +
				"none is spared | db-3 does not tell which replicas are in sync: connection refused"},
		"the user may not read the topics' settings": {func(c *cluster) { c.failures["db-3/minimums"] = driver.ErrRefused },
			"db-0: access denied | db-1: access denied | db-2: access denied | db-3: access denied"},
		"no broker runs": {func(c *cluster) { c.stop(5); c.stop(4); c.stop(3) }, ""},
		"the brokers' port is wrong": {func(c *cluster) {
			c.members = c.members[:3]
			c.combined = true
		},
			"db-0: connection refused | db-1: connection refused | db-2: connection refused | " +
				"none is spared | no broker tells which replicas are in sync"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster()
			test.change(c)
			if got := c.summary(c.view(t)); got != test.want {
				t.Errorf("got  %q\nwant %q", got, test.want)
			}
		})
	}
}

// combinedWithoutRelay has three members that are both controllers and brokers. No broker gets its request
// for the quorum through, as happens for half a minute after the active controller has been cut off.
func combinedWithoutRelay(t *testing.T, controllersSay error) driver.View {
	c := newCluster()
	c.members = c.members[:3]
	c.metadata.Brokers = []broker{{ID: 0, Host: "db-0.db"}, {ID: 1, Host: "db-1.db"}, {ID: 2, Host: "db-2.db"}}
	tap := func(peer driver.Peer, request string, _ func() (wire.Reply, error)) (reply wire.Reply, err error) {
		switch {
		case request == "brokers":
			reply.Body, err = json.Marshal(c.metadata)
		case request == "node":
			reply.Body, err = json.Marshal(node{ID: new(int32(peer.Ordinal))})
		case request == "own-quorum" && controllersSay != nil:
			err = controllersSay
		case request == "own-quorum" && peer.Ordinal == int(c.quorum.Leader):
			reply.Body, err = json.Marshal(c.quorum)
		default:
			err = context.DeadlineExceeded
		}
		return reply, err
	}
	return kafka{spec: &v1alpha1.KafkaDriver{}}.Observe(wire.With(t.Context(), wire.Route{Tap: tap}), c.members)
}

func TestQuorumIsSeenThoughNoBrokerReachesIt(t *testing.T) {
	view := combinedWithoutRelay(t, nil)
	if len(view.List) != 3 || view.Reports["db-0"].Role != v1alpha1.RoleLeader || view.Hold == "" {
		t.Errorf("the view is %+v", view)
	}
}

func TestBrokersAreHeldWithNoActiveController(t *testing.T) {
	for _, controllersSay := range []error{errors.New("it does not lead"), driver.ErrRefused} {
		view := combinedWithoutRelay(t, controllersSay)
		if view.List != nil || view.Hold != noActiveController {
			t.Errorf("after %q the view is %+v", controllersSay, view)
		}
		for name, report := range view.Reports {
			if report.Healthy || report.Refused {
				t.Errorf("after %q, %s is %+v", controllersSay, name, report)
			}
		}
	}
}
