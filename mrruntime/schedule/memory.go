package schedule

import "slices"

// A job that wants less than slightShare of the memory never waits for it. One that wants more than greatestShare counts
// as that, since it will spill anyway; so two always run, and a long one does not shut out the rest.
const (
	slightShare   = 1.0 / 64
	greatestShare = 1.0 / 2
)

// holdBackForMemory keeps jobs from starting, oldest first, while those at work want all the memory. A job that waits for
// its client is not at work, and a queue with nothing at work may always start a job.
func (s *Scheduler) holdBackForMemory() {
	isNewAndLarge := func(job *Job) bool { return job.lastServed == 0 && job.MemoryShare >= slightShare }
	if !slices.ContainsFunc(s.candidates, isNewAndLarge) {
		return
	}
	wanted, working := 0.0, map[*queue]bool{}
	count := func(job *Job) { wanted, working[job.queue] = wanted+min(job.MemoryShare, greatestShare), true }
	for _, job := range s.jobs {
		if job.lastServed != 0 && job.MemoryShare >= slightShare && (job.busy > 0 || slices.Contains(s.candidates, job)) {
			count(job)
		}
	}
	s.candidates = slices.DeleteFunc(s.candidates, func(job *Job) bool {
		if !isNewAndLarge(job) {
			return false
		}
		first := !working[job.queue]
		count(job)
		return wanted > 1 && !first
	})
}
