package roster

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Sighting is what the facts show of a member.
type Sighting struct {
	Name, Revision string
	// Pod is empty unless the member has one that is not being deleted.
	Pod types.UID
	// Updated is set if it has the revision that the spec has for it.
	Updated                bool
	Healthy, Down, Overdue bool
	// Scheduled is set if its pod has a node, or may have had one, and Unplaced if its claims show that it has never had one.
	Scheduled, Unplaced  bool
	Voter, Volatile      bool
	Marked, ReplaceAsked bool
	// Granted is set while its grant stands.
	Granted bool
}

// See brings a member's record into line with the facts. That also takes back an intent whose
// write never went through, such as a refused eviction. Update names the update revision.
func (r *Roster) See(seen Sighting, update string) {
	entry := r.Members[seen.Name]
	entry.Revision = seen.Revision
	entry.Marked = seen.Marked
	entry.ReplaceAsked = seen.ReplaceAsked
	entry.Volatile = seen.Volatile
	entry.Voted = entry.Voted || seen.Voter
	entry.NewClaim = entry.NewClaim && !seen.Healthy
	entry.Unplaced = (entry.Unplaced || seen.Unplaced) && !seen.Scheduled && !entry.Voted
	if !seen.Granted {
		entry.Grant = Grant{}
	}
	if r.Rollout.To == update && seen.Healthy && !seen.Updated {
		entry.Restarted = false
	}
}

// Create records the revision of a member's new pod.
func (r *Roster) Create(name, revision string) { r.Members[name].Revision = revision }

// CreateClaim records that a member gets an empty claim.
func (r *Roster) CreateClaim(name string) {
	r.Members[name].NewClaim = r.Members[name].NewClaim || r.Members[name].Voted
}

// Up forgets since when a member has been down.
func (r *Roster) Up(name string) { r.Members[name].DownSince = time.Time{} }

// Down records that a member is down, and returns since when it has been.
func (r *Roster) Down(name string, now time.Time) time.Time {
	entry := r.Members[name]
	entry.DownSince = cmp.Or(entry.DownSince, now.Truncate(time.Second).UTC())
	return entry.DownSince
}

// SetHost ties a member to a node, or with "" to none.
func (r *Roster) SetHost(name, node string) {
	if node == "" {
		delete(r.Hosts, name)
		return
	}
	if r.Hosts == nil {
		r.Hosts = map[string]string{}
	}
	r.Hosts[name] = node
}
