package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"skep/sql/sqlerr"
)

// maxMishaps bounds how often a task runs again through no fault of its own.
const maxMishaps = 16

var (
	errNoWorkers  = sqlerr.New(sqlerr.ConnectionFailure, "no worker is available").WithHint("Start one with skep worker --join.")
	errWorkerLost = sqlerr.New(sqlerr.ConnectionFailure, "a worker was lost")
	errOutputLost = sqlerr.New(sqlerr.IOError, "a task's output was lost again and again")
	errSeenOnce   = sqlerr.New(sqlerr.SerializationFailure, "a worker was lost with rows that cannot be computed the same way again").
			WithHint("Run the statement again.")
)

// FailureKind says whose fault a failure is.
type FailureKind uint8

const (
	// Fault may pass, and the task is tried again.
	Fault FailureKind = iota
	// Mistake is the user's, and fails the job at once.
	Mistake
	// WorkerLost means that the attempt's worker did not answer.
	WorkerLost
	// InputDamaged means that the output of Source cannot be read, and InputUnreachable that its worker does not answer.
	InputDamaged
	InputUnreachable
)

// Failure is why an attempt failed.
type Failure struct {
	Kind   FailureKind
	Err    error
	Source *Attempt
}

// Exhausted is a job's error when a task has run out of attempts.
type Exhausted struct {
	Stage, Task, Attempts int
	Cause                 error
}

func (e *Exhausted) Error() string {
	return fmt.Sprintf("task %d of stage %d failed %d times: %v", e.Task, e.Stage, e.Attempts, e.Cause)
}

func (e *Exhausted) Unwrap() error { return e.Cause }

// end frees an attempt's slot, and reports whether its outcome still matters.
func (s *Scheduler) end(attempt *Attempt) bool {
	if !attempt.blocked {
		s.occupy(attempt, -1)
	}
	attempt.ended = true
	attempt.worker.attempts = remove(attempt.worker.attempts, attempt)
	matters := !attempt.dismissed
	s.dismiss(attempt)
	return matters
}

func remove(attempts []*Attempt, attempt *Attempt) []*Attempt {
	return slices.DeleteFunc(attempts, func(other *Attempt) bool { return other == attempt })
}

func (s *Scheduler) dismiss(attempt *Attempt) {
	t := &attempt.Stage.tasks[attempt.Task]
	attempt.dismissed, t.running = true, remove(t.running, attempt)
	if !attempt.ended {
		s.actions.Kill = append(s.actions.Kill, attempt)
	}
}

func (s *Scheduler) dismissAll(t *task, except *Attempt) {
	for i := len(t.running) - 1; i >= 0; i-- {
		if t.running[i] != except {
			s.dismiss(t.running[i])
		}
	}
}

// Succeeded reports whether the attempt is the one that commits. With hasOutput, its worker holds what later stages read.
func (s *Scheduler) Succeeded(attempt *Attempt, hasOutput bool) bool {
	if !s.end(attempt) {
		return false
	}
	st := attempt.Stage
	t := &st.tasks[attempt.Task]
	t.committed, attempt.hasOutput = attempt, hasOutput
	for _, rival := range t.running {
		// A worker that was overtaken by a later attempt would hold up the next stage too.
		if until := s.now.Add(overtakenFor); rival.Number < attempt.Number && until.After(rival.worker.asideUntil) {
			rival.worker.asideUntil = until
		}
	}
	s.dismissAll(t, nil)
	for _, w := range t.failedOn {
		if w != attempt.worker {
			s.blame(w)
		}
	}
	t.failedOn = nil
	st.totalTime += s.now.Sub(attempt.started)
	if st.Done++; st.Complete() {
		st.Finished = s.now
		st.job.close(st)
		s.actions.Changed = append(s.actions.Changed, st.job)
	}
	return true
}

// Failed reports the end of an attempt that did not succeed.
func (s *Scheduler) Failed(attempt *Attempt, failure Failure) {
	if !s.end(attempt) {
		return
	}
	job := attempt.Stage.job
	switch failure.Kind {
	case WorkerLost:
		s.suspend(attempt.worker)
	case InputUnreachable:
		s.suspend(failure.Source.worker)
		job.loseOutputsOn(failure.Source.worker)
	case InputDamaged:
		failure.Source.loseOutput()
	}
	s.retry(attempt, failure)
}

func (s *Scheduler) suspend(w *worker) {
	w.silentUntil = s.now.Add(unreachableFor)
}

func (s *Scheduler) retry(attempt *Attempt, failure Failure) {
	st := attempt.Stage
	t := &st.tasks[attempt.Task]
	st.Counts.Failed++
	if failure.Kind == Fault {
		t.failures++
		t.failedOn = append(t.failedOn, attempt.worker)
	} else {
		t.mishaps++
	}
	switch {
	case failure.Kind == Mistake || st.SideEffects:
		s.Fail(st.job, failure.Err)
	case t.failures >= cmp.Or(st.MaxAttempts, s.config.MaxAttempts) || t.mishaps > maxMishaps:
		s.Fail(st.job, &Exhausted{st.Number, attempt.Task, t.failures + t.mishaps, failure.Err})
	case len(t.running) == 0:
		st.requeue(attempt.Task)
	}
}

// requeue makes a task wait for an attempt, and forgets its result.
func (st *Stage) requeue(index int) {
	t := &st.tasks[index]
	if t.waiting {
		return
	}
	if t.committed != nil {
		if st.Complete() {
			at, _ := slices.BinarySearchFunc(st.job.open, st, func(a, b *Stage) int { return a.Number - b.Number })
			st.job.open = slices.Insert(st.job.open, at, st)
		}
		st.Done--
		st.Counts.Recomputed++
	}
	if t.lost {
		st.lost--
	}
	t.committed, t.lost, t.waiting = nil, false, true
	st.waiting++
	st.again = append(st.again, index)
}

func (a *Attempt) loseOutput() {
	if t := &a.Stage.tasks[a.Task]; t.committed == a && a.hasOutput && !t.lost {
		t.lost = true
		a.Stage.lost++
	}
}

func (j *Job) loseOutputsOn(w *worker) {
	for _, st := range j.Stages {
		for i := range st.tasks {
			if committed := st.tasks[i].committed; committed != nil && committed.worker == w {
				committed.loseOutput()
			}
		}
	}
}

// ready reports whether all that a stage reads is there. Lost output is computed again only now, when a task needs it.
func (s *Scheduler) ready(st *Stage) bool {
	ready := true
	for _, number := range st.Inputs {
		input := st.job.Stages[number]
		if input.lost > 0 {
			s.recompute(input)
		}
		ready = ready && input.Complete()
	}
	return ready && st.job.Err == nil
}

func (s *Scheduler) recompute(st *Stage) {
	if st.SideEffects {
		s.Fail(st.job, errWorkerLost)
	}
	if st.Unrepeatable {
		s.takeBack(st)
	}
	for i := 0; i < len(st.tasks) && st.job.Err == nil; i++ {
		if t := &st.tasks[i]; t.lost {
			if t.mishaps++; t.mishaps > maxMishaps {
				s.Fail(st.job, errOutputLost)
				return
			}
			st.requeue(i)
		}
	}
}

// takeBack undoes all that was computed from a stage whose output is about to change. Otherwise a row that the new run
// puts in another partition would be counted twice, or not at all.
func (s *Scheduler) takeBack(changing *Stage) {
	job := changing.job
	tainted := make([]bool, len(job.Stages))
	for _, st := range job.Stages[changing.Number:] {
		if st.stopped || st != changing && !slices.ContainsFunc(st.Inputs, func(input int) bool { return tainted[input] }) {
			continue
		}
		if st.observed || st.SideEffects && st.Counts.Attempts > 0 {
			s.Fail(job, errSeenOnce)
			return
		}
		tainted[st.Number] = true
		st.Version++
		for i := 0; i < len(st.tasks) && st != changing; i++ {
			s.dismissAll(&st.tasks[i], nil)
			st.requeue(i)
		}
	}
}
