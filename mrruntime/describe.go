package mrruntime

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"skep/mrruntime/history"
	"skep/mrruntime/schedule"
	"skep/sql/sqlerr"
)

// What the history keeps of one job.
const (
	maxNameBytes   = 2000
	maxErrorBytes  = 5000
	maxAttempts    = 5000
	maxJobLogBytes = 1 << 20
	// noteAfter is the age at which a running job is first recorded, in case its master is killed.
	noteAfter = time.Second
)

func moment(t time.Time) history.Moment {
	if t.IsZero() {
		return 0
	}
	return history.Moment(t.UnixMicro())
}

// clip gives the start of a text, in memory of its own.
func clip(text string, bytes int) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), bytes)], ""))
}

var passwordInURL = regexp.MustCompile(`(?i)(://[^/:@\s']*:)[^@\s']*(@)|([?&;](?:password|secret\w*)=)[^&;\s']*`)

// shownName hides the passwords that URLs hold.
func shownName(name string) string {
	if strings.Contains(name, "://") {
		name = passwordInURL.ReplaceAllString(name, "$1$3***$2")
	}
	return clip(name, maxNameBytes)
}

func errorText(err error) string {
	cause := sqlerr.From(err)
	return clip(strings.TrimSpace(cause.Message+"\n"+cause.Detail), maxErrorBytes)
}

// summary is for the holder of the master's lock, as are the other methods in this file.
func (j *job) summary() history.Summary {
	s := history.Summary{
		ID: j.id, Kind: j.spec.Kind, User: j.spec.User, Queue: j.scheduled.Queue(), Name: j.spec.Name,
		State: history.Running, Started: moment(j.started), Ended: moment(j.ended),
	}
	for _, stage := range j.scheduled.Stages {
		s.Tasks, s.TasksDone = s.Tasks+len(stage.Hosts), s.TasksDone+stage.Done
	}
	switch err := j.err(); {
	case err == nil:
	case errors.Is(err, errJobClosed) && !j.abandoned:
		s.State = history.Succeeded
	case errors.Is(err, errJobClosed) || sqlerr.HasCode(err, sqlerr.QueryCanceled):
		s.State, s.Error = history.Killed, errorText(err)
	default:
		s.State, s.Error = history.Failed, errorText(err)
	}
	return s
}

// noteIfOld records how the job will look if its master does not live to record its end.
func (j *job) noteIfOld(now time.Time) {
	if !j.noted && !j.closed && now.Sub(j.started) > noteAfter {
		s := j.summary()
		s.State, s.Error, j.noted = history.Failed, "its master stopped while it ran", true
		j.master.config.History.Add(history.Job{Summary: s})
	}
}

// describe takes what the running attempts have said of themselves.
func (j *job) describe(depth history.Depth, live map[schedule.AttemptID]attemptNotes) history.Job {
	described := history.Job{Summary: j.summary()}
	if depth == history.Summaries {
		return described
	}
	stages := make([]history.Stage, len(j.stages))
	for i, stage := range j.scheduled.Stages {
		stages[i] = j.describeStage(stage, described.State)
	}
	attempts := make([]history.Attempt, 0, len(j.attempts))
	for _, id := range slices.Sorted(maps.Keys(j.attempts)) {
		attempt := j.attempts[id].describe(live)
		if attempt.State == history.Running {
			// Rivals must not count twice.
			stage := j.scheduled.Stages[attempt.Stage]
			if rivals := stage.Running(attempt.Task); len(rivals) > 0 && rivals[0].ID == id {
				stages[attempt.Stage].Progress += attempt.Progress / float64(len(stage.Hosts))
			}
		}
		if depth < history.Logs {
			attempt.Log = ""
		}
		attempts = append(attempts, attempt)
	}
	described.Detail = history.Detail{Stages: stages, Attempts: bounded(attempts)}
	return described
}

// bounded keeps failures, and their logs, before the rest.
func bounded(attempts []history.Attempt) []history.Attempt {
	if len(attempts) > maxAttempts {
		successes := maxAttempts
		for _, a := range attempts {
			if a.State != history.Succeeded {
				successes--
			}
		}
		attempts = slices.DeleteFunc(attempts, func(a history.Attempt) bool {
			if a.State == history.Succeeded {
				successes--
			}
			return a.State == history.Succeeded && successes < 0
		})
		attempts = attempts[:min(len(attempts), maxAttempts)]
	}
	room := maxJobLogBytes
	for _, failures := range []bool{true, false} {
		for i := range attempts {
			if a := &attempts[i]; a.Log != "" && (a.State == history.Failed) == failures {
				if room -= len(a.Log); room < 0 {
					a.Log = "(not kept: the job's logs are too large)\n"
				}
			}
		}
	}
	return attempts
}

func (j *job) describeStage(stage *schedule.Stage, jobState history.State) history.Stage {
	spec := &j.stages[stage.Number]
	s := history.Stage{
		Name: spec.Name, State: jobState, Started: moment(stage.Started), Ended: moment(j.ended), Counters: map[string]int64{},
		Tasks: len(stage.Hosts), TasksDone: stage.Done, Attempts: stage.Counts.Attempts, Progress: 1,
	}
	if stage.Complete() {
		s.State, s.Ended = history.Succeeded, moment(stage.Finished)
	} else if s.Progress = float64(s.TasksDone) / float64(s.Tasks); s.Started == 0 {
		s.State, s.Ended = history.Waiting, 0
	}
	j.addCounters(stage, s.Counters)
	s.SpilledBytes = s.Counters[CounterSpilledBytes] + s.Counters[CounterOperatorSpillBytes]
	for task := range stage.Hosts {
		if committed := stage.Committed(task); committed != nil {
			a := j.attempts[committed.ID]
			micros := a.ended.Sub(a.started).Microseconds()
			s.Rows, s.Bytes = s.Rows+a.gave.Rows, s.Bytes+a.gave.Bytes
			s.TaskMicros, s.LongestMicros = s.TaskMicros+micros, max(s.LongestMicros, micros)
		}
	}
	for _, input := range spec.Inputs {
		for _, from := range input.From {
			if j.checkEdge(*spec, input, from) == nil {
				s.Edges = append(s.Edges, j.describeEdge(from, input.Broadcast))
			}
		}
	}
	return s
}

func (j *job) describeEdge(from OutputRef, broadcast bool) history.Edge {
	edge, producer := history.Edge{From: int(from.Stage), Broadcast: broadcast}, j.scheduled.Stages[from.Stage]
	for task := range producer.Hosts {
		if committed := producer.Committed(task); committed != nil {
			for _, partition := range j.attempts[committed.ID].result.Outputs[from.Output] {
				edge.Rows, edge.Bytes = edge.Rows+partition.Rows, edge.Bytes+partition.Bytes
			}
		}
	}
	return edge
}

func (a *attempt) describe(live map[schedule.AttemptID]attemptNotes) history.Attempt {
	notes, scheduled := cmp.Or(live[a.scheduled.ID], a.notes), a.scheduled
	return history.Attempt{
		Stage: scheduled.Stage.Number, Task: scheduled.Task, Number: scheduled.Number, Worker: string(a.address),
		State: cmp.Or(a.state, history.Running), Started: moment(a.started), Ended: moment(a.ended), Rows: a.gave.Rows, Bytes: a.gave.Bytes,
		Progress: notes.Progress, Status: notes.Status, Error: a.cause, Log: notes.Log,
	}
}

// record is what the history wants of an attempt.
type record struct {
	started, ended time.Time
	state          history.State
	cause          string
	notes          attemptNotes
	// gave measures the attempt's output and what it has sent.
	gave Size
}

// noteEnd follows the scheduler's verdict.
func (a *attempt) noteEnd(result *outcome, err error, wasKilled bool) {
	if a.ended = a.job.master.config.Clock.Now(); result != nil {
		a.notes = result.Notes
	}
	switch {
	case a.result != nil:
		a.state, a.notes.Progress = history.Succeeded, 1
		for _, partitions := range result.Outputs {
			for _, partition := range partitions {
				a.gave.Rows, a.gave.Bytes = a.gave.Rows+partition.Rows, a.gave.Bytes+partition.Bytes
			}
		}
		// A running job's logs are bounded too.
		if a.job.logBytes += len(a.notes.Log); a.job.logBytes > 16*maxJobLogBytes {
			a.notes.Log, result.Notes.Log = "", ""
		}
	case wasKilled || err == nil && result.Err == nil:
		a.state = history.Killed
	case err != nil:
		a.state, a.cause = history.Lost, errorText(err)
	default:
		a.state, a.cause = history.Failed, errorText(result.Err)
	}
}
