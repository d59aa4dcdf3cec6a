package operator

import (
	"skep/exec/order"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/internal/memory"
)

// maxRuns is how many spills are merged at once.
const maxRuns = 200

// sorter spills sorted runs when memory is short, and merges them. It is also top-N: with a limit it trims its buffer now
// and then, and refuses rows that follow the last one kept.
type sorter struct {
	task    *Task
	spec    *plan.Sort
	emit    Emit
	account *memory.Account
	buffer  *vector.Batch
	runs    []Spill

	trimmed    bool
	contenders []int32
	// threshold has the words of the rows kept at the last trim, and words those of the batch in hand.
	threshold, words []uint64
}

// NewSort orders a task's rows.
func NewSort(task *Task, spec *plan.Sort, emit Emit) Operator {
	if spec.Limit != plan.NoLimit {
		emit = NewLimit(&plan.Limit{Count: spec.Limit}, emit).Push
	}
	return &sorter{task: task, spec: spec, emit: emit, account: task.Account("a sort")}
}

func (s *sorter) Push(in *vector.Batch) error {
	if s.spec.Limit == 0 {
		return ErrEnough
	}
	if s.buffer == nil {
		s.buffer = vector.NewBatch(in.Types())
	}
	// Columns grow by doubling, so on average half as much again is allocated.
	if s.buffer.Len > 0 && !s.task.Fits(s.account, s.buffer.KeptSize()*3/2+order.BytesPerRow*int64(s.buffer.Len)) {
		if err := s.spill(); err != nil {
			return err
		}
	}
	if s.trimmed {
		contenders := s.contendersIn(in)
		if len(contenders) == 0 {
			return nil
		}
		s.buffer.Keep(in, contenders)
	} else {
		s.buffer.Keep(in, nil)
	}
	if all := s.buffer; s.spec.Limit != plan.NoLimit && int64(all.Len-256)/2 > s.spec.Limit {
		s.buffer, s.trimmed = vector.NewBatch(all.Types()), true
		s.buffer.AppendRows(all, order.Rows(all, s.spec.Keys)[:s.spec.Limit])
		s.threshold = order.Words(s.threshold, s.buffer.Columns[s.spec.Keys[0].Column], s.spec.Keys[0])
	}
	return nil
}

func (s *sorter) newRun() Emit {
	run, block := s.task.NewSpill(), vector.NewBatch(s.buffer.Types())
	s.runs = append(s.runs, run)
	return func(rows *vector.Batch) error {
		block.Reset(0)
		block.Append(rows)
		return run.Write(block)
	}
}

func (s *sorter) spill() error {
	if err := emitInOrder(s.task, s.buffer, order.Rows(s.buffer, s.spec.Keys), s.newRun()); err != nil {
		return err
	}
	s.buffer.Reset(0)
	if s.trimmed = false; len(s.runs) < maxRuns {
		return nil
	}
	full := s.runs
	s.runs = nil
	return mergeRuns(s.task, full, s.spec.Keys, s.newRun())
}

func (s *sorter) contendersIn(in *vector.Batch) []int32 {
	key, last := s.spec.Keys[0], int(s.spec.Limit-1)
	column, kept := in.Columns[key.Column], s.buffer.Columns[key.Column]
	s.contenders = vector.Resize(s.contenders, in.Len)
	n := 0
	if !kept.IsNull(last) && order.AllFollow(column, key, kept, last) {
		return nil
	}
	if s.words = order.Words(s.words, column, key); s.words != nil && s.threshold != nil {
		for row, word := range s.words {
			s.contenders[n] = int32(row)
			n += vector.Bit(word <= s.threshold[last])
		}
		if n < in.Len/2 {
			return s.contenders[:n]
		}
		// Long strings may all start alike.
		n = 0
	}
	for row := range in.Len {
		s.contenders[n] = int32(row)
		n += vector.Bit(order.Compare(key, column, row, kept, last) <= 0)
	}
	return s.contenders[:n]
}

func (s *sorter) Finish() error {
	defer s.account.Close()
	if s.buffer == nil {
		return nil
	}
	if s.runs == nil {
		return emitInOrder(s.task, s.buffer, order.Rows(s.buffer, s.spec.Keys), s.emit)
	}
	if err := s.spill(); err != nil {
		return err
	}
	s.buffer = nil
	s.account.Close()
	return mergeRuns(s.task, s.runs, s.spec.Keys, s.emit)
}
