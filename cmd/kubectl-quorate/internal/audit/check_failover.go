package audit

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/controller/system"
)

func noFailover(g *group) *Finding {
	primaries := g.fixedPrimaries()
	if len(primaries) == 0 {
		return nil
	}
	return &Finding{
		Severity: Low,
		Message: fmt.Sprintf("No %s is in sight to promote a replica, so writes stop whenever %s is evicted or restarted. "+
			"No budget prevents that.", g.system.Failover.By, podNames(primaries)),
		Fix: comment("If writes have to go on, run the system with a " + g.system.Failover.By + " beside each member."),
	}
}

// fixedPrimaries lists the members that take writes and that nothing would replace. It tries the surest sign first.
func (g *group) fixedPrimaries() []*pod {
	promoter := g.system.Failover.By
	// An operator may promote a replica itself.
	if promoter == "" || !g.replicated() || metav1.GetControllerOfNoCopy(g.sets[0]) != nil || g.namespace.runs(promoter) {
		return nil
	}
	isLabelled := func(p *pod) bool { return system.HasWord(p.labels["role"], "master", "primary") }
	if labelled := where(g.members, isLabelled); len(labelled) > 0 {
		return labelled
	}
	for _, w := range g.sets {
		if named := g.namespace.members[w.system.Failover.Primary]; named != nil && slices.Contains(g.sets, named.set) {
			return []*pod{named}
		}
	}
	// Charts start the first pod as the primary.
	var firsts []*pod
	for _, w := range g.faulty(func(w *workload) bool { return !w.system.Failover.Replica }) {
		firsts = append(firsts, w.members[0])
	}
	return firsts
}

// runs reports whether some pod of the namespace is named after a program, or is a member in that role.
func (n *namespace) runs(program string) bool {
	found, known := n.programs[program]
	if !known {
		word := strings.ToLower(program)
		found = slices.ContainsFunc(n.pods, func(p *pod) bool {
			if p.set == nil {
				return system.HasWord(p.name, word, word+"s")
			}
			return p.set.system.Role == program+"s" || p.set.examined.Called(word, word+"s")
		})
		n.programs[program] = found
	}
	return found
}
