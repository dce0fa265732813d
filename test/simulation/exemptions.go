package simulation

// Exemption is a reason why an act that the model's truth forbids is not held against Quorate.
type Exemption string

// Each comment says when the exemption ends.
const (
	// UnseenCrash ends when the one who acts has been shown the pod's next status.
	UnseenCrash Exemption = "a member has stopped, and the API has yet to show that"
	// ReadyAfterCrash ends when the controller has had its chance to fit the budget to the crash.
	ReadyAfterCrash Exemption = "a member is Ready again before the controller could raise the budget"
	// UnseenStart ends with the kubelet's next report, or the driver's next view.
	UnseenStart Exemption = "a member has come up, and nothing shows that yet"
	// UnseenMove ends when the controller has been shown the pod's node.
	UnseenMove Exemption = "a member of the open domain has got a node in another, and the API has yet to show that"
	// UnseenOutsider ends when the controller has had its chance with a list that has the voter.
	UnseenOutsider Exemption = "a voter has been added from outside, and no list shows it yet"
	// NeverSeenVoting ends when the member has its vote back.
	NeverSeenVoting Exemption = "a member is back with no vote, and no list ever gave it one"
	// UnseenIllness ends when the controller has been shown that the pod is not Ready.
	UnseenIllness Exemption = "a change in place has harmed a member, and its probe is overdue to say so"
	// FailedProbe ends when the probe passes, or a driver finds the member healthy.
	FailedProbe Exemption = "a member that works has failed its own probe for 30 s"
	// NoQuorum ends when the system has a quorum again.
	NoQuorum Exemption = "the system has no quorum, so its members may need a change together"
	// WrongAnswer ends when the controller has had its chance with a true view.
	WrongAnswer Exemption = "the driver has answered wrongly, so readiness counts"
	// DriverRefused ends when the controller has had its chance with a view that was not refused.
	DriverRefused Exemption = "the driver is refused, so readiness counts"
	// NoBudgetYet ends when the controller has had its chance to write the budget.
	NoBudgetYet Exemption = "the budget is missing, refused, or older than the set's members"
	// StaleCount ends when Kubernetes counts the pods again.
	StaleCount Exemption = "Kubernetes still counts a pod that has gone, or is no longer Ready"
	// FreedUnready ends when the controller has had its chance to fit the budget to that pod.
	FreedUnready Exemption = "a pod turned unready while the budget was letting a failed one go"
	// NoHandOff ends when another member is Ready, or with the leader's pod.
	NoHandOff Exemption = "a leader restarts with no Ready member to take over, or after 30 s of trying"
	// NotJudged is for one request, which found no webhook, an outage of it, or a set that is suspended.
	NotJudged Exemption = "an eviction was not judged, and Quorate's budget could not refuse it"
	// NoneSpare ends when the set can spare a member, or another member is out.
	NoneSpare Exemption = "a set that can spare nobody restarts one member"
	// Forced ends with the pod that has the annotation.
	Forced Exemption = "a user forced the member"
	// PatchRefused ends with the pod whose patch was refused.
	PatchRefused Exemption = "a change in place was refused, so the member restarts"
	// LostRevision ends with the pod whose revision is lost.
	LostRevision Exemption = "a pod's revision is lost, so nothing can be compared with it"
	// LostRoster ends when the set next settles.
	LostRoster Exemption = "only a roster that was deleted knew it"
	// ShortWindow ends when the write is no longer refused.
	ShortWindow Exemption = "a write is refused only while a window is open, which is shorter than the deadline"
	// BegunInWindow ends with the first call for that removal.
	BegunInWindow Exemption = "a replacement that began in the window is seen through after it"
	// NeedsForce ends with the pod that is forced.
	NeedsForce Exemption = "a user has to force a member that lacks a fix, since another is absent or cannot start"
	// NeedsRepair ends when the set next settles.
	NeedsRepair Exemption = "a set ends Stalled after a wrong answer, or after a user destroyed a voter"
)

// Exemptions lists them all.
var Exemptions = []Exemption{
	UnseenCrash, ReadyAfterCrash, UnseenStart, UnseenMove, UnseenOutsider, NeverSeenVoting, UnseenIllness, FailedProbe,
	NoQuorum, WrongAnswer, DriverRefused, NoBudgetYet, StaleCount, FreedUnready, NoHandOff, NotJudged, NoneSpare, Forced,
	PatchRefused, LostRevision, LostRoster, ShortWindow, BegunInWindow, NeedsForce, NeedsRepair,
}

// excused is asked only about an act that would otherwise break a rule. It counts the act if the exemption applies.
func (w *world) excused(exemption Exemption, applies bool) bool {
	if applies && w.Violation == "" {
		w.Excused[exemption]++
		w.note("excused:", string(exemption))
	}
	return applies
}

// unless makes some checks, and excuses what they find if the exemption applies.
func (w *world) unless(exemption Exemption, applies bool, check func()) {
	broken := w.Violation != ""
	check()
	if applies && !broken && w.Violation != "" {
		w.Rule = ""
		w.Violation = ""
		w.excused(exemption, true)
	}
}
