// Package window computes window functions over a task's rows, which hold whole partitions.
package window

import (
	"slices"

	"skep/exec/aggregate"
	"skep/exec/expr"
	"skep/exec/operator"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/internal/memory"
)

type windower struct {
	task    *operator.Task
	spec    *plan.Window
	emit    operator.Emit
	account *memory.Account

	// sorted holds some whole partitions. Partitions and peers list where each run starts, and then the end of the last.
	sorted            *vector.Batch
	partitions, peers []int32
}

// New adds a column for each call.
func New(task *operator.Task, spec *plan.Window, emit operator.Emit) operator.Operator {
	return operator.Groupwise(task, spec.Partition, &windower{task: task, spec: spec, emit: emit, account: task.Account("one partition of a window")})
}

func (w *windower) Push(in *vector.Batch) error {
	const bytesPerCall = 32
	if w.sorted == nil {
		w.sorted = vector.NewBatch(in.Types())
	}
	w.sorted.Append(in)
	return w.task.Demand(w.account, w.sorted.Size()*3/2+int64(bytesPerCall*len(w.spec.Calls)*w.sorted.Len))
}

func (w *windower) Finish() error {
	if w.sorted == nil {
		return nil
	}
	defer w.sorted.Reset(0)
	var sortKeys []plan.SortKey
	for _, column := range w.spec.Partition {
		sortKeys = append(sortKeys, plan.SortKey{Column: column})
	}
	starts := make([]bool, w.sorted.Len+1)
	starts[0], starts[w.sorted.Len] = true, true
	w.partitions = w.runs(starts, sortKeys)
	w.peers = w.runs(starts, w.spec.Order)

	out := &vector.Batch{Len: w.sorted.Len, Columns: slices.Clone(w.sorted.Columns)}
	for _, call := range w.spec.Calls {
		result, err := w.compute(call)
		if err != nil {
			return err
		}
		out.Columns = append(out.Columns, result)
	}
	return w.task.EmitAll(out, w.emit)
}

// runs marks in starts each row at which a key changes, and lists all that are marked.
func (w *windower) runs(starts []bool, keys []plan.SortKey) []int32 {
	for _, key := range keys {
		column := w.sorted.Columns[key.Column]
		plain := column.Ints != nil && column.Nulls == nil && column.Highs == nil
		for row := 1; row < column.Len; row++ {
			if plain {
				starts[row] = starts[row] || column.Ints[row-1] != column.Ints[row]
			} else {
				starts[row] = starts[row] || vector.Compare(column, row-1, column, row) != 0
			}
		}
	}
	var list []int32
	for row, start := range starts {
		if start {
			list = append(list, int32(row))
		}
	}
	return list
}

// evaluate computes expressions for all the rows.
func (w *windower) evaluate(exprs ...*plan.Expr) (*vector.Batch, error) {
	program, err := expr.Compile(w.task.Env, exprs...)
	if err != nil {
		return nil, err
	}
	all := vector.NewBatch(plan.TypesOf(exprs))
	return all, w.task.EmitAll(w.sorted, func(part *vector.Batch) error {
		values, err := program.Eval(part)
		if err == nil {
			all.Append(values)
		}
		return err
	})
}

func (w *windower) compute(call plan.WindowCall) (*vector.Vector, error) {
	args, err := w.evaluate(aggregate.Inputs(call.AggregateCall)...)
	if err != nil {
		return nil, err
	}
	out := vector.New(call.Type)
	declared := Named(string(call.Func))
	if declared != nil && declared.rank != nil {
		out.Reset(w.sorted.Len)
		w.eachRow(func(at place) { declared.rank(at, args, out) })
		return out, nil
	}
	frames, err := w.frames(call.Frame)
	if err != nil {
		return nil, err
	}
	if declared == nil {
		return out, w.aggregate(call.AggregateCall, args, frames, out)
	}
	w.pickValues(declared, call.IgnoreNulls, args, frames, out)
	return out, nil
}

// span is the rows [from, to).
type span struct{ from, to int32 }

func (s span) len() int32 { return s.to - s.from }

// place says where a row stands.
type place struct {
	row              int32
	partition, peers span
	// group is the index of the row's peers, and groups those of its partition.
	group  int32
	groups span
}

func (w *windower) eachRow(visit func(place)) {
	var at place
	for p := 1; p < len(w.partitions); p++ {
		at.partition, at.groups.from = span{w.partitions[p-1], w.partitions[p]}, at.groups.to
		for w.peers[at.groups.to] < at.partition.to {
			at.groups.to++
		}
		for at.group = at.groups.from; at.group < at.groups.to; at.group++ {
			at.peers = span{w.peers[at.group], w.peers[at.group+1]}
			for at.row = at.peers.from; at.row < at.peers.to; at.row++ {
				visit(at)
			}
		}
	}
}
