package streaming

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"

	"skep/dfs"
	"skep/exec/files"
	"skep/exec/program"
	"skep/internal/codec"
	"skep/internal/tool"
	"skep/mrruntime"
)

// exitNotStarted is Hadoop's status for a job whose input or output is wrong.
const exitNotStarted = 5

// Tool is "skep streaming".
type Tool struct {
	FS      *dfs.FS
	Store   files.Store
	Cluster mrruntime.Cluster
	// WorkerMemory returns one worker's budget in bytes.
	WorkerMemory func() int64
}

// Check implements tool.Tool. What it does not find in args may still come as properties.
func (*Tool) Check(args []string) error {
	_, err := newRequest(args, nil)
	return err
}

// driver is the master's side of one job.
type driver struct {
	*request
	tool     *Tool
	call     tool.Call
	who      dfs.Principal
	snapshot *dfs.Snapshot
	tree     dfs.Tree
}

// Run implements tool.Tool.
func (t *Tool) Run(ctx context.Context, call tool.Call) (outcome tool.Outcome, err error) {
	d := &driver{tool: t, call: call, who: dfs.As(call.User)}
	if d.request, err = newRequest(call.Args, call.Properties); err == nil {
		err = d.checkComplete()
	}
	if err == nil && d.runsPrograms() {
		err = program.Authorize(call.User, "a streaming job's programs")
	}
	if err != nil {
		return outcome, err
	}
	if d.snapshot, err = t.FS.Snapshot(ctx); err != nil {
		return outcome, err
	}
	defer d.snapshot.Release()
	d.tree = dfs.NewTree(d.snapshot.View, d.who)
	splits, err := d.prepare(ctx)
	if err != nil {
		return outcome, tool.Exit{Status: exitNotStarted, Cause: err}
	}
	staging, err := t.FS.Stage(ctx, dfs.Layout{})
	if err != nil {
		return outcome, err
	}
	defer staging.Close()
	d.StagingToken = staging.Token()
	return d.run(ctx, splits)
}

// prepare checks the output, and finds every file that the job reads.
func (d *driver) prepare(ctx context.Context) (_ []split, err error) {
	if d.output, err = d.resolve(d.output); err != nil {
		return nil, err
	}
	if !d.DiscardsOutput {
		if err := cmp.Or(d.checkAbsent(d.tree), d.tool.FS.CheckCreate(ctx, d.who, path.Join(d.output, successFile), dfs.CreateOptions{})); err != nil {
			return nil, err
		}
	}
	for _, s := range d.shipments {
		location, given := d.call.Files[s.location]
		if s.inDFS {
			location, err = d.resolve(s.location)
		} else if !given {
			err = fmt.Errorf("the local file %s was not sent with the job", s.location)
		}
		if err != nil {
			return nil, err
		}
		file, err := program.Find(d.tool.FS, d.snapshot, d.who, location+s.link, s.archive)
		if err != nil {
			return nil, err
		}
		d.Shipped = append(d.Shipped, file)
	}
	if d.Partitioner == totalPartitioner && d.boundsFile != "" && d.Reducers > 0 {
		if err := d.readBounds(ctx); err != nil {
			return nil, err
		}
	}
	d.Properties.setAll(map[string]string{outputProperty: uri(d.output), "mapreduce.job.user.name": d.who.Name, "mapreduce.job.name": d.name})
	return d.makeSplits(ctx)
}

func uri(name string) string { return "hdfs://skep" + name }

func (d *driver) checkAbsent(tree dfs.Tree) error {
	if _, err := tree.Stat(d.output); err == nil {
		return fmt.Errorf("the output directory %s already exists", d.output)
	}
	return nil
}

func (d *driver) run(ctx context.Context, splits []split) (tool.Outcome, error) {
	job, err := d.tool.Cluster.Start(ctx, mrruntime.JobSpec{Name: d.name, User: d.who.Name, Queue: d.queue, Kind: KindName, Payload: codec.Encode(&d.settings)})
	if err != nil {
		return tool.Outcome{}, err
	}
	messages := cmp.Or(d.call.Stderr, io.Discard)
	last := d.addStages(job, splits)
	end := mrruntime.Narrate(ctx, job, messages)
	if err = job.WaitAll(); err == nil {
		err = d.publish(ctx, job, last)
	}
	if err != nil {
		job.Fail(err)
	}
	job.Close()
	outcome := tool.Outcome{Jobs: []string{job.ID()}, Counters: end()}
	if err != nil {
		return outcome, fmt.Errorf("%s failed: %w", job.ID(), err)
	}
	fmt.Fprintln(messages, "Output directory:", d.output)
	return outcome, nil
}

// addStages returns the stage that writes the output.
func (d *driver) addStages(job mrruntime.Job, splits []split) mrruntime.StageID {
	stage := func(name string, work role, tasks int, p phase) mrruntime.StageSpec {
		return mrruntime.StageSpec{
			Name: name, Payload: codec.Encode(stagePayload{work, job.ID(), len(splits)}), Tasks: make([]mrruntime.TaskSpec, tasks),
			NoSpeculation: !p.speculative, MaxAttempts: p.attempts,
		}
	}
	maps := stage("Map 1", mapping, len(splits), d.mapping)
	for i, s := range splits {
		maps.Tasks[i] = mrruntime.TaskSpec{Split: codec.Encode(s), Hosts: dfs.LocatorHosts(s.File.Locator, s.Start, s.End-s.Start)}
	}
	if d.Reducers == 0 {
		return job.Add(maps)
	}
	// Nothing says that a program gives the same lines twice.
	maps.Outputs, maps.Unrepeatable = []int{recordsOutput: d.partitions(), samplesOutput: 1}, d.Mapper.Command != nil || d.Combiner.Command != nil
	mapped := job.Add(maps)
	edge := func(stage mrruntime.StageID, output int) mrruntime.Input {
		return mrruntime.Input{From: []mrruntime.OutputRef{{Stage: stage, Output: output}}, Broadcast: d.samples()}
	}
	reducers := stage("Reducer 2", reducing, d.Reducers, d.reducing)
	if reducers.Inputs = []mrruntime.Input{edge(mapped, recordsOutput)}; d.samples() {
		ranges := stage("Ranges 2", ranging, 1, d.reducing)
		ranges.Inputs, ranges.Outputs = []mrruntime.Input{edge(mapped, samplesOutput)}, []int{1}
		reducers.Name, reducers.Inputs = "Reducer 3", append(reducers.Inputs, edge(job.Add(ranges), 0))
	}
	return job.Add(reducers)
}

const successFile = "_SUCCESS"

// publish makes the folder with all its files in one commit.
func (d *driver) publish(ctx context.Context, job mrruntime.Job, last mrruntime.StageID) error {
	result, err := job.Wait(last)
	if err = cmp.Or(err, job.Seal()); err != nil || d.DiscardsOutput {
		return err
	}
	return d.tool.FS.Update(ctx, d.who, func(e *dfs.Editor) error {
		err := cmp.Or(d.checkAbsent(e.Tree), e.Mkdirs(d.output))
		for i := 0; i < len(result.Reports) && err == nil; i++ {
			name := fmt.Sprintf("%s/%s%05d%s", d.output, d.partPrefix, i, d.OutputCodec)
			if receipt := result.Reports[i]; len(receipt) > 0 {
				_, err = e.Publish(name, receipt)
			} else if !d.Lazy {
				_, err = e.CreateEmpty(name)
			}
		}
		if err == nil && d.marksSuccess {
			_, err = e.CreateEmpty(path.Join(d.output, successFile))
		}
		return err
	})
}
