package function

import (
	"slices"
	"strings"
	"unicode/utf8"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/dialect"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// CommonType is the type that the branches of a CASE, a UNION, VALUES or coalesce are all cast to.
func CommonType(args []Arg, d *dialect.Features) (types.Type, error) {
	return mixer{dialect: d}.all(args)
}

// mixer finds common types. When values are to be compared, no digit may be rounded away, and text gives way to the
// other type where in a CASE the other type would become text.
type mixer struct {
	dialect   *dialect.Features
	comparing bool
}

func (m mixer) all(args []Arg) (types.Type, error) {
	common := types.Null
	for _, untyped := range []bool{false, true} {
		for _, arg := range args {
			if arg.Untyped != untyped {
				continue
			}
			t := arg.Type
			if untyped {
				t = m.adopt(arg, common)
			} else if common.Kind == types.KindDecimal {
				t = operandDecimal(arg)
			}
			mixed, ok := m.pair(common, t)
			if !ok && m.meetAsText(args) {
				return types.String, nil
			}
			if !ok {
				return common, sqlerr.New(sqlerr.DatatypeMismatch, "types %s and %s cannot be matched", common, t).
					WithHint("CAST one to the other's type.")
			}
			common = mixed
		}
	}
	return common, nil
}

// meetAsText reports whether values that have no other type in common may all become text, because one is.
func (m mixer) meetAsText(args []Arg) bool {
	return m.dialect.ImplicitTextConversion && slices.ContainsFunc(args, func(arg Arg) bool { return arg.Type.IsText() }) &&
		!slices.ContainsFunc(args, func(arg Arg) bool { return arg.Type.IsNested() })
}

// adopt gives the type that an untyped argument takes beside another: one that loses nothing of a literal.
func (m mixer) adopt(arg Arg, other types.Type) types.Type {
	switch {
	case other.Kind == types.KindChar && arg.Const != nil && m.comparing:
		return types.Char(max(1, utf8.RuneCountInString(arg.Const.Bytes)))
	case other.Kind == types.KindNull || other.IsText():
		return types.String
	case arg.Const != nil && !arg.Const.Null && m.dialect.ImplicitTextConversion:
		return types.String
	case other.Kind == types.KindDecimal:
		return literalDecimal(arg)
	case other.IsInterval():
		return types.Interval
	}
	return other
}

func literalDecimal(arg Arg) types.Type {
	if arg.Const != nil {
		text := strings.TrimLeft(strings.TrimSpace(arg.Const.Bytes), "+-0")
		whole, fraction, _ := strings.Cut(text, ".")
		if digits := len(whole) + len(fraction); digits <= types.MaxPrecision && !strings.ContainsAny(text, "eE") {
			return types.Decimal(max(digits, 1), len(fraction))
		}
	}
	return types.Decimal(types.MaxPrecision, postgresScale)
}

// operandDecimal gives an integer's type beside a decimal; a constant counts its own digits.
func operandDecimal(arg Arg) types.Type {
	if arg.Type.IsInteger() && arg.Const != nil {
		return types.Decimal(arg.Const.Wide().Digits(), 0)
	}
	return arg.Type.AsDecimal()
}

func (m mixer) pair(a, b types.Type) (types.Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	hive := m.dialect.ImplicitTextConversion
	switch {
	case a.Kind == types.KindNull:
		return b, true
	case a.IsNested():
		return m.nested(a, b)
	case a.IsNumeric() && b.IsNumeric():
		return m.numbers(a, b), true
	case a.IsText() && b.IsText():
		if a.Kind == types.KindString {
			return a, true
		}
		return types.Type{Kind: a.Kind, Length: max(a.Length, b.Length)}, true
	case a.IsInterval() && b.IsInterval() && a.Kind != b.Kind:
		return types.Interval, true
	case a.Kind == b.Kind, a.IsDatetime() && b.IsDatetime():
		return b, true
	case !hive || b.IsNested():
		return b, false
	case !m.comparing:
		return types.String, a.IsText() || b.IsText()
	case a.IsText():
		return b, true
	case a.Kind == types.KindBoolean && b.IsText():
		return a, true
	}
	return types.Double, a.Kind <= types.KindDecimal && (b.IsNumeric() || b.IsText() || b.Kind == types.KindTimestamp)
}

// numbers takes its types in the order of their kinds.
func (m mixer) numbers(a, b types.Type) types.Type {
	switch {
	case a.Kind == types.KindDouble || b.Kind == types.KindDouble:
		return types.Double
	case a.Kind == types.KindFloat || b.Kind == types.KindFloat:
		if m.comparing && a.Kind != b.Kind && !m.dialect.HiveTypeNames {
			return types.Double
		}
		return types.Float
	case b.IsInteger():
		return b
	}
	a = a.AsDecimal()
	whole, scale := max(a.WholeDigits(), b.WholeDigits()), int(max(a.Scale, b.Scale))
	if m.comparing {
		return types.Decimal(min(whole+scale, types.MaxPrecision), scale)
	}
	return fitDecimal(whole, scale, m.dialect)
}

func (m mixer) nested(a, b types.Type) (types.Type, bool) {
	if a.Kind != b.Kind || len(a.Fields) != len(b.Fields) {
		return a, false
	}
	a.Fields = slices.Clone(a.Fields)
	for i := range a.Fields {
		var ok bool
		if a.Fields[i].Type, ok = m.pair(a.Fields[i].Type, b.Fields[i].Type); !ok {
			return a, false
		}
	}
	return a, true
}

// The fractional digits that a quotient has at least, and that a result too wide for 38 digits keeps.
const (
	hiveScale     = 6
	postgresScale = 16
)

// fitDecimal makes a type of at most 38 digits: the whole digits are kept, and the scale gives way as far as it may.
func fitDecimal(whole, scale int, d *dialect.Features) types.Type {
	if whole+scale <= types.MaxPrecision {
		return types.Decimal(max(whole+scale, 1), scale)
	}
	least := postgresScale
	if d.HiveDecimalScale {
		least = hiveScale
	}
	return types.Decimal(types.MaxPrecision, max(types.MaxPrecision-whole, min(scale, least)))
}

// comparisonType is the type in which values are compared. Where the answer is the same, constants take the type of
// the one argument that varies, so that a scan can test a column as it is stored.
func comparisonType(args []Arg, d *dialect.Features) (types.Type, error) {
	common, err := mixer{d, true}.all(args)
	if err != nil {
		return common, err
	}
	if common.IsFloating() && args[0].Type.IsText() && slices.ContainsFunc(args[1:], namesNoNumber) {
		// Comparing as numbers would lose a match that the list spells out.
		return types.String, nil
	}
	if common.Kind == types.KindInterval {
		return types.IntervalDayTime, nil
	}
	varying := slices.IndexFunc(args, func(arg Arg) bool { return arg.Const == nil })
	if varying < 0 || args[varying].Type.Equal(common) {
		return common, nil
	}
	for i, arg := range args {
		if i != varying && !standsFor(arg, args[varying].Type, common) {
			return common, nil
		}
	}
	return args[varying].Type, nil
}

func namesNoNumber(arg Arg) bool {
	if arg.Const == nil || arg.Const.Null || !arg.Type.IsText() {
		return false
	}
	_, isNumber := convert.ParseFloat(strings.TrimSpace(arg.Const.Bytes), 64)
	return !isNumber
}

// standsFor reports whether a constant means the same after a cast to a column's type as it does in the common type.
func standsFor(arg Arg, column, common types.Type) bool {
	exactNumber := column.IsNumeric() && !column.IsFloating() && !common.IsFloating()
	date := column.Kind == types.KindDate && common.Kind == types.KindTimestamp
	if arg.Const == nil || !exactNumber && !date {
		return false
	}
	direct, ok1 := castValue(*arg.Const, arg.Type, common)
	narrowed, ok2 := castValue(*arg.Const, arg.Type, column)
	back, ok3 := castValue(narrowed, column, common)
	return ok1 && ok2 && ok3 && back.Compare(direct) == 0
}

func castValue(value types.Value, from, to types.Type) (types.Value, bool) {
	caster, err := convert.Rules{}.Caster(from, to)
	out := vector.New(to)
	if err != nil || caster.Run(vector.Of(from, value), out) != nil {
		return types.NullValue, false
	}
	return out.Value(0), true
}
