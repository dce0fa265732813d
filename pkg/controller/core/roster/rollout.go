package roster

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/pkg/controller/core/restarton"
)

// Rollout records the latest rollout.
type Rollout struct {
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	Halt *Halt  `json:"halt,omitempty"`
}

// Halt records that a rollout has failed and waits for the user.
type Halt struct {
	// Member is the one that passed the deadline.
	Member string `json:"member"`
	// Resume is the value that the set's resume annotation had then.
	Resume string `json:"resume,omitempty"`
}

// Canary records how far one revision has come under rotation.pauseAfter.
type Canary struct {
	Revision string `json:"revision"`
	// Proven is the last revision that every member was healthy on. Going back to it needs no canary.
	Proven string `json:"proven,omitempty"`
	// Resume is the value that the resume annotation had when the last canary restarted.
	Resume string `json:"resume,omitempty"`
	Passed bool   `json:"passed,omitempty"`
}

// Edit is when the user last asked for something else. It is kept only where a wait goes by it.
type Edit struct {
	// Of is a digest of what was asked for.
	Of string    `json:"of"`
	At time.Time `json:"at"`
}

// Uptake is how far the members have come towards the update revision, and what the user has said of that.
type Uptake struct {
	// Current and Update name the revisions.
	Current, Update string
	Members         []Sighting
	// Resume is the value of the resume annotation.
	Resume string
}

func outdated(m Sighting) bool { return !m.Updated }

func unhealthy(m Sighting) bool { return !m.Healthy }

// begin starts the record of a rollout, with the members that count as restarted from the first.
func (r *Roster) begin(from string, u Uptake, restarted func(Sighting) bool) {
	r.Rollout = Rollout{From: from, To: u.Update}
	for _, m := range u.Members {
		r.Members[m.Name].Restarted = restarted(m)
	}
}

// BeginRollout starts the record of a rollout, unless it has begun.
func (r *Roster) BeginRollout(u Uptake) {
	if r.Rollout.To != u.Update {
		r.begin(u.Current, u, func(Sighting) bool { return false })
	}
}

// RecallRollout finds the members that a rollout had reached when its roster was lost.
func (r *Roster) RecallRollout(u Uptake) {
	updated := func(m Sighting) bool { return m.Updated }
	if slices.ContainsFunc(u.Members, updated) && slices.ContainsFunc(u.Members, outdated) {
		r.begin(u.Current, u, updated)
	}
}

// Advance records that a member's next pod is made from a revision of the rollout.
func (r *Roster) Advance(name, revision string, u Uptake) {
	first := !slices.ContainsFunc(u.Members, func(m Sighting) bool { return r.Members[m.Name].Restarted })
	down := slices.ContainsFunc(u.Members, func(m Sighting) bool { return m.Name == name && m.Down })
	for _, other := range u.Members {
		// Those that are down beside the first may have to follow it before it can become healthy.
		if other.Name == name || (first && down && other.Down && !other.Updated) {
			r.Members[other.Name].Restarted = true
		}
	}
	r.Members[name].Revision = revision
}

// FollowHalt applies onFailure: Pause, if pauses is set. The halt lasts until the user changes the
// template or the resume annotation, even if the member recovers.
func (r *Roster) FollowHalt(u Uptake, pauses bool) {
	halt := r.Rollout.Halt
	r.Rollout.Halt = nil
	if r.Rollout.To != u.Update || !pauses {
		return
	}
	if halt != nil && halt.Resume == u.Resume {
		r.Rollout.Halt = halt
		return
	}
	failed := func(m Sighting) bool { return m.Updated && m.Overdue && r.Members[m.Name].Restarted }
	if i := slices.IndexFunc(u.Members, failed); i >= 0 {
		r.Rollout.Halt = &Halt{Member: u.Members[i].Name, Resume: u.Resume}
	}
}

// BeginCanary applies pauseAfter to each new revision. The members for which isCanary is true start as its canaries.
func (r *Roster) BeginCanary(u Uptake, pauseAfter int32, isCanary func(Sighting) bool) {
	if pauseAfter == 0 {
		r.Canary = Canary{}
		return
	}
	if r.Canary.Revision == u.Update {
		return
	}
	proven := cmp.Or(r.Canary.Proven, u.Current)
	r.Canary = Canary{Revision: u.Update, Proven: proven, Resume: u.Resume, Passed: proven == u.Update}
	for _, m := range u.Members {
		r.Members[m.Name].Canary = r.Members[m.Name].Canary || isCanary(m)
	}
}

// CountCanaries keeps those of an earlier revision that take this one with no restart. Only a
// resume that comes after the last canary's restart approves them.
func (r *Roster) CountCanaries(u Uptake, pauseAfter int32, needsNoRestart func(name string) bool) {
	rolling := pauseAfter > 0 && slices.ContainsFunc(u.Members, outdated)
	var canaries int32
	for _, m := range u.Members {
		entry := r.Members[m.Name]
		took := m.Updated && entry.Restarted && r.Rollout.To == u.Update
		stays := entry.Canary && (m.Updated || needsNoRestart(m.Name))
		entry.Canary = rolling && (took || stays)
		if entry.Canary {
			canaries++
		}
	}
	hasPod := func(m Sighting) bool { return m.Pod != "" }
	switch {
	case !rolling && len(u.Members) > 0 && !slices.ContainsFunc(u.Members, hasPod):
		// Pods on an older revision may have yet to show in the cache.
	case rolling && canaries < pauseAfter:
		r.Canary.Resume = u.Resume
	case rolling:
		r.Canary.Passed = r.Canary.Passed || r.Canary.Resume != u.Resume
	case pauseAfter > 0:
		r.Canary.Passed = true
		if !slices.ContainsFunc(u.Members, unhealthy) {
			r.Canary.Proven = u.Update
		}
	}
}

// FollowConfig records when each of the named objects got the data that it has.
func (r *Roster) FollowConfig(refs []restarton.ConfigRef, seen []restarton.Config, now time.Time) {
	earlier := r.Config
	r.Config = nil
	for _, ref := range refs {
		record := restarton.ConfigRecord{ConfigRef: ref}
		if i := slices.IndexFunc(earlier, func(r restarton.ConfigRecord) bool { return r.ConfigRef == ref }); i >= 0 {
			record = earlier[i]
		}
		if i := slices.IndexFunc(seen, func(c restarton.Config) bool { return c.ConfigRef == ref }); i >= 0 {
			record = record.With(seen[i], now)
		}
		r.Config = append(r.Config, record)
	}
}

// FollowEdits records when the user last asked for something else, if a wait goes by that.
func (r *Roster) FollowEdits(awaited bool, update string, generation int64, now time.Time) {
	if !awaited {
		r.Edit = Edit{}
		return
	}
	asked := fmt.Appendln(nil, update, generation, r.Restart)
	for _, record := range r.Config {
		asked = fmt.Appendln(asked, record.Latest())
	}
	if of := fmt.Sprintf("%.6x", sha256.Sum256(asked)); of != r.Edit.Of {
		r.Edit = Edit{Of: of, At: now.UTC()}
	}
}

// AgeEdit dates the last edit no later than the given time. It is for a preview, in which no time passes.
func (r *Roster) AgeEdit(latest time.Time) {
	if r.Edit.At.After(latest) {
		r.Edit.At = latest
	}
}
