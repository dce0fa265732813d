package audit

import "fmt"

func noReadinessProbe(g *group) *Finding {
	blind := g.faulty(func(w *workload) bool { return w.probe() == nil && len(w.Spec.Template.Spec.ReadinessGates) == 0 })
	if len(blind) == 0 || len(g.members) < 2 {
		return nil
	}
	f := &Finding{Severity: Low, only: namesOf(blind), Fix: g.forEach(blind, g.addProbe), Message: fmt.Sprintf(
		"Container %s has no readiness probe, so a pod counts as Ready as soon as it starts. "+
			"A drain or a rollout then takes the next member before this one serves again.", blind[0].server().Name)}
	if g.replicated() {
		f.Severity = Medium
	}
	return f
}

func orderedReadyDeadlock(g *group) *Finding {
	ordered := g.faulty(func(w *workload) bool { return w.ordered() && len(w.members) > 1 && w.needsQuorumToBeReady() })
	waiting := 0
	for _, w := range ordered {
		waiting += len(w.members) - 1
	}
	// The first pods of several StatefulSets may be a quorum by themselves.
	if !g.votes() || waiting <= g.tolerated() {
		return nil
	}
	f := &Finding{Severity: Medium, only: namesOf(ordered),
		Message: "Under OrderedReady, no pod is made while one with a lower ordinal is not Ready. These pods' probe needs a quorum, " +
			"so after a majority has gone, the first pod waits for peers that are never made."}
	f.Fix = g.forEach(ordered, func(w *workload) string {
		return script(comment("The policy cannot be edited, so this makes the StatefulSet again. Its pods keep running."),
			g.recreate(w, `{"podManagementPolicy":"Parallel"}`))
	})
	return f
}
