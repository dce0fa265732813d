package gate

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/controller/core/operation"
)

var headings = [columns]string{
	update: "Update", patch: "Patch", call: "Call", handOff: "Hand off", recreate: "Recreate", restart: "Restart",
	stop: "Stop", leave: "Leave", replace: "Replace", deleteData: "Delete data", evict: "Evict", plainDelete: "Delete",
}

var words = map[cell]string{
	yes:      "**yes**",
	ifUp:     "**if up**",
	ifWell:   "**if well**",
	anytime:  "any time",
	runs:     "runs",
	repair:   "repair",
	returns:  "returns",
	leaves:   "leaves",
	this:     "this",
	closes:   "closes",
	named:    "named",
	left:     "left",
	sets:     "sets",
	listed:   "listed",
	ifGone:   "**if scaled away**",
	theirs:   "theirs",
	ifNeeded: "**if needed**",
}

// rows has the checks, and then the steps.
func rows() []row {
	all := slices.Clone(table)
	for _, step := range steps() {
		all = append(all, row{name: "*" + step.name + "*", cells: step.cells})
	}
	return all
}

// markdown is the table, and then the reason for each exemption.
func markdown() string {
	text := "| Check or *step* | " + strings.Join(headings[:], " | ") + " |\n"
	text += "|" + strings.Repeat("---|", int(columns)+1) + "\n"
	var exemptions []cell
	for _, r := range rows() {
		text += "| " + r.name + " |"
		for _, c := range r.cells {
			text += " " + words[c] + " |"
			if c != yes && !slices.Contains(exemptions, c) {
				exemptions = append(exemptions, c)
			}
		}
		text += "\n"
	}
	text += "\n| Cell | The row does not apply, because |\n|---|---|\n"
	for _, c := range exemptions {
		text += fmt.Sprintf("| %s | %s |\n", words[c], c)
	}
	return text
}

func TestManualShowsTheTable(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/architecture.md")
	want := markdown()
	if err != nil || !strings.Contains(string(page), "\n\n"+want+"\n") {
		t.Errorf("docs/architecture.md (%v) should have:\n%s", err, want)
	}
}

func TestEveryCellIsFilledIn(t *testing.T) {
	for _, r := range rows() {
		for column, c := range r.cells {
			if words[c] == "" {
				t.Errorf("%q has no cell for %s", r.name, headings[column])
			}
		}
	}
}

func TestEveryActButTwoHasAColumn(t *testing.T) {
	for act := operation.Update; act <= operation.Force; act++ {
		_, has := columnOf[act]
		if has == (act == operation.Force || act == operation.Readmit) {
			t.Errorf("act %d has a column: %t", act, has)
		}
	}
}
