package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"skep/sql/sqlerr"
)

// Policy is how jobs share the slots.
type Policy string

const (
	// FIFO serves the oldest job first. Later jobs get what it leaves idle.
	FIFO Policy = "fifo"
	// Fair shares slots between queues by weight, and evenly within a queue. Each user has a queue unless told otherwise.
	Fair Policy = "fair"
	// Capacity shares slots between the configured queues by weight, and serves each queue's oldest job first.
	Capacity Policy = "capacity"

	defaultQueue = "default"
)

// Queue describes a queue. Zero fields mean a weight of one and no limits.
type Queue struct {
	Name   string
	Weight float64
	// MinSlots are given before any other queue's share.
	MinSlots int
	// MaxPercent caps the queue's part of all the slots.
	MaxPercent     float64
	MaxRunningJobs int
	// Users' jobs go here unless they name another queue.
	Users []string
}

type queue struct {
	Queue
	configured           bool
	jobs, admitted, busy int
}

// Check refuses a configuration that makes no sense.
func (c Config) Check() error {
	if !slices.Contains([]Policy{"", FIFO, Fair, Capacity}, c.Policy) {
		return fmt.Errorf("the scheduler must be fifo, fair or capacity, not %q", c.Policy)
	}
	if c.MaxAttempts < 0 {
		return fmt.Errorf("a task cannot have %d attempts", c.MaxAttempts)
	}
	seen := map[string]bool{}
	for _, q := range c.Queues {
		if q.Name == "" || seen[q.Name] {
			return fmt.Errorf("each queue needs a name of its own, and %q is not one", q.Name)
		}
		if q.Weight < 0 || q.MinSlots < 0 || q.MaxRunningJobs < 0 || q.MaxPercent < 0 || q.MaxPercent > 100 {
			return fmt.Errorf("queue %q has a negative setting, or more than 100 percent", q.Name)
		}
		seen[q.Name] = true
	}
	return nil
}

func (s *Scheduler) queueFor(user, name string) (*queue, error) {
	for _, q := range s.config.Queues {
		if name == "" && slices.Contains(q.Users, user) {
			name = q.Name
		}
	}
	if name == "" && s.config.Policy == Fair {
		name = user
	}
	name = cmp.Or(name, defaultQueue)
	if s.queues[name] == nil {
		if s.config.Policy == Capacity && (name != defaultQueue || len(s.config.Queues) > 0) {
			var known []string
			for _, q := range s.config.Queues {
				known = append(known, q.Name)
			}
			return nil, sqlerr.New(sqlerr.UndefinedObject, "queue %q does not exist", name).
				WithHint("SET mapreduce.job.queuename to one of %q.", known)
		}
		s.queues[name] = &queue{Queue: Queue{Name: name}}
	}
	return s.queues[name], nil
}

func (s *Scheduler) admit(q *queue) {
	for _, job := range s.jobs {
		if job.queue == q && !job.admitted && (q.MaxRunningJobs == 0 || q.admitted < q.MaxRunningJobs) {
			job.admitted = true
			q.admitted++
		}
	}
}

func (s *Scheduler) atCap(q *queue) bool {
	return q.MaxPercent > 0 && q.busy >= max(1, int(q.MaxPercent*float64(s.slots)/100))
}

// need is lower for a queue that is further from its due, and negative for one below its minimum.
func (q *queue) need() float64 {
	if q.busy < q.MinSlots {
		return float64(q.busy)/float64(q.MinSlots) - 1
	}
	return float64(q.busy) / cmp.Or(q.Weight, 1)
}

// compare orders jobs by their claim to the next slot.
func (s *Scheduler) compare(a, b *Job) int {
	order := 0
	if s.config.Policy != FIFO {
		order = cmp.Compare(a.queue.need(), b.queue.need())
	}
	if s.config.Policy == Fair {
		// Among equals the job that was served longest ago goes first, or an old job would win every tie.
		order = cmp.Or(order, cmp.Compare(a.busy, b.busy), cmp.Compare(a.lastServed, b.lastServed))
	}
	return cmp.Or(order, cmp.Compare(a.ID, b.ID))
}
