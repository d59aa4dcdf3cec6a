package schedule

import (
	"cmp"
	"slices"
	"time"
)

const (
	// orderedLead is how many tasks for each slot an ordered stage may run ahead of its consumer.
	orderedLead = 4
	// stragglerFactor is how many times the stage's mean an attempt takes before it gets a rival.
	stragglerFactor = 3
)

// reach is how far from its split a task may run.
type reach uint8

const (
	nodeLocal reach = iota
	rackLocal
	anywhere
)

// freshTasks lists a stage's tasks, in order, under each place where they would like to run.
type freshTasks struct {
	byWorker, byRack map[string][]int
	unplaced, all    []int
	// workers is how many there were when the lists were made.
	workers int
}

func (s *Scheduler) indexTasks(st *Stage) *freshTasks {
	fresh := &freshTasks{workers: len(s.workers)}
	for i, hosts := range st.Hosts {
		placed := false
		// With one worker there is nothing to choose.
		for h := 0; h < len(hosts) && len(s.workers) > 1; h++ {
			if w := s.byID[hosts[h]]; w != nil && s.usable(w) {
				if fresh.byWorker == nil {
					fresh.byWorker, fresh.byRack = map[string][]int{}, map[string][]int{}
				}
				fresh.byWorker[w.id], fresh.byRack[w.rack] = append(fresh.byWorker[w.id], i), append(fresh.byRack[w.rack], i)
				placed = true
			}
		}
		if placed {
			fresh.all = append(fresh.all, i)
		} else {
			fresh.unplaced = append(fresh.unplaced, i)
		}
	}
	if st.Rows != nil {
		rows := st.Rows()
		slices.SortStableFunc(fresh.unplaced, func(a, b int) int { return cmp.Compare(rows[b], rows[a]) })
	}
	return fresh
}

// Dispatch fills the free slots, and returns all that the events since the last call ask for.
func (s *Scheduler) Dispatch() Actions {
	s.findCandidates()
	for _, limit := range [...]reach{nodeLocal, rackLocal, anywhere} {
		for launched := true; launched && len(s.candidates) > 0; {
			launched = s.fillOneSlotEach(limit)
		}
	}
	if s.config.Policy == Fair {
		s.serveStarved()
	}
	actions := s.actions
	s.actions = Actions{}
	return actions
}

// findCandidates lists the jobs that have a task to run, after queueing the lost output that they need.
func (s *Scheduler) findCandidates() {
	clear(s.candidates)
	s.candidates = s.candidates[:0]
	for _, job := range s.jobs {
		runnable := false
		// Recomputing an input opens earlier stages, which the loop then reaches as it goes backwards.
		for i := len(job.open) - 1; i >= 0 && job.admitted && job.Err == nil; i-- {
			before, st := len(job.open), job.open[i]
			runnable = st.waiting > 0 && s.ready(st) || runnable
			if len(job.open) != before {
				i = len(job.open)
			}
		}
		if runnable && job.Err == nil {
			s.candidates = append(s.candidates, job)
		}
	}
	s.holdBackForMemory()
}

// fillOneSlotEach goes once round the free workers, so that a small stage spreads over many of them.
func (s *Scheduler) fillOneSlotEach(limit reach) (launched bool) {
	var served []*worker
	idle := s.free[:0]
	for i, w := range s.free {
		if len(s.candidates) == 0 {
			idle = append(idle, s.free[i:]...)
			break
		}
		if w.busy < w.slots && (!s.usable(w) || !s.fillSlot(w, limit)) {
			idle = append(idle, w)
			continue
		}
		if w.listed = w.busy < w.slots; w.listed {
			served, launched = append(served, w), true
		}
	}
	s.free = append(idle, served...)
	return launched
}

func (s *Scheduler) fillSlot(w *worker, limit reach) bool {
	slices.SortFunc(s.candidates, s.compare)
	for i, job := range s.candidates {
		if !s.atCap(job.queue) && s.launchOne(job, w, limit) {
			if !slices.ContainsFunc(job.open, (*Stage).runnable) {
				s.candidates = slices.Delete(s.candidates, i, i+1)
			}
			return true
		}
	}
	return false
}

// serveStarved gives a job that has no slot one beyond a worker's own, so that a short query never waits for long tasks.
func (s *Scheduler) serveStarved() {
	for _, job := range s.candidates {
		for i := 0; i < len(s.workers) && job.busy == 0 && !s.atCap(job.queue); i++ {
			if w := s.workers[i]; w.busy == w.slots && s.usable(w) {
				s.launchOne(job, w, anywhere)
			}
		}
	}
}

func (st *Stage) inputsPresent() bool {
	return !slices.ContainsFunc(st.Inputs, func(number int) bool {
		input := st.job.Stages[number]
		return !input.Complete() || input.lost > 0
	})
}

func (st *Stage) runnable() bool { return st.waiting > 0 && st.inputsPresent() }

func (s *Scheduler) launchOne(job *Job, w *worker, limit reach) bool {
	for _, st := range job.open {
		if !st.runnable() {
			continue
		}
		if index, found := s.pick(st, w, limit); found {
			st.tasks[index].waiting = false
			st.waiting--
			s.launch(st, index, w)
			return true
		}
	}
	return false
}

func (s *Scheduler) pick(st *Stage, w *worker, limit reach) (int, bool) {
	for i, index := range st.again {
		if s.mayRetryOn(&st.tasks[index], w) {
			st.again = slices.Delete(st.again, i, i+1)
			return index, true
		}
	}
	if st.fresh == nil || st.fresh.workers != len(s.workers) {
		st.fresh, st.lastLocal = s.indexTasks(st), s.now
	}
	fresh, waited := st.fresh, s.now.Sub(st.lastLocal)
	index, found := s.takeUnder(st, fresh.byWorker, w.id)
	if found {
		st.lastLocal = s.now
	} else {
		index, found = s.take(st, &fresh.unplaced)
	}
	if !found && limit >= rackLocal && waited >= s.config.LocalityWait {
		index, found = s.takeUnder(st, fresh.byRack, w.rack)
	}
	if !found && limit == anywhere && waited >= 2*s.config.LocalityWait {
		index, found = s.take(st, &fresh.all)
	}
	return index, found
}

// mayRetryOn keeps a task off the workers where it has failed, for as long as there are others.
func (s *Scheduler) mayRetryOn(t *task, w *worker) bool {
	untried := func(w *worker) bool { return !slices.Contains(t.failedOn, w) && s.usable(w) }
	return untried(w) || !slices.ContainsFunc(s.workers, untried)
}

func (s *Scheduler) takeUnder(st *Stage, lists map[string][]int, place string) (int, bool) {
	list := lists[place]
	if len(list) == 0 {
		return 0, false
	}
	index, found := s.take(st, &list)
	lists[place] = list
	return index, found
}

// take returns the first task of a list that has never run, and drops those before it.
func (s *Scheduler) take(st *Stage, list *[]int) (int, bool) {
	for ; len(*list) > 0; *list = (*list)[1:] {
		if index := (*list)[0]; st.tasks[index].launches == 0 {
			return index, !st.Ordered || index < st.head+orderedLead*s.slots
		}
	}
	return 0, false
}

func (s *Scheduler) launch(st *Stage, index int, w *worker) {
	t := &st.tasks[index]
	s.sequence++
	attempt := &Attempt{ID: AttemptID(s.sequence), Stage: st, Task: index, Worker: w.id, Number: t.launches, worker: w, started: s.now}
	t.launches++
	t.running, w.attempts = append(t.running, attempt), append(w.attempts, attempt)
	st.job.lastServed = s.sequence
	s.occupy(attempt, 1)
	if st.Counts.Attempts++; st.Started.IsZero() {
		st.Started = s.now
	}
	switch hosts := st.Hosts[index]; {
	case len(hosts) == 0:
	case slices.Contains(hosts, w.id):
		st.Counts.NodeLocal++
	case slices.ContainsFunc(hosts, func(host string) bool { return s.byID[host] != nil && s.byID[host].rack == w.rack }):
		st.Counts.RackLocal++
	default:
		st.Counts.Remote++
	}
	s.actions.Launch = append(s.actions.Launch, attempt)
}

// speculate uses idle slots for rivals of the attempts that take much longer than their stage's finished ones.
func (s *Scheduler) speculate() {
	if len(s.free) == 0 {
		return
	}
	for _, slow := range s.workers {
		for _, attempt := range slow.attempts {
			if !s.straggles(attempt) {
				continue
			}
			t := &attempt.Stage.tasks[attempt.Task]
			at := slices.IndexFunc(s.free, func(w *worker) bool {
				return w != slow && w.busy < w.slots && s.usable(w) && !slices.Contains(t.failedOn, w)
			})
			if at >= 0 {
				attempt.Stage.Counts.Speculative++
				s.launch(attempt.Stage, attempt.Task, s.free[at])
			}
		}
	}
}

func (s *Scheduler) straggles(attempt *Attempt) bool {
	st := attempt.Stage
	t := &st.tasks[attempt.Task]
	if attempt.dismissed || attempt.blocked || t.pinned || len(t.running) > 1 || st.SideEffects || st.NoSpeculation || st.Done == 0 || st.waiting > 0 && !st.Ordered {
		return false
	}
	usual := st.totalTime / time.Duration(st.Done)
	return s.now.Sub(attempt.started) > max(s.config.SpeculateAfter, stragglerFactor*usual) && st.inputsPresent() && !s.atCap(st.job.queue)
}
