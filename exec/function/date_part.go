package function

import (
	"strings"

	"skep/exec/calendar"
	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/types"
)

// timeField is something that EXTRACT reads. One that is fractional gives millionths.
type timeField struct {
	ofWall     func(wall int64) int64
	ofInterval func(v convert.Interval) int64
	fractional bool
	// A field of the clock counts a unit within a longer time. Others have zeros here.
	unit, within int64
}

func ofDate(read func(days int64) int) func(int64) int64 {
	return func(wall int64) int64 { return int64(read(calendar.DateOf(wall))) }
}

func yearOf(wall int64) int64 {
	year, _, _ := calendar.Civil(calendar.DateOf(wall))
	return int64(year)
}

func monthOf(wall int64) int64 {
	_, month, _ := calendar.Civil(calendar.DateOf(wall))
	return int64(month)
}

func dayOf(wall int64) int64 {
	_, _, day := calendar.Civil(calendar.DateOf(wall))
	return int64(day)
}

// clockField counts units within a longer one.
func clockField(unit, within int64) timeField {
	return timeField{
		ofWall:     func(wall int64) int64 { return calendar.FloorMod(wall, within) / unit },
		ofInterval: func(v convert.Interval) int64 { return v.Micros % within / unit },
		unit:       unit, within: within,
	}
}

// eraField counts spans of years, the first of which begins in the year first.
func eraField(years, first int64) timeField {
	return timeField{
		ofWall:     func(wall int64) int64 { return calendar.FloorDiv(yearOf(wall)-first, years) + first },
		ofInterval: func(v convert.Interval) int64 { return v.Months / 12 / years },
	}
}

func intervalEpoch(v convert.Interval) int64 {
	const year = 365*calendar.Day + 6*calendar.Hour
	return v.Months/12*year + v.Months%12*calendar.Month + v.Micros
}

var timeFields = map[string]timeField{
	"millennium": eraField(1000, 1), "century": eraField(100, 1), "decade": eraField(10, 0),
	"year":    {ofWall: yearOf, ofInterval: func(v convert.Interval) int64 { return v.Months / 12 }},
	"isoyear": {ofWall: ofDate(func(days int64) int { year, _ := calendar.ISOWeek(days); return year })},
	"quarter": {
		ofWall:     func(wall int64) int64 { return (monthOf(wall) + 2) / 3 },
		ofInterval: func(v convert.Interval) int64 { return v.Months%12/3 + 1 },
	},
	"month":     {ofWall: monthOf, ofInterval: func(v convert.Interval) int64 { return v.Months % 12 }},
	"week":      {ofWall: ofDate(func(days int64) int { _, week := calendar.ISOWeek(days); return week })},
	"day":       {ofWall: dayOf, ofInterval: func(v convert.Interval) int64 { return v.Micros / calendar.Day }},
	"doy":       {ofWall: ofDate(calendar.DayOfYear)},
	"dow":       {ofWall: ofDate(calendar.Weekday)},
	"dayofweek": {ofWall: ofDate(func(days int64) int { return calendar.Weekday(days) + 1 })},
	"isodow":    {ofWall: ofDate(func(days int64) int { return int(days-calendar.Monday(days)) + 1 })},
	"hour":      clockField(calendar.Hour, calendar.Day),
	"minute":    clockField(calendar.Minute, calendar.Hour),
	"second":    clockField(calendar.Second, calendar.Minute),

	"millisecond": clockField(calendar.Millisecond, calendar.Minute),
	"microsecond": clockField(1, calendar.Minute),
	"epoch":       {ofWall: func(wall int64) int64 { return wall }, ofInterval: intervalEpoch, fractional: true},
}

// anyTime keeps a DATE, a timestamp or an interval as it is.
var anyTime = unconverted(types.Timestamp, func(t types.Type) bool { return t.IsDatetime() || t.IsInterval() })

var dateParts = []declaration{
	{
		Manual: Manual{"extract(unit FROM time)", "One part of a date, a timestamp or an interval: millennium, century, decade, year, " +
			"isoyear, quarter, month, week, day, doy, dow (Sunday is 0), dayofweek (Sunday is 1), isodow, hour, minute, second, " +
			"millisecond, microsecond or epoch. Also date_part('unit', time).", "extract(month FROM DATE '2024-02-29')", "2"},
		names: "date_part extract datepart", typing: takes(aText, anyTime).then(extractedType), cannotFail: true,
		kernel:   func(s *site) (Kernel, error) { return s.extract(s.namedField(), 1), nil },
		shortcut: func(s *site) shortcut { return quickExtraction(s, s.namedField(), 1) },
	},
	partFunction("year", "year", "The year.", "2024"),
	partFunction("quarter", "quarter", "The quarter, from 1 to 4.", "1"),
	partFunction("month", "month", "The month, from 1 to 12.", "2"),
	partFunction("weekofyear week", "week", "The ISO week.", "9"),
	partFunction("day dayofmonth", "day", "The day of the month.", "29"),
	partFunction("dayofweek", "dayofweek", "The day of the week; Sunday is 1.", "5"),
	partFunction("dayofyear", "doy", "The day of the year.", "60"),
	partFunction("hour", "hour", "The hour.", "13"),
	partFunction("minute", "minute", "The minute.", "45"),
	partFunction("second", "second", "The whole second.", "30"),
	clockFunction("hour", "13"), clockFunction("minute", "45"), clockFunction("second", "30"),
}

func (s *site) namedField() timeField {
	unit, _ := constant(s.args, 0)
	name := convert.UnitName(unit.Bytes)
	if name == "second" && s.result.Scale > 0 {
		name = "microsecond"
	}
	return timeFields[name]
}

func extractedType(c *call, args []types.Type) (types.Type, error) {
	unit, _ := constant(c.args, 0)
	name := convert.UnitName(unit.Bytes)
	field, known := timeFields[name]
	switch {
	case !known || args[1].IsInterval() && field.ofInterval == nil:
		return types.Null, badArgument("unit %q cannot be extracted from type %s", unit.Bytes, args[1])
	case field.fractional:
		return types.Decimal(19, 6), nil
	case c.dialect.HiveFunctions:
		return types.Int, nil
	case name == "second":
		return types.Decimal(8, 6), nil
	}
	return types.Int.AsDecimal(), nil
}

// extract reads a field of argument n.
func (s *site) extract(field timeField, n int) Kernel {
	from := s.args[n].Type
	switch {
	case from.IsInterval():
		return s.eachRow(func(r *row) { r.setInt(field.ofInterval(r.interval(n))) }, false)
	case from.Kind == types.KindTimestampTZ && !field.fractional:
		return s.eachRow(func(r *row) { r.setInt(field.ofWall(r.wall(n))) }, false)
	}
	unit := int64(1)
	if from.Kind == types.KindDate {
		unit = calendar.Day
	}
	return func(args []*vector.Vector, out *vector.Vector) error {
		for i, value := range args[n].Ints {
			out.Ints[i] = field.ofWall(value * unit)
		}
		return nil
	}
}

func partFunction(names, unit, summary, result string) declaration {
	name, _, _ := strings.Cut(names, " ")
	field := timeFields[unit]
	return declaration{
		Manual: Manual{name + "(time)", summary, name + "(TIMESTAMP '2024-02-29 13:45:30')", result},
		names:  names, cannotFail: true,
		typing: takes(anyTime).then(func(_ *call, args []types.Type) (types.Type, error) {
			if args[0].IsInterval() && field.ofInterval == nil {
				return types.Null, errMismatch
			}
			return types.Int, nil
		}),
		kernel:   func(s *site) (Kernel, error) { return s.extract(field, 0), nil },
		shortcut: func(s *site) shortcut { return quickExtraction(s, field, 0) },
	}
}

// clockFunction reads text that may hold a time of day without a date.
func clockFunction(unit, result string) declaration {
	field := timeFields[unit]
	return declaration{
		Manual:  Manual{unit + "(text)", "The " + unit + " of a timestamp or of a time of day.", unit + "('13:45:30')", result},
		variant: "text", typing: takes(aText).gives(types.Int), cannotFail: true,
		body: func(r *row) {
			text := strings.TrimSpace(r.text(0))
			wall, _, ok := convert.ParseTimestamp(text)
			if !ok {
				wall, ok = convert.ParseTime(text)
			}
			if r.setInt(field.ofWall(wall)); !ok {
				r.setNull()
			}
		},
	}
}
