package prober

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
	"quorate.dev/quorate/pkg/controller/system/profiles"
	"quorate.dev/quorate/pkg/controller/system/recipe"
	"quorate.dev/quorate/pkg/controller/system/wire"
	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

// subject is a driver, with what its system said at three moments: settled; rolled,
// by when another member leads; and one-down, after a follower has then stopped.
type subject struct {
	*testing.T
	name, dir string
}

// forEachDriver fails for a driver or a built-in recipe that has no recordings.
func forEachDriver(t *testing.T, test func(subject)) {
	names := sets.KeySet(kinds).Delete("recipe").Insert(recipe.Builtins()...)
	together(t, names, func(t *testing.T, name string, _ sets.Empty) { test(subjectOf(t, name)) })
}

// together runs subtests that mostly wait, more at once than t.Parallel would.
func together[T any](t *testing.T, cases map[string]T, test func(*testing.T, string, T)) {
	var running sync.WaitGroup
	for name, value := range cases {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, name, value) }) })
	}
	running.Wait()
}

func (s subject) at(moment string) *recording.Recording {
	s.Helper()
	r, err := recording.Read(os.DirFS(filepath.Join(s.dir, moment)))
	if err != nil {
		s.Fatalf("%s: %v", moment, err)
	}
	// What only one member was asked about the cluster, another may be asked in its place.
	for _, replies := range r.Replies {
		for _, others := range r.Replies {
			for request, reply := range others {
				if _, has := replies[request]; !has {
					replies[request] = reply
				}
			}
		}
	}
	return r
}

func (s subject) driver(r *recording.Recording) driver.Driver {
	config := driver.Config{Spec: new(profiles.Of("").Membership(r.Membership))}
	if r.Membership.Recipe != nil && r.Membership.Access().HasCredentials() {
		config.Access.Token = "a token"
	}
	d, err := New(config)
	if err != nil {
		s.Fatal(err)
	}
	return d
}

// observe fails if the driver runs into the deadline that the prober gives it.
func (s subject) observe(r *recording.Recording, route wire.Route) driver.View {
	s.Helper()
	spec := profiles.Of("").Membership(r.Membership)
	ctx, cancel := context.WithTimeout(wire.With(s.Context(), route), Timeout(&spec))
	defer cancel()
	view := s.driver(r).Observe(ctx, r.Members)
	if ctx.Err() != nil {
		s.Error("the observation took all of its time")
	}
	return view
}

func (s subject) view(r *recording.Recording) driver.View { return s.observe(r, r.Player()) }

// leaders names those that lead the system, or its first shard where each has a leader.
func leaders(view driver.View) []string {
	first := ""
	for _, report := range view.Reports {
		if report.Shard != "" && (first == "" || report.Shard < first) {
			first = report.Shard
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(view.Reports)), func(name string) bool {
		return view.Reports[name].Role != v1alpha1.RoleLeader || view.Reports[name].Shard != first
	})
}

func (s subject) leader(r *recording.Recording) driver.Peer {
	s.Helper()
	view := s.view(r)
	names := leaders(view)
	if first := view.Reports[r.Members[0].Name]; first.Healthy && first.Role == "" {
		s.Skip("no member leads")
	} else if len(names) != 1 {
		s.Fatalf("the leaders are %v", names)
	}
	return r.Members[v1alpha1.Ordinal(names[0])]
}

func (s subject) expectNobodyDown(view driver.View, but string) {
	s.Helper()
	if slices.ContainsFunc(view.List, func(listed driver.ListEntry) bool { return listed.Down && listed.Name != but }) {
		s.Errorf("a member is taken for down in %+v", view)
	}
}

// lists is false for a system that gives its list of members only after a login which a recipe cannot make.
func (s subject) lists() bool { return s.name != "cockroachdb" && s.name != "minio" }

func TestConformanceAtRest(t *testing.T) {
	forEachDriver(t, func(s subject) {
		r := s.at("rolled")
		view := s.view(r)
		for _, peer := range r.Members {
			report := view.Reports[peer.Name]
			votes := slices.Contains(view.List, driver.ListEntry{Name: peer.Name, Voter: true})
			if !report.Healthy || report.Critical != "" || votes != s.lists() {
				s.Errorf("%s is no healthy voter in %+v", peer.Name, view)
			}
		}
		if (s.lists() && len(view.List) != len(r.Members)) || view.Hold != "" || (view.Spare != nil && *view.Spare < 1) {
			s.Errorf("the members cannot spare one in %+v", view)
		}
	})
}

func TestConformanceWithAMemberDown(t *testing.T) {
	forEachDriver(t, func(s subject) {
		r := s.at("one-down")
		view := s.view(r)
		for _, peer := range r.Members {
			if report, asked := view.Reports[peer.Name]; asked != (peer.IP != "") || asked != report.Healthy {
				s.Errorf("%s has the address %q, and the report %+v", peer.Name, peer.IP, report)
			} else if !asked {
				s.expectNobodyDown(view, peer.Name)
			}
		}
		if view.List == nil && s.lists() {
			s.Error("the others give no list")
		}
	})
}

// misbehaviours are what a member does with a connection. With nil, it refuses it.
var misbehaviours = map[string]func(net.Conn){
	"refuses":  nil,
	"frozen":   func(net.Conn) {},
	"hangs up": func(conn net.Conn) { _ = conn.Close() },
	"slow": func(conn net.Conn) {
		for range time.Tick(200 * time.Millisecond) {
			if _, err := io.WriteString(conn, "+"); err != nil {
				return
			}
		}
	},
	"rubbish":      says("\x00\xff\x10 no such protocol\r\n\r\n"),
	"a web page":   says("HTTP/1.1 200 OK\r\n\r\n<html>"),
	"a huge array": says("*99999999999\r\n"),
	"a huge frame": says("\x7f\xff\xff\x7f\x7f\xff\xff\x7f\x7f\xff\xff\x7f\x7f\xff\xff\x7f"),
}

func says(text string) func(net.Conn) {
	return func(conn net.Conn) {
		_, _ = io.WriteString(conn, text)
		_ = conn.Close()
	}
}

// misbehaving has the driver's own client meet one member, while the rest answer as recorded.
func misbehaving(r *recording.Recording, name string, serve func(net.Conn)) wire.Route {
	return wire.Route{
		Dial: func(_ context.Context, peer driver.Peer, _ int32) (net.Conn, error) {
			if serve == nil || peer.Name != name {
				return nil, errors.New("connection refused")
			}
			near, far := net.Pipe()
			go func() { _, _ = io.Copy(io.Discard, far) }()
			go serve(far)
			return near, nil
		},
		Tap: func(peer driver.Peer, request string, send func() (wire.Reply, error)) (wire.Reply, error) {
			if peer.Name == name {
				return send()
			}
			return r.Player().Tap(peer, request, send)
		},
	}
}

func (s subject) expectUnknown(r *recording.Recording, view driver.View, name string) {
	s.Helper()
	report := view.Reports[name]
	if report.Healthy || report.Message == "" || report.Role == v1alpha1.RoleLeader || len(view.Reports) != len(r.Members) {
		s.Errorf("%s is not reported as unknown in %+v", name, view)
	}
	s.expectNobodyDown(view, "")
}

func TestConformanceWithAMemberThatMisbehaves(t *testing.T) {
	forEachDriver(t, func(s subject) {
		r := s.at("rolled")
		together(s.T, misbehaviours, func(t *testing.T, _ string, serve func(net.Conn)) {
			together(t, r.Replies, func(t *testing.T, name string, _ map[string]recording.Reply) {
				s := subject{t, s.name, s.dir}
				view := s.observe(r, misbehaving(r, name, serve))
				s.expectUnknown(r, view, name)
				for other, report := range view.Reports {
					if report.Silent != (other == name) {
						s.Errorf("%s has the report %+v", other, report)
					}
				}
			})
		})
	})
}

func TestConformanceWithRepliesThatDoNotFit(t *testing.T) {
	forEachDriver(t, func(s subject) {
		for name := range s.at("rolled").Replies {
			for _, body := range []string{"", "null", "{}", "[]", "[null]", `"text"`, `{"status": 1}`, "<html>"} {
				r := s.at("rolled")
				for request := range r.Replies[name] {
					r.Replies[name][request] = recording.Reply{Reply: wire.Reply{Body: []byte(body)}}
				}
				s.expectUnknown(r, s.view(r), name)
			}
		}
	})
}

func TestConformanceWithAStaleList(t *testing.T) {
	forEachDriver(t, func(s subject) {
		want := s.view(s.at("rolled"))
		for name, stale := range s.at("one-down").Replies {
			r := s.at("rolled")
			if !slices.Contains(leaders(want), name) {
				maps.Copy(r.Replies[name], stale)
			}
			if got := s.view(r); !slices.Equal(got.List, want.List) {
				s.Errorf("with %s out of date, the list is %+v, want %+v", name, got.List, want.List)
			}
		}
	})
}

func TestConformanceWithNoLeader(t *testing.T) {
	forEachDriver(t, func(s subject) {
		r := s.at("rolled")
		gone := s.leader(r)
		r.Members[gone.Ordinal].IP = ""
		view := s.view(r)
		if len(leaders(view)) > 0 {
			s.Errorf("a member leads in %+v", view)
		}
		s.expectNobodyDown(view, gone.Name)
	})
}

func TestConformanceWithTwoClaimedLeaders(t *testing.T) {
	forEachDriver(t, func(s subject) {
		before := s.at("settled")
		r := s.at("rolled")
		deposed := s.leader(before)
		leader := s.leader(r)
		r.Replies[deposed.Name] = before.Replies[deposed.Name]
		view := s.view(r)
		undecided := view.Hold != "" && view.List == nil
		decided := slices.Equal(leaders(view), []string{leader.Name}) && !view.Reports[deposed.Name].Healthy
		if deposed == leader || (!undecided && !decided) {
			s.Errorf("%s and %s claim to lead, and the view is %+v", deposed.Name, leader.Name, view)
		}
	})
}

// A recording has only an observation's replies, so a call that tried to change anything would fail.
func TestConformanceWithACallRepeatedAfterACrash(t *testing.T) {
	forEachDriver(t, func(s subject) {
		switch s.name {
		case "hooks":
			s.Skip("each hook is its user's to make safe")
		case "zookeeper":
			s.Skip("its calls read and write in one session, so its own TestJoin and TestLeaveEndsWithAWrite repeat them on a stand-in server")
		}
		r := s.at("rolled")
		d := s.driver(r)
		ctx := wire.With(s.Context(), r.Player())
		view := s.view(r)
		leads := func(peer driver.Peer) bool { return view.Reports[peer.Name].Role == v1alpha1.RoleLeader }
		via := r.Members[max(0, slices.IndexFunc(r.Members, leads))]
		other := r.Members[(via.Ordinal+1)%3]
		if s.name == "opensearch" { // Its shards are counted only while a member leaves.
			r.Replies[via.Name]["allocation"] = recording.Reply{Reply: wire.Reply{Body: []byte("[]")}}
		}
		left := driver.Peer{Name: "left-9", Ordinal: 9, Host: "left-9.example", Phase: phase.Removing}
		for call, err := range map[string]error{
			"Join":    d.Do(ctx, driver.Call{Verb: driver.Join, Via: via, About: other}, nil),
			"Leave":   d.Do(ctx, driver.Call{Verb: driver.Leave, Via: via, About: left}, nil),
			"HandOff": d.Do(ctx, driver.Call{Verb: driver.HandOff, Via: other, About: via}, nil),
		} {
			if err != nil {
				s.Errorf("%s, repeated after it has taken effect: %v", call, err)
			}
		}
	})
}
