package schedule

import (
	"maps"
	"slices"
)

// QueueUsage is a queue and what it is doing now.
type QueueUsage struct {
	Queue
	// Configured is false for a queue that exists only while a job names it.
	Configured                          bool
	RunningJobs, WaitingJobs, BusySlots int
}

// Queues lists the queues by name.
func (s *Scheduler) Queues() (all []QueueUsage) {
	for _, name := range slices.Sorted(maps.Keys(s.queues)) {
		q := s.queues[name]
		all = append(all, QueueUsage{Queue: q.Queue, Configured: q.configured, RunningJobs: q.admitted, WaitingJobs: q.jobs - q.admitted, BusySlots: q.busy})
	}
	return all
}
