package job

import (
	"context"

	"skep/exec/files"
	"skep/exec/format/parquet"
	"skep/exec/format/text"
	"skep/exec/keys"
	"skep/exec/operator"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/internal/memory"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// targetFileBytes is where a file is ended and the next begun, so that a change to a few rows rewrites little.
const targetFileBytes = 256 << 20

type rowWriter interface {
	Write(*vector.Batch) error
	Buffered() int64
	Flush() error
	Close() ([]types.ColumnStats, error)
}

// tableWriter makes a file for each partition that its task has rows of.
type tableWriter struct {
	task    *operator.Task
	spec    *plan.Write
	staging files.Staging
	report  *report
	account *memory.Account

	partitions *keys.Grouper
	open       []*openFile
	buffered   int64
	ids        []int32
	rows       [][]int32
	picked     *vector.Batch
	// overflow sorts the rows by partition, once there has been no room for a file of each.
	overflow operator.Operator
}

type openFile struct {
	files.Writer
	encoder rowWriter
	written files.Written
}

func (f *openFile) Write(data []byte) (int, error) {
	n, err := f.Writer.Write(data)
	f.written.Size += int64(n)
	return n, err
}

func newTableWriter(task *operator.Task, spec *plan.Write, staging files.Staging, report *report) *tableWriter {
	return &tableWriter{task: task, spec: spec, staging: staging, report: report, account: task.Account("writing a table"), open: []*openFile{nil}}
}

// WriteFiles stores rows that come from outside a job, as a task would.
func WriteFiles(ctx context.Context, spec *plan.Write, staging files.Staging, produce func(write func(*vector.Batch) error) error) ([]files.Written, error) {
	const budget = 256 << 20
	var outcome report
	writer := newTableWriter(&operator.Task{Context: ctx, Budget: memory.NewBudget(budget)}, spec, staging, &outcome)
	defer writer.abort()
	if err := produce(writer.Push); err != nil {
		return nil, err
	}
	err := writer.Finish()
	return outcome.Files, err
}

func tooManyPartitions(limit int) error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "the statement would write more than %d partitions", limit).
		WithHint("Check that the partition columns come last in the query, or raise hive.exec.max.dynamic.partitions.")
}

func (w *tableWriter) Push(in *vector.Batch) error {
	if len(w.open) > 2 && w.overflow == nil && !w.task.Fits(w.account, w.buffered*3/2) {
		if err := w.startOverflow(len(in.Columns)); err != nil {
			return err
		}
	}
	if w.overflow != nil {
		return w.overflow.Push(in)
	}
	return w.distribute(in)
}

func (w *tableWriter) startOverflow(columns int) error {
	sorting := &plan.Sort{Limit: plan.NoLimit}
	for c := len(w.spec.Columns); c < columns; c++ {
		sorting.Keys = append(sorting.Keys, plan.SortKey{Column: plan.Column(c)})
	}
	w.overflow = operator.NewSort(w.task, sorting, func(sorted *vector.Batch) error {
		if err := w.distribute(sorted); err != nil {
			return err
		}
		return w.finishFiles(int(w.ids[sorted.Len-1]))
	})
	defer w.account.Close()
	return w.finishFiles(noPartition)
}

func (w *tableWriter) distribute(in *vector.Batch) error {
	if err := w.makeRoom(); err != nil {
		return err
	}
	stored := &vector.Batch{Len: in.Len, Columns: in.Columns[:len(w.spec.Columns)]}
	values := &vector.Batch{Len: in.Len, Columns: in.Columns[len(w.spec.Columns):]}
	if len(values.Columns) == 0 {
		return w.write(0, stored)
	}
	if w.partitions == nil {
		w.partitions, w.picked = keys.NewGrouper(values.Types()), vector.NewBatch(stored.Types())
	}
	w.ids = vector.Resize(w.ids, in.Len)
	w.partitions.Assign(values, w.ids)
	if w.partitions.Len() > w.spec.MaxPartitions {
		return tooManyPartitions(w.spec.MaxPartitions)
	}
	for len(w.rows) < w.partitions.Len() {
		w.rows, w.open = append(w.rows, nil), append(w.open, nil)
	}
	for row, id := range w.ids {
		w.rows[id] = append(w.rows[id], int32(row))
	}
	for _, id := range w.ids {
		if len(w.rows[id]) == 0 {
			continue
		}
		w.picked.Gather(stored, w.rows[id])
		w.rows[id] = w.rows[id][:0]
		if err := w.write(int(id), w.picked); err != nil {
			return err
		}
	}
	return nil
}

// makeRoom ends the open row groups early, if they have no room to grow.
func (w *tableWriter) makeRoom() (err error) {
	if w.task.Fits(w.account, w.buffered*3/2) {
		return nil
	}
	for _, file := range w.open {
		if file != nil && err == nil {
			w.buffered -= file.encoder.Buffered()
			err = file.encoder.Flush()
			w.buffered += file.encoder.Buffered()
		}
	}
	return err
}

func (w *tableWriter) write(id int, rows *vector.Batch) error {
	if w.open[id] == nil {
		if err := w.startFile(id); err != nil {
			return err
		}
	}
	file := w.open[id]
	for _, column := range rows.Columns {
		column.Flatten()
	}
	w.buffered -= file.encoder.Buffered()
	err := file.encoder.Write(rows)
	w.buffered += file.encoder.Buffered()
	file.written.Rows += int64(rows.Len)
	if err == nil && file.written.Size >= targetFileBytes {
		return w.finishFile(id)
	}
	return err
}

func (w *tableWriter) startFile(id int) error {
	out, err := w.staging.Create()
	if err != nil {
		return err
	}
	file := &openFile{Writer: out}
	if w.spec.Format.Text != nil {
		file.encoder = text.NewWriter(file, w.spec.Columns, w.spec.Format)
	} else {
		file.encoder = parquet.NewWriter(file, w.spec.Columns, w.spec.Format)
	}
	if w.partitions != nil {
		for _, column := range w.partitions.Keys().Columns {
			file.written.Partition = append(file.written.Partition, column.Value(id))
		}
	}
	w.open[id] = file
	w.buffered += file.encoder.Buffered()
	return nil
}

func (w *tableWriter) finishFile(id int) (err error) {
	file := w.open[id]
	w.buffered -= file.encoder.Buffered()
	if file.written.Stats, err = file.encoder.Close(); err != nil {
		return err
	}
	if file.written.Receipt, err = file.Finish(); err != nil {
		return err
	}
	w.open[id], w.report.Files = nil, append(w.report.Files, file.written)
	return nil
}

const noPartition = -1

func (w *tableWriter) finishFiles(except int) (err error) {
	for id, file := range w.open {
		if file != nil && id != except && err == nil {
			err = w.finishFile(id)
		}
	}
	return err
}

func (w *tableWriter) Finish() error {
	if w.overflow != nil {
		if err := w.overflow.Finish(); err != nil {
			return err
		}
	}
	if err := w.finishFiles(noPartition); err != nil {
		return err
	}
	return w.staging.Sync()
}

func (w *tableWriter) abort() {
	for _, file := range w.open {
		if file != nil {
			file.Abort()
		}
	}
}
