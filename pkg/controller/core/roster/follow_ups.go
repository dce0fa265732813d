package roster

import (
	"slices"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

// FollowUp is a call that an act makes necessary.
// It is recorded before that act, so that no crash leaves the system half changed.
type FollowUp struct {
	// ID tells its call from an earlier one of the same verb.
	ID     int64       `json:"id"`
	Verb   driver.Verb `json:"verb"`
	Member string      `json:"member"`
}

// AddFollowUp records a follow-up, unless the same is due already. Its ID is raised above those of the others.
func (r *Roster) AddFollowUp(next FollowUp) {
	for _, f := range r.FollowUps {
		if f.Verb == next.Verb && (f.Member == next.Member || f.Verb == driver.AfterRollout) {
			return
		}
		next.ID = max(next.ID, f.ID+1)
	}
	r.FollowUps = append(slices.Clip(r.FollowUps), next)
}

// FinishFollowUps forgets the follow-up that the driver has just made,
// and those that there is nobody left to make or to make for.
func (r *Roster) FinishFollowUps(seen *driver.Observation, hasDriver bool) {
	r.FollowUps = without(r.FollowUps, func(f FollowUp) bool {
		made := seen != nil && seen.Last.FollowUp == f.ID && seen.Last.Err == ""
		return made || !hasDriver || (f.Verb == driver.AfterJoin && !r.Has(f.Member))
	})
}
