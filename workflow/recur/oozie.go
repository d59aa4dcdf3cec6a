package recur

import (
	"sort"
	"time"
)

// Unit is one of Oozie's units of time, by its name.
type Unit string

// The units.
const (
	Minutes Unit = "MINUTE"
	Hours   Unit = "HOUR"
	Days    Unit = "DAY"
	Weeks   Unit = "WEEK"
	Months  Unit = "MONTH"
	Years   Unit = "YEAR"
)

// Add moves a time as Java's Calendar.add does, which is not as SQL does on the days when the clocks change.
func (u Unit) Add(t time.Time, n int, zone *time.Location) time.Time {
	switch {
	case n == 0:
		return t
	case u == Minutes:
		return time.Unix(t.Unix()+60*int64(n), 0).UTC()
	case u == Hours:
		return Minutes.Add(t, 60*n, zone)
	case u == Weeks:
		return Days.Add(t, 7*n, zone)
	case u == Years:
		return Months.Add(t, 12*n, zone)
	case u == Months:
		// Of a wall-clock time that comes twice, Java takes the second.
		wall := addMonths(Wall(t, zone), n)
		if second := wall.Add(-Offset(wall.Add(Day), zone)); Wall(second, zone).Equal(wall) {
			return second
		}
		return Instant(wall, zone)
	}
	moved := t.UTC().AddDate(0, 0, n)
	adjusted := moved.Add(Offset(t, zone) - Offset(moved, zone))
	if Wall(adjusted, zone).Day() != Wall(t, zone).AddDate(0, 0, n).Day() {
		return moved
	}
	return adjusted
}

// Start returns the local start of the day, week or month that is n after the one that holds t. A week starts on Sunday.
func (u Unit) Start(t time.Time, n int, zone *time.Location) time.Time {
	day := Wall(t, zone).Truncate(Day)
	switch u {
	case Weeks:
		return Instant(day.AddDate(0, 0, 7*n-int(day.Weekday())), zone)
	case Months:
		return Instant(day.AddDate(0, n, 1-day.Day()), zone)
	}
	return Instant(day.AddDate(0, 0, n), zone)
}

// Frequency is how often a coordinator runs or a dataset has an instance: by Cron, or else every Count units.
type Frequency struct {
	Cron  string `cbor:"1,keyasint,omitempty"`
	Count int    `cbor:"2,keyasint,omitempty"`
	Unit  Unit   `cbor:"3,keyasint,omitempty"`
	// AtEnd makes the first time the start of the next unit.
	AtEnd bool `cbor:"4,keyasint,omitempty"`
}

// Series is a Frequency without Cron, from a start.
type Series struct {
	Frequency
	Start time.Time
	Zone  *time.Location
}

// At returns the nth time, from 0. It counts from the first, so that the 31st comes back after February.
func (s Series) At(n int) time.Time {
	first := s.Start
	if s.AtEnd {
		first = s.Unit.Start(first, 1, s.Zone)
	}
	return s.Unit.Add(first, n*s.Count, s.Zone)
}

// Index numbers the last time that is not later than t. It is -1 if there is none.
func (s Series) Index(t time.Time) int {
	limit := 1
	for !s.At(limit).After(t) {
		limit *= 2
	}
	return sort.Search(limit, func(n int) bool { return s.At(n).After(t) }) - 1
}

// Tick is one of a coordinator's nominal times. The zero value comes before the first.
type Tick struct {
	Number  int       `cbor:"1,keyasint"`
	Nominal time.Time `cbor:"2,keyasint"`
	// Planned is what is compared with the coordinator's end: Nominal, before any shift for daylight saving.
	Planned time.Time `cbor:"3,keyasint"`
}

// Ticks returns the function that gives each nominal time from the one before. Planned is zero after the last.
// Cron is read at the offset that start has, not in the zone.
func (f Frequency) Ticks(start time.Time, zone *time.Location) (func(Tick) Tick, error) {
	if f.Cron == "" {
		return func(last Tick) Tick {
			next := Series{f, start, zone}.At(last.Number)
			return Tick{last.Number + 1, next, next}
		}, nil
	}
	rule, err := oozieCron(f.Cron)
	local := Offset(start, start.Location())
	return func(last Tick) Tick {
		if last.Number == 0 {
			last.Planned = start.Add(-time.Minute)
		}
		next := Tick{Number: last.Number + 1, Planned: rule.After(last.Planned.Add(local))}
		if !next.Planned.IsZero() {
			next.Planned = next.Planned.Add(-local)
		}
		next.Nominal = next.Planned
		if next.Planned.Sub(last.Planned) >= Day && start.In(zone).IsDST() != next.Planned.In(zone).IsDST() {
			next.Nominal = next.Planned.Add(Offset(start, zone) - Offset(next.Planned, zone))
		}
		return next
	}, err
}
