// Package roster keeps what pods, claims and revisions cannot tell of a set or a guard. Only this
// package assigns a roster's fields: the others tell it what they have seen, or have been permitted.
package roster

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/controller/core/restarton"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// Roster is written, by compare-and-swap, before whatever it announces is done.
type Roster struct {
	// Members holds each member's record by name.
	// No key has another type than in format 1, so an older controller gets as far as the format.
	Members map[string]*Entry `json:"entries,omitempty"`
	// Founding is set from when a set starts from nothing until it is seen to work.
	Founding bool `json:"founding,omitempty"`
	// Served is set while Founding, once a member may have served, and so may have data.
	Served bool `json:"served,omitempty"`
	// StoppedFounders lists the founders that were stopped before then, or before they had
	// their claims. The others may have started, and count on their votes.
	StoppedFounders []string `json:"foundersStopped,omitempty"`
	// FirstOrdinal is the spec's ordinals.start as of the last time that the members agreed with it.
	FirstOrdinal int `json:"firstOrdinal,omitempty"`
	// Vacancies are the places of the members that were replaced, and have no successor yet.
	Vacancies []Vacancy `json:"vacancies,omitempty"`
	// Hosts has, by member, the node whose hostPath holds its data. It outlives a stop.
	Hosts     map[string]string `json:"hosts,omitempty"`
	Rebalance Rebalance         `json:"rebalance,omitzero"`
	Voters    Voters            `json:"voters,omitzero"`
	// FollowUps are the calls that the driver has yet to make, oldest first.
	FollowUps []FollowUp `json:"followUps,omitempty"`

	Rollout Rollout `json:"rollout,omitzero"`
	Canary  Canary  `json:"canary,omitzero"`
	Edit    Edit    `json:"edit,omitzero"`
	// Config has a record of each object under rotation.restartOn.
	Config []restarton.ConfigRecord `json:"config,omitempty"`

	// StatefulSets are a guard's, in the order in which it came to cover them.
	StatefulSets []string `json:"statefulSets,omitempty"`
	// Restart is the last value that a guard's restart annotation was seen to have.
	Restart string `json:"restart,omitempty"`
	// EarlierEdits are those that a guard found pending, and does not roll out unasked.
	EarlierEdits []EarlierEdit `json:"earlierEdits,omitempty"`
}

// Entry is the record of one member, which outlives its pod.
type Entry struct {
	Domain string `json:"domain,omitempty"`
	// Revision is what the member's next pod is made from.
	Revision string      `json:"revision,omitempty"`
	Phase    phase.Phase `json:"phase,omitempty"`
	// Exit is zero unless the member is on its way out.
	Exit `json:",inline"`
	// Restarted is set if the member has taken the rollout's revision by a restart or by a change that can
	// harm, or has been down since the rollout began. While such a member is unhealthy, the revision is suspect.
	Restarted bool `json:"restarted,omitempty"`
	// Canary is set if it has been restarted onto the canary's revision, or one that differs from that by no restart.
	Canary bool `json:"canary,omitempty"`
	// Marked carries the mark for removal from one pod to the next, and ReplaceAsked a request for replacement.
	Marked       bool `json:"marked,omitempty"`
	ReplaceAsked bool `json:"replaceAsked,omitempty"`
	// Unplaced is set until the member has had a node. It then has no data and no vote.
	Unplaced bool `json:"unplaced,omitempty"`
	// Volatile keeps that part of the member's last report, for when it gives none.
	Volatile bool `json:"volatile,omitempty"`
	// Voted is set once the system has listed the member as a voter.
	Voted bool `json:"voted,omitempty"`
	// NewClaim is set from when a former voter gets an empty claim until it is healthy.
	NewClaim bool `json:"newClaim,omitempty"`
	// DownSince is kept only under replaceAfter.
	DownSince time.Time `json:"downSince,omitzero"`
	// MoveTo is the domain that the member, or under Replace its successor, is to be in.
	MoveTo string `json:"moveTo,omitempty"`
	// Grant is zero unless somebody else has been allowed to take the member's pod.
	Grant Grant `json:"grant,omitzero"`
	// Pod is the pod that a guard last saw, and Restart is set if that pod has been asked to restart.
	Pod     types.UID `json:"pod,omitempty"`
	Restart bool      `json:"restart,omitempty"`
}

// Exit says how a member goes.
type Exit struct {
	// Replace is set on a member that leaves to be replaced, so its claims go too.
	Replace bool `json:"replace,omitempty"`
	// Stopped is set on a Leaving member that its system may still count.
	Stopped bool `json:"stopped,omitempty"`
	// KeepClaims is set on a member that left while its claims may have had the only copy of some data.
	KeepClaims bool `json:"keepClaims,omitempty"`
}

// Vacancy is the name of a replaced member, and the domain that its successor is for. Either may be unknown.
type Vacancy struct {
	Name   string `json:"name,omitempty"`
	Domain string `json:"domain,omitempty"`
}

// Begun is the roster of a set or a guard that has none stored.
func Begun(firstOrdinal int) *Roster {
	return &Roster{Members: map[string]*Entry{}, FirstOrdinal: firstOrdinal}
}

// Clone is a copy that can be changed. No method changes a slice in place, so the copies share those.
func (r *Roster) Clone() *Roster {
	clone := *r
	clone.Hosts = maps.Clone(r.Hosts)
	clone.Members = make(map[string]*Entry, len(r.Members))
	for name, entry := range r.Members {
		clone.Members[name] = new(*entry)
	}
	return &clone
}

// Has reports whether there is such a member.
func (r *Roster) Has(name string) bool { return r.Members[name] != nil }

// Entry is a copy of a member's record, or zero.
func (r *Roster) Entry(name string) Entry { return ptr.Deref(r.Members[name], Entry{}) }

// without is a copy of a list with no item for which drop is true.
// It is nil if none is left, so that an empty list has one encoding.
func without[T any](list []T, drop func(T) bool) (kept []T) {
	for _, item := range list {
		if !drop(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// with is a copy of a list that has an item.
func with[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(slices.Clip(list), item)
}
