package prober

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
	"quorate.dev/quorate/pkg/controller/system/wire"
	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

// subjectOf finds the system's folder whose replies were recorded with a driver, or a built-in recipe.
func subjectOf(t *testing.T, name string) subject {
	t.Helper()
	folders, _ := filepath.Glob("../*/replies")
	ofModes, _ := filepath.Glob("../*/*/replies")
	for _, dir := range append(folders, ofModes...) {
		s := subject{t, name, dir}
		if m := s.at("settled").Membership; m.Driver().Name == name || (m.Recipe != nil && m.Recipe.Name == name) {
			return s
		}
	}
	t.Fatalf("no system's folder has replies for %s", name)
	return subject{}
}

func TestLeaderThatLeavesByStoppingLeadsUntilThen(t *testing.T) {
	for _, name := range []string{"valkey", "patroni"} {
		s := subjectOf(t, name)
		r := s.at("rolled")
		leader := s.leader(r)
		r.Members[leader.Ordinal].Phase = phase.Leaving
		view := s.view(r)
		unwell := slices.ContainsFunc(slices.Collect(maps.Values(view.Reports)), func(r driver.Report) bool { return !r.Healthy })
		if len(view.List) != 2 || view.Hold != "" || unwell {
			t.Errorf("%s: the view is %+v", name, view)
		}
	}
}

// edit changes one request's reply from every member. With no from, it replaces the reply.
type edit struct {
	request, from, to string
	status            int
}

func (s subject) edited(edits []edit) driver.View {
	r := s.at("rolled")
	for _, e := range edits {
		changed := false
		for _, replies := range r.Replies {
			body := e.to
			old := string(replies[e.request].Body)
			if e.from != "" {
				body = strings.ReplaceAll(old, e.from, e.to)
				if body == old {
					continue
				}
			}
			replies[e.request] = recording.Reply{Reply: wire.Reply{Status: e.status, Body: []byte(body)}}
			changed = true
		}
		if !changed {
			s.Fatalf("no reply to %s has %s", e.request, e.from)
		}
	}
	return s.view(r)
}

// Each case is a real recording, edited to show a state that the tests on real nodes do not reach.
func TestWhatEachSystemHoldsAndSpares(t *testing.T) {
	const uncapped = -9
	yellow := []edit{{"health", `"green"`, `"yellow"`, 0}, {"health", `"unassigned_shards":0`, `"unassigned_shards":3`, 0},
		{"settings", "", `{"transient": {}}`, 0}}
	for name, test := range map[string]struct {
		system string
		edits  []edit
		hold   string
		spare  int
	}{
		"an arbiter": {
			"mongodb", []edit{{"replSetGetConfig", `2.mongodb:27017","arbiterOnly":false`, `2.mongodb:27017","arbiterOnly":true`, 0}}, "", 0,
		},
		"a new configuration": {"mongodb",
			[]edit{{"replSetGetConfig", `"commitmentStatus":true`, `"commitmentStatus":false`, 0}}, "committed", 1},
		"a shard that is missing": {"opensearch", yellow, "yellow", 0},
		"one with no node": {"opensearch",
			append(yellow, edit{"health", `"number_of_replicas":1`, `"number_of_replicas":3`, 0}), "", 0},
		"an index with one copy": {"opensearch", []edit{{"health", `"number_of_replicas":1`, `"number_of_replicas":0`, 0}},
			"", 0},
		"no index": {"opensearch", []edit{{"health", `"indices"`, `"other"`, 0}}, "", 1},
		"a pause":  {"patroni", []edit{{"cluster", `{"members"`, `{"pause": true, "members"`, 0}}, "paused", 2},
		"strict standbys": {
			"patroni",
			[]edit{{"config", "", `{"synchronous_mode": true, "synchronous_mode_strict": true, "synchronous_node_count": 2}`, 0}},
			"", 0,
		},
		"an alarm": {"rabbitmq", []edit{{"alarms", "", `{}`, 503}}, "alarm", 1},
		"a stream with one copy": {"nats",
			[]edit{{"jsz", `"stream_detail": [`, `"stream_detail": [{"name": "single"},`, 0}}, "", 0},
		"a Sentinel out of touch": {"valkey", []edit{{"ckquorum", "OK 3", "OK 2", 0}}, "not yet in touch", 1},
		"a quorum of all":         {"valkey", []edit{{"primaries", `"quorum":2`, `"quorum":3`, 0}}, "", 0},
		"no tolerance": {"vault", []edit{{"autopilot", `"failure_tolerance":1`, `"failure_tolerance":0`, 0}},
			"tolerance", uncapped},
		"none in Consul": {"consul", []edit{{"autopilot", `"FailureTolerance":1`, `"FailureTolerance":0`, 429}},
			"tolerance", 1},
	} {
		t.Run(name, func(t *testing.T) {
			view := subjectOf(t, test.system).edited(test.edits)
			spare := ptr.Deref(view.Spare, uncapped)
			if spare != test.spare || (view.Hold == "") != (test.hold == "") || !strings.Contains(view.Hold, test.hold) {
				t.Errorf("it spares %d, and the view is %+v", spare, view)
			}
		})
	}
}

func TestValkeyWithNoPersistenceIsVolatile(t *testing.T) {
	noLog := edit{"info", "aof_enabled:1", "aof_enabled:0", 0}
	for name, test := range map[string]struct {
		edits    []edit
		volatile bool
	}{
		"an append-only file":         {nil, false},
		"save points":                 {[]edit{noLog, {"save", "", "3600 1", 0}}, false},
		"neither":                     {[]edit{noLog, {"save", "", "", 0}}, true},
		"no word on its save points":  {[]edit{noLog}, true},
		"neither, and out of sync":    {[]edit{noLog, {"info", "link_status:up", "link_status:down", 0}}, true},
		"neither, and a bad Sentinel": {[]edit{noLog, {"primaries", "", "[]", 0}}, true},
	} {
		for member, report := range subjectOf(t, "valkey").edited(test.edits).Reports {
			if report.Volatile != test.volatile {
				t.Errorf("with %s, %s has the report %+v", name, member, report)
			}
		}
	}
}

func TestOpenSearchKeepsTheVotingExclusionsOfItsUser(t *testing.T) {
	s := subjectOf(t, "opensearch")
	excluded := `"voting_config_exclusions":[{"node_name":"other"}]`
	for unelectable, edits := range map[bool][]edit{
		false: nil,
		true:  {{"state", `"voting_config_exclusions":[]`, excluded, 0}},
	} {
		for name, report := range s.edited(edits).Reports {
			if !report.Healthy || report.Unelectable != unelectable {
				t.Errorf("after the edits %v, %s has the report %+v", edits, name, report)
			}
		}
	}
}

func TestWhoHandsOffWhen(t *testing.T) {
	vault := subjectOf(t, "vault")
	if view := vault.view(vault.at("rolled")); !view.NoHandOffInRollout || view.NoHandOff {
		t.Errorf("Vault has %+v", view.Traits)
	}
}
