package el

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/exec/calendar"
	"skep/exec/function/timeformat"
	"skep/workflow/recur"
)

// ParseTime reads 2009-01-01T08:00Z. A time with an offset, such as +0800, keeps it, and is shown with it.
func ParseTime(text string) (time.Time, error) {
	for _, layout := range []string{"2006-1-2T15:4Z0700", "2006-1-2T15:4Z07:00", "2006-1-2T15:4:5Z07:00"} {
		if t, err := time.ParseInLocation(layout, strings.TrimSpace(text), time.UTC); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time of the form 2025-03-31T06:00Z", text)
}

// FormatTime is the inverse of ParseTime.
func FormatTime(t time.Time) string { return t.Format("2006-01-02T15:04Z0700") }

// Zone finds a time zone.
func Zone(name string) (*time.Location, error) {
	zone, known := calendar.Zone(strings.TrimSpace(name))
	if !known {
		return time.UTC, fmt.Errorf("unknown time zone %q", name)
	}
	return zone, nil
}

// Unit reads an argument that is a unit of time.
func (a *Args) Unit(i int) recur.Unit {
	unit, units := recur.Unit(a.Text(i)), []recur.Unit{recur.Minutes, recur.Hours, recur.Days, recur.Weeks, recur.Months, recur.Years}
	if !slices.Contains(units, unit) {
		a.Fail(fmt.Errorf("the unit must be one of %v, not %q", units, unit))
	}
	return unit
}

// DateFunctions are those of coordinators that need only their arguments.
var DateFunctions = map[string]Function{
	"coord:dateOffset": {3, func(a *Args) Value {
		t := a.Time(0)
		return Text(FormatTime(a.Unit(2).Add(t, a.Int(1), t.Location()).In(t.Location())))
	}},
	"coord:dateTzOffset": {2, func(a *Args) Value {
		t := a.Time(0)
		zone, err := Zone(a.Text(1))
		a.Fail(err)
		return Text(FormatTime(t.Add(recur.Offset(t, zone))))
	}},
	"coord:epochTime": {2, func(a *Args) Value {
		if strings.EqualFold(a.Text(1), "true") {
			return Text(strconv.FormatInt(a.Time(0).UnixMilli(), 10))
		}
		return Text(strconv.FormatInt(a.Time(0).Unix(), 10))
	}},
	"coord:formatTime": {2, func(a *Args) Value {
		t := a.Time(0)
		layout, err := timeformat.Java(withoutOldLetters(a.Text(1), t))
		if a.Fail(err) {
			return nil
		}
		return Text(layout.Append(nil, recur.Wall(t, t.Location()).UnixMicro(), t.Location()))
	}},
}

// withoutOldLetters rewrites what SimpleDateFormat reads otherwise than DateTimeFormatter: u is the day of the week, and
// brackets are text.
func withoutOldLetters(pattern string, t time.Time) string {
	parts := strings.Split(pattern, "'")
	weekday := strconv.Itoa((int(t.Weekday())+6)%7 + 1)
	rewrite := strings.NewReplacer("uu", "0"+weekday, "u", weekday, "[", "'['", "]", "']'")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = rewrite.Replace(parts[i])
	}
	return strings.Join(parts, "'")
}
