package recipe

import (
	"encoding/json"
	"errors"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// template is text in which each ${expression} stands for its value.
type template struct {
	source string
	fault  error
	// literals has one more entry than values, which go between them.
	literals []string
	values   []*expression
}

// UnmarshalJSON leaves faults to the compiler, which knows the field.
func (t *template) UnmarshalJSON(data []byte) error {
	t.source, t.fault = scalar(data)
	for rest := t.source; t.fault == nil; {
		literal, after, found := strings.Cut(rest, "${")
		t.literals = append(t.literals, literal)
		if !found {
			break
		}
		source, after, closed := strings.Cut(after, "}")
		if !closed {
			t.fault = errors.New("a ${ has no }")
			break
		}
		t.values = append(t.values, &expression{source: source})
		rest = after
	}
	return nil
}

// escaper makes a value safe to follow the text so far.
type escaper func(before, value string) (string, error)

func asText(_, value string) (string, error) { return value, nil }

func inPath(before, value string) (string, error) {
	switch {
	case strings.Contains(before, "?"):
		return url.QueryEscape(value), nil
	case strings.Trim(value, ".") == "":
		return "", errors.New("its value, which is empty or only dots, would lead to another resource")
	}
	return url.PathEscape(value), nil
}

func inHeader(_, value string) (string, error) {
	if strings.ContainsAny(value, "\r\n\x00") {
		return "", errors.New("a header cannot have a line break")
	}
	return value, nil
}

// body is JSON in which every string is a template.
type body struct {
	text    *template
	fields  map[string]*body
	items   []*body
	literal json.RawMessage
}

// UnmarshalJSON is not called for null, which stays a nil body.
func (b *body) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		return json.Unmarshal(data, &b.text)
	case '{':
		return json.Unmarshal(data, &b.fields)
	case '[':
		return json.Unmarshal(data, &b.items)
	}
	return json.Unmarshal(data, &b.literal)
}

// filled is the body as a tree of values, so that the JSON encoder does the escaping.
func (b *body) filled(s *scope) any {
	switch {
	case b == nil:
		return nil
	case b.text != nil:
		return s.typed(b.text)
	case b.fields != nil:
		fields := map[string]any{}
		for key, value := range b.fields {
			fields[key] = value.filled(s)
		}
		return fields
	case b.items != nil:
		items := make([]any, len(b.items))
		for i, item := range b.items {
			items[i] = item.filled(s)
		}
		return items
	}
	return b.literal
}

// typed keeps the type of a value that stands alone. That is how to write a null which survives kubectl apply.
func (s *scope) typed(t *template) any {
	if len(t.values) == 1 && t.literals[0]+t.literals[1] == "" {
		switch value := s.eval(t.values[0]).(type) {
		case types.Null:
			return nil
		case types.Bool, types.Int:
			return value.Value()
		}
	}
	return s.fill(t, asText)
}

// A program may run one of its arguments as a script, as sh -c, psql -c and mongosh --eval do, and no way
// of quoting suits them all. So only a value that is a whole argument may be any text.
var (
	plainWord    = regexp.MustCompile(`^[\pL\pN_.,:@/=+-]*$`)
	scriptOption = regexp.MustCompile(`^(-[A-Za-z]{0,4}[ce]|--?(eval|exec|execute|command|query))=?$`)
	optionName   = regexp.MustCompile(`^(--?[\w-]+=)?$`)
	shells       = []string{"sh", "ash", "bash", "dash", "ksh", "zsh"}
)

// inArgument is the escaper for one argument of a command.
func inArgument(command []*template, index int) escaper {
	own := command[index]
	whole := len(own.values) == 1 && optionName.MatchString(own.literals[0]) && own.literals[1] == ""
	script := scriptOption.MatchString(own.literals[0]) || (index > 0 && scriptOption.MatchString(command[index-1].source))
	return func(before, value string) (string, error) {
		startsWord := before == "" || strings.ContainsAny(before[len(before)-1:], " \t\n'\"")
		switch {
		case startsWord && strings.HasPrefix(value, "-"):
			return "", errors.New("a command would take its value for an option")
		case whole && !script:
			return value, nil
		case !plainWord.MatchString(value):
			return "", errors.New("its value is more than a plain word, and could be run; " +
				`give it an argument of its own, which sh -c reads as "$1"`)
		case strings.Contains(value, "..") || (strings.HasSuffix(before, "/") && strings.Trim(value, "./") == ""):
			return "", errors.New("its value would lead to another file")
		}
		return value, nil
	}
}

// command refuses a value that would name the program to run.
func (c *compiler) command(at *field.Path, command []*template) {
	for i, argument := range command {
		c.template(at.Index(i), argument)
	}
	if len(command) == 0 || slices.Contains(command, nil) {
		return
	}
	for _, i := range slices.Compact([]int{0, shellScript(command)}) {
		if strings.HasPrefix(strings.TrimSpace(command[i].source), "${") {
			c.invalid(at.Index(i), command[i].source,
				"a value cannot choose what is run; name the program, and give it the value as an argument")
		}
	}
}

// shellScript is the index of the script that a command gives to a shell, or 0.
func shellScript(command []*template) int {
	var inShell, takesScript bool
	for i, argument := range command {
		isOption := strings.HasPrefix(argument.source, "-")
		switch {
		case takesScript && !isOption:
			return i
		case inShell && isOption && !strings.HasPrefix(argument.source, "--") && strings.Contains(argument.source, "c"):
			takesScript = true
		case slices.Contains(shells, path.Base(argument.source)):
			inShell = true
		}
	}
	return 0
}
