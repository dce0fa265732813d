// Package shell writes commands for a user to paste into a POSIX shell. Every
// word stays text there, whatever a name or a member's reply has put in it.
package shell

import (
	"regexp"
	"slices"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Advice is something for the user to do, with the command that does it if there is one.
type Advice struct {
	Text    string `json:"text"`
	Command string `json:"command,omitempty"`
}

// Quote keeps a word as text.
func Quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Command joins words, each of which stays one.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

// Namespace writes kubectl commands about the objects of one namespace.
type Namespace string

// Kubectl is a command about one object.
func (n Namespace) Kubectl(verb, kind, name string, flags ...string) string {
	words := []string{"kubectl", verb, kind, name}
	if strings.HasPrefix(name, "-") { // Alone, it would be read as a flag.
		words = []string{"kubectl", verb, kind + "/" + name}
	}
	return Command(slices.Concat(words, []string{"-n", string(n)}, flags)...)
}

// Patch is the command that patches one object.
func (n Namespace) Patch(kind, name, patchType, patch string) string {
	return n.Kubectl("patch", kind, name, "--type", patchType, "-p", patch)
}

// Quorate is a command of the plugin's.
func (n Namespace) Quorate(words ...string) string {
	return Command(slices.Concat([]string{"kubectl", "quorate"}, words, []string{"-n", string(n)})...)
}
