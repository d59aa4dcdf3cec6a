// Package job runs a physical plan as a MapReduce job: Run drives it from the master, and Kind runs its tasks on workers.
package job

import (
	"context"
	"sync"

	"skep/exec/calendar"
	"skep/exec/column"
	"skep/exec/exchange"
	"skep/exec/files"
	"skep/exec/format/parquet"
	"skep/exec/function"
	"skep/exec/operator"
	"skep/exec/plan"
	"skep/exec/program"
	"skep/exec/scan"
	"skep/internal/codec"
	"skep/internal/memory"
	"skep/mrruntime"
	"skep/sql/sqlerr"
)

// KindName is the name under which workers register a Kind.
const KindName = "sql"

// Kind runs the tasks of SQL jobs.
type Kind struct {
	sources  scan.Sources
	tables   tableCache
	programs *program.Host
}

// NewKind reads and writes files through store, and runs the programs of TRANSFORM on a host.
func NewKind(store files.Store, cache *column.Cache, programs *program.Host) *Kind {
	return &Kind{sources: scan.Sources{Store: store, Cache: cache, Footers: parquet.NewFooters(), Visited: new(scan.Visited)}, programs: programs}
}

// Sweep empties the caches of outdated files. Call it every few seconds.
func (k *Kind) Sweep(ctx context.Context, outdated files.Outdated) { k.sources.Sweep(ctx, outdated) }

// jobPayload is what all of a job's tasks know.
type jobPayload struct {
	Now          int64  `cbor:"1,keyasint"`
	TimeZone     string `cbor:"2,keyasint"`
	User         string `cbor:"3,keyasint"`
	Schema       string `cbor:"4,keyasint"`
	StagingToken []byte `cbor:"5,keyasint,omitempty"`
	ColumnCache  bool   `cbor:"6,keyasint,omitempty"`
	Profile      bool   `cbor:"7,keyasint,omitempty"`
	ForceSpill   bool   `cbor:"8,keyasint,omitempty"`
	TinyBatches  bool   `cbor:"9,keyasint,omitempty"`
}

type stagePayload struct {
	Stage *plan.Stage `cbor:"1,keyasint"`
	// Round tells apart the tables of a recursive query's rounds.
	Round int `cbor:"2,keyasint,omitempty"`
}

// report is what a task tells the driver.
type report struct {
	Files      []files.Written `cbor:"1,keyasint,omitempty"`
	Replaced   []int           `cbor:"2,keyasint,omitempty"`
	Changed    int64           `cbor:"3,keyasint,omitempty"`
	Notices    []string        `cbor:"4,keyasint,omitempty"`
	Steps      []StepProfile   `cbor:"5,keyasint,omitempty"`
	PeakMemory int64           `cbor:"6,keyasint,omitempty"`
}

// DecodeBlock implements mrruntime.Kind.
func (*Kind) DecodeBlock(data []byte) (mrruntime.Block, error) { return exchange.Decode(data) }

// OpenJob implements mrruntime.Kind.
func (k *Kind) OpenJob(payload []byte, budget *memory.Budget) (mrruntime.JobRunner, error) {
	settings, err := codec.Decode[jobPayload](payload)
	if err != nil {
		return nil, err
	}
	zone, known := calendar.Zone(settings.TimeZone)
	if !known {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "this worker does not know the time zone %q", settings.TimeZone)
	}
	r := &runner{settings: settings, sources: k.sources, budget: budget, tables: &k.tables, programs: k.programs}
	r.stages = map[mrruntime.StageID]func() (stagePayload, error){}
	k.tables.start(budget)
	r.env = function.Env{Now: settings.Now, TimeZone: zone, User: settings.User, Schema: settings.Schema, ResultBytes: max(budget.Limit()/4, leastResultBytes)}
	if !settings.ColumnCache {
		r.sources.Cache = nil
	}
	return r, nil
}

// leastResultBytes is what a function may make for one batch, however small the budget.
const leastResultBytes = 64 << 20

// runner holds what a job's tasks share on one worker.
type runner struct {
	settings jobPayload
	env      function.Env
	sources  scan.Sources
	budget   *memory.Budget
	tables   *tableCache
	programs *program.Host

	mu     sync.Mutex
	stages map[mrruntime.StageID]func() (stagePayload, error)
}

func (r *runner) stage(task mrruntime.Task) (stagePayload, error) {
	r.mu.Lock()
	decode := r.stages[task.Stage()]
	if decode == nil {
		payload := task.StagePayload()
		decode = sync.OnceValues(func() (stagePayload, error) { return codec.Decode[stagePayload](payload) })
		r.stages[task.Stage()] = decode
	}
	r.mu.Unlock()
	return decode()
}

func (r *runner) Run(ctx context.Context, task mrruntime.Task) ([]byte, error) {
	payload, err := r.stage(task)
	if err != nil {
		return nil, err
	}
	p := &pipeline{runner: r, runtime: task, stage: payload.Stage, round: payload.Round}
	p.task.Context, p.task.Env, p.task.Budget = ctx, r.env, r.budget
	p.task.Env.Task, p.task.ForceSpill = task.Index(), r.settings.ForceSpill
	p.task.NewSpill = func() operator.Spill { return exchange.NewSpill(task) }
	defer p.close()
	if err := p.run(); err != nil {
		return nil, err
	}
	if r.settings.Profile {
		p.report.PeakMemory = p.task.PeakMemory() + p.sharedBytes
	}
	return codec.Encode(p.report), nil
}

func (r *runner) Close() { r.tables.drop(func(key tableKey) bool { return key.job == r }) }
