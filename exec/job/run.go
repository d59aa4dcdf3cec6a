package job

import (
	"cmp"
	"context"
	"strconv"

	"skep/exec/exchange"
	"skep/exec/files"
	"skep/exec/function"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/internal/codec"
	"skep/mrruntime"
	"skep/sql/sqlerr"
)

// Options are the settings of one run.
type Options struct {
	Name, User, Queue string
	Env               function.Env
	// StagingToken is passed to files.Store.Stage.
	StagingToken                                            []byte
	ColumnCache, ShuffleToFiles, FailFirstAttempts, Profile bool
	// ForceSpill and TinyBatches are for tests: they change how the job runs, and never its rows.
	ForceSpill, TinyBatches bool
	// MaxRecursionRows bounds the rows that the rounds of a recursive query add.
	MaxRecursionRows int64
	// Started, if set, gets the job as soon as it runs.
	Started func(mrruntime.Job)
}

// Result is what a job did.
type Result struct {
	// Writes has an entry for each of the job's targets.
	Writes  []WriteResult
	Notices []string
	// Profile has an entry for each stage, if one was asked for.
	Profile []StageProfile
}

// WriteResult is what a transaction must publish.
type WriteResult struct {
	Files []files.Written
	// Replaced lists the identities of the files that these take the place of.
	Replaced []string
	// Rows counts the rows inserted, changed or deleted.
	Rows int64
}

type driver struct {
	plan    *plan.Job
	running mrruntime.Job
	result  Result
	// runs lists, for each stage of the plan, the runtime's stages whose output a reader of it gets.
	runs [][]mrruntime.StageID
	// earlier lists, for a loop's seed, stages that hold its rows and those of the rounds so far.
	earlier map[int][]mrruntime.StageID
	// unreported are the runtime's stages whose reports have not been read.
	unreported []stageRun
	changed    map[int]int64

	maxRecursionRows int64
}

type stageRun struct {
	planned int
	id      mrruntime.StageID
}

// Run runs a job to its end. Receive borrows each batch of the result, in order. If a broadcast turns out too large, j
// becomes the plan that takes its place.
func Run(ctx context.Context, cluster mrruntime.Cluster, j *plan.Job, options Options, receive func(*vector.Batch) error) (*Result, error) {
	for sent := false; ; {
		result, err := runOnce(ctx, cluster, j, options, func(rows *vector.Batch) error {
			sent = true
			return receive(rows)
		})
		if sent || !sqlerr.HasCode(err, sqlerr.BroadcastTooLarge) {
			return result, err
		}
		table, err := strconv.Atoi(sqlerr.From(err).Detail)
		if err != nil {
			return nil, err
		}
		targets := j.Targets
		*j = *j.Shuffling(table)
		j.Targets = targets
	}
}

func runOnce(ctx context.Context, cluster mrruntime.Cluster, j *plan.Job, options Options, receive func(*vector.Batch) error) (*Result, error) {
	env := options.Env
	running, err := cluster.Start(ctx, mrruntime.JobSpec{
		Name: options.Name, User: options.User, Queue: options.Queue, Kind: KindName, MemoryShare: j.MemoryShare,
		ShuffleToFiles: options.ShuffleToFiles, FailFirstAttempts: options.FailFirstAttempts,
		Payload: codec.Encode(jobPayload{
			Now: env.Now, TimeZone: env.TimeZone.String(), User: env.User, Schema: env.Schema,
			StagingToken: options.StagingToken, ColumnCache: options.ColumnCache, Profile: options.Profile,
			ForceSpill: options.ForceSpill, TinyBatches: options.TinyBatches,
		}),
	})
	if err != nil {
		return nil, err
	}
	defer running.Close()
	if options.Started != nil {
		options.Started(running)
	}
	d := &driver{plan: j, running: running, runs: make([][]mrruntime.StageID, len(j.Stages)), changed: map[int]int64{}, earlier: map[int][]mrruntime.StageID{}}
	d.maxRecursionRows = options.MaxRecursionRows
	d.result.Writes = make([]WriteResult, len(j.Targets))
	if options.Profile {
		d.result.Profile = make([]StageProfile, len(j.Stages))
	}
	if err = d.run(receive); err == nil {
		err = cmp.Or(d.finishWrites(), running.Seal())
	}
	if err != nil {
		running.Fail(err)
		return nil, err
	}
	return &d.result, nil
}

func (d *driver) run(receive func(*vector.Batch) error) error {
	for s, stage := range d.plan.Stages {
		var err error
		if stage.Sink.Client {
			err = d.stream(s, receive)
		} else if d.add(s, 0); stage.Loop != nil {
			err = d.repeat(s)
		}
		if err != nil {
			return err
		}
	}
	if err := d.running.WaitAll(); err != nil {
		return err
	}
	for _, run := range d.unreported {
		outcome, err := d.running.Wait(run.id)
		if err == nil {
			err = d.collect(run.planned, outcome)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *driver) spec(s, round int) mrruntime.StageSpec {
	stage := d.plan.Stages[s]
	spec := mrruntime.StageSpec{
		Name: stage.Name, Payload: codec.Encode(stagePayload{Stage: stage, Round: round}),
		Tasks: make([]mrruntime.TaskSpec, stage.Tasks), Outputs: stage.Outputs, Unrepeatable: stage.Unrepeatable,
	}
	for i, split := range stage.Splits {
		spec.Tasks[i] = mrruntime.TaskSpec{Split: codec.Encode(split), Hosts: split.Hosts}
	}
	for _, input := range stage.Inputs {
		edge := mrruntime.Input{Broadcast: input.Kind == plan.Broadcast}
		for _, from := range input.From {
			runs := d.runs[from.Stage]
			if from.AllRounds && round > 0 {
				runs = d.earlier[from.Stage]
			}
			for _, id := range runs {
				edge.From = append(edge.From, mrruntime.OutputRef{Stage: id, Output: from.Output})
			}
		}
		spec.Inputs = append(spec.Inputs, edge)
	}
	return spec
}

func (d *driver) add(s, round int) {
	id := d.running.Add(d.spec(s, round))
	d.runs[s], d.unreported = []mrruntime.StageID{id}, append(d.unreported, stageRun{planned: s, id: id})
}

func (d *driver) stream(s int, receive func(*vector.Batch) error) error {
	outcome, err := d.running.Stream(d.spec(s, 0), func(block mrruntime.Block) error { return receive(block.(exchange.Block).Batch) })
	if err != nil {
		return err
	}
	return d.collect(s, outcome)
}

func (d *driver) collect(s int, outcome mrruntime.StageResult) error {
	sink := d.plan.Stages[s].Sink
	for _, encoded := range outcome.Reports {
		task, err := codec.Decode[report](encoded)
		if err != nil {
			return err
		}
		d.result.Notices = append(d.result.Notices, task.Notices...)
		if sink.Write != nil {
			write := &d.result.Writes[sink.Write.Target]
			write.Files = append(write.Files, task.Files...)
		}
		if sink.Replace != nil {
			write := &d.result.Writes[sink.Replace.Target]
			for _, number := range task.Replaced {
				write.Replaced = append(write.Replaced, d.plan.Targets[sink.Replace.Target].Candidates[number])
			}
			d.changed[sink.Replace.Target] += task.Changed
		}
		if d.result.Profile != nil {
			d.result.Profile[s].add(task)
		}
	}
	if d.result.Profile != nil {
		d.result.Profile[s].Attempts += outcome.Attempts
		d.result.Profile[s].Elapsed += outcome.Elapsed
		d.result.Profile[s].Spilled += outcome.Counters[mrruntime.CounterOperatorSpillBytes] + outcome.Counters[mrruntime.CounterSpilledBytes]
	}
	return nil
}

func (p *StageProfile) add(task report) {
	p.PeakMemory = max(p.PeakMemory, task.PeakMemory)
	if p.Steps == nil {
		p.Steps = make([]StepProfile, len(task.Steps))
	}
	for i, step := range task.Steps {
		p.Steps[i] = StepProfile{Rows: p.Steps[i].Rows + step.Rows, Bytes: p.Steps[i].Bytes + step.Bytes, Time: p.Steps[i].Time + step.Time}
	}
}

func (d *driver) finishWrites() error {
	for t, target := range d.plan.Targets {
		write := &d.result.Writes[t]
		partitions := map[string]bool{}
		for _, file := range write.Files {
			write.Rows += file.Rows
			partitions[string(codec.Encode(file.Partition))] = true
		}
		if len(partitions) > target.MaxPartitions {
			return tooManyPartitions(target.MaxPartitions)
		}
		if changed, rewrites := d.changed[t]; rewrites {
			write.Rows = changed
		}
	}
	return nil
}
