package recipe

import (
	"fmt"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// bound is a function that returns its argument, unless that is too large. CEL counts a call's cost only
// once it has returned, and one call can take all the memory there is. So operands are weighed first.
type bound struct {
	name string
	most int
	unit string
	// remaining takes a value's weight from an allowance, and stops once that is below zero.
	remaining func(value ref.Val, allowance int) int
}

var (
	// read is for an operand that a call goes through to its last byte.
	read = bound{"@read", 1 << 20, "items or bytes", lessEverything}
	// copied is for one whose items a call copies, and does not look into.
	copied = bound{"@copied", 1 << 20, "items or bytes", lessItems}
	// searched is for the right side of `in`.
	searched = bound{"@searched", 1 << 20, "items or bytes", lessUnlessMap}
	// repeated is for text that a call repeats.
	repeated = bound{"@repeated", 32, "items or bytes", lessEverything}
	// paired is for a list of which a call compares each item with every other.
	paired = bound{"@paired", 1000, "items", lessSize}
)

func bounds() []cel.EnvOption {
	return []cel.EnvOption{
		read.function(), copied.function(), searched.function(), repeated.function(), paired.function(), cel.Macros(
			operator(operators.Add, copied, copied),
			operator(operators.In, read, searched),
			comparison(operators.Equals),
			comparison(operators.NotEquals),
			method("replace", repeated, read),
			method("join", repeated, read),
			method("split", repeated, read),
			method("format", read, read),
			method("flatten", read, copied),
			method("sort", read, read),
			method("distinct", read, paired, read),
		),
	}
}

func operator(name string, left, right bound) cel.Macro {
	return cel.GlobalMacro(name, 2, func(h cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
		return h.NewCall(name, h.NewCall(left.name, args[0]), h.NewCall(right.name, args[1])), nil
	})
}

// comparison weighs nothing beside a literal, which bounds the work by itself.
func comparison(name string) cel.Macro {
	return cel.GlobalMacro(name, 2, func(h cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
		if args[0].Kind() == ast.LiteralKind || args[1].Kind() == ast.LiteralKind {
			return h.NewCall(name, args...), nil
		}
		return h.NewCall(name, h.NewCall(read.name, args[0]), h.NewCall(read.name, args[1])), nil
	})
}

func method(name string, ofArguments bound, ofTarget ...bound) cel.Macro {
	return cel.ReceiverVarArgMacro(name, func(h cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
		weighed := make([]ast.Expr, len(args))
		for i, arg := range args {
			weighed[i] = h.NewCall(ofArguments.name, arg)
		}
		for _, b := range ofTarget {
			target = h.NewCall(b.name, target)
		}
		return h.NewMemberCall(name, target, weighed...), nil
	})
}

func (b bound) function() cel.EnvOption {
	same := cel.TypeParamType("T")
	check := func(value ref.Val) ref.Val {
		if b.remaining(value, b.most+1) < 0 {
			// This is how CEL itself stops at the limit on cost. A loop would go on after a mere error.
			message := fmt.Sprintf("an operand has more than %d %s", b.most, b.unit)
			panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: message})
		}
		return value
	}
	return cel.Function(b.name, cel.Overload(b.name+"_T", []*cel.Type{same}, same, cel.UnaryBinding(check)))
}

func lessEverything(value ref.Val, allowance int) int {
	allowance--
	switch value := value.(type) {
	case types.String:
		return allowance - len(value)
	case types.Bytes:
		return allowance - len(value)
	case *types.Optional:
		if value.HasValue() {
			return lessEverything(value.GetValue(), allowance)
		}
	case traits.Iterable:
		for each := value.Iterator(); allowance >= 0 && each.HasNext() == types.True; {
			item := each.Next()
			if mapping, isMap := value.(traits.Mapper); isMap {
				allowance = lessEverything(mapping.Get(item), allowance)
			}
			allowance = lessEverything(item, allowance)
		}
	}
	return allowance
}

// lessItems counts the bytes of a text, or the items of a list and of the lists in it.
func lessItems(value ref.Val, allowance int) int {
	list, isList := value.(traits.Lister)
	if !isList {
		return lessUnlessMap(value, allowance)
	}
	allowance--
	for each := list.Iterator(); allowance >= 0 && each.HasNext() == types.True; {
		if inner, isList := each.Next().(traits.Lister); isList {
			allowance = lessItems(inner, allowance)
		} else {
			allowance--
		}
	}
	return allowance
}

func lessUnlessMap(value ref.Val, allowance int) int {
	if _, isMap := value.(traits.Mapper); isMap {
		return allowance
	}
	return lessEverything(value, allowance)
}

func lessSize(value ref.Val, allowance int) int {
	if list, isList := value.(traits.Lister); isList {
		return allowance - 1 - int(list.Size().(types.Int))
	}
	return allowance
}
