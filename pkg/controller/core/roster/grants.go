package roster

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Grant records that somebody's eviction or delete has been admitted. The pod shows that
// only later, and may never, since a budget or another webhook can still refuse the request.
type Grant struct {
	Pod types.UID `json:"pod"`
	At  time.Time `json:"at"`
}

const (
	// grantRepeats is how long the same pod is admitted again with no new grant.
	// One request reaches the webhook several times.
	grantRepeats = 10 * time.Second
	// slowestAdmission is the longest that the API server waits for other webhooks before it acts.
	slowestAdmission = 30 * time.Second
)

// Lapses is when a request that has not taken the pod yet no longer will.
func (g Grant) Lapses() time.Time { return g.At.Add(grantRepeats + slowestAdmission) }

// Repeats reports whether the grant covers another request that comes now.
func (g Grant) Repeats(now time.Time) bool { return g.At.Add(grantRepeats).After(now) }

// Grant records that a member's pod may be taken.
func (r *Roster) Grant(name string, pod types.UID, now time.Time) {
	r.Members[name].Grant = Grant{Pod: pod, At: now.UTC()}
}
