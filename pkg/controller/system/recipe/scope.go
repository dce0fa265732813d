package recipe

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
	"k8s.io/utils/ptr"
)

// scope gives the variables of one expression their values.
type scope struct {
	*conversation
	values map[string]ref.Val
	lets   map[string]ref.Val
}

func (c *conversation) scope() *scope {
	values := map[string]ref.Val{
		varSelf:          valueOf(fieldsOf(c.member, Report{})),
		varAuthenticated: types.Bool(c.Authenticated),
	}
	return &scope{conversation: c, values: values, lets: map[string]ref.Val{}}
}

func (s *scope) with(name string, value ref.Val) *scope {
	inner := &scope{conversation: s.conversation, values: maps.Clone(s.values), lets: map[string]ref.Val{}}
	inner.values[name] = value
	return inner
}

func valueOf[T any](native T) ref.Val { return types.DefaultTypeAdapter.NativeToValue(native) }

// Parent implements [interpreter.Activation].
func (*scope) Parent() interpreter.Activation { return nil }

// ResolveName implements [interpreter.Activation].
func (s *scope) ResolveName(name string) (any, bool) {
	if value, given := s.values[name]; given {
		return value, true
	}
	if let := s.Recipe.Let[name]; let != nil {
		return s.let(name, let), true
	}
	name, part, _ := strings.Cut(name, ".")
	r := s.Recipe.Requests[name]
	switch {
	case r == nil:
		return nil, false
	case r.Each != nil:
		return s.repliesToEach(name, r), true
	default:
		return s.partOf(s.reply(name, r), part), true
	}
}

func (s *scope) let(name string, e *expression) ref.Val {
	known := s.lets
	if e.fixed {
		known = s.fixed
	}
	if value := known[name]; value != nil {
		return value
	}
	value := s.evalToKeep(e)
	if !types.IsError(value) { // An optional request forgets its failure, and the next has to meet it again.
		known[name] = value
	}
	return value
}

func (s *scope) reply(name string, r *request) *exchange {
	if s.replies[name] == nil {
		built := s.build(name, http.MethodGet, r)
		built.Optional = r.Optional
		built.KeepHeaders = r.keepsHeaders
		s.replies[name] = s.send(s.member, built, r.Statuses)
	}
	return s.replies[name]
}

func (s *scope) build(name, method string, r *request) Request {
	built := Request{Name: name, Port: r.Port, Container: r.Container}
	built.Timeout = cmp.Or(time.Duration(r.TimeoutSeconds)*time.Second, defaultTimeout)
	for i, argument := range r.Exec {
		built.Command = append(built.Command, s.fill(argument, inArgument(r.Exec, i)))
		built.written = strings.TrimSpace(built.written + " " + argument.source)
	}
	if r.Path != nil {
		built.Method = method
		built.Path = s.fill(r.Path, inPath)
		built.Headers = map[string]string{}
		built.written = method + " " + r.Path.source
	}
	for name, value := range r.Headers {
		built.Headers[name] = s.fill(value, inHeader)
	}
	return built
}

func (s *scope) eval(e *expression) ref.Val {
	value, _ := s.evalWithCost(e)
	return value
}

// evalWithCost does nothing after a failure, since an error does not stop a loop that it is in.
func (s *scope) evalWithCost(e *expression) (ref.Val, uint64) {
	if s.failure == nil && s.ctx.Err() != nil {
		s.fail(e, s.ctx.Err())
	}
	if s.failure != nil {
		return types.WrapErr(s.failure), 0
	}
	value, details, err := e.program.ContextEval(s.ctx, s)
	if err != nil {
		s.fail(e, withoutValues(err, e))
		return types.WrapErr(err), 0
	}
	return value, ptr.Deref(details.ActualCost(), 0)
}

// bytesPerCost is about what an expression that builds a list keeps for each unit of its cost.
const bytesPerCost = 8

// evalToKeep is for a value that outlasts its expression.
func (s *scope) evalToKeep(e *expression) ref.Val {
	value, cost := s.evalWithCost(e)
	if _, hasSize := value.(traits.Sizer); !hasSize {
		return value
	}
	if err := s.reserve(int(cost) * bytesPerCost); err != nil {
		s.fail(e, err)
		return types.WrapErr(err)
	}
	return value
}

// as evaluates an expression that has to give one type. One that is left out gives the zero value.
func as[T interface {
	types.Bool | types.String | types.Int
	ref.Val
}](s *scope, e *expression) (result T) {
	if e == nil || s.failure != nil {
		return result
	}
	value := s.eval(e)
	result, fits := value.(T)
	if !fits {
		s.fail(e, fmt.Errorf("it gave %s, and has to give %s", value.Type().TypeName(), result.Type().TypeName()))
	}
	return result
}

func (s *scope) isTrue(e *expression) bool { return bool(as[types.Bool](s, e)) }

// reason is that of the first rule that applies, or "".
func (s *scope) reason(rules []rule) string {
	for _, r := range rules {
		if s.isTrue(r.If) {
			return cmp.Or(strings.TrimSpace(s.message(r.Why)), r.If.field+" is true")
		}
	}
	return ""
}

// message fills a template that people will read.
func (s *scope) message(t *template) string {
	text := t.literals[0]
	for i, e := range t.values {
		value := s.eval(e)
		shown := s.plain(e, value)
		if _, isText := value.(types.String); isText && namesCredential.MatchString(e.source) {
			shown = "[redacted]"
		} else if s.Screen != nil {
			shown = s.Screen(shown)
		}
		text += shown + t.literals[i+1]
	}
	return text
}

func (s *scope) fill(t *template, escape escaper) string {
	text := t.literals[0]
	for i, e := range t.values {
		escaped, err := escape(text, s.plain(e, s.eval(e)))
		if err != nil {
			s.fail(e, err)
		}
		text += escaped + t.literals[i+1]
		if len(text) > maxFilled {
			s.fail(e, fmt.Errorf("it makes a text of over %d KiB", maxFilled>>10))
		}
	}
	return text
}

// plain is an expression's value as text.
func (s *scope) plain(e *expression, value ref.Val) string {
	text, scalar := value.ConvertToType(types.StringType).(types.String)
	if !scalar || value == types.NullValue {
		s.fail(e, fmt.Errorf("it gave %s, and has to give text, a number or a bool", value.Type().TypeName()))
	}
	return string(text)
}
