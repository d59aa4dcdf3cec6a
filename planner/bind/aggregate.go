package bind

import (
	"slices"

	"skep/exec/aggregate"
	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/logical"
	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// grouping collects a block's GROUP BY and aggregates. The expressions above them are bound against the block's input,
// and are then lifted to read the keys.
type grouping struct {
	keys []*plan.Expr
	// items gives the index in keys of each item of the select list that GROUP BY names by position or alias.
	items map[int]int
	// sets holds indexes into keys, and is nil for a plain GROUP BY.
	sets    [][]int
	calls   []plan.WindowCall
	results []plan.Column
	order   []plan.SortKey
	// id is the column that has a bit for each key that a row's set leaves out, the first key's highest.
	id []plan.Column
}

func (g *grouping) setID(q *logical.Query) plan.Column {
	if g.id == nil {
		g.id = []plan.Column{q.NewColumn("grouping__id", types.BigInt)}
	}
	return g.id[0]
}

func (g *grouping) over(input *logical.Node, keys []plan.Column) *logical.Node {
	return &logical.Node{Op: logical.Aggregate, Inputs: []*logical.Node{input}, Keys: logical.SetOf(keys...).List(), Calls: g.calls, Columns: g.results, Order: g.order}
}

// below binds the parts of an aggregate, which read the rows before they are grouped.
func (k *block) below(clause string, bind func(inner *block)) {
	inner := &block{Binder: k.Binder, node: k.node, scope: k.scope, clause: clause}
	bind(inner)
	inner.flush()
	k.node = inner.node
}

func takesOrderAsArgument(call *ast.Call, d *dialect.Features) bool {
	declared := aggregate.Named(call.Name, d)
	return call.WithinGroup && declared != nil && declared.WithinGroup
}

// aggregateCall binds the arguments, DISTINCT and FILTER of an aggregate or a window function.
func (k *block) aggregateCall(call *ast.Call) plan.AggregateCall {
	bound := plan.AggregateCall{Distinct: call.Distinct}
	if takesOrderAsArgument(call, k.Dialect) {
		if len(call.OrderBy) != 1 {
			fail(call, sqlerr.SyntaxError, "WITHIN GROUP takes one sort key")
		}
		bound.Args = append(append([]*plan.Expr{k.expr(call.OrderBy[0].Expr)}, k.exprs(call.Args)...), plan.Bool(call.OrderBy[0].Descending))
	} else if star := k.countedTable(call); star != nil {
		bound.Args = []*plan.Expr{k.markOf(star)}
	} else if star, ok := slices.Concat(call.Args, []ast.Expr{nil})[0].(*ast.Star); !ok || star.Qualifier != nil || call.Name != "count" || call.Distinct {
		bound.Args = k.exprs(call.Args)
	}
	if call.Filter != nil {
		bound.Filter = k.condition(call.Filter)
	}
	return bound
}

// ownerOf gives the block whose rows an aggregate is of: the innermost one that has any of the columns that it names.
func (k *block) ownerOf(call *ast.Call) *block {
	for s := k.scope; s != nil; s = s.outer {
		owns := false
		ast.Walk(call, func(e ast.Expr) bool {
			if name, ok := e.(*ast.Name); ok {
				column, _ := s.find(name)
				owns = owns || column != nil
			}
			return !owns
		})
		// Hive takes a bare name in a subquery's WHERE, where no aggregate of its own may stand, to be the outer query's.
		if s == k.scope && owns && (k.clause != "WHERE" || !k.Dialect.HiveFunctions) {
			break
		}
		if s != k.scope && owns && s.block != nil {
			return s.block
		}
	}
	return k
}

func (k *block) aggregate(call *ast.Call, declared *aggregate.Function) *plan.Expr {
	if owner := k.ownerOf(call); owner != k {
		return owner.aggregate(call, declared)
	}
	if k.clause != "" {
		fail(call, sqlerr.GroupingError, "aggregate functions are not allowed in %s", k.clause)
	}
	var bound plan.AggregateCall
	var order []plan.SortKey
	k.below("the arguments of an aggregate", func(inner *block) {
		if bound = inner.aggregateCall(call); !takesOrderAsArgument(call, k.Dialect) {
			order = inner.sortKeys(call.OrderBy, inner.expr)
		}
	})
	if k.grouping.order == nil {
		k.grouping.order = order
	} else if declared.SeesOrder && !slices.Equal(k.grouping.order, order) {
		return k.addAggregate(call, declared, bound, order...)
	}
	return k.addAggregate(call, declared, bound)
}

// addAggregate takes the call's own order, if that is not the one in which the block's rows are grouped.
func (k *block) addAggregate(at placed, declared *aggregate.Function, call plan.AggregateCall, order ...plan.SortKey) *plan.Expr {
	return k.resolveAggregate(at, declared, call, func(call plan.AggregateCall) *plan.Expr {
		for _, key := range order {
			call.Args, key.Column = append(call.Args, k.q.Ref(key.Column)), plan.Column(len(call.Args))
			call.Order = append(call.Order, key)
		}
		g := k.grouping
		index := slices.IndexFunc(g.calls, func(other plan.WindowCall) bool { return sameCall(call, other.AggregateCall) })
		if index < 0 {
			index = len(g.calls)
			g.calls, g.results = append(g.calls, plan.WindowCall{AggregateCall: call}), append(g.results, k.q.NewColumn(string(call.Func), call.Type))
		}
		return k.q.Ref(g.results[index])
	})
}

func sameCall(a, b plan.AggregateCall) bool {
	return a.Func == b.Func && a.Distinct == b.Distinct && a.Type.Equal(b.Type) && len(a.Args) == len(b.Args) && slices.Equal(a.Order, b.Order) &&
		slices.EqualFunc(aggregate.Inputs(a), aggregate.Inputs(b), func(x, y *plan.Expr) bool { return x.Equal(y) && !x.IsVolatile() })
}

// resolveAggregate types a call, and has add compute it. A mean becomes a sum and a count.
func (b *Binder) resolveAggregate(at placed, declared *aggregate.Function, call plan.AggregateCall, add func(plan.AggregateCall) *plan.Expr) *plan.Expr {
	resolved, err := declared.Resolve(b.describe(call.Args...), b.Dialect)
	check(at, err)
	call.Func, call.Type, call.Args = resolved.ID, resolved.Result, b.coerceAll(at, call.Args, resolved.Args)
	switch call.Func {
	case aggregate.Min, aggregate.Max:
		call.Distinct = false
	case aggregate.ApproxDistinct:
		call.Func, call.Distinct = aggregate.Count, true
	case aggregate.CountIf:
		call.Func, call.Args[0] = aggregate.Count, plan.If(call.Args[0], plan.Bool(true), plan.Null(types.Boolean))
	case aggregate.Avg:
		sum, count := call, call
		sum.Func, count.Func, count.Type = aggregate.Sum, aggregate.Count, types.BigInt
		if sum.Type = call.Args[0].Type; !sum.Type.IsFloating() {
			sum.Type = types.Decimal(types.MaxPrecision, int(sum.Type.Scale))
		}
		if call.Type.Kind == types.KindDecimal {
			return plan.Call("decimal_avg", call.Type, add(sum), add(count))
		}
		// With no rows the sum is NULL, so the division never meets a zero.
		return b.call(at, "/", b.convert(at, add(sum), types.Double, function.Explicit, dialect.Postgres), add(count))
	}
	return add(call)
}

// groupingBits binds grouping(a, b, ...).
func (k *block) groupingBits(call *ast.Call) *plan.Expr {
	if k.grouping == nil || k.clause != "" {
		fail(call, sqlerr.GroupingError, "grouping is not allowed in %s", k.clause)
	}
	id := k.q.Ref(k.grouping.setID(k.q))
	if len(call.Args) == 0 {
		return id
	}
	bits := plan.BigInt(0)
	for i, arg := range k.exprs(call.Args) {
		key := slices.IndexFunc(k.grouping.keys, arg.Equal)
		if key < 0 {
			fail(call.Args[i], sqlerr.GroupingError, "an argument of grouping must be one of the GROUP BY expressions")
		}
		leftOut := k.call(call, "<>", k.call(call, "&", id, plan.BigInt(1<<(len(k.grouping.keys)-1-key))), plan.BigInt(0))
		bits = k.call(call, "+", bits, plan.If(leftOut, plan.BigInt(1<<(len(call.Args)-1-i)), plan.BigInt(0)))
	}
	return bits
}

// group adds the aggregation to the block's plan, and returns the function that lifts expressions above it, and the
// keys' columns.
func (k *block) group(at placed) (func(*plan.Expr) *plan.Expr, []plan.Column) {
	g, ungrouped := k.grouping, k.node.Output()
	input, keys := k.q.Materialize(k.node, g.keys...)
	if g.sets == nil {
		k.node = g.over(input, keys).Define(g.id, []*plan.Expr{plan.BigInt(0)})
	} else {
		k.node, keys = k.groupBySets(input, keys)
	}
	var lift func(e *plan.Expr) *plan.Expr
	lift = func(e *plan.Expr) *plan.Expr {
		for i, key := range g.keys {
			if e.Op != plan.OpConst && (key.Equal(e) || key.Op == plan.OpColumn && e.Op == plan.OpColumn && key.Column == e.Column) {
				return k.q.Ref(keys[i]).As(e.Type)
			}
		}
		if e.Op == plan.OpColumn && ungrouped.Has(e.Column) {
			fail(at, sqlerr.GroupingError, "column %q must appear in the GROUP BY clause or be used in an aggregate function", k.q.Columns[e.Column].Name)
		}
		if len(e.Args) == 0 {
			return e
		}
		args := make([]*plan.Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = lift(arg)
		}
		return e.WithArgs(args)
	}
	return lift, keys
}

// mergers are the aggregates that can be computed from their own results over smaller groups, and by what.
var mergers = map[function.ID]function.ID{
	aggregate.Sum: aggregate.Sum, aggregate.Count: aggregate.Sum, aggregate.Min: aggregate.Min, aggregate.Max: aggregate.Max,
}

// groupBySets aggregates a shared input once for each set, and gives the union and its key columns. Where the calls allow,
// a set is computed not from the rows but from the results of the last larger set that contains it.
func (k *block) groupBySets(input *logical.Node, keys []plan.Column) (*logical.Node, []plan.Column) {
	g := k.grouping
	rollsUp := !slices.ContainsFunc(g.calls, func(call plan.WindowCall) bool { return call.Distinct || mergers[call.Func] == "" })
	rows := logical.ReadAgain("grouping sets", input)
	// A level has the results of one set. Every reader sees its columns under their own ids; only the union's go further.
	type level struct {
		keys    logical.Set
		results []plan.Column
		read    *logical.Node
	}
	var levels []level
	compute := func(set logical.Set) level {
		node := g.over(rows, set.List())
		node.Columns = k.q.Twins(g.results)
		for _, larger := range levels {
			if rollsUp && set.Minus(larger.keys).IsEmpty() {
				node.Inputs, node.Calls = []*logical.Node{larger.read}, nil
				for i, call := range g.calls {
					merge := plan.AggregateCall{Func: mergers[call.Func], Type: call.Type, Args: k.q.Refs(larger.results[i : i+1])}
					node.Calls = append(node.Calls, plan.WindowCall{AggregateCall: merge})
				}
			}
		}
		levels = append(levels, level{keys: set, results: node.Columns, read: logical.ReadAgain("grouping set", node)})
		return levels[len(levels)-1]
	}
	union := &logical.Node{Op: logical.Union}
	finest, seen := compute(logical.SetOf(keys...)), map[int64]bool{}
	for _, indexes := range g.sets {
		var set logical.Set
		for _, i := range indexes {
			set.Add(keys[i])
		}
		var outputs []*plan.Expr
		var id int64
		for _, key := range keys {
			if id *= 2; set.Has(key) {
				outputs = append(outputs, k.q.Ref(key))
			} else {
				outputs, id = append(outputs, plan.Null(k.q.Columns[key].Type)), id+1
			}
		}
		// Hive takes a set that is listed twice once.
		if seen[id] && k.Dialect.HiveFunctions {
			continue
		}
		own := finest
		if seen[id] = true; id != 0 {
			own = compute(set)
		}
		outputs = append(outputs, plan.BigInt(id))
		for i, result := range k.q.Refs(own.results) {
			if g.calls[i].Func == aggregate.Count {
				result = plan.Coalesce(result, plan.BigInt(0))
			}
			outputs = append(outputs, result)
		}
		branch, source := k.q.Materialize(own.read, outputs...)
		union.Inputs, union.Sources = append(union.Inputs, branch), append(union.Sources, source)
	}
	outputKeys := k.q.Twins(keys)
	union.Columns = slices.Concat(outputKeys, []plan.Column{g.setID(k.q)}, g.results)
	return union, outputKeys
}
