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
	"quorate.dev/quorate/pkg/controller/rotation"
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

// degradations are asked in order; the first that finds something is reported.
var degradations = []func(*plan.Plan) *member.Wait{competingBudget, unreachable, domainDown, failingMember, held, strangers, declined}

func (c conditions) setDegraded(p *plan.Plan) {
	var cause *member.Wait
	for _, check := range degradations {
		if cause = check(p); cause != nil {
			break
		}
	}
	c.setTrouble(v1alpha1.ConditionDegraded, cause)
}

func competingBudget(p *plan.Plan) *member.Wait { return pdb.Competing(p.Snapshot) }

func held(p *plan.Plan) *member.Wait { return rotation.Held(p.Snapshot) }

func declined(p *plan.Plan) *member.Wait { return p.Declined }

func unreachable(p *plan.Plan) *member.Wait {
	if wait := plan.Unreachable(p.Snapshot); wait != nil && wait.Stalled {
		return wait
	}
	return nil
}

func strangers(p *plan.Plan) *member.Wait {
	if names := p.Strangers(); len(names) > 0 {
		return member.WaitFor(v1alpha1.ReasonStranger,
			"the system lists %s, which the set does not have and cannot count on; remove that from the system's list", member.List(names))
	}
	return nil
}

func domainDown(p *plan.Plan) *member.Wait {
	if out := p.Layout.Out(p.Snapshot); len(out) > 0 {
		return member.WaitFor(v1alpha1.ReasonDomainDown, "no node is ready in %s; members with volumes there wait for it to return", member.List(out))
	}
	return nil
}

func failingMember(p *plan.Plan) *member.Wait {
	for _, m := range p.Members {
		if m.Failing {
			return member.WaitFor(v1alpha1.ReasonMemberUnhealthy, "%s %s", m.Name, m.Why)
		}
	}
	return nil
}

// Urgent reports whether a status has news that should not wait to be written
// together with the next.
func Urgent(old, next *v1alpha1.QuorumSetStatus) bool {
	for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionStalled, v1alpha1.ConditionDegraded} {
		if meta.IsStatusConditionTrue(old.Conditions, kind) != meta.IsStatusConditionTrue(next.Conditions, kind) {
			return true
		}
	}
	return old.ObservedGeneration != next.ObservedGeneration || old.UpdateRevision != next.UpdateRevision ||
		meta.IsStatusConditionTrue(next.Conditions, v1alpha1.ConditionReady)
}
