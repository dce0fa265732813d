// Package operation says what a set or a guard wants done. Each operation is a function of a state that it
// does not change, and none checks what the gate does. An owner lists those that it runs, with some of its own.
package operation

import (
	"cmp"
	"time"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/core/state"
)

// Operation looks for one kind of work.
type Operation func(*state.State) Work

// Work is what an operation wants. The zero value is none.
type Work struct {
	Proposals []Proposal
	// Wait is what status says, unless the gate refuses every proposal. With none, status says nothing of this work.
	Wait *member.Wait
	// Wake is when time alone brings more work, or zero.
	Wake time.Time
}

// Proposing is the work of one proposal.
func Proposing(wait *member.Wait, proposal Proposal) Work {
	return Work{Proposals: []Proposal{proposal}, Wait: wait}
}

// FollowUp has the driver make the oldest follow-up that is due. It comes last, so
// that a preparation is undone only if no restart is about to need it.
func FollowUp(s *state.State) Work {
	due := s.Due()
	via := s.FollowUpVia()
	if len(due) == 0 || via == nil {
		return Work{}
	}
	about := cmp.Or(s.Member(due[0].Member), s.Describe(due[0].Member, roster.Entry{}))
	call := Proposal{Member: about, Act: Call, FollowUp: due[0], Via: via}
	return Proposing(call.Calling(s.Snapshot), call)
}
