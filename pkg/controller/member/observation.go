package member

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Peer is a member as a driver addresses it.
type Peer struct {
	Ordinal int
	Name    string
	// Host is the member's full DNS name, which its peers know it by.
	Host string
	// Run is zero unless the member's main container is running.
	Run
}

// Run identifies one run of a member's main container. What a driver saw counts
// only for the run that it saw.
type Run struct {
	// IP is the pod's address, the only one that a driver connects to.
	IP                     string
	UID                    types.UID
	Container, ContainerID string
}

// Report is what one member says of itself.
type Report struct {
	Role v1alpha1.Role
	// Healthy is set if the member is caught up, and in touch with a quorum.
	Healthy bool
	// Message says why the member is not healthy, or why it gave no answer.
	Message string
	// Silent is set if the member gave no answer.
	Silent bool
}

// Seat is one entry in the system's own list of members.
type Seat struct {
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
	// Seats is nil unless a member that has a quorum gave the list.
	Seats []Seat
	// Hold is a reason to disrupt nobody, however healthy each member is.
	Hold string
	// Alarm is a fault that the system reports, and that a restart may be needed to mend.
	Alarm string
}

// Observation is a view, with what is needed to judge how far it counts.
type Observation struct {
	View
	// Runs holds, by name, the runs that were asked, and Since when each was
	// first seen not to be healthy.
	Runs  map[string]Run
	Since map[string]time.Time
	// Ended is when the last answer came, and Expires when all stop counting.
	Ended, Expires time.Time
	// Current is set if the view was begun after Quorate's last disruption or
	// call, and no call is under way.
	Current bool
	// Last is the latest call that has ended.
	Last Outcome
}

// Verb is something that a driver does to a system.
type Verb string

// Each is safe to repeat.
const (
	Join    Verb = "Join"
	Leave   Verb = "Leave"
	HandOff Verb = "HandOff"
)

// Call asks one member to do something about another.
type Call struct {
	Verb       Verb
	Via, About Peer
}

// Outcome is how a call ended.
type Outcome struct {
	Call
	// Err is empty if the call succeeded.
	Err string
	// Again is the earliest time at which to repeat the call.
	Again time.Time
}
