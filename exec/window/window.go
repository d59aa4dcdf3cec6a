// Package window computes window functions over a task's rows, which hold whole partitions. It works a page of rows at
// a time, so a partition may be larger than memory.
package window

import (
	"slices"

	"skep/exec/aggregate"
	"skep/exec/expr"
	"skep/exec/operator"
	"skep/exec/order"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/internal/memory"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// MaxPartitionRows leaves room for the small partitions that are numbered with a large one.
const MaxPartitionRows = 2_000_000_000

type windower struct {
	task    *operator.Task
	spec    *plan.Window
	emit    operator.Emit
	account *memory.Account

	// rows holds some whole partitions. Partitions lists where each starts, and peers has the first row of each run of peers.
	rows       *operator.Pages
	partitions []int32
	peers      rowSet
	// previous is the last row so far.
	previous *vector.Batch
	starts   []bool
	words    []uint64
}

// New adds a column for each call.
func New(task *operator.Task, spec *plan.Window, emit operator.Emit) operator.Operator {
	return operator.Groupwise(task, spec.Partition, &windower{task: task, spec: spec, emit: emit, account: task.Account("a window")})
}

func (w *windower) Push(in *vector.Batch) error {
	if w.rows == nil {
		w.rows, w.previous = operator.NewPages(w.task, in.Types()), vector.NewBatch(in.Types())
	}
	if w.rows.Rows > MaxPartitionRows {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "one partition of a window has more than %d rows", MaxPartitionRows)
	}
	w.findStarts(in)
	if err := w.rows.Push(in); err != nil {
		return err
	}
	if !w.task.Fits(w.account, w.rows.Size()) {
		return w.rows.Overflow()
	}
	return nil
}

func (w *windower) findStarts(in *vector.Batch) {
	first := int32(w.rows.Rows)
	w.starts = vector.Resize(w.starts, in.Len)
	clear(w.starts)
	w.starts[0] = first == 0
	for _, column := range w.spec.Partition {
		w.markChanges(in, column)
	}
	for row, start := range w.starts {
		if start {
			w.partitions = append(w.partitions, first+int32(row))
		}
	}
	for _, key := range w.spec.Order {
		w.markChanges(in, key.Column)
	}
	for row, start := range w.starts {
		if start {
			w.peers.add(first + int32(row))
		}
	}
	w.previous.Reset(0)
	w.previous.AppendRows(in, []int32{int32(in.Len - 1)})
}

// markChanges marks in starts each row at which a key changes.
func (w *windower) markChanges(in *vector.Batch, key plan.Column) {
	column, starts := in.Columns[key], w.starts
	starts[0] = starts[0] || vector.Compare(w.previous.Columns[key], 0, column, 0) != 0
	marks := vector.BoolBytes(starts)
	if column.Type.Layout() != types.LayoutBytes {
		// These words are the whole of the value, but for a NULL, which shares its word with the greatest number.
		if w.words = order.Words(w.words, column, plan.SortKey{}); w.words != nil {
			for row := 1; row < len(marks); row++ {
				marks[row] |= uint8(vector.Bit(w.words[row-1] != w.words[row]))
			}
			for row := 1; row < len(column.Nulls); row++ {
				marks[row] |= uint8(vector.Bit(column.Nulls[row-1] != column.Nulls[row]))
			}
			return
		}
	}
	for row := 1; row < len(starts); row++ {
		if column.Dict != nil && column.Codes[row-1] == column.Codes[row] && column.IsNull(row-1) == column.IsNull(row) {
			continue
		}
		starts[row] = starts[row] || vector.Compare(column, row-1, column, row) != 0
	}
}

// A pageResult gives a call's values for one page. It is called for each page in turn.
type pageResult func(page int) (*vector.Vector, error)

func (w *windower) Finish() (err error) {
	if w.rows == nil || w.rows.Rows == 0 {
		return nil
	}
	defer func() {
		w.rows.Clear()
		w.partitions, w.peers.words = w.partitions[:0], w.peers.words[:0]
	}()
	w.partitions = append(w.partitions, int32(w.rows.Rows))
	w.peers.seal(int32(w.rows.Rows))
	calls := make([]pageResult, len(w.spec.Calls))
	for i := 0; i < len(calls) && err == nil; i++ {
		calls[i], err = w.prepare(w.spec.Calls[i])
	}
	for page := 0; page < w.rows.Count() && err == nil; page++ {
		err = w.emitPage(page, calls)
	}
	return err
}

func (w *windower) emitPage(page int, calls []pageResult) error {
	rows, err := w.rows.Page(page)
	if err != nil {
		return err
	}
	out := &vector.Batch{Len: rows.Len, Columns: slices.Clone(rows.Columns)}
	for _, call := range calls {
		result, err := call(page)
		if err != nil {
			return err
		}
		out.Columns = append(out.Columns, result)
	}
	return w.task.EmitAll(out, w.emit)
}

// pageValues gives the values of some expressions for a page.
type pageValues func(page int) (*vector.Batch, error)

func (w *windower) evaluator(exprs ...*plan.Expr) (pageValues, error) {
	program, err := expr.Compile(w.task.Env, exprs...)
	evaluate := func(page int) (*vector.Batch, error) {
		rows, err := w.rows.Page(page)
		if err != nil {
			return nil, err
		}
		all := vector.NewBatch(plan.TypesOf(exprs))
		for _, column := range all.Columns {
			column.Reserve(rows.Len, 0)
		}
		return all, w.task.EmitAll(rows, func(part *vector.Batch) error {
			values, err := program.Eval(part)
			if err == nil {
				all.Append(values)
			}
			return err
		})
	}
	var recent operator.Recent
	return func(page int) (*vector.Batch, error) { return recent.Get(page, evaluate) }, err
}

func (w *windower) prepare(call plan.WindowCall) (pageResult, error) {
	args, err := w.evaluator(aggregate.Inputs(call.AggregateCall)...)
	if err != nil {
		return nil, err
	}
	declared := Named(string(call.Func))
	if declared != nil && declared.rank != nil {
		return func(page int) (*vector.Vector, error) {
			values, err := args(page)
			out := vector.New(call.Type)
			if err == nil {
				out.Reset(values.Len)
				w.eachRow(page, func(at *place) { declared.rank(at, values, out) })
			}
			return out, err
		}, nil
	}
	frames, err := w.framer(call.Frame)
	if err != nil {
		return nil, err
	}
	if declared == nil {
		return (&pagedAggregate{windower: w, call: call.AggregateCall, args: args, frames: frames}).page, nil
	}
	return w.picker(declared, call.IgnoreNulls, args, frames)
}

// span is the rows [from, to).
type span struct{ from, to int32 }

func (s span) len() int32 { return s.to - s.from }

func (w *windower) pageOf(row int32) int { return min(int(row), w.rows.Rows-1) / w.rows.PageRows }

func (w *windower) rowsOf(page int) span {
	from := page * w.rows.PageRows
	return span{int32(from), int32(min(from+w.rows.PageRows, w.rows.Rows))}
}

// place says where a row stands. Index is its place in its page.
type place struct {
	row, index       int32
	partition, peers span
	// group is the index of the row's peers, and groups those of its partition.
	group  int32
	groups span
}

func (w *windower) eachRow(page int, visit func(*place)) {
	rows := w.rowsOf(page)
	partition, _ := slices.BinarySearch(w.partitions, rows.from+1)
	at := &place{row: rows.from, group: w.peers.rank(rows.from+1) - 1}
	at.peers.to = w.peers.member(at.group)
	for ; at.row < rows.to; at.group++ {
		if at.row >= at.partition.to {
			at.partition, partition = span{w.partitions[partition-1], w.partitions[partition]}, partition+1
			at.groups = span{w.peers.rank(at.partition.from), w.peers.rank(at.partition.to)}
		}
		at.peers = span{at.peers.to, w.peers.after(at.row)}
		for end := min(at.peers.to, rows.to); at.row < end; at.row, at.index = at.row+1, at.index+1 {
			visit(at)
		}
	}
}
