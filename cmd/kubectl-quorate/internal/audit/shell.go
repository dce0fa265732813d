package audit

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// quote keeps a word as text in a POSIX shell.
func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func command(words ...string) string { return strings.Join(mapped(words, quote), " ") }

// comment stays on one line, whatever a name in it holds.
func comment(text string) string {
	return "# " + strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

// script joins lines, and leaves out the empty ones.
func script(lines ...string) string {
	return strings.Join(where(lines, func(line string) bool { return line != "" }), "\n")
}

// kubectl is a command about one object in the group's namespace.
func (g *group) kubectl(verb, kind, name string, flags ...string) string {
	words := []string{"kubectl", verb, kind, name}
	if strings.HasPrefix(name, "-") { // Alone, it would be read as a flag.
		words = []string{"kubectl", verb, kind + "/" + name}
	}
	return command(append(append(words, "-n", g.namespace.name), flags...)...)
}

func (g *group) patch(kind, name, patchType, patch string) string {
	return g.kubectl("patch", kind, name, "--type", patchType, "-p", patch)
}

// inJSON is for strings and API types, which always encode.
func inJSON[T any](value T) string {
	data, _ := json.Marshal(value)
	return string(data)
}
