package recur

import (
	"time"

	"skep/exec/calendar"
)

// Every recurs at a period, before and after anchor, which is a wall-clock time. Whole days, and several hours that
// divide a day, keep their wall-clock times. Other periods are elapsed time.
func Every(period time.Duration, anchor time.Time, zone *time.Location) Rule {
	if period > time.Hour && (period%Day == 0 || Day%period == 0) {
		return onWallClock{periodic{anchor, period}, zone}
	}
	return periodic{Instant(anchor, zone), period}
}

// EveryMonths recurs on the day of the month of anchor, or on the last day of a shorter month.
func EveryMonths(months int, anchor time.Time, zone *time.Location) Rule {
	return onWallClock{monthly{anchor, months}, zone}
}

type periodic struct {
	anchor time.Time
	period time.Duration
}

func (r periodic) After(t time.Time) time.Time {
	seconds := int64(r.period / time.Second)
	return time.Unix(t.Unix()+seconds-calendar.FloorMod(t.Unix()-r.anchor.Unix(), seconds), 0).UTC()
}

type monthly struct {
	anchor time.Time
	months int
}

func (r monthly) After(t time.Time) time.Time {
	elapsed := (t.Year()-r.anchor.Year())*12 + int(t.Month()-r.anchor.Month())
	for n := elapsed/r.months - 1; ; n++ {
		if next := addMonths(r.anchor, n*r.months); next.After(t) {
			return next
		}
	}
}
