package function

import (
	"errors"

	"skep/sql/dialect"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// call is the question that a typing answers.
type call struct {
	args    []Arg
	dialect *dialect.Features
	// loose allows conversions to and from text.
	loose bool
}

// typing settles a call's argument and result types, or returns errMismatch so that the next overload is tried.
type typing func(c *call) (Resolved, error)

var errMismatch = errors.New("the arguments do not fit this overload")

func typed(result types.Type, args ...types.Type) (Resolved, error) {
	return Resolved{Args: args, Result: result}, nil
}

func mismatch() (Resolved, error) { return Resolved{}, errMismatch }

func badArgument(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

// readsAsOther reports whether an argument is text that may be read as another type.
func (c *call) readsAsOther(arg Arg) bool {
	return c.loose && (arg.Untyped || arg.Type.IsText() && c.dialect.ImplicitTextConversion)
}

func isNull(arg Arg) bool { return arg.Type.Kind == types.KindNull }

// parameter gives the type that an argument is cast to, if the argument will do.
type parameter func(c *call, arg Arg) (types.Type, bool)

// converted takes the types that accept allows, and text, as t.
func converted(t types.Type, accept func(types.Type) bool) parameter {
	return func(c *call, arg Arg) (types.Type, bool) {
		return t, isNull(arg) || accept(arg.Type) || c.readsAsOther(arg)
	}
}

// unconverted takes the types that accept allows as they are, and NULL and text as fallback.
func unconverted(fallback types.Type, accept func(types.Type) bool) parameter {
	return func(c *call, arg Arg) (types.Type, bool) {
		if accept(arg.Type) {
			return arg.Type, true
		}
		return fallback, isNull(arg) || c.readsAsOther(arg) && (arg.Untyped || !fallback.IsNested())
	}
}

func ofKind(kind types.Kind) func(types.Type) bool {
	return func(t types.Type) bool { return t.Kind == kind }
}

var (
	aBoolean  = converted(types.Boolean, ofKind(types.KindBoolean))
	anInteger = converted(types.BigInt, func(t types.Type) bool {
		return t.IsInteger() || t.Kind == types.KindDecimal && t.Scale == 0
	})
	aDouble    = converted(types.Double, types.Type.IsNumeric)
	aBinary    = converted(types.Binary, ofKind(types.KindBinary))
	aDate      = converted(types.Date, types.Type.IsDatetime)
	aTimestamp = converted(types.Timestamp, types.Type.IsDatetime)
	anInstant  = converted(types.TimestampTZ, types.Type.IsDatetime)

	anyInteger  = unconverted(types.Int, types.Type.IsInteger)
	anyNumber   = unconverted(types.Double, types.Type.IsNumeric)
	anyInterval = unconverted(types.Interval, types.Type.IsInterval)
	anyArray    = unconverted(types.Array(types.String), ofKind(types.KindArray))
	anyMap      = unconverted(types.Map(types.String, types.String), ofKind(types.KindMap))
)

func anything(_ *call, arg Arg) (types.Type, bool) { return arg.Type, true }

func aText(c *call, arg Arg) (types.Type, bool) {
	return types.String, isNull(arg) || arg.Type.IsText() || c.loose && c.dialect.ImplicitTextConversion && !arg.Type.IsNested()
}

// textOrBinary keeps BINARY.
func textOrBinary(c *call, arg Arg) (types.Type, bool) {
	if arg.Type.Kind == types.KindBinary {
		return arg.Type, true
	}
	return aText(c, arg)
}

// shownAsText takes any value in either dialect.
func shownAsText(*call, Arg) (types.Type, bool) { return types.String, true }

// aMoment is a DATE or a TIMESTAMP, to be read with row.wall.
func aMoment(c *call, arg Arg) (types.Type, bool) {
	if arg.Type.Kind == types.KindDate {
		return arg.Type, true
	}
	return aTimestamp(c, arg)
}

// signature is the usual typing: some parameters, perhaps optional ones, perhaps a repeated one.
type signature struct {
	parameters []parameter
	required   int
	rest       parameter
}

func takes(parameters ...parameter) signature {
	return signature{parameters: parameters, required: len(parameters)}
}

func (s signature) optional(parameters ...parameter) signature {
	s.parameters = append(s.parameters[:len(s.parameters):len(s.parameters)], parameters...)
	return s
}

func (s signature) repeating(rest parameter) signature {
	s.rest = rest
	return s
}

// then finishes the typing with a rule that sees the arguments' settled types, and may change them.
func (s signature) then(rule func(c *call, args []types.Type) (types.Type, error)) typing {
	return func(c *call) (Resolved, error) {
		if len(c.args) < s.required || len(c.args) > len(s.parameters) && s.rest == nil {
			return mismatch()
		}
		args := make([]types.Type, len(c.args))
		for i, arg := range c.args {
			accept := s.rest
			if i < len(s.parameters) {
				accept = s.parameters[i]
			}
			var ok bool
			if args[i], ok = accept(c, arg); !ok {
				return mismatch()
			}
		}
		result, err := rule(c, args)
		return Resolved{Args: args, Result: result}, err
	}
}

func (s signature) gives(result types.Type) typing {
	return s.then(func(*call, []types.Type) (types.Type, error) { return result, nil })
}

// givesFirst makes the result's type the first argument's.
func (s signature) givesFirst() typing {
	return s.then(func(_ *call, args []types.Type) (types.Type, error) { return args[0], nil })
}

// unify gives all of settled the common type of the arguments.
func (c *call) unify(args []Arg, settled []types.Type) (types.Type, error) {
	common, err := CommonType(args, c.dialect)
	for i := range settled {
		settled[i] = common
	}
	return common, err
}
