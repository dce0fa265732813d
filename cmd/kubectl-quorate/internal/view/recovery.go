package view

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/recovery"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/shell"
)

var dataCells = map[recovery.Data]cell{
	recovery.Kept: {"● has data", green}, recovery.Unknown: {"◐ unknown", yellow}, recovery.Empty: {"○ empty", red},
}

// Diagnosis draws the members, the backups and the way back.
func (v View) Diagnosis(name string, d *recovery.Diagnosis, now time.Time) {
	v.line(cell{name, bold}, cell{text: "  " + d.Finding})
	var members, backups [][]cell
	for _, m := range d.Members {
		row := []cell{{text: m.Name}, dataCells[m.Data], {text: m.Node}}
		if m.Position == nil {
			row = append(row, cell{}, cell{}, cell{"not asked: " + oneLine(m.NotAsked), yellow})
		}
		members = append(members, append(row, positionCells(m)...))
	}
	for _, b := range d.Backups {
		age := cell{"has yet to succeed", yellow}
		if !b.At.IsZero() {
			age = cell{text: duration.HumanDuration(now.Sub(b.At)) + " old"}
		}
		backups = append(backups, []cell{{"Backup:", bold}, age, {text: cmp.Or(b.File, "by CronJob "+b.CronJob)}})
	}
	if len(backups) == 0 {
		backups = [][]cell{{{"Backup:", bold}, {"none is known", yellow}}}
	}
	v.sections(members, backups)
	if d.Unfinished != "" {
		v.numbered("A procedure is unfinished:", []shell.Advice{{Text: "Go on with it.", Command: d.Unfinished}})
	}
	var makers []shell.Advice
	for _, step := range d.MakersSteps {
		makers = append(makers, shell.Advice{Text: step})
	}
	v.numbered("The way back:", d.WayBack)
	v.numbered("By hand, as the system's makers describe it, after kubectl quorate suspend:", makers)
}

func positionCells(m recovery.Member) []cell {
	p := m.Position
	if p == nil {
		return nil
	}
	var cluster, place string
	if p.Cluster != "" {
		cluster = "cluster " + p.Cluster
	}
	if p.Term != 0 {
		place = fmt.Sprintf("term %d, ", p.Term)
	}
	if p.Index != nil {
		place += "index " + strconv.FormatInt(*p.Index, 10)
	} else if !p.Empty {
		place += "index not told"
	}
	leader := cell{"knows no leader", red}
	if p.KnowsLeader {
		leader = cell{text: "knows a leader"}
	}
	return []cell{{text: cluster}, {text: place}, leader}
}

// numbered draws a list under a title, or nothing for an empty one.
func (v View) numbered(title string, items []shell.Advice) {
	if len(items) > 0 {
		v.line()
		v.line(cell{title, bold})
	}
	for i, item := range items {
		v.printf("  %d. %s", i+1, oneLine(item.Text))
		if item.Command != "" {
			v.printf("     %s", item.Command)
		}
	}
}

// Procedure lists the steps, and what the user has to accept.
func (v View) Procedure(p *recovery.Procedure) {
	for i, step := range p.Steps {
		if i < p.Done() {
			v.printf("%2d. (done) %s", i+1, step.Title)
		} else {
			v.printf("%2d. %s", i+1, step.Title)
		}
	}
	v.line()
	v.line(cell{p.Warning, red})
}

// Step says that a step begins.
func (v View) Step(p *recovery.Procedure, step int) {
	v.printf("Step %d of %d: %s", step+1, len(p.Steps), p.Steps[step].Title)
}

// Aftermath says that a procedure has ended, and what it has left.
func (v View) Aftermath(p *recovery.Procedure) {
	v.line(cell{"All steps are done.", green})
	for _, item := range p.Aftermath() {
		v.printf("%s", item.Text)
		if item.Command != "" {
			v.printf("  %s", item.Command)
		}
	}
}
