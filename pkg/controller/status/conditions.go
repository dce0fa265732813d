package status

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/pdb"
	"quorate.dev/quorate/pkg/controller/plan"
)

// longestMessage is well under the API's limit, past which a status is refused whole.
const longestMessage = 4096

type conditions struct {
	list       *[]metav1.Condition
	generation int64
	now        time.Time
}

func (c conditions) set(kind string, holds bool, reason v1alpha1.Reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(c.list, metav1.Condition{
		Type: kind, Status: status, Reason: string(reason), Message: fmt.Sprintf("%.*s", longestMessage, message),
		ObservedGeneration: c.generation, LastTransitionTime: metav1.NewTime(c.now),
	})
}

// setTrouble sets a condition that is true exactly when there is a cause.
func (c conditions) setTrouble(kind string, cause *member.Wait) {
	if cause == nil {
		c.set(kind, false, v1alpha1.ReasonAsExpected, "")
		return
	}
	c.set(kind, true, cause.Reason, cause.Message)
}

func (c conditions) setProgress(wait *member.Wait) {
	switch {
	case wait == nil:
		c.set(v1alpha1.ConditionReady, true, v1alpha1.ReasonSettled, "every member is healthy and has taken the spec")
		c.set(v1alpha1.ConditionProgressing, false, v1alpha1.ReasonSettled, "")
		c.setTrouble(v1alpha1.ConditionStalled, nil)
	case wait.Stalled:
		c.set(v1alpha1.ConditionReady, false, wait.Reason, wait.Message)
		c.set(v1alpha1.ConditionProgressing, false, wait.Reason, wait.Message)
		c.setTrouble(v1alpha1.ConditionStalled, wait)
	default:
		c.set(v1alpha1.ConditionReady, false, wait.Reason, wait.Message)
		c.set(v1alpha1.ConditionProgressing, wait.Reason != v1alpha1.ReasonPaused, wait.Reason, wait.Message)
		c.setTrouble(v1alpha1.ConditionStalled, nil)
	}
}

func (c conditions) setAvailable(status *v1alpha1.QuorumSetStatus) {
	held, reason := status.AvailableReplicas >= status.Quorum, v1alpha1.ReasonQuorumHeld
	if !held {
		reason = v1alpha1.ReasonQuorumLost
	}
	c.set(v1alpha1.ConditionAvailable, held, reason,
		fmt.Sprintf("healthy members: %d of %d; needed: %d", status.AvailableReplicas, len(status.Members), status.Quorum))
}

func (c conditions) setDrainable(p *plan.Plan) {
	if cause := pdb.Undrainable(p.Snapshot, p.Budget); cause != nil {
		c.set(v1alpha1.ConditionDrainable, false, cause.Reason, cause.Message)
		return
	}
	c.set(v1alpha1.ConditionDrainable, true, v1alpha1.ReasonAsExpected, "")
}

func (c conditions) setClaimsSized(cause *member.Wait) {
	if cause != nil {
		c.set(v1alpha1.ConditionClaimsSized, false, cause.Reason, cause.Message)
	} else if meta.FindStatusCondition(*c.list, v1alpha1.ConditionClaimsSized) != nil {
		c.set(v1alpha1.ConditionClaimsSized, true, v1alpha1.ReasonAsExpected, "")
	}
}

// Urgent reports whether a status has news that should not wait to be written
// together with the next.
func Urgent(old, next *v1alpha1.QuorumSetStatus) bool {
	is := func(kind string) bool { return meta.IsStatusConditionTrue(next.Conditions, kind) }
	flips := func(kind string) bool { return meta.IsStatusConditionTrue(old.Conditions, kind) != is(kind) }
	switch {
	case flips(v1alpha1.ConditionStalled) || flips(v1alpha1.ConditionDegraded) || is(v1alpha1.ConditionReady):
		return true
	case Acknowledges(old, next):
		return !is(v1alpha1.ConditionProgressing)
	}
	return flips(v1alpha1.ConditionReady)
}

// Acknowledges reports whether a status is the first since the user's last change.
func Acknowledges(old, next *v1alpha1.QuorumSetStatus) bool {
	return old.ObservedGeneration != next.ObservedGeneration || old.UpdateRevision != next.UpdateRevision
}
