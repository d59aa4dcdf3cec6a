package bind

import (
	"slices"

	"skep/sql/ast"
)

// inLockstep rewrites a select list that unnests several arrays, or one beside its subscripts. PostgreSQL steps through
// them together and pads the shorter ones with NULL, so one series of positions serves for all.
func (k *block) inLockstep(items []ast.SelectItem) []ast.SelectItem {
	lengths := map[int]ast.Expr{}
	longest := &ast.Call{Name: "greatest"}
	for i, item := range items {
		if array := steppedArray(item.Expr); array != nil {
			lengths[i] = &ast.Call{At: ast.At(array.Offset()), Name: "cardinality", Args: []ast.Expr{array}}
			longest.Args = append(longest.Args, lengths[i])
		}
	}
	if len(lengths) < 2 || k.Dialect.HiveFunctions {
		return items
	}
	items = slices.Clone(items)
	for i, length := range lengths {
		call := items[i].Expr.(*ast.Call)
		position := &ast.Call{At: call.At, Name: "generate_series", Args: []ast.Expr{&ast.Literal{Kind: ast.NumberLiteral, Text: "1"}, longest}}
		if call.Name == "unnest" {
			items[i].Expr = &ast.Subscript{At: call.At, Operand: call.Args[0], Index: position}
		} else {
			within := &ast.Call{At: call.At, Name: "<=", Args: []ast.Expr{position, length}}
			items[i].Expr = &ast.Case{At: call.At, Whens: []ast.When{{Condition: within, Result: position}}}
		}
		if items[i].Aliases == nil {
			items[i].Aliases = []string{call.Name}
		}
	}
	return items
}

// steppedArray gives a of unnest(a) or generate_subscripts(a, 1), and otherwise nil.
func steppedArray(e ast.Expr) ast.Expr {
	switch call, _ := e.(*ast.Call); {
	case call == nil:
	case call.Name == "unnest" && len(call.Args) == 1:
		return call.Args[0]
	case call.Name == "generate_subscripts" && len(call.Args) == 2:
		if dimension, ok := call.Args[1].(*ast.Literal); ok && dimension.Text == "1" {
			return call.Args[0]
		}
	}
	return nil
}
