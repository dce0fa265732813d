package system

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"quorate.dev/quorate/pkg/controller/system/settings"
)

// Value is the first of some options that is set, with the known variables put in, or "". A name that
// begins with a dash is a flag.
// Any other is a variable, or else a setting of the container's configuration, which its script may write.
func (e *Evidence) Value(names ...string) string {
	return e.expand(e.written(names...))
}

// written is an option as it stands.
func (e *Evidence) written(names ...string) string {
	for _, name := range names {
		value, found := "", false
		if strings.HasPrefix(name, "-") {
			value, _ = e.afterWord(name)
		} else if value, found = e.LookupEnv(name); !found {
			value, _ = append(e.Settings(), e.scriptedProperties()...).Lookup(name)
		}
		if value != "" {
			return value
		}
	}
	return ""
}

// On reports whether the first of some options that is set says yes. A flag with no value does.
func (e *Evidence) On(names ...string) bool {
	for _, name := range names {
		if value := e.Value(name); value != "" {
			return slices.Contains([]string{"1", "on", "true", "yes"}, strings.ToLower(value))
		}
		if _, given := e.afterWord(name); given && strings.HasPrefix(name, "-") {
			return true
		}
	}
	return false
}

// Off reports whether an option is set, and says no.
func (e *Evidence) Off(names ...string) bool {
	return e.Value(names...) != "" && !e.On(names...)
}

// Port is the port in the first of some options that has one, alone or in an address. It is 0 if none has.
func (e *Evidence) Port(names ...string) int32 {
	for _, name := range names {
		if port := PortOf(e.Value(name)); port != 0 {
			return port
		}
	}
	return 0
}

// PortOf reads a port, or takes it from the end of an address. It is 0 for anything else.
func PortOf(address string) int32 {
	address = strings.TrimSuffix(address, "/")
	port, err := strconv.ParseUint(address[strings.LastIndex(address, ":")+1:], 10, 16)
	if err != nil {
		return 0
	}
	return int32(port)
}

// NamedPort is the port that the container declares under one of the names, or 0.
func (e *Evidence) NamedPort(names ...string) int32 {
	for _, port := range e.Container.Ports {
		if slices.Contains(names, port.Name) {
			return port.ContainerPort
		}
	}
	return 0
}

// Settings are those of all the container's configuration files, and of the variables that hold a whole configuration.
// There are none if the configuration is unseen.
func (e *Evidence) Settings() (all settings.Settings) {
	for _, file := range e.Files() {
		all = append(all, file.settings...)
	}
	for _, v := range e.Container.Env {
		if strings.HasSuffix(v.Name, "_CONFIG") || strings.HasSuffix(v.Name, "_CONFIGURATION") {
			all = append(all, settings.OfText(v.Value)...)
		}
	}
	return all
}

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
func (e *Evidence) scriptedProperties() (found settings.Settings) {
	_, fromFirstDocument, _ := strings.Cut(e.script(), "<<")
	for _, parts := range propertyLine.FindAllStringSubmatch(fromFirstDocument, -1) {
		value := strings.ReplaceAll(parts[2], "\\\n", " ")
		found = append(found, settings.Setting{Name: parts[1], Value: strings.TrimSpace(value)})
	}
	return found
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
