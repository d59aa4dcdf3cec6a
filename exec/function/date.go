package function

import (
	"math"
	"slices"
	"strings"
	"time"

	"skep/exec/calendar"
	"skep/exec/convert"
	"skep/exec/function/timeformat"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

func clock(manual Manual, names string, result types.Type) declaration {
	return declaration{Manual: manual, names: names, typing: takes().gives(result), body: func(r *row) {
		if result.Kind == types.KindTimestampTZ {
			r.setInt(r.env.Now)
		} else {
			r.setWall(calendar.WallClock(r.env.Now, r.env.TimeZone))
		}
	}}
}

var dates = slices.Concat([]declaration{
	clock(Manual{"current_date()", "The day on which the statement began.", "current_date() > DATE '2024-01-01'", "true"}, "", types.Date),
	clock(Manual{"current_timestamp()", "When the statement began.", "typeof(current_timestamp())", "timestamp"},
		"current_timestamp now", types.Timestamp).in(inHive),
	clock(Manual{"now()", "When the statement began, with the time zone.", "now() = current_timestamp", "t"},
		"now current_timestamp statement_timestamp transaction_timestamp", types.TimestampTZ).in(inPostgres),
	clock(Manual{"localtimestamp", "When the statement began, without a time zone.", "typeof(localtimestamp)", "timestamp"},
		"localtimestamp", types.Timestamp),
	{
		Manual: Manual{"to_date(time)", "The date part.", "to_date('2024-02-29 13:45:30')", "2024-02-29"},
		typing: takes(converted(types.Date, func(t types.Type) bool { return t.IsDatetime() || t.IsText() })).gives(types.Date),
		kernel: always(firstArgument), cannotFail: true,
	},
	{
		Manual: Manual{"date_add(date, days)", "A later date.", "date_add('2024-02-28', 2)", "2024-03-01"},
		typing: takes(aDate, anInteger).gives(types.Date), body: func(r *row) { r.setDate(r.int(0), r.int(1)) }, shortcut: quickDays(addInts),
	},
	{
		Manual: Manual{"date_sub(date, days)", "An earlier date.", "date_sub('2024-03-01', 1)", "2024-02-29"},
		typing: takes(aDate, anInteger).gives(types.Date), body: func(r *row) { r.setDate(r.int(0), -r.int(1)) }, shortcut: quickDays(subtractInts),
	},
	{
		Manual: Manual{"datediff(end, start)", "The days between two dates.", "datediff('2024-03-01', '2024-02-01')", "29"},
		typing: takes(aDate, aDate).gives(types.Int), body: func(r *row) { r.setNumber(r.wide(0).Sub(r.wide(1)), true) },
		shortcut: quickDays(subtractInts),
	},
	{
		Manual: Manual{"add_months(time, months[, pattern])", "A later month, as text. The last day of a month stays the last.",
			"add_months('2024-02-29', 1)", "2024-03-31"},
		typing: takes(aMoment, anInteger).optional(aText).gives(types.String),
		kernel: patterned(2, "yyyy-MM-dd", func(r *row, layout *timeformat.Layout) {
			from := calendar.DateOf(r.wall(0))
			to := calendar.AddMonths(from, r.int(1))
			if from == calendar.LastOfMonth(from) {
				to = calendar.LastOfMonth(to)
			}
			if r.setAppended(layout.Append(r.buffer(), to*calendar.Day+calendar.TimeOf(r.wall(0)), r.env.TimeZone)); !calendar.ValidDate(to) {
				r.overflow()
			}
		}),
	},
	{
		Manual: Manual{"last_day(date)", "The last day of the month, as text.", "last_day('2024-02-10')", "2024-02-29"},
		typing: takes(aDate).gives(types.String), body: func(r *row) { r.setDateText(calendar.LastOfMonth(r.int(0))) },
	},
	{
		Manual: Manual{"next_day(date, weekday)", "The first such weekday after a date, as text.", "next_day('2024-02-29', 'MON')", "2024-03-04"},
		typing: takes(aDate, aText).gives(types.String),
		body: func(r *row) {
			weekday := slices.IndexFunc(timeformat.WeekdayNames, func(name string) bool {
				return strings.EqualFold(r.text(1), name) || strings.EqualFold(r.text(1), name[:2]) || strings.EqualFold(r.text(1), name[:3])
			})
			if r.setDateText(r.int(0) + int64(weekday+6-calendar.Weekday(r.int(0)))%7 + 1); weekday < 0 {
				r.setNull()
			}
		},
	},
	{
		Manual:  Manual{"trunc(date, unit)", "The first day of the month (MM), quarter (Q) or year (YY), as text.", "trunc('2024-05-17', 'Q')", "2024-04-01"},
		variant: "date", typing: takes(aDate, aText).gives(types.String),
		body: func(r *row) {
			if unit, ok := hiveTruncationUnits[strings.ToUpper(r.text(1))]; ok {
				r.setDateText(calendar.DateOf(truncations[unit](r.int(0) * calendar.Day)))
			} else {
				r.setNull()
			}
		},
	},
	{
		Manual: Manual{"date_trunc(unit, time)", "The start of a unit, from microsecond to millennium. Also floor(time TO unit).",
			"date_trunc('week', TIMESTAMP '2024-02-29 13:45:30')", "2024-02-26 00:00:00"},
		typing: takes(aText, anyDatetime).then(func(_ *call, args []types.Type) (types.Type, error) { return asTimestamp(args[1]), nil }),
		kernel: compiling(0, truncation, func(r *row, truncate func(int64) int64) { r.setTruncated(1, truncate) }),
		shortcut: func(s *site) shortcut {
			unit, _ := constant(s.args, 0)
			return quickTruncation(s, convert.UnitName(unit.Bytes), 1)
		},
	},
	{
		Manual: Manual{"date_bin(width, time, origin)", "The start of the time's bin.",
			"date_bin(INTERVAL '15' MINUTE, TIMESTAMP '2024-02-29 13:50:00', TIMESTAMP '2024-01-01 00:00:00')", "2024-02-29 13:45:00"},
		typing: takes(anyInterval, aTimestamp, aTimestamp).gives(types.Timestamp),
		body: func(r *row) {
			if width := r.interval(0); width.Months != 0 || width.Micros <= 0 {
				r.invalid("the width of a bin must be positive, and have no months")
			} else {
				r.setWall(r.int(1) - calendar.FloorMod(r.int(1)-r.int(2), width.Micros))
			}
		},
	},
	{
		Manual: Manual{"months_between(end, start[, round])", "The months between; a part of one is counted in 31 days, to 8 places.",
			"months_between('2024-03-31', '2024-02-29')", "1.0"},
		typing: takes(aMoment, aMoment).optional(aBoolean).gives(types.Double), body: monthsBetween,
	},
	{
		Manual: Manual{"age([end, ]start)", "The time between in months and days, by default until today.",
			"extract(year FROM age(DATE '2024-02-28', DATE '2000-02-29'))", "23"},
		typing: takes(aMoment).optional(aMoment).gives(types.Interval), body: age,
	},
	{
		Manual: Manual{"make_date(year, month, day)", "A date from its parts.", "make_date(2024, 2, 29)", "2024-02-29"},
		typing: takes(anInteger, anInteger, anInteger).gives(types.Date), body: makeTime, shortcut: everywhere(quickMakeDate),
	},
	{
		Manual: Manual{"make_timestamp(year, month, day, hour, minute, second)", "A timestamp from its parts.",
			"make_timestamp(2024, 2, 29, 13, 45, 30.5)", "2024-02-29 13:45:30.5"},
		typing: takes(anInteger, anInteger, anInteger, anInteger, anInteger, aDouble).gives(types.Timestamp), body: makeTime,
	},
	{
		Manual: Manual{"make_interval([years[, months[, weeks[, days[, hours[, minutes[, seconds]]]]]]])", "An interval from its parts.",
			"make_interval(1, 2)", "1-2"},
		typing: takes().optional(anInteger, anInteger, anInteger, anInteger, anInteger, anInteger, aDouble).gives(types.Interval),
		body:   makeInterval,
	},
	{
		Manual: Manual{"justify_interval(interval)", "With each 30 days as a month.", "justify_interval(INTERVAL '60' DAY)", "0-2"},
		names:  "justify_interval justify_days", typing: takes(anyInterval).gives(types.Interval),
		body: func(r *row) {
			length := types.Mul64(r.interval(0).Months, calendar.Month).Add(types.Int128From(r.interval(0).Micros))
			months, rest := length.QuoRem(types.Int128From(calendar.Month))
			r.setInterval(convert.Interval{Months: int64(months.Low), Micros: int64(rest.Low)}, true)
		},
	},
	{
		Manual: Manual{"justify_hours(interval)", "The interval itself: 24 hours are always a day.", "justify_hours(INTERVAL '24' HOUR)",
			"1 00:00:00.000000000"},
		typing: takes(anyInterval).givesFirst(), kernel: always(firstArgument),
	},
	{
		Manual: Manual{"isfinite(time)", "True: there are no infinite times.", "isfinite(DATE '2024-02-29')", "true"},
		typing: takes(anyTime).gives(types.Boolean), body: func(r *row) { r.setBool(true) },
	},
	shifting(Manual{"from_utc_timestamp(time, zone)", "What a zone's clocks show at a time in UTC. An unknown zone is UTC.",
		"from_utc_timestamp('2024-07-01 12:00:00', 'Europe/Paris')", "2024-07-01 14:00:00"}, calendar.WallClock),
	shifting(Manual{"to_utc_timestamp(time, zone)", "The time in UTC at which a zone's clocks show a time.",
		"to_utc_timestamp('2024-07-01 12:00:00', 'PST')", "2024-07-01 19:00:00"}, calendar.Instant),
	{
		Manual: Manual{"time AT TIME ZONE zone", "Turns a zone's wall-clock time into an instant, or an instant into that.",
			"TIMESTAMP '2024-07-01 12:00:00' AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Tokyo'", "2024-07-01 21:00:00"},
		names: "timezone",
		typing: takes(aText, anyDatetime).then(func(_ *call, args []types.Type) (types.Type, error) {
			if args[1].Kind == types.KindTimestamp {
				return types.TimestampTZ, nil
			}
			args[1] = types.TimestampTZ
			return types.Timestamp, nil
		}),
		kernel: compiling(0, posixZone, func(r *row, zone *time.Location) {
			if r.result.Kind == types.KindTimestampTZ {
				r.setInt(calendar.Instant(r.int(1), zone))
			} else {
				r.setWall(calendar.WallClock(r.int(1), zone))
			}
		}),
	},
}, floorFunctions())

func (r *row) setDateText(days int64) { r.setAppended(convert.AppendDate(r.buffer(), days)) }

func asTimestamp(t types.Type) types.Type {
	if t.Kind == types.KindDate {
		return types.Timestamp
	}
	return t
}

var hiveTruncationUnits = map[string]string{
	"MM": "month", "MON": "month", "MONTH": "month", "Q": "quarter", "QUARTER": "quarter", "YY": "year", "YYYY": "year", "YEAR": "year",
}

func toMultiple(unit int64) func(int64) int64 {
	return func(wall int64) int64 { return wall - calendar.FloorMod(wall, unit) }
}

// toMonths truncates to spans of months, one of which begins with the year first.
func toMonths(span, first int64) func(int64) int64 {
	return func(wall int64) int64 {
		year, month, _ := calendar.Civil(calendar.DateOf(wall))
		months := int64(12*year + month - 1)
		months -= calendar.FloorMod(months-12*first, span)
		return calendar.Date(int(calendar.FloorDiv(months, 12)), int(calendar.FloorMod(months, 12))+1, 1) * calendar.Day
	}
}

var truncations = map[string]func(wall int64) int64{
	"microsecond": toMultiple(1), "millisecond": toMultiple(calendar.Millisecond), "second": toMultiple(calendar.Second),
	"minute": toMultiple(calendar.Minute), "hour": toMultiple(calendar.Hour), "day": toMultiple(calendar.Day),
	"week":  func(wall int64) int64 { return calendar.Monday(calendar.DateOf(wall)) * calendar.Day },
	"month": toMonths(1, 0), "quarter": toMonths(3, 0), "year": toMonths(12, 0), "decade": toMonths(120, 0),
	"century": toMonths(1200, 1), "millennium": toMonths(12000, 1),
}

func truncation(unit string) (func(int64) int64, error) {
	if truncate := truncations[convert.UnitName(unit)]; truncate != nil {
		return truncate, nil
	}
	return nil, badArgument("%q is not a unit of time", convert.Excerpt(unit))
}

// setTruncated keeps an instant's offset within an hour, which the clocks may show twice.
func (r *row) setTruncated(n int, truncate func(int64) int64) {
	wall := r.wall(n)
	if cut := wall - truncate(wall); r.result.Kind == types.KindTimestampTZ && cut < calendar.Hour && calendar.TimeOf(wall-cut) != 0 {
		r.setInt(r.int(n) - cut)
	} else {
		r.setWall(wall - cut)
	}
}

func floorFunctions() (declarations []declaration) {
	for _, unit := range []string{"year", "quarter", "month", "week", "day", "hour", "minute", "second"} {
		truncate := truncations[unit]
		declarations = append(declarations, declaration{
			Manual: Manual{"floor_" + unit + "(time)", "The start of the " + unit + ".",
				"floor_" + unit + "(TIMESTAMP '2024-01-01 00:00:00.5')", "2024-01-01 00:00:00"},
			typing:   takes(anyDatetime).then(func(_ *call, args []types.Type) (types.Type, error) { return asTimestamp(args[0]), nil }),
			body:     func(r *row) { r.setTruncated(0, truncate) },
			shortcut: func(s *site) shortcut { return quickTruncation(s, unit, 0) },
		})
	}
	return declarations
}

// monthsAndRest gives the differences in months and in what is left of two times.
func monthsAndRest(end, start int64) (months, micros int64) {
	endYear, endMonth, endDay := calendar.Civil(calendar.DateOf(end))
	year, month, day := calendar.Civil(calendar.DateOf(start))
	return int64(12*(endYear-year) + endMonth - month), int64(endDay-day)*calendar.Day + calendar.TimeOf(end) - calendar.TimeOf(start)
}

func monthsBetween(r *row) {
	end, start := toMultiple(calendar.Second)(r.wall(0)), toMultiple(calendar.Second)(r.wall(1))
	isLast := func(wall int64) bool { return calendar.DateOf(wall) == calendar.LastOfMonth(calendar.DateOf(wall)) }
	months, rest := monthsAndRest(end, start)
	if dayOf(end) == dayOf(start) || isLast(end) && isLast(start) {
		rest = 0
	}
	between := float64(months) + float64(rest)/float64(31*calendar.Day)
	if r.intOr(2, 1) != 0 {
		between = halfAway.float(between, 64, 8)
	}
	r.setFloat(between)
}

// age borrows the days of the earlier time's month, as PostgreSQL does.
func age(r *row) {
	end, start := toMultiple(calendar.Day)(calendar.WallClock(r.env.Now, r.env.TimeZone)), r.wall(len(r.in)-1)
	if r.has(1) {
		end = r.wall(0)
	}
	var between convert.Interval
	if between.Months, between.Micros = monthsAndRest(max(end, start), min(end, start)); between.Micros < 0 {
		between.Months--
		between.Micros += int64(calendar.DaysInMonth(int(yearOf(min(end, start))), int(monthOf(min(end, start))))) * calendar.Day
	}
	if end < start {
		between = between.Negated()
	}
	r.setInterval(between, true)
}

func makeTime(r *row) {
	days, valid := calendar.CheckedDate(int(r.int(0)), int(r.int(1)), int(r.int(2)))
	hour, minute, second := r.intOr(3, 0), r.intOr(4, 0), 0.0
	if r.has(5) {
		second = r.float(5)
	}
	if valid = valid && uint64(hour) < 24 && uint64(minute) < 60 && second >= 0 && second <= 60; !valid {
		r.fail(sqlerr.DatetimeFieldOverflow, "a part of the date or time given to %s is out of range", r.name)
		return
	}
	r.setWall(days*calendar.Day + hour*calendar.Hour + minute*calendar.Minute + int64(math.Round(second*1e6)))
}

func makeInterval(r *row) {
	var total convert.Interval
	fits := true
	for n, name := range []string{"year", "month", "week", "day", "hour", "minute", "microsecond"}[:len(r.in)] {
		var count int64
		if name == "microsecond" {
			count = saturate(math.Round(r.float(n) * 1e6))
		} else {
			count = r.int(n)
		}
		unit, _ := convert.IntervalUnit(name)
		part, partFits := unit.Times(types.Int128From(count), 0)
		sum, sumFits := total.Plus(part)
		total, fits = sum, fits && partFits && sumFits && max(count, -count) != math.MaxInt64
	}
	r.setInterval(total, fits)
}

func shifting(manual Manual, shift func(int64, *time.Location) int64) declaration {
	return declaration{
		Manual: manual,
		typing: takes(converted(types.Timestamp, func(t types.Type) bool { return t.IsDatetime() || t.IsNumeric() }), aText).gives(types.Timestamp),
		kernel: compiling(1, func(name string) (*time.Location, error) {
			zone, _ := calendar.Zone(name)
			return zone, nil
		}, func(r *row, zone *time.Location) { r.setWall(shift(r.int(0), zone)) }),
	}
}

// posixZone counts an offset westwards, as PostgreSQL's AT TIME ZONE does.
func posixZone(name string) (*time.Location, error) {
	written := name
	if !strings.Contains(name, "/") {
		written = strings.NewReplacer("+", "-", "-", "+").Replace(name)
	}
	if zone, ok := calendar.Zone(written); ok {
		return zone, nil
	}
	return nil, badArgument("time zone %q not recognized", convert.Excerpt(name))
}
