package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"quorate.dev/quorate/pkg/controller/system/prober/probe"
)

// Probe draws what a driver has seen.
func (v View) Probe(result probe.Result) {
	var rows, notes [][]cell
	for _, m := range result.Members {
		rows = append(rows, []cell{
			{text: m.Name}, healthCells[m.Health], roleCell(m.Role, m.Shard), {text: string(m.Vote)}, {text: m.Message},
		})
		if m.Critical != "" {
			notes = append(notes, []cell{{m.Name + " may not stop:", yellow}, {text: m.Critical}})
		}
	}
	notes = append(notes, []cell{{"Hold:", bold}, {text: cmp.Or(result.Hold, "none")}})
	if result.Alarm != "" {
		notes = append(notes, []cell{{"Alarm:", red}, {text: result.Alarm}})
	}
	if result.Refusal != "" {
		notes = append(notes, []cell{{"Refused:", red}, {text: result.Refusal}})
	}
	if result.Spare != nil {
		notes = append(notes, []cell{
			{"Budget:", bold}, {text: fmt.Sprintf("the system can spare %d at most", max(*result.Spare, 0))},
		})
	}
	v.table(rows)
	v.sections(notes)
	if result.Action != nil {
		v.action(result.Action)
	}
}

// action prints the requests that a recipe's action would send.
func (v View) action(action *probe.Action) {
	rows := [][]cell{{{"Action:", bold}, {text: string(action.Name) + " for " + action.Member}}}
	for _, r := range action.Requests {
		if r.Command != nil {
			text := fmt.Sprintf("run %q in %s", r.Command, cmp.Or(r.Container, "the main container"))
			rows = append(rows, []cell{{text: "To " + r.To + ":"}, {text: text}})
			continue
		}
		parts := []string{fmt.Sprintf("%s :%d%s", r.Method, r.Port, r.Path)}
		for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
			parts = append(parts, fmt.Sprintf("[%s: %s]", name, r.Headers[name]))
		}
		rows = append(rows, []cell{
			{text: "To " + r.To + ":"}, {text: strings.TrimSpace(strings.Join(append(parts, r.Body), " "))},
		})
	}
	if action.Failure != "" {
		rows = append(rows, []cell{{"It fails:", red}, {text: action.Failure}})
	} else if len(action.Requests) == 0 {
		rows = append(rows, []cell{
			{text: "It sends:"}, {text: "nothing, since it has taken effect already, or no request's if is true"},
		})
	}
	v.sections(rows)
}
