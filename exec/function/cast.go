package function

import (
	"strings"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/dialect"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// The casts, by what they do with a value that does not fit, and whose text forms they use.
const (
	strictCast     ID = "cast"
	lenientCast    ID = "cast.hive"
	assignCast     ID = "cast.assign"
	hiveAssignCast ID = "cast.assign.hive"
)

var castRules = map[ID]convert.Rules{
	strictCast:     {},
	lenientCast:    {Style: convert.Style{Hive: true}, Lenient: true},
	assignCast:     {KeepWhole: true},
	hiveAssignCast: {Style: convert.Style{Hive: true}, KeepWhole: true},
}

// IsCast reports whether ResolveCast gives this id.
func IsCast(id ID) bool { return strings.HasPrefix(string(id), string(strictCast)) }

// ResolveCast chooses a conversion. It returns "" when every value is already one of the other type.
func ResolveCast(from Arg, to types.Type, mode CastMode, d *dialect.Features) (ID, error) {
	if convert.SameRepresentation(from.Type, to) {
		return "", nil
	}
	id := strictCast
	switch {
	case mode == Assignment && d.LenientCasts:
		id = hiveAssignCast
	case mode == Assignment:
		id = assignCast
	case mode == Implicit && from.Type.IsNumeric() && to.IsNumeric():
		// A number that an operator cannot hold is an overflow in either dialect, never a NULL.
	case d.LenientCasts:
		id = lenientCast
	}
	if id == assignCast && from.Type.IsText() && !from.Untyped && !to.IsText() {
		return "", sqlerr.New(sqlerr.DatatypeMismatch, "a value of type %s cannot be stored as %s", from.Type, to).
			WithHint("Add a CAST, or SET dialect = %s, which converts it.", dialect.Hive.Name)
	}
	_, err := castRules[id].Caster(from.Type, to)
	return id, err
}

// internalFunctions have ids for the planner to use, and no names in SQL.
func internalFunctions() []declaration {
	declarations := []declaration{
		{names: "decimal_avg", body: decimalAverage, shortcut: quickDecimalQuotient}, {names: string(Raise), kernel: always(raise)},
	}
	for id, rules := range castRules {
		declarations = append(declarations, declaration{
			names: string(id), cannotFail: rules.Lenient, cheap: true,
			kernel: func(s *site) (Kernel, error) { return s.cast(rules) },
		})
	}
	return declarations
}

func raise(args []*vector.Vector, _ *vector.Vector) error {
	return sqlerr.New(sqlerr.Code(args[0].Bytes(0)), "%s", args[1].Bytes(0))
}

func (s *site) cast(rules convert.Rules) (Kernel, error) {
	rules.Zone = s.env.TimeZone
	caster, err := rules.Caster(s.args[0].Type, s.result)
	return func(args []*vector.Vector, out *vector.Vector) error { return caster(args[0], out) }, err
}

// decimalAverage divides a sum by a count.
func decimalAverage(r *row) {
	if r.int(1) == 0 {
		r.setNull()
		return
	}
	r.setNumber(r.wide(0).QuoShifted(r.wide(1), int(r.result.Scale)-int(r.args[0].Type.Scale)))
}
