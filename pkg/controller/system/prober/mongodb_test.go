package prober

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

// mongoConfig gives the members, of which mongodb-2 is the primary, each some more settings.
func mongoConfig(settings ...string) func(*recording.Recording) {
	members := ""
	for id, more := range settings {
		members += fmt.Sprintf(`,{"_id": %d, "host": "mongodb-%[1]d.mongodb:27017", "votes": 1, %s}`, id, more)
	}
	return answer("replSetGetConfig", 0,
		`{"commitmentStatus": true, "config": {"version": 1, "members": [`+members[1:]+`]}}`)
}

func TestMongoDBCountsOnlyMembersThatCanStandIn(t *testing.T) {
	const ordinary, passive = `"priority": 1`, `"priority": 0`
	play(t, "mongodb", map[string]incident{
		"one that cannot lead":   {mongoConfig(passive, ordinary, ordinary), "spares 1 of 3"},
		"two that cannot":        {mongoConfig(passive, passive, ordinary), "spares 0 of 3"},
		"a delayed voter":        {mongoConfig(passive+`, "secondaryDelaySecs": 600`, ordinary, ordinary), "spares 0 of 3"},
		"the same, before 5.0.0": {mongoConfig(passive+`, "slaveDelay": 600`, ordinary, ordinary), "spares 0 of 3"},
	})
}

// outsideHosts has the members listed under one address,
// with a port each, in another order than that of their ordinals.
func outsideHosts(r *recording.Recording) {
	for ordinal, port := range []string{"30002", "30001", "30000"} {
		for _, request := range []string{"hello", "replSetGetConfig"} {
			reword(request, fmt.Sprintf("mongodb-%d.mongodb:27017", ordinal), "db.example.org:"+port)(r)
		}
	}
}

func TestMongoDBMembersUnderOutsideNames(t *testing.T) {
	unnamed := reword("hello", `"me":`, `"other":`)
	firstIsDown := reword("replSetGetStatus", `"name":"mongodb-0.mongodb:27017","health":1.0`, `"health":0.0`)
	all := []string{"mongodb-0", "mongodb-1", "mongodb-2"}
	for name, test := range map[string]struct {
		change func(*recording.Recording)
		listed []string
		down   string
	}{
		"each gives its name":       {inTurn(), all, ""},
		"one is down":               {inTurn(stopped(0), firstIsDown), all, "mongodb-0"},
		"two that are alike do not": {unnamed, all, ""},
		"two that differ do not": {inTurn(unnamed, firstIsDown),
			[]string{"db.example.org:30001", "db.example.org:30002", "mongodb-2"}, "db.example.org:30002"},
		"one is in no replica set": {answer("hello", 0, `{"isWritablePrimary": false}`, "mongodb-0"),
			[]string{"db.example.org:30002", "mongodb-1", "mongodb-2"}, ""},
	} {
		var want []driver.ListEntry
		for _, listed := range test.listed {
			want = append(want, driver.ListEntry{Name: listed, Voter: true, Down: listed == test.down})
		}
		if view := viewAfter(t, "mongodb", outsideHosts, test.change); !slices.Equal(view.List, want) {
			t.Errorf("%s: the list is %+v", name, view.List)
		}
	}
}

func TestMongoDBTakesNoOutsideMemberForOneThatIsDown(t *testing.T) {
	view := viewAfter(t, "mongodb", stopped(0), reword("replSetGetConfig", "mongodb-0.mongodb:", "arbiter-0.arbiter:"))
	if view.List[0].Name != "arbiter-0.arbiter:27017" {
		t.Errorf("the list is %+v", view.List)
	}
}

// A recording takes no connection, so a leave that finds its entry fails at the change.
func TestMongoDBLeaveUnderOutsideNamesIsNotTakenForDone(t *testing.T) {
	for name, change := range map[string]func(*recording.Recording){"running": inTurn(), "down": stopped(0)} {
		s := subjectOf(t, "mongodb")
		r := s.at("rolled")
		inTurn(outsideHosts, change)(r)
		leave := driver.Call{Verb: driver.Leave, Via: r.Members[2], About: r.Members[0]}
		if s.driver(r).Do(wire.With(t.Context(), r.Player()), leave, r.Members) == nil {
			t.Errorf("a member that is %s has left with no change", name)
		}
	}
}

func TestMongoDBAsksForNamesOnlyWhereItNeedsThem(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*recording.Recording)
		asked  int32
	}{"pods' names": {inTurn(), 0}, "outside names": {outsideHosts, 3}} {
		for _, verb := range []driver.Verb{driver.Join, driver.Leave} {
			s := subjectOf(t, "mongodb")
			r := s.at("rolled")
			test.change(r)
			var asked atomic.Int32
			route := r.Player()
			route.Tap = func(peer driver.Peer, request string, send func() (wire.Reply, error)) (wire.Reply, error) {
				if request == "hello" {
					asked.Add(1)
				}
				return r.Player().Tap(peer, request, send)
			}
			// A recording takes no change, so the call may fail.
			call := driver.Call{Verb: verb, Via: r.Members[2], About: r.Members[0]}
			_ = s.driver(r).Do(wire.With(t.Context(), route), call, r.Members)
			if asked.Load() != test.asked {
				t.Errorf("%s under %s asks %d members for their names", verb, name, asked.Load())
			}
		}
	}
}
