package expr

import (
	"math"
	"testing"

	"skep/exec/function"
	"skep/exec/internal/sample"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

// exprMaker makes expressions of three BIGINT columns.
type exprMaker struct{ *sample.Source }

func (m exprMaker) number(depth int) *plan.Expr {
	switch choice := m.IntN(4 + 3*vector.Bit(depth > 0)); choice {
	case 0, 1, 2:
		return plan.Ref(plan.Column(choice), types.BigInt)
	case 3:
		return plan.Const(m.small(), types.BigInt)
	case 4:
		return plan.Call("+", types.BigInt, m.number(0), m.number(0))
	}
	return m.choice(depth-1, func() *plan.Expr { return m.number(depth - 1) })
}

func (m exprMaker) small() types.Value {
	if m.Float64() < m.NullShare {
		return types.NullValue
	}
	return types.Value{Int: m.Int64N(4)}
}

func (m exprMaker) choice(depth int, result func() *plan.Expr) *plan.Expr {
	var args []*plan.Expr
	for range 1 + m.IntN(3) {
		args = append(args, m.condition(depth), result())
	}
	return &plan.Expr{Op: plan.OpCase, Type: args[1].Type, Args: append(args, result())}
}

func (m exprMaker) condition(depth int) *plan.Expr {
	if depth <= 0 || m.IntN(3) == 0 {
		return plan.Test(function.Less, m.number(depth-1), m.number(0))
	}
	return []func(...*plan.Expr) *plan.Expr{plan.And, plan.Or}[m.IntN(2)](m.condition(depth-1), m.condition(depth-1))
}

// interpret evaluates one row as SQL defines it, and reports false for an overflow.
func interpret(e *plan.Expr, row []types.Value) (types.Value, bool) {
	switch e.Op {
	case plan.OpColumn:
		return row[e.Column], true
	case plan.OpConst:
		return *e.Value, true
	case plan.OpCall:
		a, okA := interpret(e.Args[0], row)
		b, okB := interpret(e.Args[1], row)
		if a.Null || b.Null {
			return types.NullValue, okA && okB
		} else if e.Func == function.Less {
			return types.BoolValue(a.Int < b.Int), okA && okB
		}
		return types.Value{Int: a.Int + b.Int}, okA && okB && a.Int+b.Int >= 0
	case plan.OpCase:
		for args := e.Args; ; args = args[2:] {
			value, ok := interpret(args[0], row)
			if !ok || len(args) == 1 {
				return value, ok
			} else if !value.Null && value.Int != 0 {
				return interpret(args[1], row)
			}
		}
	}
	result := types.BoolValue(e.Op == plan.OpAnd)
	for _, arg := range e.Args {
		if value, ok := interpret(arg, row); !ok || !value.Null && (value.Int != 0) == (e.Op == plan.OpOr) {
			return value, ok
		} else if value.Null {
			result = value
		}
	}
	return result, true
}

func TestConditionalsAgreeWithOneRowAtATime(t *testing.T) {
	m := exprMaker{sample.New(1)}
	label := func() *plan.Expr { return plan.Const(m.Value(types.String), types.String) }
	for try := range 4000 {
		m.NullShare = []float64{0, 0.25}[try%2]
		e := []*plan.Expr{m.number(2), m.condition(2), m.choice(1, label)}[try%3]
		program, err := Compile(function.Env{}, e)
		if err != nil {
			t.Fatal(err)
		}
		for range 3 {
			in, wanted, allFit := vector.NewBatch([]types.Type{types.BigInt, types.BigInt, types.BigInt}), vector.New(e.Type), true
			for range 1 + m.IntN(20) {
				row := []types.Value{m.small(), m.small(), m.small()}
				if m.IntN(30) == 0 {
					row[0] = types.Value{Int: math.MaxInt64}
				}
				for c, column := range in.Columns {
					column.AppendValue(row[c])
				}
				value, fits := interpret(e, row)
				wanted.AppendValue(value)
				in.Len, allFit = in.Len+1, allFit && fits
			}
			out, err := program.Eval(in)
			if (err == nil) != allFit {
				t.Fatalf("try %d: got the error %v", try, err)
			}
			for i := 0; err == nil && i < in.Len; i++ {
				if vector.Compare(out.Columns[0], i, wanted, i) != 0 {
					t.Fatalf("try %d: got %+v, want %+v", try, out.Columns[0].Value(i), wanted.Value(i))
				}
			}
		}
	}
}
