package function

import (
	"math"
	"slices"

	"skep/exec/calendar"
	"skep/exec/convert"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

var (
	anyDatetime = unconverted(types.Timestamp, types.Type.IsDatetime)
	justDate    = func(_ *call, arg Arg) (types.Type, bool) { return types.Date, arg.Type.Kind == types.KindDate }
	dayCount    = func(_ *call, arg Arg) (types.Type, bool) { return types.BigInt, arg.Type.IsInteger() || isNull(arg) }
)

// commutative also accepts two arguments the other way round.
func commutative(t typing) typing {
	return func(c *call) (Resolved, error) {
		resolved, err := t(c)
		if err != nil && len(c.args) == 2 {
			if resolved, err = t(&call{[]Arg{c.args[1], c.args[0]}, c.dialect, c.loose}); err == nil {
				slices.Reverse(resolved.Args)
			}
		}
		return resolved, err
	}
}

// position finds which of two arguments is of a family.
func (r *row) position(inFamily func(types.Type) bool) int {
	if inFamily(r.args[0].Type) {
		return 0
	}
	return 1
}

var movedByInterval = takes(anyDatetime, anyInterval).then(func(c *call, args []types.Type) (types.Type, error) {
	staysDate := c.dialect.HiveDateArithmetic && args[1].Kind == types.KindIntervalYearMonth
	if args[0].Kind == types.KindDate && !staysDate {
		return types.Timestamp, nil
	}
	return args[0], nil
})

var intervalOperands = takes(anyInterval, anyInterval).then(func(_ *call, args []types.Type) (types.Type, error) {
	if args[0].Kind != args[1].Kind {
		return types.Interval, nil
	}
	return args[0], nil
})

var scaledInterval = takes(anyInterval, anyNumber).then(func(_ *call, args []types.Type) (types.Type, error) {
	if args[0].Kind == types.KindIntervalYearMonth && !args[1].IsInteger() {
		return types.Interval, nil
	}
	return args[0], nil
})

var datetimeArithmetic = []declaration{
	{
		Manual: Manual{"date + days", "A later date.", "DATE '2024-02-28' + 2", "2024-03-01"},
		names:  "+", variant: "days", typing: commutative(takes(justDate, dayCount).gives(types.Date)),
		body: func(r *row) { r.setDate(r.int(0), r.int(1)) }, shortcut: quickDays(addInts),
	},
	{
		Manual: Manual{"date - days", "An earlier date.", "DATE '2024-03-01' - 1", "2024-02-29"},
		names:  "-", variant: "days", typing: takes(justDate, dayCount).gives(types.Date),
		body: func(r *row) { r.setDate(r.int(0), -r.int(1)) }, shortcut: quickDays(subtractInts),
	},
	{
		Manual: Manual{"interval + interval", "The sum.", "INTERVAL '1' YEAR + INTERVAL '2' MONTH", "1-2"},
		names:  "+", variant: "intervals", typing: withoutDateText(intervalOperands),
		body: func(r *row) { r.setInterval(r.interval(0).Plus(r.interval(1))) },
	},
	{
		Manual: Manual{"interval - interval", "The difference.", "INTERVAL '1' YEAR - INTERVAL '2' MONTH", "0-10"},
		names:  "-", variant: "intervals", typing: withoutDateText(intervalOperands),
		body: func(r *row) { r.setInterval(r.interval(0).Plus(r.interval(1).Negated())) },
	},
	{
		Manual: Manual{"time + interval", "A later time. A day that the new month lacks becomes its last.",
			"DATE '2024-01-31' + INTERVAL '1' MONTH", "2024-02-29"},
		names: "+", variant: "interval", typing: commutative(movedByInterval),
		shortcut: func(s *site) shortcut { return quickMove(s, false) },
		body: func(r *row) {
			time := r.position(types.Type.IsDatetime)
			move(r, time, r.interval(1-time))
		},
	},
	{
		Manual: Manual{"time - time", "The interval between; of two dates in postgres, the number of days.",
			"DATE '2024-03-01' - DATE '2024-02-28'", "2 00:00:00.000000000"},
		names: "-", variant: "times", typing: differenceOfTimes, shortcut: quickDays(subtractInts),
		body: func(r *row) {
			micros := r.wide(0).Sub(r.wide(1))
			if r.setInt(int64(micros.Low)); !micros.IsInt64() {
				r.overflow()
			}
		},
	},
	{
		Manual: Manual{"time - interval", "An earlier time.", "TIMESTAMP '2024-01-01 00:00:00' - INTERVAL '1' HOUR", "2023-12-31 23:00:00"},
		names:  "-", variant: "interval", typing: movedByInterval,
		shortcut: func(s *site) shortcut { return quickMove(s, true) },
		body:     func(r *row) { move(r, 0, r.interval(1).Negated()) },
	},
	{
		Manual: Manual{"-interval", "The negation of an interval.", "-INTERVAL '14' MONTH", "-1-2"},
		names:  "negate negative -", variant: "interval", typing: takes(anyInterval).givesFirst(),
		body: func(r *row) { r.setInterval(r.interval(0).Negated(), true) },
	},
	{
		Manual: Manual{"+interval", "The interval itself.", "+INTERVAL '14' MONTH", "1-2"},
		names:  "positive +", variant: "interval", typing: takes(anyInterval).givesFirst(), kernel: always(firstArgument),
	},
	{
		Manual: Manual{"interval * number", "A multiple.", "INTERVAL '5' MONTH * 3", "1-3"},
		names:  "*", variant: "interval", typing: commutative(scaledInterval),
		body: func(r *row) {
			interval := r.position(types.Type.IsInterval)
			multiply(r, r.interval(interval), 1-interval)
		},
	},
	{
		Manual: Manual{"interval / number", "A fraction.", "INTERVAL '1' DAY / 4", "0 06:00:00.000000000"},
		names:  "/", variant: "interval", partial: true,
		typing: takes(anyInterval, aDouble).then(func(_ *call, args []types.Type) (types.Type, error) {
			if args[0].Kind == types.KindIntervalDayTime {
				return args[0], nil
			}
			return types.Interval, nil
		}),
		body: divideInterval,
	},
	{
		Manual: Manual{"to_interval(count, unit)", "So many of a constant unit. Also written INTERVAL (count) unit.",
			"to_interval(14, 'month')", "1-2"},
		typing: takes(anyNumber, aText).then(func(c *call, _ []types.Type) (types.Type, error) {
			unit, _ := constant(c.args, 1)
			length, ok := convert.IntervalUnit(unit.Bytes)
			switch {
			case !ok:
				return types.Null, badArgument("%q is not a unit of time", unit.Bytes)
			case length.Months != 0:
				return types.IntervalYearMonth, nil
			}
			return types.IntervalDayTime, nil
		}),
		kernel: stateful(func(s *site) func(*row) {
			unit, _ := constant(s.args, 1)
			length, _ := convert.IntervalUnit(unit.Bytes)
			return func(r *row) { multiply(r, length, 0) }
		}),
	},
	intervalCast("interval_year_month", types.IntervalYearMonth, "1-2", "1-2"),
	intervalCast("interval_day_time", types.IntervalDayTime, "1 2:3:4", "1 02:03:04.000000000"),
}

// intervalCast is Hive's spelling of a cast to an interval.
func intervalCast(name string, to types.Type, example, result string) declaration {
	return declaration{
		Manual: Manual{name + "(text)", "Reads an interval.", name + "('" + example + "')", result},
		typing: takes(converted(to, func(t types.Type) bool { return t.IsText() || t.Kind == to.Kind })).gives(to),
		kernel: always(firstArgument),
	}
}

// withoutDateText keeps text beside an interval from being read as an interval where it looks like a date.
func withoutDateText(t typing) typing {
	return func(c *call) (Resolved, error) {
		if slices.ContainsFunc(c.args, func(arg Arg) bool { return arg.Type.IsText() && !namesInterval(arg) }) {
			return mismatch()
		}
		return t(c)
	}
}

func namesInterval(arg Arg) bool {
	if arg.Const == nil || !arg.Type.IsText() {
		return false
	}
	_, ok := convert.ParseInterval(arg.Const.Bytes, "second")
	return ok
}

var differenceOfTimes = takes(anyDatetime, anyDatetime).then(func(c *call, args []types.Type) (types.Type, error) {
	if namesInterval(c.args[1]) {
		return types.Null, errMismatch
	}
	common, err := mixer{c.dialect, true}.all(c.args)
	if common.Kind == types.KindDate && !c.dialect.HiveDateArithmetic {
		args[0], args[1] = common, common
		return types.Int, err
	}
	if common.Kind != types.KindTimestampTZ {
		common = types.Timestamp
	}
	args[0], args[1] = common, common
	return types.IntervalDayTime, err
})

// move adds an interval to argument n. Months and whole days move the wall clock; the rest is time that passes.
func move(r *row, n int, by convert.Interval) {
	const longest = (calendar.MaxDate - calendar.MinDate + 1) * calendar.Day
	wall := r.wall(n)
	if !calendar.ValidTimestamp(wall) || by.Micros > longest || by.Micros < -longest {
		r.overflow()
		return
	}
	if by.Months != 0 {
		wall = calendar.AddMonths(calendar.DateOf(wall), by.Months)*calendar.Day + calendar.TimeOf(wall)
	}
	switch elapsed := by.Micros % calendar.Day; {
	case r.result.Kind != types.KindTimestampTZ:
		r.setWall(wall + by.Micros)
	case by.Months == 0 && by.Micros == elapsed:
		r.setInt(r.int(n) + elapsed)
	default:
		r.setWall(wall + by.Micros - elapsed)
		r.out.Ints[r.i] += elapsed
	}
}

// multiply scales an interval by argument n, which is any number.
func multiply(r *row, interval convert.Interval, n int) {
	const floatScale = 15
	t := r.args[n].Type
	if !t.IsFloating() {
		r.setInterval(interval.Times(r.wide(n), int(t.Scale)))
	} else if count, ok := convert.FloatToDecimal(r.float(n), convert.FloatBits(t), floatScale); ok {
		r.setInterval(interval.Times(count, floatScale))
	} else {
		r.overflow()
	}
}

func divideInterval(r *row) {
	interval, divisor := r.interval(0), r.float(1)
	if divisor == 0 {
		r.undefined(sqlerr.DivisionByZero, "division by zero")
		return
	}
	months, spilled := math.Modf(float64(interval.Months) / divisor)
	micros := math.Round(float64(interval.Micros)/divisor + spilled*float64(calendar.Month))
	r.setInterval(convert.Interval{Months: int64(months), Micros: int64(micros)},
		math.Abs(months) <= math.MaxInt32 && math.Abs(micros) < math.MaxInt64)
}
