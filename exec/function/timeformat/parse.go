package timeformat

import (
	"strconv"
	"strings"
	"time"
	"unicode"

	"skep/exec/calendar"
)

// reading collects the fields of a text.
type reading struct {
	rest   string
	values [offset]int
	seen   [offset]bool
	zone   *time.Location
}

// Parse reads a whole text. It returns the time as written, and the zone or nil. What is missing is that of 1970-01-01.
func (l *Layout) Parse(text string) (wall int64, zone *time.Location, ok bool) {
	if l.fixed != nil {
		if wall, ok = l.fixed.parse(text); ok {
			return wall, nil, true
		}
	}
	r := reading{rest: text}
	for i := range l.items {
		if l.loose {
			if r.rest = strings.TrimLeft(r.rest, " "); r.rest == "" {
				break
			}
		}
		it := &l.items[i]
		abutted := i+1 < len(l.items) && l.items[i+1].field != literal && l.items[i+1].field < monthName
		switch {
		case it.field == literal:
			ok = r.literal(it.text, l.loose)
		case it.field < monthName:
			ok = r.number(it, abutted, l.loose)
		default:
			ok = r.word(it)
		}
		if !ok {
			return 0, nil, false
		}
	}
	wall, ok = r.wall()
	return wall, r.zone, ok && (l.loose || r.rest == "")
}

func isAlphanumeric(c byte) bool { return isLetter(c) || c-'0' <= 9 }

func (r *reading) literal(text string, loose bool) bool {
	switch {
	case hasPrefixFold(r.rest, text):
		r.rest = r.rest[len(text):]
	case !loose:
		return false
	case text != " " && !isAlphanumeric(r.rest[0]):
		r.rest = r.rest[1:]
	}
	return true
}

func (r *reading) set(f field, value int) { r.values[f], r.seen[f] = value, true }

func (r *reading) number(it *item, abutted, loose bool) bool {
	digits := len(r.rest) - len(strings.TrimLeft(r.rest, "0123456789"))
	if digits = min(digits, 9); abutted {
		digits = min(digits, max(it.width, 2))
	}
	n, err := strconv.Atoi(r.rest[:digits])
	r.rest = r.rest[digits:]
	switch {
	case it.field == fraction:
		n = int(int64(n) * powerOfTen(9-digits) / 1000)
	case it.lastDigits && digits <= 2 && loose && n >= 70:
		n += 1900
	case it.lastDigits && digits <= 3:
		n += 2000
	}
	r.set(it.field, n)
	return err == nil
}

// choice reads one of some names, whole or in three letters.
func (r *reading) choice(f field, names []string, first int) bool {
	for i, name := range names {
		for _, spelled := range []string{name, name[:min(3, len(name))]} {
			if hasPrefixFold(r.rest, spelled) {
				r.rest = r.rest[len(spelled):]
				r.set(f, first+i)
				return true
			}
		}
	}
	return false
}

func (r *reading) word(it *item) (ok bool) {
	switch it.field {
	case monthName:
		return r.choice(month, monthNames, 1)
	case weekdayName:
		return r.choice(weekdayFromSunday, WeekdayNames, 1)
	case meridiem:
		return r.choice(meridiem, meridiems, 0)
	case era:
		return r.choice(era, []string{"AD"}, 0)
	}
	end := strings.IndexFunc(r.rest, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("/_+-:", c)
	})
	if end < 0 {
		end = len(r.rest)
	}
	r.zone, ok = calendar.Zone(r.rest[:end])
	r.rest = r.rest[end:]
	return ok
}

// first gives the first of some fields that the text had.
func (r *reading) first(fallback int, fields ...field) int {
	for _, f := range fields {
		if r.seen[f] {
			return r.values[f]
		}
	}
	return fallback
}

func (r *reading) date() (int64, bool) {
	y := r.first(1970, year, weekYear, isoYear)
	days, ok := calendar.CheckedDate(y, r.first(1, month), r.first(1, day))
	switch {
	case r.seen[day] || !ok:
	case r.seen[dayOfYear]:
		days = calendar.Date(y, 1, r.values[dayOfYear])
		ok = calendar.DayOfYear(days) == r.values[dayOfYear]
	case r.seen[isoWeek]:
		days = calendar.Monday(calendar.Date(y, 1, 4)) + int64(7*(r.values[isoWeek]-1)+r.first(1, weekdayFromMonday)-1)
		ok = r.values[isoWeek] >= 1 && r.values[isoWeek] <= 53 && r.values[weekdayFromMonday] <= 7
	case r.seen[week] || r.seen[sevenDaysOfYear] || r.seen[weekOfMonth] || r.seen[sevenDaysOfMonth]:
		ok = false
	}
	return days, ok
}

func (r *reading) wall() (int64, bool) {
	days, ok := r.date()
	hour := r.first(r.first(0, hour11, hour12)%12+12*r.values[meridiem], hour23)
	if r.seen[hour24] {
		hour = r.values[hour24] % 24
	}
	seconds := r.first(3600*hour+60*r.values[minute]+r.values[second], secondOfDay)
	ok = ok && seconds < 86400 && r.values[hour12] <= 12 && r.values[hour11] < 12 && r.values[hour24] <= 24 &&
		r.values[minute] < 60 && r.values[second] < 60
	return days*calendar.Day + int64(seconds)*calendar.Second + int64(r.values[fraction]), ok
}
