package function

import (
	"math"

	"skep/exec/calendar"
	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/types"
)

// dayMemo remembers what a function gives for each day, since a table has far fewer days than rows. It holds 11 years.
type dayMemo struct {
	compute func(day int64) int64
	entries *[1 << 12]struct{ key, result int32 }
}

// apply sets out to the result for each timestamp's day. A result fits 32 bits, as every such day does.
func (m *dayMemo) apply(out, walls []int64) {
	const worthATable, keyOfEpoch = 512, 1 << 30 // so that no day has the key of an empty entry
	if m.entries == nil && len(walls) < worthATable {
		mapEach(out, walls, func(wall int64) int64 { return m.compute(calendar.DateOf(wall)) })
		return
	}
	if m.entries == nil {
		m.entries = new([1 << 12]struct{ key, result int32 })
	}
	entries := m.entries
	out = out[:len(walls)]
	for i, wall := range walls {
		day := calendar.DateOf(wall)
		entry := &entries[day&int64(len(entries)-1)]
		if key := int32(day + keyOfEpoch); entry.key != key {
			entry.key, entry.result = key, int32(m.compute(day))
		}
		out[i] = int64(entry.result)
	}
}

// wallClocks gives a function that reads a batch of argument n as row.wall does.
func (s *site) wallClocks(n int) func(args []*vector.Vector) []int64 {
	var walls []int64
	return func(args []*vector.Vector) []int64 {
		kind := s.args[n].Type.Kind
		if kind == types.KindTimestamp || kind == types.KindTimestampTZ && calendar.IsUTC(s.env.TimeZone) {
			return args[n].Ints
		}
		if walls = vector.Resize(walls, args[n].Len); kind == types.KindDate {
			mapEach(walls, args[n].Ints, func(day int64) int64 { return day * calendar.Day })
		} else {
			mapEach(walls, args[n].Ints, func(instant int64) int64 { return calendar.WallClock(instant, s.env.TimeZone) })
		}
		return walls
	}
}

// givesWallClocks reports whether the result is stored just as the clocks show it.
func (s *site) givesWallClocks() bool {
	return s.result.Kind == types.KindTimestamp || s.result.Kind == types.KindTimestampTZ && calendar.IsUTC(s.env.TimeZone)
}

func validTimestamps(walls []int64) bool {
	return allWithin(walls, calendar.MinDate*calendar.Day, (calendar.MaxDate+1)*calendar.Day-1)
}

func quickExtraction(s *site, field timeField, n int) shortcut {
	if s.args[n].Type.IsInterval() || field.fractional {
		return nil
	}
	walls := s.wallClocks(n)
	if field.within == 0 {
		days := dayMemo{compute: func(day int64) int64 { return field.ofWall(day * calendar.Day) }}
		return func(args []*vector.Vector, out *vector.Vector) bool {
			days.apply(out.Ints, walls(args))
			return true
		}
	}
	within, unit := convert.NewDivisor(field.within), convert.NewDivisor(field.unit)
	return func(args []*vector.Vector, out *vector.Vector) bool {
		for i, wall := range walls(args) {
			count, _ := unit.QuoRem(uint64(within.FloorMod(wall)))
			out.Ints[i] = int64(count)
		}
		return true
	}
}

// quickTruncation cuts argument n to a unit.
func quickTruncation(s *site, unit string, n int) shortcut {
	truncate := truncations[unit]
	if truncate == nil || !s.givesWallClocks() {
		return nil
	}
	walls := s.wallClocks(n)
	if length, _ := convert.IntervalUnit(unit); length.Months == 0 && length.Micros > 0 && length.Micros <= calendar.Day {
		divisor := convert.NewDivisor(length.Micros)
		return func(args []*vector.Vector, out *vector.Vector) bool {
			for i, wall := range walls(args) {
				out.Ints[i] = wall - divisor.FloorMod(wall)
			}
			return validTimestamps(out.Ints)
		}
	}
	days := dayMemo{compute: func(day int64) int64 { return calendar.DateOf(truncate(day * calendar.Day)) }}
	return func(args []*vector.Vector, out *vector.Vector) bool {
		days.apply(out.Ints, walls(args))
		mapEach(out.Ints, out.Ints, func(day int64) int64 { return day * calendar.Day })
		return validTimestamps(out.Ints)
	}
}

// quickMove adds a constant interval to a timestamp, or subtracts it.
func quickMove(s *site, subtracts bool) shortcut {
	n := vector.Bit(!s.args[0].Type.IsDatetime())
	value, fixed := constant(s.args, 1-n)
	by := convert.IntervalOf(s.args[1-n].Type.Kind, value.Wide())
	if subtracts {
		by = by.Negated()
	}
	if !fixed || !s.givesWallClocks() || !calendar.ValidTimestamp(by.Micros) {
		return nil
	}
	wallClocks := s.wallClocks(n)
	daysMoved := dayMemo{compute: func(day int64) int64 { return calendar.AddMonths(day, by.Months) - day }}
	return func(args []*vector.Vector, out *vector.Vector) bool {
		walls := wallClocks(args)
		if by.Months == 0 {
			clear(out.Ints)
		} else {
			daysMoved.apply(out.Ints, walls)
		}
		mapPairs(out.Ints, walls, out.Ints, func(wall, days int64) int64 { return wall + days*calendar.Day + by.Micros })
		return validTimestamps(walls) && validTimestamps(out.Ints)
	}
}

// quickDays adds or subtracts dates and counts of days.
func quickDays(loop func(out, a, b []int64) bool) func(*site) shortcut {
	return func(s *site) shortcut {
		low, high := int64(math.MinInt64), int64(math.MaxInt64)
		if s.result.Kind == types.KindDate {
			low, high = calendar.MinDate, calendar.MaxDate
		} else if s.result.IsInteger() {
			low, high = s.result.IntegerRange()
		}
		return func(args []*vector.Vector, out *vector.Vector) bool {
			return loop(out.Ints, args[0].Ints, args[1].Ints) && allWithin(out.Ints, low, high)
		}
	}
}

func quickMakeDate(args []*vector.Vector, out *vector.Vector) bool {
	months, days := args[1].Ints[:out.Len], args[2].Ints[:out.Len]
	for i, year := range args[0].Ints[:out.Len] {
		var valid bool
		if out.Ints[i], valid = calendar.CheckedDate(int(year), int(months[i]), int(days[i])); !valid && !out.IsNull(i) {
			return false
		}
	}
	return true
}

func quickSecondsSinceEpoch(args []*vector.Vector, out *vector.Vector) bool {
	if len(args) > 0 {
		mapEach(out.Ints, args[0].Ints, func(instant int64) int64 { return calendar.FloorDiv(instant, calendar.Second) })
	}
	return len(args) > 0
}
