package recipe

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (c *compiler) template(at *field.Path, t *template) {
	if !c.require(t != nil, at, "give it a text") {
		return
	}
	if t.fault != nil {
		c.invalid(at, t.source, t.fault.Error())
		return
	}
	for _, value := range t.values {
		c.optional(at, value, cel.DynType)
	}
}

func (c *compiler) required(at *field.Path, e *expression, want *cel.Type) {
	c.require(e != nil, at, "give it an expression")
	c.optional(at, e, want)
}

// optional compiles an expression, if there is one.
func (c *compiler) optional(at *field.Path, e *expression, want *cel.Type) {
	if e == nil {
		return
	}
	if e.fault != nil {
		c.invalid(at, e.source, e.fault.Error())
		return
	}
	checked, issues := c.env.Parse(e.source)
	if issues.Err() == nil {
		if typeDepth(ast.NavigateAST(checked.NativeRep())) > maxTypeDepth {
			c.invalid(at, e.source,
				fmt.Sprintf("it has lists, maps and loops more than %d deep; move a part of it to let", maxTypeDepth))
			return
		}
		untypeKeys(checked.NativeRep())
		checked, issues = c.env.Check(checked)
	}
	if issues.Err() != nil {
		first := issues.Errors()[0] // The rest tend to follow from it.
		cause := strings.TrimSuffix(first.Message, " (in container '')")
		c.invalid(at, e.source,
			fmt.Sprintf("at line %d, column %d: %s", max(first.Location.Line(), 1), max(first.Location.Column(), 0)+1, cause))
		return
	}
	if got := checked.OutputType(); want != cel.DynType && !got.IsExactType(want) && !got.IsExactType(cel.DynType) {
		c.invalid(at, e.source, fmt.Sprintf("it gives %s, and has to give %s", got, want))
	}
	var err error
	if e.program, err = c.env.Program(checked, cel.CostLimit(maxCost), cel.InterruptCheckFrequency(10)); err != nil {
		c.invalid(at, e.source, err.Error())
	}
	e.field = strings.TrimPrefix(at.String(), c.root.String()+".")
	c.scope(at, e, checked)
}

// scope refuses a variable that has no value in the part at hand, also where a let names it.
func (c *compiler) scope(at *field.Path, e *expression, checked *cel.Ast) {
	for _, reference := range checked.NativeRep().ReferenceMap() {
		name, part, _ := strings.Cut(reference.Name, ".")
		if name != "" {
			e.uses = append(e.uses, name)
		}
		if r := c.Requests[name]; r != nil && part == partHeaders {
			r.keepsHeaders = true
		}
	}
	if c.defining != "" {
		c.uses[c.defining] = append(c.uses[c.defining], e.uses...)
		return
	}
	for _, name := range sortedKeys(c.reach(e.uses)) {
		if variables[name] != nil && !slices.Contains(c.stage, name) {
			c.invalid(at, e.source,
				fmt.Sprintf("%s has no value here; this part of a recipe has %s", name, strings.Join(c.stage, ", ")))
		}
	}
}

// The variables that a recipe does not define itself.
const (
	varSelf          = "self"
	varAuthenticated = "authenticated"
	varMembers       = "members"
	varEntry         = "entry"
	varMember        = "member"
	varSuccessor     = "successor"
)

var memberType = cel.ObjectType("quorate.Member")

var variables = map[string]*cel.Type{
	varSelf: memberType, varAuthenticated: cel.BoolType, varMembers: cel.ListType(memberType),
	varEntry: cel.DynType, varMember: memberType, varSuccessor: memberType,
}

// The parts of a reply.
const (
	partStatus  = "status"
	partBody    = "body"
	partText    = "text"
	partHeaders = "headers"
	partMetrics = "metrics"
)

// replyFields are the variables that each request defines, as in health.status.
var replyFields = map[string]*cel.Type{
	partStatus:  cel.IntType,
	partBody:    cel.DynType,
	partText:    cel.StringType,
	partHeaders: cel.MapType(cel.StringType, cel.StringType),
	partMetrics: cel.MapType(cel.StringType, cel.ListType(cel.DynType)),
}

var memberFields = map[string]*cel.Type{
	"name": cel.StringType, "host": cel.StringType, "ip": cel.StringType, "ordinal": cel.IntType,
	"joining": cel.BoolType, "leaving": cel.BoolType, "healthy": cel.BoolType, "leader": cel.BoolType,
	"facts": cel.MapType(cel.StringType, cel.DynType),
}

// memberProvider has a misspelt field of a member found when the recipe is compiled.
type memberProvider struct{ types.Provider }

func (p memberProvider) FindStructType(name string) (*types.Type, bool) {
	if name == memberType.TypeName() {
		return types.NewTypeTypeWithParam(memberType), true
	}
	return p.Provider.FindStructType(name)
}

func (p memberProvider) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	kind := memberFields[field]
	if name == memberType.TypeName() {
		return &types.FieldType{Type: kind}, kind != nil
	}
	return p.Provider.FindStructFieldType(name, field)
}

// baseEnvironment is made on first use, so that a controller with no recipe pays nothing for it.
var baseEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	env, err := cel.NewEnv(cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true),
		cel.ParserExpressionSizeLimit(maxExpression), ext.Strings(), ext.Lists(), ext.Math())
	if err != nil {
		return nil, err
	}
	options := append(bounds(), cel.CustomTypeProvider(memberProvider{env.CELTypeProvider()}))
	for name, kind := range variables {
		options = append(options, cel.Variable(name, kind))
	}
	return env.Extend(options...)
})

func (d *document) environment() (*cel.Env, error) {
	base, err := baseEnvironment()
	if err != nil {
		return nil, err
	}
	var options []cel.EnvOption
	for name := range d.Let {
		options = append(options, cel.Variable(name, cel.DynType))
	}
	for name, r := range d.Requests {
		if r != nil && r.Each != nil {
			options = append(options, cel.Variable(name, cel.ListType(cel.DynType)))
			continue
		}
		for field, kind := range replyFields {
			options = append(options, cel.Variable(name+"."+field, kind))
		}
	}
	return base.Extend(options...)
}

// CEL's checker cannot be interrupted, and takes minutes over an expression whose type is large.
// What follows keeps types small before it starts.

// wrappers are the functions whose result has their argument's type inside its own.
var wrappers = []string{"of", "ofNonZeroValue", overloads.TypeConvertType}

// typeDepth is at least the depth of any type in an expression, counted from those of its variables.
func typeDepth(e ast.NavigableExpr) int {
	depths := []int{0}
	for _, child := range e.Children() {
		depths = append(depths, typeDepth(child))
	}
	slices.Sort(depths)
	deepest := depths[len(depths)-1]
	kind := e.Kind()
	switch {
	case kind == ast.ComprehensionKind:
		// One part of a loop may wrap a variable that has the type of another.
		return deepest + depths[len(depths)-2]
	case kind == ast.ListKind, kind == ast.MapKind,
		kind == ast.CallKind && slices.Contains(wrappers, e.AsCall().FunctionName()):
		return deepest + 1
	}
	return deepest
}

// untypeKeys wraps each computed key of a map in dyn. Otherwise {a: a} has a type twice the size
// of a's, and the checker takes hours over an expression that does that again and again.
func untypeKeys(parsed *ast.AST) {
	factory := ast.NewExprFactory()
	id := ast.MaxID(parsed)
	ast.PostOrderVisit(parsed.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() != ast.MapKind {
			return
		}
		var entries []ast.EntryExpr
		for _, each := range e.AsMap().Entries() {
			entry := each.AsMapEntry()
			key := entry.Key()
			if key.Kind() != ast.LiteralKind {
				id++
				key = factory.NewCall(id, overloads.TypeConvertDyn, key)
			}
			entries = append(entries, factory.NewMapEntry(each.ID(), key, entry.Value(), entry.IsOptional()))
		}
		e.SetKindCase(factory.NewMap(e.ID(), entries))
	}))
}
