// Package sample makes random values for tests.
package sample

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strings"

	"skep/exec/calendar"
	"skep/sql/types"
)

// FlatTypes has a type of each representation that is not nested.
var FlatTypes = []types.Type{
	types.Boolean, types.TinyInt, types.SmallInt, types.Int, types.BigInt, types.Float, types.Double,
	types.Decimal(7, 2), types.Decimal(18, 4), types.Decimal(38, 10), types.String, types.Varchar(40), types.Char(40), types.Binary,
	types.Date, types.Timestamp, types.TimestampTZ, types.IntervalYearMonth, types.IntervalDayTime, types.Interval,
}

// NestedTypes has each kind of nested type inside each other.
var NestedTypes = []types.Type{
	types.Array(types.Int),
	types.Array(types.Array(types.String)),
	types.Map(types.String, types.Array(types.Decimal(30, 2))),
	types.Struct(types.Field{Name: "a", Type: types.Double}, types.Field{Name: "b", Type: types.Map(types.Int, types.String)}),
	types.Array(types.Struct(types.Field{Name: "x", Type: types.Date}, types.Field{Name: "y", Type: types.Array(types.Boolean)})),
}

// Source makes values from a seed.
type Source struct {
	*rand.Rand
	// NullShare is the chance of a NULL at each level.
	NullShare float64
}

// New makes a Source without NULLs.
func New(seed uint64) *Source { return &Source{Rand: rand.New(rand.NewPCG(seed, 0))} }

// Digits makes an integer of up to so many digits, with every length equally likely.
func (s *Source) Digits(most int) types.Int128 {
	n := new(big.Int)
	extreme := s.IntN(8) == 0
	for range 1 + s.IntN(most) {
		digit := s.Int64N(10)
		if extreme {
			digit = 9
		}
		n.Mul(n, big.NewInt(10)).Add(n, big.NewInt(digit))
	}
	if s.IntN(2) == 0 {
		n.Neg(n)
	}
	wide, _ := types.Int128FromBig(n)
	return wide
}

// Text makes up to so many characters, some of them awkward. It does not end in a space.
func (s *Source) Text(most int) string {
	alphabet := []rune("aab c,\"\\\n\r\t\x01\x02{}%_é玩N")
	var text []rune
	for range s.IntN(most + 1) {
		text = append(text, alphabet[s.IntN(len(alphabet))])
	}
	return strings.TrimRight(string(text), " ")
}

// Values makes n values, drawn from so many candidates.
func (s *Source) Values(t types.Type, n, candidates int) []types.Value {
	values := make([]types.Value, n)
	for i := range values {
		if i < candidates {
			values[i] = s.Value(t)
		} else {
			values[i] = values[s.IntN(candidates)]
		}
	}
	return values
}

// Value makes one value.
func (s *Source) Value(t types.Type) types.Value {
	if s.Float64() < s.NullShare {
		return types.NullValue
	}
	return s.present(t)
}

func (s *Source) present(t types.Type) (value types.Value) {
	switch {
	case t.Kind == types.KindBoolean:
		value.Int = s.Int64N(2)
	case t.IsInteger():
		least, most := t.IntegerRange()
		value.Int = [...]int64{least, most, s.Int64N(most), -s.Int64N(most), s.Int64N(100), -s.Int64N(100)}[s.IntN(6)]
	case t.IsFloating():
		if value.Float = s.NormFloat64() * math.Pow10(s.IntN(40)-20); t.Kind == types.KindFloat {
			value.Float = float64(float32(value.Float))
		}
	case t.Kind == types.KindDecimal:
		return types.WideValue(s.Digits(int(t.Precision)))
	case t.Layout() == types.LayoutBytes:
		value.Bytes = s.Text(20)
	case t.Kind == types.KindDate:
		value.Int = calendar.MinDate + s.Int64N(calendar.MaxDate-calendar.MinDate)
	case t.IsDatetime():
		value.Int = s.present(types.Date).Int*calendar.Day + s.Int64N(calendar.Day)
	case t.Kind == types.KindIntervalYearMonth:
		value.Int = s.Int64N(2000) - 1000
	case t.Kind == types.KindIntervalDayTime:
		value.Int = s.Int64N(2000*calendar.Day) - 1000*calendar.Day
	case t.Kind == types.KindInterval:
		return types.WideValue(types.Int128{High: s.Int64N(40) - 20, Low: uint64(s.present(types.IntervalDayTime).Int)})
	case t.Kind == types.KindStruct:
		for _, field := range t.Fields {
			value.Items = append(value.Items, s.Value(field.Type))
		}
	default:
		seen := map[string]bool{}
		for range s.IntN(4) {
			if t.Kind == types.KindMap {
				key := s.present(t.Key())
				identity := key.Bytes + key.Wide().Big().String()
				if seen[identity] {
					continue
				}
				seen[identity], value.Items = true, append(value.Items, key)
			}
			value.Items = append(value.Items, s.Value(t.Element()))
		}
	}
	return value
}
