package mrruntime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"time"

	"skep/internal/rpc"
	"skep/internal/vfs"
	"skep/mrruntime/history"
	"skep/mrruntime/schedule"
	"skep/sql/sqlerr"
)

const (
	tickEvery = 50 * time.Millisecond
	// parkedRunners is how many goroutines wait for the next attempt, with the stacks that earlier ones have grown.
	parkedRunners = 16
)

var errShutdown = sqlerr.New(sqlerr.AdminShutdown, "the server is shutting down")

// MasterConfig describes a Master. Node and Kinds are required.
type MasterConfig struct {
	Node *rpc.Node
	// Kinds decode the blocks that workers stream to the master.
	Kinds    map[string]Kind
	Schedule schedule.Config
	Clock    vfs.Clock
	// History keeps past jobs, and Masters lists the masters whose jobs are shown too. Both may be nil.
	History *history.Store
	Masters func() []rpc.Address
}

// WorkerInfo describes a worker to a Master.
type WorkerInfo struct {
	ID, Rack string
	Address  rpc.Address
	Slots    int
	// Incarnation changes when the worker restarts.
	Incarnation string
}

// Master runs the jobs that are started in this process, on any workers. It is the shell around package schedule: it
// owns the lock, the clock and the calls.
type Master struct {
	config      MasterConfig
	incarnation string
	parked      chan *attempt
	parking     chan struct{}
	closed      chan struct{}
	background  sync.WaitGroup

	mu        sync.Mutex
	scheduler *schedule.Scheduler
	workers   map[string]WorkerInfo
	jobs      map[schedule.JobID]*job
	ticking   bool
	closing   bool
	totals    Totals
}

// Totals counts a master's work since it started.
type Totals struct {
	RunningJobs, Jobs, FailedJobs, Attempts int64
	// Counters adds up the counters of the jobs that have ended.
	Counters map[string]int64
}

// NewMaster returns a master without workers.
func NewMaster(config MasterConfig) *Master {
	config.Clock = cmp.Or[vfs.Clock](config.Clock, vfs.SystemClock{})
	m := &Master{
		config: config, incarnation: fmt.Sprintf("%d%04d", time.Now().UnixMilli(), rand.N(10_000)), scheduler: schedule.New(config.Schedule),
		parked: make(chan *attempt), parking: make(chan struct{}, parkedRunners), closed: make(chan struct{}),
		workers: map[string]WorkerInfo{}, jobs: map[schedule.JobID]*job{}, totals: Totals{Counters: map[string]int64{}},
	}
	sendMethod.Handle(config.Node, m.serveSend)
	openJobsMethod.Handle(config.Node, m.serveOpenJobs)
	findJobsMethod.Handle(config.Node, m.serveFindJobs)
	killJobMethod.Handle(config.Node, m.serveKillJob)
	return m
}

// lock begins an event, and unlock carries out what the scheduler makes of it.
func (m *Master) lock() {
	m.mu.Lock()
	m.scheduler.SetTime(m.config.Clock.Now())
}

func (m *Master) unlock() {
	launched := m.dispatch()
	m.mu.Unlock()
	m.start(launched)
}

func (m *Master) dispatch() (launched []*attempt) {
	actions := m.scheduler.Dispatch()
	for _, scheduled := range actions.Launch {
		launched = append(launched, m.jobs[scheduled.Stage.Job().ID].newAttempt(scheduled))
	}
	for _, scheduled := range actions.Kill {
		if j := m.jobs[scheduled.Stage.Job().ID]; j != nil {
			j.attempts[scheduled.ID].kill()
			j.changed.Broadcast()
		}
	}
	for _, changed := range actions.Changed {
		if j := m.jobs[changed.ID]; j != nil {
			j.changed.Broadcast()
		}
	}
	return launched
}

func (m *Master) start(attempts []*attempt) {
	for _, a := range attempts {
		select {
		case m.parked <- a:
		default:
			go m.runAttempts(a)
		}
	}
}

// runAttempts runs an attempt, and then whichever takes its slot.
func (m *Master) runAttempts(a *attempt) {
	for a != nil {
		result, err := runMethod.Call(a.ctx, m.config.Node, a.address, a.assignment)
		m.lock()
		a.end(result, err)
		launched := m.dispatch()
		m.mu.Unlock()
		if len(launched) == 0 {
			a = m.park()
		} else {
			a = launched[0]
			m.start(launched[1:])
		}
	}
}

func (m *Master) park() *attempt {
	select {
	case m.parking <- struct{}{}:
		defer func() { <-m.parking }()
	default:
		return nil
	}
	select {
	case a := <-m.parked:
		return a
	case <-m.closed:
		return nil
	}
}

// tick lets time pass for the scheduler, for as long as there are jobs.
func (m *Master) tick() {
	m.lock()
	defer m.unlock()
	m.scheduler.Tick()
	for _, j := range m.jobs {
		j.noteIfOld(m.config.Clock.Now())
	}
	if m.ticking = len(m.jobs) > 0; m.ticking {
		time.AfterFunc(tickEvery, m.tick)
	}
}

// SetWorker adds a worker, or notes that it has restarted.
func (m *Master) SetWorker(worker WorkerInfo) {
	m.lock()
	defer m.unlock()
	if m.workers[worker.ID] != worker {
		m.workers[worker.ID] = worker
		m.scheduler.AddWorker(worker.ID, worker.Rack, worker.Slots)
	}
}

// SetDraining keeps new tasks off a worker for as long as there are others. What it runs and holds stays.
func (m *Master) SetDraining(id string, draining bool) {
	m.lock()
	defer m.unlock()
	m.scheduler.SetDraining(id, draining)
}

// RemoveWorker runs a worker's tasks elsewhere.
func (m *Master) RemoveWorker(id string) {
	m.lock()
	defer m.unlock()
	delete(m.workers, id)
	m.scheduler.RemoveWorker(id)
}

// Capacity implements Cluster.
func (m *Master) Capacity() (workers, slots int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.scheduler.Capacity()
}

// Queues describes the queues, by the jobs that were started on this master.
func (m *Master) Queues() []schedule.QueueUsage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.scheduler.Queues()
}

// Start implements Cluster.
func (m *Master) Start(ctx context.Context, spec JobSpec) (Job, error) {
	kind := m.config.Kinds[spec.Kind]
	if kind == nil {
		return nil, fmt.Errorf("there is no kind of job called %q", spec.Kind)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	spec.Name = shownName(spec.Name)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closing {
		return nil, errShutdown
	}
	scheduled, err := m.scheduler.Submit(spec.User, spec.Queue)
	if err != nil {
		return nil, err
	}
	scheduled.MemoryShare = spec.MemoryShare
	j := &job{master: m, spec: spec, kind: kind, ctx: ctx, scheduled: scheduled, attempts: map[schedule.AttemptID]*attempt{}}
	j.changed.L = &m.mu
	j.stopWatching = context.AfterFunc(ctx, func() { j.Fail(ctx.Err()) })
	m.jobs[scheduled.ID] = j
	m.totals.Jobs++
	j.id, j.started = fmt.Sprintf("job_%s_%04d", m.incarnation, m.totals.Jobs), m.config.Clock.Now()
	if !m.ticking {
		m.ticking = true
		time.AfterFunc(tickEvery, m.tick)
	}
	return j, nil
}

func (m *Master) serveOpenJobs(context.Context, rpc.None) (open []jobKey, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, j := range m.jobs {
		open = append(open, j.key())
	}
	return open, nil
}

// Totals returns the counts so far.
func (m *Master) Totals() Totals {
	m.mu.Lock()
	defer m.mu.Unlock()
	totals := m.totals
	totals.RunningJobs, totals.Counters = int64(len(m.jobs)), maps.Clone(totals.Counters)
	return totals
}

// Close fails the jobs that still run, and refuses new ones.
func (m *Master) Close() {
	m.lock()
	if !m.closing {
		m.closing = true
		close(m.closed)
	}
	for _, j := range m.jobs {
		m.scheduler.Fail(j.scheduled, errShutdown)
	}
	m.unlock()
	m.background.Wait()
}

// attempt is the master's side of a schedule.Attempt.
type attempt struct {
	job        *job
	scheduled  *schedule.Attempt
	address    rpc.Address
	ctx        context.Context
	kill       context.CancelFunc
	assignment *assignment
	// result is set if the attempt committed.
	result *outcome
	// fault is set if the task itself failed, and not its worker or its input.
	fault error
	sent  sentQueue
	record
}

func (a *attempt) end(result *outcome, err error) {
	j, scheduler := a.job, a.job.master.scheduler
	if stopped := j.ctx.Err(); stopped != nil {
		scheduler.Fail(j.scheduled, stopped)
	}
	wasKilled := a.ctx.Err() != nil || j.ctx.Err() != nil
	switch {
	case errors.Is(err, rpc.ErrUnreachable):
		scheduler.Failed(a.scheduled, schedule.Failure{Kind: schedule.WorkerLost, Err: sqlerr.New(sqlerr.ConnectionFailure, "%v", err)})
	case err != nil:
		scheduler.Failed(a.scheduled, schedule.Failure{Kind: schedule.Fault, Err: err})
	case result.Err != nil:
		failure := schedule.Failure{Kind: result.Failure, Err: result.Err}
		if source := j.attempts[result.Source]; source != nil {
			failure.Source = source.scheduled
		}
		if failure.Kind == schedule.Fault {
			a.fault = result.Err
		}
		scheduler.Failed(a.scheduled, failure)
	case scheduler.Succeeded(a.scheduled, result.hasOutput()):
		a.result = result
	}
	a.noteEnd(result, err, wasKilled)
	a.kill()
	if a.assignment = nil; a.result == nil {
		a.sent = sentQueue{}
	}
	if j.running--; a.scheduled.Stage.Ordered || j.running == 0 && j.scheduled.Err != nil {
		j.changed.Broadcast()
	}
}

func (o *outcome) hasOutput() bool {
	for _, partitions := range o.Outputs {
		for _, partition := range partitions {
			if partition.Blocks > 0 {
				return true
			}
		}
	}
	return false
}
