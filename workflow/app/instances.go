package app

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"skep/exec/calendar"
	"skep/workflow/el"
	"skep/workflow/recur"
)

// maxInstances bounds a range, and how far back latest looks.
const maxInstances = 20_000

// ErrNotYet means that latest or future has not found enough instances.
var ErrNotYet = errors.New("not enough instances exist yet")

// Instances evaluates the expressions that choose a dataset's instances for one action.
type Instances struct {
	Coordinator     *Coordinator
	Dataset         *Dataset
	Nominal, Actual time.Time
	// Complete reports whether an instance is there.
	Complete func(time.Time) bool
}

// point is one end of a range.
type point struct {
	// search is "latest" or "future", with n and limit; or else "", with a time that need not be an instance's.
	search   string
	n, limit int
	time     time.Time
}

// Of evaluates the text of an <instance>, which may give several times, or none.
func (in Instances) Of(text string) (string, error) {
	return in.scope(func(a *el.Args, from, to point) el.Value {
		times, err := in.between(from, to)
		a.Fail(err)
		var shown []string
		for _, t := range times {
			shown = append(shown, in.Coordinator.Show(t))
		}
		return el.Text(strings.Join(shown, " "))
	}).Expand(text)
}

// Range evaluates <start-instance> and <end-instance>.
func (in Instances) Range(start, end string) ([]time.Time, error) {
	var ends [2]point
	for i, text := range []string{start, end} {
		called := false
		value, err := in.scope(func(_ *el.Args, p, _ point) el.Value {
			ends[i], called = p, true
			return el.Null{}
		}).Expand(text)
		if err == nil && !called {
			ends[i].time, err = el.ParseTime(value)
		}
		if err != nil {
			return nil, err
		}
	}
	if ends[0].search != ends[1].search {
		return nil, errors.New("a range cannot have latest or future at one end only")
	}
	if ends[0].search == "" && ends[0].time.After(ends[1].time) && !strings.Contains(start, "absolute") {
		return nil, errors.New("the start-instance is after the end-instance")
	}
	return in.between(ends[0], ends[1])
}

// between lists instances, the newest first, apart from those of future. Those before the dataset's first are left out.
func (in Instances) between(from, to point) (times []time.Time, _ error) {
	d := in.Dataset
	switch {
	case from.search != "":
		return in.search(from, to)
	case d.Index(in.Nominal) < 0:
		return nil, nil
	}
	first, last := d.Index(from.time.Add(-time.Second))+1, d.Index(to.time)
	if from == to {
		first = max(last, 0)
	}
	if last-first >= maxInstances {
		return nil, fmt.Errorf("a range may have at most %d instances", maxInstances)
	}
	for n := last; n >= first; n-- {
		times = append(times, d.At(n))
	}
	return times, nil
}

func (in Instances) search(from, to point) (times []time.Time, _ error) {
	d := in.Dataset
	start, step, limit, skipped, wanted := d.Index(in.Actual), -1, maxInstances, -to.n, to.n-from.n+1
	if from.search == "future" {
		start, step, limit, skipped = d.Index(in.Nominal), 1, min(to.limit, maxInstances), from.n
	}
	if wanted < 1 || skipped < 0 {
		return nil, errors.New("latest counts down from 0, future counts up from 0, and a range starts at the lower number")
	}
	for i := 0; i <= limit && start+i*step >= 0 && len(times) < skipped+wanted; i++ {
		if t := d.At(start + i*step); in.Complete(t) {
			times = append(times, t)
		}
	}
	if len(times) < skipped+wanted {
		return nil, ErrNotYet
	}
	return slices.Clone(times[skipped:]), nil
}

func (in Instances) scope(choose func(a *el.Args, from, to point) el.Value) el.Scope {
	d := in.Dataset
	current := func(n int) point { return point{time: d.At(d.Index(in.Nominal) + n)} }
	one := func(arity int, find func(*el.Args) point) el.Function {
		return el.Function{Arity: arity, Call: func(a *el.Args) el.Value {
			p := find(a)
			if a.Err != nil {
				return nil
			}
			return choose(a, p, p)
		}}
	}
	afterEnd := func(unit recur.Unit) el.Function {
		return one(1, func(a *el.Args) point { return point{time: unit.Start(in.Nominal, a.Int(0)+1, d.Zone)} })
	}
	later := func(a *el.Args) time.Time { return d.Unit.Add(in.Nominal, a.Int(0)*d.Count, d.Zone) }
	return in.Coordinator.scope(nil, map[string]el.Function{
		"coord:current":  one(1, func(a *el.Args) point { return current(a.Int(0)) }),
		"coord:offset":   one(2, func(a *el.Args) point { return point{time: a.Unit(1).Add(current(0).time, a.Int(0), d.Zone)} }),
		"coord:absolute": one(1, func(a *el.Args) point { return point{time: a.Time(0)} }),
		"coord:latest":   one(1, func(a *el.Args) point { return point{search: "latest", n: a.Int(0)} }),
		"coord:future":   one(2, func(a *el.Args) point { return point{search: "future", n: a.Int(0), limit: a.Int(1)} }),

		"coord:endOfDays": afterEnd(recur.Days), "coord:endOfWeeks": afterEnd(recur.Weeks), "coord:endOfMonths": afterEnd(recur.Months),

		"coord:tzOffset": {Call: func(*el.Args) el.Value {
			return el.Int((recur.Offset(in.Nominal, d.Zone) - recur.Offset(in.Nominal, in.Coordinator.Zone)) / time.Minute)
		}},
		"coord:hoursInDay": {Arity: 1, Call: func(a *el.Args) el.Value {
			start, end := recur.DayOf(later(a), d.Zone)
			return el.Int(end.Sub(start) / time.Hour)
		}},
		"coord:daysInMonth": {Arity: 1, Call: func(a *el.Args) el.Value {
			t := later(a).In(d.Zone)
			return el.Int(calendar.DaysInMonth(t.Year(), int(t.Month())))
		}},
		"coord:nominalTime": Constant(in.Coordinator.Show(in.Nominal)), "coord:actualTime": Constant(in.Coordinator.Show(in.Actual)),
	})
}

// locate returns where an instance is, and what must exist for it to be complete.
func (c *Coordinator) locate(d *Dataset, t time.Time) (uri, marker string, err error) {
	t = t.In(c.Start.Location())
	scope := c.scope(map[string]string{"YEAR": t.Format("2006"), "MONTH": t.Format("01"), "DAY": t.Format("02"), "HOUR": t.Format("15"), "MINUTE": t.Format("04")})
	// Oozie evaluates a template twice, and files rely on it: ${"$"}{MONTH + 0} is a month without its zero.
	if uri, err = scope.Expand(d.Template); err == nil {
		uri, err = scope.Expand(uri)
	}
	flag, flagErr := scope.Expand(d.DoneFlag)
	if marker = uri; flag != "" && !strings.HasPrefix(uri, partitionScheme) {
		marker = strings.TrimSuffix(uri, "/") + "/" + flag
	}
	return uri, marker, errors.Join(err, flagErr)
}
