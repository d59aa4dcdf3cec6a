package function

import (
	"math"

	"skep/exec/calendar"
	"skep/exec/convert"
	"skep/exec/function/timeformat"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

const javaTimestampPattern = "yyyy-MM-dd HH:mm:ss"

// patterned compiles argument n, or a default, as a Java pattern.
func patterned(n int, fallback string, body func(r *row, layout *timeformat.Layout)) func(*site) (Kernel, error) {
	return compilingOr(n, fallback, timeformat.Java, body)
}

func formatTime(r *row, layout *timeformat.Layout) {
	r.setAppended(layout.Append(r.buffer(), r.wall(0), r.env.TimeZone))
}

func secondsSinceEpoch(r *row) { r.setInt(calendar.FloorDiv(r.intOr(0, r.env.Now), calendar.Second)) }

var dateFormats = []declaration{
	{
		Manual: Manual{"date_format(time, pattern)", "Text by a pattern of Java's DateTimeFormatter.",
			"date_format('2024-02-29 13:45:30', 'EEE d MMM yyyy, h:mm a')", "Thu 29 Feb 2024, 1:45 PM"},
		typing: takes(aMoment, aText).gives(types.String), kernel: compiling(1, timeformat.Java, formatTime),
	},
	{
		Manual: Manual{"from_unixtime(seconds[, pattern])", "Seconds since 1970 as text in the current time zone.",
			"from_unixtime(86400)", "1970-01-02 00:00:00"},
		typing: takes(anInteger).optional(aText).gives(types.String),
		kernel: patterned(1, javaTimestampPattern, func(r *row, layout *timeformat.Layout) {
			if seconds := r.int(0); !calendar.ValidDate(seconds / 86400) {
				r.fail(sqlerr.DatetimeFieldOverflow, "%d seconds after 1970 is past the year 9999 or before the year 0", seconds)
			} else {
				r.setAppended(layout.Append(r.buffer(), calendar.WallClock(seconds*calendar.Second, r.env.TimeZone), r.env.TimeZone))
			}
		}),
	},
	{
		Manual: Manual{"unix_timestamp(text, pattern)", "The seconds since 1970 of text in a Java pattern, or NULL.",
			"unix_timestamp('02/01/1970', 'dd/MM/yyyy')", "86400"},
		names: "unix_timestamp to_unix_timestamp", variant: "text",
		typing: takes(aText, aText).then(func(c *call, _ []types.Type) (types.Type, error) {
			if c.args[0].Type.IsDatetime() {
				return types.Null, errMismatch
			}
			return types.BigInt, nil
		}),
		kernel: compiling(1, timeformat.Java, func(r *row, layout *timeformat.Layout) {
			instant, ok := r.parseInstant(layout)
			if r.setInt(calendar.FloorDiv(instant, calendar.Second)); !ok {
				r.setNull()
			}
		}),
	},
	{
		Manual: Manual{"unix_timestamp([time])", "The seconds since 1970 of a time, by default the statement's start.",
			"unix_timestamp('1970-01-02 00:00:00')", "86400"},
		names: "unix_timestamp to_unix_timestamp", typing: takes().optional(anInstant, aText).gives(types.BigInt), body: secondsSinceEpoch,
		shortcut: everywhere(quickSecondsSinceEpoch),
	},
	{
		Manual: Manual{"to_epoch_milli(time)", "The milliseconds since 1970.", "to_epoch_milli(TIMESTAMP '1970-01-01 00:00:01')", "1000"},
		typing: takes(anInstant).gives(types.BigInt), body: func(r *row) { r.setInt(calendar.FloorDiv(r.int(0), calendar.Millisecond)) },
	},
	{
		Manual:  Manual{"to_char(time, pattern)", "Text by a PostgreSQL pattern.", "to_char(DATE '2024-02-29', 'Dy DD Mon YYYY')", "Thu 29 Feb 2024"},
		variant: "time", typing: takes(anyDatetime, aText).gives(types.String), kernel: compiling(1, timeformat.Postgres, formatTime),
	},
	{
		Manual:  Manual{"to_date(text, pattern)", "Reads a date by a PostgreSQL pattern.", "to_date('29 Feb 2024', 'DD Mon YYYY')", "2024-02-29"},
		variant: "pattern", typing: takes(aText, aText).gives(types.Date), partial: true, kernel: compiling(1, timeformat.Postgres, parseTime),
	},
	{
		Manual: Manual{"to_timestamp(text, pattern)", "Reads an instant by a PostgreSQL pattern.",
			"hour(to_timestamp('2024-02-29 1:45 PM', 'YYYY-MM-DD HH:MI AM'))", "13"},
		variant: "pattern", typing: takes(aText, aText).gives(types.TimestampTZ), partial: true,
		kernel: compiling(1, timeformat.Postgres, parseTime),
	},
	{
		Manual: Manual{"to_timestamp(seconds)", "The instant so many seconds after 1970.", "year(to_timestamp(1e9))", "2001"},
		typing: takes(aDouble).gives(types.TimestampTZ),
		body: func(r *row) {
			instant := saturate(math.Round(r.float(0) * 1e6))
			if r.setInt(instant); !calendar.ValidTimestamp(instant) || math.IsNaN(r.float(0)) {
				r.overflow()
			}
		},
	},
}

func (r *row) parseInstant(layout *timeformat.Layout) (int64, bool) {
	wall, zone, ok := layout.Parse(r.text(0))
	if zone == nil {
		zone = r.env.TimeZone
	}
	return calendar.Instant(wall, zone), ok
}

func parseTime(r *row, layout *timeformat.Layout) {
	var value int64
	var ok bool
	if r.result.Kind == types.KindDate {
		value, _, ok = layout.Parse(r.text(0))
		value = calendar.DateOf(value)
	} else {
		value, ok = r.parseInstant(layout)
	}
	if r.setInt(value); !ok {
		r.undefined(sqlerr.InvalidDatetimeFormat, "%q does not fit the pattern %q", convert.Excerpt(r.text(0)), convert.Excerpt(r.text(1)))
	}
}
