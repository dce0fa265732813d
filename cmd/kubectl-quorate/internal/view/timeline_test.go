package view

import (
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/pkg/controller/core/timeline"
)

func TestTimelineHasALaneForEachMember(t *testing.T) {
	from := time.Date(2026, 1, 1, 2, 0, 0, 0, time.UTC)
	at := func(minute int) time.Time { return from.Add(time.Duration(minute) * time.Minute) }
	var out strings.Builder
	To(&out).Timeline("ns/db", Timeline{
		Members: []string{"db-0", "db-1"},
		From:    from,
		To:      at(60),
		Entries: []timeline.Entry{
			{At: at(-600), Kind: timeline.Leader, Member: "db-0"},
			{At: at(10), Kind: timeline.Stopped, Member: "db-1", By: "admin", Verb: "evict"},
			{At: at(12), Kind: timeline.Refused, Member: "db-0", By: "admin", Verb: "evict", Message: "db-1 has no pod",
				Repeats: 47, Last: at(15)},
			{At: at(20), Kind: timeline.Healthy, Member: "db-1"},
			{At: at(30), Kind: timeline.Leader, Member: "db-1"},
			{At: at(50), Kind: timeline.QuorumLost},
		},
	})
	for _, want := range []string{
		"db-0    ════════════!!!!═══════════════─────────────────────────────\n",
		"db-1    ──────────╳░░░░░░░░░░─────────══════════════════════════════\n",
		"quorum  ──────────────────────────────────────────────────░░░░░░░░░░\n",
		"Jan  1 02:12:00  db-0  Refused     admin asked to evict it; 48 times until 02:15:00; db-1 has no pod\n",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("want %q in:\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), "Dec 31") {
		t.Errorf("it lists an entry from before the time that was asked for:\n%s", &out)
	}
}
