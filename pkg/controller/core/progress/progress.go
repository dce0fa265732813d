// Package progress tells a set that is getting somewhere from one that only changes,
// so that every wait can have a deadline.
package progress

import (
	"cmp"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Milestone is a state that is progress the first time that it is reached.
// A member that flaps between two states reaches no new one.
type Milestone struct {
	// Object is a name or a UID.
	Object          string
	Revision, Phase string
	Count           int64
}

// Record is what a set has reached since it was last at rest. The zero value is a set at rest.
type Record struct {
	// At is when the last new milestone was reached, plus any time for which the record has since been suspended.
	At          time.Time
	reached     sets.Set[Milestone]
	suspendedAt time.Time
	// advancedAt leaves out the milestones that a record starts with. They only say where the set stood.
	advancedAt time.Time
	// noPodSince has the members that have no pod. It lasts through any wait.
	noPodSince map[string]time.Time
	// HandOff lasts through any wait too.
	HandOff HandOff
}

// HandOff is the tries to move leadership away from one pod.
type HandOff struct {
	From        types.UID
	first, last time.Time
}

const (
	// handOffPatience is far longer than a hand-off takes when it can succeed.
	handOffPatience = 30 * time.Second
	// handOffGap is a pause after which earlier tries say nothing of the next.
	handOffGap = 2 * time.Minute
)

// Tried is the record after one more try.
func (h HandOff) Tried(from types.UID, now time.Time) HandOff {
	if h.From != from || now.Sub(h.last) > handOffGap {
		h = HandOff{From: from, first: now}
	}
	h.last = now
	return h
}

// Failed reports whether a pod has just kept leadership through so many tries that no more are worth making.
func (h HandOff) Failed(from types.UID, now time.Time) bool {
	return h.From == from && h.last.Sub(h.first) >= handOffPatience && now.Sub(h.last) <= handOffGap
}

// Forgotten is when the tries so far have stopped counting.
func (h HandOff) Forgotten() time.Time { return h.last.Add(handOffGap + time.Second) }

// With is the record after the given milestones have been seen.
func (r Record) With(now time.Time, milestones ...Milestone) Record {
	if !r.suspendedAt.IsZero() {
		r.At = r.At.Add(now.Sub(r.suspendedAt))
		r.suspendedAt = time.Time{}
	}
	if !r.At.IsZero() && r.reached.HasAll(milestones...) {
		return r
	}
	if !r.At.IsZero() {
		r.advancedAt = now
	}
	reached := sets.New(milestones...)
	maps.Copy(reached, r.reached)
	r.At = now
	r.reached = reached
	return r
}

// Suspended is the record with its clock stopped, until the next With.
func (r Record) Suspended(now time.Time) Record {
	if !r.At.IsZero() && r.suspendedAt.IsZero() {
		r.suspendedAt = now
	}
	return r
}

// Reset is the record with no milestone.
func (r Record) Reset() Record { return Record{noPodSince: r.noPodSince, HandOff: r.HandOff} }

// WithoutPods is the record after just the given members have been seen to have no pod.
func (r Record) WithoutPods(now time.Time, members []string) Record {
	earlier := r.noPodSince
	r.noPodSince = nil
	if len(members) > 0 {
		r.noPodSince = map[string]time.Time{}
	}
	for _, name := range members {
		r.noPodSince[name] = cmp.Or(earlier[name], now)
	}
	return r
}

// LacksPod reports whether a member has had no pod since the given time, and the set has got nowhere since then.
func (r Record) LacksPod(member string, since time.Time) bool {
	began, lacks := r.noPodSince[member]
	return lacks && !began.After(since) && !r.advancedAt.After(since)
}
