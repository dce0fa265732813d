package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// The limits keep a file from using up the memory. An entry is a comma, or in YAML also a line.
const (
	maxStreamBytes   = 100 << 20
	maxStreamEntries = 2_000_000
	maxDocuments     = 100_000
	// YAML takes far more memory to parse than JSON, and a document is parsed whole.
	maxYAMLBytes   = 32 << 20
	maxYAMLEntries = 1_000_000
	maxDepth       = 200
	// maxFaults is how many faults of one kind are listed for an object.
	maxFaults = 100
	// maxBrokenDocuments is how many documents of a file are reported before the rest is given up.
	maxBrokenDocuments = 10
)

var (
	errStreamTooLarge = fmt.Errorf("the input may have %d MiB, %d documents and %d lines or values in all; give fewer files at a time",
		maxStreamBytes>>20, maxDocuments, maxStreamEntries)
	errYAMLTooLarge = fmt.Errorf("a YAML document may have %d MiB and %d lines or values, with its aliases written out; "+
		"split it, or give it as JSON", maxYAMLBytes>>20, maxYAMLEntries)
	errTooDeep          = fmt.Errorf("it is nested more than %d levels deep", maxDepth)
	errOutsizedQuantity = errors.New("a quantity may have 64 digits, and an exponent of 2 digits; write it like 512Mi")
)

// outsizedQuantity finds the strings in JSON that would take minutes to parse as a quantity.
var outsizedQuantity = regexp.MustCompile(`" *[+-]?([0-9.]*[eE][+-]?[0-9]{3,}|[0-9.]{65}[^"\\]*) *"`)

func entriesIn(text []byte, isJSON bool) int {
	entries := bytes.Count(text, []byte(","))
	if !isJSON {
		entries += bytes.Count(text, []byte("\n"))
	}
	return entries
}

func deeperThan(levels int, value any) bool {
	children, _ := value.([]any)
	if fields, ok := value.(map[string]any); ok {
		children = slices.Collect(maps.Values(fields))
	}
	return levels < 0 || slices.ContainsFunc(children, func(child any) bool { return deeperThan(levels-1, child) })
}
