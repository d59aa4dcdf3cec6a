package plan

import (
	"slices"

	"skep/exec/function"
	"skep/sql/types"
)

// ExprOp is the form of an expression.
type ExprOp uint8

// The forms. Those after OpCall evaluate an argument only for the rows that need it.
const (
	OpColumn ExprOp = iota
	OpConst
	OpCall
	OpAnd
	OpOr
	// OpCase has conditions and results by turns, then the result for all other rows.
	OpCase
	OpCoalesce
)

// Column identifies a column: by an id that is unique in the query while it is planned, and by position once it runs.
type Column int32

// Expr is a typed scalar expression. It is immutable, so trees may share nodes.
type Expr struct {
	Op     ExprOp       `cbor:"1,keyasint,omitempty"`
	Type   types.Type   `cbor:"2,keyasint"`
	Column Column       `cbor:"3,keyasint,omitempty"`
	Value  *types.Value `cbor:"4,keyasint,omitempty"`
	Func   function.ID  `cbor:"5,keyasint,omitempty"`
	Args   []*Expr      `cbor:"6,keyasint,omitempty"`
}

// Ref reads a column.
func Ref(column Column, t types.Type) *Expr { return &Expr{Op: OpColumn, Type: t, Column: column} }

// Const is a constant.
func Const(value types.Value, t types.Type) *Expr { return &Expr{Op: OpConst, Type: t, Value: &value} }

// Bool is TRUE or FALSE.
func Bool(b bool) *Expr { return Const(types.BoolValue(b), types.Boolean) }

// BigInt is a BIGINT constant.
func BigInt(n int64) *Expr { return Const(types.Value{Int: n}, types.BigInt) }

// Null is a NULL of the given type.
func Null(t types.Type) *Expr { return Const(types.NullValue, t) }

// Call applies a resolved function.
func Call(id function.ID, result types.Type, args ...*Expr) *Expr {
	return &Expr{Op: OpCall, Type: result, Func: id, Args: args}
}

// Test is a Call that gives a BOOLEAN.
func Test(id function.ID, args ...*Expr) *Expr { return Call(id, types.Boolean, args...) }

// IsNotNull tests e.
func IsNotNull(e *Expr) *Expr { return Test(function.Not, Test(function.IsNull, e)) }

// If is a CASE with one condition.
func If(condition, then, otherwise *Expr) *Expr {
	return &Expr{Op: OpCase, Type: then.Type, Args: []*Expr{condition, then, otherwise}}
}

// Coalesce is the first argument that is not NULL.
func Coalesce(args ...*Expr) *Expr { return &Expr{Op: OpCoalesce, Type: args[0].Type, Args: args} }

// And joins conditions; with none it is TRUE.
func And(args ...*Expr) *Expr { return connect(OpAnd, args) }

// Or joins conditions; with none it is FALSE.
func Or(args ...*Expr) *Expr { return connect(OpOr, args) }

func connect(op ExprOp, args []*Expr) *Expr {
	var flat []*Expr
	for _, arg := range args {
		flat = append(flat, arg.Operands(op)...)
	}
	switch len(flat) {
	case 0:
		return Bool(op == OpAnd)
	case 1:
		return flat[0]
	}
	return &Expr{Op: op, Type: types.Boolean, Args: flat}
}

// Operands lists what an AND or an OR joins; any other expression is its own only operand.
func (e *Expr) Operands(op ExprOp) []*Expr {
	if e.Op == op {
		return slices.Clip(e.Args)
	}
	return []*Expr{e}
}

// IsCall reports whether e calls the given function.
func (e *Expr) IsCall(id function.ID) bool { return e.Op == OpCall && e.Func == id }

// IsTrue reports whether e is the constant TRUE.
func (e *Expr) IsTrue() bool { return e.Op == OpConst && !e.Value.Null && e.Value.Int != 0 }

// IsNull reports whether e is the constant NULL.
func (e *Expr) IsNull() bool { return e.Op == OpConst && e.Value.Null }

// WithArgs copies e with other arguments.
func (e *Expr) WithArgs(args []*Expr) *Expr {
	changed := *e
	changed.Args = args
	return &changed
}

// As gives e another type that represents its values in the same way.
func (e *Expr) As(t types.Type) *Expr {
	if e.Type.Equal(t) {
		return e
	}
	if e.Op == OpCall {
		// A kernel may depend on its result type, so the call keeps it.
		return &Expr{Op: OpCoalesce, Type: t, Args: []*Expr{e}}
	}
	changed := *e
	changed.Type = t
	return &changed
}

// Equal reports whether two expressions are written alike.
func (e *Expr) Equal(other *Expr) bool {
	if e == other {
		return true
	}
	return e.Op == other.Op && e.Column == other.Column && e.Func == other.Func && e.Type.Equal(other.Type) &&
		(e.Op != OpConst || e.Value.Compare(*other.Value) == 0) && slices.EqualFunc(e.Args, other.Args, (*Expr).Equal)
}

// Any reports whether e or any part of it passes the test.
func (e *Expr) Any(test func(*Expr) bool) bool {
	if test(e) {
		return true
	}
	for _, arg := range e.Args {
		if arg.Any(test) {
			return true
		}
	}
	return false
}

// Exceeds reports whether e has more than so many nodes, a shared one counting each time. It looks no further than that.
func (e *Expr) Exceeds(nodes int) bool {
	return e.Any(func(*Expr) bool {
		nodes--
		return nodes < 0
	})
}

// VisitColumns calls visit for each column reference.
func (e *Expr) VisitColumns(visit func(Column)) {
	if e.Op == OpColumn {
		visit(e.Column)
	}
	for _, arg := range e.Args {
		arg.VisitColumns(visit)
	}
}

// Columns lists the columns that e reads, each once.
func (e *Expr) Columns() []Column {
	var columns []Column
	e.VisitColumns(func(column Column) { columns = append(columns, column) })
	slices.Sort(columns)
	return slices.Compact(columns)
}

// Rewrite applies change to every node, leaves first, and copies only what changes.
func (e *Expr) Rewrite(change func(*Expr) *Expr) *Expr {
	var args []*Expr
	for i, arg := range e.Args {
		if changed := arg.Rewrite(change); changed != arg {
			if args == nil {
				args = slices.Clone(e.Args)
			}
			args[i] = changed
		}
	}
	if args != nil {
		e = e.WithArgs(args)
	}
	return change(e)
}

// Renumber replaces every column.
func (e *Expr) Renumber(replacement func(Column) Column) *Expr {
	return e.Rewrite(func(part *Expr) *Expr {
		if part.Op != OpColumn {
			return part
		}
		return Ref(replacement(part.Column), part.Type)
	})
}

// IsVolatile reports whether two evaluations on one row may differ.
func (e *Expr) IsVolatile() bool {
	return e.Any(func(part *Expr) bool { return part.Op == OpCall && function.TraitsOf(part.Func).Volatile })
}

// CanFail reports whether some row could make e raise an error.
func (e *Expr) CanFail() bool {
	return e.Any(func(part *Expr) bool {
		return part.Op == OpCall && !function.CannotFail(part.Func, TypesOf(part.Args), part.Type)
	})
}

// Describe tells the function package what is known of some arguments.
func Describe(args []*Expr) []function.Arg {
	described := make([]function.Arg, len(args))
	for i, arg := range args {
		described[i] = function.Arg{Type: arg.Type, Const: arg.Value}
	}
	return described
}

// TypesOf lists the expressions' types.
func TypesOf(exprs []*Expr) []types.Type {
	result := make([]types.Type, len(exprs))
	for i, e := range exprs {
		result[i] = e.Type
	}
	return result
}

// Comparison reads e as `column op constant`, whichever way round it was written.
func (e *Expr) Comparison() (column Column, op function.ID, constant types.Value, ok bool) {
	mirror, isComparison := mirrored[e.Func]
	switch {
	case e.Op != OpCall || !isComparison:
	case e.Args[0].Op == OpColumn && e.Args[1].Op == OpConst:
		return e.Args[0].Column, e.Func, *e.Args[1].Value, !e.Args[1].Value.Null
	case e.Args[1].Op == OpColumn && e.Args[0].Op == OpConst:
		return e.Args[1].Column, mirror, *e.Args[0].Value, !e.Args[0].Value.Null
	}
	return 0, "", types.Value{}, false
}

// IsComparison reports whether e is =, <>, <, <=, > or >=.
func (e *Expr) IsComparison() bool { return e.Op == OpCall && mirrored[e.Func] != "" }

var mirrored = map[function.ID]function.ID{
	function.Equal: function.Equal, function.NotEqual: function.NotEqual,
	function.Less: function.Greater, function.LessEqual: function.GreaterEqual,
	function.Greater: function.Less, function.GreaterEqual: function.LessEqual,
}
