package audit

import (
	"cmp"
	"reflect"
	"slices"

	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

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
			e := Entry{
				Namespace: v.Namespace,
				Name:      name,
				System:    v.System.Name,
				Role:      v.System.Role,
				Profile:   v.System.Profile,
				WhatIf:    v.Forecast,
				Skipped:   v.Skipped,
				Source:    v.Source,
			}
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

func (r Report) sort() {
	slices.SortStableFunc(r, func(a, b Verdict) int {
		return cmp.Or(
			cmp.Compare(a.outcomeRank(), b.outcomeRank()),
			cmp.Compare(a.Worst().rank(), b.Worst().rank()),
			cmp.Compare(a.Namespace, b.Namespace),
			cmp.Compare(a.StatefulSets[0], b.StatefulSets[0]),
		)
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
