package system

import (
	"slices"
	"strings"
)

// ProbeSigns are texts in lower case.
// They are looked for in a probe's description, which is the command, "get PATH", or "tcp PORT".
type ProbeSigns struct {
	// With has the signs of one kind of probe, and Without those of a form of it that asks only the member itself.
	With, Without []string
}

// Match reports whether a probe is of that kind.
func (s ProbeSigns) Match(description string) bool {
	text := strings.ToLower(description) + " "
	has := func(sign string) bool { return strings.Contains(text, sign) }
	return slices.ContainsFunc(s.With, has) && !slices.ContainsFunc(s.Without, has)
}

// FaultLabel is a pod's label that shows a fault. Fault follows the pod's name in a sentence.
type FaultLabel struct {
	Key, Value, Fault string
}
