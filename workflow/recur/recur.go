// Package recur works out the nominal times of schedules: cron expressions, fixed periods, and Oozie's frequencies.
package recur

import (
	"iter"
	"time"

	"skep/exec/calendar"
)

// Day is a day on which the clocks do not change.
const Day = 24 * time.Hour

// Rule is a rising series of whole seconds.
type Rule interface {
	// After returns the first time that is later than t, or zero if there is none.
	After(t time.Time) time.Time
}

// From returns the first time that is not earlier than t.
func From(rule Rule, t time.Time) time.Time { return rule.After(t.Add(-time.Nanosecond)) }

// Until returns the last time that is not later than t, or zero if there is none within a century.
func Until(rule Rule, t time.Time) (last time.Time) {
	for back := time.Second; last.IsZero() && back < 200*365*Day/2; back *= 2 {
		for last = range Between(rule, t.Add(-back), t.Add(time.Nanosecond)) {
		}
	}
	return last
}

// Before returns the last time that is earlier than t, or zero.
func Before(rule Rule, t time.Time) time.Time { return Until(rule, t.Add(-time.Nanosecond)) }

// Between yields the times from start up to, and without, end.
func Between(rule Rule, start, end time.Time) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		for t := From(rule, start); !t.IsZero() && t.Before(end) && yield(t); {
			t = rule.After(t)
		}
	}
}

// Wall gives what the clocks of a zone show at an instant, as a time in UTC.
func Wall(t time.Time, zone *time.Location) time.Time { return t.UTC().Add(Offset(t, zone)) }

// Instant is the inverse of Wall. A time that the clocks skip moves forward, and of one that they repeat it is the first.
func Instant(wall time.Time, zone *time.Location) time.Time {
	return time.UnixMicro(calendar.Instant(wall.UnixMicro(), zone)).UTC()
}

// Offset is how far a zone is ahead of UTC at an instant.
func Offset(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// DayOf returns the start of the local day that holds t, and that of the next.
func DayOf(t time.Time, zone *time.Location) (start, end time.Time) {
	midnight := Wall(t, zone).Truncate(Day)
	return Instant(midnight, zone), Instant(midnight.Add(Day), zone)
}

// AloneInDay reports whether t is the only time that a rule has on its local day.
func AloneInDay(rule Rule, t time.Time, zone *time.Location) bool {
	start, end := DayOf(t, zone)
	next := rule.After(t)
	return From(rule, start).Equal(t) && (next.IsZero() || !next.Before(end))
}

func addMonths(wall time.Time, months int) time.Time {
	micros := wall.UnixMicro()
	return time.UnixMicro(calendar.AddMonths(calendar.DateOf(micros), int64(months))*calendar.Day + calendar.TimeOf(micros)).UTC()
}

// onWallClock makes a series of wall-clock times happen once each, whatever the clocks do.
type onWallClock struct {
	walls Rule
	zone  *time.Location
}

func (r onWallClock) After(t time.Time) (first time.Time) {
	// Near a change, wall-clock times are not in the order of their instants: 02:30 may come after 03:00.
	wall := t.UTC().Add(min(Offset(t.Add(-Day), r.zone), Offset(t.Add(Day), r.zone)))
	for wall = r.walls.After(wall); !wall.IsZero(); wall = r.walls.After(wall) {
		if instant := Instant(wall, r.zone); instant.After(t) && (first.IsZero() || instant.Before(first)) {
			first = instant
		}
		if !first.IsZero() && !wall.Before(Wall(first, r.zone)) {
			break
		}
	}
	return first
}

// inEveryHour follows real time: it goes on through an hour that the clocks repeat, and makes up for none that they skip.
type inEveryHour onWallClock

func (r inEveryHour) After(t time.Time) time.Time {
	for within := t; ; {
		offset := Offset(within, r.zone)
		wall := r.walls.After(t.UTC().Add(offset))
		_, change := within.In(r.zone).ZoneBounds()
		switch {
		case wall.IsZero():
			return wall
		case change.IsZero() || !change.After(within) || wall.Add(-offset).Before(change):
			return wall.Add(-offset)
		}
		within, t = change, change.Add(-time.Second)
	}
}
