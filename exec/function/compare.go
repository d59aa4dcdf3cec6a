package function

import (
	"math"
	"strconv"

	"skep/exec/keys"
	"skep/exec/vector"
	"skep/sql/types"
)

func comparing(s signature) typing {
	return s.then(func(c *call, args []types.Type) (types.Type, error) {
		common, err := comparisonType(c.args, c.dialect)
		if err != nil && len(args) == 2 {
			return common, errMismatch
		}
		for i := range args {
			args[i] = common
		}
		return types.Boolean, err
	})
}

// comparison builds every order from "equal" and "less", by swapping the arguments and negating the answer.
func comparison(id ID, summary, result string, relation vector.Relation, swap, negate bool) declaration {
	return declaration{
		Manual: Manual{"a " + string(id) + " b", summary, "1 " + string(id) + " 2", result},
		names:  string(id), typing: comparing(takes(anything, anything)), cannotFail: true, cheap: true,
		kernel: always(func(args []*vector.Vector, out *vector.Vector) error {
			compareRows(out.Ints, args[vector.Bit(swap)], args[vector.Bit(!swap)], relation, negate)
			return nil
		}),
	}
}

var comparisons = []declaration{
	comparison(Equal, "Whether the values are equal. NaN equals itself.", "false", vector.Equal, false, false),
	comparison(NotEqual, "Whether the values differ. Also written !=.", "true", vector.Equal, false, true),
	comparison(Less, "Whether a comes first. Text is ordered by its bytes.", "true", vector.Less, false, false),
	comparison(LessEqual, "Whether a does not come after b.", "true", vector.Less, true, true),
	comparison(Greater, "Whether a comes after b.", "false", vector.Less, true, false),
	comparison(GreaterEqual, "Whether a does not come before b.", "false", vector.Less, false, true),
	{
		Manual: Manual{"a <=> b", "Equality under which NULL equals NULL. Also written IS NOT DISTINCT FROM.", "NULL <=> NULL", "true"},
		names:  string(NotDistinct), typing: comparing(takes(anything, anything)), seesNulls: true, cannotFail: true,
		body: func(r *row) { r.setBool(vector.Compare(r.in[0], r.i, r.in[1], r.i) == 0) },
		shortcut: everywhere(func(args []*vector.Vector, out *vector.Vector) bool {
			compareRows(out.Ints, args[0], args[1], vector.Equal, false)
			for n, arg := range args {
				for i, null := range arg.Nulls {
					out.Ints[i] = out.Ints[i]&truth(!null) | truth(null)&truth(args[1-n].IsNull(i))
				}
			}
			return true
		}),
	},
	{
		Manual: Manual{"a IN (b, ...)", "Whether a equals one of the others; NULL if it does not and one is NULL.", "2 IN (1, 2)", "true"},
		names:  string(In), typing: comparing(takes(anything, anything).repeating(anything)), seesNulls: true, cannotFail: true,
		kernel: newIn,
	},
	{
		Manual: Manual{"NOT a", "The opposite truth value.", "NOT true", "false"},
		names:  string(Not), typing: takes(aBoolean).gives(types.Boolean), cannotFail: true, cheap: true,
		kernel: always(func(args []*vector.Vector, out *vector.Vector) error {
			flip(out.Ints, args[0].Ints)
			return nil
		}),
	},
	{
		Manual: Manual{"isnull(a)", "Whether a is NULL. Also written a IS NULL.", "isnull(1)", "false"},
		typing: takes(anything).gives(types.Boolean), seesNulls: true, cannotFail: true, cheap: true,
		kernel: always(func(args []*vector.Vector, out *vector.Vector) error {
			clear(out.Ints)
			for i, null := range args[0].Nulls {
				out.Ints[i] = int64(vector.Bit(null))
			}
			return nil
		}),
	},
	{
		Manual: Manual{"isnotnull(a)", "Whether a is not NULL.", "isnotnull(1)", "true"},
		typing: takes(anything).gives(types.Boolean), seesNulls: true, cannotFail: true,
		body: func(r *row) { r.setBool(!r.null(0)) },
	},
	truthTest("istrue", "Whether a is true; false for NULL.", 1, true),
	truthTest("isfalse", "Whether a is false; false for NULL.", 0, true),
	truthTest("isnottrue", "Whether a is false or NULL.", 1, false),
	truthTest("isnotfalse", "Whether a is true or NULL.", 0, false),
	extreme("greatest", "The largest value; NULL if any is.", "5", 1, inHive),
	extreme("greatest", "The largest value that is not NULL.", "5", 1, inPostgres),
	extreme("least", "The smallest value; NULL if any is.", "2", -1, inHive),
	extreme("least", "The smallest value that is not NULL.", "2", -1, inPostgres),
}

func truthTest(name, summary string, value int64, want bool) declaration {
	return declaration{
		Manual: Manual{name + "(a)", summary, name + "(NULL)", strconv.FormatBool(!want)},
		typing: takes(aBoolean).gives(types.Boolean), seesNulls: true, cannotFail: true,
		body: func(r *row) { r.setBool((!r.null(0) && r.int(0) == value) == want) },
	}
}

func extreme(name, summary, result string, direction int, only *condition) declaration {
	return declaration{
		Manual: Manual{name + "(a, ...)", summary, name + "(3, 5, 2)", result},
		only:   only, seesNulls: only == inPostgres, shortcut: everywhere(quickExtreme(direction)),
		typing: takes(anything).repeating(anything).then(func(c *call, args []types.Type) (types.Type, error) {
			common, err := mixer{c.dialect, c.dialect.ImplicitTextConversion}.all(c.args)
			for i := range args {
				args[i] = common
			}
			return common, err
		}),
		body: func(r *row) {
			best := r.in[0]
			for _, other := range r.in[1:] {
				if best.IsNull(r.i) || !other.IsNull(r.i) && vector.Compare(other, r.i, best, r.i) == direction {
					best = other
				}
			}
			r.setFrom(best, r.i)
		},
	}
}

func quickExtreme(direction int) shortcut {
	return func(args []*vector.Vector, out *vector.Vector) bool {
		for n, arg := range args {
			best := args[0]
			if n > 1 {
				best = out
			}
			switch {
			case arg.Nulls != nil || !isNarrow(arg) && !arg.Type.IsFloating():
				return false
			case n == 0 && len(args) > 1:
			case arg.Type.IsFloating():
				sign := float64(direction)
				for i, y := range arg.Floats {
					x := best.Floats[i]
					if out.Floats[i] = [2]float64{x, y}[vector.Bit(sign*y > sign*x)]; math.IsNaN(x) || math.IsNaN(y) {
						return false
					}
				}
			case direction > 0:
				mapPairs(out.Ints, best.Ints, arg.Ints, func(x, y int64) int64 { return max(x, y) })
			default:
				mapPairs(out.Ints, best.Ints, arg.Ints, func(x, y int64) int64 { return min(x, y) })
			}
		}
		return true
	}
}

//go:noinline
func flip(out, in []int64) {
	out = out[:len(in)]
	for i, truth := range in {
		out[i] = truth&1 ^ 1
	}
}

func isNarrow(v *vector.Vector) bool { return v.Highs == nil && v.Type.Layout() == types.LayoutInt }

func compareRows(out []int64, a, b *vector.Vector, relation vector.Relation, negate bool) {
	switch equal := relation == vector.Equal; {
	case isNarrow(a) && isNarrow(b):
		vector.CompareInts(out, a.Ints, b.Ints, relation, negate)
	case a.Type.IsFloating():
		vector.CompareFloats(out, a.Floats, b.Floats, relation, negate)
	case equal && a.Type.Layout() == types.LayoutBytes:
		for i := range out {
			out[i] = truth((a.Spans[i].Len == b.Spans[i].Len && string(a.Bytes(i)) == string(b.Bytes(i))) != negate)
		}
	case !equal && a.Type.Layout() == types.LayoutInt:
		for i := range out {
			x, y := a.Wide(i), b.Wide(i)
			out[i] = (truth(x.High < y.High) | truth(x.High == y.High)&truth(x.Low < y.Low)) ^ truth(negate)
		}
	default:
		for i := range out {
			order := vector.Compare(a, i, b, i)
			out[i] = truth(equal && order == 0 || !equal && order < 0) ^ truth(negate)
		}
	}
}

// newIn looks among the constants all at once, and then tries any other candidates one by one.
func newIn(s *site) (Kernel, error) {
	constants := vector.NewBatch([]types.Type{s.args[0].Type})
	var others []int
	for n := 1; n < len(s.args); n++ {
		if value, ok := constant(s.args, n); ok {
			constants.Columns[0].AppendValue(value)
			constants.Len++
		} else {
			others = append(others, n)
		}
	}
	index, _ := keys.NewIndex(constants, []bool{false})
	var scratch keys.Scratch
	var ids []int32
	tryOthers := s.eachRow(func(r *row) {
		found, unknown := r.out.Ints[r.i] != 0, false
		for _, n := range others {
			unknown = unknown || r.null(n)
			found = found || vector.Compare(r.in[0], r.i, r.in[n], r.i) == 0
		}
		if r.setBool(found); unknown && !found {
			r.setNull()
		}
	}, false)
	return func(args []*vector.Vector, out *vector.Vector) error {
		ids = vector.Resize(ids, out.Len)
		index.Find(&vector.Batch{Len: out.Len, Columns: args[:1]}, ids, &scratch)
		mapEach(out.Ints, ids, func(id int32) int64 { return truth(id != keys.Missing) })
		if out.AddNulls(args[0].Nulls); others == nil {
			return nil
		}
		return tryOthers(args, out)
	}, nil
}
