package operator

import (
	"skep/exec/order"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

// sorter is also top-N: with a limit it trims its buffer now and then, and refuses rows that follow the last one kept.
type sorter struct {
	task       *Task
	spec       *plan.Sort
	emit       Emit
	buffer     Buffer
	trimmed    bool
	contenders []int32
	picked     *vector.Batch
}

// NewSort orders a task's rows.
func NewSort(task *Task, spec *plan.Sort, emit Emit) Operator {
	return &sorter{task: task, spec: spec, emit: emit, buffer: NewBuffer(task.Account("a sort"), order.BytesPerRow)}
}

func (s *sorter) Push(in *vector.Batch) error {
	if s.spec.Limit == 0 {
		return ErrEnough
	}
	if s.trimmed {
		s.picked.Gather(in, s.contendersIn(in))
		in = s.picked
	}
	if err := s.buffer.Push(in); err != nil {
		return err
	}
	if all := s.buffer.Rows; s.spec.Limit != plan.NoLimit && int64(all.Len-256)/2 > s.spec.Limit {
		s.buffer.Rows, s.picked, s.trimmed = vector.NewBatch(all.Types()), vector.NewBatch(all.Types()), true
		s.buffer.Rows.AppendRows(all, order.Rows(all, s.spec.Keys)[:s.spec.Limit])
	}
	return nil
}

func (s *sorter) contendersIn(in *vector.Batch) []int32 {
	key, last := s.spec.Keys[0], int(s.spec.Limit-1)
	column, kept := in.Columns[key.Column], s.buffer.Rows.Columns[key.Column]
	s.contenders = vector.Resize(s.contenders, in.Len)
	n := 0
	if column.Type.Layout() == types.LayoutInt && column.Nulls == nil && column.Highs == nil && kept.Highs == nil && !kept.IsNull(last) {
		flip := -int64(vector.Bit(key.Descending))
		threshold := kept.Ints[last] ^ flip
		for row, value := range column.Ints {
			s.contenders[n] = int32(row)
			n += vector.Bit(value^flip <= threshold)
		}
		return s.contenders[:n]
	}
	for row := range in.Len {
		s.contenders[n] = int32(row)
		n += vector.Bit(order.Compare(key, column, row, kept, last) <= 0)
	}
	return s.contenders[:n]
}

func (s *sorter) Finish() error {
	all := s.buffer.Rows
	if all == nil {
		return nil
	}
	rows := order.Rows(all, s.spec.Keys)
	if s.spec.Limit != plan.NoLimit {
		rows = rows[:min(int64(len(rows)), s.spec.Limit)]
	}
	out := vector.NewBatch(all.Types())
	return s.task.InParts(len(rows), func(from, to int) error {
		out.Gather(all, rows[from:to])
		return s.emit(out)
	})
}
