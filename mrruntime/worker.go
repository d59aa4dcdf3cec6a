package mrruntime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"skep/internal/memory"
	"skep/internal/rpc"
	"skep/internal/vfs"
	"skep/mrruntime/schedule"
	"skep/sql/sqlerr"
)

// orphanAfter is how long a worker keeps the output of a job whose master does not answer.
const orphanAfter = time.Minute

// WorkerConfig describes a Worker. ID, Node, Kinds, Budget and Scratch are required.
type WorkerConfig struct {
	ID     string
	Node   *rpc.Node
	Kinds  map[string]Kind
	Budget *memory.Budget
	// Scratch is a folder for shuffle files. Whatever is in it is deleted.
	Scratch string
	Disk    vfs.FS
	// Reserve is the room that shuffle files leave free on the disk.
	Reserve int64
	// FetchTimeout is how long another worker may take to send some blocks.
	FetchTimeout time.Duration
}

// Worker runs attempts for any master, and keeps their output until their job is closed.
type Worker struct {
	config WorkerConfig
	// held is the memory of the output that is kept by reference.
	held  atomic.Int64
	files atomic.Uint64

	mu      sync.Mutex
	jobs    map[jobKey]*workerJob
	running map[*task]struct{}
}

// workerJob is a job's state on one worker. The worker's lock guards the last four fields.
type workerJob struct {
	master rpc.Address
	kind   Kind
	// scratch is the size of its files.
	scratch atomic.Int64

	opening sync.Mutex
	runner  JobRunner

	outputs   map[schedule.AttemptID]*output
	users     int
	closed    bool
	confirmed time.Time
}

// NewWorker clears the scratch folder, and starts to serve masters and other workers.
func NewWorker(config WorkerConfig) (*Worker, error) {
	config.Disk = cmp.Or[vfs.FS](config.Disk, vfs.OS{})
	config.FetchTimeout = cmp.Or(config.FetchTimeout, 5*time.Second)
	if err := config.Disk.RemoveAll(config.Scratch); err != nil {
		return nil, fmt.Errorf("cannot clear the scratch folder: %w", err)
	}
	w := &Worker{config: config, jobs: map[jobKey]*workerJob{}, running: map[*task]struct{}{}}
	config.Budget.OnPressure(w.spill)
	runMethod.Handle(config.Node, w.serveRun)
	peekMethod.Handle(config.Node, w.servePeek)
	fetchMethod.Handle(config.Node, w.serveFetch)
	closeJobMethod.Handle(config.Node, func(_ context.Context, key jobKey) (rpc.None, error) { w.closeJob(key); return rpc.None{}, nil })
	return w, nil
}

// enter returns a job, which is not freed before leave. Only an assignment makes one that is not there.
func (w *Worker) enter(key jobKey, assigned *assignment) *workerJob {
	w.mu.Lock()
	defer w.mu.Unlock()
	j := w.jobs[key]
	if j == nil && assigned != nil {
		j = &workerJob{master: assigned.Master, kind: w.config.Kinds[assigned.Kind], outputs: map[schedule.AttemptID]*output{}, confirmed: time.Now()}
		w.jobs[key] = j
	}
	if j != nil {
		j.users++
	}
	return j
}

func (w *Worker) leave(j *workerJob) {
	w.mu.Lock()
	j.users--
	last := j.users == 0 && j.closed
	w.mu.Unlock()
	if !last {
		return
	}
	for _, out := range j.outputs {
		out.free()
	}
	if j.runner != nil {
		j.runner.Close()
	}
}

func (w *Worker) closeJob(key jobKey) {
	if j := w.enter(key, nil); j != nil {
		w.mu.Lock()
		j.closed = true
		delete(w.jobs, key)
		w.mu.Unlock()
		w.leave(j)
	}
}

func (w *Worker) serveRun(ctx context.Context, assigned *assignment) (*outcome, error) {
	if assigned.Worker != w.config.ID {
		return nil, fmt.Errorf("%w: worker %s has taken the place of %s", rpc.ErrUnreachable, w.config.ID, assigned.Worker)
	}
	j := w.enter(assigned.Job, assigned)
	defer w.leave(j)
	t := &task{ctx: ctx, worker: w, job: j, assigned: assigned, output: newOutput(w, j, assigned)}
	defer w.track(t)()
	report, err := t.run()
	for _, spill := range t.spills {
		spill.Close()
	}
	if err == nil {
		// A task that was stopped, or that missed some input, may have ended early without an error.
		err = cmp.Or(t.inputErr, t.outputErr, ctx.Err())
	}
	if err == nil && assigned.Doomed {
		err = errors.New("the first attempt was made to fail")
	}
	if err != nil {
		t.output.free()
		failed := t.failure(err)
		failed.Notes = t.snapshot(true)
		return failed, nil
	}
	if t.output.fileSize > 0 {
		t.AddCounter(CounterSpilledBytes, t.output.fileSize)
	}
	result := &outcome{Report: report, Outputs: t.output.sizes, Counters: t.counters, Notes: t.snapshot(true)}
	w.mu.Lock()
	defer w.mu.Unlock()
	j.outputs[assigned.Attempt] = t.output
	return result, nil
}

func (t *task) run() (report []byte, err error) {
	defer func() {
		cause := recover()
		if failure, ok := cause.(*sqlerr.Error); ok {
			err = failure
		} else if cause != nil {
			slog.Error("a task panicked", "cause", cause, "stack", string(debug.Stack()))
			err = sqlerr.New(sqlerr.InternalError, "internal error: %v", cause)
		}
	}()
	runner, err := t.job.open(t.assigned, t.worker.config.Budget)
	if err != nil {
		return nil, err
	}
	return runner.Run(t.ctx, t)
}

func (j *workerJob) open(assigned *assignment, budget *memory.Budget) (JobRunner, error) {
	j.opening.Lock()
	defer j.opening.Unlock()
	if j.kind == nil {
		return nil, fmt.Errorf("this worker has no kind of job called %q", assigned.Kind)
	}
	if j.runner == nil {
		runner, err := j.kind.OpenJob(assigned.JobPayload, budget)
		if err != nil {
			return nil, err
		}
		j.runner = runner
	}
	return j.runner, nil
}

func (t *task) failure(err error) *outcome {
	if t.inputErr != nil {
		return &outcome{Err: sqlerr.New(sqlerr.IOError, "%v", t.inputErr), Failure: t.inputFailure, Source: t.badSource}
	}
	failed := &outcome{Err: sqlerr.From(err), Failure: schedule.Mistake}
	if mayPass(failed.Err.Code) {
		failed.Failure = schedule.Fault
	}
	return failed
}

// mayPass reports whether another attempt could do better: the error is not about the statement or its data.
func mayPass(code sqlerr.Code) bool {
	switch code {
	case sqlerr.ConnectionFailure, sqlerr.ExternalRoutineException, sqlerr.DiskFull, sqlerr.OutOfMemory, sqlerr.QueryCanceled,
		sqlerr.AdminShutdown, sqlerr.IOError, sqlerr.InternalError, sqlerr.DataCorrupted:
		return true
	}
	return false
}

func (w *Worker) snapshotJobs() map[jobKey]*workerJob {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.jobs)
}

// spill moves finished output to files, until about so many bytes of memory are free.
func (w *Worker) spill(bytes int64) {
	for key := range w.snapshotJobs() {
		j := w.enter(key, nil)
		if j == nil {
			continue
		}
		w.mu.Lock()
		outputs := slices.Collect(maps.Values(j.outputs))
		w.mu.Unlock()
		for i := 0; i < len(outputs) && bytes > 0; i++ {
			// If the disk fails too, the output stays in memory, and whoever asked for room is refused.
			freed, _ := outputs[i].moveToFile()
			bytes -= freed
		}
		w.leave(j)
	}
}

// CloseOrphans frees the jobs that their masters have closed or forgotten, or have long been silent about. Call it
// every few seconds.
func (w *Worker) CloseOrphans(ctx context.Context) {
	byMaster := map[rpc.Address]map[jobKey]*workerJob{}
	for key, j := range w.snapshotJobs() {
		if byMaster[j.master] == nil {
			byMaster[j.master] = map[jobKey]*workerJob{}
		}
		byMaster[j.master][key] = j
	}
	for master, jobs := range byMaster {
		limited, cancel := context.WithTimeout(ctx, w.config.FetchTimeout)
		open, err := openJobsMethod.Call(limited, w.config.Node, master, rpc.None{})
		cancel()
		for key, j := range jobs {
			w.mu.Lock()
			if slices.Contains(open, key) {
				j.confirmed = time.Now()
			}
			orphan := err == nil && !slices.Contains(open, key) || time.Since(j.confirmed) > orphanAfter
			w.mu.Unlock()
			if orphan {
				w.closeJob(key)
			}
		}
	}
}

// Close frees every job, each as soon as none of its attempts runs.
func (w *Worker) Close() {
	for key := range w.snapshotJobs() {
		w.closeJob(key)
	}
}
