package audit

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

// hasStatus reports whether Kubernetes has taken the StatefulSet up.
func (w *workload) hasStatus() bool { return w.Status.ObservedGeneration > 0 || w.Status.Replicas > 0 }

// showsPods reports whether the inventory has a StatefulSet's pods, if there are any.
// Files may have only those of others.
func (c *cluster) showsPods(w *workload) bool {
	if c.fromFiles {
		return slices.ContainsFunc(w.members, func(p *pod) bool { return p.live != nil })
	}
	return c.unseen.Pods == ""
}

// unserving counts the members that do not serve, and says why. A manifest that has not been applied has none.
func (g *group) unserving() (count int, why []string) {
	for _, w := range g.sets {
		unready := len(w.members) - int(w.Status.ReadyReplicas)
		switch {
		case g.showsPods(w):
			faults := where(mapped(w.members, (*pod).fault), func(fault string) bool { return fault != "" })
			count += len(faults)
			why = append(why, faults...)
		case w.hasStatus() && unready > 0:
			count += unready
			why = append(why,
				fmt.Sprintf("StatefulSet %s has %d of %d pods Ready", w.Name, w.Status.ReadyReplicas, len(w.members)))
		}
	}
	return count, why
}

// isDown reports whether too few members serve. Of a system that is not known, that is certain only if none does.
func (g *group) isDown() bool {
	count, _ := g.unserving()
	learners := where(g.members, func(p *pod) bool { return p.fault() == "" && !p.serves() })
	return count > 0 && len(g.members)-count-len(learners) < g.needed()
}

func systemDown(g *group) *Finding {
	if !g.isDown() {
		return nil
	}
	f := &Finding{Severity: High, Message: "The system is down. " + g.whoIsDown(), Fix: g.lookAtMembers()}
	if g.replicated() {
		f.Message += " " + g.needs()
	}
	if g.system.Replication == system.Stateless {
		f.Severity = Medium
	}
	return f
}

func membersDown(g *group) *Finding {
	if count, _ := g.unserving(); count == 0 || g.isDown() {
		return nil
	}
	f := &Finding{Severity: Medium, Message: g.whoIsDown() + " " + g.needs(), Fix: g.lookAtMembers()}
	if g.system.Replication == system.Stateless {
		f.Severity = Low
	}
	return f
}

func (g *group) whoIsDown() string {
	const most = 5
	count, why := g.unserving()
	return fmt.Sprintf("Members that do not serve: %d of %d. %s.",
		count, len(g.members), strings.Join(why[:min(len(why), most)], "; "))
}

func (g *group) lookAtMembers() string {
	if g.guard != nil {
		return g.Quorate("status", "qg/"+g.guard.Name)
	}
	return script(comment("The pods' Events and logs say what they lack."),
		g.Kubectl("describe", "pods", "--selector", metav1.FormatLabelSelector(g.selector())))
}

// outdated counts the members that run an earlier template, or earlier configuration that their guard restarts on.
func (c *cluster) outdated(w *workload) int {
	if w.Status.UpdateRevision == "" {
		return 0
	}
	if !c.showsPods(w) {
		return int(w.Status.Replicas - w.Status.UpdatedReplicas)
	}
	return len(where(w.members, func(p *pod) bool {
		revision := p.labels[appsv1.StatefulSetRevisionLabel]
		return (revision != "" && revision != w.Status.UpdateRevision) || p.report.PendingAction == v1alpha1.ActionRestart
	}))
}

func behindTemplate(g *group) *Finding {
	behind := g.faulty(func(w *workload) bool { return g.outdated(w) > 0 })
	if len(behind) == 0 {
		return nil
	}
	count := 0
	for _, w := range behind {
		count += g.outdated(w)
	}
	f := &Finding{Severity: Low, only: namesOf(behind),
		Message: fmt.Sprintf("Members that have yet to take the latest change: %d of %d.", count, len(g.members))}
	for _, w := range behind {
		if why, fix := g.whyNotRolling(w); why != "" {
			f.Severity = Medium
			f.Fix = fix
			f.Message += " " + why + " A member that is evicted meanwhile may return on a template that it has never run."
			return f
		}
	}
	if first := behind[0]; g.held(first) {
		f.Message += " QuorumGuard " + first.guard.Name + " is rolling it out."
		f.Fix = g.Quorate("status", "qg/"+first.guard.Name, "--watch")
	} else {
		f.Message += " A rollout is due or under way."
		f.Fix = g.Kubectl("get", "pods", "--selector", metav1.FormatLabelSelector(g.selector()), "-L",
			appsv1.StatefulSetRevisionLabel)
	}
	return f
}

// whyNotRolling is a sentence on what keeps a change from a StatefulSet's members, with its fix.
// It is "" if nothing does.
func (g *group) whyNotRolling(w *workload) (why, fix string) {
	rolling := ptr.Deref(w.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	partition := int(ptr.Deref(rolling.Partition, 0))
	switch {
	case partition > 0 && g.outdated(w) <= partition:
		const noPartition = `{"spec":{"updateStrategy":{"rollingUpdate":{"partition":0}}}}`
		why = fmt.Sprintf("The partition of %s holds back its first %d.", w.Name, partition)
		return why, script(managed(w), g.Patch("statefulset", w.Name, "merge", noPartition))
	case g.held(w):
		progress := meta.FindStatusCondition(w.guard.Status.Conditions, v1alpha1.ConditionProgressing)
		if progress != nil && progress.Status == metav1.ConditionFalse && progress.Message != "" {
			why = fmt.Sprintf("QuorumGuard %s waits: %s.", w.guard.Name, progress.Message)
			return why, g.Quorate("status", "qg/"+w.guard.Name)
		}
	case w.onDelete() && w.rolledOutBy() == "" && !rollsOut(w.guard):
		return "Under OnDelete, nothing restarts them.", script(g.guardRollouts(),
			comment("A guard holds an edit that is older than itself. To roll it out, use kubectl quorate resume."))
	}
	return "", ""
}

// rollsOut reports whether a guard, which may be nil, says that it rolls out all its StatefulSets.
func rollsOut(guard *v1alpha1.QuorumGuard) bool {
	return guard != nil && meta.IsStatusConditionTrue(guard.Status.Conditions, v1alpha1.ConditionRolloutsGuarded)
}

// troubles are the states of a guard's conditions that call for a person, with the words for each.
var troubles = []struct {
	kind   string
	status metav1.ConditionStatus
	words  string
}{
	{v1alpha1.ConditionStalled, metav1.ConditionTrue, "is Stalled"},
	{v1alpha1.ConditionDegraded, metav1.ConditionTrue, "is Degraded"},
	{v1alpha1.ConditionAvailable, metav1.ConditionFalse, "is not Available"},
}

func guardDegraded(g *group) *Finding {
	if g.guard == nil {
		return nil
	}
	foundElsewhere := []v1alpha1.Reason{
		v1alpha1.ReasonCompetingBudget, v1alpha1.ReasonStillAVoter, v1alpha1.ReasonSuspended,
	}
	if count, _ := g.unserving(); count > 0 {
		foundElsewhere = append(foundElsewhere, v1alpha1.ReasonMemberUnhealthy, v1alpha1.ReasonQuorumLost,
			v1alpha1.ReasonDomainDown)
	}
	for _, trouble := range troubles {
		c := meta.FindStatusCondition(g.guard.Status.Conditions, trouble.kind)
		if c != nil && c.Status == trouble.status && !slices.Contains(foundElsewhere, v1alpha1.Reason(c.Reason)) {
			return &Finding{Severity: Medium, Fix: g.lookAtMembers(),
				Message: fmt.Sprintf("QuorumGuard %s %s, with the reason %s: %s.",
					g.guard.Name, trouble.words, c.Reason, c.Message)}
		}
	}
	return nil
}
