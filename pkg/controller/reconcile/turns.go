package reconcile

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/controller/core/gate"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/plan"
)

// mostTurns is about what the disruption controller, with its one worker and
// its stock rate limit, can count before [pdb.EvictionPatience] ends.
const mostTurns = 30

// spareTurns are only for rollouts that have begun. So those seldom wait, which would cost each restart another sync.
const spareTurns = 15

// turns keeps the rollouts of many sets from evicting faster than Kubernetes counts evictions. Past that pace members
// only stay down for longer, and their successors inherit the evictions, which shuts each budget for two minutes.
type turns struct {
	mu sync.Mutex
	// taken says when each turn lapses.
	taken   map[cache.ObjectName]time.Time
	waiting []cache.ObjectName
	// begun has the sets that have used a turn, and have more to do.
	begun sets.Set[cache.ObjectName]
}

// crowded reports whether a set would have to wait for a turn.
func (t *turns) crowded(key cache.ObjectName) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, has := t.taken[key]
	return !has && !t.hasFree(key)
}

func (t *turns) hasFree(key cache.ObjectName) bool {
	if t.begun.Has(key) {
		return len(t.taken) < mostTurns+spareTurns
	}
	return len(t.taken) < mostTurns
}

// follow has a set take, await or give up a turn, as its plan needs.
// The plan is nil for a set that is blocked, failing or gone.
func (t *turns) follow(key cache.ObjectName, p *plan.Plan) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p == nil || len(p.Pending) == 0 {
		t.begun.Delete(key)
	}
	switch {
	case p == nil:
		delete(t.taken, key)
	case slices.ContainsFunc(p.Permits, evicts):
		t.taken[key] = p.Now.Add(pdb.EvictionPatience)
		t.begun.Insert(key)
	case p.AwaitsTurn:
		t.await(key, t.begun.Has(key))
	case !needsTurn(p):
		delete(t.taken, key)
	}
}

// needsTurn holds until Kubernetes has counted an eviction, and while the driver has to answer before the
// turn can be used. A hand-off is not waited for, since one that hangs would waste every turn that it got.
func needsTurn(p *plan.Plan) bool {
	return pdb.Uncounted(p.Snapshot) || (p.Observe && p.Call() == nil)
}

func evicts(permit gate.Permit) bool { return permit.Pod() != nil && permit.Evicts() }

// await puts a rollout that has begun first, so that few sets run two revisions at once.
func (t *turns) await(key cache.ObjectName, begun bool) {
	switch {
	case slices.Contains(t.waiting, key):
		return
	case begun:
		t.waiting = slices.Insert(t.waiting, 0, key)
	default:
		t.waiting = append(t.waiting, key)
	}
}

// pass gives the free turns to waiting sets, and wakes those. If some still wait, it
// queues the empty key, which names no set, so that pass runs again when a turn lapses.
func (t *turns) pass(now time.Time, wake func(cache.ObjectName, time.Duration)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.taken, func(_ cache.ObjectName, lapses time.Time) bool { return !lapses.After(now) })
	for ; len(t.waiting) > 0 && t.hasFree(t.waiting[0]); t.waiting = t.waiting[1:] {
		t.taken[t.waiting[0]] = now.Add(pdb.EvictionPatience)
		wake(t.waiting[0], 0)
	}
	if len(t.waiting) > 0 {
		wake(cache.ObjectName{}, slices.MinFunc(slices.Collect(maps.Values(t.taken)), time.Time.Compare).Sub(now))
	}
}
