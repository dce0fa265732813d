package workqueue

import (
	"sync"
	"time"

	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// timers is a delaying queue in which a sync cancels the delayed add of its key. Whatever asked for that
// add is known to the sync, which asks again if it still has to.
// With client-go's own, each leaves a needless sync behind.
type timers struct {
	workqueue.TypedDelayingInterface[cache.ObjectName]

	mu      sync.Mutex
	pending map[cache.ObjectName]timer
}

type timer struct {
	*time.Timer
	due time.Time
}

func newTimers(name string) *timers {
	config := workqueue.TypedDelayingQueueConfig[cache.ObjectName]{Name: name}
	return &timers{
		TypedDelayingInterface: workqueue.NewTypedDelayingQueueWithConfig(config),
		pending:                map[cache.ObjectName]timer{},
	}
}

// AddAfter keeps only the earliest add of each key.
func (t *timers) AddAfter(key cache.ObjectName, delay time.Duration) {
	if delay <= 0 {
		t.Add(key)
		return
	}
	due := time.Now().Add(delay)
	t.mu.Lock()
	defer t.mu.Unlock()
	if earlier, has := t.pending[key]; has {
		if !earlier.due.After(due) {
			return
		}
		earlier.Stop()
	}
	// Unlike Add, this counts towards workqueue_retries_total.
	add := func() { t.TypedDelayingInterface.AddAfter(key, 0) }
	t.pending[key] = timer{Timer: time.AfterFunc(delay, add), due: due}
}

// Get cancels the delayed add of the key that it returns.
func (t *timers) Get() (key cache.ObjectName, shutdown bool) {
	key, shutdown = t.TypedDelayingInterface.Get()
	t.mu.Lock()
	defer t.mu.Unlock()
	if pending, has := t.pending[key]; has {
		pending.Stop()
		delete(t.pending, key)
	}
	return key, shutdown
}
