package rewrite

import (
	"slices"

	"skep/exec/expr"
	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/logical"
	"skep/sql/types"
)

// maxCompared bounds the lists whose items are all compared with each other.
const maxCompared = 200

// normalize flattens conditions, folds constants and drops repeats. It reports false if no row can meet them.
func normalize(env function.Env, conditions []*plan.Expr) (result []*plan.Expr, possible bool) {
	for _, whole := range conditions {
		for _, condition := range factor(foldConstants(env, whole)).Operands(plan.OpAnd) {
			if condition.Op == plan.OpConst && !condition.IsTrue() {
				return nil, false
			}
			repeated := len(result) < maxCompared && slices.ContainsFunc(result, condition.Equal) && !condition.IsVolatile()
			if condition.Op != plan.OpConst && !repeated {
				result = append(result, condition)
			}
		}
	}
	return result, true
}

func foldConstants(env function.Env, e *plan.Expr) *plan.Expr {
	return e.Rewrite(func(part *plan.Expr) *plan.Expr {
		if part.IsCall(function.Not) && part.Args[0].IsCall(function.Not) {
			return part.Args[0].Args[0]
		}
		return expr.Folded(env, part)
	})
}

// factor takes what all the branches of an OR have in common out of it: (a AND b) OR (a AND c) is a AND (b OR c).
func factor(e *plan.Expr) *plan.Expr {
	if e.Op == plan.OpAnd {
		args := make([]*plan.Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = factor(arg)
		}
		return plan.And(args...)
	}
	if e.Op != plan.OpOr || e.IsVolatile() {
		return e
	}
	common := slices.Clone(e.Args[0].Operands(plan.OpAnd))
	for _, branch := range e.Args[1:] {
		common = slices.DeleteFunc(common, func(c *plan.Expr) bool { return !slices.ContainsFunc(branch.Operands(plan.OpAnd), c.Equal) })
	}
	if len(common) == 0 {
		return e
	}
	rests := make([]*plan.Expr, len(e.Args))
	for i, branch := range e.Args {
		rest := slices.DeleteFunc(slices.Clone(branch.Operands(plan.OpAnd)), func(c *plan.Expr) bool { return slices.ContainsFunc(common, c.Equal) })
		if len(rest) == 0 {
			return plan.And(common...)
		}
		rests[i] = plan.And(rest...)
	}
	return plan.And(append(common, plan.Or(rests...))...)
}

// implied gives a condition on some columns alone that follows from e, or nil.
func implied(e *plan.Expr, columns logical.Set) *plan.Expr {
	if e.Op != plan.OpAnd && e.Op != plan.OpOr {
		if columns.Covers(e) && !e.IsVolatile() && !e.CanFail() {
			return e
		}
		return nil
	}
	var parts []*plan.Expr
	for _, arg := range e.Args {
		part := implied(arg, columns)
		if part == nil && e.Op == plan.OpOr {
			return nil
		}
		// Alternatives often share a part. Only the first few are compared, which keeps a long list linear.
		if part != nil && !slices.ContainsFunc(parts[:min(len(parts), 16)], part.Equal) {
			parts = append(parts, part)
		}
	}
	switch {
	case parts == nil:
		return nil
	case e.Op == plan.OpOr:
		return plan.Or(parts...)
	}
	return plan.And(parts...)
}

// rejectsNulls reports whether a condition cannot be true when all the given columns are NULL.
func rejectsNulls(e *plan.Expr, columns logical.Set) bool {
	rejects := func(arg *plan.Expr) bool { return rejectsNulls(arg, columns) }
	switch {
	case e.Op == plan.OpAnd:
		return slices.ContainsFunc(e.Args, rejects)
	case e.Op == plan.OpOr:
		return !slices.ContainsFunc(e.Args, func(arg *plan.Expr) bool { return !rejects(arg) })
	case e.IsCall(function.Not) && e.Args[0].IsCall(function.IsNull):
		return becomesNull(e.Args[0].Args[0], columns)
	}
	return becomesNull(e, columns)
}

func becomesNull(e *plan.Expr, columns logical.Set) bool {
	switch {
	case e.Op == plan.OpColumn:
		return columns.Has(e.Column)
	case e.IsCall(function.In), e.Op == plan.OpCoalesce && len(e.Args) == 1:
		return becomesNull(e.Args[0], columns)
	}
	return e.Op == plan.OpCall && function.TraitsOf(e.Func).Strict &&
		slices.ContainsFunc(e.Args, func(arg *plan.Expr) bool { return becomesNull(arg, columns) })
}

// transferred gives what facts about single columns say of the columns that equalities tie them to.
func transferred(facts, equalities []*plan.Expr) []*plan.Expr {
	var derived []*plan.Expr
	for _, fact := range facts {
		column, _, _, isComparison := fact.Comparison()
		if fact.IsCall(function.In) && fact.Args[0].Op == plan.OpColumn {
			column = fact.Args[0].Column
		} else if !isComparison {
			continue
		}
		for _, equality := range equalities {
			if !equality.IsCall(function.Equal) || equality.Args[0].Op != plan.OpColumn || equality.Args[1].Op != plan.OpColumn ||
				equality.Args[0].Type.Layout() > types.LayoutBytes {
				continue
			}
			for i, side := range equality.Args {
				if side.Column == column {
					derived = append(derived, fact.Renumber(func(plan.Column) plan.Column { return equality.Args[1-i].Column }))
				}
			}
		}
	}
	return derived
}
