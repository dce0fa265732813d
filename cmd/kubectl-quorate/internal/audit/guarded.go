package audit

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func suspended(guard *v1alpha1.QuorumGuard) bool {
	return v1alpha1.Asked(&guard.ObjectMeta, v1alpha1.AnnotationSuspended)
}

// foreseen reports whether a guard is in a file and has no status.
// It then counts as what it will be where Quorate is installed whole.
func (c *cluster) foreseen(guard *v1alpha1.QuorumGuard) bool {
	return c.fromFiles && len(guard.Status.Conditions) == 0
}

// held reports whether Kubernetes leaves the rollouts of a StatefulSet to its guard.
func (c *cluster) held(w *workload) bool {
	switch {
	case w.guard == nil || suspended(w.guard):
		return false
	case c.foreseen(w.guard):
		return w.guard.Spec.Rollouts != v1alpha1.RolloutsNever
	}
	return slices.Contains(w.guard.Status.HeldStatefulSets, w.Name)
}

// judged reports whether one guard is asked about every eviction of a member, whatever the budgets allow.
func (g *group) judged() bool {
	if g.guard == nil || suspended(g.guard) || len(g.outsideGuard()) > 0 {
		return false
	}
	return g.foreseen(g.guard) ||
		meta.IsStatusConditionTrue(g.guard.Status.Conditions, v1alpha1.ConditionDisruptionsGuarded)
}

// sparedNow is how many healthy members the system's guard lets go as they stand.
func (g *group) sparedNow() int {
	if !g.foreseen(g.guard) {
		return int(g.guard.Status.DisruptionsAllowed)
	}
	unready := where(g.namespace.membersOf(g.guard), func(p *pod) bool { return !p.ready() })
	return max(0, g.namespace.sparedBy(g.guard)-len(unready))
}

// guardFully has one guard protect the whole system. If the system has such a guard, it is what sets that to work.
func (g *group) guardFully() string {
	if command := g.guardCommand(); command != "" {
		return command
	}
	name := g.guardName()
	if g.guard != nil && suspended(g.guard) {
		return script(comment("QuorumGuard "+name+" is suspended."), g.Quorate("suspend", "qg/"+name, "--undo"))
	}
	look := g.Kubectl("describe", "quorumguard", name)
	if fault := g.missingAdmission(); fault != nil {
		const install = "Install Quorate whole, with its admission policy and its webhook."
		return script(comment(install+" QuorumGuard "+name+" says: "+fault.Message), look)
	}
	return script(comment("See what the guard waits for. If it has no status, start Quorate's controller."), look)
}

// missingAdmission is the condition in which the system's guard says that it lacks the policy or the webhook, or nil.
func (g *group) missingAdmission() *metav1.Condition {
	if g.guard == nil {
		return nil
	}
	c := meta.FindStatusCondition(g.guard.Status.Conditions, v1alpha1.ConditionDisruptionsGuarded)
	if c == nil || (c.Reason != string(v1alpha1.ReasonNoPolicy) && c.Reason != string(v1alpha1.ReasonNoWebhook)) {
		return nil
	}
	return c
}

// BlockedDrains has the findings about budgets that are no guard's, and let no drain take a member.
// Those of StatefulSets that are judged together are under the first one's name.
func BlockedDrains(in *Inventory) map[cache.ObjectName][]Finding {
	findings := map[cache.ObjectName][]Finding{}
	for _, g := range survey(in).groups {
		name := cache.MetaObjectToName(g.sets[0])
		for _, f := range []*Finding{closedBudget(g), severalBudgets(g)} {
			if f != nil {
				findings[name] = append(findings[name], *f)
			}
		}
	}
	return findings
}
