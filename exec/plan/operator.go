package plan

import (
	"skep/exec/files"
	"skep/exec/function"
	"skep/sql/types"
)

// Operator is a step of a pipeline. Exactly one field is set.
type Operator struct {
	Filter    *Filter    `cbor:"1,keyasint,omitempty"`
	Project   *Project   `cbor:"2,keyasint,omitempty"`
	Join      *Join      `cbor:"3,keyasint,omitempty"`
	Aggregate *Aggregate `cbor:"4,keyasint,omitempty"`
	Sort      *Sort      `cbor:"5,keyasint,omitempty"`
	Limit     *Limit     `cbor:"6,keyasint,omitempty"`
	Window    *Window    `cbor:"7,keyasint,omitempty"`
	Generate  *Generate  `cbor:"8,keyasint,omitempty"`
	Transform *Transform `cbor:"9,keyasint,omitempty"`
	Sample    *Sample    `cbor:"10,keyasint,omitempty"`
	Leaders   *Leaders   `cbor:"11,keyasint,omitempty"`
}

// Leaders passes every row that fewer than Count rows of its partition precede by one key, and may pass others.
type Leaders struct {
	Partition []Column
	By        SortKey
	Count     int
}

// Sample passes about one row in Every.
type Sample struct{ Every int }

// Filter keeps the Output columns of the rows for which Condition is true.
type Filter struct {
	Condition *Expr
	Output    []Column
}

// Project computes new columns.
type Project struct {
	Exprs []*Expr `cbor:"1,keyasint,omitempty"`
}

// JoinKind is what a join does with a probe row and its matches.
type JoinKind uint8

// The join kinds.
const (
	// InnerJoin emits every pair.
	InnerJoin JoinKind = iota
	// OuterJoin also emits a row without matches, beside NULLs.
	OuterJoin
	// SingleJoin is OuterJoin, but a second match is an error.
	SingleJoin
	// SemiJoin emits a row that has matches, once.
	SemiJoin
	// AntiJoin emits a row that has none.
	AntiJoin
	// MarkJoin emits every row, with a column that says whether it has matches.
	MarkJoin
	// SilentJoin emits nothing; it only marks the build side.
	SilentJoin
)

// Join probes a table. Its expressions and Output number the probe's columns, then the table's, then the mark.
type Join struct {
	Kind  JoinKind
	Table int
	Keys  []*Expr
	// Banded is the value to look for, if the table has a Band.
	Banded *Expr `cbor:",omitempty"`
	// Residual must also be true of a match.
	Residual *Expr
	// Test makes a mark three-valued: it is the OR of Test over the matches.
	Test *Expr
	// NullAware makes the mark that of `key IN (the table's keys)`.
	NullAware bool
	// MarksOutput is the output that gets the build rows that matched, if MarksBuild.
	MarksBuild  bool
	MarksOutput int
	Output      []Column
}

// Phase is an aggregate's part in a two-phase plan.
type Phase uint8

// The phases.
const (
	// Complete turns rows into results.
	Complete Phase = iota
	// Partial turns rows into keys and states. It is MapReduce's combiner.
	Partial
	// Final merges the rows of Partial into results.
	Final
)

// Aggregate groups rows. It emits the keys, then the results or states.
type Aggregate struct {
	Phase Phase
	Keys  []*Expr
	Calls []AggregateCall
	// Sorted says that the keys are columns by which the rows are in order. Calls that have no partial state need that.
	Sorted bool
	// RowsPerGroup is what a Partial phase expects, or zero if it must combine whatever it meets.
	RowsPerGroup float64
}

// AggregateCall is one aggregate or window function. In the Final phase, Args give only types and constants.
type AggregateCall struct {
	Func     function.ID `cbor:"1,keyasint"`
	Args     []*Expr     `cbor:"2,keyasint,omitempty"`
	Type     types.Type  `cbor:"3,keyasint"`
	Distinct bool        `cbor:"4,keyasint,omitempty"`
	// Filter picks the rows that count.
	Filter *Expr `cbor:"5,keyasint,omitempty"`
	// Order is set if the call wants its rows in another order than they come in. Its keys are the last of Args.
	Order []SortKey `cbor:"6,keyasint,omitempty"`
}

// SortKey is one column of an order.
type SortKey struct {
	Column     Column
	Descending bool
	NullsFirst bool
}

// NoLimit is the count that lets all rows through.
const NoLimit = -1

// Sort orders a task's rows, and keeps the first Limit.
type Sort struct {
	Keys  []SortKey
	Limit int64
}

// Limit skips Offset rows, and then passes Count.
type Limit struct{ Offset, Count int64 }

// Window adds a column for each call. Its rows come sorted by Partition and then Order.
type Window struct {
	Partition []Column
	Order     []SortKey
	Calls     []WindowCall
}

// WindowCall is a function over a frame.
type WindowCall struct {
	AggregateCall
	Frame       Frame
	IgnoreNulls bool
}

// FrameUnit is what a frame's offsets count.
type FrameUnit uint8

// The frame units.
const (
	RangeFrame FrameUnit = iota
	RowsFrame
	GroupsFrame
)

// Frame is the rows around the current one that a window function sees.
type Frame struct {
	Unit       FrameUnit
	Start, End Bound
}

// Bound is an end of a frame. With no field set it is the current row, or in RANGE and GROUPS its peers.
type Bound struct {
	Unbounded bool
	// Offset counts rows or groups; it is negative for PRECEDING.
	Offset int64
	// Edge is, for RANGE with an offset, the order key at which the frame stops, and Key that key in the same type.
	Edge, Key *Expr
}

// Transform pipes a task's rows through a shell command.
type Transform struct {
	Command                   string
	Inputs, Outputs           []files.Column
	InputFormat, OutputFormat files.TextFormat
}

// Generate joins each row to those that a table-generating function makes of it.
type Generate struct {
	Func  function.ID
	Args  []*Expr
	Types []types.Type
	// Outer keeps a row for which the function makes none.
	Outer bool
	// Output lists the input columns that come before the generated ones.
	Output []Column
}
