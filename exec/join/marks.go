package join

import (
	"slices"

	"skep/exec/operator"
	"skep/exec/vector"
	"skep/sql/types"
)

func emitBitmap(marks []int64, emit operator.Emit) error {
	if len(marks) == 0 {
		return nil
	}
	return emit(&vector.Batch{Len: len(marks), Columns: []*vector.Vector{{Type: types.BigInt, Len: len(marks), Ints: marks}}})
}

// EmitMarked emits one share of a build side's blocks, with a column that says whether any of the bitmaps marks each row.
func EmitMarked(task *operator.Task, rows, bitmaps Input, share, shares int, emit operator.Emit) error {
	var marks []int64
	err := bitmaps(func(bitmap *vector.Batch) error {
		if marks == nil {
			marks = make([]int64, bitmap.Len)
		}
		for i, word := range bitmap.Columns[0].Ints {
			marks[i] |= word
		}
		return nil
	})
	if err != nil {
		return err
	}
	found, blocks, next := vector.New(types.Boolean), 0, uint(0)
	return rows(func(block *vector.Batch) error {
		if blocks++; blocks%shares != share {
			next += uint(block.Len)
			return nil
		}
		return task.EmitAll(block, func(part *vector.Batch) error {
			found.Reset(part.Len)
			clear(found.Ints)
			for i := 0; marks != nil && i < part.Len; i++ {
				found.Ints[i] = marks[(next+uint(i))/64] >> ((next + uint(i)) % 64) & 1
			}
			next += uint(part.Len)
			return emit(&vector.Batch{Len: part.Len, Columns: append(slices.Clip(part.Columns), found)})
		})
	})
}
