// Package audit finds what would take a StatefulSet's system down, or hold up a
// drain. It decides from an [Inventory] alone, and does no I/O.
package audit

import (
	"cmp"
	"slices"

	"k8s.io/client-go/tools/cache"
)

// checks each look for one kind of fault, and find nil if the system is free of it.
// Scripts match on the codes, so they never change.
var checks = []struct {
	code string
	find func(*group) *Finding
}{
	{"SystemDown", systemDown},
	{"MembersDown", membersDown},
	{"BehindTemplate", behindTemplate},
	{"GuardDegraded", guardDegraded},
	{"NoBudget", noBudget},
	{"BudgetTooLoose", budgetTooLoose},
	{"BudgetBlocksDrains", budgetBlocksDrains},
	{"SeveralBudgets", severalBudgets},
	{"NodeLossBreaksQuorum", nodeLoss},
	{"ZoneLossBreaksQuorum", zoneLoss},
	{"NoPersistentData", noPersistentData},
	{"DataOnNode", dataOnNode},
	{"ScaleDownDeletesData", scaleDownDeletesData},
	{"AbsentVoters", absentVoters},
	{"DriverLacksAccess", driverLacksAccess},
	{"RolloutIgnoresBudget", rolloutIgnoresBudget},
	{"NoReadinessProbe", noReadinessProbe},
	{"OrderedReadyDeadlock", orderedReadyDeadlock},
	{"EvenVoters", evenVoters},
	{"NoFailover", noFailover},
}

// Run judges every StatefulSet.
func Run(in *Inventory) Report { return report(in, survey(in), nil) }

// report also foresees an event, unless foresee is nil.
func report(in *Inventory, c *cluster, foresee func(*group) Forecast) Report {
	var r Report
	for _, g := range c.groups {
		v := g.judge()
		if foresee != nil {
			v.Forecast = new(foresee(g))
		}
		r = append(r, v)
	}
	for _, s := range slices.Concat(in.Skipped, c.skipped) {
		r = append(r, Verdict{Namespace: s.Namespace, StatefulSets: []string{s.Name}, Skipped: s.Reason})
	}
	for i, v := range r {
		r[i].Source = in.Sources[cache.NewObjectName(v.Namespace, v.StatefulSets[0])]
	}
	r.sort()
	return r
}

func (g *group) judge() Verdict {
	v := Verdict{Namespace: g.namespace.name, StatefulSets: namesOf(g.sets), System: g.system, Members: len(g.members)}
	if len(g.members) == 0 {
		return v
	}
	for _, check := range checks {
		if f := check.find(g); f != nil {
			f.Code = check.code
			if f.Severity == High && !g.understood() {
				f.Severity = Medium
			}
			v.Findings = append(v.Findings, *f)
		}
	}
	slices.SortStableFunc(v.Findings, func(a, b Finding) int { return cmp.Compare(a.Severity.rank(), b.Severity.rank()) })
	return v
}
