// Package function declares the scalar functions, operators, casts and table-generating functions, and the rules for
// mixing types. A function is one declaration: its names, its documentation, its types and its body.
package function

import (
	"time"

	"skep/exec/vector"
	"skep/sql/types"
)

// ID names one concrete function in a plan. Dialects end here: Hive's substr and PostgreSQL's have different ids.
type ID string

// The functions that the planner and the scan reason about. Each means the same in both dialects.
const (
	// The comparisons take two arguments with one representation, and are NULL if either is.
	Equal        ID = "="
	NotEqual     ID = "<>"
	Less         ID = "<"
	LessEqual    ID = "<="
	Greater      ID = ">"
	GreaterEqual ID = ">="
	// NotDistinct is equality under which NULL equals NULL.
	NotDistinct ID = "<=>"
	// In tests its first argument against the rest, which are constants of its type.
	In     ID = "in"
	Not    ID = "not"
	IsNull ID = "isnull"
	// Like takes a text, a pattern and, optionally, an escape character.
	Like ID = "like"
	// Raise fails with its arguments, a SQLSTATE and a message. Its result may be given any type.
	Raise ID = "raise"
)

// Arg is what is known of an argument before any row is read.
type Arg struct {
	Type types.Type
	// Const is the value, if the argument is a constant.
	Const *types.Value
	// Untyped marks a quoted literal or a parameter: it is text, but takes any type that its context asks for.
	Untyped bool
}

// Resolved is a call whose function and types are settled. The binder casts each argument to its entry in Args.
type Resolved struct {
	ID     ID
	Args   []types.Type
	Result types.Type
}

// Env is what a statement fixes for all its tasks.
type Env struct {
	// Now is in microseconds since 1970 UTC.
	Now      int64
	TimeZone *time.Location
	User     string
	Schema   string
	// Task is the index of the task in its stage; it varies random sequences.
	Task int
	// ResultBytes, unless it is zero, lowers the limit on what one function makes for one batch.
	ResultBytes int64
}

// Kernel computes one batch. The arguments are flattened, have out.Len rows each, and must not be changed; a constant is
// repeated. The evaluator has Reset out, which may be pointed at an argument's slices instead of being filled.
//
// If the function is strict, out.Nulls already marks the rows in which any argument is NULL. Such rows hold arbitrary
// values and must raise no error. A kernel belongs to one goroutine, so it may keep scratch space.
type Kernel func(args []*vector.Vector, out *vector.Vector) error

// Traits are what the planner and the evaluator may assume about a function.
type Traits struct {
	// Strict functions are NULL whenever an argument is.
	Strict bool
	// Volatile functions may differ between calls, and are never folded, merged or moved.
	Volatile bool
	// CannotFail functions raise no error for any value, so they may be tried on rows that a filter would have dropped.
	CannotFail bool
	// Cheap functions take about a nanosecond for a row of numbers.
	Cheap bool
}

// CastMode says what a conversion does with a value that does not fit.
type CastMode uint8

// The cast modes.
const (
	// Explicit is CAST as the dialect defines it.
	Explicit CastMode = iota
	// Implicit is a conversion that Resolve or CommonType asked for.
	Implicit
	// Assignment stores into a column: it is an error to cut a value short or make it NULL.
	Assignment
)

// Generator computes a table-generating function for one batch of arguments. It appends rows to out and, for each, the
// index of its argument row to origins, in rising order. It may stop once it has made vector.BatchSize rows or more: it
// is then called again with the same arguments, and with out and origins emptied, until it reports that it is done.
type Generator func(args []*vector.Vector, out *vector.Batch, origins *[]int32) (done bool, err error)

// ResolvedGenerator is Resolved for a table-generating function.
type ResolvedGenerator struct {
	ID      ID
	Args    []types.Type
	Columns []types.Field
}
