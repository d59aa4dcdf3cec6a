package mrruntime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"skep/internal/rpc"
	"skep/mrruntime/history"
	"skep/mrruntime/schedule"
	"skep/sql/sqlerr"
)

const closeJobTimeout = 2 * time.Second

var errJobClosed = errors.New("the job is closed")

// job implements Job. The master's lock guards it.
type job struct {
	master       *Master
	spec         JobSpec
	kind         Kind
	ctx          context.Context
	stopWatching func() bool
	scheduled    *schedule.Job
	stages       []StageSpec
	attempts     map[schedule.AttemptID]*attempt
	// visited lists the workers that have state for the job.
	visited []rpc.Address
	running int
	closed  bool
	changed sync.Cond

	id             string
	started, ended time.Time
	// An abandoned job was closed with work left. A noted one has a record in the history. A sealed one cannot be killed.
	abandoned, noted, sealed bool
	logBytes                 int
}

func (j *job) key() jobKey { return jobKey{Master: j.master.incarnation, Job: j.scheduled.ID} }

func (j *job) ID() string { return j.id }

func (j *job) Seal() error {
	j.master.mu.Lock()
	defer j.master.mu.Unlock()
	j.sealed = true
	return j.err()
}

func (j *job) Fail(err error) {
	j.master.lock()
	defer j.master.unlock()
	j.master.scheduler.Fail(j.scheduled, err)
}

func (j *job) Add(spec StageSpec) StageID { return StageID(j.add(spec, false).Number) }

func (j *job) add(spec StageSpec, streamed bool) *schedule.Stage {
	plan := schedule.StageSpec{Hosts: make([][]string, len(spec.Tasks)), Unrepeatable: spec.Unrepeatable, SideEffects: spec.SideEffects, Ordered: streamed}
	plan.NoSpeculation, plan.MaxAttempts = spec.NoSpeculation, spec.MaxAttempts
	for i, task := range spec.Tasks {
		plan.Hosts[i] = task.Hosts
	}
	j.master.lock()
	defer j.master.unlock()
	for _, input := range spec.Inputs {
		for _, from := range input.From {
			if err := j.checkEdge(spec, input, from); err != nil {
				j.master.scheduler.Fail(j.scheduled, err)
			}
			plan.Inputs = append(plan.Inputs, int(from.Stage))
		}
	}
	j.stages = append(j.stages, spec)
	if _, slots := j.master.scheduler.Capacity(); len(spec.Tasks) > slots && !streamed && slices.ContainsFunc(spec.Inputs, func(input Input) bool { return !input.Broadcast }) {
		plan.Rows = func() []int64 { return j.inputRows(spec) }
	}
	return j.master.scheduler.AddStage(j.scheduled, plan)
}

// inputRows counts the rows that each task of a stage has to itself.
func (j *job) inputRows(spec StageSpec) []int64 {
	rows := make([]int64, len(spec.Tasks))
	for _, input := range spec.Inputs {
		for _, from := range input.From {
			producer := j.scheduled.Stages[from.Stage]
			for i := 0; i < len(producer.Hosts) && !input.Broadcast; i++ {
				for task, size := range j.attempts[producer.Committed(i).ID].result.Outputs[from.Output] {
					rows[task] += size.Rows
				}
			}
		}
	}
	return rows
}

func (j *job) checkEdge(spec StageSpec, input Input, from OutputRef) error {
	if from.Stage < 0 || int(from.Stage) >= len(j.stages) || from.Output < 0 || from.Output >= len(j.stages[from.Stage].Outputs) {
		return fmt.Errorf("stage %q reads output %d of stage %d, which does not exist", spec.Name, from.Output, from.Stage)
	}
	readers := len(spec.Tasks)
	if input.Broadcast {
		readers = 1
	}
	if partitions := j.stages[from.Stage].Outputs[from.Output]; len(spec.Tasks) > 0 && partitions != readers {
		return fmt.Errorf("stage %q reads %d partitions of stage %d, which has %d", spec.Name, readers, from.Stage, partitions)
	}
	return nil
}

func (j *job) newAttempt(scheduled *schedule.Attempt) *attempt {
	m, stage := j.master, &j.stages[scheduled.Stage.Number]
	a := &attempt{job: j, scheduled: scheduled, address: m.workers[scheduled.Worker].Address}
	a.started = m.config.Clock.Now()
	a.ctx, a.kill = context.WithCancel(context.Background())
	a.assignment = &assignment{
		Job: j.key(), Master: m.config.Node.Address(), Worker: scheduled.Worker,
		Kind: j.spec.Kind, JobPayload: j.spec.Payload, ShuffleToFiles: j.spec.ShuffleToFiles,
		Attempt: scheduled.ID, Stage: StageID(scheduled.Stage.Number), StagePayload: stage.Payload,
		Index: scheduled.Task, Number: scheduled.Number, Count: len(stage.Tasks), Split: stage.Tasks[scheduled.Task].Split, Outputs: stage.Outputs,
		Doomed: j.spec.FailFirstAttempts && scheduled.Number == 0 && !stage.SideEffects, Fingerprint: len(m.workers) > 1,
	}
	for _, input := range stage.Inputs {
		a.assignment.Inputs = append(a.assignment.Inputs, j.assignInput(input, scheduled.Task))
	}
	if !slices.Contains(j.visited, a.address) {
		j.visited = append(j.visited, a.address)
	}
	j.attempts[scheduled.ID] = a
	j.running++
	m.totals.Attempts++
	return a
}

func (j *job) assignInput(input Input, task int) (assigned assignedInput) {
	if !input.Broadcast {
		assigned.Partition = task
	}
	for _, from := range input.From {
		producer := j.scheduled.Stages[from.Stage]
		assigned.Version += producer.Version
		for i := range producer.Hosts {
			// An event may take an input back after the launch and before this. Then it has killed this attempt too.
			committed := producer.Committed(i)
			if committed == nil {
				continue
			}
			a := j.attempts[committed.ID]
			if blocks := a.result.Outputs[from.Output][assigned.Partition].Blocks; blocks > 0 {
				assigned.Sources = append(assigned.Sources, source{Address: a.address, Attempt: committed.ID, Output: from.Output, Blocks: blocks})
			}
		}
	}
	return assigned
}

// err is the job's failure as a user should see it.
func (j *job) err() error {
	exhausted, ok := errors.AsType[*schedule.Exhausted](j.scheduled.Err)
	if !ok {
		return j.scheduled.Err
	}
	cause := sqlerr.From(exhausted.Cause)
	detail := fmt.Sprintf("Task %d of %s failed %d times.", exhausted.Task, j.stages[exhausted.Stage].Name, exhausted.Attempts)
	if cause.Detail != "" {
		detail = cause.Detail + "\n" + detail
	}
	return cause.WithDetail("%s", detail)
}

func (j *job) Wait(stage StageID) (StageResult, error) {
	j.master.mu.Lock()
	defer j.master.mu.Unlock()
	if stage < 0 || int(stage) >= len(j.stages) {
		return StageResult{}, fmt.Errorf("the job has no stage %d", stage)
	}
	scheduled := j.scheduled.Stages[stage]
	for j.scheduled.Err == nil && !scheduled.Complete() && !j.scheduled.Complete() {
		j.changed.Wait()
	}
	if err := j.err(); err != nil {
		return StageResult{}, err
	}
	j.master.scheduler.Observe(scheduled)
	return j.result(scheduled), nil
}

func (j *job) WaitAll() error {
	j.master.mu.Lock()
	defer j.master.mu.Unlock()
	for !j.scheduled.Complete() {
		j.changed.Wait()
	}
	return j.err()
}

func (j *job) result(stage *schedule.Stage) StageResult {
	spec := j.stages[stage.Number]
	result := StageResult{Attempts: stage.Counts.Attempts, Elapsed: max(0, stage.Finished.Sub(stage.Started)), Counters: map[string]int64{}}
	for _, partitions := range spec.Outputs {
		result.Outputs = append(result.Outputs, make([]Size, partitions))
	}
	for task := range spec.Tasks {
		committed := stage.Committed(task)
		if committed == nil {
			continue
		}
		outcome := j.attempts[committed.ID].result
		result.Reports = append(result.Reports, outcome.Report)
		for output, partitions := range outcome.Outputs {
			for i, partition := range partitions {
				result.Outputs[output][i].Rows += partition.Rows
				result.Outputs[output][i].Bytes += partition.Bytes
			}
		}
	}
	j.addCounters(stage, result.Counters)
	return result
}

func (j *job) addCounters(stage *schedule.Stage, counters map[string]int64) {
	add := func(name string, count int) {
		if count > 0 {
			counters[name] += int64(count)
		}
	}
	add(CounterFailed, stage.Counts.Failed)
	add(CounterSpeculative, stage.Counts.Speculative)
	add(CounterRecomputed, stage.Counts.Recomputed)
	add(CounterNodeLocal, stage.Counts.NodeLocal)
	add(CounterRackLocal, stage.Counts.RackLocal)
	add(CounterOffRack, stage.Counts.Remote)
	for task := range stage.Hosts {
		if committed := stage.Committed(task); committed != nil {
			for name, amount := range j.attempts[committed.ID].result.Counters {
				counters[name] += amount
			}
		}
	}
}

func (j *job) Progress() []StageProgress {
	j.master.mu.Lock()
	defer j.master.mu.Unlock()
	progress := make([]StageProgress, len(j.stages))
	for i, stage := range j.scheduled.Stages {
		progress[i] = StageProgress{Name: j.stages[i].Name, Tasks: len(stage.Hosts), Running: stage.Busy(), Done: stage.Done}
	}
	return progress
}

func (j *job) Close() {
	m := j.master
	j.stopWatching()
	m.lock()
	if j.closed {
		m.unlock()
		return
	}
	if j.closed = true; j.scheduled.Err != nil {
		m.totals.FailedJobs++
	}
	j.abandoned = !j.scheduled.Complete()
	m.scheduler.Fail(j.scheduled, errJobClosed)
	m.scheduler.Remove(j.scheduled)
	m.start(m.dispatch())
	for j.running > 0 {
		j.changed.Wait()
	}
	for _, stage := range j.scheduled.Stages {
		j.addCounters(stage, m.totals.Counters)
	}
	if j.ended = m.config.Clock.Now(); m.config.History != nil {
		m.config.History.Add(j.describe(history.Logs, nil))
	}
	delete(m.jobs, j.scheduled.ID)
	for _, worker := range j.visited {
		if worker != m.config.Node.Address() && !m.closing {
			m.background.Go(func() { j.closeOn(worker) })
		}
	}
	m.mu.Unlock()
	if slices.Contains(j.visited, m.config.Node.Address()) {
		j.closeOn(m.config.Node.Address())
	}
}

func (j *job) closeOn(worker rpc.Address) {
	ctx := context.Background()
	if worker != j.master.config.Node.Address() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, closeJobTimeout)
		defer cancel()
	}
	// A worker that misses this finds out when it next asks which jobs are open.
	_, _ = closeJobMethod.Call(ctx, j.master.config.Node, worker, j.key())
}
