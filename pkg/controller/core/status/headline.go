package status

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/plan"
)

// The Ready condition is what kubectl get shows, so it has the worst fact first.
// Progressing keeps what the set waits for.

const noneSpare = "no member can be spared: "

// setAtRest describes a set that has nothing to wait for.
// It is Ready, and has the reason Settled only if nothing is amiss.
func (c conditions) setAtRest(p *plan.Plan, updated int) {
	switch {
	case p.Degraded != nil:
		message := p.Degraded.Message
		if len(p.Members) > 0 && p.Budget.Allowed(p.Snapshot) == 0 {
			message = noneSpare + message
		}
		c.set(v1alpha1.ConditionReady, true, p.Degraded.Reason, message)
		c.set(v1alpha1.ConditionProgressing, false, v1alpha1.ReasonAsExpected, "")
	case len(p.Members) > 0 && pdb.Allowance(p.Snapshot) == 0:
		cause := pdb.SparesNone(p.Snapshot)
		c.set(v1alpha1.ConditionReady, true, cause.Reason, cause.Message)
	case updated < len(p.Members):
		c.set(v1alpha1.ConditionReady, true, v1alpha1.ReasonSettled,
			fmt.Sprintf("every member is healthy, and %d of %d have taken the spec; the update strategy leaves the rest as they are",
				updated, len(p.Members)))
	}
}

// putWorstFirst takes a wait that may be nil.
func (c conditions) putWorstFirst(p *plan.Plan, wait *member.Wait) {
	failing := p.Any(func(m *member.Member) bool { return m.Failing })
	bare := len(p.Where((*member.Member).Healthy)) == pdb.Quorum(p.Snapshot)
	switch {
	case p.Worst != nil:
		message := p.Worst.Message
		// The worst fact names the members that a wait for their health would.
		if wait != nil && !wait.Is(member.ForMember) && wait.Reason != v1alpha1.ReasonQuorumLost {
			message += "; also, " + wait.Message
		}
		c.set(v1alpha1.ConditionReady, false, p.Worst.Reason, message)
	case wait != nil && failing && bare && p.Suspended() == nil:
		c.set(v1alpha1.ConditionReady, false, wait.Reason, noneSpare+wait.Message)
	}
}

func lacksQuorum(status *v1alpha1.QuorumSetStatus) bool {
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	return ready != nil && ready.Reason == string(v1alpha1.ReasonQuorumLost)
}
