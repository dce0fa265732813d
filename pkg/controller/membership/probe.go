package membership

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/controller/internal/recovery"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/membership/driver"
)

// A set is observed often just after something has changed, and less and less
// often while nothing does.
const (
	shortestPause = 100 * time.Millisecond
	unwellPause   = 2 * time.Second
	longestPause  = 10 * time.Second
	slowestRepeat = 3 * time.Second
)

// probe is the one goroutine that talks to a set, so its calls and observations
// never overlap.
type probe struct {
	*Prober
	key             cache.ObjectName
	poke, forgotten chan struct{}

	// These are guarded by the prober's lock. The epoch counts what has put
	// observations out of date, and seen is the epoch in which latest was begun.
	target      Target
	call        *member.Call
	epoch, seen int
	awaited     bool
	latest      *member.Observation

	// These belong to the goroutine.
	keys      keyring
	changedAt time.Time
	last      member.Outcome
	repeats   int
}

func (pr *probe) refresh() {
	pr.awaited = true
	select {
	case pr.poke <- struct{}{}:
	default:
	}
}

func (pr *probe) outdate() {
	pr.epoch++
	pr.refresh()
}

func (pr *probe) run(ctx context.Context, wake func(cache.ObjectName)) {
	ctx = klog.NewContext(ctx, klog.FromContext(ctx).WithValues("set", pr.key.String()))
	for {
		select {
		case pr.places <- struct{}{}:
		case <-ctx.Done():
			return
		}
		pause, news := pr.round(ctx)
		<-pr.places
		if news {
			wake(pr.key)
		}
		select {
		case <-pr.poke:
		case <-time.After(pause):
		case <-pr.forgotten:
			return
		case <-ctx.Done():
			return
		}
	}
}

// round makes the call that is waiting, if any, and then observes.
func (pr *probe) round(ctx context.Context) (pause time.Duration, news bool) {
	pr.mu.Lock()
	target, call, epoch, awaited, before := pr.target, pr.call, pr.epoch, pr.awaited, pr.latest
	pr.call, pr.awaited = nil, false
	pr.mu.Unlock()

	if call != nil {
		pr.act(ctx, target, *call)
	}
	after := pr.record(target, pr.observe(ctx, target), before)
	changed := before == nil || !sameView(before, after)
	if changed || call != nil {
		pr.changedAt = after.Ended
	}

	pr.mu.Lock()
	pr.latest, pr.seen = after, epoch
	pr.mu.Unlock()
	calm := after.Ended.Sub(pr.changedAt)
	pause = min(max(calm/2, time.Second), longestPause)
	if len(after.Since) > 0 || after.Hold != "" {
		pause = min(max(calm/4, shortestPause), unwellPause)
	}
	return pause, changed || awaited || !before.Expires.After(after.Ended)
}

func (pr *probe) act(ctx context.Context, target Target, call member.Call) {
	if pr.last.Verb != call.Verb || pr.last.About != call.About {
		pr.repeats = 0
	}
	err := pr.send(ctx, target, call)
	if err != nil && pr.keys.renew(ctx, pr.drivers, pr.key.Namespace, target) {
		err = pr.send(ctx, target, call)
	}
	pr.last = member.Outcome{Call: call, Again: time.Now().Add(min(shortestPause<<pr.repeats, slowestRepeat))}
	pr.repeats = min(pr.repeats+1, 10)
	if err != nil {
		pr.last.Err = err.Error()
		klog.FromContext(ctx).V(2).Info("A driver call failed", "verb", call.Verb, "member", call.About.Name, "err", err)
	}
}

func (pr *probe) send(ctx context.Context, target Target, call member.Call) (err error) {
	defer recovery.Into(ctx, &err)
	d, err := pr.keys.driver(ctx, pr.drivers, pr.key.Namespace, target)
	if err != nil {
		return err
	}
	if !pr.mayAct() {
		return errors.New("this replica no longer leads")
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout(&target.Spec))
	defer cancel()
	switch call.Verb {
	case member.Join:
		return d.Join(ctx, call.Via, call.About)
	case member.Leave:
		return d.Leave(ctx, call.Via, call.About)
	case member.HandOff:
		return d.HandOff(ctx, call.Via, call.About)
	default:
		return driver.Step(ctx, d, call, target.Members)
	}
}

// observe looks again at once if a failure turns out to come from a renewed Secret.
func (pr *probe) observe(ctx context.Context, target Target) member.View {
	view := pr.look(ctx, target)
	failed := slices.ContainsFunc(slices.Collect(maps.Values(view.Reports)), func(r member.Report) bool { return r.Silent })
	if failed && pr.keys.renew(ctx, pr.drivers, pr.key.Namespace, target) {
		return pr.look(ctx, target)
	}
	return view
}

// look takes a driver that cannot be had, or that panics, for one that no member answers.
func (pr *probe) look(ctx context.Context, target Target) member.View {
	view, err := pr.ask(ctx, target)
	if err != nil {
		view = member.View{Reports: map[string]member.Report{}}
		for _, peer := range target.Members {
			if peer.IP != "" {
				view.Reports[peer.Name] = driver.Silent(err)
			}
		}
	}
	return view
}

func (pr *probe) ask(ctx context.Context, target Target) (view member.View, err error) {
	defer recovery.Into(ctx, &err)
	d, err := pr.keys.driver(ctx, pr.drivers, pr.key.Namespace, target)
	if err != nil {
		return view, err
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout(&target.Spec))
	defer cancel()
	return d.Observe(ctx, target.Members), nil
}

func (pr *probe) record(target Target, view member.View, before *member.Observation) *member.Observation {
	now := time.Now()
	o := &member.Observation{
		View: view, Runs: map[string]member.Run{}, Since: map[string]time.Time{}, Last: pr.last,
		Ended: now, Expires: now.Add(2*longestPause + 2*Timeout(&target.Spec)),
	}
	for _, peer := range target.Members {
		report, asked := view.Reports[peer.Name]
		if o.Runs[peer.Name] = peer.Run; !asked || report.Healthy {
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
func sameView(a, b *member.Observation) bool {
	return a.Hold == b.Hold && a.Alarm == b.Alarm && ptr.Equal(a.Spare, b.Spare) && a.NoHandOff == b.NoHandOff &&
		slices.Equal(a.Seats, b.Seats) && maps.Equal(a.Runs, b.Runs) &&
		maps.EqualFunc(a.Reports, b.Reports, func(x, y member.Report) bool {
			return x.Role == y.Role && x.Healthy == y.Healthy && x.Silent == y.Silent && x.Unelectable == y.Unelectable && (x.Critical == "") == (y.Critical == "")
		})
}
