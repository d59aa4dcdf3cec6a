package bind

import (
	"slices"

	"skep/exec/aggregate"
	"skep/exec/function"
	"skep/exec/plan"
	"skep/exec/window"
	"skep/planner/logical"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// definition fills in what a window takes from those that it names.
func (k *block) definition(w *ast.Window) ast.Window {
	whole := *w
	for range len(k.windows) + 1 {
		if whole.Base == "" {
			return whole
		}
		at := slices.IndexFunc(k.windows, func(named ast.NamedWindow) bool { return named.Name == whole.Base })
		if at < 0 {
			fail(w, sqlerr.UndefinedObject, "window %q does not exist", whole.Base)
		}
		base := k.windows[at].Window
		if whole.Base = base.Base; whole.PartitionBy == nil {
			whole.PartitionBy = base.PartitionBy
		}
		if whole.OrderBy == nil {
			whole.OrderBy = base.OrderBy
		}
		if whole.Frame == nil {
			whole.Frame = base.Frame
		}
	}
	fail(w, sqlerr.WindowingError, "window %q is defined by itself", w.Base)
	return whole
}

func (k *block) window(call *ast.Call, asAggregate *aggregate.Function) *plan.Expr {
	if k.clause != "" {
		fail(call, sqlerr.WindowingError, "window functions are not allowed in %s", k.clause)
	}
	if call.OrderBy != nil && !takesOrderAsArgument(call, k.Dialect) {
		unsupported(call, "ORDER BY among the arguments of a window function")
	}
	over := k.definition(call.Over)
	spec := &logical.Node{Op: logical.Window, Inputs: []*logical.Node{nil}, Exprs: k.exprs(over.PartitionBy)}
	for _, item := range over.OrderBy {
		spec.Exprs, spec.Order = append(spec.Exprs, k.expr(item.Expr)), append(spec.Order, direction(item))
	}
	bound := plan.WindowCall{AggregateCall: k.aggregateCall(call), Frame: k.frame(over, spec), IgnoreNulls: call.IgnoreNulls}
	add := func(resolved plan.AggregateCall) *plan.Expr {
		bound.AggregateCall = resolved
		return k.addWindowCall(call, spec, bound)
	}
	declared := window.Named(call.Name)
	if declared == nil {
		if asAggregate == nil {
			fail(call, sqlerr.WrongObjectType, "%s is neither a window function nor an aggregate", call.Name)
		}
		return k.resolveAggregate(call, asAggregate, bound.AggregateCall, add)
	}
	if call.Distinct || call.Filter != nil {
		unsupported(call, "DISTINCT or FILTER with "+call.Name)
	}
	args := bound.Args
	// Hive writes IGNORE NULLS as a second argument.
	if (call.Name == "first_value" || call.Name == "last_value") && len(args) == 2 && args[1].Op == plan.OpConst && args[1].Type.Kind == types.KindBoolean {
		bound.IgnoreNulls, args = args[1].IsTrue(), args[:1]
	}
	resolved, err := declared.Resolve(k.describe(args...), k.Dialect)
	check(call, err)
	return add(plan.AggregateCall{Func: resolved.ID, Type: resolved.Result, Args: k.coerceAll(call, args, resolved.Args)})
}

// addWindowCall shares a sort with earlier calls over the same window, unless it needs something computed since.
func (k *block) addWindowCall(at placed, spec *logical.Node, call plan.WindowCall) *plan.Expr {
	var node *logical.Node
	reads := logical.ColumnsOf(aggregate.Inputs(call.AggregateCall)...)
	for _, earlier := range slices.Backward(k.steps) {
		if earlier.node.Op != logical.Window || slices.ContainsFunc(earlier.node.Columns, reads.Has) {
			break
		}
		if slices.Equal(earlier.node.Order, spec.Order) && slices.EqualFunc(earlier.node.Exprs, spec.Exprs, (*plan.Expr).Equal) {
			node = earlier.node
		}
	}
	if node == nil {
		node = spec.Copy()
		k.steps = append(k.steps, &step{at: at, node: node})
	}
	result := k.q.NewColumn(string(call.Func), call.Type)
	node.Calls, node.Columns = append(node.Calls, call), append(node.Columns, result)
	return k.q.Ref(result)
}

func direction(item ast.OrderItem) plan.SortKey {
	return plan.SortKey{Descending: item.Descending, NullsFirst: item.NullsFirst}
}

func (k *block) frame(over ast.Window, spec *logical.Node) plan.Frame {
	if over.Frame == nil {
		return plan.Frame{Start: plan.Bound{Unbounded: true}}
	}
	if over.Frame.Exclude != ast.ExcludeNothing {
		unsupported(over, "EXCLUDE in a window frame")
	}
	units := map[ast.FrameUnit]plan.FrameUnit{ast.RowsFrame: plan.RowsFrame, ast.RangeFrame: plan.RangeFrame, ast.GroupsFrame: plan.GroupsFrame}
	unit := units[over.Frame.Unit]
	return plan.Frame{Unit: unit, Start: k.bound(unit, over.Frame.Start, spec), End: k.bound(unit, over.Frame.End, spec)}
}

func (k *block) bound(unit plan.FrameUnit, bound ast.Bound, spec *logical.Node) plan.Bound {
	at := bound.Offset
	if at == nil {
		return plan.Bound{Unbounded: bound.Kind != ast.CurrentRow}
	}
	offset := k.expr(at)
	if !logical.ColumnsOf(offset).IsEmpty() || offset.IsNull() || offset.Op == plan.OpConst && (offset.Value.Wide().Sign() < 0 || offset.Value.Float < 0) {
		fail(at, sqlerr.WindowingError, "a frame's offset must be a constant that is not negative or NULL")
	}
	if unit != plan.RangeFrame {
		rows := k.Constant(at, types.BigInt).Int
		if bound.Kind == ast.Preceding {
			rows = -rows
		}
		return plan.Bound{Offset: rows}
	}
	if len(spec.Order) != 1 {
		fail(at, sqlerr.WindowingError, "RANGE with an offset needs exactly one ORDER BY column")
	}
	key, operator := spec.Exprs[len(spec.Exprs)-1], "+"
	if (bound.Kind == ast.Preceding) != spec.Order[0].Descending {
		operator = "-"
	}
	switch {
	case key.Type.IsInteger():
		key = key.As(types.BigInt)
	case key.Type.IsDatetime() && offset.Type.IsNumeric():
		// Hive counts days between dates, and seconds between timestamps.
		unitName := "second"
		if key.Type.Kind == types.KindDate {
			unitName = "day"
		}
		offset = k.call(at, "to_interval", offset, text(unitName))
	case key.Type.IsText() && k.Dialect.HiveFunctions:
		// To Hive, different strings are infinitely far apart.
		return plan.Bound{}
	case !key.Type.IsNumeric() && !key.Type.IsDatetime() && !key.Type.IsInterval():
		unsupported(at, "RANGE with an offset over "+key.Type.String())
	}
	edge := k.call(at, operator, key, offset)
	return plan.Bound{Key: k.convert(at, key, edge.Type, function.Implicit, k.Dialect), Edge: edge}
}
