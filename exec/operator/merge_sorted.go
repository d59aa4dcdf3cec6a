package operator

import (
	"slices"

	"skep/exec/plan"
	"skep/exec/vector"
)

// Sorted is rows in order, in batches that are not empty.
type Sorted interface {
	Len() int
	Read(index int) (*vector.Batch, error)
}

// borrowed lets a merge read what it does not own.
type borrowed struct{ Sorted }

func (borrowed) Write(*vector.Batch) error { panic("a merge does not write to its input") }
func (borrowed) Close()                    {}

// MergeSorted emits the rows of any number of sorted inputs in order. It holds one batch of at most width of them.
func MergeSorted(task *Task, inputs []Sorted, width int, keys []plan.SortKey, emit Emit) error {
	width = min(max(width, 2), maxRuns)
	runs := make([]Spill, len(inputs))
	for i, input := range inputs {
		runs[i] = borrowed{input}
	}
	for len(runs) > width {
		var merged []Spill
		for group := range slices.Chunk(runs, width) {
			spill := task.NewSpill()
			var block *vector.Batch
			err := mergeRuns(task, group, keys, func(rows *vector.Batch) error {
				if block == nil {
					block = vector.NewBatch(rows.Types())
				}
				block.Reset(0)
				block.Append(rows)
				return spill.Write(block)
			})
			if err != nil {
				return err
			}
			merged = append(merged, spill)
		}
		runs = merged
	}
	return mergeRuns(task, runs, keys, emit)
}
