// Package mrruntime runs jobs: DAGs of stages whose tasks exchange opaque blocks. It owns attempts, retries, slots and
// the shuffle, and knows nothing of SQL.
package mrruntime

import (
	"context"
	"io"
	"time"

	"skep/internal/auth"
	"skep/internal/memory"
	"skep/mrruntime/history"
)

// Cluster starts jobs. One process is a cluster of one.
type Cluster interface {
	Start(ctx context.Context, spec JobSpec) (Job, error)
	// Capacity counts the live workers and their task slots.
	Capacity() (workers, slots int)
	// Kill ends a job by its id, and reports false if it was over already.
	Kill(ctx context.Context, who auth.Principal, id string) (bool, error)
}

// JobSpec describes a job. Its stages are added while it runs.
type JobSpec struct {
	Name, User, Queue string
	// Kind names the registered Kind that runs all the job's tasks.
	Kind string
	// Payload reaches the Kind once on each worker.
	Payload []byte
	// MemoryShare is the part of the workers' memory that the job is expected to want. It waits its turn for that.
	MemoryShare float64
	// ShuffleToFiles sends all output to files, as a shortage of memory would.
	ShuffleToFiles bool
	// FailFirstAttempts fails each task's first attempt after it has run, to exercise recovery.
	FailFirstAttempts bool
}

// Job is a running job. Ending the context that it was started with cancels it.
type Job interface {
	// ID names the job in the whole cluster, and in its history.
	ID() string
	// Add schedules a stage, which starts when its inputs are complete. It does not block.
	Add(spec StageSpec) StageID
	// Wait returns when the stage is complete or the job has failed.
	Wait(stage StageID) (StageResult, error)
	// WaitAll returns when all the stages are complete at once. Call it before collecting results: until Wait or Stream has
	// shown a stage's result, a lost worker can be made good even if that changes the result; afterwards it fails the job.
	WaitAll() error
	// Stream runs a stage whose tasks call Task.Send, and hands each block to receive on the caller's goroutine, in task
	// order and exactly once. Tasks that get ahead wait, without their slots. An error from receive stops the stage and
	// is returned.
	Stream(spec StageSpec, receive func(Block) error) (StageResult, error)
	// Progress may be called from any goroutine.
	Progress() []StageProgress
	// Describe may be called from any goroutine, also after Close.
	Describe(ctx context.Context, depth history.Depth) history.Job
	// Seal returns the job's failure, or else makes it too late to kill the job. Call it before publishing the results.
	Seal() error
	// Fail ends the job with a failure of its driver, for the history to show.
	Fail(err error)
	// Close stops what still runs, and frees the job's output.
	Close()
}

// StageID numbers a job's stages from zero, in the order that they were added.
type StageID int

// StageSpec describes a stage.
type StageSpec struct {
	Name    string
	Payload []byte
	// Tasks has an entry for each task.
	Tasks  []TaskSpec
	Inputs []Input
	// Outputs gives the number of partitions of each output.
	Outputs []int
	// Unrepeatable is set if a second run may give other rows, or put them in other partitions or in another order.
	Unrepeatable bool
	// SideEffects is set if a task acts on the outside world. It is never speculated or retried.
	SideEffects bool
	// NoSpeculation never runs a task twice at once. MaxAttempts, unless it is zero, replaces the cluster's.
	NoSpeculation bool
	MaxAttempts   int
}

// TaskSpec describes a task.
type TaskSpec struct {
	// Split tells a map task what to read.
	Split []byte
	// Hosts are the workers that hold the split.
	Hosts []string
}

// Input is an edge from outputs of earlier stages.
type Input struct {
	From []OutputRef
	// Broadcast lets every task read partition 0. Otherwise task i reads partition i.
	Broadcast bool
}

// OutputRef names one output of a stage.
type OutputRef struct {
	Stage  StageID
	Output int
}

// StageResult is what a stage's committed attempts, one for each task, reported.
type StageResult struct {
	// Reports holds what each task's Run returned.
	Reports [][]byte
	// Outputs gives the size of each partition of each output.
	Outputs  [][]Size
	Attempts int
	Elapsed  time.Duration
	Counters map[string]int64
}

// Size measures some output.
type Size struct{ Rows, Bytes int64 }

// StageProgress counts a stage's tasks.
type StageProgress struct {
	Name                 string
	Tasks, Running, Done int
}

// Block is a piece of output. Once written it never changes, and many tasks may read it at once.
type Block interface {
	Size() Size
	// Encode is called only when the block goes to a file or to another process.
	Encode(w io.Writer) error
}

// Kind is a type of job, registered on every worker.
type Kind interface {
	// OpenJob is called once on each worker that runs a task of the job.
	OpenJob(payload []byte, budget *memory.Budget) (JobRunner, error)
	// DecodeBlock reads what Encode wrote. It may keep data.
	DecodeBlock(data []byte) (Block, error)
}

// JobRunner holds what a job's tasks share on one worker.
type JobRunner interface {
	// Run runs one attempt, and may be called concurrently. An *sqlerr.Error that is the user's mistake fails the job at
	// once; other errors are retried. A panic is an error.
	Run(ctx context.Context, task Task) (report []byte, err error)
	// Close is called when the job is over, no attempt runs and no block of the job is in use any more.
	Close()
}

// Task is an attempt's view of the runtime. It is for one goroutine.
type Task interface {
	Stage() StageID
	StagePayload() []byte
	// Index is the task's place in its stage, and Count the number of tasks there.
	Index() int
	Count() int
	Split() []byte
	// Read visits this task's part of an input: by entry of From, then by producing task, then as written.
	Read(input int, visit func(Block) error) error
	// Runs gives the same blocks as Read, by producing task, for a merge.
	Runs(input int) []Run
	// InputVersion changes when an input is computed again, so that what was built from it can be discarded.
	InputVersion(input int) uint64
	// Write adds a block to a partition of an output. The runtime accounts for its memory.
	Write(output, partition int, block Block) error
	// Send passes a block to the receiver of a streamed stage.
	Send(block Block) error
	AddCounter(name string, amount int64)
	// Log keeps the end of what is written to it, for the job's history. Any goroutine may write to it.
	Log() io.Writer
	// SetStatus and SetProgress say what the attempt is doing, and how far it is, from 0 to 1. Any goroutine may call them.
	SetStatus(text string)
	SetProgress(fraction float64)
	// Attempt counts the task's earlier attempts.
	Attempt() int
	// NewSpill gives room on the disk for what does not fit in memory.
	NewSpill() Spill
}

// Run is what one task wrote to one partition.
type Run interface {
	// Len counts the blocks.
	Len() int
	Read(index int) (Block, error)
}

// Spill is a checksummed scratch file of blocks. It goes away when its attempt ends, if it is not closed before.
type Spill interface {
	Write(block Block) error
	// Len counts the blocks.
	Len() int
	Read(index int) (Block, error)
	Close()
}

// The counters that the runtime adds to a StageResult.
const (
	CounterFailed             = "failed attempts"
	CounterSpeculative        = "speculative attempts"
	CounterRecomputed         = "recomputed tasks"
	CounterNodeLocal          = "node-local attempts"
	CounterRackLocal          = "rack-local attempts"
	CounterOffRack            = "off-rack attempts"
	CounterSpilledBytes       = "shuffle bytes spilled"
	CounterOperatorSpillBytes = "operator bytes spilled"
	CounterFetchedBytes       = "shuffle bytes fetched"
)
