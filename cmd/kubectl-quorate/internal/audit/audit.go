// Package audit finds what would take a StatefulSet's system down, or hold up a
// drain. It decides from an [Inventory] alone, and does no I/O.
package audit

import (
	"cmp"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/profiles"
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

func (r Report) sort() {
	slices.SortStableFunc(r, func(a, b Verdict) int {
		return cmp.Or(cmp.Compare(a.outcomeRank(), b.outcomeRank()), cmp.Compare(a.Worst().rank(), b.Worst().rank()),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.StatefulSets[0], b.StatefulSets[0]))
	})
}

// Merge joins the reports on alternatives.
// A verdict that several share is there once, and only those that differ keep their source.
func Merge(reports []Report) (merged Report) {
	byName := map[cache.ObjectName][]Verdict{}
	for _, v := range slices.Concat(reports...) {
		name := cache.NewObjectName(v.Namespace, v.StatefulSets[0])
		same := func(other Verdict) bool {
			other.Source = v.Source
			return reflect.DeepEqual(other, v)
		}
		if !slices.ContainsFunc(byName[name], same) {
			byName[name] = append(byName[name], v)
		}
	}
	for _, verdicts := range byName {
		if len(verdicts) == 1 {
			verdicts[0].Source = ""
		}
		merged = append(merged, verdicts...)
	}
	merged.sort()
	return merged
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

// Inventory is what could be read of a cluster, or of files.
type Inventory struct {
	StatefulSets []*appsv1.StatefulSet
	Pods         []*corev1.Pod
	Nodes        []*corev1.Node
	Budgets      []*policyv1.PodDisruptionBudget
	Guards       []*v1alpha1.QuorumGuard
	// Deployments stand in for their pods while those are unseen, since a budget may select them too.
	Deployments []*appsv1.Deployment
	// Config finds the ConfigMaps and Secrets that StatefulSets name. It may be nil.
	Config system.Sources
	// Unread grows as Config is used, so it is complete only after the StatefulSets have been judged.
	Unread Unread
	// Skipped are the StatefulSets that could not be read.
	Skipped []Skipped
	Unseen  Unseen
	// FromFiles makes a guard count as the protection that it will give.
	FromFiles bool
	// Sources says where the files have each StatefulSet.
	Sources map[cache.ObjectName]string
}

// Skipped is a StatefulSet that is not judged.
type Skipped struct{ Namespace, Name, Reason string }

// Unseen has, for each kind that may exist but could not be read, the reason. No finding rests on
// the absence of such objects, but for guards: most StatefulSets have none.
type Unseen struct {
	Pods, Nodes, Budgets, Guards string
	// ExportedBudgets is as Budgets, but only for the StatefulSets in files that were read from a cluster.
	ExportedBudgets string
}

// Notes says what goes unchecked, and why.
func (u Unseen) Notes() (notes []string) {
	if u.Pods == u.Nodes {
		u.Nodes = ""
	}
	for _, gap := range []struct{ reason, unchecked string }{
		{u.Pods, "the loss of a node or a zone was not checked, and budgets were matched against pod templates"},
		{u.Nodes, "the loss of a zone was not checked"},
		{u.Budgets, "disruption budgets were not checked"},
		{u.ExportedBudgets,
			"it is not known whether those StatefulSets have one; export statefulsets,poddisruptionbudgets, or leave out -f"},
		{u.Guards, "a guard was noticed only by its own budget, and a finding about rollouts or a loose budget may not hold"},
	} {
		if gap.reason != "" {
			notes = append(notes, gap.reason+", so "+gap.unchecked)
		}
	}
	return notes
}

// Severity is how much a finding matters.
type Severity string

const (
	// High is for a system that is down, and for what loses quorum or data,
	// or blocks drains for good, through one ordinary event.
	High Severity = "high"
	// Medium is for what needs two events, or a system that is not known, or more than the cluster has.
	Medium Severity = "medium"
	// Low is for what may well be meant.
	Low Severity = "low"
)

func (s Severity) rank() int { return slices.Index([]Severity{High, Medium, Low, ""}, s) }

// Finding is one fault.
type Finding struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	// Message says what would happen.
	Message string `json:"message"`
	// Fix is lines for a POSIX shell: commands, and comments for what no command can do.
	Fix string `json:"fix"`
	// only has the StatefulSets at fault. It is nil if the system as a whole is.
	only []string
}

// Verdict is what was found of one system, which may be several StatefulSets.
type Verdict struct {
	Namespace    string
	StatefulSets []string
	System       system.Identity
	Members      int
	// Findings has the worst first.
	Findings []Finding
	// Forecast is nil unless an event was asked about.
	Forecast *Forecast
	// Skipped is why nothing was checked, or "".
	Skipped string
	// Source is where the files have the first StatefulSet, or "".
	Source string
}

// Worst is the highest severity, or "" if nothing was found.
func (v Verdict) Worst() Severity {
	if len(v.Findings) == 0 {
		return ""
	}
	return v.Findings[0].Severity
}

// KeepsVoters reports whether a member that is scaled away stays on the system's list of voters.
func (v Verdict) KeepsVoters() bool {
	return v.Members > 1 && v.System.Replication == system.Majority && profiles.Of(v.System.Profile).Votes
}

func (v Verdict) outcomeRank() int {
	if v.Forecast == nil {
		return len(outcomes)
	}
	return slices.Index(outcomes, v.Forecast.Outcome)
}

// Report has the worst system first.
type Report []Verdict

// Failed goes by the forecasts if there are any, and otherwise by the findings.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r, func(v Verdict) bool {
		if v.Forecast != nil {
			return v.Forecast.Outcome == LosesQuorum || v.Forecast.Outcome == Blocks
		}
		return v.Worst() == High
	})
}

// Entry is one StatefulSet's share of a report.
type Entry struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// System is "" if it is not known.
	System  string `json:"system"`
	Role    string `json:"role,omitempty"`
	Profile string `json:"profile,omitempty"`
	// StatefulSets lists all that make up the system, if it has several.
	StatefulSets []string  `json:"statefulSets,omitempty"`
	Findings     []Finding `json:"findings"`
	WhatIf       *Forecast `json:"whatIf,omitempty"`
	Skipped      string    `json:"skipped,omitempty"`
	// Source tells apart the definitions of a StatefulSet that has several.
	Source string `json:"source,omitempty"`
}

// Entries has one for every StatefulSet.
func (r Report) Entries() []Entry {
	entries := []Entry{}
	for _, v := range r {
		for _, name := range v.StatefulSets {
			e := Entry{Namespace: v.Namespace, Name: name, System: v.System.Name, Role: v.System.Role, Profile: v.System.Profile}
			e.WhatIf = v.Forecast
			e.Skipped = v.Skipped
			e.Source = v.Source
			if len(v.StatefulSets) > 1 {
				e.StatefulSets = v.StatefulSets
			}
			ofOthers := func(f Finding) bool { return f.only != nil && !slices.Contains(f.only, name) }
			e.Findings = slices.DeleteFunc(append([]Finding{}, v.Findings...), ofOthers)
			entries = append(entries, e)
		}
	}
	return entries
}
