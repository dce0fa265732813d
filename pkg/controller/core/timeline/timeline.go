// Package timeline keeps a bounded record of what has happened to the members of a set or a guard. It is
// stored beside the roster, whose writes carry it. No decision is taken from it. The package does no I/O.
package timeline

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
)

// Key is the key of the timeline in the roster's ConfigMap.
const Key = "timeline.json"

const (
	format = 1
	// MostEntries is how many are kept. The oldest go first.
	MostEntries = 256
	longestText = 240
	// repeatWindow is how long after a refusal or a hold the same one counts as a repeat.
	repeatWindow = 15 * time.Minute
	// repeatDelay is how long a repeat may go unwritten.
	repeatDelay = time.Minute
)

// Kind is what an entry records.
type Kind string

const (
	// Stopped is the end of a member's pod.
	Stopped Kind = "Stopped"
	// Restarted is a new start of its main container, in the same pod.
	Restarted Kind = "Restarted"
	// Failed is a member's ceasing to be healthy with no restart.
	Failed Kind = "Failed"
	// Healthy ends any of those.
	Healthy Kind = "Healthy"
	// Leader is a member's taking the lead of its system, or of its shard.
	Leader Kind = "Leader"
	// Refused is an eviction or a delete that Quorate did not admit.
	Refused Kind = "Refused"
	// Held is the start of a stall, of a driver's hold, or of a wait that a user has asked for.
	Held Kind = "Held"
	// QuorumLost is the start of a time in which too few members serve.
	QuorumLost Kind = "QuorumLost"
	// QuorumBack is its end.
	QuorumBack Kind = "QuorumBack"
)

// Entry is one thing that has happened.
type Entry struct {
	At   time.Time `json:"at"`
	Kind Kind      `json:"kind"`
	// Member is empty for an entry about the whole set.
	Member string `json:"member,omitempty"`
	// Shard is what a leader leads, where each shard has one.
	Shard string `json:"shard,omitempty"`
	// By is who asked: a user's name, or Quorate. It is empty if nobody asked Quorate.
	By string `json:"by,omitempty"`
	// Verb is evict or delete, for somebody else's request.
	Verb    string          `json:"verb,omitempty"`
	Reason  v1alpha1.Reason `json:"reason,omitempty"`
	Message string          `json:"message,omitempty"`
	// Repeats counts the further times of a refusal or a hold, and Last is the latest of those.
	Repeats int       `json:"repeats,omitempty"`
	Last    time.Time `json:"last,omitzero"`

	// storedEnd is End as of the last write.
	storedEnd time.Time
}

// End is when the entry last happened.
func (e *Entry) End() time.Time {
	if e.Repeats > 0 {
		return e.Last
	}
	return e.At
}

// Timeline is the entries, oldest first, and the state that the next ones are found by.
type Timeline struct {
	Format  int     `json:"format"`
	Entries []Entry `json:"entries,omitempty"`
	// Truncated is set once older entries have been dropped.
	Truncated bool `json:"truncated,omitempty"`
	Seen      seen `json:"seen,omitzero"`

	// changed is set if anything differs from what is stored, and unwritten if there is a new entry.
	changed, unwritten bool
	// due is when it has to be written whatever else is, or zero.
	due time.Time
}

// Read decodes the timeline in a roster's ConfigMap, which may be nil. Even with an error, the result can be added to.
func Read(roster *corev1.ConfigMap) (*Timeline, error) {
	t := &Timeline{Format: format}
	if roster == nil || roster.Data[Key] == "" {
		return t, nil
	}
	err := json.Unmarshal([]byte(roster.Data[Key]), t)
	if err == nil && t.Format != format {
		err = fmt.Errorf("it has format %d, and this version of Quorate reads format %d", t.Format, format)
	}
	if err != nil {
		return &Timeline{Format: format}, fmt.Errorf("the timeline in ConfigMap %s cannot be read: %w", roster.Name, err)
	}
	t.Stored()
	return t, nil
}

// Encode is the timeline as it is stored.
func (t *Timeline) Encode() (string, error) {
	data, err := json.Marshal(t)
	return string(data), err
}

// Changed reports whether a write of the roster should carry the timeline.
func (t *Timeline) Changed() bool { return t.changed }

// Due is when the timeline needs a write of its own, or zero.
func (t *Timeline) Due() time.Time { return t.due }

// Stored notes that the timeline has been written.
func (t *Timeline) Stored() {
	t.changed = false
	t.unwritten = false
	t.due = time.Time{}
	for i := range t.Entries {
		t.Entries[i].storedEnd = t.Entries[i].End()
	}
}

func (t *Timeline) dueBy(at time.Time) {
	t.changed = true
	t.due = member.Earliest(time.Time{}, t.due, at)
}

// add reports false for a repeat, which is counted in its first entry.
func (t *Timeline) add(e Entry) (isNew bool) {
	e.At = e.At.UTC().Truncate(time.Second)
	e.By, e.Message = shorten(e.By), shorten(e.Message)
	if first := t.firstOf(e); first != nil {
		first.Repeats++
		// A refusal from a time with no controller is reported late.
		if !e.At.Before(first.End()) {
			first.Last = e.At
		}
		t.dueBy(first.storedEnd.Add(repeatDelay))
		return false
	}
	t.changed = true
	t.unwritten = true
	e.storedEnd = e.At
	t.Entries = append(t.Entries, e)
	if over := len(t.Entries) - MostEntries; over > 0 {
		t.Entries = slices.Delete(t.Entries, 0, over)
		t.Truncated = true
	}
	return true
}

// firstOf finds the entry that a refusal or a hold repeats, or returns nil.
// Once a member has gone, the next request is for another pod.
func (t *Timeline) firstOf(e Entry) *Entry {
	if e.Kind != Refused && e.Kind != Held {
		return nil
	}
	for i, earlier := range slices.Backward(t.Entries) {
		if earlier.Kind == Stopped && (e.Kind == Held || earlier.Member == e.Member) {
			return nil
		}
		same := earlier.Kind == e.Kind && earlier.Member == e.Member && earlier.By == e.By && earlier.Verb == e.Verb
		if same && earlier.Reason == e.Reason && !e.At.Before(earlier.At) && e.At.Sub(earlier.End()) <= repeatWindow {
			return &t.Entries[i]
		}
	}
	return nil
}

func shorten(text string) string {
	if runes := []rune(text); len(runes) > longestText {
		return string(runes[:longestText-1]) + "…"
	}
	return text
}
