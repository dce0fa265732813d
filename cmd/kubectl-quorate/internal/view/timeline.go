package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"quorate.dev/quorate/pkg/controller/core/timeline"
)

// Timeline is a set's record, and the time to show of it.
type Timeline struct {
	Members []string
	// Entries are in order of time. Those from before From say how each lane begins.
	Entries []timeline.Entry
	// From is zero for the whole record.
	From, To  time.Time
	Truncated bool
}

// Listed is the entries of the time that is shown.
func (t Timeline) Listed() []timeline.Entry {
	return slices.DeleteFunc(slices.Clone(t.Entries), func(e timeline.Entry) bool { return e.End().Before(t.From) })
}

// Incomplete reports whether entries of that time may have been dropped.
func (t Timeline) Incomplete() bool {
	return t.Truncated && len(t.Entries) > 0 && t.From.Before(t.Entries[0].At)
}

// mark is what one column of a lane shows. Where several things happened in it, the highest wins.
type mark int

const (
	serves mark = iota
	leads
	refused
	out
	stopped
)

var marks = map[mark]cell{
	serves:  {"─", green},
	leads:   {"═", green},
	refused: {"!", yellow},
	out:     {"░", red},
	stopped: {"╳", red},
}

const (
	laneWidth  = 60
	quorumLane = "quorum"
	legend     = "─ healthy   ═ leads   ╳ stopped   ░ out   ! refused"
	timeFormat = "Jan _2 15:04:05"
)

// Timeline draws a lane for each member and one for the quorum, and lists the entries below.
func (v View) Timeline(name string, t Timeline) {
	listed := t.Listed()
	if len(listed) == 0 {
		v.line(cell{name, bold}, cell{text: "  Nothing is on record for that time."})
		return
	}
	t.From = cmp.Or(t.From, listed[0].At)
	zone := t.To.Location()
	span := fmt.Sprintf("  %s to %s", t.From.In(zone).Format(timeFormat), t.To.Format(timeFormat+" MST"))
	v.line(cell{name, bold}, cell{text: span})
	v.line()

	names := slices.Clone(t.Members)
	var rows [][]cell
	for _, e := range listed {
		if e.Member != "" && !slices.Contains(names, e.Member) {
			names = append(names, e.Member)
		}
		rows = append(rows, []cell{
			{text: e.At.In(zone).Format(timeFormat)}, {text: e.Member}, kindCell(e.Kind), {text: sentenceOf(e, zone)},
		})
	}
	names = append(names, quorumLane)
	width := len(slices.MaxFunc(names, func(a, b string) int { return cmp.Compare(len(a), len(b)) }))
	for _, name := range names {
		cells := []cell{{text: fmt.Sprintf("  %-*s  ", width, name)}}
		for _, m := range t.lane(name) {
			cells = append(cells, marks[m])
		}
		v.line(cells...)
	}
	v.printf("  %*s  %s", width, "", legend)
	v.sections(rows)
	if t.Incomplete() {
		v.line()
		v.printf("  Only the last %d entries are kept.", timeline.MostEntries)
	}
}

func (t Timeline) column(at time.Time) int {
	share := float64(at.Sub(t.From)) / float64(max(t.To.Sub(t.From), time.Second))
	return min(max(int(share*laneWidth), 0), laneWidth-1)
}

// lane has the marks of a member, or of the quorum.
func (t Timeline) lane(name string) []mark {
	lane := make([]mark, laneWidth)
	paint := func(m mark, from, to time.Time) {
		for i := t.column(from); i <= t.column(to) && !to.Before(t.From); i++ {
			lane[i] = max(lane[i], m)
		}
	}
	state := serves
	since := t.From
	shard := ""
	for _, e := range t.Entries {
		own := cmp.Or(e.Member, quorumLane) == name
		next := state
		switch {
		case !own && e.Kind == timeline.Leader && state == leads && e.Shard == shard:
			next = serves
		case !own:
		case e.Kind == timeline.Refused:
			paint(refused, e.At, e.End())
		case e.Kind == timeline.Stopped || e.Kind == timeline.Restarted:
			paint(stopped, e.At, e.At)
			next = out
		case e.Kind == timeline.Failed || e.Kind == timeline.QuorumLost:
			next = out
		case e.Kind == timeline.Healthy || e.Kind == timeline.QuorumBack:
			next = serves
		case e.Kind == timeline.Leader:
			next, shard = leads, e.Shard
		}
		if next != state {
			paint(state, since, e.At)
			state, since = next, e.At
		}
	}
	paint(state, since, t.To)
	return lane
}

func kindCell(kind timeline.Kind) cell {
	switch kind {
	case timeline.Failed, timeline.QuorumLost:
		return cell{string(kind), red}
	case timeline.Healthy, timeline.QuorumBack, timeline.Leader:
		return cell{string(kind), green}
	}
	return cell{string(kind), yellow}
}

// sentenceOf says who asked for what an entry records, and why.
func sentenceOf(e timeline.Entry, zone *time.Location) string {
	var parts []string
	switch {
	case e.Verb != "":
		parts = append(parts, e.By+" asked to "+e.Verb+" it")
	case e.By != "":
		parts = append(parts, "by "+e.By)
	case e.Kind == timeline.Stopped:
		parts = append(parts, "Quorate was not asked")
	case e.Shard != "":
		parts = append(parts, "of "+e.Shard)
	}
	if e.Repeats > 0 {
		parts = append(parts, fmt.Sprintf("%d times until %s", e.Repeats+1, e.Last.In(zone).Format(time.TimeOnly)))
	}
	if e.Message != "" {
		parts = append(parts, e.Message)
	}
	return oneLine(strings.Join(parts, "; "))
}
