//go:build e2e

package systems

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/test/load"
)

// outcome is what clients saw of a change.
type outcome struct {
	gap      time.Duration
	lost     error
	mostDown int
	// leaders has those that led at first, and then each that took over. It is empty for a system that has none.
	leaders []string
}

// under makes a change while clients write to every member.
func (r *run) under(what string, change func()) (o outcome) {
	r.T.Helper()
	ctx, stop := context.WithCancel(r.T.Context())
	var watching sync.WaitGroup
	defer func() {
		stop()
		watching.Wait()
	}()
	var last []string
	look := func(ctx context.Context) {
		now := r.leaders(ctx)
		for _, name := range now {
			if !slices.Contains(last, name) {
				o.leaders = append(o.leaders, name)
			}
		}
		if now != nil {
			last = now
		}
	}
	look(ctx)
	watching.Go(func() { wait.UntilWithContext(ctx, look, 300*time.Millisecond) })
	history := r.Watch(r.name)
	began := time.Now()
	pace := load.Pace{Interval: 100 * time.Millisecond, Timeout: 2 * time.Second}
	writer := pace.Start(ctx, r.store, r.hosts(r.size())...)
	r.Must(writer.AwaitWrite(ctx))
	change()
	o.gap, o.lost = writer.Finish(ctx)
	stop()
	watching.Wait()
	look(r.T.Context())
	o.mostDown = history.MostDown()
	r.T.Logf("%s, %s: took %s; %d writes acknowledged, error %v; longest gap %s; most down %d; leaders %v",
		r.name, what, time.Since(began).Round(time.Second), writer.Acknowledged(), o.lost, o.gap.Round(10*time.Millisecond),
		o.mostDown, o.leaders)
	return o
}

func (r *run) expectNoLoss(o outcome) {
	r.T.Helper()
	if o.lost != nil || o.mostDown > 1 {
		r.T.Errorf("%d members were down at once, and the writes ended with error %v", o.mostDown, o.lost)
	}
}

// expectSmooth is the promise for a change that takes each leader's pod.
func (r *run) expectSmooth(o outcome) {
	r.T.Helper()
	r.expectSmoothBut(o, 0)
}

// expectSmoothBut lets leadership change so many times more than once for each leader.
func (r *run) expectSmoothBut(o outcome, more int) {
	r.T.Helper()
	r.expectNoLoss(o)
	if r.shards == 0 && r.Get(r.name).Status.Leader == "" {
		return
	}
	leaders := cmp.Or(r.shards, 1)
	if changes := len(o.leaders) - leaders; changes < leaders || changes > leaders+more {
		r.T.Errorf("the leaders were %v, want %d to %d changes", o.leaders, leaders, leaders+more)
	}
}
