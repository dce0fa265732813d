// Package prober runs drivers beside the workers, so that a member which hangs delays no sync and no other set.
package prober

import (
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// mostRounds is how many sets may be talked to at once. A set takes one place, and for a bounded time.
const mostRounds = 256

// Target is a set as its driver needs to know it.
type Target struct {
	UID types.UID
	// Generation makes an edit wait for a view that was begun after it.
	Generation int64
	// Spec has its defaults applied.
	Spec    v1alpha1.MembershipSpec
	Members []driver.Peer
}

// Prober keeps an observation of each set that has a driver.
type Prober struct {
	drivers Drivers
	// mayAct is asked just before each call,
	// since a call is no API write and nothing else would stop a deposed leader from making it.
	mayAct func() bool
	slots  chan struct{}

	mu      sync.Mutex
	workers map[cache.ObjectName]*worker
	start   func(*worker)
	waiting []*worker
	// calling has the workers whose call is waiting or under way.
	calling map[*worker]bool
}

// NewProber returns a prober that does nothing until Run.
func NewProber(drivers Drivers, mayAct func() bool) *Prober {
	p := &Prober{
		drivers: drivers,
		mayAct:  mayAct,
		slots:   make(chan struct{}, mostRounds),
		workers: map[cache.ObjectName]*worker{},
		calling: map[*worker]bool{},
	}
	p.start = p.park
	return p
}

func (p *Prober) park(w *worker) { p.waiting = append(p.waiting, w) }

// Run works until ctx is done, and returns once no call is under way.
func (p *Prober) Run(ctx context.Context, wake func(cache.ObjectName)) {
	var running sync.WaitGroup
	p.mu.Lock()
	p.start = func(w *worker) { running.Go(func() { w.run(ctx, wake) }) }
	for _, w := range p.waiting {
		p.start(w)
	}
	p.waiting = nil
	p.mu.Unlock()

	<-ctx.Done()
	p.mu.Lock()
	p.start = p.park
	p.mu.Unlock()
	running.Wait()
}

// Watch says what to observe, and returns the latest observation, or nil before the first.
func (p *Prober) Watch(key cache.ObjectName, target Target) *driver.Observation {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := p.workers[key]
	if w != nil && w.target.UID != target.UID {
		close(w.forgotten)
		w = nil
	}
	if w == nil {
		w = &worker{Prober: p, key: key, target: target, poke: make(chan struct{}, 1), forgotten: make(chan struct{})}
		p.workers[key] = w
		p.start(w)
	} else if w.target.Generation != target.Generation || !slices.Equal(w.target.Members, target.Members) {
		w.target = target
		w.outdate()
	}
	if w.latest == nil {
		return nil
	}
	observation := *w.latest
	observation.Current = w.seen == w.epoch
	return &observation
}

// Refresh asks for an observation now.
func (p *Prober) Refresh(key cache.ObjectName) { p.with(key, (*worker).refresh) }

// Disrupted makes every observation begun so far out of date.
func (p *Prober) Disrupted(key cache.ObjectName) { p.with(key, (*worker).outdate) }

// Call is Disrupted, and has the driver act before it observes again.
func (p *Prober) Call(key cache.ObjectName, call driver.Call) {
	p.with(key, func(w *worker) {
		w.call = &call
		p.calling[w] = true
		w.outdate()
	})
}

// Forget stops observing a set.
func (p *Prober) Forget(key cache.ObjectName) {
	p.with(key, func(w *worker) {
		close(w.forgotten)
		delete(p.workers, key)
	})
}

func (p *Prober) with(key cache.ObjectName, do func(*worker)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w := p.workers[key]; w != nil {
		do(w)
	}
}

// Finish makes a follow-up that the set with the given key will no longer make, through
// the member that is best able to. Unlike the other methods, it waits for the members.
func (p *Prober) Finish(ctx context.Context, key cache.ObjectName, target Target, call driver.Call) error {
	select {
	case p.slots <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-p.slots }()

	w := &worker{Prober: p, key: key}
	ctx = driver.WithHistory(ctx, &w.history)
	via, err := ablest(w.observe(ctx, target, nil), target.Members)
	if err != nil {
		return err
	}
	if p.isCalling(key) {
		// The call under way may be the one that this follow-up undoes, so it has to end first.
		return errors.New("an earlier call of the driver has yet to end")
	}
	call.Via = via
	return w.send(ctx, target, call)
}

// ablest is the leader if it is healthy, or else another member that is.
func ablest(view driver.View, members []driver.Peer) (driver.Peer, error) {
	var able driver.Peer
	why := "no member is healthy"
	for _, peer := range members {
		report := view.Reports[peer.Name]
		switch {
		case report.Healthy && (able.Name == "" || report.Role == v1alpha1.RoleLeader):
			able = peer
		case report.Message != "":
			why = "no member is healthy; " + peer.Name + ": " + report.Message
		}
	}
	if able.Name == "" {
		return able, errors.New(why)
	}
	return able, nil
}

// isCalling reports whether a call for a set is waiting or under way, even if the set has been forgotten since.
func (p *Prober) isCalling(key cache.ObjectName) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for w := range p.calling {
		if w.key == key {
			return true
		}
	}
	return false
}
