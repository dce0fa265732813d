package operation

import (
	"cmp"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// Act is something that is done to a member.
type Act int

const (
	// Update takes a member to a revision, and stops nothing.
	Update Act = iota
	// Grow adds a member.
	Grow
	// Readmit brings back a member that only a lost roster had.
	Readmit
	// Patch is Update for a change that can make the member ill.
	Patch
	// Join has the driver take a member one stage towards a vote.
	Join
	// Call has the driver prepare an act, or follow one up.
	Call
	// HandOff has the driver move leadership away from a member.
	HandOff
	// Recreate takes away the pod of a member that has failed, so that it gets the same again.
	Recreate
	// RestartPod takes away a member's pod, so that it gets a new one.
	RestartPod
	// RestartContainer gives a member's containers new images in place.
	RestartContainer
	// Stop takes away a member's pod, and gives it no other.
	Stop
	// Leave has the driver take a member off the system's list.
	Leave
	// Replace is Leave for a member whose claims then go, and whose place another takes.
	Replace
	// DeleteData deletes a member's claims.
	DeleteData
	// Evict is somebody else's eviction of a pod, which Quorate only answers.
	Evict
	// Delete is the same for a plain delete.
	Delete
	// Force deletes a member's pod because its user said so.
	Force
)

// TakesPod reports whether the act evicts or deletes a pod.
func (a Act) TakesPod() bool { return a == Recreate || a == RestartPod || a == Stop || a == Force }

// Requested reports whether it is somebody else who takes the pod.
func (a Act) Requested() bool { return a == Evict || a == Delete }

// Restarts reports whether the member's server stops, and starts again.
func (a Act) Restarts() bool { return a == RestartPod || a == RestartContainer }

// Leaves reports whether the member comes off the system's list.
func (a Act) Leaves() bool { return a == Leave || a == Replace }

// Changes reports whether the member may get something new that can harm it.
func (a Act) Changes() bool { return a.Restarts() || a == Patch }

// Interrupts reports whether the member stops serving, or may.
func (a Act) Interrupts() bool { return a.TakesPod() || a.Changes() || a.Leaves() }

// Proposal is what an operation wants.
type Proposal struct {
	// Member is not yet one of the state's, if the act adds it.
	Member *member.Member
	Act    Act
	// Why completes the sentence "Evicted etcd-0 ...".
	Why string
	// To is the revision of the member's next pod, if that pod has to be checked.
	To *revision.Revision
	// Advances is set if that is the update revision, and the member lacks it.
	Advances bool
	// Domain is where the member belongs from now on, or is empty.
	Domain string
	// MoveTo is where its next pod, or its replacement, goes once this pod has gone.
	MoveTo string
	// Via is the member that the driver asks for a Join, a Call, a Leave or a Replace.
	Via *member.Member
	// FollowUp is what a Call makes. The preparation for a restart has no ID.
	FollowUp roster.FollowUp
	// NextLeader takes over if the member leads. It is nil if nobody can.
	NextLeader *member.Member
	// Together is set for a Force that is granted only along with all the others that have it.
	Together bool
	// Request is what an Evict or a Delete answers.
	Request *member.Request
}

// Placed is the member as it is when its next pod is placed.
func (p Proposal) Placed() *member.Member {
	next := *p.Member
	next.Domain = cmp.Or(p.MoveTo, next.Domain)
	if p.Act == Replace {
		next.Claims = nil
		next.Volumes = nil
		next.Host = ""
	}
	return &next
}

// Verb is the driver's call that a proposal amounts to, or "".
func (p Proposal) Verb() driver.Verb {
	switch p.Act {
	case Call:
		return p.FollowUp.Verb
	case Join:
		return driver.Join
	case HandOff:
		return driver.HandOff
	case Leave, Replace:
		return driver.Leave
	}
	return ""
}

// Calling is the wait for that call.
func (p Proposal) Calling(s *member.Snapshot) *member.Wait {
	about := p.Member.Name
	var doing string
	switch p.Verb() {
	case driver.Join:
		doing = "adding " + about + " to the system"
	case driver.Leave:
		doing = "removing " + about + " from the system"
	case driver.HandOff:
		doing = "handing leadership from " + about + " to " + p.NextLeader.Name
		about = p.NextLeader.Name
	case driver.BeforeRestart:
		doing = "preparing the system for the restart of " + about
	default:
		doing = "making the follow-up " + string(p.Verb()) + " for " + about
	}
	if last := s.LastCall(p.Verb(), about); last.Err != "" {
		doing += "; the last try got: " + last.Err
	}
	return member.ForWork.Wait(v1alpha1.ReasonChangingMembership, "%s", doing)
}

// OnlyAddsPod reports whether the proposal is for a new member that its system need not be told of.
func (p Proposal) OnlyAddsPod() bool {
	return p.Act == Readmit || (p.Act == Grow && p.Member.Phase != phase.Adding)
}
