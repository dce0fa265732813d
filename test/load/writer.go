package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Pace is how long a client rests between writes, and how long it waits for one.
type Pace struct{ Interval, Timeout time.Duration }

var brisk = Pace{Interval: 25 * time.Millisecond, Timeout: 300 * time.Millisecond}

// Store is a system that keeps keys.
type Store interface {
	Write(ctx context.Context, host, key string) error
	Keys(ctx context.Context, host string) ([]string, error)
}

// Writer writes through every member at once, as a fleet of clients would.
type Writer struct {
	Pace
	store   Store
	hosts   []string
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	acked []string
	// times has when each of those was acknowledged.
	times []time.Time
	gap   time.Duration
}

// Start writes briskly.
func Start(ctx context.Context, store Store, hosts ...string) *Writer {
	return brisk.Start(ctx, store, hosts...)
}

// Start writes until Finish, or until ctx is done.
func (p Pace) Start(ctx context.Context, store Store, hosts ...string) *Writer {
	w := &Writer{Pace: p, store: store, hosts: hosts}
	ctx, w.cancel = context.WithCancel(ctx)
	for i, host := range hosts {
		n := 0
		began := time.Now().UnixNano()
		w.running.Go(func() {
			wait.UntilWithContext(ctx, func(ctx context.Context) {
				n++
				w.write(ctx, host, fmt.Sprintf("%d-%d-%d", began, i, n))
			}, p.Interval)
		})
	}
	return w
}

func (w *Writer) write(ctx context.Context, host, key string) {
	ctx, cancel := context.WithTimeout(ctx, w.Timeout)
	defer cancel()
	if w.store.Write(ctx, host, key) != nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	if len(w.acked) > 0 {
		w.gap = max(w.gap, now.Sub(w.times[len(w.times)-1]))
	}
	w.acked = append(w.acked, key)
	w.times = append(w.times, now)
}

// Times has when each write was acknowledged, in order.
func (w *Writer) Times() []time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.times)
}

// Acknowledged is the number of writes that have succeeded.
func (w *Writer) Acknowledged() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.acked)
}

// AwaitWrite returns once one more write has succeeded.
func (w *Writer) AwaitWrite(ctx context.Context) error {
	before := w.Acknowledged()
	return wait.PollUntilContextTimeout(ctx, w.Interval, 3*time.Minute, true,
		func(context.Context) (bool, error) { return w.Acknowledged() > before, nil })
}

// Finish stops the writes, and fails if one that was acknowledged is missing.
// The gap is the longest time in which no member acknowledged a write.
func (w *Writer) Finish(ctx context.Context) (gap time.Duration, err error) {
	err = w.AwaitWrite(ctx)
	w.cancel()
	w.running.Wait()
	if err != nil {
		return w.gap, fmt.Errorf("no write succeeds: %w", err)
	}
	var errs []error
	for _, host := range w.hosts {
		reading, cancel := context.WithTimeout(ctx, 30*time.Second)
		keys, err := w.store.Keys(reading, host)
		cancel()
		if err != nil {
			errs = append(errs, err)
			continue
		}
		if lost := slices.DeleteFunc(slices.Clone(w.acked), sets.New(keys...).Has); len(lost) > 0 {
			return w.gap, fmt.Errorf("%d of %d acknowledged writes are lost, among them %s", len(lost), len(w.acked), lost[0])
		}
		return w.gap, nil
	}
	return w.gap, errors.Join(errs...)
}

// Hosts is the DNS names of a set's first members, if its Service has its name.
func Hosts(set, namespace string, members int) []string {
	return HostsUnder(set, set, namespace, members)
}

// HostsUnder is Hosts for a Service of another name.
func HostsUnder(service, set, namespace string, members int) []string {
	hosts := make([]string, members)
	for i := range hosts {
		hosts[i] = fmt.Sprintf("%s-%d.%s.%s.svc.cluster.local.", set, i, service, namespace)
	}
	return hosts
}
