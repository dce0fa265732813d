package audit

import (
	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/proposal"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// driverLacksAccess is for a guard whose driver the members will not let in.
func driverLacksAccess(g *group) *Finding {
	if g.guard == nil || letIn(g.guard) {
		return nil
	}
	unmet := proposal.UnmetBy(g.guard, examined(g.sets))
	if unmet.String() == "" {
		return nil
	}
	f := &Finding{Severity: Medium, Message: "Under QuorumGuard " + g.guard.Name + ", " + unmet.String() + "."}
	if unmet.TLS {
		f.Severity = High
	}
	p := g.proposal()
	if driver := p.Complete(); driver != nil {
		f.Fix = proposal.Patch(g.guard, v1alpha1.QuorumGuardSpec{Membership: *driver})
	} else {
		f.Fix = script(comment(p.Lacking()+" Put that in a Secret, and name it in spec.membership:"),
			g.Kubectl("edit", "quorumguard", g.guard.Name))
	}
	return f
}

// letIn reports whether a guard's status shows that its driver works, whatever the templates suggest.
func letIn(guard *v1alpha1.QuorumGuard) bool {
	return guard.Status.AvailableReplicas > 0 &&
		!meta.IsStatusConditionTrue(guard.Status.Conditions, v1alpha1.ConditionDegraded)
}
