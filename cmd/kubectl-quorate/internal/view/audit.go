package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/audit"
)

const (
	// maxQuietRows is how many systems with nothing to report still get a row each.
	maxQuietRows = 10
	// textWidth is where sentences are broken. Commands never are.
	textWidth = 110
)

var severityColours = map[audit.Severity]colour{audit.High: red, audit.Medium: yellow, "": green}

var outcomeColours = map[audit.Outcome]colour{audit.LosesQuorum: red, audit.Blocks: red, audit.Fine: green}

func titleRow(titles ...string) (row []cell) {
	for _, title := range titles {
		row = append(row, cell{title, bold})
	}
	return row
}

func verdictRow(first cell, verdict audit.Verdict, pods, why string) []cell {
	return []cell{
		first, {text: setsOf(verdict)}, {text: cmp.Or(verdict.System.String(), "unknown")}, {text: pods}, {text: why},
	}
}

// setsOf keeps a row short and on one line.
func setsOf(verdict audit.Verdict) string {
	names := verdict.StatefulSets
	if len(names) > 3 {
		names = []string{names[0], fmt.Sprintf("+%d", len(names)-1)}
	}
	text := verdict.Namespace + "/" + strings.Join(names, ",")
	if verdict.Source != "" {
		text += " (" + verdict.Source + ")"
	}
	return oneLine(text)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Audit draws a table of systems, worst first, and then each finding with its fix.
func (v View) Audit(report audit.Report) {
	isQuiet := func(verdict audit.Verdict) bool { return len(verdict.Findings) == 0 && verdict.Skipped == "" }
	shown := slices.DeleteFunc(slices.Clone(report), isQuiet)
	if len(report)-len(shown) <= maxQuietRows {
		shown = report
	}
	rows := [][]cell{titleRow("WORST", "STATEFULSET", "SYSTEM", "PODS", "FINDINGS")}
	for _, verdict := range shown {
		rows = append(rows, auditRow(verdict))
	}
	if len(shown) > 0 {
		v.table(rows)
		v.line()
	}
	v.auditSummary(report)
	for _, verdict := range shown {
		v.findings(verdict)
	}
}

func auditRow(verdict audit.Verdict) []cell {
	if verdict.Skipped != "" {
		return []cell{{"?", yellow}, {text: setsOf(verdict)}, {}, {}, {text: "not checked: " + verdict.Skipped}}
	}
	var codes []string
	for _, f := range verdict.Findings {
		codes = append(codes, f.Code)
	}
	worst := cell{cmp.Or(string(verdict.Worst()), "none"), severityColours[verdict.Worst()]}
	return verdictRow(worst, verdict, strconv.Itoa(verdict.Members), strings.Join(codes, ", "))
}

func (v View) auditSummary(report audit.Report) {
	byWorst := map[audit.Severity]int{}
	unknown := 0
	for _, verdict := range report {
		if verdict.Skipped == "" {
			byWorst[verdict.Worst()]++
			if verdict.System.Name == "" {
				unknown++
			}
		}
	}
	v.printf("Systems by their worst finding: %d high, %d medium, %d low, %d with none.",
		byWorst[audit.High], byWorst[audit.Medium], byWorst[audit.Low], byWorst[""])
	if slices.ContainsFunc(report, audit.Verdict.KeepsVoters) {
		v.printf("A voter that is scaled away still counts until it is off the system's own list. " +
			"With no driver, tell its guard: kubectl quorate forget.")
	}
	if unknown > 0 {
		v.printf("Not recognised: %d. The audit makes no claim about how many members an unknown system needs.", unknown)
	}
}

func (v View) findings(verdict audit.Verdict) {
	for _, f := range verdict.Findings {
		v.line()
		severity := cell{string(f.Severity), severityColours[f.Severity]}
		v.line(cell{setsOf(verdict), bold}, cell{text: "  " + f.Code + "  "}, severity)
		v.paragraph(f.Message)
		for line := range strings.SplitSeq(f.Fix, "\n") {
			v.line(cell{text: "    " + line})
		}
	}
}

func (v View) paragraph(text string) {
	line := " "
	for word := range strings.FieldsSeq(text) {
		if len(line)+len(word) >= textWidth && line != " " {
			v.line(cell{text: line})
			line = " "
		}
		line += " " + word
	}
	v.line(cell{text: line})
}

// Forecast draws what an event would do to each system that it touches. The event starts a sentence.
func (v View) Forecast(event string, report audit.Report) {
	rows := [][]cell{titleRow("OUTCOME", "STATEFULSET", "SYSTEM", "PODS THERE", "WHY")}
	touched := 0
	counts := map[audit.Outcome]int{}
	for _, verdict := range report {
		f := verdict.Forecast
		if f == nil {
			rows = append(rows, auditRow(verdict))
		} else if f.Outcome != audit.Unaffected {
			counts[f.Outcome]++
			touched++
			there := fmt.Sprintf("%d of %d", len(f.Pods), verdict.Members)
			outcome := cell{string(f.Outcome), cmp.Or(outcomeColours[f.Outcome], yellow)}
			rows = append(rows, verdictRow(outcome, verdict, there, oneLine(f.Message)))
		}
	}
	if len(rows) > 1 {
		v.table(rows)
		v.line()
	}
	summary := fmt.Sprintf("%s touches %d of %d systems", event, touched, len(report))
	if lost := counts[audit.LosesQuorum]; lost > 0 {
		summary += fmt.Sprintf("; %d would lose quorum", lost)
	}
	if blocked := counts[audit.Blocks]; blocked > 0 {
		summary += fmt.Sprintf("; %d would block it", blocked)
	}
	v.line(cell{text: summary + "."})
}
