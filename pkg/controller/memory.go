package controller

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
)

// memory is what the controller keeps of a set between syncs. Losing it costs
// time, never safety. Only the worker that holds the set's key touches it.
type memory struct {
	uid types.UID
	// unseen holds a test for each write that the caches may not show yet.
	unseen []func() bool
	// doubts holds a read for each write whose outcome is not known.
	doubts   []func(context.Context) error
	statusAt time.Time
	held     heldStatus
	busy     bool
	desired  desired
	verdicts map[member.Attempt]member.Verdict
	refusals map[member.Attempt]string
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
			c.memory[key].unseen, c.memory[key].doubts = m.unseen, m.doubts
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

// resolveDoubts finds out what the caches have yet to show.
func (m *memory) resolveDoubts(ctx context.Context) error {
	for ; len(m.doubts) > 0; m.doubts = m.doubts[1:] {
		if err := m.doubts[0](ctx); err != nil {
			return err
		}
	}
	return nil
}

// cachesCurrent reports whether the caches show all of the set's last writes.
func (m *memory) cachesCurrent() bool {
	m.unseen = slices.DeleteFunc(m.unseen, func(seen func() bool) bool { return seen() })
	return len(m.unseen) == 0
}

// expect notes that a cache has yet to show an object that was just written.
func (m *memory) expect(informer cache.SharedInformer, written metav1.Object) {
	version := written.GetResourceVersion()
	m.unseen = append(m.unseen, func() bool {
		order, err := resourceversion.CompareResourceVersion(informer.GetStore().LastStoreSyncResourceVersion(), version)
		return err != nil || order >= 0
	})
}
