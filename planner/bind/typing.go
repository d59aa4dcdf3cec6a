package bind

import (
	"math"
	"slices"
	"strings"

	"skep/exec/convert"
	"skep/exec/expr"
	"skep/exec/function"
	"skep/exec/plan"
	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

func (b *Binder) describe(args ...*plan.Expr) []function.Arg {
	described := plan.Describe(args)
	for i, arg := range args {
		_, described[i].Untyped = b.untyped[arg]
	}
	return described
}

func (b *Binder) fold(e *plan.Expr) *plan.Expr { return expr.Folded(b.q.Env, e) }

func (b *Binder) call(at placed, name string, args ...*plan.Expr) *plan.Expr {
	resolved, err := function.Resolve(name, b.describe(args...), b.Dialect)
	check(at, err)
	call := plan.Call(resolved.ID, resolved.Result, b.coerceAll(at, args, resolved.Args)...)
	if function.TraitsOf(call.Func).Strict && slices.ContainsFunc(call.Args, (*plan.Expr).IsNull) {
		return plan.Null(call.Type)
	}
	if folded := b.fold(call); folded != call {
		return folded
	}
	// Making the kernel checks constant arguments, such as a pattern, while the place in the statement is still known.
	_, err = function.NewKernel(call.Func, plan.Describe(call.Args), call.Type, b.q.Env)
	check(at, err)
	return call
}

func (b *Binder) coerceAll(at placed, args []*plan.Expr, to []types.Type) []*plan.Expr {
	coerced := make([]*plan.Expr, len(args))
	for i, arg := range args {
		coerced[i] = b.convert(at, arg, to[i], function.Implicit, b.Dialect)
	}
	return coerced
}

func (b *Binder) convert(at placed, e *plan.Expr, to types.Type, mode function.CastMode, d *dialect.Features) *plan.Expr {
	parameter, untyped := b.untyped[e]
	switch {
	case parameter > 0 && b.Parameters == nil:
		b.ParameterTypes[parameter-1] = to
		return b.unknownValue(to)
	case e.IsNull() || e.Type.Kind == types.KindNull && e.Op == plan.OpColumn:
		return plan.Null(to)
	case e.Type.Equal(to):
		return e
	}
	id, err := function.ResolveCast(b.describe(e)[0], to, mode, d)
	check(at, err)
	if id == "" {
		return e.As(to)
	}
	cast := plan.Call(id, to, e)
	if untyped {
		value, err := expr.Fold(b.q.Env, cast)
		check(at, err)
		return plan.Const(value, to)
	}
	return b.fold(cast)
}

// unknownValue stands for a parameter while only types are wanted. It is NULL, but nothing folds it.
func (b *Binder) unknownValue(t types.Type) *plan.Expr { return plan.Coalesce(plan.Null(t)) }

// unify converts expressions to their common type.
func (b *Binder) unify(at placed, exprs ...*plan.Expr) []*plan.Expr {
	common, err := function.CommonType(b.describe(exprs...), b.Dialect)
	check(at, err)
	return b.coerceAll(at, exprs, slices.Repeat([]types.Type{common}, len(exprs)))
}

// truth makes e a condition.
func (b *Binder) truth(at placed, e *plan.Expr) *plan.Expr {
	if arg := b.describe(e)[0]; e.Type.Kind > types.KindBoolean && !arg.Untyped && (!b.Dialect.ImplicitTextConversion || e.Type.IsNested()) {
		fail(at, sqlerr.DatatypeMismatch, "a condition must be boolean, not %s", e.Type)
	}
	return b.convert(at, e, types.Boolean, function.Explicit, b.Dialect)
}

// raise is an expression that fails for any row that reaches it.
func raise(t types.Type, code sqlerr.Code, message string) *plan.Expr {
	return plan.Call(function.Raise, t, text(string(code)), text(message))
}

func text(s string) *plan.Expr { return plan.Const(types.Value{Bytes: s}, types.String) }

func (b *Binder) literal(literal *ast.Literal) *plan.Expr {
	switch literal.Kind {
	case ast.NullLiteral:
		return plan.Null(types.Null)
	case ast.BooleanLiteral:
		return plan.Bool(literal.Text == "true")
	case ast.StringLiteral:
		e := text(literal.Text)
		b.untyped[e] = 0
		return e
	}
	t := b.numberType(literal)
	value, err := convert.Rules{}.Parse(literal.Text, t)
	check(literal, err)
	return plan.Const(value, t)
}

func (b *Binder) numberType(literal *ast.Literal) types.Type {
	if literal.Suffix != types.KindNull && literal.Suffix != types.KindDecimal {
		return types.Type{Kind: literal.Suffix}
	}
	mantissa, exponent, scientific := strings.Cut(strings.ToLower(literal.Text), "e")
	if literal.Suffix == types.KindNull {
		if n, ok := convert.ParseInteger(literal.Text, false); ok && n >= math.MinInt32 && n <= math.MaxInt32 {
			return types.Int
		} else if ok {
			return types.BigInt
		} else if scientific && b.Dialect.HiveTypeNames {
			return types.Double
		}
	}
	whole, fraction, _ := strings.Cut(strings.TrimLeft(mantissa, "-0"), ".")
	if b.Dialect.HiveDecimalScale {
		fraction = strings.TrimRight(fraction, "0")
	}
	shift, _ := convert.ParseInteger(exponent, false)
	shift = max(min(shift, 1000), -1000)
	wholeDigits, scale := max(len(whole)+int(shift), 0), max(len(fraction)-int(shift), 0)
	if wholeDigits+scale > types.MaxPrecision && (scientific || wholeDigits > types.MaxPrecision) {
		return types.Double
	}
	scale = min(scale, types.MaxPrecision-wholeDigits)
	return types.Decimal(max(wholeDigits+scale, 1), scale)
}

func (b *Binder) parameter(parameter *ast.Parameter) *plan.Expr {
	n := parameter.Number
	if n < 1 || n > math.MaxUint16 || b.Parameters != nil && n > len(b.Parameters) {
		fail(parameter, sqlerr.UndefinedParameter, "there is no parameter $%d", n)
	}
	for len(b.ParameterTypes) < n {
		b.ParameterTypes = append(b.ParameterTypes, types.Null)
	}
	t := b.ParameterTypes[n-1]
	inferred := t.Kind == types.KindNull
	if inferred {
		t = types.String
	}
	e := b.unknownValue(t)
	if b.Parameters != nil {
		e = plan.Const(b.Parameters[n-1], t)
	}
	if inferred {
		b.untyped[e] = n
	}
	return e
}

func (k *block) cast(cast *ast.Cast) *plan.Expr {
	operand, to, d := k.expr(cast.Operand), cast.Type, k.Dialect
	switch {
	case cast.Format != "":
		unsupported(cast, "CAST with FORMAT")
	case cast.Literal:
		d = dialect.Postgres
	case cast.Try:
		d = dialect.Hive
	}
	if to.Kind == types.KindDecimal && to.Precision == 0 {
		to = k.bareNumeric(operand)
	}
	if to.Kind == types.KindInterval && operand.Op == plan.OpConst && operand.Type.IsText() && !operand.Value.Null {
		return k.intervalOf(cast, operand.Value.Bytes, "second")
	}
	if converted := k.convert(cast, operand, to, function.Explicit, d); converted != operand {
		return converted
	}
	// A cast gives even a literal a type of its own.
	typed := *operand
	return &typed
}

// unboundedScale is the fractional digits kept of a number that has no scale of its own.
const unboundedScale = 16

// bareNumeric is PostgreSQL's numeric without a precision, which keeps its argument's scale.
func (b *Binder) bareNumeric(operand *plan.Expr) types.Type {
	if operand.Type.Kind == types.KindDecimal || operand.Type.IsInteger() {
		return operand.Type.AsDecimal()
	}
	if operand.Op == plan.OpConst && operand.Type.IsText() {
		if t := b.numberType(&ast.Literal{Text: strings.TrimSpace(operand.Value.Bytes), Suffix: types.KindDecimal}); t.Kind == types.KindDecimal {
			return t
		}
	}
	return types.Decimal(types.MaxPrecision, unboundedScale)
}

func (k *block) interval(interval *ast.Interval) *plan.Expr {
	value, unit := k.expr(interval.Value), interval.From
	if interval.To != "" || unit == "" {
		if unit = interval.To; unit == "" {
			unit = "second"
		}
	} else if value.Op != plan.OpConst || !value.Type.IsText() {
		return k.call(interval, "to_interval", value, text(unit))
	}
	if value.Op != plan.OpConst || !value.Type.IsText() {
		to, known := map[[2]string]types.Type{
			{"year", "month"}: types.IntervalYearMonth, {"day", "second"}: types.IntervalDayTime,
		}[[2]string{interval.From, interval.To}]
		if !known {
			unsupported(interval, "an interval of these units that is not a literal")
		}
		return k.convert(interval, value, to, function.Explicit, k.Dialect)
	}
	literal := value.Value.Bytes
	if interval.From == "minute" && unit == "second" && strings.Count(literal, ":") == 1 {
		minutes, seconds, _ := strings.Cut(strings.TrimSpace(literal), ":")
		if strings.HasPrefix(minutes, "-") {
			seconds = "-" + seconds
		}
		literal = minutes + " minutes " + seconds + " seconds"
	}
	return k.intervalOf(interval, literal, unit)
}

// intervalOf gives a literal the narrowest of the interval types that holds it.
// As in PostgreSQL, what is less than the last unit is dropped.
func (b *Binder) intervalOf(at placed, literal, lastUnit string) *plan.Expr {
	candidates := []types.Type{types.IntervalDayTime, types.IntervalYearMonth, types.Interval}
	if lastUnit == "year" || lastUnit == "quarter" || lastUnit == "month" {
		candidates = candidates[1:]
	}
	if interval, ok := convert.ParseInterval(literal, lastUnit); ok {
		switch length, _ := convert.IntervalUnit(lastUnit); {
		case b.Dialect.HiveDateArithmetic:
		case lastUnit == "year" || lastUnit == "month":
			interval = convert.Interval{Months: interval.Months - interval.Months%length.Months}
		case lastUnit == "day" || lastUnit == "hour" || lastUnit == "minute":
			interval.Micros -= interval.Micros % length.Micros
		}
		for _, t := range candidates {
			if value, fits := interval.As(t.Kind); fits {
				return plan.Const(types.WideValue(value), t)
			}
		}
	}
	check(at, convert.TextError(literal, types.Interval))
	return nil
}

// Constant computes an expression that reads no row, as a value to be stored in a column of the given type.
func (b *Binder) Constant(e ast.Expr, to types.Type) types.Value {
	k := b.newBlock(relation{}, nil, "a constant")
	bound := b.convert(e, k.expr(e), to, function.Assignment, b.Dialect)
	if len(k.steps) > 0 {
		unsupported(e, "a subquery in place of a constant")
	}
	value, err := expr.Fold(b.q.Env, bound)
	check(e, err)
	return value
}
