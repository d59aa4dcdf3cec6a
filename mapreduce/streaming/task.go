package streaming

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"skep/exec/exchange"
	"skep/exec/files"
	"skep/exec/operator"
	"skep/exec/program"
	"skep/internal/codec"
	"skep/internal/memory"
	"skep/mrruntime"
	"skep/mrruntime/history"
)

// KindName is the name under which workers register a Kind.
const KindName = "streaming"

// The groups of Hadoop's own counters.
const (
	taskCounters   = "org.apache.hadoop.mapreduce.TaskCounter"
	inputCounters  = "org.apache.hadoop.mapreduce.lib.input.FileInputFormatCounter"
	outputCounters = "org.apache.hadoop.mapreduce.lib.output.FileOutputFormatCounter"
)

// Kind runs the tasks of streaming jobs.
type Kind struct {
	Store    files.Store
	Programs *program.Host
}

// DecodeBlock implements mrruntime.Kind.
func (Kind) DecodeBlock(data []byte) (mrruntime.Block, error) { return exchange.Decode(data) }

// OpenJob implements mrruntime.Kind.
func (k Kind) OpenJob(payload []byte, budget *memory.Budget) (mrruntime.JobRunner, error) {
	job, err := codec.Decode[settings](payload)
	return &runner{k, &job, budget, job.Properties.environment()}, err
}

type runner struct {
	Kind
	*settings
	budget      *memory.Budget
	environment []string
}

func (*runner) Close() {}

type role uint8

const (
	mapping role = iota
	ranging
	reducing
)

type stagePayload struct {
	Role  role
	JobID string
	Maps  int
}

// attempt is one run of a task.
type attempt struct {
	*runner
	ctx       context.Context
	runtime   mrruntime.Task
	operators operator.Task
	// own are the properties that are the attempt's alone.
	own properties
	// folder is made when the first program starts.
	folder *program.Folder
	pipes  []*pipe
	// tallies are counted in place, and added to the runtime's counters at the end.
	tallies map[string]*int64
}

// Run reports the receipt of the file that the task wrote, or nothing.
func (r *runner) Run(ctx context.Context, task mrruntime.Task) (receipt []byte, err error) {
	stage, err := codec.Decode[stagePayload](task.StagePayload())
	if err != nil {
		return nil, err
	}
	a := &attempt{runner: r, ctx: ctx, runtime: task, own: taskProperties(stage, task), tallies: map[string]*int64{}}
	a.operators = operator.Task{Context: ctx, Budget: r.budget, NewSpill: func() operator.Spill { return exchange.NewSpill(task) }}
	defer a.close()
	switch {
	case stage.Role == ranging:
		return nil, a.chooseRanges()
	case stage.Role == reducing:
		return a.writePart(a.reduce)
	case r.Reducers == 0:
		return a.writePart(a.mapSplit)
	}
	return nil, a.shuffle()
}

func taskProperties(stage stagePayload, task mrruntime.Task) properties {
	side := "r"
	if stage.Role == mapping {
		side = "m"
	}
	name := fmt.Sprintf("%s_%s_%06d", strings.TrimPrefix(stage.JobID, "job_"), side, task.Index())
	return properties{
		"mapreduce.job.id": stage.JobID, "mapreduce.job.maps": strconv.Itoa(stage.Maps),
		"mapreduce.task.id": "task_" + name, "mapreduce.task.attempt.id": fmt.Sprintf("attempt_%s_%d", name, task.Attempt()),
		"mapreduce.task.ismap": strconv.FormatBool(side == "m"), "mapreduce.task.partition": strconv.Itoa(task.Index()),
	}
}

func (a *attempt) close() {
	a.stopPrograms()
	if a.folder != nil {
		a.folder.Close()
	}
	for _, p := range a.pipes {
		for name, amount := range p.reports.counters {
			a.runtime.AddCounter(name, amount)
		}
	}
	for name, amount := range a.tallies {
		a.runtime.AddCounter(name, *amount)
	}
	a.operators.Close()
}

func (a *attempt) stopPrograms() {
	for _, p := range slices.Backward(a.pipes) {
		p.kill()
	}
}

func (a *attempt) tally(group, name string) *int64 {
	amount := new(int64)
	a.tallies[history.CounterName(group, name)] = amount
	return amount
}

func (a *attempt) counted(name string, emit sink) sink {
	records := a.tally(taskCounters, name)
	return func(key, value []byte) error {
		*records++
		return emit(key, value)
	}
}

// through passes the records of source through a step's program, if it has one. exclusive keeps source and emit from
// running at the same time.
func (a *attempt) through(s step, exclusive bool, source func(sink) error, emit sink) error {
	if s.Command == nil {
		return source(emit)
	}
	p := &pipe{attempt: a, step: s, emit: emit, exclusive: exclusive}
	a.pipes = append(a.pipes, p)
	err := p.feed(source)
	if err != nil && !errors.Is(err, errStoppedReading) {
		p.kill()
		return err
	}
	return p.finish()
}

func (a *attempt) mapSplit(emit sink) error {
	s, err := codec.Decode[split](a.runtime.Split())
	if err != nil {
		return err
	}
	a.own.setAll(map[string]string{
		"map.input.file": uri(s.File.Path), "map.input.start": strconv.FormatInt(s.Start, 10), "map.input.length": strconv.FormatInt(s.End-s.Start, 10),
	})
	*a.tally(inputCounters, "BYTES_READ") = s.End - s.Start
	bytes := a.tally(taskCounters, "MAP_OUTPUT_BYTES")
	output := a.counted("MAP_OUTPUT_RECORDS", func(key, value []byte) error {
		*bytes += int64(len(key) + len(value))
		return emit(key, value)
	})
	return a.through(a.Mapper, false, func(mapper sink) error {
		return s.read(a.ctx, a.Store, a.settings, a.runtime.SetProgress, a.counted("MAP_INPUT_RECORDS", mapper))
	}, output)
}

// shuffle maps, combines, and leaves each partition in order.
func (a *attempt) shuffle() error {
	writer := newRunWriter(a)
	sorted := newSorter(a, true, writer.write)
	if a.Combiner.Command == nil {
		return cmp.Or(sorted.run(a.mapSplit), writer.finish())
	}
	// One combiner sees all the task's keys. Its output is sorted again, since it may be in any order.
	combine := func(combiner sink) error {
		return newSorter(a, false, a.recordsOf(a.counted("COMBINE_INPUT_RECORDS", combiner))).run(a.mapSplit)
	}
	err := sorted.run(func(emit sink) error {
		return a.through(a.Combiner, true, combine, a.counted("COMBINE_OUTPUT_RECORDS", emit))
	})
	return cmp.Or(err, writer.finish())
}

func (a *attempt) reduce(emit sink) error {
	return a.through(a.Reducer, false, func(reducer sink) error {
		groups, records := a.tally(taskCounters, "REDUCE_INPUT_GROUPS"), a.tally(taskCounters, "REDUCE_INPUT_RECORDS")
		var previous []byte
		return a.merge(a.recordsOf(func(key, value []byte) error {
			if *records++; *groups == 0 || string(key) != string(previous) {
				*groups, previous = *groups+1, append(previous[:0], key...)
			}
			return reducer(key, value)
		}))
	}, a.counted("REDUCE_OUTPUT_RECORDS", emit))
}
