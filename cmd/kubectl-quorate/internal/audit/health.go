package audit

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// addReports gives each member what its guard's status says of it.
func (n *namespace) addReports(guard *v1alpha1.QuorumGuard) {
	blind := conditionFor(guard, v1alpha1.ReasonDriverUnreachable, v1alpha1.ReasonObserving) != nil
	for _, report := range guard.Status.Members {
		p := n.members[report.Name]
		if p == nil || p.set.guard != guard {
			continue
		}
		// A driver that gets no answer knows no more than the pod's readiness says.
		if blind && report.Health == v1alpha1.Unknown {
			report.Health = ""
		}
		p.report = report
	}
}

// conditionFor finds a condition of a guard, which may be nil, that has one of the reasons.
func conditionFor(guard *v1alpha1.QuorumGuard, reasons ...v1alpha1.Reason) *metav1.Condition {
	if guard == nil {
		return nil
	}
	for i, c := range guard.Status.Conditions {
		if slices.Contains(reasons, v1alpha1.Reason(c.Reason)) {
			return &guard.Status.Conditions[i]
		}
	}
	return nil
}

// fault is a sentence, with no full stop, on why a member does not serve. It is "" if the member does.
func (p *pod) fault() string {
	for _, family := range profiles.Catalogue {
		for _, label := range family.FaultLabels {
			if p.labels[label.Key] == label.Value {
				return p.name + " " + label.Fault
			}
		}
	}
	switch {
	case p.live == nil:
		return p.name + " has no pod"
	case p.report.Health != "" && p.report.Health != v1alpha1.Healthy && p.report.Message != "":
		return p.name + " " + p.report.Message
	case p.report.Health != "" && p.report.Health != v1alpha1.Healthy:
		return p.name + " is not healthy, by its guard's status"
	case !p.ready():
		return p.name + " is not Ready"
	}
	return ""
}

// serves is false for a learner too, since that adds nothing to a quorum.
func (p *pod) serves() bool { return p.fault() == "" && p.report.Role != v1alpha1.RoleLearner }

// needed is how many members must serve. A guard knows of voters that have no pod, and of pods that have no vote.
func (g *group) needed() int {
	if !g.votes() || g.guard == nil {
		return len(g.members) - g.tolerated()
	}
	voters := len(where(g.members, func(p *pod) bool { return p.report.Role != v1alpha1.RoleLearner }))
	majority := (voters+len(g.guard.Status.AbsentVoters))/2 + 1
	// Under another policy, the guard's quorum is what its user wants to keep, and not what the system needs.
	countsVotes := profiles.Defaulted(g.guard.AsSet()).Spec.Disruption.Policy == v1alpha1.PolicyQuorum
	if countsVotes && len(g.namespace.membersOf(g.guard)) == len(g.members) {
		return max(majority, int(g.guard.Status.Quorum))
	}
	return majority
}

// needs is [group.stakes] for the system as it stands.
func (g *group) needs() string {
	if needed := g.needed(); needed != len(g.members)-g.tolerated() {
		return fmt.Sprintf("By the voters that QuorumGuard %s counts, %s needs %d for a quorum.",
			g.guard.Name, g.system.Name, needed)
	}
	return g.stakes()
}

// doubt is what the system's guard knows against taking any member, beyond each member's health, or "".
func (g *group) doubt() string {
	c := conditionFor(g.guard, v1alpha1.ReasonClusterUnhealthy, v1alpha1.ReasonMemberCritical, v1alpha1.ReasonSystemAlarm,
		v1alpha1.ReasonDriverUnreachable, v1alpha1.ReasonNoneSpare)
	if c == nil {
		return ""
	}
	return fmt.Sprintf("QuorumGuard %s says: %s.", g.guard.Name, c.Message)
}

// whyUndrainable is the end of a sentence on a guard, which may be nil, that allows no eviction.
func whyUndrainable(guard *v1alpha1.QuorumGuard) string {
	if guard != nil {
		c := meta.FindStatusCondition(guard.Status.Conditions, v1alpha1.ConditionDrainable)
		if c != nil && c.Status == metav1.ConditionFalse && c.Message != "" {
			return "allows none at present: " + c.Message
		}
	}
	return "allows none at present, and its status says why"
}
