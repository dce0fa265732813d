// Package membership runs drivers beside the workers, so that a member which
// hangs delays no sync and no other set.
package membership

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
)

// mostRounds is how many sets may be talked to at once. A set takes one place,
// and for a bounded time.
const mostRounds = 256

// Target is a set as its driver needs to know it.
type Target struct {
	UID types.UID
	// Generation makes an edit wait for a view that was begun after it.
	Generation int64
	// Spec has its defaults applied.
	Spec    v1alpha1.MembershipSpec
	Members []member.Peer
}

// Asked lists the members that a set's driver is given. One that has left is among
// them while it runs if only its stop completes that, since until then it may still lead.
func Asked(s *member.Snapshot) []member.Peer {
	peers := s.Peers()
	if spec := &s.Set.Spec.Membership; spec.Valkey != nil || spec.Recipe != nil {
		for _, m := range s.Where(func(m *member.Member) bool { return m.Phase == member.Leaving && s.Running(m) }) {
			peers = append(peers, s.Peer(m))
		}
	}
	return peers
}

// Prober keeps an observation of each set that has a driver.
type Prober struct {
	drivers Drivers
	// mayAct is asked just before each call, since a call is no API write and
	// nothing else would stop a deposed leader from making it.
	mayAct func() bool
	places chan struct{}

	mu      sync.Mutex
	probes  map[cache.ObjectName]*probe
	start   func(*probe)
	waiting []*probe
}

// NewProber returns a prober that does nothing until Run.
func NewProber(drivers Drivers, mayAct func() bool) *Prober {
	p := &Prober{drivers: drivers, mayAct: mayAct, places: make(chan struct{}, mostRounds), probes: map[cache.ObjectName]*probe{}}
	p.start = p.park
	return p
}

func (p *Prober) park(pr *probe) { p.waiting = append(p.waiting, pr) }

// Run works until ctx is done, and returns once no call is under way.
func (p *Prober) Run(ctx context.Context, wake func(cache.ObjectName)) {
	var running sync.WaitGroup
	p.mu.Lock()
	p.start = func(pr *probe) { running.Go(func() { pr.run(ctx, wake) }) }
	for _, pr := range p.waiting {
		p.start(pr)
	}
	p.mu.Unlock()

	<-ctx.Done()
	p.mu.Lock()
	p.start = p.park
	p.mu.Unlock()
	running.Wait()
}

// Watch says what to observe, and returns the latest observation, or nil before the first.
func (p *Prober) Watch(key cache.ObjectName, target Target) *member.Observation {
	p.mu.Lock()
	defer p.mu.Unlock()
	pr := p.probes[key]
	if pr != nil && pr.target.UID != target.UID {
		close(pr.forgotten)
		pr = nil
	}
	if pr == nil {
		pr = &probe{Prober: p, key: key, target: target, poke: make(chan struct{}, 1), forgotten: make(chan struct{})}
		p.probes[key] = pr
		p.start(pr)
	} else if pr.target.Generation != target.Generation || !slices.Equal(pr.target.Members, target.Members) {
		pr.target = target
		pr.outdate()
	}
	if pr.latest == nil {
		return nil
	}
	observation := *pr.latest
	observation.Current = pr.seen == pr.epoch
	return &observation
}

// Refresh asks for an observation now.
func (p *Prober) Refresh(key cache.ObjectName) { p.with(key, (*probe).refresh) }

// Disrupted makes every observation begun so far out of date.
func (p *Prober) Disrupted(key cache.ObjectName) { p.with(key, (*probe).outdate) }

// Call is Disrupted, and has the driver act before it observes again.
func (p *Prober) Call(key cache.ObjectName, call member.Call) {
	p.with(key, func(pr *probe) {
		pr.call = &call
		pr.outdate()
	})
}

// Forget stops observing a set.
func (p *Prober) Forget(key cache.ObjectName) {
	p.with(key, func(pr *probe) {
		close(pr.forgotten)
		delete(p.probes, key)
	})
}

func (p *Prober) with(key cache.ObjectName, do func(*probe)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if pr := p.probes[key]; pr != nil {
		do(pr)
	}
}
