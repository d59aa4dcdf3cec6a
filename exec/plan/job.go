// Package plan is the physical plan: plain data that the planner makes and tasks run.
package plan

import (
	"skep/exec/files"
	"skep/sql/types"
)

// Job is a DAG of stages, listed so that each follows those that it reads.
type Job struct {
	Stages []*Stage
	// Targets has an entry for each table or folder that the job writes.
	Targets []Target
	// MemoryShare is the part of the workers' memory that the job is expected to use, if it may.
	MemoryShare float64
	// Shuffling cuts the job again, without broadcasting the table that has outgrown its MaxBytes.
	Shuffling func(table int) *Job
	// Describe gives, for EXPLAIN, a line for each step of a stage: its source, each operator, and its sink.
	Describe func(stage int) []string
}

// Target is what the job's driver must know of something written.
type Target struct {
	// Candidates lists, by FileNumber, the identities of the files that the job may replace.
	Candidates    []string
	MaxPartitions int
}

// Stage is one pipeline, run by several tasks: rows go from Source through Operators to Sink.
type Stage struct {
	Name      string      `cbor:"-"`
	Tasks     int         `cbor:"-"`
	Splits    []Split     `cbor:"-"`
	Inputs    []Input     `cbor:"-"`
	Loop      *Loop       `cbor:"-"`
	Outputs   []int       `cbor:"1,keyasint,omitempty"`
	Source    Source      `cbor:"2,keyasint"`
	Operators []Operator  `cbor:"3,keyasint,omitempty"`
	Sink      Sink        `cbor:"4,keyasint"`
	Tables    []JoinTable `cbor:"5,keyasint,omitempty"`
	// Unrepeatable is set if a second run may give other rows.
	Unrepeatable bool `cbor:"-"`
}

// Loop marks the stage that ends one round of a recursive query. While that stage has output, the stages from First
// to it run again, reading it in place of Seed. Later stages read the output of all its rounds.
type Loop struct {
	First, Seed int
}

// EdgeKind is how rows are spread over the tasks of the next stage.
type EdgeKind uint8

// The edge kinds.
const (
	// Gather sends all rows to one task.
	Gather EdgeKind = iota
	// Broadcast sends all rows to every task.
	Broadcast
	// Hash sends rows with equal keys to one task.
	Hash
	// Spread sends each row to any one task.
	Spread
	// Range sends each task the rows that sort after those of the task before it.
	Range
)

func (k EdgeKind) String() string {
	return [...]string{"gather", "broadcast", "hash", "spread", "range"}[k]
}

// Input is an edge into a stage.
type Input struct {
	Kind EdgeKind
	From []OutputRef
}

// OutputRef names an output of a stage, by the stage's place in the job.
type OutputRef struct {
	Stage, Output int
	// AllRounds, within a loop, reads its seed together with every round so far.
	AllRounds bool
}

// Source is where a stage's rows come from. Exactly one field is set.
type Source struct {
	Scan      *Scan      `cbor:"1,keyasint,omitempty"`
	Values    *Values    `cbor:"2,keyasint,omitempty"`
	Shuffle   *Shuffle   `cbor:"3,keyasint,omitempty"`
	BuildRows *BuildRows `cbor:"4,keyasint,omitempty"`
}

// Values is constant rows.
type Values struct {
	Types []types.Type    `cbor:"1,keyasint,omitempty"`
	Rows  [][]types.Value `cbor:"2,keyasint,omitempty"`
}

// Shuffle reads an input.
type Shuffle struct {
	Input int
	Types []types.Type
}

// BuildRows reads a join's build side again, with a last column that says whether each row found a match. The marks
// are the output of the stages that probed it.
type BuildRows struct {
	Rows, Marks int
	// Broadcast says that all tasks read the same rows, and so must share them out.
	Broadcast bool
}

// JoinTable is a hash table over an input.
type JoinTable struct {
	// ID is unique in the job. A worker builds a broadcast table once, whichever stages use it.
	ID        int
	Input     int
	Broadcast bool
	Types     []types.Type
	Keys      []Column
	// NullSafe says, for each key, whether NULL matches NULL.
	NullSafe []bool
	// MaxBytes, unless it is zero, is the size of a broadcast at which a shuffle join would be better.
	MaxBytes int64 `cbor:",omitempty"`
	// Band is set if there are no keys, and a row matches only the probe values within its bounds.
	Band *Band `cbor:",omitempty"`
}

// Band gives the columns that bound a table's rows from below and from above. Either may be Unbounded.
type Band struct {
	Low, High Column
}

// Unbounded is the missing end of a Band.
const Unbounded Column = -1

// Sink is where a stage's rows go. With no field set, they are dropped.
type Sink struct {
	Client   bool      `cbor:"1,keyasint,omitempty"`
	Exchange *Exchange `cbor:"2,keyasint,omitempty"`
	Write    *Write    `cbor:"3,keyasint,omitempty"`
	Replace  *Replace  `cbor:"4,keyasint,omitempty"`
}

// Exchange writes an output of the stage.
type Exchange struct {
	Output int
	// Keys is empty unless rows are hashed.
	Keys []Column
	// Order is set for a range. Its bounds come from the input Sample, which has a column for each key.
	Order  []SortKey `cbor:",omitempty"`
	Sample int       `cbor:",omitempty"`
}

// Write stores rows in new files. The rows hold the stored columns, then the partition columns.
type Write struct {
	Target        int
	Columns       []files.Column
	Format        files.Format
	MaxPartitions int
}

// Replace reports what an UPDATE, DELETE or MERGE changes. Its rows hold a FileNumber, or NULL, and a count of rows.
type Replace struct{ Target int }
