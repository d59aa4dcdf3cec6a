// Package timeformat writes and reads times by Java's patterns and by PostgreSQL's.
package timeformat

import (
	"strings"
	"time"

	"skep/exec/calendar"
	"skep/exec/convert"
)

type field uint8

const (
	literal field = iota
	year
	weekYear // of weeks that start on Sunday, the first of which holds January 1
	isoYear
	quarter
	month
	week
	isoWeek
	sevenDaysOfYear
	weekOfMonth
	sevenDaysOfMonth
	day
	dayOfYear
	weekdayFromSunday
	weekdayFromMonday
	hour23
	hour24
	hour11
	hour12
	minute
	second
	fraction
	secondOfDay
	// The fields from here on are not numbers.
	monthName
	weekdayName
	meridiem
	era
	zoneName
	zoneAbbreviation
	offset
)

// item is one part of a pattern.
type item struct {
	field field
	// width is a number's least digits, a name's most letters (0 for all), or how much of an offset is shown.
	width int
	// lastDigits keeps only so many digits of a year.
	lastDigits bool
	// text is a literal, or what parts an offset's hours and minutes.
	text string
	// recase and padTo change a name; zulu shows a zero offset as Z.
	recase func(string) string
	padTo  int
	zulu   bool
}

// Layout is a compiled pattern.
type Layout struct {
	items []item
	// loose lets any punctuation stand for any other, as PostgreSQL does.
	loose bool
	// fixed may be nil.
	fixed *fixedForm
}

func (l *Layout) addLiteral(text string) { l.items = append(l.items, item{text: text}) }

// sundayWeek numbers weeks as Java does in the United States.
func sundayWeek(days int64) (year, week int) {
	saturday := days + int64(6-calendar.Weekday(days))
	year, _, _ = calendar.Civil(saturday)
	return year, (calendar.DayOfYear(saturday) + 6) / 7
}

func (t *moment) number(f field) int {
	days, clock, y, m, d := t.days, t.clock, t.year, t.month, t.day
	hour := int(clock / calendar.Hour)
	switch f {
	case year:
		return y
	case weekYear:
		y, _ = sundayWeek(days)
		return y
	case isoYear:
		y, _ = calendar.ISOWeek(days)
		return y
	case quarter:
		return (m + 2) / 3
	case month:
		return m
	case week:
		_, w := sundayWeek(days)
		return w
	case isoWeek:
		_, w := calendar.ISOWeek(days)
		return w
	case sevenDaysOfYear:
		return (calendar.DayOfYear(days) + 6) / 7
	case weekOfMonth:
		return (d + 12 - calendar.Weekday(days)) / 7
	case sevenDaysOfMonth:
		return (d + 6) / 7
	case day:
		return d
	case dayOfYear:
		return calendar.DayOfYear(days)
	case weekdayFromSunday:
		return calendar.Weekday(days) + 1
	case weekdayFromMonday:
		return int(days-calendar.Monday(days)) + 1
	case hour23:
		return hour
	case hour24:
		return (hour+23)%24 + 1
	case hour11:
		return hour % 12
	case hour12:
		return (hour+11)%12 + 1
	case minute:
		return int(clock / calendar.Minute % 60)
	case second:
		return int(clock / calendar.Second % 60)
	}
	return int(clock / calendar.Second)
}

// Append writes a wall-clock time of a zone.
func (l *Layout) Append(dst []byte, wall int64, zone *time.Location) []byte {
	if l.fixed != nil && calendar.ValidTimestamp(wall) {
		return l.fixed.append(dst, wall)
	}
	parts := momentOf(wall)
	for i := range l.items {
		switch it := &l.items[i]; {
		case it.field == literal:
			dst = append(dst, it.text...)
		case it.field == fraction:
			start := len(dst)
			dst = convert.AppendPadded(dst, calendar.FloorMod(wall, calendar.Second)*1000, 9)[:start+it.width]
		case it.field == offset:
			dst = it.appendOffset(dst, wall-calendar.Instant(wall, zone))
		case it.field < monthName:
			n := int64(parts.number(it.field))
			if n < 0 {
				dst, n = append(dst, '-'), -n
			}
			if it.lastDigits {
				n %= powerOfTen(it.width)
			}
			dst = convert.AppendPadded(dst, n, it.width)
		default:
			dst = it.appendName(dst, name(it.field, wall, zone))
		}
	}
	return dst
}

func powerOfTen(n int) int64 {
	power := int64(1)
	for range n {
		power *= 10
	}
	return power
}

var (
	monthNames = strings.Fields("January February March April May June July August September October November December")
	// WeekdayNames begins with Sunday.
	WeekdayNames = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
	meridiems    = []string{"AM", "PM"}
)

func name(f field, wall int64, zone *time.Location) string {
	parts := momentOf(wall)
	if zone == nil {
		zone = time.UTC
	}
	switch {
	case f == monthName:
		return monthNames[parts.number(month)-1]
	case f == weekdayName:
		return WeekdayNames[parts.number(weekdayFromSunday)-1]
	case f == meridiem:
		return meridiems[parts.number(hour23)/12]
	case f == era && parts.number(year) > 0:
		return "AD"
	case f == era:
		return "BC"
	case f == zoneName:
		return zone.String()
	}
	abbreviation, _ := time.UnixMicro(calendar.Instant(wall, zone)).In(zone).Zone()
	return abbreviation
}

func (it *item) appendName(dst []byte, text string) []byte {
	if it.width > 0 {
		text = text[:min(it.width, len(text))]
	}
	if it.recase != nil {
		text = it.recase(text)
	}
	return append(append(dst, text...), strings.Repeat(" ", max(it.padTo-len(text), 0))...)
}

// appendOffset leaves out minutes that are zero if the item's width is one.
func (it *item) appendOffset(dst []byte, micros int64) []byte {
	sign, minutes := byte('+'), micros/calendar.Minute
	if minutes == 0 && it.zulu {
		return append(dst, 'Z')
	}
	if minutes < 0 {
		sign, minutes = '-', -minutes
	}
	if dst = convert.AppendPadded(append(dst, sign), minutes/60, 2); it.width > 1 || minutes%60 != 0 {
		dst = convert.AppendPadded(append(dst, it.text...), minutes%60, 2)
	}
	return dst
}

// moment is a time taken apart.
type moment struct {
	days, clock      int64
	year, month, day int
}

func momentOf(wall int64) moment {
	t := moment{days: calendar.DateOf(wall), clock: calendar.TimeOf(wall)}
	t.year, t.month, t.day = calendar.Civil(t.days)
	return t
}
