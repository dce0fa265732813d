package driver

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// Peer is a member as a driver addresses it.
type Peer struct {
	Ordinal int
	Name    string
	// Host is the member's full DNS name, which its peers know it by.
	Host string
	// Phase tells a driver who is joining or being removed.
	Phase phase.Phase
	// Run is zero unless the member's main container is running.
	Run
}

// Run identifies one run of a member's main container. What a driver saw counts only for the run that it saw.
type Run struct {
	// IP is the pod's address, the only one that a driver connects to.
	IP                     string
	UID                    types.UID
	Container, ContainerID string
}

// Report is what one member says of itself.
type Report struct {
	Role v1alpha1.Role
	// Shard names the part of the data that the member has, in a system where each part has a leader of
	// its own. Leadership then moves only within a shard, and only its other members have a copy.
	Shard string
	// Healthy is set if the member is caught up, and in touch with a quorum.
	Healthy bool
	// Message says why the member is not healthy, or why it gave no answer.
	Message string
	// Silent is set if the member gave no answer.
	Silent bool
	// Refused is set, with Silent, if the driver was not let in: its password or token was refused, a certificate was not
	// accepted by either side, or its Secret cannot be read.
	// That is a fact about the driver, and says nothing of the member.
	Refused bool
	// Volatile is set if the member keeps its data only in memory, whatever volumes it has,
	// or will not show that it keeps it elsewhere too.
	Volatile bool
	// Critical says why the system cannot do without this member now.
	Critical string
	// Unelectable is set if leadership cannot be handed to the member.
	Unelectable bool
	// Order puts the member's restart after those of healthy members that have a lower one.
	Order int
}

// ListEntry is one entry in the system's own list of members.
type ListEntry struct {
	// Name is the member's, or the system's own name for one that is not in the set.
	Name  string
	Voter bool
	// Down is set if a quorum is out of touch with the member.
	Down bool
	// Observer is set for a member that is meant to have no vote.
	Observer bool
}

// View is what a driver sees of a system.
type View struct {
	// Reports holds, by name, an entry for each member that was asked.
	Reports map[string]Report
	// List is nil unless a member that has a quorum gave the list.
	List []ListEntry
	// Hold is a reason to disrupt nobody, however healthy each member is.
	Hold string
	// Alarm is a fault that the system reports, and that a restart may be needed to mend.
	Alarm string
	// Refusal says why the driver was not let in to read the list, or the state of the
	// system as a whole, though members answered. The view then has only their reports.
	Refusal string
	// Spare is the most members that may be down at once, where data has fewer
	// copies than the system has voters. It is nil if the voters alone decide.
	Spare *int
	Traits
}

// Traits are the ways of a system that do not change from one view to the next.
type Traits struct {
	// Verbs lists the optional ones that the driver has.
	Verbs []Verb
	// NoHandOff is set if leadership cannot be moved,
	// and NoHandOffInRollout if it must not be while members differ in their revisions.
	NoHandOff, NoHandOffInRollout bool
	// NeedsHandOff is set if a leader that just stops can lose writes. While leadership can
	// be moved, a leader then goes only after a hand-off, even for a plain delete.
	NeedsHandOff bool
	// LeavesOnStop is set if a member needs only to stop in order to leave.
	LeavesOnStop bool
	// JoinsAsObserver is set if, under Managed membership, an observer is a member that has yet to be given its vote.
	JoinsAsObserver bool
}

// Observation is a view, with what is needed to judge how far it counts.
type Observation struct {
	View
	// Runs holds, by name, the runs that were asked, and Since when each was first seen not to be healthy.
	Runs  map[string]Run
	Since map[string]time.Time
	// Ended is when the last answer came, and Expires when all stop counting.
	Ended, Expires time.Time
	// Current is set if the view was begun after Quorate's last disruption or call, and no call is under way.
	Current bool
	// Last is the latest call that has ended.
	Last Outcome
}

// Verb is something that a driver does to a system.
type Verb string

// Each is safe to repeat.
const (
	// Join takes a member closer to a vote. It is called before the joiner has a pod, and then until it is a voter.
	Join Verb = "Join"
	// Leave takes a member off the system's list.
	Leave Verb = "Leave"
	// HandOff moves leadership from the member that is asked.
	HandOff Verb = "HandOff"
)

// These are optional, and are what a driver does around the other acts.
// Each is safe to repeat too. All but the first are follow-ups.
const (
	BeforeRestart Verb = "BeforeRestart"
	// AfterRestart also undoes a BeforeRestart that no restart followed.
	AfterRestart Verb = "AfterRestart"
	AfterHandOff Verb = "AfterHandOff"
	AfterJoin    Verb = "AfterJoin"
	AfterRemoval Verb = "AfterRemoval"
	AfterRollout Verb = "AfterRollout"
)

// Call asks one member to do something about another.
type Call struct {
	Verb       Verb
	Via, About Peer
	// FollowUp is the ID of the follow-up that the call makes, or zero.
	FollowUp int64
}

// Outcome is how a call ended.
type Outcome struct {
	Call
	// Err is empty if the call succeeded.
	Err string
	// Again is the earliest time at which to repeat the call.
	Again time.Time
}

// StaysObserver reports whether an entry in the list is an observer that is to remain one.
func (t Traits) StaysObserver(listed ListEntry, managed bool) bool {
	return listed.Observer && (!managed || !t.JoinsAsObserver)
}
