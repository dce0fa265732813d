// Package workqueue runs workers over client-go's typed rate-limited queue, and stops them cleanly.
package workqueue

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
)

// client-go's default backs off to 1000 s and shares ten retries a second among all keys.
// Neither suits a database that is a member short.
const (
	firstRetry   = 20 * time.Millisecond
	slowestRetry = 30 * time.Second
)

// SyncFunc brings one object closer to its spec. An error retries it with backoff.
type SyncFunc func(ctx context.Context, key cache.ObjectName) error

// Queue hands each key to one worker at a time.
// A sync has to repeat any AddAfter that it still needs, since its start cancels that.
type Queue struct {
	workqueue.TypedRateLimitingInterface[cache.ObjectName]
	sync SyncFunc
}

// New returns a queue whose metrics carry the given name.
func New(name string, sync SyncFunc) *Queue {
	return &Queue{
		TypedRateLimitingInterface: workqueue.NewTypedRateLimitingQueueWithConfig(
			workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](firstRetry, slowestRetry),
			workqueue.TypedRateLimitingQueueConfig[cache.ObjectName]{DelayingQueue: newTimers(name)}),
		sync: sync,
	}
}

// Run works until ctx is done, and returns only when every worker has.
func (q *Queue) Run(ctx context.Context, workers int) {
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for more := true; more; {
				more = q.processNextWorkItem(ctx)
			}
		})
	}
	<-ctx.Done()
	q.ShutDown()
	running.Wait()
}

func (q *Queue) processNextWorkItem(ctx context.Context) bool {
	key, shutdown := q.Get()
	if shutdown {
		return false
	}
	defer q.Done(key)
	if ctx.Err() != nil {
		return false
	}

	logger := klog.FromContext(ctx).WithValues("set", key.String())
	err := q.syncRecovering(klog.NewContext(ctx, logger), key)
	switch {
	case err == nil:
		q.Forget(key)
	case ctx.Err() == nil:
		logger.Error(err, "Sync failed and will be retried", "retries", q.NumRequeues(key))
		q.AddRateLimited(key)
	}
	return true
}

// syncRecovering keeps one bad object from stopping the work on every other.
func (q *Queue) syncRecovering(ctx context.Context, key cache.ObjectName) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return q.sync(ctx, key)
}
