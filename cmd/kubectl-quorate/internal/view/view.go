// Package view draws sets and plans for people.
package view

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"k8s.io/cli-runtime/pkg/printers"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/shell"
)

// colour is an ANSI code, or "" for none.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

// View writes text, in colour only to a terminal.
type View struct {
	out      io.Writer
	coloured bool
}

// To draws on a writer.
func To(out io.Writer) View { return View{out, printers.AllowsColorOutput(out)} }

// cell is text of one colour.
type cell struct {
	text   string
	colour colour
}

// paint also defuses escape sequences, since a member's own reply can be in a message.
func (v View) paint(c cell) string {
	text := printers.EscapeTerminal(c.text)
	if !v.coloured || c.colour == plain {
		return text
	}
	return "\x1b[" + string(c.colour) + "m" + text + "\x1b[0m"
}

func (v View) line(cells ...cell) {
	var text strings.Builder
	for _, c := range cells {
		text.WriteString(v.paint(c))
	}
	fmt.Fprintln(v.out, strings.TrimRight(text.String(), " "))
}

func (v View) printf(format string, args ...any) { v.line(cell{text: fmt.Sprintf(format, args...)}) }

// sections draws each table that has rows, after a blank line.
func (v View) sections(tables ...[][]cell) {
	for _, rows := range tables {
		if len(rows) > 0 {
			v.line()
			v.table(rows)
		}
	}
}

// table aligns cells, and leaves out columns that are empty. A tabwriter would count the colour codes as text.
func (v View) table(rows [][]cell) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(c.text))
		}
	}
	for _, row := range rows {
		cells := []cell{{text: "  "}}
		for i, c := range row {
			if widths[i] > 0 {
				cells = append(cells, c, cell{text: strings.Repeat(" ", 2+widths[i]-utf8.RuneCountInString(c.text))})
			}
		}
		v.line(cells...)
	}
}

// LeftToChange numbers what remains to do.
func (v View) LeftToChange(advice []shell.Advice) {
	v.line(cell{text: "Left to change:"})
	for i, item := range advice {
		v.line()
		v.line(cell{fmt.Sprintf("%d. ", i+1), bold}, cell{text: oneLine(item.Text)})
		for line := range strings.Lines(item.Command) {
			v.line(cell{text: "   " + strings.TrimSuffix(line, "\n")})
		}
	}
}
