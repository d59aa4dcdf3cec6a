// Package calendar does arithmetic in the proleptic Gregorian calendar, on days and microseconds since 1970.
package calendar

import "time"

// Lengths of time in microseconds. A month counts as 30 days where an interval must have one length.
const (
	Millisecond int64 = 1000
	Second            = 1000 * Millisecond
	Minute            = 60 * Second
	Hour              = 60 * Minute
	Day               = 24 * Hour
	Month             = 30 * Day
)

// The dates that SQL can make: 0000-01-01 to 9999-12-31.
const (
	MinDate int64 = -719528
	MaxDate int64 = 2932896
)

// ValidDate reports whether days is between MinDate and MaxDate.
func ValidDate(days int64) bool { return days >= MinDate && days <= MaxDate }

// ValidTimestamp reports whether micros falls on a valid date.
func ValidTimestamp(micros int64) bool { return micros >= MinDate*Day && micros < (MaxDate+1)*Day }

// FloorDiv divides by a positive number, rounding down.
func FloorDiv(a, b int64) int64 { return int64(uint64(a^a>>63)/uint64(b)) ^ a>>63 }

// FloorMod is the remainder of FloorDiv.
func FloorMod(a, b int64) int64 { return a - FloorDiv(a, b)*b }

// DateOf is the day on which a timestamp falls.
func DateOf(micros int64) int64 { return FloorDiv(micros, Day) }

// TimeOf is the time since midnight.
func TimeOf(micros int64) int64 { return FloorMod(micros, Day) }

// Years are counted from March, so that a leap day comes last, and from far enough back to be unsigned.
const (
	daysIn400Years = 146097
	cyclesBack     = 1 << 14
	epochDay       = 719468 + cyclesBack*daysIn400Years
)

// Civil splits a date.
func Civil(days int64) (year, month, day int) {
	quarterDays := 4*uint64(days+epochDay) + 3
	century := quarterDays / daysIn400Years
	ofCentury := uint32(quarterDays%daysIn400Years) | 3
	ofYear := ofCentury % 1461 / 4
	fromMarch := (5*ofYear + 2) / 153
	nextYear := (fromMarch + 6) / 16
	year = int(100*century) + int(ofCentury/1461+nextYear) - 400*cyclesBack
	return year, int(fromMarch + 3 - 12*nextYear), int(ofYear - (153*fromMarch+2)/5 + 1)
}

// Date joins a year, a month from 1 to 12, and a day, which may run past either end of the month.
func Date(year, month, day int) int64 {
	// The months before March belong to the year before. A branch here would be hard to predict.
	early := (month - 3) >> 63
	year, month = year+early, month+12&early
	y := uint64(year + 400*cyclesBack)
	return int64(365*y+y/4-y/100+y/400) + int64(int(uint(153*(month-3)+2)/5)+day-1) - epochDay
}

// DaysInMonth takes a month from 1 to 12.
func DaysInMonth(year, month int) int {
	switch {
	case month != 2:
		return 30 + (month+month/8)%2
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// CheckedDate is Date for parts that may name no day.
func CheckedDate(year, month, day int) (int64, bool) {
	if year < 0 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 28 && day > DaysInMonth(year, month) {
		return 0, false
	}
	return Date(year, month, day), true
}

// Weekday counts from Sunday, 0.
func Weekday(days int64) int { return int(FloorMod(days+4, 7)) }

// DayOfYear counts from 1.
func DayOfYear(days int64) int {
	year, _, _ := Civil(days)
	return int(days - Date(year, 1, 0))
}

// Monday is the first day of a date's ISO week.
func Monday(days int64) int64 { return days - FloorMod(days+3, 7) }

// ISOWeek gives the ISO 8601 year and week.
func ISOWeek(days int64) (year, week int) {
	thursday := Monday(days) + 3
	year, _, _ = Civil(thursday)
	return year, (DayOfYear(thursday) + 6) / 7
}

// LastOfMonth is the last day of a date's month.
func LastOfMonth(days int64) int64 {
	year, month, day := Civil(days)
	return days + int64(DaysInMonth(year, month)-day)
}

// AddMonths keeps the day of the month, or takes the last if there is none such. Far too many months give a date that
// is not valid.
func AddMonths(days, months int64) int64 {
	const tooMany = 12 * 20000
	year, month, day := Civil(days)
	total := int64(year*12+month-1) + max(-tooMany, min(months, tooMany))
	year, month = int(FloorDiv(total, 12)), int(FloorMod(total, 12))+1
	return Date(year, month, min(day, DaysInMonth(year, month)))
}

// IsUTC is true of a nil zone too.
func IsUTC(zone *time.Location) bool { return zone == nil || zone == time.UTC }

// Offset is how far a zone's clocks are ahead of UTC at an instant. A nil zone is UTC.
func Offset(instant int64, zone *time.Location) int64 {
	if IsUTC(zone) {
		return 0
	}
	_, seconds := time.UnixMicro(instant).In(zone).Zone()
	return int64(seconds) * Second
}

// WallClock is what a zone's clocks show at an instant.
func WallClock(instant int64, zone *time.Location) int64 { return instant + Offset(instant, zone) }

// Instant is when a zone's clocks show a time. One that they show twice is the earlier; one that they skip is read
// with the offset from before the change.
func Instant(wall int64, zone *time.Location) int64 {
	if IsUTC(zone) {
		return wall
	}
	before, after := Offset(wall-Day, zone), Offset(wall+Day, zone)
	if before != after && Offset(wall-before, zone) != before && Offset(wall-after, zone) == after {
		return wall - after
	}
	return wall - before
}

// FromJulian gives the date that has the year, month and day which the Julian calendar gave a day before its reform
// in 1582. Java's older classes count so, and files that they wrote.
func FromJulian(days int64) int64 {
	const reform, firstOfMarch0 = -141427, -719470
	if days >= reform || days < 2*MinDate {
		return days
	}
	quarterDays := 4*(days-firstOfMarch0) + 3
	year, ofYear := FloorDiv(quarterDays, 1461), FloorMod(quarterDays, 1461)/4
	return Date(int(year), 3, int(ofYear)+1)
}
