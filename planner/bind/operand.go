package bind

import (
	"slices"

	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/logical"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// This file is about the operands that BETWEEN, IN, CASE and nullif spell out more than once.

// maxRepeated bounds an operand that its form spells out more than once, since nested forms would multiply it.
const maxRepeated = 10_000

func repeatable(at placed, operands ...*plan.Expr) []*plan.Expr {
	if slices.ContainsFunc(operands, func(e *plan.Expr) bool { return e.Exceeds(maxRepeated) }) {
		check(at, sqlerr.New(sqlerr.StatementTooComplex, "an operand of BETWEEN, IN, CASE, nullif or a macro expands to more than %d terms", maxRepeated).
			WithHint("Compute it in a subquery."))
	}
	return operands
}

// drawing is an operand before and after its random values were made columns.
type drawing struct{ before, after *plan.Expr }

// drawnOnce computes each rand() or uuid() in operands ahead of them, so that all their copies have one value.
func (k *block) drawnOnce(at placed, operands []*plan.Expr) []*plan.Expr {
	for i, operand := range repeatable(at, operands...) {
		if k.node == nil || !operand.IsVolatile() {
			continue
		}
		if key := slices.IndexFunc(k.drawnForKeys, func(d drawing) bool { return d.before.Equal(operand) }); key >= 0 {
			operands[i] = k.drawnForKeys[key].after
			continue
		}
		operands[i] = operand.Rewrite(func(part *plan.Expr) *plan.Expr {
			// The other volatile functions raise errors, and must stay within their branch.
			if part.Op != plan.OpCall || !function.TraitsOf(part.Func).Volatile || part.Func == function.Raise || part.Type.Kind == types.KindNull {
				return part
			}
			column := k.q.NewColumn(string(part.Func), part.Type)
			k.steps = append(k.steps, &step{at: at, node: (*logical.Node)(nil).Define([]plan.Column{column}, []*plan.Expr{part})})
			return k.q.Ref(column)
		})
		k.drawn = append(k.drawn, drawing{operand, operands[i]})
	}
	return operands
}
