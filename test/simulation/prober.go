package simulation

import (
	"context"
	"slices"
	"time"

	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/membership"
)

// Prober keeps the real prober's contract, with the model's system behind it
// and the seed in place of goroutines.
type Prober struct {
	w      *world
	target *membership.Target
	call   *member.Call
	// callSeen is the version of the pods that the call was decided on.
	callSeen    int
	epoch, seen int
	awaited     bool
	last        member.Outcome
	latest      *member.Observation
	// finish ends the round that is under way.
	finish move
}

// Watch says what to observe.
func (p *Prober) Watch(key cache.ObjectName, target membership.Target) *member.Observation {
	if p.target != nil && p.target.UID != target.UID {
		p.Forget(key)
	}
	if p.target == nil || p.target.Generation != target.Generation || !slices.Equal(p.target.Members, target.Members) {
		p.target = &target
		p.Disrupted(key)
	}
	if p.latest == nil {
		return nil
	}
	observation := *p.latest
	observation.Current = p.seen == p.epoch
	return &observation
}

// Refresh asks for an observation.
func (p *Prober) Refresh(cache.ObjectName) { p.awaited = true }

// Disrupted outdates the observations begun so far.
func (p *Prober) Disrupted(cache.ObjectName) { p.epoch, p.awaited = p.epoch+1, true }

// Call has the driver act in its next round.
func (p *Prober) Call(key cache.ObjectName, call member.Call) {
	if !p.w.killed {
		p.call, p.callSeen = &call, p.w.pods.cached.version
		p.Disrupted(key)
	}
}

// Forget stops observing.
func (p *Prober) Forget(cache.ObjectName) { *p = Prober{w: p.w} }

// Run has nothing to do: rounds are moves of the model.
func (p *Prober) Run(context.Context, func(cache.ObjectName)) {}

// abandon may still deliver the call of a controller that has died.
func (p *Prober) abandon() {
	if p.call != nil && p.w.chance(50) {
		_ = p.w.carryOut(*p.call, p.callSeen)
	}
}

func (w *world) driverRounds() []move {
	switch p := w.prober; {
	case p == nil || p.target == nil:
	case p.finish != nil:
		return []move{p.finish}
	case p.awaited || w.now().Sub(p.latest.Ended) >= 2*time.Second:
		return []move{p.begin}
	}
	return nil
}

func (p *Prober) begin() {
	w, epoch, awaited := p.w, p.epoch, p.awaited
	if p.call != nil {
		p.last = member.Outcome{Call: *p.call, Again: w.now().Add(200 * time.Millisecond)}
		if err := w.carryOut(*p.call, p.callSeen); err != nil {
			p.last.Err = err.Error()
		} else if !w.calm && w.chance(w.failRate) {
			p.last.Err = "the answer was lost"
		}
	}
	p.call, p.awaited = nil, false
	o := &member.Observation{View: w.look(p.target.Members), Runs: map[string]member.Run{}, Since: map[string]time.Time{}, Last: p.last}
	var found []func()
	for _, peer := range p.target.Members {
		o.Runs[peer.Name] = peer.Run
		if process := w.processOf(peer.Name); process.stage == caughtUp && peer.IP == string(w.pods.items[peer.Name].UID) {
			runs := process.runs
			found = append(found, func() { process.observed = process.runs == runs })
		}
	}
	p.finish = func() {
		for _, mark := range found {
			mark()
		}
		before := p.latest
		o.Ended, o.Expires = w.now(), w.now().Add(38*time.Second)
		w.queued = w.queued || awaited || before == nil || !before.Expires.After(o.Ended) || !slices.Equal(before.Seats, o.Seats)
		for name, report := range o.Reports {
			w.queued = w.queued || before.Reports[name] != report
			if report.Healthy {
				continue
			}
			if o.Since[name] = o.Ended; before != nil && before.Runs[name] == o.Runs[name] && !before.Since[name].IsZero() {
				o.Since[name] = before.Since[name]
			}
		}
		p.latest, p.seen, p.finish = o, epoch, nil
	}
}

func (w *world) look(peers []member.Peer) member.View {
	view, listed := member.View{Reports: map[string]member.Report{}}, false
	for _, peer := range peers {
		if peer.IP == "" {
			continue
		}
		seat, p := w.seatOf(peer.Name), w.processOf(peer.Name)
		if w.blind || seat == nil || p.stage < warm || w.pods.items[peer.Name].UID != peer.UID {
			view.Reports[peer.Name] = member.Report{Silent: true, Message: "no answer"}
			continue
		}
		report := member.Report{Role: v1alpha1.RoleFollower, Healthy: p.stage == caughtUp && w.hasQuorum()}
		if !seat.voter {
			report.Role = v1alpha1.RoleLearner
		} else if report.Healthy && w.leader == peer.Name {
			report.Role = v1alpha1.RoleLeader
		}
		view.Reports[peer.Name], listed = report, listed || (report.Healthy && seat.voter)
	}
	for _, seat := range w.seats {
		if listed {
			view.Seats = append(view.Seats, member.Seat{Name: seat.name, Voter: seat.voter, Down: w.processOf(seat.name).stage < warm})
		}
	}
	return view
}
