package timeline_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/timeline"
	"quorate.dev/quorate/test/given"
)

// night plays plans to one timeline, as a controller would, and counts the writes that the timeline needs for itself.
type night struct {
	*testing.T
	timeline     *timeline.Timeline
	stored       corev1.ConfigMap
	availability member.Availability
	now          time.Time
	writes       int
}

func begin(t *testing.T) *night {
	const members = "a b c"
	n := &night{T: t, now: given.Now}
	n.restartController()
	n.see(members)
	n.store()
	n.writes = 0
	return n
}

func (n *night) restartController() {
	var err error
	if n.timeline, err = timeline.Read(&n.stored); err != nil {
		n.Fatal(err)
	}
	n.availability = member.Availability{}
}

// store is a write of the roster.
func (n *night) store() {
	text, err := n.timeline.Encode()
	if err != nil {
		n.Fatal(err)
	}
	n.stored.Data = map[string]string{timeline.Key: text}
	n.timeline.Stored()
}

func (n *night) see(members string, changes ...func(*member.Facts)) {
	facts := given.Facts(members, nil, nil)
	facts.Now = n.now
	facts.Availability = n.availability
	for _, change := range changes {
		change(&facts)
	}
	p := plan.For(facts)
	n.availability = p.Availability
	n.timeline.Follow(p)
	if due := n.timeline.Due(); !due.IsZero() && !due.After(n.now) {
		n.store()
		n.writes++
	}
	n.now = n.now.Add(5 * time.Second)
}

func (n *night) expect(writes int, want ...string) {
	n.Helper()
	var got []string
	for _, e := range n.timeline.Entries {
		words := fmt.Sprint(e.Kind, " ", e.Member, " ", e.By)
		if e.Repeats > 0 {
			words += fmt.Sprint(" x", e.Repeats+1)
		}
		got = append(got, strings.Join(strings.Fields(words), " "))
	}
	if strings.Join(got, "; ") != strings.Join(want, "; ") || n.writes != writes {
		n.Errorf("got %q in %d writes\nwant %q in %d", got, n.writes, want, writes)
	}
}

func renewed(name string) func(*member.Facts) {
	return func(f *member.Facts) { f.Pods[name].UID += "-next" }
}

func asked(request member.Request) func(*member.Facts) {
	return func(f *member.Facts) {
		f.Admission.Webhook.Works = true
		f.Requests = []*member.Request{&request}
	}
}

func TestSetAtRestCostsNoWrite(t *testing.T) {
	n := begin(t)
	for range 3 {
		n.see("a b c")
		n.restartController()
	}
	n.expect(0)
}

func TestRestartNamesWhoAskedAlsoAfterACrash(t *testing.T) {
	n := begin(t)
	n.see("a b c", asked(member.Request{Pod: "db-1", User: "drainer"}))
	n.store() // The grant is written before the answer.
	n.restartController()
	n.see("a b,gone c")
	n.see("a b c", renewed("db-1"))
	n.expect(1, "Stopped db-1 drainer", "Healthy db-1")
}

func TestRestartThatNoControllerSawIsFound(t *testing.T) {
	n := begin(t)
	n.restartController()
	n.see("a b c", renewed("db-2"))
	n.expect(1, "Stopped db-2", "Healthy db-2")
}

func TestPermitThatCameToNothingIsNoRestart(t *testing.T) {
	n := begin(t)
	n.see("a b c", asked(member.Request{Pod: "db-1", User: "drainer"}))
	n.now = n.now.Add(time.Hour)
	n.see("a b c")
	n.see("a b c", renewed("db-1"))
	n.expect(1, "Stopped db-1", "Healthy db-1")
}

func TestRepeatedRefusalsAreOneEntry(t *testing.T) {
	n := begin(t)
	n.see("a,down b c", asked(member.Request{Pod: "db-1", User: "drainer", DryRun: true}))
	for range 24 {
		n.see("a,down b c", asked(member.Request{Pod: "db-1", User: "drainer", Evicts: true}))
	}
	// One write is for the failure, one for the first refusal, and one for the first minute's repeats.
	n.expect(3, "Failed db-0", "Refused db-1 drainer x24")
	if refusal := n.timeline.Entries[1]; !strings.Contains(refusal.Message, "db-0") {
		t.Errorf("the refusal does not name its cause: %+v", refusal)
	}
}

func TestLeaderChangesAndOutages(t *testing.T) {
	n := begin(t)
	n.see("a,down b,down c")
	n.restartController()
	n.see("a,down b,down c")
	n.see("a b c")
	n.expect(2, "Failed db-0", "Failed db-1", "QuorumLost", "Healthy db-0", "Healthy db-1", "QuorumBack")

	n = begin(t)
	driven := func(members string) func(*member.Facts) {
		return func(f *member.Facts) {
			set := given.Facts(members, given.Profile("mongodb"), nil)
			set.Availability = f.Availability
			*f = set
		}
	}
	for _, members := range []string{"a,leader b c", "a,leader b c", "a b,leader c"} {
		n.see("a b c", driven(members))
	}
	n.expect(2, "Leader db-0", "Leader db-1")
}

func TestRecordIsBounded(t *testing.T) {
	n := begin(t)
	for i := range timeline.MostEntries + 10 {
		cause := member.WaitFor(v1alpha1.ReasonBudgetSpent, "%s", strings.Repeat("long ", 1000))
		request := member.Request{Pod: "db-0", User: fmt.Sprint(i, strings.Repeat("x", 1000))}
		n.timeline.Follow(plan.For(given.Facts("a b c", nil, nil)), timeline.Refusal{
			At:      n.now,
			Request: request,
			Cause:   cause,
		})
	}
	n.store()
	n.restartController()
	size := len(n.stored.Data[timeline.Key])
	entries := n.timeline.Entries
	if len(entries) != timeline.MostEntries || entries[0].By[:3] != "10x" || !n.timeline.Truncated || size > 160<<10 {
		t.Errorf("it has %d entries in %d bytes", len(entries), size)
	}
}

func TestDamagedRecordIsBegunAnew(t *testing.T) {
	for _, text := range []string{"{", `{"format": 2, "entries": [{}]}`} {
		read, err := timeline.Read(&corev1.ConfigMap{Data: map[string]string{timeline.Key: text}})
		if err == nil || len(read.Entries) > 0 {
			t.Errorf("%s gave %+v and %v", text, read, err)
		}
	}
}
