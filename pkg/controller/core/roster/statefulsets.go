package roster

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// EarlierEdit is an edit of a StatefulSet that was made before a guard covered it.
type EarlierEdit struct {
	StatefulSet string `json:"statefulSet"`
	// Revision is empty until the StatefulSet's update revision is known.
	Revision string `json:"revision,omitempty"`
	// Resume is the value that the guard's resume annotation had then.
	Resume string `json:"resume,omitempty"`
}

// KeepEarlierEdits records those that are still pending.
func (r *Roster) KeepEarlierEdits(edits []EarlierEdit) { r.EarlierEdits = edits }

// Cover has a guard's roster follow its StatefulSets. It keeps only the given members,
// and forgets the follow-ups and the halt of a StatefulSet that is no longer covered.
func (r *Roster) Cover(statefulSets []string, members sets.Set[string]) {
	uncovered := func(member string) bool {
		statefulSet, _, _ := v1alpha1.SplitOrdinal(member)
		return !slices.Contains(statefulSets, statefulSet)
	}
	r.StatefulSets = without(r.StatefulSets, func(name string) bool { return !slices.Contains(statefulSets, name) })
	for _, name := range statefulSets {
		r.StatefulSets = with(r.StatefulSets, name)
	}
	maps.DeleteFunc(r.Members, func(name string, _ *Entry) bool { return !members.Has(name) })
	r.FollowUps = without(r.FollowUps, func(f FollowUp) bool { return uncovered(f.Member) })
	if r.Rollout.Halt != nil && uncovered(r.Rollout.Halt.Member) {
		r.Rollout.Halt = nil
	}
}

// FollowRollout records the members that have come to the update revision by a new pod. Under a
// StatefulSet a drain or a crash does that as well as the guard. Blank is set if no member was on record.
func (r *Roster) FollowRollout(u Uptake, blank bool) {
	if r.Rollout.To != u.Update {
		// Members may have been recorded before the update revision could be read.
		first := blank || r.Rollout.To == ""
		r.begin(r.Rollout.To, u, func(m Sighting) bool {
			// Those that are down take the update together, as none of them may be able to become healthy alone.
			return (m.Updated && (first || r.Members[m.Name].Restarted)) || (!m.Updated && m.Down)
		})
	}
	ended := !slices.ContainsFunc(u.Members, outdated) && (blank || !slices.ContainsFunc(u.Members, unhealthy))
	for _, m := range u.Members {
		entry := r.Members[m.Name]
		renewed := m.Pod == "" || m.Pod != entry.Pod
		took := m.Updated && !blank && renewed && entry.Revision != m.Revision
		entry.Restarted = !ended && (entry.Restarted || took)
	}
}

// FollowRestart records each member's pod, and the value of the guard's restart annotation.
// If that is a new request, it marks the pods that run.
func (r *Roster) FollowRestart(members []Sighting, token string, asked bool) {
	for _, m := range members {
		entry := r.Members[m.Name]
		entry.Restart = token != "" && m.Pod != "" && (asked || (entry.Restart && m.Pod == entry.Pod))
		entry.Pod = m.Pod
	}
	r.Restart = token
}

// SameButForPods reports whether the roster differs from an earlier one in no more than which pods the members have.
// A plan finds the same from either. Only a controller that has just started goes by the pods, to close the budget.
func (r *Roster) SameButForPods(earlier *Roster) bool {
	sameEntry := func(ours, theirs *Entry) bool {
		compared := *ours
		compared.Pod = theirs.Pod
		return compared == *theirs
	}
	rest := *r
	rest.Members = earlier.Members
	return maps.EqualFunc(r.Members, earlier.Members, sameEntry) && reflect.DeepEqual(&rest, earlier)
}
