package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/kustomize/kyaml/yaml"
	sigsyaml "sigs.k8s.io/yaml"
)

// faults are the places at which a document does not mean what it seems to say. The key
// is the path of the object: "" for the document's own, and "items[1]." for one in a List.
type faults map[string][]error

var itemPath = regexp.MustCompile(`^(items\[\d+\]\.)*`)

// ambiguousError is a key that is repeated with another value.
type ambiguousError struct{ error }

// IsAmbiguous reports whether an error of [Decode] is about a field that has two values. The result has the later.
func IsAmbiguous(err error) bool {
	_, is := errors.AsType[ambiguousError](err)
	return is
}

var (
	errTag         = errors.New("YAML takes a ! at the start of a value for a tag, and drops it; put the value in quotes")
	errNoSeparator = errors.New(`"kind" is repeated, so a second object hides the first; put a line with --- between them`)
)

func parseJSON(text []byte) (value any, found faults, err error) {
	repeats, err := kjson.UnmarshalStrict(text, &value, kjson.DisallowDuplicateFields)
	if err != nil {
		return nil, nil, err
	}
	if deeperThan(maxDepth, value) {
		return nil, nil, errTooDeep
	}
	found = faults{}
	for _, repeat := range repeats {
		if named, ok := errors.AsType[kjson.FieldError](repeat); ok {
			item := itemPath.FindString(named.FieldPath())
			found[item] = append(found[item], ambiguousError{fmt.Errorf("%w; keep one", repeat)})
			if named.FieldPath() == item+"kind" {
				found[item] = append(found[item], errNoSeparator)
			}
		}
	}
	return value, found, nil
}

// parseYAML reads a document as kubectl does. That hides tags and repeated keys, so
// it first looks at the document's nodes. Errors count the lines before the document too.
func parseYAML(text []byte, linesBefore int) (value any, found faults, err error) {
	if len(text) > maxYAMLBytes || entriesIn(text, false) > maxYAMLEntries {
		return nil, nil, errYAMLTooLarge
	}
	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(loneTag.ReplaceAll(text, []byte("!tag$1"))))
	switch err := decoder.Decode(&document); {
	case errors.Is(err, io.EOF):
		return nil, nil, nil
	case err != nil && strings.Contains(err.Error(), "exceeded max depth"):
		return nil, nil, errTooDeep
	case err != nil:
		return nil, nil, syntaxError(text, linesBefore, err)
	}
	// kubectl drops whatever follows the first value.
	if err := decoder.Decode(&yaml.Node{}); !errors.Is(err, io.EOF) {
		return nil, nil, withCause(text, linesBefore, fmt.Errorf("more follows the value that ends near line %d; "+
			"indent it, or put a line with --- before it", linesBefore+lastLine(&document)))
	}
	in := &inspection{linesBefore: linesBefore, found: faults{}}
	if len(document.Content) > 0 {
		if err := in.measure(document.Content[0], 0); err != nil {
			return nil, nil, err
		}
		in.checkTree(document.Content[0], "", true)
	}
	if err := utilyaml.Unmarshal(text, &value); err != nil {
		return nil, nil, withCause(text, linesBefore, err)
	}
	return value, in.found, nil
}

func lastLine(node *yaml.Node) int {
	for len(node.Content) > 0 {
		node = node.Content[len(node.Content)-1]
	}
	return node.Line
}

// ParseFields reads YAML that stands in a string, such as an annotation.
func ParseFields(text string) (map[string]any, error) {
	value, found, err := parseYAML([]byte(text), 0)
	if err != nil {
		return nil, err
	}
	fields, isMapping := value.(map[string]any)
	if value != nil && !isMapping {
		return nil, errors.New("it must be a mapping")
	}
	return fields, errors.Join(found[""]...)
}

// inspection is one walk over a YAML document.
type inspection struct {
	linesBefore int
	found       faults
	// nodes and bytes are the size so far, with aliases written out.
	nodes, bytes int
}

// loneTag is a tag with no name. The parser keeps no trace of one, so it is given a name first.
var loneTag = regexp.MustCompile(`!(\s)`)

func (in *inspection) measure(node *yaml.Node, depth int) error {
	node = resolved(node)
	in.nodes++
	in.bytes += len(node.Value)
	switch {
	case depth > maxDepth:
		return errTooDeep
	case in.nodes > 3*maxYAMLEntries || in.bytes > maxYAMLBytes: // A line may open a mapping, and has a key and a value.
		return errYAMLTooLarge
	}
	for _, child := range node.Content {
		if err := in.measure(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// checkTree lays each fault of a List at the item that has it. Only a whole object can be a List.
func (in *inspection) checkTree(node *yaml.Node, path string, isObject bool) {
	node = resolved(node)
	in.checkNode(node, path, isObject)
	for i, child := range node.Content {
		isItems := isObject && node.Kind == yaml.MappingNode && i%2 == 1 && node.Content[i-1].Value == "items"
		if !isItems {
			in.checkTree(child, path, false)
			continue
		}
		for j, item := range resolved(child).Content {
			in.checkTree(item, fmt.Sprintf("%sitems[%d].", path, j), true)
		}
	}
}

// standardTags only name a type, and leave the text as it is.
var standardTags = []string{
	"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!binary", "!!merge", "!!timestamp",
}

func (in *inspection) checkNode(node *yaml.Node, path string, isObject bool) {
	if node.Style&yaml.TaggedStyle != 0 && !slices.Contains(standardTags, node.Tag) {
		in.report(path, node, errTag)
	}
	if node.Kind != yaml.MappingNode {
		return
	}
	earlier := map[string][]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		first, repeated := earlier[key.Value]
		if !repeated {
			earlier[key.Value] = pair
			continue
		}
		err := fmt.Errorf("mapping key %q already defined at line %d; keep one", key.Value, in.linesBefore+first[0].Line)
		switch {
		case isObject && key.Value == "kind":
			err = errNoSeparator
		case key.Value != "<<" && !sameValue(first[1], pair[1]):
			err = ambiguousError{err}
		}
		in.report(path, key, err)
	}
}

func sameValue(a, b *yaml.Node) bool {
	a = resolved(a)
	b = resolved(b)
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameValue)
}

func (in *inspection) report(path string, node *yaml.Node, err error) {
	if len(in.found[path]) < maxFaults {
		in.found[path] = append(in.found[path], fmt.Errorf("line %d: %w", in.linesBefore+node.Line, err))
	}
}

// syntaxCauses are what the parser reports only as a character or a value that is out of place.
var syntaxCauses = []struct {
	sign  *regexp.Regexp
	cause string
}{
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence; remove it"},
	{regexp.MustCompile(`(?m)^[ \w./-]*(: +)?\{\{`), "is a template's; render it first, as with helm template"},
	{regexp.MustCompile(`(?m)^(<{7}|>{7}) `), "marks a merge conflict; resolve it"},
	{regexp.MustCompile(`(?m)^ *\t`), "is indented with a tab; use spaces"},
	{regexp.MustCompile(`(?m)(^ *|:)\x{a0}`), "has a no-break space; use a plain one"},
	{regexp.MustCompile(`(?m)^[ \w-]*[:-] +!`), "has a value that starts with !; put it in quotes"},
}

// syntaxError is kubectl's message for a document that does not parse, with the file's line numbers and a likely cause.
func syntaxError(text []byte, linesBefore int, err error) error {
	placed := append(bytes.Repeat([]byte("\n"), linesBefore), text...)
	_, kubectls := sigsyaml.YAMLToJSON(placed)
	return withCause(text, linesBefore, cmp.Or(kubectls, err))
}

// foreignLine is not indented, and is no key, item or comment.
var foreignLine = regexp.MustCompile(`(?m)^([A-Za-z$>][^:\n]* [^:\n]*|Error|ERROR)(:.*)?$`)

func withCause(text []byte, linesBefore int, err error) error {
	lineAt := func(offset int) int { return linesBefore + 1 + bytes.Count(text[:offset], []byte("\n")) }
	for _, c := range syntaxCauses {
		if at := c.sign.FindIndex(text); at != nil {
			return fmt.Errorf("%w\nline %d %s", err, lineAt(at[0]), c.cause)
		}
	}
	if at := foreignLine.FindIndex(text); at != nil {
		return fmt.Errorf("%w\nline %d is no YAML; remove it: %.200q", err, lineAt(at[0]), bytes.TrimSpace(text[at[0]:at[1]]))
	}
	return err
}
