package simulation

import (
	"context"
	"slices"
	"time"

	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober"
)

// Prober keeps the real prober's contract, with the model's systems behind it
// and the seed in place of goroutines.
type Prober struct{ w *world }

// probe is what the prober knows of one set.
type probe struct {
	target *prober.Target
	call   *driver.Call
	// callSeen is the version of the pods that the call was decided on.
	callSeen    int
	epoch, seen int
	awaited     bool
	last        driver.Outcome
	latest      *driver.Observation
	// given is the observation that the controller last planned with, or nil.
	given *driver.Observation
	// latestWrong and givenWrong are set if those are wrong answers, and roundWrong if the one under way is.
	latestWrong, givenWrong, roundWrong bool
	// finish ends the round that is under way.
	finish move
}

// pendingWrong reports whether a wrong answer is on its way to the controller.
func (p *probe) pendingWrong() bool { return p.latestWrong || p.roundWrong }

// Watch says what to observe.
func (r *Prober) Watch(key cache.ObjectName, target prober.Target) *driver.Observation {
	p := &r.w.ownerOf(key.Name).probe
	if p.target != nil && p.target.UID != target.UID {
		r.Forget(key)
	}
	if p.target == nil || p.target.Generation != target.Generation || !slices.Equal(p.target.Members, target.Members) {
		p.target = &target
		r.Disrupted(key)
	}
	if p.latest != nil {
		p.given = new(*p.latest)
		p.givenWrong = p.latestWrong
		p.given.Current = p.seen == p.epoch
	}
	return p.given
}

// Refresh asks for an observation.
func (r *Prober) Refresh(key cache.ObjectName) { r.w.ownerOf(key.Name).probe.awaited = true }

// Disrupted outdates the observations begun so far.
func (r *Prober) Disrupted(key cache.ObjectName) {
	p := &r.w.ownerOf(key.Name).probe
	p.epoch++
	p.awaited = true
}

// Call has the driver act in its next round.
func (r *Prober) Call(key cache.ObjectName, call driver.Call) {
	if s := r.w.ownerOf(key.Name); !s.killed {
		if call.Verb == driver.Leave {
			s.checkLeave(call.About.Name)
		}
		if _, tried := s.handOffSince[call.Via.UID]; call.Verb == driver.HandOff && !tried {
			s.handOffSince[call.Via.UID] = s.now()
		}
		s.probe.call = &call
		s.probe.callSeen = s.pods.cached.version
		r.Disrupted(key)
	}
}

// Forget stops observing.
func (r *Prober) Forget(key cache.ObjectName) { r.w.ownerOf(key.Name).probe = probe{} }

// Run has nothing to do: rounds are moves of the model.
func (r *Prober) Run(context.Context, func(cache.ObjectName)) {}

// abandonProbe may still deliver the call of a controller that has died.
func (s *workload) abandonProbe() {
	if p := s.probe; p.call != nil && s.chance(50) {
		_ = s.carryOut(*p.call, p.callSeen)
	}
	s.probe = probe{}
	s.queue = queue{}
}

func (s *workload) driverRounds() []move {
	p := &s.probe
	switch {
	case p.target == nil:
	case p.finish != nil:
		return []move{p.finish}
	case p.awaited || s.now().Sub(p.latest.Ended) >= 2*time.Second:
		return []move{s.beginRound}
	}
	return nil
}

func (s *workload) beginRound() {
	p := &s.probe
	epoch, awaited := p.epoch, p.awaited
	if p.call != nil {
		p.last = driver.Outcome{Call: *p.call, Again: s.now().Add(200 * time.Millisecond)}
		if err := s.carryOut(*p.call, p.callSeen); err != nil {
			p.last.Err = err.Error()
		} else if !s.calm && s.chance(s.failRate) {
			p.last.Err = "the answer was lost"
		}
	}
	p.call = nil
	p.awaited = false
	o := &driver.Observation{Runs: map[string]driver.Run{}, Since: map[string]time.Time{}, Last: p.last}
	o.View, p.roundWrong = s.look(p.target.Members)
	var found []func()
	for _, seat := range o.List {
		if seat.Voter && !slices.Contains(s.seenVoting, seat.Name) {
			s.seenVoting = append(s.seenVoting, seat.Name)
		}
	}
	for _, peer := range p.target.Members {
		o.Runs[peer.Name] = peer.Run
		process := s.processOf(peer.Name)
		if s.seenWorking && process.stage == caughtUp && peer.IP == string(s.pods.items[peer.Name].UID) {
			runs := process.runs
			found = append(found, func() { process.observed = process.runs == runs && process.stage == caughtUp })
		}
	}
	p.finish = func() {
		for _, mark := range found {
			mark()
		}
		before := p.latest
		o.Ended = s.now()
		o.Expires = s.now().Add(38 * time.Second)
		s.queued = s.queued || awaited || before == nil || !before.Expires.After(o.Ended) ||
			!slices.Equal(before.List, o.List) ||
			before.Hold != o.Hold
		s.queued = s.queued || (before.Spare == nil) != (o.Spare == nil)
		for name, report := range o.Reports {
			s.queued = s.queued || before.Reports[name] != report
			if report.Healthy {
				continue
			}
			o.Since[name] = o.Ended
			if before != nil && before.Runs[name] == o.Runs[name] && !before.Since[name].IsZero() {
				o.Since[name] = before.Since[name]
			}
		}
		p.latest = o
		p.seen = epoch
		p.finish = nil
		p.latestWrong = p.roundWrong
		p.roundWrong = false
	}
}
