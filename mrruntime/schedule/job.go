package schedule

import (
	"slices"
	"time"
)

// JobID and AttemptID are unique within a Scheduler.
type (
	JobID     uint64
	AttemptID uint64
)

// Job is a DAG of stages. The caller only reads the exported fields of a Job, Stage or Attempt.
type Job struct {
	ID     JobID
	Stages []*Stage
	// Err is set once the job has failed. Nothing of it runs again.
	Err error
	// MemoryShare may be set before the first stage is added. It is the part of the workers' memory that the job wants.
	MemoryShare float64

	queue      *queue
	admitted   bool
	busy       int
	lastServed uint64
	// open holds the stages that have tasks without a result, in order.
	open []*Stage
}

// StageSpec describes a stage.
type StageSpec struct {
	// Hosts has an entry for each task: the workers that hold its split.
	Hosts [][]string
	// Rows, if set, gives the size of each task once the inputs are complete. The largest start first, to end with the rest.
	Rows func() []int64
	// Inputs are the numbers of earlier stages.
	Inputs []int
	// Unrepeatable stages may give other output when they run again. SideEffects stages never run a task twice at once,
	// nor again after it may have had its effect.
	Unrepeatable, SideEffects bool
	// NoSpeculation never runs a task twice at once. MaxAttempts, unless it is zero, replaces the scheduler's.
	NoSpeculation bool
	MaxAttempts   int
	// Ordered stages have their tasks' results consumed in order, and do not run far ahead of that: see Advance.
	Ordered bool
}

// Stage is a set of tasks.
type Stage struct {
	StageSpec
	Number int
	// Done counts the tasks with a committed attempt. Version changes when what they gave is taken back.
	Done    int
	Version uint64
	// Started is the time of the first launch, and Finished that of the last commit.
	Started, Finished time.Time
	Counts            Counts

	job   *Job
	tasks []task
	// waiting counts the tasks that need an attempt, and lost the committed ones whose output is gone.
	waiting, lost int
	observed      bool
	stopped       bool
	head          int
	// fresh indexes the tasks that have never run. The others wait in again.
	fresh     *freshTasks
	again     []int
	lastLocal time.Time
	totalTime time.Duration
}

// Counts says how a stage's attempts went.
type Counts struct{ Attempts, Failed, Speculative, Recomputed, NodeLocal, RackLocal, Remote int }

type task struct {
	running   []*Attempt
	committed *Attempt
	waiting   bool
	lost      bool
	pinned    bool
	launches  int
	failures  int
	mishaps   int
	failedOn  []*worker
}

// Attempt is one run of a task.
type Attempt struct {
	ID     AttemptID
	Stage  *Stage
	Task   int
	Worker string
	// Number counts the task's attempts from zero.
	Number int

	worker  *worker
	started time.Time
	// A dismissed attempt can no longer commit. A blocked one does not use its slot.
	dismissed, blocked, ended bool
	hasOutput                 bool
}

// Job is the job that the stage belongs to.
func (st *Stage) Job() *Job { return st.job }

// Complete reports whether every task has committed.
func (st *Stage) Complete() bool { return st.Done == len(st.tasks) }

// Committed returns the one attempt of a task that counts, or nil.
func (st *Stage) Committed(task int) *Attempt { return st.tasks[task].committed }

// Running returns the attempts of a task that may yet commit.
func (st *Stage) Running(task int) []*Attempt { return st.tasks[task].running }

// Busy counts the tasks that are running.
func (st *Stage) Busy() int { return len(st.tasks) - st.Done - st.waiting }

// Complete reports whether all the stages are complete or stopped.
func (j *Job) Complete() bool { return len(j.open) == 0 }

// Queue is the name of the job's queue.
func (j *Job) Queue() string { return j.queue.Name }

// Submit adds a job to the named queue, or to the user's if the name is empty.
func (s *Scheduler) Submit(user, queueName string) (*Job, error) {
	q, err := s.queueFor(user, queueName)
	if err != nil {
		return nil, err
	}
	s.sequence++
	job := &Job{ID: JobID(s.sequence), queue: q}
	s.jobs = append(s.jobs, job)
	q.jobs++
	s.admit(q)
	return job, nil
}

// AddStage adds a stage, which runs when its inputs are complete.
func (s *Scheduler) AddStage(job *Job, spec StageSpec) *Stage {
	st := &Stage{StageSpec: spec, Number: len(job.Stages), job: job, tasks: make([]task, len(spec.Hosts)), waiting: len(spec.Hosts)}
	for i := range st.tasks {
		st.tasks[i].waiting = true
	}
	job.Stages = append(job.Stages, st)
	if job.Err == nil && !st.Complete() {
		job.open = append(job.open, st)
	}
	return st
}

// Observe notes that something outside the job has seen the stage's result, so that it can no longer be taken back.
func (s *Scheduler) Observe(st *Stage) { st.observed = true }

// Advance notes that the results of an ordered stage's tasks before head have been consumed.
func (s *Scheduler) Advance(st *Stage, head int) { st.head = head }

// Pin notes that an attempt's result is being consumed before it has ended. It loses its rivals, and gets no more.
func (s *Scheduler) Pin(attempt *Attempt) {
	t := &attempt.Stage.tasks[attempt.Task]
	attempt.Stage.observed, t.pinned = true, true
	s.dismissAll(t, attempt)
}

// Stop gives up a stage whose result is not wanted any more.
func (s *Scheduler) Stop(st *Stage) {
	st.stopped = true
	for i := range st.tasks {
		s.dismissAll(&st.tasks[i], nil)
	}
	st.job.close(st)
}

func (j *Job) close(st *Stage) {
	j.open = slices.DeleteFunc(j.open, func(other *Stage) bool { return other == st })
}

// Fail ends a job, unless it has failed already.
func (s *Scheduler) Fail(job *Job, err error) {
	if job.Err != nil {
		return
	}
	job.Err = err
	for len(job.open) > 0 {
		s.Stop(job.open[0])
	}
	s.actions.Changed = append(s.actions.Changed, job)
}

// Remove forgets a job that has ended: see Fail.
func (s *Scheduler) Remove(job *Job) {
	s.jobs = slices.DeleteFunc(s.jobs, func(other *Job) bool { return other == job })
	q := job.queue
	if job.admitted {
		q.admitted--
		s.admit(q)
	}
	if q.jobs--; q.jobs == 0 && !q.configured {
		delete(s.queues, q.Name)
	}
}

// SetBlocked frees the slot of an attempt that waits for its consumer, and takes it again, even if it is in use.
func (s *Scheduler) SetBlocked(attempt *Attempt, blocked bool) {
	if attempt.blocked == blocked || attempt.ended {
		return
	}
	attempt.blocked, attempt.started = blocked, s.now
	if blocked {
		s.occupy(attempt, -1)
	} else {
		s.occupy(attempt, 1)
	}
}

func (s *Scheduler) occupy(attempt *Attempt, slots int) {
	job := attempt.Stage.job
	attempt.worker.busy += slots
	job.busy += slots
	job.queue.busy += slots
	s.offer(attempt.worker)
}
