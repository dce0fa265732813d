package view

import (
	"fmt"
	"strconv"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/preview"
)

var actionColours = map[v1alpha1.Action]colour{
	v1alpha1.ActionSilent: green, v1alpha1.ActionInPlace: green, v1alpha1.ActionCreate: green,
	v1alpha1.ActionRestart: yellow, v1alpha1.ActionMove: yellow, v1alpha1.ActionRemove: red, v1alpha1.ActionReplace: red,
}

func actionCell(action v1alpha1.Action, prefix string) cell {
	return cell{prefix + string(action), actionColours[action]}
}

// Plan lists a preview's changes, its members in order, and what Kubernetes will refuse.
func (v View) Plan(name string, p preview.Preview, refused ...string) {
	var changes, members, waits, notes [][]cell
	for _, change := range p.Changes {
		changes = append(changes, []cell{actionCell(change.Mode, ""), {text: change.Path}})
	}
	acted := 0
	for _, m := range p.Members {
		var place cell
		if m.Action != v1alpha1.ActionNone {
			acted++
			place.text = strconv.Itoa(acted) + "."
		}
		if m.From != "" {
			m.Domain = m.From + " → " + m.Domain
		}
		members = append(members, []cell{place, {text: m.Name}, {text: m.Domain}, actionCell(m.Action, "")})
	}
	for _, wait := range p.Waits {
		waits = append(waits, []cell{{"Before " + wait.Before + ":", yellow}, {text: wait.Message}})
	}
	for _, reason := range refused {
		notes = append(notes, []cell{{"Refused:", red}, {text: reason}})
	}
	for _, claim := range p.DeletedClaims {
		notes = append(notes, []cell{{"Deletes:", red}, {text: "claim " + claim + ", with its data"}})
	}
	for _, warning := range p.Warnings {
		notes = append(notes, []cell{{"Warning:", yellow}, {text: warning}})
	}
	const summary = "  fields changed: %d; members affected: %d; can be spared afterwards: %d"
	v.line(cell{name, bold}, cell{text: fmt.Sprintf(summary, len(changes), acted, p.DisruptionsAllowed)})
	v.sections(changes, members, waits, notes)
	if p.Blocked != "" {
		v.line()
		v.line(cell{"  It would not settle: ", red}, cell{text: p.Blocked})
	}
}
