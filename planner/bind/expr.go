package bind

import (
	"slices"

	"skep/exec/aggregate"
	"skep/exec/function"
	"skep/exec/plan"
	"skep/exec/window"
	"skep/planner/catalog"
	"skep/planner/logical"
	"skep/sql/ast"
	"skep/sql/parser"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// block binds the expressions of one query block.
type block struct {
	*Binder
	node  *logical.Node
	scope *scope
	// clause names the place being bound, if aggregates and windows are not allowed there.
	clause string
	// steps are the subqueries, windows, generators and random values met in expressions, which are yet to be added to node.
	steps    []*step
	grouping *grouping
	windows  []ast.NamedWindow
	// outputs is the select list, while its aliases are in sight.
	outputs []named
	// drawn lists the block's random operands, and drawnForKeys those of its GROUP BY, which its other clauses may repeat.
	drawn, drawnForKeys []drawing
}

// A step adds columns to a block's rows. Its expressions are bound against the block's input.
type step struct {
	at placed
	// node has a nil first input. For a Window, its Exprs are the keys of the partition and then of the order.
	node *logical.Node
	// args and columns are a generator's.
	args    []*plan.Expr
	columns []named
}

// adds gives the columns that the step may add.
func (s *step) adds() logical.Set {
	added := logical.SetOf(s.node.Columns...)
	for _, joined := range s.node.Inputs[1:] {
		added = added.Union(joined.Output())
	}
	return added
}

func (b *Binder) newBlock(input relation, outer *scope, clause string) *block {
	k := &block{Binder: b, node: input.node, clause: clause}
	k.scope = &scope{columns: input.columns, outer: outer, block: k}
	return k
}

func (k *block) exprs(exprs []ast.Expr) []*plan.Expr {
	var bound []*plan.Expr
	for _, e := range exprs {
		if star, ok := e.(*ast.Star); ok {
			bound = append(bound, relation{columns: k.star(star)}.exprs()...)
		} else {
			bound = append(bound, k.expr(e))
		}
	}
	return bound
}

func (k *block) condition(e ast.Expr) *plan.Expr { return k.truth(e, k.expr(e)) }

func (k *block) expr(e ast.Expr) *plan.Expr {
	switch e := e.(type) {
	case *ast.Literal:
		return k.literal(e)
	case *ast.Name:
		return k.name(e)
	case *ast.Parameter:
		return k.parameter(e)
	case *ast.Call:
		return k.function(e)
	case *ast.Case:
		return k.caseOf(e)
	case *ast.Cast:
		return k.cast(e)
	case *ast.Interval:
		return k.interval(e)
	case *ast.Between:
		return k.between(e)
	case *ast.In:
		return k.inList(e)
	case *ast.Quantified:
		return k.quantified(e)
	case *ast.Subquery:
		return k.subquery(e)
	case *ast.Subscript:
		operand := k.expr(e.Operand)
		k.refuseConflict(e, operand.Type.Kind == types.KindArray, "a subscript counts from 0 in hive and from 1 in postgres")
		return k.call(e, "subscript", operand, k.expr(e.Index))
	case *ast.Field:
		return k.field(e, k.expr(e.Operand), e.Name)
	case *ast.Row:
		return k.call(e, "struct", k.exprs(e.Items)...)
	case *ast.Default:
		fail(e, sqlerr.SyntaxError, "DEFAULT is not allowed here")
	}
	fail(e, sqlerr.SyntaxError, "* is not allowed here")
	return nil
}

func (b *Binder) refuseConflict(at placed, applies bool, why string) {
	if applies && b.RefuseConflicts {
		check(at, sqlerr.New(sqlerr.SyntaxError, "the statement uses Hive's syntax, and %s", why).
			WithHint("Choose with SET dialect = hive or SET dialect = postgres."))
	}
}

func (k *block) function(call *ast.Call) *plan.Expr {
	declared := aggregate.Named(call.Name, k.Dialect)
	switch {
	case call.Over != nil:
		return k.window(call, declared)
	case declared != nil:
		return k.aggregate(call, declared)
	case window.Named(call.Name) != nil:
		fail(call, sqlerr.WrongObjectType, "window function %s needs an OVER clause", call.Name)
	case call.Distinct || call.Filter != nil || call.OrderBy != nil:
		if function.Exists(call.Name) {
			fail(call, sqlerr.WrongObjectType, "%s is not an aggregate function", call.Name)
		}
	}
	switch call.Name {
	case ast.And, ast.Or:
		return k.logic(call)
	case "grouping", "grouping_id":
		return k.groupingBits(call)
	case "=", "<>", "<", "<=", ">", ">=", ast.NotDistinct:
		if len(call.Args) == 2 {
			return k.compare(call, call.Name, k.row(call.Args[0]), k.row(call.Args[1]))
		}
	case ast.Not:
		if len(call.Args) == 1 {
			return k.call(call, call.Name, k.condition(call.Args[0]))
		}
	}
	args := k.exprs(call.Args)
	if macro := k.Catalog.Macro(call.Name, len(args)); macro != nil {
		return k.macro(call, macro, args)
	}
	if form, ok := conditionalForms[call.Name]; ok {
		if len(args) < form.minArgs || len(args) > form.maxArgs {
			fail(call, sqlerr.UndefinedFunction, "function %s does not take %d arguments", call.Name, len(args))
		}
		if call.Name == "nullif" {
			k.drawnOnce(call, args[:1])
		}
		return form.bind(k.Binder, call, args)
	}
	if generated := k.generatorInSelect(call, args); generated != nil {
		return generated
	}
	k.refuseConflict(call, call.Name == "/" && args[0].Type.IsInteger() && args[1].Type.IsInteger(),
		"dividing integers gives a fraction in hive and an integer in postgres")
	return k.call(call, call.Name, args...)
}

func (k *block) logic(call *ast.Call) *plan.Expr {
	operands := make([]*plan.Expr, len(call.Args))
	for i, arg := range call.Args {
		operands[i] = k.condition(arg)
	}
	if call.Name == ast.And {
		return k.fold(plan.And(operands...))
	}
	return k.fold(plan.Or(operands...))
}

// conditionalForms look like functions, but evaluate only the arguments that they need.
var conditionalForms = map[string]struct {
	minArgs, maxArgs int
	bind             func(b *Binder, at placed, args []*plan.Expr) *plan.Expr
}{
	"coalesce": {1, maxColumns, (*Binder).coalesce},
	"nvl":      {2, maxColumns, (*Binder).coalesce},
	"ifnull":   {2, 2, (*Binder).coalesce},
	"if": {3, 3, func(b *Binder, at placed, args []*plan.Expr) *plan.Expr {
		return b.choose(at, []*plan.Expr{b.truth(at, args[0])}, args[1:])
	}},
	"nvl2": {3, 3, func(b *Binder, at placed, args []*plan.Expr) *plan.Expr {
		return b.choose(at, []*plan.Expr{plan.IsNotNull(args[0])}, args[1:])
	}},
	// _pg_require(value, sqlstate, message) is the value, and an error where that is NULL. The catalog's macros use it.
	"_pg_require": {3, 3, func(b *Binder, at placed, args []*plan.Expr) *plan.Expr {
		failure := b.coerceAll(at, args[1:], []types.Type{types.String, types.String})
		return plan.Coalesce(args[0], plan.Call(function.Raise, args[0].Type, failure...))
	}},
	"nullif": {2, 2, func(b *Binder, at placed, args []*plan.Expr) *plan.Expr {
		return b.choose(at, []*plan.Expr{b.call(at, "=", repeatable(at, args...)...)}, []*plan.Expr{plan.Null(types.Null), args[0]})
	}},
}

func (b *Binder) coalesce(at placed, args []*plan.Expr) *plan.Expr {
	return b.fold(plan.Coalesce(b.unify(at, args...)...))
}

// choose makes a CASE, given one more result than conditions. It drops the branches that constants rule out.
func (b *Binder) choose(at placed, conditions, results []*plan.Expr) *plan.Expr {
	results = b.unify(at, results...)
	otherwise := results[len(conditions)]
	var args []*plan.Expr
	for i, condition := range conditions {
		if condition.IsTrue() {
			otherwise = results[i]
			break
		}
		if condition.Op != plan.OpConst {
			args = append(args, condition, results[i])
		}
	}
	if args == nil {
		return otherwise
	}
	return &plan.Expr{Op: plan.OpCase, Type: otherwise.Type, Args: append(args, otherwise)}
}

func (k *block) caseOf(c *ast.Case) *plan.Expr {
	var operand, conditions, results []*plan.Expr
	if c.Operand != nil {
		operand = k.drawnOnce(c, k.row(c.Operand))
	}
	for _, when := range c.Whens {
		if operand == nil {
			conditions = append(conditions, k.condition(when.Condition))
		} else {
			conditions = append(conditions, k.compare(when.Condition, "=", operand, k.row(when.Condition)))
		}
		results = append(results, k.expr(when.Result))
	}
	if c.Else == nil {
		return k.choose(c, conditions, append(results, plan.Null(types.Null)))
	}
	return k.choose(c, conditions, append(results, k.expr(c.Else)))
}

// row binds the items of (a, b), or any other expression as a row of one.
func (k *block) row(e ast.Expr) []*plan.Expr {
	if row, ok := e.(*ast.Row); ok {
		return k.exprs(row.Items)
	}
	return []*plan.Expr{k.expr(e)}
}

// compare compares two rows item by item, so that a NULL in one leaves the answer unknown only if it matters.
func (b *Binder) compare(at placed, operator string, left, right []*plan.Expr) *plan.Expr {
	if len(left) != len(right) {
		if len(left) == 1 && left[0].Type.Kind == types.KindStruct {
			return b.call(at, operator, left[0], b.call(at, "struct", right...))
		}
		if len(right) == 1 && right[0].Type.Kind == types.KindStruct {
			return b.call(at, operator, b.call(at, "struct", left...), right[0])
		}
		fail(at, sqlerr.SyntaxError, "%d values cannot be compared with %d", len(left), len(right))
	}
	if len(left) == 1 {
		return b.call(at, operator, left[0], right[0])
	}
	repeatable(at, left[0], right[0])
	rest := b.compare(at, operator, left[1:], right[1:])
	switch operator {
	case "=", ast.NotDistinct:
		return plan.And(b.call(at, operator, left[0], right[0]), rest)
	case "<>":
		return plan.Or(b.call(at, operator, left[0], right[0]), rest)
	}
	return plan.Or(b.call(at, operator[:1], left[0], right[0]), plan.And(b.call(at, "=", left[0], right[0]), rest))
}

func (k *block) between(between *ast.Between) *plan.Expr {
	operand, low, high := k.drawnOnce(between, k.row(between.Operand)), k.row(between.Low), k.row(between.High)
	repeatable(between, slices.Concat(low, high)...)
	within := func(low, high []*plan.Expr) *plan.Expr {
		return k.fold(plan.And(k.compare(between, ">=", operand, low), k.compare(between, "<=", operand, high)))
	}
	if between.Symmetric {
		return plan.Or(within(low, high), within(high, low))
	}
	return within(low, high)
}

func (k *block) inList(in *ast.In) *plan.Expr {
	candidates := make([][]*plan.Expr, len(in.List))
	for i, item := range in.List {
		candidates[i] = k.row(item)
	}
	return k.among(in, k.drawnOnce(in, k.row(in.Operand)), candidates)
}

// among looks constants up in one set, and compares with any other candidates one by one.
func (b *Binder) among(at placed, operand []*plan.Expr, candidates [][]*plan.Expr) *plan.Expr {
	isConstant := func(e *plan.Expr) bool { return e.Op == plan.OpConst && !e.IsNull() }
	repeatable(at, operand...)
	var constants, alternatives []*plan.Expr
	for _, candidate := range candidates {
		if len(operand) == 1 && len(candidate) == 1 && isConstant(candidate[0]) && len(candidates) > 1 {
			constants = append(constants, candidate[0])
		} else {
			alternatives = append(alternatives, b.compare(at, "=", operand, candidate))
		}
	}
	if constants == nil {
		return b.fold(plan.Or(alternatives...))
	}
	// Text in a list that has text compares as text; only against numbers alone does Hive compare it as a number.
	if isText := func(e *plan.Expr) bool { return e.Type.IsText() }; b.Dialect.ImplicitTextConversion && isText(operand[0]) && slices.ContainsFunc(constants, isText) &&
		slices.ContainsFunc(constants, func(e *plan.Expr) bool { return e.Type.IsNumeric() }) {
		constants = b.coerceAll(at, constants, slices.Repeat([]types.Type{types.String}, len(constants)))
	}
	args := append(operand[:1:1], constants...)
	resolved, err := function.Resolve(string(function.In), b.describe(args...), b.Dialect)
	check(at, err)
	// A constant may have become NULL in its conversion, or have failed to convert.
	args = b.coerceAll(at, args, resolved.Args)
	for _, constant := range args[1:] {
		if !isConstant(constant) {
			alternatives = append(alternatives, plan.Test(function.Equal, args[0], constant))
		}
	}
	if set := slices.DeleteFunc(slices.Clone(args[1:]), func(e *plan.Expr) bool { return !isConstant(e) }); len(set) > 0 {
		alternatives = append(alternatives, b.fold(plan.Test(function.In, append(args[:1:1], set...)...)))
	}
	return b.fold(plan.Or(alternatives...))
}

func (k *block) macro(call *ast.Call, macro *catalog.Macro, args []*plan.Expr) (body *plan.Expr) {
	if len(args) != len(macro.Parameters) {
		fail(call, sqlerr.UndefinedFunction, "macro %s takes %d arguments, not %d", call.Name, len(macro.Parameters), len(args))
	}
	repeatable(call, args...)
	var parameters relation
	for i, parameter := range macro.Parameters {
		if parameter.Type.Kind != types.KindNull {
			args[i] = k.convert(call, args[i], parameter.Type, function.Implicit, k.Dialect)
		}
		parameters.columns = append(parameters.columns, named{name: parameter.Name, expr: args[i]})
	}
	k.expand(call, "macro "+call.Name, macro.Dialect, k.searchPath, func() {
		parsed, err := parser.Expression(macro.SQL, macro.Dialect)
		check(call, err)
		inner := k.newBlock(parameters, nil, "a macro")
		body, k.steps = inner.expr(parsed), append(k.steps, inner.steps...)
	})
	return body
}
