package prober

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

// incident is a change to three members at rest, and the summary of the view that follows.
type incident struct {
	change func(*recording.Recording)
	want   string
}

// reword edits one request's reply from the named members, or with none from all.
func reword(request, from, to string, names ...string) func(*recording.Recording) {
	return func(r *recording.Recording) {
		for name, replies := range r.Replies {
			reply := replies[request]
			if len(names) == 0 || slices.Contains(names, name) {
				reply.Body = bytes.ReplaceAll(reply.Body, []byte(from), []byte(to))
				replies[request] = reply
			}
		}
	}
}

// answer sets one request's reply from the named members, or with none from all.
func answer(request string, status int, body string, names ...string) func(*recording.Recording) {
	return func(r *recording.Recording) {
		for name, replies := range r.Replies {
			if len(names) == 0 || slices.Contains(names, name) {
				replies[request] = recording.Reply{Reply: wire.Reply{Status: status, Body: []byte(body)}}
			}
		}
	}
}

// stopped has the members with these ordinals not run.
func stopped(ordinals ...int) func(*recording.Recording) {
	return func(r *recording.Recording) {
		for _, ordinal := range ordinals {
			r.Members[ordinal].IP = ""
		}
	}
}

// only leaves the set with its first members.
func only(count int) func(*recording.Recording) {
	return func(r *recording.Recording) { r.Members = r.Members[:count] }
}

// savedAndRead has the replies go through files, as those of probe --replies do.
func savedAndRead(t *testing.T) func(*recording.Recording) {
	return func(r *recording.Recording) {
		dir := t.TempDir()
		if err := r.Write(dir); err != nil {
			t.Fatal(err)
		}
		read, err := recording.Read(os.DirFS(dir))
		if err != nil {
			t.Fatal(err)
		}
		r.Replies = read.Replies
	}
}

func inTurn(changes ...func(*recording.Recording)) func(*recording.Recording) {
	return func(r *recording.Recording) {
		for _, change := range changes {
			change(r)
		}
	}
}

func summary(view driver.View, members []driver.Peer) string {
	var parts []string
	for _, peer := range members {
		if message := view.Reports[peer.Name].Message; message != "" {
			parts = append(parts, peer.Name+": "+message)
		}
		if why := view.Reports[peer.Name].Critical; why != "" {
			parts = append(parts, peer.Name+" is critical: "+why)
		}
	}
	for _, listed := range view.List {
		if listed.Down {
			parts = append(parts, listed.Name+" is down")
		}
	}
	if view.Hold != "" {
		parts = append(parts, "hold: "+view.Hold)
	}
	if view.Alarm != "" {
		parts = append(parts, "alarm: "+view.Alarm)
	}
	if view.Spare != nil {
		parts = append(parts, fmt.Sprintf("spares %d of %d", *view.Spare, len(view.List)))
	}
	return strings.Join(parts, "; ")
}

func play(t *testing.T, system string, incidents map[string]incident) {
	t.Helper()
	for name, test := range incidents {
		s := subjectOf(t, system)
		r := s.at("rolled")
		test.change(r)
		if got := summary(s.view(r), r.Members); got != test.want {
			t.Errorf("%s:\n got: %s\nwant: %s", name, got, test.want)
		}
	}
}

// viewAfter is the view of three members at rest, after some changes.
func viewAfter(t *testing.T, system string, changes ...func(*recording.Recording)) driver.View {
	t.Helper()
	s := subjectOf(t, system)
	r := s.at("rolled")
	inTurn(changes...)(r)
	return s.view(r)
}
