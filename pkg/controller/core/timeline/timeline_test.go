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

// recording plays plans to one timeline, as a controller would.
// It counts the writes that the timeline needs for itself.
type recording struct {
	*testing.T
	timeline     *timeline.Timeline
	stored       corev1.ConfigMap
	availability member.Availability
	now          time.Time
	writes       int
}

func begin(t *testing.T) *recording {
	r := &recording{T: t, now: given.Now}
	r.restartController()
	r.see("a b c")
	r.store()
	r.writes = 0
	return r
}

func (r *recording) restartController() {
	var err error
	if r.timeline, err = timeline.Read(&r.stored); err != nil {
		r.Fatal(err)
	}
	r.availability = member.Availability{}
}

// store is a write of the roster.
func (r *recording) store() {
	text, err := r.timeline.Encode()
	if err != nil {
		r.Fatal(err)
	}
	r.stored.Data = map[string]string{timeline.Key: text}
	r.timeline.Stored()
}

func (r *recording) see(members string, changes ...func(*member.Facts)) {
	facts := given.Facts(members, nil, nil)
	facts.Now = r.now
	facts.Availability = r.availability
	for _, change := range changes {
		change(&facts)
	}
	p := plan.For(facts)
	r.availability = p.Availability
	r.timeline.Follow(p)
	if due := r.timeline.Due(); !due.IsZero() && !due.After(r.now) {
		r.store()
		r.writes++
	}
	r.now = r.now.Add(5 * time.Second)
}

func (r *recording) expect(writes int, want ...string) {
	r.Helper()
	var got []string
	for _, e := range r.timeline.Entries {
		words := fmt.Sprint(e.Kind, " ", e.Member, " ", e.By)
		if e.Repeats > 0 {
			words += fmt.Sprint(" x", e.Repeats+1)
		}
		got = append(got, strings.Join(strings.Fields(words), " "))
	}
	if strings.Join(got, "; ") != strings.Join(want, "; ") || r.writes != writes {
		r.Errorf("got %q in %d writes\nwant %q in %d", got, r.writes, want, writes)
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
	r := begin(t)
	for range 3 {
		r.see("a b c")
		r.restartController()
	}
	r.expect(0)
}

func TestRestartNamesWhoAskedAlsoAfterACrash(t *testing.T) {
	r := begin(t)
	r.see("a b c", asked(member.Request{Pod: "db-1", User: "drainer"}))
	r.store() // The grant is written before the answer.
	r.restartController()
	r.see("a b,gone c")
	r.see("a b c", renewed("db-1"))
	r.expect(1, "Stopped db-1 drainer", "Healthy db-1")
}

func TestRestartThatNoControllerSawIsFound(t *testing.T) {
	r := begin(t)
	r.restartController()
	r.see("a b c", renewed("db-2"))
	r.expect(1, "Stopped db-2", "Healthy db-2")
}

func TestPermitThatCameToNothingIsNoRestart(t *testing.T) {
	r := begin(t)
	r.see("a b c", asked(member.Request{Pod: "db-1", User: "drainer"}))
	r.now = r.now.Add(time.Hour)
	r.see("a b c")
	r.see("a b c", renewed("db-1"))
	r.expect(1, "Stopped db-1", "Healthy db-1")
}

func TestRepeatedRefusalsAreOneEntry(t *testing.T) {
	r := begin(t)
	r.see("a,down b c", asked(member.Request{Pod: "db-1", User: "drainer", DryRun: true}))
	for range 24 {
		r.see("a,down b c", asked(member.Request{Pod: "db-1", User: "drainer", Evicts: true}))
	}
	// One write is for the failure, one for the first refusal, and one for the first minute's repeats.
	r.expect(3, "Failed db-0", "Refused db-1 drainer x24")
	if refusal := r.timeline.Entries[1]; !strings.Contains(refusal.Message, "db-0") {
		t.Errorf("the refusal does not name its cause: %+v", refusal)
	}
}

func TestLeaderChangesAndOutages(t *testing.T) {
	r := begin(t)
	r.see("a,down b,down c")
	r.restartController()
	r.see("a,down b,down c")
	r.see("a b c")
	r.expect(2, "Failed db-0", "Failed db-1", "QuorumLost", "Healthy db-0", "Healthy db-1", "QuorumBack")

	r = begin(t)
	driven := func(members string) func(*member.Facts) {
		return func(f *member.Facts) {
			set := given.Facts(members, given.Profile("mongodb"), nil)
			set.Availability = f.Availability
			*f = set
		}
	}
	for _, members := range []string{"a,leader b c", "a,leader b c", "a b,leader c"} {
		r.see("a b c", driven(members))
	}
	r.expect(2, "Leader db-0", "Leader db-1")
}

func TestRecordIsBounded(t *testing.T) {
	r := begin(t)
	for i := range timeline.MostEntries + 10 {
		cause := member.WaitFor(v1alpha1.ReasonBudgetSpent, "%s", strings.Repeat("long ", 1000))
		request := member.Request{Pod: "db-0", User: fmt.Sprint(i, strings.Repeat("x", 1000))}
		refusal := timeline.Refusal{At: r.now, Request: request, Cause: cause}
		r.timeline.Follow(plan.For(given.Facts("a b c", nil, nil)), refusal)
	}
	r.store()
	r.restartController()
	size := len(r.stored.Data[timeline.Key])
	entries := r.timeline.Entries
	if len(entries) != timeline.MostEntries || entries[0].By[:3] != "10x" || !r.timeline.Truncated || size > 160<<10 {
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
