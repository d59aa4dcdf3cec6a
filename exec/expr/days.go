package expr

import (
	"skep/exec/vector"
)

// maxDays bounds the calendar for which a function's results are worked out ahead: some 90 years.
const maxDays = 1 << 15

// dayCodes shows dates as codes into a run of consecutive days, since a table has far fewer days than rows.
type dayCodes struct {
	days  *vector.Vector
	coded vector.Vector
	// rows counts those seen, so that a small query makes no calendar.
	rows int
}

// encode gives dates itself if they lie too far apart.
func (d *dayCodes) encode(dates *vector.Vector) *vector.Vector {
	if d.rows += dates.Len; d.rows <= vector.BatchSize {
		return dates
	}
	if d.days == nil || !d.fill(dates) {
		if !d.cover(dates) || !d.fill(dates) {
			return dates
		}
	}
	return &d.coded
}

func (d *dayCodes) fill(dates *vector.Vector) bool {
	codes, first, count := d.coded.ResetCodes(dates.Len, d.days), d.days.Ints[0], uint64(d.days.Len)
	for i, date := range dates.Ints[:len(codes)] {
		if codes[i] = int32(date - first); uint64(date-first) >= count {
			if codes[i] = 0; !dates.IsNull(i) {
				return false
			}
		}
	}
	d.coded.Nulls = dates.Nulls
	return true
}

// cover at least doubles the run, so that it is seldom made again.
func (d *dayCodes) cover(dates *vector.Vector) bool {
	low, high := dates.Bounds()
	if d.days != nil {
		low, high = min(low, d.days.Ints[0]), max(high, d.days.Ints[d.days.Len-1])
	}
	if low > high || high-low >= maxDays {
		return false
	}
	margin := (high - low) / 2
	d.days = vector.New(dates.Type)
	d.days.Reset(int(high - low + 1 + 2*margin))
	for i := range d.days.Ints {
		d.days.Ints[i] = low - margin + int64(i)
	}
	return true
}
