package workqueue

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/tools/cache"
)

func TestFailuresAndPanicsAreRetriedWithBoundedBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		var calls []time.Time
		q := New("", func(context.Context, cache.ObjectName) error {
			calls = append(calls, time.Now())
			switch len(calls) {
			case 1:
				panic("bad object")
			case 20:
				cancel()
			}
			return errors.New("refused")
		})
		q.Add(cache.NewObjectName("ns", "db"))
		q.Run(ctx, 1)
		first := calls[1].Sub(calls[0])
		last := calls[19].Sub(calls[18])
		if first != firstRetry || last != slowestRetry {
			t.Errorf("retried after %s at first and %s at last, want %s and %s", first, last, firstRetry, slowestRetry)
		}
	})
}

func TestRunWaitsForWorkersAndStartsNothingNew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		release := make(chan struct{})
		returned := make(chan struct{})
		calls := 0
		q := New("", func(context.Context, cache.ObjectName) error {
			calls++
			<-release
			return nil
		})
		q.Add(cache.NewObjectName("ns", "first"))
		q.Add(cache.NewObjectName("ns", "second"))
		go func() {
			q.Run(ctx, 1)
			close(returned)
		}()
		synctest.Wait()
		cancel()
		synctest.Wait()
		select {
		case <-returned:
			t.Error("Run returned while a sync was under way")
		default:
		}
		close(release)
		<-returned
		if calls != 1 {
			t.Errorf("%d syncs ran, want only the one that had begun", calls)
		}
	})
}

func TestSyncCancelsTheDelayedAddsBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		key := cache.NewObjectName("ns", "db")
		began := time.Now()
		var q *Queue
		var synced []time.Duration
		q = New("", func(context.Context, cache.ObjectName) error {
			synced = append(synced, time.Since(began))
			if len(synced) == 1 {
				q.AddAfter(key, 9*time.Second)
				q.AddAfter(key, 7*time.Second)
				q.AddAfter(key, 8*time.Second)
			}
			return nil
		})
		q.AddAfter(key, time.Second)
		q.Add(key)
		q.Run(ctx, 1)
		if want := []time.Duration{0, 7 * time.Second}; !slices.Equal(synced, want) {
			t.Errorf("it synced after %v, want %v", synced, want)
		}
	})
}
