package recur

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/exec/calendar"
	"skep/sql/sqlerr"
)

// Cron reads Quartz's six or seven fields, as Hive does, in which Sunday is 1; or Unix's five, in which it is 0 or 7.
func Cron(text string, zone *time.Location) (Rule, error) {
	fields, weekdays := strings.Fields(text), quartzWeekdays
	if len(fields) == 5 {
		fields, weekdays = append([]string{"0"}, fields...), unixWeekdays
	}
	if len(fields) != 6 && len(fields) != 7 {
		return nil, badCron(text, fmt.Errorf("it has %d fields, not 5, 6 or 7", len(fields)))
	}
	c, err := parseCron(fields, weekdays)
	if err != nil {
		return nil, badCron(text, err)
	}
	if bits.OnesCount64(c.hours) == 24 {
		return inEveryHour{c, zone}, nil
	}
	return onWallClock{c, zone}, nil
}

// oozieCron reads five fields, in which Sunday is 1.
func oozieCron(text string) (Rule, error) {
	fields := strings.Fields(text)
	if len(fields) != 5 {
		return nil, badCron(text, fmt.Errorf("it has %d fields, not 5", len(fields)))
	}
	c, err := parseCron(append([]string{"0"}, fields...), quartzWeekdays)
	if err != nil {
		return nil, badCron(text, err)
	}
	return c, nil
}

func badCron(text string, cause error) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid cron expression %q: %v", text, cause)
}

// cron is a Rule in UTC. A day fires if any of days says so.
type cron struct {
	seconds, minutes, hours, months uint64
	years                           []int
	days                            []func(time.Time) bool
}

type field struct {
	name      string
	low, high int
	// names are the words for the values from low on.
	names []string
}

var (
	weekdayNames   = strings.Fields("SUN MON TUE WED THU FRI SAT")
	quartzWeekdays = field{"day of the week", 1, 7, weekdayNames}
	unixWeekdays   = field{"day of the week", 0, 7, weekdayNames}
	monthDays      = field{name: "day of the month", low: 1, high: 31}
	months         = field{"month", 1, 12, strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")}
	years          = field{name: "year", low: 1970, high: 2199}
)

func parseCron(fields []string, weekdays field) (*cron, error) {
	c := &cron{}
	for i := range fields {
		fields[i] = strings.ToUpper(fields[i])
	}
	for _, part := range []struct {
		field
		text string
		mask *uint64
	}{
		{field{name: "second", high: 59}, fields[0], &c.seconds}, {field{name: "minute", high: 59}, fields[1], &c.minutes},
		{field{name: "hour", high: 23}, fields[2], &c.hours}, {months, fields[4], &c.months},
	} {
		values, err := part.values(part.text)
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			*part.mask |= 1 << value
		}
	}
	if len(fields) == 7 && fields[6] != "*" {
		var err error
		if c.years, err = years.values(fields[6]); err != nil {
			return nil, err
		}
	}
	if err := c.addDays(fields[3], monthDayTest); err != nil {
		return nil, err
	}
	return c, c.addDays(fields[5], weekdays.weekdayTest)
}

func (c *cron) addDays(text string, test func(string) (func(time.Time) bool, error)) error {
	if text == "*" || text == "?" {
		return nil
	}
	for item := range strings.SplitSeq(text, ",") {
		fires, err := test(item)
		if err != nil {
			return err
		}
		c.days = append(c.days, fires)
	}
	return nil
}

func (f field) value(text string) (int, error) {
	if i := slices.Index(f.names, text); i >= 0 {
		return f.low + i, nil
	}
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil || int(n) < f.low || int(n) > f.high {
		return 0, fmt.Errorf("the %s must be from %d to %d, not %q", f.name, f.low, f.high, text)
	}
	return int(n), nil
}

// values reads a list of *, a, a-b, and any of them with /step. A range may wrap round, as 22-2 does.
func (f field) values(list string) (values []int, err error) {
	for item := range strings.SplitSeq(list, ",") {
		span, stepText, stepped := strings.Cut(item, "/")
		first, last, step := f.low, f.high, 1
		if stepped {
			if step, err = (field{name: "step of the " + f.name, low: 1, high: f.high + 1}).value(stepText); err != nil {
				return nil, err
			}
		}
		if from, to, ranged := strings.Cut(span, "-"); span != "*" && (span != "" || !stepped) {
			if first, err = f.value(from); ranged && err == nil {
				last, err = f.value(to)
			} else if !stepped {
				last = first
			}
			if err != nil {
				return nil, err
			}
		}
		size := f.high - f.low + 1
		for i := 0; i <= (last-first+size)%size; i += step {
			values = append(values, f.low+(first-f.low+i)%size)
		}
	}
	return values, nil
}

func lastDay(t time.Time) int { return calendar.DaysInMonth(t.Year(), int(t.Month())) }

// monthDayTest also reads L, L-3, 15W and LW.
func monthDayTest(item string) (func(time.Time) bool, error) {
	base, working := strings.CutSuffix(item, "W")
	back, fromEnd := strings.CutPrefix(base, "L")
	if !working && !fromEnd {
		days, err := monthDays.values(item)
		return func(t time.Time) bool { return slices.Contains(days, t.Day()) }, err
	}
	var n int
	var err error
	if count, minus := strings.CutPrefix(back, "-"); fromEnd && minus {
		n, err = field{name: "number after L-", high: 30}.value(count)
	} else if base != "L" {
		n, err = monthDays.value(base)
	}
	return func(t time.Time) bool {
		day := n
		if fromEnd {
			day = lastDay(t) - n
		}
		if working && day >= 1 && day <= lastDay(t) {
			day = nearestWorkingDay(t, day)
		}
		return t.Day() == day
	}, err
}

// nearestWorkingDay stays within the month.
func nearestWorkingDay(month time.Time, day int) int {
	switch weekday := month.AddDate(0, 0, day-month.Day()).Weekday(); {
	case weekday == time.Saturday && day == 1:
		return 3
	case weekday == time.Saturday:
		return day - 1
	case weekday == time.Sunday && day == lastDay(month):
		return day - 2
	case weekday == time.Sunday:
		return day + 1
	}
	return day
}

// weekdayTest also reads 6L, the last Friday, and 6#3, the third.
func (f field) weekdayTest(item string) (func(time.Time) bool, error) {
	if item == "L" {
		item = "SAT"
	}
	item, last := strings.CutSuffix(item, "L")
	item, weekText, numbered := strings.Cut(item, "#")
	days, err := f.values(item)
	week := 0
	if numbered && err == nil {
		week, err = field{name: "number after #", low: 1, high: 5}.value(weekText)
	}
	return func(t time.Time) bool {
		return slices.ContainsFunc(days, func(day int) bool { return time.Weekday((day-f.low)%7) == t.Weekday() }) &&
			(!last || t.Day()+7 > lastDay(t)) && (!numbered || (t.Day()+6)/7 == week)
	}, err
}

func (c *cron) firesOn(day time.Time) bool {
	return c.days == nil || slices.ContainsFunc(c.days, func(fires func(time.Time) bool) bool { return fires(day) })
}

func (c *cron) After(t time.Time) time.Time {
	// The rarest day, a fifth Monday in February, comes within 40 years.
	lastYear := t.Year() + 41
	if c.years != nil {
		lastYear = slices.Max(c.years)
	}
	for t = t.UTC().Truncate(time.Second).Add(time.Second); t.Year() <= lastYear; {
		switch {
		case c.months>>t.Month()&1 == 0 || c.years != nil && !slices.Contains(c.years, t.Year()):
			t = time.Date(t.Year(), t.Month()+1, 1, 0, 0, 0, 0, time.UTC)
		case !c.firesOn(t):
			t = t.Truncate(Day).Add(Day)
		case c.hours>>t.Hour()&1 == 0:
			t = t.Truncate(time.Hour).Add(time.Hour)
		case c.minutes>>t.Minute()&1 == 0:
			t = t.Truncate(time.Minute).Add(time.Minute)
		case c.seconds>>t.Second()&1 == 0:
			t = t.Add(time.Second)
		default:
			return t
		}
	}
	return time.Time{}
}
