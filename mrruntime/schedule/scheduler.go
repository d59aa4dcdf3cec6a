// Package schedule decides which attempt of which task runs where, and what a failure undoes. It is a state machine
// without I/O, goroutines or a clock: the caller reports events, calls Dispatch, and carries out what that returns.
// The same events always give the same decisions.
package schedule

import (
	"cmp"
	"slices"
	"time"
)

const (
	// A worker on which this many tasks failed, and then succeeded elsewhere, is set aside for a while.
	faultsBeforeSetAside = 3
	setAsideFor          = time.Minute
	overtakenFor         = 10 * time.Second
	// unreachableFor is how long a worker that did not answer gets nothing at all.
	unreachableFor = 2 * time.Second
)

// Config tunes a Scheduler. Zero fields mean the defaults.
type Config struct {
	Policy Policy
	Queues []Queue
	// MaxAttempts is how often a task may fail.
	MaxAttempts int
	// LocalityWait is how long a stage waits for the workers that hold its splits, and again for their racks.
	LocalityWait time.Duration
	// SpeculateAfter is the least time that an attempt runs before it gets a rival. Negative means never.
	SpeculateAfter time.Duration
	// WorkerWait is how long jobs wait when there is no worker at all.
	WorkerWait time.Duration
}

// Scheduler is not safe for concurrent use.
type Scheduler struct {
	config  Config
	now     time.Time
	workers []*worker
	byID    map[string]*worker
	// free holds every worker with a free slot, longest idle first, and perhaps some that have none.
	free   []*worker
	slots  int
	queues map[string]*queue
	jobs   []*Job
	// emptySince is when jobs began to wait for the first worker.
	emptySince time.Time
	sequence   uint64
	actions    Actions
	candidates []*Job
}

type worker struct {
	id, rack                string
	slots, busy             int
	draining                bool
	listed                  bool
	faults                  int
	asideUntil, silentUntil time.Time
	attempts                []*Attempt
}

// Actions is what the caller must do. It reports the end of every launched attempt, even of one that it was told to kill.
type Actions struct {
	Launch, Kill []*Attempt
	// Changed lists the jobs in which a stage has completed, or that have failed.
	Changed []*Job
}

// New returns a scheduler without workers. The configuration must have passed Check.
func New(config Config) *Scheduler {
	config.Policy = cmp.Or(config.Policy, Fair)
	config.MaxAttempts = cmp.Or(config.MaxAttempts, 4)
	config.LocalityWait = cmp.Or(config.LocalityWait, 100*time.Millisecond)
	config.SpeculateAfter = cmp.Or(config.SpeculateAfter, time.Second)
	config.WorkerWait = cmp.Or(config.WorkerWait, 30*time.Second)
	s := &Scheduler{config: config, byID: map[string]*worker{}, queues: map[string]*queue{}}
	for _, settings := range config.Queues {
		s.queues[settings.Name] = &queue{Queue: settings, configured: true}
	}
	return s
}

// SetTime tells the time of the events that follow.
func (s *Scheduler) SetTime(now time.Time) { s.now = now }

// Capacity counts the workers and their slots.
func (s *Scheduler) Capacity() (workers, slots int) { return len(s.workers), s.slots }

// AddWorker adds a worker. If it is there already it has restarted, and what it had is lost.
func (s *Scheduler) AddWorker(id, rack string, slots int) {
	s.RemoveWorker(id)
	w := &worker{id: id, rack: rack, slots: slots}
	s.workers, s.byID[id] = append(s.workers, w), w
	s.slots += slots
	s.offer(w)
}

// SetDraining sets a worker aside until further notice.
func (s *Scheduler) SetDraining(id string, draining bool) {
	if w := s.byID[id]; w != nil {
		w.draining = draining
	}
}

// RemoveWorker gives up a worker's attempts and its output.
func (s *Scheduler) RemoveWorker(id string) {
	w := s.byID[id]
	if w == nil {
		return
	}
	is := func(other *worker) bool { return other == w }
	delete(s.byID, id)
	s.workers, s.free = slices.DeleteFunc(s.workers, is), slices.DeleteFunc(s.free, is)
	s.slots -= w.slots
	w.slots = 0
	for _, attempt := range slices.Clone(w.attempts) {
		if !attempt.dismissed {
			s.dismiss(attempt)
			s.retry(attempt, Failure{Kind: WorkerLost, Err: errWorkerLost})
		}
	}
	for _, job := range s.jobs {
		job.loseOutputsOn(w)
	}
}

func (s *Scheduler) offer(w *worker) {
	if !w.listed && w.busy < w.slots {
		w.listed, s.free = true, append(s.free, w)
	}
}

// usable reports whether a worker gets tasks. One that is set aside still does if all are.
func (s *Scheduler) usable(w *worker) bool {
	inGoodStanding := func(w *worker) bool {
		return !w.draining && !s.now.Before(w.asideUntil) && !s.now.Before(w.silentUntil)
	}
	return inGoodStanding(w) || !s.now.Before(w.silentUntil) && !slices.ContainsFunc(s.workers, inGoodStanding)
}

func (s *Scheduler) blame(w *worker) {
	if w.faults++; w.faults%faultsBeforeSetAside == 0 {
		w.asideUntil = s.now.Add(setAsideFor)
	}
}

// Tick starts rivals for stragglers, and fails the jobs that have waited too long for a worker. Call it often while
// there are jobs, and Dispatch after it.
func (s *Scheduler) Tick() {
	if len(s.workers) > 0 || len(s.jobs) == 0 {
		s.emptySince = time.Time{}
	} else if s.emptySince = cmp.Or(s.emptySince, s.now); s.now.Sub(s.emptySince) >= s.config.WorkerWait {
		for _, job := range s.jobs {
			s.Fail(job, errNoWorkers)
		}
	}
	if s.config.SpeculateAfter > 0 {
		s.speculate()
	}
}
