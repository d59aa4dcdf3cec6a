package aggregate

import (
	"fmt"
	"math"
	"math/bits"

	"skep/exec/function"
	"skep/exec/vector"
	"skep/sql/dialect"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

func init() {
	declare(&Function{
		ID: Count, Usage: "count(*), count(x, ...)", Summary: "The number of rows, or of those in which no argument is NULL.",
		Example: "SELECT count(x) FROM (VALUES (1), (NULL), (3)) t(x)", Result: "2",
		MaxArgs: math.MaxInt, Types: countTypes,
		New: func([]function.Arg, types.Type) Accumulator { return &counter{} },
	}, &Function{
		ID: Sum, Usage: "sum(x)", Summary: "The total. It is exact for integers and decimals, and an error if it does not fit.",
		Example: "SELECT sum(x) FROM (VALUES (1), (NULL), (3)) t(x)", Result: "4",
		MinArgs: 1, MaxArgs: 1, Types: sumTypes,
		New: func(_ []function.Arg, result types.Type) Accumulator {
			if result.IsFloating() {
				return &floatSum{}
			}
			return &exactSum{}
		},
	}, &Function{
		ID: Avg, Names: []string{"avg", "mean"}, Usage: "avg(x)", Summary: "The mean.",
		Example: "SELECT avg(x) FROM (VALUES (1), (NULL), (4)) t(x)", Result: "2.5",
		MinArgs: 1, MaxArgs: 1, Types: avgTypes,
	}, &Function{
		ID: CountIf, Usage: "count_if(b)", Summary: "The number of rows in which b is true.",
		Example: "SELECT count_if(x > 1) FROM (VALUES (1), (NULL), (3)) t(x)", Result: "1", MinArgs: 1, MaxArgs: 1,
		Types: func([]function.Arg, *dialect.Features) ([]types.Type, types.Type, error) {
			return []types.Type{types.Boolean}, types.BigInt, nil
		},
	}, &Function{
		ID: ApproxDistinct, Names: []string{"approx_count_distinct", "approx_distinct"}, Usage: "approx_count_distinct(x)",
		Summary: "The same as count(DISTINCT x): it is exact.",
		Example: "SELECT approx_count_distinct(x) FROM (VALUES (1), (1), (3)) t(x)", Result: "2", MinArgs: 1, MaxArgs: 1, Types: countTypes,
	})
}

func countTypes(args []function.Arg, _ *dialect.Features) ([]types.Type, types.Type, error) {
	return typesOf(args), types.BigInt, nil
}

// number is the type in which an argument is added up.
func number(arg function.Arg, d *dialect.Features) (types.Type, error) {
	switch t := arg.Type; {
	case t.IsInteger() || t.Kind == types.KindDecimal:
		return t, nil
	case t.IsFloating() || t.Kind == types.KindNull || arg.Untyped || (t.IsText() || t.Kind == types.KindTimestamp) && d.ImplicitTextConversion:
		return types.Double, nil
	}
	return types.Type{}, fmt.Errorf("%s is not a number", arg.Type)
}

func sumTypes(args []function.Arg, d *dialect.Features) ([]types.Type, types.Type, error) {
	t, err := number(args[0], d)
	if kind := args[0].Type.Kind; kind == types.KindIntervalDayTime || kind == types.KindIntervalYearMonth {
		t, err = args[0].Type, nil
	}
	result := t
	switch {
	case t.Kind == types.KindDecimal && d.HiveDecimalScale:
		result = types.Decimal(min(int(t.Precision)+10, types.MaxPrecision), int(t.Scale))
	case t.Kind == types.KindDecimal || t.Kind == types.KindBigInt && !d.HiveFunctions:
		result = types.Decimal(types.MaxPrecision, int(t.Scale))
	case t.IsInteger():
		result = types.BigInt
	}
	return []types.Type{t}, result, err
}

func avgTypes(args []function.Arg, d *dialect.Features) ([]types.Type, types.Type, error) {
	t, err := number(args[0], d)
	whole, scale := int(t.Precision)-int(t.Scale), int(t.Scale)
	if t.IsInteger() {
		whole = 19
	}
	switch {
	case t.IsFloating() || t.IsInteger() && d.HiveDecimalScale:
		return []types.Type{t}, types.Double, err
	case d.HiveDecimalScale:
		scale = min(scale+4, types.MaxPrecision-whole)
	default:
		scale = max(scale, 16)
	}
	return []types.Type{t}, types.Decimal(min(whole+scale, types.MaxPrecision), scale), err
}

// exactSum adds in int64. A group's total is lows + carries<<64, and carries exists only once something has overflowed.
type exactSum struct {
	lows, carries []int64
	presence      presence
	zeroed        []int64
}

var errSumOverflow = sqlerr.New(sqlerr.NumericValueOutOfRange, "a sum is too large for its type").
	WithHint("Cast the argument to DECIMAL(38, s) or to DOUBLE.")

func (s *exactSum) Grow(groups int) {
	s.presence.grow(groups)
	if s.lows = grow(s.lows, groups); s.carries != nil {
		s.carries = grow(s.carries, groups)
	}
}

func (s *exactSum) Size() int64 { return 8 * int64(cap(s.lows)+cap(s.carries)) }

func (s *exactSum) StateTypes() []types.Type {
	return []types.Type{types.Decimal(types.MaxPrecision, 0)}
}

func (s *exactSum) Update(groups []int32, args *vector.Batch) error {
	column := args.Columns[0]
	s.presence.note(groups, column)
	done := 0
	if column.Highs == nil {
		values := column.Ints
		if column.Nulls != nil {
			s.zeroed = vector.Resize(s.zeroed, column.Len)
			for i, null := range column.Nulls {
				s.zeroed[i] = values[i] & int64(vector.Bit(null)-1)
			}
			values = s.zeroed
		}
		if groups == nil {
			s.lows[0], done = addAll(s.lows[0], values)
		} else if len(s.lows) <= fewGroups && addFew(s.lows, groups, values) {
			done = len(values)
		} else {
			done = addByGroup(s.lows, groups, values)
		}
	}
	if done < column.Len && !s.addWide(groups, column, done) {
		return errSumOverflow
	}
	return nil
}

// addAll stops before the first value that would overflow, and says how many it added. So does addByGroup.
//
//go:noinline
func addAll(total int64, values []int64) (int64, int) {
	for i, value := range values {
		next := total + value
		if (total^next)&(value^next) < 0 {
			return total, i
		}
		total = next
	}
	return total, len(values)
}

//go:noinline
func addByGroup(totals []int64, groups []int32, values []int64) int {
	for i, value := range values[:len(groups)] {
		total := &totals[groups[i]]
		next := *total + value
		if (*total^next)&(value^next) < 0 {
			return i
		}
		*total = next
	}
	return len(groups)
}

// With few groups, neighbouring rows are often in one, and each addition would wait for the last. So there are four
// sets of totals, which take turns.
const fewGroups = 64

type lanes [4][fewGroups]int64

func (l *lanes) addTo(totals []int64) {
	for group := range totals {
		totals[group] += l[0][group] + l[1][group] + l[2][group] + l[3][group]
	}
}

// addFew adds all the values, or reports that they are too large to be sure of and adds none.
//
//go:noinline
func addFew(totals []int64, groups []int32, values []int64) bool {
	const limit = 1 << 61 / vector.BatchSize
	var l lanes
	var outside int64
	i := 0
	for values = values[:len(groups)]; i+4 <= len(groups); i += 4 {
		g, v := groups[i:i+4:i+4], values[i:i+4:i+4]
		l[0][g[0]&(fewGroups-1)] += v[0]
		l[1][g[1]&(fewGroups-1)] += v[1]
		l[2][g[2]&(fewGroups-1)] += v[2]
		l[3][g[3]&(fewGroups-1)] += v[3]
		outside |= (v[0] + limit) | (v[1] + limit) | (v[2] + limit) | (v[3] + limit)
	}
	for ; i < len(groups); i++ {
		l[0][groups[i]&(fewGroups-1)] += values[i]
		outside |= values[i] + limit
	}
	for _, total := range totals {
		outside |= total/(2*vector.BatchSize) + limit
	}
	if uint64(outside) >= 2*limit {
		return false
	}
	l.addTo(totals)
	return true
}

func (s *exactSum) total(group int) types.Int128 {
	return types.Value{Int: s.lows[group], Excess: s.carries[group]}.Wide()
}

// addWide adds the rows from first on, and reports false if a total passes 128 bits.
//
//go:noinline
func (s *exactSum) addWide(groups []int32, column *vector.Vector, first int) bool {
	if s.carries == nil {
		s.carries = make([]int64, len(s.lows))
	}
	lows, carries, highs, nulls := s.lows, s.carries[:len(s.lows)], column.Highs, column.Nulls
	var overflow int64
	for row := first; row < len(column.Ints); row++ {
		if nulls != nil && nulls[row] {
			continue
		}
		group, value := groupOf(groups, row), column.Ints[row]
		high, totalHigh := value>>63, carries[group]+lows[group]>>63
		if highs != nil {
			high = highs[row]
		}
		low, carry := bits.Add64(uint64(lows[group]), uint64(value), 0)
		nextHigh := totalHigh + high + int64(carry)
		overflow |= (totalHigh ^ nextHigh) & (high ^ nextHigh)
		lows[group], carries[group] = int64(low), nextHigh-int64(low)>>63
	}
	return overflow >= 0
}

func (s *exactSum) Merge(groups []int32, state *vector.Batch) error { return s.Update(groups, state) }

func (s *exactSum) State(first int, out []*vector.Vector) {
	totals := out[0]
	copy(totals.Ints, s.lows[first:])
	s.presence.markNulls(first, totals)
	if s.carries != nil {
		for i := range totals.Len {
			totals.SetWide(i, s.total(first+i))
		}
	}
}

func (s *exactSum) Final(first int, out *vector.Vector) error {
	s.State(first, []*vector.Vector{out})
	if out.Type.Kind != types.KindDecimal {
		if out.Highs != nil {
			return errSumOverflow
		}
		return nil
	}
	if out.Highs != nil || !out.Type.MayBeWide() {
		for i := range out.Len {
			if !out.Wide(i).FitsPrecision(int(out.Type.Precision)) {
				return errSumOverflow
			}
		}
	}
	return nil
}

type floatSum struct {
	totals   []float64
	presence presence
}

func (s *floatSum) Grow(groups int) {
	s.presence.grow(groups)
	s.totals = grow(s.totals, groups)
}

func (s *floatSum) Size() int64              { return 8 * int64(cap(s.totals)) }
func (s *floatSum) StateTypes() []types.Type { return []types.Type{types.Double} }

func (s *floatSum) Update(groups []int32, args *vector.Batch) error {
	column := args.Columns[0]
	s.presence.note(groups, column)
	totals, nulls := s.totals, column.Nulls
	if groups == nil && nulls == nil {
		total := totals[0]
		for _, value := range column.Floats {
			total += value
		}
		totals[0] = total
		return nil
	}
	for row, value := range column.Floats {
		if nulls == nil || !nulls[row] {
			totals[groupOf(groups, row)] += value
		}
	}
	return nil
}

func (s *floatSum) Merge(groups []int32, state *vector.Batch) error { return s.Update(groups, state) }

func (s *floatSum) State(first int, out []*vector.Vector) {
	copy(out[0].Floats, s.totals[first:])
	s.presence.markNulls(first, out[0])
}

func (s *floatSum) Final(first int, out *vector.Vector) error {
	s.State(first, []*vector.Vector{out})
	return nil
}
