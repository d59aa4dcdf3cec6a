// Package planner turns a statement into a job: it binds names, rewrites the plan, orders the joins and cuts stages.
package planner

import (
	"skep/exec/files"
	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/types"
)

// Request is everything besides its text that decides a statement's plan.
type Request struct {
	Catalog catalog.Catalog
	Dialect *dialect.Features
	// RefuseConflicts rejects an integer / or a subscript. It is set for Hive-only syntax before a dialect is chosen.
	RefuseConflicts bool
	Env             function.Env

	// ParameterTypes are the declared types of $1, $2, ...; a missing or Null entry is inferred.
	ParameterTypes []types.Type
	// Parameters are their values.
	Parameters []types.Value
	// DescribeOnly finds Columns and ParameterTypes without values, and makes no Job.
	DescribeOnly bool

	// Workers and Slots are the cluster's capacity, and Memory is one worker's budget in bytes.
	Workers, Slots int
	Memory         int64
	// MaxDynamicPartitions bounds the partitions that one write may touch.
	MaxDynamicPartitions int
	// ProgramFormat gives the text that TRANSFORM exchanges with a program. It is nil if the user may not run programs.
	ProgramFormat func(*ast.RowFormat) (files.TextFormat, error)
	// NoRewrites skips every optional rule, so that tests can compare answers.
	NoRewrites bool
	// ManyTasks and NoBroadcast give small tables the plans of large ones, for the same purpose.
	ManyTasks, NoBroadcast bool
}

// Statement is a planned statement.
type Statement struct {
	// Columns describes the rows that the job sends, if it sends any.
	Columns        []types.Field
	ParameterTypes []types.Type
	Job            *plan.Job
	// Writes has an entry for each target, in the order of the job's results.
	Writes []Write
}

// WriteMode says what becomes of a target's present files.
type WriteMode uint8

// The write modes.
const (
	// Append keeps them.
	Append WriteMode = iota
	// Overwrite drops those of the partitions that get new files, and of the one that Partition names in full.
	Overwrite
	// Rewrite drops those that the job reports as replaced: it is UPDATE, DELETE and MERGE.
	Rewrite
)

// Write is what the transaction must do with the files of one target.
type Write struct {
	Table *catalog.Table
	Mode  WriteMode
	// Partition holds the values of the leading partition columns that the statement fixed.
	Partition []types.Value
	// Read lists the files of the target that an Overwrite or a Rewrite looked at.
	Read []files.Ref
}
