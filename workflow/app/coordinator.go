package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/workflow/el"
	"skep/workflow/recur"
)

// Execution is the order in which a coordinator starts its actions.
type Execution string

// LastOnly skips an action once the next is due, and NoCatchUp once its own time has passed.
const (
	FIFO      Execution = "FIFO"
	LIFO      Execution = "LIFO"
	LastOnly  Execution = "LAST_ONLY"
	NoCatchUp Execution = "NONE"
)

// Coordinator is a coordinator.xml with its job's properties.
type Coordinator struct {
	Root       *Element
	Properties Properties
	Name       string
	Frequency  recur.Frequency
	// Start has the offset in which Oozie would show times, and read cron: UTC, unless the file has another.
	Start, End time.Time
	Zone       *time.Location
	// Next gives the nominal time after another.
	Next func(recur.Tick) recur.Tick
	// Timeout is in minutes, and negative for none.
	Timeout, Concurrency, Throttle int
	Execution                      Execution
	Datasets                       map[string]*Dataset
}

// Dataset is data that has an instance at each time of a series.
type Dataset struct {
	recur.Series
	Template string
	// DoneFlag is the file whose presence says that an instance is complete. If it is "", the folder's does.
	DoneFlag string
}

// scope also evaluates the expressions in properties' values, such as frequency=${coord:days(1)}, as Oozie's phases do.
func (c *Coordinator) scope(variables map[string]string, functions ...map[string]el.Function) el.Scope {
	scope := el.Scope{Functions: append(functions, el.DateFunctions, map[string]el.Function{
		"coord:conf": c.Properties.Conf(), "coord:user": Constant(c.Properties[UserName]), "coord:name": Constant(c.Name),
	})}
	const maxExpansions = 1000
	depth, expansions := 0, 0
	scope.Variable = func(name string) (el.Value, error) {
		if value, own := variables[name]; own {
			return el.Text(value), nil
		}
		value, defined := c.Properties[name]
		if !defined || !strings.Contains(value, "${") || depth > 10 || expansions > maxExpansions {
			return c.Properties.Variable(name)
		}
		depth, expansions = depth+1, expansions+1
		defer func() { depth-- }()
		// What it cannot evaluate may be meant for the workflow.
		if expanded, err := scope.Expand(value); err == nil {
			value = expanded
		}
		return el.Text(value), nil
	}
	return scope
}

// reader evaluates a coordinator's fixed parts, and collects their errors.
type reader struct {
	*Coordinator
	err error
}

func (r *reader) fail(e *Element, what string, err error) {
	if err != nil {
		r.err = errors.Join(r.err, e.Errorf("%s: %w", what, err))
	}
}

func readValue[T any](r *reader, e *Element, what, text string, parse func(string) (T, error), functions ...map[string]el.Function) (value T) {
	text, err := r.scope(nil, functions...).Expand(text)
	if err == nil {
		value, err = parse(text)
	}
	r.fail(e, what, err)
	return value
}

func asText(text string) (string, error) { return text, nil }

func (r *reader) time(e *Element, attribute string) time.Time {
	return readValue(r, e, attribute, e.Attribute(attribute), el.ParseTime)
}

func (r *reader) zone(e *Element) *time.Location {
	return cmp.Or(readValue(r, e, "timezone", e.Attribute("timezone"), el.Zone), time.UTC)
}

func (r *reader) frequency(e *Element) (f recur.Frequency) {
	f.Unit = recur.Minutes
	unit := func(unit recur.Unit, factor int, atEnd bool) el.Function {
		return el.Function{Arity: 1, Call: func(a *el.Args) el.Value {
			f.Unit, f.AtEnd = unit, atEnd
			return el.Int(factor * a.Int(0))
		}}
	}
	readValue(r, e, "frequency", e.Attribute("frequency"), func(text string) (_ bool, err error) {
		const most = 1_000_000
		if strings.Contains(strings.TrimSpace(text), " ") {
			f = recur.Frequency{Cron: text}
		} else if f.Count, err = strconv.Atoi(strings.TrimSpace(text)); err != nil || f.Count < 1 || f.Count > most {
			return false, fmt.Errorf("%q is neither a number from 1 to %d nor five fields of cron", text, most)
		}
		return true, nil
	}, map[string]el.Function{
		"coord:minutes": unit(recur.Minutes, 1, false), "coord:hours": unit(recur.Minutes, 60, false),
		"coord:days": unit(recur.Days, 1, false), "coord:months": unit(recur.Months, 1, false),
		"coord:endOfDays": unit(recur.Days, 1, true), "coord:endOfWeeks": unit(recur.Weeks, 1, true), "coord:endOfMonths": unit(recur.Months, 1, true),
	})
	return f
}

func minutesFunction(minutes int) el.Function {
	return el.Function{Arity: 1, Call: func(a *el.Args) el.Value { return el.Int(minutes * a.Int(0)) }}
}

var lengthsOfTime = map[string]el.Function{
	"coord:minutes": minutesFunction(1), "coord:hours": minutesFunction(60), "coord:days": minutesFunction(24 * 60), "coord:months": minutesFunction(30 * 24 * 60),
}

func (r *reader) control(name string, usual int) int {
	e := r.Root.Child("controls").Child(name)
	if e == nil {
		return usual
	}
	return readValue(r, e, name, e.Content, func(text string) (int, error) {
		n, err := strconv.ParseInt(text, 10, 28)
		if err != nil {
			return 0, fmt.Errorf("%q is not a whole number of a sensible size", text)
		}
		return int(n), nil
	}, lengthsOfTime)
}

// Includes lists the files of datasets that a coordinator includes.
func Includes(root *Element, properties Properties) (paths []string, _ error) {
	r := &reader{Coordinator: &Coordinator{Properties: properties}}
	for _, e := range root.Child("datasets").All("include") {
		paths = append(paths, readValue(r, e, "include", e.Content, asText))
	}
	return paths, r.err
}

// ReadCoordinator takes the documents that Includes named.
func ReadCoordinator(root *Element, included []*Element, properties Properties) (*Coordinator, error) {
	c := &Coordinator{Root: root, Properties: properties, Datasets: map[string]*Dataset{}}
	r := &reader{c, errors.Join(
		root.Allow("parameters controls datasets input-events input-logic output-events action"),
		root.Child("controls").Allow("timeout concurrency execution throttle"), root.Child("datasets").Allow("include dataset"),
		root.Child("input-events").Allow("data-in"), root.Child("output-events").Allow("data-out"), root.Child("action").Allow("workflow info"),
	)}
	c.Name = readValue(r, root, "name", root.Attribute("name"), asText)
	c.Frequency, c.Start, c.End, c.Zone = r.frequency(root), r.time(root, "start"), r.time(root, "end"), r.zone(root)
	var err error
	c.Next, err = c.Frequency.Ticks(c.Start, c.Zone)
	r.fail(root, "frequency", err)
	if r.err == nil && !c.Start.Before(c.End) {
		r.err = root.Errorf("the coordinator's start must be before its end")
	}
	c.Timeout, c.Concurrency, c.Throttle = r.control("timeout", 120), r.control("concurrency", 1), r.control("throttle", 12)
	c.Execution = readValue(r, root, "execution", cmp.Or(root.Child("controls").Text("execution"), "FIFO"), func(text string) (Execution, error) {
		if known := []Execution{FIFO, LIFO, LastOnly, NoCatchUp}; !slices.Contains(known, Execution(text)) {
			return FIFO, fmt.Errorf("%q is none of %v", text, known)
		}
		return Execution(text), nil
	})
	for _, file := range append(slices.Clone(included), root.Child("datasets")) {
		for _, e := range file.All("dataset") {
			r.dataset(e)
		}
	}
	if root.Child("action").Child("workflow").Text("app-path") == "" {
		r.err = errors.Join(r.err, root.Errorf("the coordinator needs <action>, <workflow> and <app-path>"))
	}
	return c, r.err
}

func (r *reader) dataset(e *Element) {
	d := &Dataset{Series: recur.Series{Frequency: r.frequency(e), Start: r.time(e, "initial-instance"), Zone: r.zone(e)}, DoneFlag: "_SUCCESS"}
	if d.Template = e.Text("uri-template"); d.Template == "" || d.Cron != "" {
		r.fail(e, "dataset", errors.New("it needs a <uri-template>, and a frequency that is not cron"))
	}
	if flag := e.Child("done-flag"); flag != nil {
		d.DoneFlag = flag.Content
	}
	r.err = errors.Join(r.err, e.Allow("uri-template done-flag"))
	r.Datasets[readValue(r, e, "name", e.Attribute("name"), asText)] = d
}

// Show writes a time as the coordinator's expressions see it.
func (c *Coordinator) Show(t time.Time) string { return el.FormatTime(t.In(c.Start.Location())) }
