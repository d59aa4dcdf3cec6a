package query

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"skep/exec/convert"
	"skep/exec/function/timeformat"
	"skep/sql/sqlerr"
	"skep/workflow/recur"
)

var (
	nominalReference = regexp.MustCompile(`(?i)\$\{(?:hivevar:)?nominal[^{}]*\}`)
	nominalParts     = regexp.MustCompile(`^(?i)\$\{(?:hivevar:)?nominal_(date|time)\s*(?:([+-])\s*(\d{1,6})\s*([a-z]*))?(?::(.+))?\}$`)
	nominalPatterns  = map[string]string{"date": "yyyy-MM-dd", "time": "yyyy-MM-dd HH:mm:ss"}
	shiftUnits       = map[string]time.Duration{"second": time.Second, "minute": time.Minute, "hour": time.Hour}
)

// fillIn replaces ${nominal_date} and ${nominal_time}, each of which may have a shift and a pattern: ${nominal_date-1:yyyy/MM}.
func fillIn(text string, nominal time.Time, zone *time.Location) (_ string, err error) {
	return nominalReference.ReplaceAllStringFunc(text, func(reference string) string {
		value, failure := nominalValue(reference, nominal, zone)
		err = cmp.Or(err, failure)
		return value
	}), err
}

func nominalValue(reference string, nominal time.Time, zone *time.Location) (string, error) {
	invalid := sqlerr.New(sqlerr.InvalidParameterValue, "cannot read %s", reference).
		WithHint("Write ${nominal_date}, ${nominal_time}, ${nominal_date-1}, ${nominal_time-2 hours} or ${nominal_date:yyyy/MM/dd}.")
	parts := nominalParts.FindStringSubmatch(reference)
	if parts == nil {
		return "", invalid
	}
	count, _ := strconv.Atoi(parts[2] + parts[3]) // No shift is zero.
	wall := recur.Wall(nominal, zone)
	switch unit := convert.UnitName(cmp.Or(parts[4], "day")); {
	case shiftUnits[unit] != 0:
		wall = recur.Wall(nominal.Add(time.Duration(count)*shiftUnits[unit]), zone)
	case unit == "day", unit == "week", unit == "month", unit == "year":
		wall = recur.Unit(strings.ToUpper(unit)).Add(wall, count, time.UTC)
	default:
		return "", invalid
	}
	layout, err := timeformat.Java(cmp.Or(parts[5], nominalPatterns[strings.ToLower(parts[1])]))
	if err != nil {
		return "", err
	}
	return string(layout.Append(nil, wall.UnixMicro(), zone)), nil
}

// ReadSpan reads a time, or a date that stands for all of its day, and returns its first instant and the one after its last.
func ReadSpan(text string, zone *time.Location) (start, end time.Time, err error) {
	micros, own, ok := convert.ParseTimestamp(text)
	if !ok {
		return start, end, sqlerr.New(sqlerr.InvalidDatetimeFormat, "%q is not a date or a time", text).WithHint("Write 2025-03-31 or 2025-03-31 06:00:00.")
	}
	start = recur.Instant(time.UnixMicro(micros), cmp.Or(own, zone)).Truncate(time.Second)
	if strings.Contains(text, ":") {
		return start, start.Add(time.Second), nil
	}
	start, end = recur.DayOf(start, zone)
	return start, end, nil
}
