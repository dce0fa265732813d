package prober

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

// A set is observed often just after something has changed, and less and less often while nothing does.
const (
	shortestPause = 100 * time.Millisecond
	unwellPause   = 2 * time.Second
	longestPause  = 10 * time.Second
	slowestRepeat = 3 * time.Second
)

// worker is the one goroutine that talks to a set, so its calls and observations never overlap.
type worker struct {
	*Prober
	key             cache.ObjectName
	poke, forgotten chan struct{}

	// These are guarded by the prober's lock. The epoch counts what has put
	// observations out of date, and seen is the epoch in which latest was begun.
	target      Target
	call        *driver.Call
	epoch, seen int
	awaited     bool
	latest      *driver.Observation

	// These belong to the goroutine.
	cached    driverCache
	history   driver.History
	changedAt time.Time
	last      driver.Outcome
	repeats   int
}

func (w *worker) refresh() {
	w.awaited = true
	select {
	case w.poke <- struct{}{}:
	default:
	}
}

func (w *worker) outdate() {
	w.epoch++
	w.refresh()
}

func (w *worker) run(ctx context.Context, wake func(cache.ObjectName)) {
	ctx = klog.NewContext(ctx, klog.FromContext(ctx).WithValues("set", w.key.String()))
	ctx = driver.WithHistory(ctx, &w.history)
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.calling, w)
	}()
	for {
		select {
		case w.slots <- struct{}{}:
		case <-ctx.Done():
			return
		}
		pause, news := w.round(ctx)
		<-w.slots
		if news {
			wake(w.key)
		}
		select {
		case <-w.poke:
		case <-time.After(pause):
		case <-w.forgotten:
			return
		case <-ctx.Done():
			return
		}
	}
}

// round makes the call that is waiting, if any, and then observes.
func (w *worker) round(ctx context.Context) (pause time.Duration, news bool) {
	w.mu.Lock()
	target := w.target
	call := w.call
	epoch := w.epoch
	awaited := w.awaited
	before := w.latest
	w.call = nil
	w.awaited = false
	w.mu.Unlock()

	if call != nil {
		w.act(ctx, target, *call)
	}
	after := w.record(target, w.observe(ctx, target, before), before)
	changed := before == nil || !sameView(before, after)
	if changed || call != nil {
		w.changedAt = after.Ended
	}

	w.mu.Lock()
	w.latest = after
	w.seen = epoch
	if w.call == nil {
		delete(w.calling, w)
	}
	w.mu.Unlock()
	calm := after.Ended.Sub(w.changedAt)
	pause = min(max(calm/2, time.Second), longestPause)
	if len(after.Since) > 0 || after.Hold != "" || after.Refusal != "" {
		pause = min(max(calm/4, shortestPause), unwellPause)
	}
	return pause, changed || awaited || !before.Expires.After(after.Ended)
}

func (w *worker) act(ctx context.Context, target Target, call driver.Call) {
	if w.last.Verb != call.Verb || w.last.About != call.About {
		w.repeats = 0
	}
	err := w.send(ctx, target, call)
	if err != nil && w.cached.due() && w.renew(ctx, target) {
		err = w.send(ctx, target, call)
	}
	w.last = driver.Outcome{Call: call, Again: time.Now().Add(min(shortestPause<<w.repeats, slowestRepeat))}
	w.repeats = min(w.repeats+1, 10)
	if err != nil {
		w.last.Err = err.Error()
		klog.FromContext(ctx).V(2).Info("A driver call failed", "verb", call.Verb, "member", call.About.Name, "err", err)
	}
}

// withDriver bounds the time that the set's driver takes, and turns its panic into an error.
func (w *worker) withDriver(
	ctx context.Context, target Target, use func(context.Context, driver.Driver) error,
) (err error) {
	defer driver.Recover(ctx, &err)
	if w.cached.spec == nil || !equality.Semantic.DeepEqual(*w.cached.spec, target.Spec) {
		w.read(ctx, target)
	}
	if w.cached.err != nil {
		return w.cached.err
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout(&target.Spec))
	defer cancel()
	return use(ctx, w.cached.made)
}

func (w *worker) send(ctx context.Context, target Target, call driver.Call) error {
	return w.withDriver(ctx, target, func(ctx context.Context, d driver.Driver) error {
		if !w.mayAct() {
			return errors.New("this replica no longer leads")
		}
		return d.Do(ctx, call, target.Members)
	})
}

// observe looks again at once if a failure turns out to come from a renewed Secret.
func (w *worker) observe(ctx context.Context, target Target, before *driver.Observation) driver.View {
	view := w.observeOrSilent(ctx, target)
	// A refusal makes the set go by readiness, so it is never reported on the strength of an old Secret.
	newlyRefused := refused(view) && before != nil && !refused(before.View)
	reread := newlyRefused || (!allAnswered(view) && w.cached.due())
	if reread && w.renew(ctx, target) {
		view = w.observeOrSilent(ctx, target)
	}
	w.history.Prune(allAnswered(view))
	return view
}

// observeOrSilent takes a driver that cannot be had, or that panics, for one that no member answers.
func (w *worker) observeOrSilent(ctx context.Context, target Target) (view driver.View) {
	err := w.withDriver(ctx, target, func(ctx context.Context, d driver.Driver) error {
		view = d.Observe(ctx, target.Members)
		return nil
	})
	if err != nil {
		return withRefusal(allSilent(target.Members, err))
	}
	return view
}

func (w *worker) record(target Target, view driver.View, before *driver.Observation) *driver.Observation {
	now := time.Now()
	o := &driver.Observation{
		View: view, Runs: map[string]driver.Run{}, Since: map[string]time.Time{}, Last: w.last,
		Ended: now, Expires: now.Add(2*longestPause + 2*Timeout(&target.Spec)),
	}
	for _, peer := range target.Members {
		report, asked := view.Reports[peer.Name]
		o.Runs[peer.Name] = peer.Run
		if !asked || report.Healthy {
			continue
		}
		o.Since[peer.Name] = now
		if before != nil && before.Runs[peer.Name] == peer.Run && !before.Since[peer.Name].IsZero() {
			o.Since[peer.Name] = before.Since[peer.Name]
		}
	}
	return o
}

// sameView overlooks messages, which often differ by a port or a count.
func sameView(a, b *driver.Observation) bool {
	sameWarnings := a.Hold == b.Hold && a.Alarm == b.Alarm && (a.Refusal == "") == (b.Refusal == "")
	sameLimits := ptr.Equal(a.Spare, b.Spare) && a.NoHandOff == b.NoHandOff
	sameMembers := slices.Equal(a.List, b.List) && maps.Equal(a.Runs, b.Runs) && maps.EqualFunc(a.Reports, b.Reports, sameReport)
	return sameWarnings && sameLimits && sameMembers
}

func sameReport(a, b driver.Report) bool {
	sameCritical := (a.Critical == "") == (b.Critical == "")
	a.Message = b.Message
	a.Critical = b.Critical
	return sameCritical && a == b
}

// refused reports whether the driver was turned away anywhere.
func refused(view driver.View) bool {
	return view.Refusal != "" || driver.FirstRefused(view.Reports) != ""
}

// allAnswered reports whether the driver got an answer to all that it asked.
func allAnswered(view driver.View) bool {
	for _, report := range view.Reports {
		if report.Silent {
			return false
		}
	}
	return view.Refusal == ""
}
