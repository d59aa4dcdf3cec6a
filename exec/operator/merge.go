package operator

import (
	"slices"
	"sort"

	"skep/exec/order"
	"skep/exec/plan"
	"skep/exec/vector"
)

// run reads a sorted spill. The rows of block from at on are yet to be merged.
type run struct {
	spill    Spill
	block    *vector.Batch
	next, at int
}

// mergeRuns emits the rows of sorted spills in order, ties in the order of the spills, and closes them.
//
// Each round takes from every run the rows up to the least of their blocks' last rows, and sorts those. That uses the
// vectorized sort where a heap would compare row by row.
func mergeRuns(task *Task, spills []Spill, keys []plan.SortKey, emit Emit) error {
	var runs []*run
	for _, spill := range spills {
		defer spill.Close()
		runs = append(runs, &run{spill: spill, block: &vector.Batch{}})
	}
	var round *vector.Batch
	for {
		runs = slices.DeleteFunc(runs, func(r *run) bool { return r.at == r.block.Len && r.next == r.spill.Len() })
		if len(runs) == 0 {
			return nil
		}
		least := 0
		for i, r := range runs {
			if r.at == r.block.Len {
				var err error
				if r.block, err = r.spill.Read(r.next); err != nil {
					return err
				}
				r.next, r.at = r.next+1, 0
			}
			if other := runs[least].block; order.CompareRows(keys, r.block, r.block.Len-1, other, other.Len-1) < 0 {
				least = i
			}
		}
		bound := runs[least].block
		if round == nil {
			round = vector.NewBatch(bound.Types())
		}
		round.Reset(0)
		for i, r := range runs {
			count := sort.Search(r.block.Len-r.at, func(row int) bool {
				return order.CompareRows(keys, r.block, r.at+row, bound, bound.Len-1) >= vector.Bit(i <= least)
			})
			for c, column := range round.Columns {
				column.AppendRange(r.block.Columns[c], r.at, r.at+count)
			}
			round.Len, r.at = round.Len+count, r.at+count
		}
		if err := emitInOrder(task, round, order.Rows(round, keys), emit); err != nil {
			return err
		}
	}
}

func emitInOrder(task *Task, all *vector.Batch, rows []int32, emit Emit) error {
	out := vector.NewBatch(all.Types())
	return task.InParts(len(rows), func(from, to int) error {
		out.Gather(all, rows[from:to])
		for _, column := range out.Columns {
			column.Warm()
		}
		return emit(out)
	})
}
