package bind

import (
	"slices"

	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/logical"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

// generate applies a table-generating function to the rows of input, and names only the columns that it adds.
func (b *Binder) generate(at placed, name string, args []*plan.Expr, input *logical.Node) relation {
	resolved, found, err := function.ResolveGenerator(name, b.describe(args...), b.Dialect)
	check(at, err)
	if !found {
		// In FROM, any other function gives one row.
		node, ids := b.q.Materialize(input, b.call(at, name, args...))
		return relation{node: node, columns: []named{{name: name, expr: b.q.Ref(ids[0])}}}
	}
	result := relation{node: &logical.Node{Op: logical.Generate, Inputs: []*logical.Node{input}, Func: resolved.ID, Exprs: b.coerceAll(at, args, resolved.Args)}}
	for _, field := range resolved.Columns {
		b.addColumn(&result, field)
	}
	return result
}

func (b *Binder) isGenerator(name string) bool {
	_, found, _ := function.ResolveGenerator(name, nil, b.Dialect)
	return found
}

// addGenerator binds a table-generating function in a select list.
func (k *block) addGenerator(call *ast.Call, args []*plan.Expr) []named {
	if k.clause != "" {
		fail(call, sqlerr.FeatureNotSupported, "%s makes rows, and is not allowed in %s", call.Name, k.clause)
	}
	for _, s := range k.steps {
		if s.node.Op != logical.Generate {
			continue
		}
		// Equal calls advance together, as in PostgreSQL.
		if earlier, ok := s.at.(*ast.Call); ok && earlier.Name == call.Name && slices.EqualFunc(s.args, args, (*plan.Expr).Equal) {
			return slices.Clone(s.columns)
		}
		check(call, sqlerr.Unsupported("a second table-generating function in a select list").WithHint("Use LATERAL VIEW."))
	}
	generated := k.generate(call, call.Name, slices.Clone(args), nil)
	k.steps = append(k.steps, &step{at: call, node: generated.node, args: args, columns: slices.Clone(generated.columns)})
	return generated.columns
}

// generatorInSelect is addGenerator within an expression. It gives nil for any other function.
func (k *block) generatorInSelect(call *ast.Call, args []*plan.Expr) *plan.Expr {
	if !k.isGenerator(call.Name) {
		return nil
	}
	columns := k.addGenerator(call, args)
	if len(columns) != 1 {
		fail(call, sqlerr.DatatypeMismatch, "%s gives %d columns, so it cannot be part of an expression", call.Name, len(columns))
	}
	return columns[0].expr
}

// generateLast keeps the rows that a generator in the select list makes from being counted by the windows beside it.
func (k *block) generateLast() {
	var first, last []*step
	var generated logical.Set
	for _, s := range k.steps {
		reads := logical.ColumnsOf(s.node.AllExprs()...)
		for _, joined := range s.node.Inputs[1:] {
			reads = reads.Union(joined.Free())
		}
		if s.node.Op == logical.Generate || !reads.Intersect(generated).IsEmpty() {
			last, generated = append(last, s), generated.Union(s.adds())
		} else {
			first = append(first, s)
		}
	}
	k.steps = append(first, last...)
}
