package streaming

import (
	"skep/exec/exchange"
	"skep/exec/operator"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/mrruntime"
	"skep/sql/types"
)

// A record's columns. It has an order, which stands for its key, only under a comparator. Before the shuffle, the
// partition follows them.
const (
	keyColumn = iota
	valueColumn
	orderColumn
)

// A map task's outputs.
const (
	recordsOutput = iota
	samplesOutput
)

// batchBytes ends a batch of long records early.
const batchBytes = 256 << 10

func (s *settings) recordTypes() []types.Type {
	if s.Compared.Parts == nil {
		return []types.Type{types.Binary, types.Binary}
	}
	return []types.Type{types.Binary, types.Binary, types.Binary}
}

// leadingColumn decides a record's place, and its range under a total order.
func (s *settings) leadingColumn() int {
	if s.Compared.Parts == nil {
		return keyColumn
	}
	return orderColumn
}

// sortKeys break ties by the whole record, so that the output does not depend on how the input was split.
func (s *settings) sortKeys() []plan.SortKey {
	keys := []plan.SortKey{{Column: orderColumn}, {Column: keyColumn}, {Column: valueColumn}}
	return keys[3-len(s.recordTypes()):]
}

// recordsOf passes each row of a batch to emit.
func (s *settings) recordsOf(emit sink) operator.Emit {
	return func(rows *vector.Batch) error {
		keys, values := rows.Columns[keyColumn], rows.Columns[valueColumn]
		for row := range rows.Len {
			value := values.Bytes(row)
			if values.IsNull(row) {
				value = nil
			} else if value == nil {
				value = emptyValue
			}
			if err := emit(keys.Bytes(row), value); err != nil {
				return err
			}
		}
		return nil
	}
}

// sorter gathers records into batches for exec's sort.
type sorter struct {
	*settings
	sort operator.Operator
	// partitioned puts the partition before the key.
	partitioned bool
	batch       *vector.Batch
	rows, bytes int
}

func newSorter(a *attempt, shuffled bool, emit operator.Emit) *sorter {
	s := &sorter{settings: a.settings, partitioned: shuffled && a.partitions() > 1}
	columns, keys := a.recordTypes(), a.sortKeys()
	if s.partitioned {
		keys, columns = append([]plan.SortKey{{Column: plan.Column(len(columns))}}, keys...), append(columns, types.BigInt)
	}
	s.sort, s.batch = operator.NewSort(&a.operators, &plan.Sort{Keys: keys, Limit: plan.NoLimit}, emit), vector.NewBatch(columns)
	s.batch.Reset(vector.BatchSize)
	return s
}

// run emits the records of source in order.
func (s *sorter) run(source func(sink) error) error {
	if err := source(s.add); err != nil {
		return err
	}
	if err := s.flush(); err != nil {
		return err
	}
	return s.sort.Finish()
}

func (s *sorter) add(key, value []byte) error {
	columns, order := s.batch.Columns, key
	columns[keyColumn].SetBytes(s.rows, key)
	if columns[valueColumn].SetBytes(s.rows, value); value == nil {
		columns[valueColumn].SetNull(s.rows)
	}
	if s.Compared.Parts != nil {
		orders := columns[orderColumn]
		orders.SetAppended(s.rows, s.Compared.appendOrder(orders.Data, key))
		order = orders.Bytes(s.rows)
	}
	if s.partitioned {
		partition, err := s.partition(key, order)
		if err != nil {
			return err
		}
		columns[len(columns)-1].Ints[s.rows] = int64(partition)
	}
	if s.rows, s.bytes = s.rows+1, s.bytes+len(key)+len(value); s.rows < vector.BatchSize && s.bytes < batchBytes {
		return nil
	}
	return s.flush()
}

func (s *sorter) flush() error {
	if s.rows == 0 {
		return nil
	}
	filled := vector.NewBatch(s.batch.Types())
	filled.Slice(s.batch, 0, s.rows)
	err := s.sort.Push(filled)
	s.rows, s.bytes = 0, 0
	s.batch.Reset(vector.BatchSize)
	return err
}

// runWriter cuts a map task's sorted rows into the shuffle's blocks.
type runWriter struct {
	*attempt
	blockBytes int
	sampler    sampler
}

func newRunWriter(a *attempt) *runWriter {
	w := &runWriter{attempt: a, blockBytes: batchBytes}
	if a.samples() {
		// Each reducer reads a few blocks in search of its range.
		w.blockBytes, w.sampler = min(batchBytes, max(16<<10, 8*batchBytes/a.Reducers)), newSampler(a)
	}
	return w
}

func (w *runWriter) write(rows *vector.Batch) error {
	columns := w.recordTypes()
	var partitions []int64
	if rows = (&vector.Batch{Len: rows.Len, Columns: rows.Columns}); len(rows.Columns) > len(columns) {
		partitions, rows.Columns = rows.Columns[len(columns)].Ints, rows.Columns[:len(columns)]
	}
	if w.samples() {
		w.sampler.look(rows.Columns[w.leadingColumn()])
	}
	for from, to := 0, 0; from < rows.Len; from = to {
		var bytes [3]int
		for ; to < rows.Len && bytes[0]+bytes[1] < w.blockBytes && (partitions == nil || partitions[to] == partitions[from]); to++ {
			for c, column := range rows.Columns {
				bytes[c] += len(column.Bytes(to))
			}
		}
		block, partition := vector.NewBatch(columns), 0
		for c, column := range block.Columns {
			column.Reserve(to-from, bytes[c])
			column.AppendRange(rows.Columns[c], from, to)
		}
		if block.Len = to - from; partitions != nil {
			partition = int(partitions[from])
		}
		if err := w.runtime.Write(recordsOutput, partition, exchange.Block{Batch: block}); err != nil {
			return err
		}
	}
	return nil
}

func (w *runWriter) finish() error {
	if len(w.sampler.keys) == 0 {
		return nil
	}
	return w.runtime.Write(samplesOutput, 0, exchange.Block{Batch: w.sampler.batch()})
}

// sortedRun is a map task's output for one reducer.
type sortedRun struct {
	mrruntime.Run
	onRead func()
}

func (r sortedRun) Read(index int) (*vector.Batch, error) {
	block, err := r.Run.Read(index)
	if err != nil {
		return nil, err
	}
	r.onRead()
	return block.(exchange.Block).Batch, nil
}

// merge emits a reducer's rows in order.
func (a *attempt) merge(emit operator.Emit) error {
	var runs []operator.Sorted
	read, total := 0, 0
	onRead := func() {
		if total > 0 {
			read++
			a.runtime.SetProgress(min(1, float64(read)/float64(total)))
		}
	}
	for _, run := range a.runtime.Runs(0) {
		runs = append(runs, sortedRun{run, onRead})
	}
	if a.samples() {
		var err error
		if runs, err = a.narrow(runs); err != nil {
			return err
		}
	}
	for _, run := range runs {
		total += run.Len()
	}
	// A run has a block in hand, and as much again in the round that is being sorted.
	const runBytes = 2 * batchBytes
	width := int(a.operators.Share() / runBytes)
	a.operators.Account("a merge").Overdraw(int64(min(width, len(runs))) * runBytes)
	return operator.MergeSorted(&a.operators, runs, width, a.sortKeys(), emit)
}
