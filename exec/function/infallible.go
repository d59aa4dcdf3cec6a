package function

import "skep/sql/types"

// CannotFail reports whether a call raises no error for any values of its arguments' types.
func CannotFail(id ID, args []types.Type, result types.Type) bool {
	// A decimal result has room for every value, unless its precision had to be cut.
	roomy := result.Kind == types.KindDecimal && result.Precision < types.MaxPrecision
	switch id {
	case "+", "-", "*":
		return len(args) == 2 && (roomy || result.IsFloating())
	case "decimal_avg":
		return roomy
	case strictCast, assignCast:
		return holdsAll(args[0], result)
	}
	return TraitsOf(id).CannotFail
}

func holdsAll(from, to types.Type) bool {
	const bigIntDigits = 19
	switch {
	case !from.IsNumeric():
		return false
	case to.IsInteger():
		return from.IsInteger() && from.Kind <= to.Kind
	case to.Kind != types.KindDecimal:
		return to.Kind == types.KindDouble
	case from.IsInteger():
		return to.WholeDigits() >= bigIntDigits
	}
	return from.Kind == types.KindDecimal && to.Scale >= from.Scale && to.WholeDigits() >= from.WholeDigits()
}
