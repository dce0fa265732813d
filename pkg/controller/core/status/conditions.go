package status

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/plan"
)

// longestMessage is well under the API's limit, past which a status is refused whole.
const longestMessage = 4096

// conditions is an object's conditions, as of one generation and time.
type conditions struct {
	Conditions *[]metav1.Condition
	Generation int64
	Now        time.Time
}

// set writes one condition.
func (c conditions) set(kind string, is bool, reason v1alpha1.Reason, message string) {
	status := metav1.ConditionFalse
	if is {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(c.Conditions, metav1.Condition{
		Type: kind, Status: status, Reason: string(reason), Message: fmt.Sprintf("%.*s", longestMessage, message),
		ObservedGeneration: c.Generation, LastTransitionTime: metav1.NewTime(c.Now),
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

// setProgress writes Ready, Progressing and Stalled. The wait is nil once all has settled.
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
		c.set(v1alpha1.ConditionProgressing, !wait.For.Asked(), wait.Reason, wait.Message)
		c.setTrouble(v1alpha1.ConditionStalled, nil)
	}
}

// setAvailable says whether enough members are healthy to serve.
func (c conditions) setAvailable(s *member.Snapshot) {
	healthy := len(s.Where((*member.Member).Healthy))
	quorum := pdb.Quorum(s)
	reason := v1alpha1.ReasonQuorumHeld
	if healthy < quorum {
		reason = v1alpha1.ReasonQuorumLost
	}
	c.set(v1alpha1.ConditionAvailable, healthy >= quorum, reason,
		fmt.Sprintf("healthy members: %d of %d; needed: %d", healthy, len(s.Members), quorum))
}

// setUnless sets a condition that is true exactly when there is no cause.
func (c conditions) setUnless(kind string, cause *member.Wait) {
	if cause == nil {
		c.set(kind, true, v1alpha1.ReasonAsExpected, "")
		return
	}
	c.set(kind, false, cause.Reason, cause.Message)
}

// setGuarded claims only what has been seen to work. Until the webhook has been checked, the condition stays as it is.
func (c conditions) setGuarded(p *plan.Plan) {
	const kind = v1alpha1.ConditionDisruptionsGuarded
	webhook := p.Admission.Webhook
	switch {
	case p.Suspended() != nil:
		c.setUnless(kind, p.Suspended())
	case webhook.Fault != "":
		message := "a plain delete of a member asks nobody, and an eviction only the PodDisruptionBudget, because " +
			webhook.Fault
		if p.Unheld != nil {
			message += "; " + p.Unheld.Message
		}
		c.set(kind, false, v1alpha1.ReasonNoWebhook, message)
	case p.Unheld != nil:
		c.setUnless(kind, p.Unheld)
	case webhook.Works:
		c.set(kind, true, v1alpha1.ReasonGuarded, "Quorate judges every eviction and delete of a member")
	}
}
