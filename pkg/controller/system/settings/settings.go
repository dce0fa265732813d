// Package settings reads servers' configuration files, as far as it takes to look a setting up by its name.
//
// It takes YAML, and the formats that are made of lines and braces: JSON, HCL, NATS' own, Redis' and properties.
// It is lenient, since charts leave placeholders in these files that no strict parser would take.
package settings

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Setting is one value. Its name has those of the enclosing blocks before it, joined
// by dots, such as listener.tcp.address. A block is a setting with no value.
type Setting struct{ Name, Value string }

// Settings are in the order in which they are written.
type Settings []Setting

// Lookup finds the last setting of a name, in any case.
func (s Settings) Lookup(name string) (value string, found bool) {
	for _, setting := range slices.Backward(s) {
		if strings.EqualFold(setting.Name, name) {
			return setting.Value, true
		}
	}
	return "", false
}

// Has reports whether there is a setting of a name, or any below that name.
func (s Settings) Has(name string) bool {
	return slices.ContainsFunc(s, func(setting Setting) bool { return strings.HasPrefix(setting.Name+".", name+".") })
}

// Nothing that is looked up lies deeper or has a longer name. The limits keep the cost in proportion to a file's size.
const (
	maxDepth = 8
	maxName  = 256
)

var extensions = []string{".cfg", ".cnf", ".conf", ".config", ".hcl", ".json", ".properties", ".yaml", ".yml"}

// OfFile reads a file. One whose name is not that of a configuration has no settings.
func OfFile(name, text string) Settings {
	extension := path.Ext(name)
	switch {
	case extension == ".yaml" || extension == ".yml":
		return ofYAML(text)
	case slices.Contains(extensions, extension):
		return OfText(text)
	}
	return nil
}

// yamlSection is a key whose value is on the lines below. MongoDB has those in a file that ends in .conf.
var yamlSection = regexp.MustCompile(`(?m)^[\w.]+:\s*\n\s+[\w-]`)

// OfText reads a configuration in any of the formats.
func OfText(text string) Settings {
	if yamlSection.MatchString(text) {
		return ofYAML(text)
	}
	return ofLines(text)
}

func ofYAML(text string) (found Settings) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
		return ofLines(text)
	}
	var add func(names []string, node *yaml.Node)
	add = func(names []string, node *yaml.Node) {
		name := strings.Join(names, ".")
		if len(names) > maxDepth || len(name) > maxName {
			return
		}
		if name != "" {
			found = append(found, Setting{name, valueOf(node)})
		}
		for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			add(append(slices.Clip(names), node.Content[i].Value), node.Content[i+1])
		}
	}
	add(nil, document.Content[0])
	return found
}

// valueOf joins a list's items with commas.
func valueOf(node *yaml.Node) string {
	if node.Kind != yaml.SequenceNode {
		return node.Value
	}
	var items []string
	for _, item := range node.Content {
		items = append(items, item.Value)
	}
	return strings.Join(items, ",")
}

// token is a quoted text, a comment, a mark that ends a statement, or a word. A list's brackets are passed over.
var token = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|#.*|//.*|[{},;\n]|(?:\$\{[^}\n]*\}|[^\s{}\[\],;"'])+`)

func ofLines(text string) (found Settings) {
	var blocks, statement []string
	add := func(name, value string) {
		if len(blocks) > maxDepth || name == "" {
			return
		}
		// JSON's outermost block has no name.
		name = strings.TrimLeft(strings.Join(append(slices.Clip(blocks), name), "."), ".")
		if len(name) <= maxName {
			found = append(found, Setting{name, value})
		}
	}
	for _, next := range append(token.FindAllString(strings.TrimPrefix(text, "\ufeff"), -1), "\n") {
		if next[0] == '#' || strings.HasPrefix(next, "//") {
			continue
		}
		// Outside any block, as in a file of properties, these part the items of a list.
		if len(blocks) == 0 && (next == "," || next == ";") {
			continue
		}
		const endsStatement = "{},;\n"
		if !strings.Contains(endsStatement, next) {
			statement = append(statement, next)
			continue
		}
		name, values := split(statement)
		statement = nil
		if next == "{" {
			name = strings.Join(append([]string{name}, values...), ".")
			add(name, "")
			blocks = append(blocks, name[:min(len(name), maxName)])
			continue
		}
		add(name, strings.Join(values, " "))
		if next == "}" && len(blocks) > 0 {
			blocks = blocks[:len(blocks)-1]
		}
	}
	return found
}

// split parts a statement's name from what follows it, with or without a colon or an equals sign between them.
func split(statement []string) (name string, values []string) {
	if len(statement) == 0 {
		return "", nil
	}
	name, rest := statement[0], statement[1:]
	if i := strings.IndexAny(name, ":="); i >= 0 && unquoted(name) == name {
		name, rest = name[:i], append([]string{name[i:]}, rest...)
	}
	for i, word := range rest {
		if i == 0 {
			word = strings.TrimLeft(word, ":=")
		}
		if word != "" {
			values = append(values, unquoted(word))
		}
	}
	return unquoted(name), values
}

func unquoted(word string) string { return strings.Trim(word, `"'`) }
