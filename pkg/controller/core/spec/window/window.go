// Package window says when a set's maintenance window is open.
package window

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The controller's image has no zone files.

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

const longest = 31 * 24 * time.Hour

// Window is a parsed [v1alpha1.Window].
type Window struct {
	schedule cron.Schedule
	duration time.Duration
	zone     *time.Location
}

// Parse reports each fault at its place under the given path.
func Parse(spec *v1alpha1.Window, path *field.Path) (w Window, errs field.ErrorList) {
	invalid := func(name, value, wayOut string) { errs = append(errs, field.Invalid(path.Child(name), value, wayOut)) }
	const example = `write it like "0 2 * * 6", which is 02:00 on Saturdays`
	var err error
	if strings.Contains(spec.Schedule, "TZ") {
		invalid("schedule", spec.Schedule, "put the zone in timeZone instead")
	} else if strings.HasPrefix(spec.Schedule, "@every") {
		invalid("schedule", spec.Schedule, "an interval has no fixed start; "+example)
	} else if w.schedule, err = cron.ParseStandard(spec.Schedule); err != nil {
		invalid("schedule", spec.Schedule, fmt.Sprintf("%v; %s", err, example))
	} else if w.schedule.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		invalid("schedule", spec.Schedule, "no date matches it; "+example)
	}
	if w.duration, err = time.ParseDuration(spec.Duration); err != nil || w.duration < time.Second ||
		w.duration > longest {
		invalid("duration", spec.Duration, "use a duration from 1s to 744h, such as 4h")
	}
	if w.zone, err = time.LoadLocation(spec.TimeZone); err != nil || spec.TimeZone == "Local" {
		invalid("timeZone", spec.TimeZone, "use a name from the time zone database, such as Europe/Berlin")
	}
	return w, errs
}

// Next is the start of the opening that is under way at a time, or else of the next one.
func (w Window) Next(now time.Time) time.Time {
	// The schedule is played on a clock that never changes, since cron's own would skip
	// a start in the hour that spring leaves out, and make two of one that autumn repeats.
	since := now.Add(-w.duration)
	var first time.Time
	for wall := w.wall(since).Add(-largestShift); ; {
		wall = w.schedule.Next(wall)
		if wall.IsZero() || (!first.IsZero() && wall.Sub(w.wall(first)) > 0) {
			return first
		}
		if start := w.instant(wall); start.After(since) && (first.IsZero() || start.Before(first)) {
			first = start
		}
	}
}

// Open reports whether the window is open at a time.
func (w Window) Open(now time.Time) bool {
	next := w.Next(now)
	return !next.IsZero() && !next.After(now)
}

// State says, for a message, until when the window is open or closed.
func (w Window) State(now time.Time) string {
	if w.Open(now) {
		return "open until " + Describe(w.Next(now).Add(w.duration))
	}
	return "closed until " + Describe(w.Next(now))
}

// Describe writes a time for a message.
func Describe(t time.Time) string { return t.Format("Mon 2006-01-02 15:04 MST") }

// largestShift is more than any zone moves its clocks for daylight saving.
const largestShift = 3 * time.Hour

// wall is what the zone's clocks show at a time, as a time in UTC.
func (w Window) wall(t time.Time) time.Time { return t.UTC().Add(w.offset(t)) }

func (w Window) offset(t time.Time) time.Duration {
	_, seconds := t.In(w.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// instant is when the clocks first show a time. One that they skip comes as late after the change as it would have.
func (w Window) instant(wall time.Time) time.Time {
	const day = 24 * time.Hour
	before := wall.Add(-w.offset(wall.Add(-day)))
	after := wall.Add(-w.offset(wall.Add(day)))
	if !w.wall(before).Equal(wall) && w.wall(after).Equal(wall) {
		return after.In(w.zone)
	}
	return before.In(w.zone)
}
