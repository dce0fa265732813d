package recipe

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sync"
	"time"

	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// The limits of one recipe.
const (
	maxBytes      = 32 << 10
	maxExpression = 4096
	// maxRequests holds for an observation of one member, and for each action.
	maxRequests = 12
	maxEntries  = 1000
	maxLets     = 200
	// maxDepth holds for a recipe, and for a reply.
	maxDepth = 100
	// maxTypeDepth is for the lists, maps and loops in one expression.
	maxTypeDepth = 32
	// maxFilled is for one path, header, argument or string of a body, with its values.
	maxFilled = 64 << 10
	// maxCost is in CEL's units, for one expression.
	maxCost        = 2_000_000
	defaultTimeout = 3 * time.Second
	maxTimeout     = 25 * time.Second
)

// Recipe is a compiled recipe. Several goroutines may use it at once.
type Recipe struct {
	*document
	Traits driver.Traits
}

// Has reports whether the recipe has an action.
func (r *Recipe) Has(action Action) bool { return len(r.Actions[action]) > 0 }

// Compile reads a recipe in YAML or JSON. Its faults are reported under the given path.
func Compile(text []byte, at *field.Path) (*Recipe, field.ErrorList) {
	if len(text) > maxBytes {
		return nil, field.ErrorList{field.TooLong(at, "", maxBytes)}
	}
	d, errs := decode(text, at)
	if len(errs) == 0 {
		errs = compile(d, at)
	}
	if len(errs) > 0 {
		return nil, errs
	}
	r := &Recipe{document: d}
	r.Traits = driver.Traits{
		NoHandOff:          !r.Has(HandOff),
		NoHandOffInRollout: d.NoHandOffInRollout,
		LeavesOnStop:       d.LeavesOnStop,
	}
	r.Traits.Verbs = slices.DeleteFunc(slices.Clone(optionalVerbs), func(verb driver.Verb) bool {
		return !r.Has(actionOf(verb))
	})
	if d.Cluster == nil || d.Cluster.List == nil || (!r.Has(Leave) && !d.LeavesOnStop) {
		r.Unmanaged = cmp.Or(r.Unmanaged,
			"the recipe cannot remove a member, which takes cluster.list, and actions.leave or leavesOnStop")
	}
	return r, nil
}

// decode is strict, because a misspelt hold that was passed over would let a rollout go on.
func decode(text []byte, at *field.Path) (*document, field.ErrorList) {
	d := &document{}
	data, err := ToJSON(text)
	faults := []error{err}
	if err == nil {
		if faults, err = strictjson.UnmarshalStrict(data, d); err != nil {
			faults = []error{err}
		}
	}
	var errs field.ErrorList
	for _, fault := range faults {
		errs = append(errs, field.Invalid(at, field.OmitValueType{}, fault.Error()))
	}
	return d, errs
}

// builtins compiles each on first use.
var builtins = func() map[string]func() (*Recipe, field.ErrorList) {
	compilers := map[string]func() (*Recipe, field.ErrorList){}
	for _, name := range Builtins() {
		compilers[name] = sync.OnceValues(func() (*Recipe, field.ErrorList) {
			return Compile(profiles.Of(name).Recipe, field.NewPath(name))
		})
	}
	return compilers
}()

// Builtins names the built-in recipes, in order.
func Builtins() []string {
	return slices.DeleteFunc(profiles.Names(), func(name string) bool { return profiles.Of(name).Recipe == nil })
}

// Of is the recipe that a set's spec names or holds, whose path is given.
func Of(spec *v1alpha1.RecipeDriver, at *field.Path) (*Recipe, field.ErrorList) {
	builtin := builtins[spec.Name]
	switch {
	case spec.Inline != nil && spec.Name != "":
		return nil, field.ErrorList{field.Invalid(at.Child("name"), spec.Name, "give one of name and inline")}
	case spec.Inline != nil:
		text, _ := json.Marshal(spec.Inline) // It was decoded from JSON, and anything else fails to compile.
		return Compile(text, at.Child("inline"))
	case spec.Name == "":
		return nil, field.ErrorList{field.Required(at.Child("name"), "name a built-in recipe, or give one under inline")}
	case builtin == nil:
		return nil, field.ErrorList{field.NotSupported(at.Child("name"), spec.Name, Builtins())}
	default:
		return builtin()
	}
}

// ToJSON gives the one document of a recipe's file.
// It refuses what would otherwise be lost without a word: a second document, and a tag.
func ToJSON(text []byte) ([]byte, error) {
	if bytes.Contains(text, []byte("\r---")) {
		return nil, errors.New("its lines end with a carriage return alone; save it with newlines")
	}
	if err := checkNodes(text); err != nil {
		return nil, err
	}
	found := []byte("null")
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for {
		data, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return found, nil
		} else if err == nil {
			data, err = yaml.YAMLToJSONStrict(data)
		}
		switch {
		case err != nil:
			return nil, err
		case string(data) == "null":
		case string(found) != "null":
			return nil, errors.New("a recipe is one document; remove the --- between its parts")
		default:
			found = data
		}
	}
}

var (
	// bareTag is a ! with no name. The parser keeps no trace of one, so it is given a name first.
	bareTag = regexp.MustCompile(`!([\s>,\]}]|$)`)
	// likelyTag finds the cause where a tag has left a text that does not parse.
	likelyTag = regexp.MustCompile(`(?m)^[^#"'\n]*(:|-|\[|,)[ \t]+!`)
)

func tagError(line int) error {
	return fmt.Errorf("line %d: YAML takes a ! at the start of a value for a tag, and drops it; put the value in quotes",
		line)
}

func checkNodes(text []byte) error {
	documents := yamlv3.NewDecoder(bytes.NewReader(bareTag.ReplaceAll(text, []byte("!t$1"))))
	left := maxBytes
	for {
		var document yamlv3.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			if at := likelyTag.FindIndex(text); at != nil {
				return errors.Join(err, tagError(1+bytes.Count(text[:at[1]], []byte("\n"))))
			}
			return err
		}
		if err := checkNode(&document, 0, &left); err != nil {
			return err
		}
	}
}

// checkNode takes a node's size, with its aliases written out, from what is left.
func checkNode(node *yamlv3.Node, depth int, left *int) error {
	*left -= max(len(node.Value), 1)
	switch {
	case node.Style&yamlv3.TaggedStyle != 0:
		return tagError(node.Line)
	case depth > maxDepth:
		return fmt.Errorf("line %d: it is nested more than %d deep", node.Line, maxDepth)
	case *left < 0:
		return fmt.Errorf("it is over %d KiB once its aliases are written out", maxBytes>>10)
	case node.Alias != nil:
		return checkNode(node.Alias, depth+1, left)
	}
	for _, child := range node.Content {
		if err := checkNode(child, depth+1, left); err != nil {
			return err
		}
	}
	return nil
}
