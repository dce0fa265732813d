// Package progress tells a set that is getting somewhere from one that only
// changes, so that every wait can have a deadline.
package progress

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Milestone is a state that is progress the first time that it is reached. A
// member that flaps between two states reaches no new one.
type Milestone struct {
	// Object is a name or a UID.
	Object          string
	Revision, Phase string
	Count           int64
}

// Record is what a set has reached since it was last at rest. The zero value is
// a set at rest.
type Record struct {
	// At is when the last new milestone was reached.
	At      time.Time
	reached sets.Set[Milestone]
}

// With is the record after the given milestones have been seen.
func (r Record) With(now time.Time, milestones ...Milestone) Record {
	if !r.At.IsZero() && r.reached.HasAll(milestones...) {
		return r
	}
	reached := sets.New(milestones...)
	maps.Copy(reached, r.reached)
	return Record{At: now, reached: reached}
}

// Reached reports whether a milestone has been seen.
func (r Record) Reached(milestone Milestone) bool { return r.reached.Has(milestone) }

// NoPod is the milestone of a member whose old pod has gone.
func NoPod(member string) Milestone { return Milestone{Object: member, Phase: "no pod"} }
