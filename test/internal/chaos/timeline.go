package chaos

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"quorate.dev/quorate/pkg/controller/core/timeline"
	"quorate.dev/quorate/test/framework"
)

// moment is something that happened to a member.
type moment struct {
	member string
	at     time.Time
}

func (m moment) String() string { return m.member + " at " + m.at.UTC().Format(time.TimeOnly) }

type moments struct {
	mu  sync.Mutex
	all []moment
}

func (m *moments) add(member string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.all = append(m.all, moment{member, time.Now()})
}

func (m *moments) list() []moment {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.all)
}

const (
	// slack covers the time that a request takes, and that entries are in whole seconds.
	slack = 15 * time.Second
	// lateness covers the time for which no controller leads. A stop in that time is
	// dated late, and the entry for a refusal that was repeated in it ends early.
	lateness = 90 * time.Second
)

// ExpectTimeline fails unless the plugin's timeline has an entry of its own for each pod that went,
// and one that covers each refused delete.
func (c *Chaos) ExpectTimeline() {
	c.T.Helper()
	taken := c.oracle.taken.list()
	refused := c.refused.list()
	var shown struct {
		Entries   []timeline.Entry
		Truncated bool
	}
	c.Eventually("the timeline accounts for all that the test did", func() error {
		shown.Entries = nil
		c.Must(json.Unmarshal([]byte(c.Plugin("", "timeline", c.Name, "-o", "json")), &shown))
		stops := slices.Clone(shown.Entries)
		var missing []moment
		for _, m := range taken {
			if i := slices.IndexFunc(stops, m.isIn(timeline.Stopped)); i >= 0 {
				stops = slices.Delete(stops, i, i+1)
			} else {
				missing = append(missing, m)
			}
		}
		for _, m := range refused {
			if !slices.ContainsFunc(shown.Entries, m.isIn(timeline.Refused)) {
				missing = append(missing, m)
			}
		}
		return framework.Unless(len(missing) == 0 && !shown.Truncated,
			"it lacks %v:\n%s", missing, c.Plugin("", "timeline", c.Name))
	})
	c.T.Logf("its %d entries account for %d pods and %d refusals:\n%s", len(shown.Entries), len(taken), len(refused),
		c.Plugin("", "timeline", c.Name))
}

func (m moment) isIn(kind timeline.Kind) func(timeline.Entry) bool {
	return func(e timeline.Entry) bool {
		from := e.At.Add(-slack)
		to := e.End().Add(lateness)
		if kind == timeline.Stopped {
			from = e.At.Add(-lateness)
			to = e.At.Add(slack)
		}
		return e.Kind == kind && e.Member == m.member && m.at.After(from) && m.at.Before(to) &&
			(kind == timeline.Stopped || e.Verb == "delete")
	}
}
