package recipe

import (
	"cmp"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"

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
