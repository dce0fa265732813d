package zookeeperdriver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

type answer = driver.Answer[state]

func (e ensemble) Observe(ctx context.Context, members []driver.Peer) driver.View {
	answers := driver.AskEach(ctx, members, driver.Timeout, e.state)
	view := driver.View{Reports: map[string]driver.Report{}}
	head := newestLeader(answers)
	for _, a := range answers {
		view.Reports[a.Name] = report(a, head, len(members))
	}
	if head == nil {
		return view
	}
	c, err := e.readConfig(ctx, head.Peer)
	if driver.IsRefusal(err) {
		view.Refusal = err.Error()
		return view
	} else if err != nil {
		view.Reports[head.Name] = driver.Report{Role: v1alpha1.RoleLeader, Message: err.Error()}
		return view
	}
	view.List = memberList(c, members, head.Peer)
	view.JoinsAsObserver = true
	markLearners(view)
	e.markDown(ctx, view, head, answers)
	return view
}

// Inspect gives the two halves of the zxid. A server with no quorum gives none, unless it serves reads.
func (e ensemble) Inspect(ctx context.Context, peer driver.Peer) (driver.Position, error) {
	said, err := e.state(ctx, peer)
	if err != nil || said.mode == notServing {
		return driver.Position{}, err
	}
	return driver.Position{
		KnowsLeader: said.mode != readOnly,
		Term:        int64(said.epoch()),
		Index:       new(int64(uint32(said.zxid))),
	}, nil
}

// newestLeader allows for a deposed leader, which takes a few ticks to notice.
func newestLeader(answers []*answer) (head *answer) {
	for _, a := range answers {
		if a.Value.mode == leader && (head == nil || a.Value.zxid > head.Value.zxid) {
			head = a
		}
	}
	return head
}

func report(a, head *answer, members int) driver.Report {
	said := a.Value.mode
	switch {
	case a.Err != nil:
		return driver.Silent(a.Err)
	case a == head, said == standalone && members == 1:
		return driver.Report{Role: v1alpha1.RoleLeader, Healthy: true}
	case said == follower:
		return driver.Report{Role: v1alpha1.RoleFollower, Healthy: true}
	case said == observer:
		return driver.Report{Role: v1alpha1.RoleLearner, Healthy: true}
	case said == leader:
		return driver.Report{Message: "claims to lead, but " + head.Name + " is further ahead"}
	case said == standalone:
		return driver.Report{
			Message: "runs standalone, apart from the other members; list them all, and set standaloneEnabled=false",
		}
	case said == readOnly:
		return driver.Report{Message: "serves only reads, for lack of a quorum"}
	}
	return driver.Report{Message: "is not serving: it is starting, catching up, or without a quorum"}
}

// memberList names the servers in the list that head gave.
func memberList(c config, members []driver.Peer, head driver.Peer) []driver.ListEntry {
	names := map[int64]string{}
	for _, peer := range members {
		if s, listed := c.find(peer); listed {
			names[s.id] = peer.Name
		}
	}
	// Static configurations often give a server's own line the address 0.0.0.0.
	if _, listed := c.find(head); !listed {
		if i := slices.IndexFunc(c.servers, server.unspecified); i >= 0 {
			names[c.servers[i].id] = head.Name
		}
	}
	list := make([]driver.ListEntry, len(c.servers))
	for i, s := range c.servers {
		list[i] = driver.ListEntry{Name: cmp.Or(names[s.id], s.String()), Voter: s.votes, Observer: !s.votes}
	}
	return list
}

// markLearners corrects the servers that follow without a vote, which call themselves followers too.
func markLearners(view driver.View) {
	for name, r := range view.Reports {
		if r.Role == v1alpha1.RoleFollower && !slices.Contains(view.List, driver.ListEntry{Name: name, Voter: true}) {
			r.Role = v1alpha1.RoleLearner
			view.Reports[name] = r
		}
	}
}

// markDown marks the voters that did not show themselves serving. The leader counts its followers but does
// not name them, so those are down only if the ones that did show themselves make up the whole count.
func (e ensemble) markDown(ctx context.Context, view driver.View, head *answer, answers []*answer) {
	missing := func(listed driver.ListEntry) bool { return listed.Voter && !view.Reports[listed.Name].Healthy }
	if !slices.ContainsFunc(view.List, missing) {
		return
	}
	following := 0
	for _, a := range answers {
		if view.Reports[a.Name].Role == v1alpha1.RoleFollower && a.Value.epoch() == head.Value.epoch() {
			following++
		}
	}
	reply, _ := e.client().Say(ctx, head.Peer, "mntr") // No reply gives no count.
	if synced, known := parseSynced(reply); known && synced == following {
		for i, listed := range view.List {
			view.List[i].Down = missing(listed)
		}
	}
}

// mode is a server's own word for its part.
type mode string

const (
	// notServing is a server that is starting, catching up or without a quorum.
	notServing mode = ""
	leader     mode = "leader"
	follower   mode = "follower"
	observer   mode = "observer"
	standalone mode = "standalone"
	readOnly   mode = "read-only"
)

// state is the answer to srvr.
type state struct {
	mode mode
	zxid uint64
}

// epoch grows with every election.
func (s state) epoch() uint64 { return s.zxid >> 32 }

func (e ensemble) state(ctx context.Context, peer driver.Peer) (state, error) {
	reply, err := e.client().Say(ctx, peer, "srvr")
	if err != nil {
		return state{}, err
	}
	return parseState(reply)
}

func parseState(reply string) (state, error) {
	if strings.Contains(reply, "not currently serving requests") {
		return state{mode: notServing}, nil
	}
	said := mode(Field(reply, "Mode:"))
	zxid, err := strconv.ParseUint(strings.TrimPrefix(Field(reply, "Zxid:"), "0x"), 16, 64)
	switch said {
	case leader, follower, observer, standalone, readOnly:
		if err == nil {
			return state{said, zxid}, nil
		}
	}
	return state{}, errors.New("srvr: the reply is not a ZooKeeper server's state; " +
		"check clientPort and tls in spec.membership.zookeeper, and that 4lw.commands.whitelist has srvr")
}

// parseSynced reads from a leader's mntr how many other voters follow it.
// There is no count if mntr is not in 4lw.commands.whitelist.
func parseSynced(reply string) (voters int, known bool) {
	all, errAll := count(reply, "zk_synced_followers")
	voteless, errVoteless := count(reply, "zk_synced_non_voting_followers")
	if errAll != nil || errVoteless != nil || voteless < 0 || all < voteless {
		return 0, false
	}
	return all - voteless, true
}

// count reads a whole number from mntr. The Prometheus metrics provider prints 2 as 2.0.
func count(reply, key string) (int, error) {
	return strconv.Atoi(strings.TrimSuffix(Field(reply, key+"\t"), ".0"))
}
