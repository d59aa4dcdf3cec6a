package operator

import (
	"skep/exec/keys"
	"skep/exec/order"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/internal/memory"
)

// maxLeaderBytes bounds what is held, so that a task with little to drop does not sit on its rows.
const maxLeaderBytes = 32 << 20

// leaders holds the rows that were among the best of their partition when they came, and emits those that still are.
type leaders struct {
	task    *Task
	spec    *plan.Leaders
	emit    Emit
	account *memory.Account
	keys    Picker

	grouper *keys.Grouper
	// heaps has each partition's highest scores, with the least of them first.
	heaps      []uint64
	held       *vector.Batch
	heldScores []uint64
	heldGroups []int32

	words        []uint64
	groups, rows []int32
}

// NewLeaders drops rows that cannot be among the first of their partition.
func NewLeaders(task *Task, spec *plan.Leaders, emit Emit) Operator {
	return &leaders{task: task, spec: spec, emit: emit, account: task.Account("a window"), keys: NewPicker(spec.Partition)}
}

func (l *leaders) Push(in *vector.Batch) error {
	partition := &vector.Batch{Len: in.Len, Columns: l.keys.Pick(nil, in, nil)}
	if l.held == nil {
		l.held, l.grouper = vector.NewBatch(in.Types()), keys.NewGrouper(partition.Types())
	}
	l.groups = vector.Resize(l.groups, in.Len)
	l.grouper.Assign(partition, l.groups)
	l.heaps = vector.Extend(l.heaps, l.grouper.Len()*l.spec.Count-len(l.heaps))
	l.words, l.rows = order.RoughWords(l.words, in.Columns[l.spec.By.Column], l.spec.By), vector.Resize(l.rows, in.Len)
	for row, word := range l.words {
		offer(l.heaps[int(l.groups[row])*l.spec.Count:][:l.spec.Count], ^word)
		l.words[row] = ^word
	}
	if rows := l.leading(l.rows, l.groups, l.words); len(rows) > 0 {
		l.heldScores, l.heldGroups = vector.Extend(l.heldScores, len(rows)), vector.Extend(l.heldGroups, len(rows))
		vector.GatherSlice(l.heldScores[l.held.Len:], l.words, rows)
		vector.GatherSlice(l.heldGroups[l.held.Len:], l.groups, rows)
		l.held.Keep(in, rows)
	}
	size := l.held.KeptSize() + l.grouper.Size() + int64(12*l.held.Len+8*len(l.heaps))
	if size > maxLeaderBytes || !l.task.Fits(l.account, 2*size) {
		return l.Finish()
	}
	return nil
}

// offer puts a score in the place of a heap's least, if it is higher.
func offer(heap []uint64, score uint64) {
	if len(heap) == 1 {
		heap[0] = max(heap[0], score)
	} else if score > heap[0] {
		sink(heap, score)
	}
}

func sink(heap []uint64, score uint64) {
	at := 0
	for child := 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) {
			child += vector.Bit(heap[child+1] < heap[child])
		}
		if heap[child] >= score {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = score
}

// leading lists the rows that too few others are known to beat.
func (l *leaders) leading(rows, groups []int32, scores []uint64) []int32 {
	n, heaps, count := 0, l.heaps, l.spec.Count
	for row, group := range groups {
		rows[n] = int32(row)
		n += vector.Bit(scores[row] >= heaps[int(group)*count])
	}
	return rows[:n]
}

func (l *leaders) Finish() error {
	if l.held == nil {
		return nil
	}
	rows := l.leading(l.heldGroups, l.heldGroups, l.heldScores)
	err := emitInOrder(l.task, l.held, rows, l.emit)
	l.held, l.grouper, l.heaps, l.heldScores, l.heldGroups = nil, nil, nil, nil, nil
	l.account.Close()
	return err
}
