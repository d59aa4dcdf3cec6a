// Package mapreduce is for writing MapReduce jobs in Go.
//
// A program describes its Job and calls Main. Run by a user, it ships itself to the cluster through "skep streaming";
// run by a worker, it is one of the job's tasks. Job.Local runs the same functions in the calling process, for tests.
//
// Keys and values may be booleans, numbers, strings and time.Time, and structs, slices and arrays of those. A struct's
// fields must all be exported. Keys are sorted by value, a struct's by one field after another.
package mapreduce

import (
	"fmt"
	"io"
	"iter"
	"strings"
)

// Job turns lines into pairs of a key K and a value V, and each key's values into results R. Map and Reduce are required.
//
// A result is written as one line: a struct as its fields with tabs between them, and anything else as fmt prints it.
type Job[K, V, R any] struct {
	Map func(task *Task, line string, emit func(K, V)) error
	// Combine shrinks one map task's values for a key. It may run any number of times.
	Combine func(task *Task, key K, values iter.Seq[V], emit func(V)) error
	// Partition picks a key's reducer, from 0 to reducers-1. By default keys are hashed.
	Partition func(key K, reducers int) int
	// Reduce gets the keys of its partition in order. The values can be read once, and are in no useful order.
	Reduce func(task *Task, key K, values iter.Seq[V], emit func(R)) error

	// Setup runs before the first call of Map, Combine or Reduce in a task, and Cleanup after the last if all succeeded.
	Setup, Cleanup func(task *Task) error
}

// Phase is the part of a job that a task does.
type Phase string

// The phases.
const (
	Mapping   Phase = "map"
	Combining Phase = "combine"
	Reducing  Phase = "reduce"
)

// Counter names a count.
type Counter struct{ Group, Name string }

// Task is one run of a phase. It is for one goroutine.
type Task struct {
	Phase Phase

	lookUp   func(variable string) string
	reports  io.Writer
	counters map[Counter]int64
}

// Count adds to a counter. Only the attempts whose output is used count towards the job's total.
func (t *Task) Count(group, name string, amount int64) { t.counters[Counter{group, name}] += amount }

// SetStatus says what the task is doing. It also shows that a task which has been quiet for long is alive.
func (t *Task) SetStatus(text string) {
	fmt.Fprintf(t.reports, "reporter:status:%s\n", strings.ReplaceAll(text, "\n", " "))
}

// Property gives one of the job's, such as one set by -D, or mapreduce.map.input.file. It is "" if there is none.
func (t *Task) Property(name string) string { return t.lookUp(variableName(name)) }

func variableName(property string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, property)
}
