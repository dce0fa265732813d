package roster

import (
	"cmp"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Rebalance is kept under placement.rebalance: Auto.
type Rebalance struct {
	// Unfit lists the domains that a member was given and did not end up in. Until the spec has
	// another generation, no member is moved to one unasked.
	Unfit      []string `json:"domains,omitempty"`
	Generation int64    `json:"generation,omitempty"`
	// UnevenSince is when a member to move was first found.
	UnevenSince time.Time `json:"unevenSince,omitzero"`
}

// Assign gives a member a domain.
func (r *Roster) Assign(name, domain string, set *v1alpha1.QuorumSet) {
	entry := r.Members[name]
	if entry.Domain != "" && entry.Domain != domain && set.Spec.Placement.Rebalance == v1alpha1.RebalanceAuto {
		r.ExpireUnfit(set.Generation)
		r.Rebalance.Generation = set.Generation
		r.Rebalance.Unfit = with(r.Rebalance.Unfit, entry.Domain)
	}
	entry.Domain = domain
}

// ExpireUnfit forgets the domains that were unfit under another generation of the spec.
func (r *Roster) ExpireUnfit(generation int64) {
	if r.Rebalance.Generation != generation {
		r.Rebalance = Rebalance{UnevenSince: r.Rebalance.UnevenSince}
	}
}

// Even records that no member is to move unasked.
func (r *Roster) Even() { r.Rebalance.UnevenSince = time.Time{} }

// Uneven records that one is, and returns since when.
func (r *Roster) Uneven(now time.Time) time.Time {
	r.Rebalance.UnevenSince = cmp.Or(r.Rebalance.UnevenSince, now.UTC())
	return r.Rebalance.UnevenSince
}

// AskMove records the domain that a member is to move to, or with "" that there is none.
func (r *Roster) AskMove(name, domain string) { r.Members[name].MoveTo = domain }

// Moved records that a member's next pod is made in the domain that it was to move to.
func (r *Roster) Moved(name string) {
	entry := r.Members[name]
	entry.Domain = entry.MoveTo
	entry.MoveTo = ""
}
