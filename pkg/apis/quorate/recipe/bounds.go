package recipe

import (
	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// CEL counts a call's cost only once it has returned, and one call can take all
// the memory there is. So the operands of such calls are weighed first.
const (
	bounded, mostOperand = "@bounded", 1 << 20
	// short is for text that a call repeats.
	short, mostRepeated = "@short", 32
)

func bounds() []cel.EnvOption {
	var macros []cel.Macro
	for _, operator := range []string{operators.Add, operators.Equals, operators.NotEquals, operators.In} {
		macros = append(macros, cel.GlobalMacro(operator, 2, func(h cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
			return h.NewCall(operator, h.NewCall(bounded, args[0]), h.NewCall(bounded, args[1])), nil
		}))
	}
	for name, bound := range map[string]string{"replace": short, "join": short, "split": short, "format": bounded, "flatten": bounded, "distinct": bounded, "sort": bounded} {
		macros = append(macros, cel.ReceiverVarArgMacro(name, func(h cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
			weighed := make([]ast.Expr, len(args))
			for i, arg := range args {
				weighed[i] = h.NewCall(bound, arg)
			}
			return h.NewMemberCall(name, h.NewCall(bounded, target), weighed...), nil
		}))
	}
	return []cel.EnvOption{cel.Macros(macros...), weigher(bounded, mostOperand), weigher(short, mostRepeated)}
}

// weigher is a function that returns its argument, unless that is too large.
func weigher(name string, most int) cel.EnvOption {
	same := cel.TypeParamType("T")
	return cel.Function(name, cel.Overload(name+"_T", []*cel.Type{same}, same, cel.UnaryBinding(func(value ref.Val) ref.Val {
		if remaining(value, most+1) < 0 {
			return types.NewErr("an operand has more than %d items or bytes", most)
		}
		return value
	})))
}

// remaining takes a value's items and bytes from an allowance, and stops once that is below zero.
func remaining(value ref.Val, allowance int) int {
	allowance--
	switch value := value.(type) {
	case types.String:
		return allowance - len(value)
	case types.Bytes:
		return allowance - len(value)
	case *types.Optional:
		if value.HasValue() {
			return remaining(value.GetValue(), allowance)
		}
	case traits.Iterable:
		for each := value.Iterator(); allowance >= 0 && each.HasNext() == types.True; {
			item := each.Next()
			if mapping, isMap := value.(traits.Mapper); isMap {
				allowance = remaining(mapping.Get(item), allowance)
			}
			allowance = remaining(item, allowance)
		}
	}
	return allowance
}
