package systems

import (
	"slices"
	"strings"
)

// GuardName is the default name of a guard over StatefulSets: the words that all their
// names begin with, or else the first name.
func GuardName(names []string) string {
	for prefix := names[0]; prefix != ""; prefix = prefix[:max(0, strings.LastIndexByte(prefix, '-'))] {
		if !slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name+"-", prefix+"-") }) {
			return prefix
		}
	}
	return names[0]
}
