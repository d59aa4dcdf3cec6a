package stage

import (
	"slices"

	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/logical"
)

// computeOnBuild has the parts of a join's conditions that read only its build side computed once a row, and not once a pair.
func (b *builder) computeOnBuild(j *hashJoin) {
	if b.cluster.NoRewrites || b.model.Rows(j.build) > b.model.Rows(j.probe) {
		return
	}
	var hoist func(e *plan.Expr) *plan.Expr
	hoist = func(e *plan.Expr) *plan.Expr {
		if len(e.Args) == 0 {
			return e
		}
		if own := j.build.Output(); own.Covers(e) && own.Touches(e) && !e.CanFail() && !e.IsVolatile() {
			column := b.q.NewColumn("", e.Type)
			j.build = j.build.Define([]plan.Column{column}, []*plan.Expr{e})
			return b.q.Ref(column)
		}
		args := make([]*plan.Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = hoist(arg)
		}
		return e.WithArgs(args)
	}
	for i, condition := range j.residual {
		j.residual[i] = hoist(condition)
	}
}

// unionOfAlternatives makes ON a.mail = b.mail OR a.phone = b.phone into a hash join for each alternative, where it would
// compare every pair. It gives nil for any other join.
func (b *builder) unionOfAlternatives(j *hashJoin, needed logical.Set) *logical.Node {
	const maxAlternatives, minPairs = 8, 100_000
	if b.cluster.NoRewrites || j.Kind != logical.Inner || len(j.buildKeys) > 0 || j.IsVolatile() ||
		b.model.Rows(j.build)*b.model.Rows(j.probe) < minPairs && !b.cluster.ManyTasks {
		return nil
	}
	hashes := func(condition *plan.Expr) bool {
		_, _, ok := logical.EquiJoin(condition, j.probe.Output(), j.build.Output())
		return ok
	}
	at := slices.IndexFunc(j.Conditions, func(condition *plan.Expr) bool {
		alternatives := condition.Operands(plan.OpOr)
		return len(alternatives) <= maxAlternatives && !condition.CanFail() &&
			!slices.ContainsFunc(alternatives, func(e *plan.Expr) bool { return !slices.ContainsFunc(e.Operands(plan.OpAnd), hashes) })
	})
	if at < 0 {
		return nil
	}
	sides := j.MapInputs(func(side *logical.Node) *logical.Node {
		if !side.Any(logical.Costly) {
			return side
		}
		kept := needed.Union(j.Uses()).Intersect(side.Output())
		shared := &logical.Shared{Name: "joined rows", Plan: side, Needed: kept}
		return &logical.Node{Op: logical.Reuse, Shared: shared, Sources: [][]plan.Column{kept.List()}, Columns: kept.List()}
	}).Inputs
	union, rest := &logical.Node{Op: logical.Union, Columns: needed.List()}, slices.Delete(slices.Clone(j.Conditions), at, at+1)
	for _, alternative := range j.Conditions[at].Operands(plan.OpOr) {
		union.Inputs = append(union.Inputs, logical.NewJoin(logical.Inner, sides[0], sides[1], append([]*plan.Expr{alternative}, rest...)...))
		union.Sources = append(union.Sources, union.Columns)
		// A pair that meets several is given by the first.
		rest = append(rest, plan.Test(function.Not, plan.Coalesce(alternative, plan.Bool(false))))
	}
	return union
}
