// Package bind turns a syntax tree into a logical plan. It resolves names, types and the dialect's conflicts, so
// nothing after it knows of any of them.
//
// A mistake in the statement unwinds the binder's recursion as a panic of type failure, which Run turns back into an error.
package bind

import (
	"context"
	"errors"
	"math"

	"skep/exec/files"
	"skep/exec/plan"
	"skep/planner/catalog"
	"skep/planner/logical"
	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Settings is what binding depends on, besides the statement.
type Settings struct {
	Catalog         catalog.Catalog
	Dialect         *dialect.Features
	RefuseConflicts bool
	// ParameterTypes gains the types that are inferred. Parameters is nil when only types are wanted.
	ParameterTypes []types.Type
	Parameters     []types.Value
	MaxPartitions  int
	ProgramFormat  func(*ast.RowFormat) (files.TextFormat, error)
}

// Binder binds one statement.
type Binder struct {
	Settings
	ctx context.Context
	q   *logical.Query

	// Columns describes the result, and Targets what is written.
	Columns []types.Field
	Targets []Target

	// searchPath is that of the view being read, or nil.
	searchPath []string
	commons    *commonTable
	// multiInsert is what the branches of a multi-insert read.
	multiInsert func() relation
	// marksRows is set while the FROM of a query with count(t.*) is bound.
	marksRows bool
	// untyped holds the literals and parameters that take their type from their context; a parameter maps to its number.
	untyped map[*plan.Expr]int
	scanned map[[2]string]*catalog.Contents
	depth   int
	loops   int
	// expansions counts the views and macros that have been read.
	expansions int
}

// maxExpansion bounds how deep views and macros may be nested, and so catches those that refer to themselves.
const maxExpansion = 100

// maxExpansions bounds their number, which doubles with each level that uses the next twice.
const maxExpansions = 50_000

// maxResultColumns is what the PostgreSQL protocol can count.
const maxResultColumns = math.MaxInt16

// maxColumns bounds the columns of a plan, those of every expanded view included.
const maxColumns = 1_000_000

type failure struct{ err error }

// Run lends a Binder to work, and returns it with the query's roots filled in.
func Run(ctx context.Context, q *logical.Query, settings Settings, work func(*Binder)) (b *Binder, err error) {
	b = &Binder{Settings: settings, ctx: ctx, q: q, untyped: map[*plan.Expr]int{}, scanned: map[[2]string]*catalog.Contents{}}
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case failure:
			err = caught.err
		default:
			panic(caught)
		}
	}()
	work(b)
	return b, nil
}

type placed interface{ Offset() int }

func fail(at placed, code sqlerr.Code, format string, args ...any) {
	check(at, sqlerr.New(code, format, args...))
}

func unsupported(at placed, what string) { check(at, sqlerr.Unsupported(what)) }

// check stops binding if there is an error, and points it at a place in the statement.
func check(at placed, err error) {
	if known, ok := errors.AsType[*sqlerr.Error](err); ok {
		panic(failure{known.At(at.Offset())})
	}
	if err != nil {
		panic(failure{err})
	}
}

// expand binds stored text, in the dialect that it was written in. Errors point at the place that refers to it.
func (b *Binder) expand(at placed, what string, d *dialect.Features, searchPath []string, work func()) {
	if b.expansions++; b.depth == maxExpansion || b.expansions > maxExpansions || len(b.q.Columns) > maxColumns {
		fail(at, sqlerr.StatementTooComplex, "views and macros are nested more than %d deep, refer to themselves, or expand too far", maxExpansion)
	}
	saved := *b
	b.Dialect, b.RefuseConflicts, b.searchPath, b.commons, b.depth = d, false, searchPath, nil, b.depth+1
	defer func() {
		b.Dialect, b.RefuseConflicts, b.searchPath, b.commons, b.depth = saved.Dialect, saved.RefuseConflicts, saved.searchPath, saved.commons, saved.depth
		switch caught := recover().(type) {
		case nil:
		case failure:
			moved := *sqlerr.From(caught.err)
			if moved.Position = 0; moved.Detail == "" {
				moved.Detail = "It is in " + what + "."
			}
			check(at, &moved)
		default:
			panic(caught)
		}
	}()
	work()
}
