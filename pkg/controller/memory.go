package controller

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/internal/progress"
	"quorate.dev/quorate/pkg/controller/internal/writer"
	"quorate.dev/quorate/pkg/controller/member"
)

// memory is what the controller keeps of a set between syncs. Losing it costs
// time, never safety. Only the worker that has the set's key touches it.
type memory struct {
	uid          types.UID
	expectations writer.Expectations
	progress     progress.Record
	// blockedAt is when syncs began to end with nothing to report, failedAt when they
	// began to fail, and budgetFailedAt when writes of the budget did. Each is zero while all is well.
	blockedAt, failedAt, budgetFailedAt time.Time
	// blockReported is set once status says why no plan is made.
	blockReported bool
	statusAt      time.Time
	unwritten     unwrittenStatus
	busy          bool
	desired       desired
	verdicts      map[member.Attempt]member.Verdict
	refusals      map[member.Attempt]string
	refusedIntent refusedIntent
}

func (c *Controller) remember(set *v1alpha1.QuorumSet) *memory {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := cache.MetaObjectToName(set)
	if m := c.memory[key]; m == nil || m.uid != set.UID {
		c.noteBusy(m, false)
		c.memory[key] = &memory{uid: set.UID}
		if m != nil {
			// A restored set has the objects of its former self.
			c.memory[key].expectations = m.expectations
		}
	}
	return c.memory[key]
}

func (c *Controller) forget(key cache.ObjectName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noteBusy(c.memory[key], false)
	delete(c.memory, key)
	c.turns.follow(key, nil)
	c.Prober.Forget(key)
	c.Metrics.Forget(key)
}

func (c *Controller) noteBusy(m *memory, busy bool) {
	switch {
	case m == nil || m.busy == busy:
		return
	case busy:
		c.busy.Add(1)
	default:
		c.busy.Add(-1)
	}
	m.busy = busy
}
