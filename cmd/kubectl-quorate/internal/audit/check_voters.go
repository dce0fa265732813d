package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func evenVoters(g *group) *Finding {
	size := len(g.members)
	if !g.votes() || size%2 == 1 || (g.system.AnySize && size > 2) {
		return nil
	}
	f := &Finding{Severity: Low, Message: fmt.Sprintf(
		"%d voters survive the loss of %d, as %d would, and an even split leaves neither half a quorum. %d survive the loss of %d.",
		size, g.tolerated(), size-1, size+1, size/2)}
	if size == 2 {
		f.Severity = Medium
		f.Message = "Two voters need each other for a quorum, so every restart of either is an outage. Three survive the loss of one."
	}
	smallest := slices.MinFunc(g.sets, func(a, b *workload) int { return cmp.Compare(len(a.members), len(b.members)) })
	f.Fix = script(managed(smallest),
		comment("If "+g.system.Name+" has a fixed list of members, add the new one to that first."),
		g.Kubectl("scale", "statefulset", smallest.Name, "--replicas", strconv.Itoa(len(smallest.members)+1)))
	return f
}

func absentVoters(g *group) *Finding {
	if g.guard == nil || len(g.guard.Status.AbsentVoters) == 0 {
		return nil
	}
	absent := g.guard.Status.AbsentVoters
	fix := []string{comment("Remove each from the system's own list of members. Only then, and if no driver shows that:")}
	for _, name := range absent {
		if _, _, wasMember := v1alpha1.SplitOrdinal(name); wasMember {
			fix = append(fix, comment(g.Quorate("forget", name)))
		}
	}
	return &Finding{Severity: Medium, Fix: script(fix...), Message: fmt.Sprintf(
		"The system may still count %s among its voters. Each is a voter that is down, so QuorumGuard %s spares fewer members, or none.",
		listed(absent), g.guard.Name)}
}
