package join

import (
	"slices"

	"skep/exec/exchange"
	"skep/exec/expr"
	"skep/exec/operator"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/internal/memory"
	"skep/sql/types"
)

// maxSlices bounds the files of one join.
const maxSlices = 256

// slicedJoin joins with a table that does not fit in memory. Both sides are cut by hash into slices on disk, which are
// joined one at a time. A slice that still does not fit, as when one key has most of the rows, is taken a part at a
// time, and its probe rows are read once for each part.
type slicedJoin struct {
	task            *operator.Task
	spec            *plan.Join
	table           *Table
	read            Input
	emit, emitMarks operator.Emit
	account         *memory.Account

	keys   *expr.Program
	probes *slicer
	marks  []int64
}

// slicer cuts rows into spills by the hash of some columns.
type slicer struct {
	operator.Operator
	spills []operator.Spill
}

func newSlicer(task *operator.Task, keys []plan.Column, count int) *slicer {
	s := &slicer{spills: make([]operator.Spill, count)}
	for i := range s.spills {
		s.spills[i] = task.NewSpill()
	}
	s.Operator = exchange.NewSlicer(task, keys, count, func(slice int, rows *vector.Batch) error { return s.spills[slice].Write(rows) })
	return s
}

func (j *slicedJoin) sliceCount() int {
	if len(j.spec.Keys) == 0 {
		return 1
	}
	return int(min(2+2*j.table.bytes/j.task.Share(), maxSlices))
}

// Push spills the rows, with their keys after them.
func (j *slicedJoin) Push(in *vector.Batch) error {
	keys, err := j.keys.Eval(in)
	if err != nil {
		return err
	}
	if j.probes == nil {
		columns := make([]plan.Column, len(keys.Columns))
		for i := range columns {
			columns[i] = plan.Column(len(in.Columns) + i)
		}
		j.probes = newSlicer(j.task, columns, j.sliceCount())
	}
	return j.probes.Push(&vector.Batch{Len: in.Len, Columns: slices.Concat(in.Columns, keys.Columns)})
}

func (j *slicedJoin) Finish() error {
	if j.probes == nil {
		return nil
	}
	if err := j.probes.Finish(); err != nil {
		return err
	}
	builds, err := j.sliceTable()
	if err != nil {
		return err
	}
	if j.spec.MarksBuild {
		j.marks = make([]int64, (j.table.Len+63)/64)
	}
	for i, build := range builds {
		if err := j.joinSlice(build, j.probes.spills[i]); err != nil {
			return err
		}
		build.Close()
		j.probes.spills[i].Close()
	}
	return emitBitmap(j.marks, j.emitMarks)
}

// sliceTable spills the table's rows, each with its number after it.
func (j *slicedJoin) sliceTable() ([]operator.Spill, error) {
	builds, numbers, next := newSlicer(j.task, j.table.spec.Keys, j.sliceCount()), vector.New(types.BigInt), int64(0)
	err := j.read(func(block *vector.Batch) error {
		return j.task.EmitAll(block, func(rows *vector.Batch) error {
			numbers.Reset(rows.Len)
			for i := range numbers.Ints {
				numbers.Ints[i], next = next, next+1
			}
			return builds.Push(&vector.Batch{Len: rows.Len, Columns: append(slices.Clip(rows.Columns), numbers)})
		})
	})
	if err == nil {
		err = builds.Finish()
	}
	return builds.spills, err
}

func (j *slicedJoin) joinSlice(build, probe operator.Spill) error {
	progress := &passes{}
	for next := 0; probe.Len() > 0 && !progress.last; {
		var blocks []*vector.Batch
		var numbers []int64
		for size := int64(0); next < build.Len() && (blocks == nil || j.task.Fits(j.account, size)); next++ {
			block, err := build.Read(next)
			if err != nil {
				return err
			}
			width := len(block.Columns) - 1
			blocks, numbers = append(blocks, &vector.Batch{Len: block.Len, Columns: block.Columns[:width]}), append(numbers, block.Columns[width].Ints...)
			size += tableBytes(block)
		}
		progress.row, progress.last = 0, next == build.Len()
		if err := j.joinPart(newTable(j.table.spec, blocks), numbers, probe, progress); err != nil {
			return err
		}
	}
	return nil
}

func (j *slicedJoin) joinPart(part *Table, numbers []int64, probe operator.Spill, progress *passes) error {
	p, err := newProber(j.task, j.spec, part, j.emit)
	if err != nil {
		return err
	}
	p.whole, p.passes = j.table, progress
	err = operator.ReadSpill(probe, func(block *vector.Batch) error {
		return j.task.EmitAll(block, func(rows *vector.Batch) error {
			width := len(rows.Columns) - len(j.spec.Keys)
			return p.probe(&vector.Batch{Len: rows.Len, Columns: rows.Columns[:width]}, &vector.Batch{Len: rows.Len, Columns: rows.Columns[width:]})
		})
	})
	for row := 0; p.marks != nil && row < part.Len; row++ {
		j.marks[numbers[row]/64] |= p.marks[row/64] >> (row % 64) & 1 << (numbers[row] % 64)
	}
	return err
}

// passes carries what is known of a slice's probe rows from one part of its table to the next.
type passes struct {
	matched, unknown []bool
	// row is the place of the batch at hand, and last says that no part is to come.
	row  int
	last bool
}

func (s *passes) next(rows int) (matched, unknown []bool) {
	if s.row += rows; s.row > len(s.matched) {
		s.matched, s.unknown = append(s.matched, make([]bool, rows)...), append(s.unknown, make([]bool, rows)...)
	}
	return s.matched[s.row-rows : s.row], s.unknown[s.row-rows : s.row]
}
