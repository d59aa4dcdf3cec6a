// Package history describes jobs as plain data, and keeps the descriptions of a master's past jobs in its data folder.
// It writes nothing to the journal, and never makes a job wait for the disk.
package history

import "strings"

// State says how a job or an attempt stands.
type State string

// The states. Only a stage waits, and only an attempt is lost, with its worker.
const (
	Waiting   State = "waiting"
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Killed    State = "killed"
	Lost      State = "lost"
)

// Moment is microseconds since 1970, or zero for what has yet to happen.
type Moment int64

// Job is a job with as much detail as was asked for.
type Job struct {
	Summary
	Detail Detail
}

// Summary is what a list of jobs shows.
type Summary struct {
	_                           struct{} `cbor:",toarray"`
	ID, Kind, User, Queue, Name string
	State                       State
	Error                       string
	Started, Ended              Moment
	Tasks, TasksDone            int
}

// Detail is the rest.
type Detail struct {
	_        struct{} `cbor:",toarray"`
	Stages   []Stage
	Attempts []Attempt
}

// Stage describes a stage by its committed attempts. Its number is its place in the list.
type Stage struct {
	_              struct{} `cbor:",toarray"`
	Name           string
	State          State
	Edges          []Edge
	Started, Ended Moment

	Tasks, TasksDone, Attempts int
	// Progress, from 0 to 1, includes what running attempts have done.
	Progress float64
	// Rows and Bytes measure what it gave to later stages or to the client.
	Rows, Bytes, SpilledBytes int64
	// TaskMicros adds up the tasks' times, and LongestMicros is the greatest of them.
	TaskMicros, LongestMicros int64
	Counters                  map[string]int64
}

// Skew is the longest task's time over the mean, or zero before any has ended.
func (s Stage) Skew() float64 {
	if s.TaskMicros == 0 {
		return 0
	}
	return float64(s.LongestMicros) * float64(s.TasksDone) / float64(s.TaskMicros)
}

// Edge leads from an earlier stage.
type Edge struct {
	_           struct{} `cbor:",toarray"`
	From        int
	Broadcast   bool
	Rows, Bytes int64
}

// Attempt is one run of a task.
type Attempt struct {
	_                   struct{} `cbor:",toarray"`
	Stage, Task, Number int
	Worker              string
	State               State
	Started, Ended      Moment
	Progress            float64
	Rows, Bytes         int64
	Status, Error, Log  string
}

// RuntimeGroup holds the counters whose names give no group.
const RuntimeGroup = "skep"

// CounterName joins a group and a name, as Task.AddCounter takes them.
func CounterName(group, name string) string { return group + "\t" + name }

// SplitCounterName undoes CounterName.
func SplitCounterName(counter string) (group, name string) {
	if group, name, grouped := strings.Cut(counter, "\t"); grouped {
		return group, name
	}
	return RuntimeGroup, counter
}

// Counters adds up the stages' counters, by group and name.
func (d Detail) Counters() map[string]map[string]int64 {
	groups := map[string]map[string]int64{}
	for _, stage := range d.Stages {
		for counter, amount := range stage.Counters {
			group, name := SplitCounterName(counter)
			if groups[group] == nil {
				groups[group] = map[string]int64{}
			}
			groups[group][name] += amount
		}
	}
	return groups
}

// Depth says how much of each job is wanted.
type Depth uint8

// Each depth includes those before it.
const (
	Summaries Depth = iota
	Details
	Logs
)

// Query picks jobs. An empty field picks all.
type Query struct {
	ID, User string
	State    State
	Depth    Depth
}

// Picks reports whether a job is wanted.
func (q Query) Picks(job *Summary) bool {
	return (q.ID == "" || q.ID == job.ID) && (q.User == "" || q.User == job.User) && (q.State == "" || q.State == job.State)
}
