// Package operator holds the steps of a pipeline. Batches are pushed through them, one task to a goroutine.
package operator

import (
	"errors"

	"skep/exec/expr"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

// Emit takes a batch of one to vector.BatchSize rows, which it borrows until it returns.
type Emit func(*vector.Batch) error

// Operator consumes batches, and emits others to the step that it was made with.
type Operator interface {
	Push(*vector.Batch) error
	// Finish follows the last Push, and emits what was held back.
	Finish() error
}

// ErrEnough tells earlier steps that no more rows are wanted. It is not a failure.
var ErrEnough = errors.New("enough rows")

// Streaming is an Operator that holds nothing back.
type Streaming Emit

// Push implements Operator.
func (s Streaming) Push(in *vector.Batch) error { return s(in) }

// Finish implements Operator.
func (Streaming) Finish() error { return nil }

// Picker selects some columns and rows of batches.
type Picker struct {
	columns  []plan.Column
	gathered []vector.Vector
}

// NewPicker selects the given columns.
func NewPicker(columns []plan.Column) Picker {
	return Picker{columns: columns, gathered: make([]vector.Vector, len(columns))}
}

// Pick appends the columns to out. Nil rows means all.
func (p *Picker) Pick(out []*vector.Vector, in *vector.Batch, rows []int32) []*vector.Vector {
	for i, column := range p.columns {
		source := in.Columns[column]
		if rows != nil {
			p.gathered[i].Type = source.Type
			p.gathered[i].Gather(source, rows)
			source = &p.gathered[i]
		}
		out = append(out, source)
	}
	return out
}

// NewProject computes columns.
func NewProject(task *Task, spec *plan.Project, emit Emit) (Operator, error) {
	program, err := expr.Compile(task.Env, spec.Exprs...)
	return Streaming(func(in *vector.Batch) error {
		out, err := program.Eval(in)
		if err != nil {
			return err
		}
		return emit(out)
	}), err
}

// NewFilter drops rows.
func NewFilter(task *Task, spec *plan.Filter, emit Emit) (Operator, error) {
	program, err := expr.Compile(task.Env, spec.Condition)
	picker, out := NewPicker(spec.Output), &vector.Batch{}
	var passed []int32
	return Streaming(func(in *vector.Batch) error {
		condition, err := program.Eval(in)
		if err != nil {
			return err
		}
		passed = expr.KeepTrue(passed, vector.AllRows(in.Len), condition.Columns[0])
		rows := passed
		switch len(rows) {
		case 0:
			return nil
		case in.Len:
			rows = nil
		}
		out.Len, out.Columns = len(passed), picker.Pick(out.Columns[:0], in, rows)
		return emit(out)
	}), err
}

// NewLimit skips some rows and passes some.
func NewLimit(spec *plan.Limit, emit Emit) Operator {
	skip, wanted := spec.Offset, spec.Count
	var part *vector.Batch
	return Streaming(func(in *vector.Batch) error {
		from, to := min(skip, int64(in.Len)), int64(in.Len)
		skip -= from
		if wanted != plan.NoLimit {
			to = from + min(to-from, wanted)
			wanted -= to - from
		}
		if to > from {
			if part == nil {
				part = vector.NewBatch(in.Types())
			}
			part.Slice(in, int(from), int(to))
			if err := emit(part); err != nil {
				return err
			}
		}
		if wanted == 0 {
			return ErrEnough
		}
		return nil
	})
}

// NullRows makes a batch's worth of NULLs of each type.
func NullRows(columnTypes []types.Type) *vector.Batch {
	nulls := &vector.Batch{Len: vector.BatchSize}
	for _, t := range columnTypes {
		nulls.Columns = append(nulls.Columns, vector.Repeat(t, types.NullValue, vector.BatchSize))
	}
	return nulls
}
