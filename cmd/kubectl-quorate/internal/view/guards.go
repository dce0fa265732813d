package view

import "strconv"

// GuardRow is one system that guard --all has found.
type GuardRow struct {
	// Name has the namespace in it.
	Name, System, StatefulSets string
	Members                    int
	// Outcome says how the guard tells who is healthy, or why the system gets none.
	Outcome string
	Skipped bool
}

// Guards draws a table of the guards that are to be made.
func (v View) Guards(systems []GuardRow) {
	rows := [][]cell{titleRow("GUARD", "SYSTEM", "STATEFULSETS", "PODS", "GOES BY")}
	for _, s := range systems {
		outcome := cell{text: s.Outcome}
		if s.Skipped {
			outcome = cell{"skipped: " + s.Outcome, yellow}
		}
		rows = append(rows, []cell{
			{text: s.Name}, {text: s.System}, {text: s.StatefulSets}, {text: strconv.Itoa(s.Members)}, outcome,
		})
	}
	v.table(rows)
}

// Say draws a line of text, unless that is empty.
func (v View) Say(text string) {
	if text != "" {
		v.line(cell{text: oneLine(text)})
	}
}

// Heading draws a title, after a blank line.
func (v View) Heading(title string) {
	v.line()
	v.line(cell{oneLine(title), bold})
}
