package system

import (
	"regexp"
	"slices"
	"strings"

	"quorate.dev/quorate/pkg/controller/system/settings"
)

var (
	shellWord    = regexp.MustCompile(`(?:\$\([^)]*\)|\$\{[^}]*\}|[^\s"';()\\])+`)
	shellComment = regexp.MustCompile(`(?m)^\s*#.*`)
)

// script has the command line, the mounted scripts that it names, and the variables that hold further flags.
// It has no comments.
func (e *Evidence) script() string {
	texts := slices.Concat(e.Container.Command, e.Container.Args)
	for _, v := range e.Container.Env {
		if strings.HasSuffix(v.Name, "_FLAGS") || strings.HasSuffix(v.Name, "_ARGS") {
			texts = append(texts, v.Value)
		}
	}
	for _, file := range e.Files() {
		if strings.HasSuffix(file.Name, ".sh") && e.Runs(strings.ToLower(file.Name)) {
			texts = append(texts, string(file.content))
		}
	}
	return shellComment.ReplaceAllString(strings.Join(texts, "\n"), "")
}

// scriptedLine is a setting and its one value, alone on a line as in a here-document, or echoed into a file.
var scriptedLine = regexp.MustCompile(`(?m)^[ \t]*(?:([\w-]+) +(\S+)[ \t]*$|echo +["']?([\w-]+) +([^\s"'>]+)["']? *>)`)

// Scripted is the last value that the container's script writes into a configuration for a setting, or "".
func (e *Evidence) Scripted(setting string) string {
	for _, parts := range slices.Backward(scriptedLine.FindAllStringSubmatch(e.script(), -1)) {
		if parts[1]+parts[3] == setting {
			return e.expand(parts[2] + parts[4])
		}
	}
	return ""
}

// propertyLine has its name in lower case, unlike most variables of a shell. A backslash continues it on the next line.
var propertyLine = regexp.MustCompile(`(?m)^[ \t]*([a-z][a-z0-9_.-]*)=((?:.*\\\n)*.*)$`)

// scriptedProperties are those that the container's script writes into a file with a here-document.
func (e *Evidence) scriptedProperties() settings.Settings {
	if e.properties != nil {
		return e.properties
	}
	e.properties = settings.Settings{}
	_, fromFirstDocument, _ := strings.Cut(e.script(), "<<")
	for _, parts := range propertyLine.FindAllStringSubmatch(fromFirstDocument, -1) {
		value := strings.ReplaceAll(parts[2], "\\\n", " ")
		e.properties = append(e.properties, settings.Setting{Name: parts[1], Value: strings.TrimSpace(value)})
	}
	return e.properties
}

// commandWords are those of the script.
func (e *Evidence) commandWords() []string {
	if e.words != nil {
		return e.words
	}
	// A script may write a line of a configuration with printf, whose value then follows the format.
	script := strings.NewReplacer(`\n`, " ", "%s", " ").Replace(e.script())
	e.words = append([]string{}, shellWord.FindAllString(script, -1)...)
	return e.words
}

// afterWord finds a word of the command, such as a flag, and its value if it has one.
func (e *Evidence) afterWord(name string) (value string, found bool) {
	words := e.commandWords()
	for i, word := range words {
		before, value, _ := strings.Cut(word, "=")
		if before != name {
			continue
		}
		if value == "" && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
			value = words[i+1]
		}
		return value, true
	}
	return "", false
}
