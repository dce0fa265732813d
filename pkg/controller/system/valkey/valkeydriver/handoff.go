package valkeydriver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

const (
	// longestPause leaves time for a replica outside the set, which acknowledges once a second.
	longestPause = 2 * time.Second
	// stepDownTimeout leaves time after the pause for a slow disk,
	// to which the server and the Sentinel each write their file.
	stepDownTimeout = longestPause + driver.Timeout
	// promotionTimeout is ample, since a Sentinel looks at a replica that it has promoted once a second.
	promotionTimeout = 3 * time.Second
	pollInterval     = 10 * time.Millisecond
)

var errWritable = errors.New("a replica takes writes, which a hand-off would lose; set replica-read-only yes")

// handsOff reports whether the primary can be changed with no loss of writes.
func (s survey) handsOff() bool {
	writable := slices.ContainsFunc(s.answers, func(a *answer) bool { return a.Value.server.writable })
	return s.leader.Value.coordinated || (s.leader.Value.server.pausesWrites && !writable)
}

// handOff cannot choose the successor, which only replica-priority steers.
func (v valkey) handOff(ctx context.Context, from driver.Peer, members []driver.Peer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := v.survey(ctx, members)
	for _, a := range s.silent {
		if a.Name == from.Name {
			return a.Err
		}
	}
	failingOver := slices.ContainsFunc(s.answers, func(a *answer) bool { return a.Value.primary.failingOver() })
	switch {
	case s.leader == nil || s.leader.Name != from.Name || failingOver:
		return nil // Another failover would depose the new primary.
	case s.name(s.leader.Value.primary) != from.Name:
		return fmt.Errorf("the Sentinel of %s names another primary", from.Name)
	case !s.handsOff():
		return errors.New("a hand-off would lose writes; it needs Redis 6.2 or later, and replica-read-only yes")
	case s.leader.Value.coordinated:
		return v.sentinel(ctx, from).failOver(s.leader.Value.primary.Name, "COORDINATED")
	}
	return v.handOffInSteps(ctx, s)
}

// failOver succeeds too if a failover has begun already.
func (p *process) failOver(arguments ...string) error {
	_, err := p.do(append([]string{"SENTINEL", "FAILOVER"}, arguments...)...)
	if errors.Is(err, replyError("INPROG")) {
		return nil
	}
	return err
}

// handOffInSteps is for a Sentinel that only promotes a replica,
// and leaves the old primary to take writes for ten seconds more.
//
// The primary becomes a replica before any other is promoted,
// so there are never two, at whichever step the controller dies.
// The pause ends by itself, and the Sentinels fail over by themselves from a primary that says that it is a replica.
func (v valkey) handOffInSteps(ctx context.Context, s survey) error {
	candidates, err := s.candidates()
	if err != nil {
		return err
	}
	if err := v.sentinel(ctx, s.leader.Peer).checkCanFailOver(); err != nil {
		return err
	}
	if err := v.stepDown(ctx, s, candidates); err != nil {
		return err
	}
	return v.followSuccessor(ctx, s)
}

// checkCanFailOver finds out beforehand what would leave the set with no primary.
func (p *process) checkCanFailOver() error {
	info, err := p.text("INFO", "sentinel")
	if err != nil {
		return err
	}
	if fieldsOf(info)["sentinel_tilt"] != "0" {
		return fmt.Errorf("the Sentinel of %s is in TILT mode, in which it promotes no replica", p.peer.Name)
	}
	// No primary has an empty name, and a Sentinel checks the user's rights before the name.
	if err := p.failOver(""); !errors.Is(err, replyError("No such master")) {
		return err
	}
	return nil
}

// pause is shorter than the Sentinels' patience. It holds up their PUBLISH,
// and the PING behind that, so a longer one would have them fail over unasked.
func (s survey) pause() time.Duration {
	pause := longestPause
	for _, a := range s.answers {
		pause = min(pause, time.Duration(a.Value.primary.DownAfter)*time.Millisecond/2)
	}
	return pause
}

// stepDown makes the primary a replica once every candidate has all its writes, and starts the failover.
func (v valkey) stepDown(ctx context.Context, s survey, c candidates) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// A controller that is told to stop finishes these few commands, so as not to leave the set with no primary.
	steady, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepDownTimeout)
	defer cancel()
	primary := v.server(steady, s.leader.Peer)
	pause := s.pause()
	if _, err := primary.do("CLIENT", "PAUSE", strconv.FormatInt(pause.Milliseconds(), 10), "WRITE"); err != nil {
		return err
	}
	// The writes that have waited then run, or are refused if the server has become a replica.
	defer primary.attempt("CLIENT", "UNPAUSE")
	offset, err := v.awaitCandidates(ctx, pause*3/4, s.leader.Peer, c)
	if err != nil {
		return err
	}
	if err := primary.demote(c.likeliest, offset); err != nil {
		return primary.resume(err)
	}
	err = v.sentinel(steady, s.leader.Peer).failOver(s.leader.Value.primary.Name)
	// A Sentinel that gave no answer may be promoting a replica, so only its refusal lets the primary resume.
	if _, refused := errors.AsType[replyError](err); refused {
		return primary.resume(err)
	}
	return err
}

// demote fails if the server has gone past the offset, as it may if the pause has run out.
func (p *process) demote(to instance, offset int64) error {
	if err := p.replicaOf(to.Address, to.Port); err != nil {
		return err
	}
	now, _, err := p.replication()
	switch {
	case err != nil:
		return err
	case now.writable:
		return errWritable
	case now.offset != offset:
		return fmt.Errorf("%s has moved on since its replicas caught up", p.peer.Name)
	}
	return nil
}

// resume makes the server the primary again, and returns why.
func (p *process) resume(cause error) error {
	if err := p.replicaOf("NO", "ONE"); err != nil {
		return fmt.Errorf("%w; nor could that be undone: %w", cause, err)
	}
	return cause
}

// replicaOf has the server keep its new role through a restart, where it can write its file. A Sentinel does the same.
func (p *process) replicaOf(host, port string) error {
	if _, err := p.do("REPLICAOF", host, port); err != nil {
		return err
	}
	p.attempt("CONFIG", "REWRITE")
	return nil
}

// attempt is for a command that a hand-off is safe without.
func (p *process) attempt(command ...string) { _, _ = p.do(command...) }

// followSuccessor does at once what the Sentinels would do much later. It points the old
// primary at the new one, and closes its clients' connections, so that they ask a Sentinel again.
func (v valkey) followSuccessor(ctx context.Context, s survey) error {
	promoting, cancel := context.WithTimeout(ctx, promotionTimeout)
	defer cancel()
	successor, err := v.awaitSuccessor(promoting, s.leader)
	if err != nil {
		return err
	}
	old := v.server(ctx, s.leader.Peer)
	if err := old.replicaOf(successor.Address, successor.Port); err != nil {
		return err
	}
	// A client that asked a Sentinel which has yet to hear would come straight back.
	for _, a := range s.answers {
		_, _ = v.awaitSuccessor(promoting, a) // One that is late must not keep every client from the new primary.
	}
	old.attempt("CLIENT", "KILL", "TYPE", "normal")
	old.attempt("CLIENT", "KILL", "TYPE", "pubsub")
	return nil
}

// awaitSuccessor waits until a member's Sentinel gives clients another address than it did.
func (v valkey) awaitSuccessor(ctx context.Context, a *answer) (successor instance, err error) {
	sentinel := v.sentinel(ctx, a.Peer)
	old := a.Value.primary
	err = wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
		message, err := sentinel.do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", old.Name)
		if err != nil {
			return false, err
		}
		address, err := message.AsStrSlice()
		if err != nil || len(address) != 2 {
			return false, errors.New("its Sentinel gave no address for the primary")
		}
		successor = instance{Address: address[0], Port: address[1]}
		return successor.hostPort() != old.hostPort(), nil
	})
	if wait.Interrupted(err) {
		err = fmt.Errorf("the Sentinel of %s has yet to promote a replica", a.Name)
	}
	return successor, err
}
