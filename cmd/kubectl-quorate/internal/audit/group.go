package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/shell"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

// group is the StatefulSets that play one role in one system, such as one a zone. They are judged together.
type group struct {
	*cluster
	shell.Namespace // It writes the commands of the fixes.
	namespace       *namespace
	system          system.Identity
	sets            []*workload
	members         []*pod
	// budgets are those that select a member, and selected is how many members each selects.
	budgets  []*budget
	selected map[*budget]int
	guard    *v1alpha1.QuorumGuard
	// roles are the groups that belong under one guard, this one too.
	roles []*group
}

// tie is something that StatefulSets of one system share.
type tie struct {
	system, role string
	replication  system.Replication
	// cluster keeps apart those that say they are different instances.
	cluster, clusterName          string
	guard, service, budget, peers string
}

func (w *workload) ties() (ties []tie) {
	add := func(t tie) {
		t.system = w.system.Name
		t.role = w.system.Role
		t.replication = w.system.Replication
		if t.guard == "" {
			t.clusterName = w.system.ClusterName
		}
		ties = append(ties, t)
	}
	if w.guard != nil {
		add(tie{guard: w.guard.Name})
	}
	if w.system.Cluster != "" {
		add(tie{cluster: w.system.Cluster})
		return ties
	}
	if w.system.Peers != "" {
		add(tie{peers: w.system.Peers})
	}
	if w.Spec.ServiceName != "" {
		add(tie{service: w.Spec.ServiceName})
	}
	for _, b := range budgetsOf(w.members) {
		// A budget over a whole namespace, or over pods that could be anything, says nothing of what belongs together.
		if b.guardName() != "" {
			add(tie{guard: b.guardName()})
		} else if !selectsAll(b.PodDisruptionBudget) && w.system.Name != "" {
			add(tie{budget: b.Name, cluster: w.release()})
		}
	}
	return ties
}

// release names a StatefulSet that has voters enough to be a system of its own, by its release if it has one.
func (w *workload) release() string {
	if w.system.Replication == system.Majority && !w.system.AnySize && len(w.members) >= 3 {
		return cmp.Or(w.examined.Release(), w.Name)
	}
	return ""
}

// groups finds the StatefulSets that are tied to each other, directly or not.
func (n *namespace) groups(c *cluster) (groups []*group) {
	all := slices.SortedFunc(maps.Values(n.sets), func(a, b *workload) int { return cmp.Compare(a.Name, b.Name) })
	tied := map[tie][]*workload{}
	for _, w := range all {
		for _, t := range w.ties() {
			tied[t] = append(tied[t], w)
		}
	}
	placed := sets.New[*workload]()
	for _, first := range all {
		var found []*workload
		for queue := []*workload{first}; len(queue) > 0; queue = queue[1:] {
			if w := queue[0]; !placed.Has(w) {
				placed.Insert(w)
				found = append(found, w)
				for _, t := range w.ties() {
					queue = append(queue, tied[t]...)
					delete(tied, t)
				}
			}
		}
		if len(found) > 0 {
			groups = append(groups, newGroup(c, n, found))
		}
	}
	joinRoles(groups)
	return groups
}

func newGroup(c *cluster, n *namespace, found []*workload) *group {
	g := &group{cluster: c, Namespace: shell.Namespace(n.name), namespace: n, system: found[0].system, sets: found}
	g.roles = []*group{g}
	for _, w := range found {
		g.members = append(g.members, w.members...)
		g.guard = cmp.Or(g.guard, w.guard)
	}
	g.budgets = budgetsOf(g.members)
	g.selected = map[*budget]int{}
	for _, p := range g.members {
		for _, b := range p.budgets {
			g.selected[b]++
		}
	}
	return g
}

func budgetsOf(pods []*pod) (budgets []*budget) {
	seen := sets.New[*budget]()
	for _, p := range pods {
		for _, b := range p.budgets {
			if !seen.Has(b) {
				seen.Insert(b)
				budgets = append(budgets, b)
			}
		}
	}
	return budgets
}

func (g *group) understood() bool { return g.system.Replication != system.Unknown }

func (g *group) votes() bool { return g.system.Replication == system.Majority && len(g.members) > 1 }

// replicated reports whether the system is known to keep its state on several members.
func (g *group) replicated() bool {
	return len(g.members) > 1 && g.understood() && g.system.Replication != system.Stateless
}

// tolerated is the most members that can be down with no outage. How many copies
// a shard has is out of sight, so for those it is the most that any layout survives.
func (g *group) tolerated() int {
	size := len(g.members)
	switch g.system.Replication {
	case system.Majority:
		return (size - 1) / 2
	case system.Shards:
		return size / 2
	default:
		return size - 1
	}
}

// faulty lists the StatefulSets that have members and a fault.
func (g *group) faulty(has func(*workload) bool) []*workload {
	return where(g.sets, func(w *workload) bool { return len(w.members) > 0 && has(w) })
}

// shares reports whether a budget selects other pods too.
func (g *group) shares(b *budget) bool { return len(b.pods) > g.selected[b] }

// outsideGuard lists the StatefulSets that the system's guard, if it has one, leaves out.
func (g *group) outsideGuard() []*workload {
	return g.faulty(func(w *workload) bool { return w.guard != g.guard })
}

// underGuardsBudget reports whether the budget is one guard's, whose numbers move with the members' health.
func (g *group) underGuardsBudget() bool {
	if len(g.outsideGuard()) > 0 {
		return false
	}
	if len(g.budgets) > 0 {
		return !slices.ContainsFunc(g.budgets, func(b *budget) bool { return b.guardName() == "" })
	}
	// A budget that leaves a domain out may select none of these members.
	if g.guard == nil && g.unseen.Guards == "" {
		return false
	}
	return slices.ContainsFunc(g.namespace.budgets, func(b *budget) bool {
		if g.guard != nil {
			return b.guardName() == g.guard.Name
		}
		return b.Annotations[v1alpha1.AnnotationOpenDomain] != ""
	})
}

// stakes is a sentence on what the system needs. It speaks of a quorum only where there is one.
func (g *group) stakes() string {
	switch g.system.Replication {
	case system.Majority:
		return fmt.Sprintf("%s needs %d of them for a quorum.", g.system.Name, len(g.members)-g.tolerated())
	case system.Shards:
		return fmt.Sprintf("With more than half of them down, %s cannot serve all of its data.", g.system.Name)
	case system.Standby, system.Stateless:
		return fmt.Sprintf("%s needs one of them to serve.", g.system.Name)
	default:
		return "How many of them this system needs is not known."
	}
}
