package scan

import (
	"slices"

	"skep/exec/column"
	"skep/exec/expr"
	"skep/exec/keys"
	"skep/exec/vector"
)

// A predicate keeps some of a group's rows.
type predicate interface {
	// mask clears the bits of the rows that fail, or reports that keep would be quicker for so many rows as are left.
	mask(g *group, mask []uint64, left int) (bool, error)
	// keep writes the rows that pass to out, which may be the storage of rows.
	keep(g *group, out, rows []int32) ([]int32, error)
}

// inBatches applies keep to a batch of rows at a time. Keep gets a copy of them, which it thins in place.
func inBatches(out, rows []int32, keep func(rows []int32) ([]int32, error)) ([]int32, error) {
	n := 0
	for part := range slices.Chunk(rows, vector.BatchSize) {
		kept, err := keep(out[n:][:copy(out[n:], part)])
		if err != nil {
			return nil, err
		}
		n += len(kept)
	}
	return out[:n], nil
}

// condition is any SQL condition. On one packed column it is worked out once for each code, if that is less work.
type condition struct {
	branch *expr.Branch
	// passes has a 1 for each code that passes, and last for NULL. It is for codes of dict, or from base.
	passes []uint8
	dict   *vector.Vector
	base   int64
	// perRow is set if the condition is volatile.
	perRow bool
}

func (c *condition) keep(g *group, out, rows []int32) ([]int32, error) {
	if columns := c.branch.Columns(); len(columns) == 1 {
		chunk, err := g.chunk(int(columns[0]))
		if err != nil {
			return nil, err
		}
		if c.tabulate(g, chunk, len(rows)) {
			return c.keepByCode(out, rows, chunk), nil
		}
	}
	return inBatches(out, rows, func(rows []int32) ([]int32, error) {
		g.vectors.Len = len(rows)
		for _, column := range c.branch.Columns() {
			if err := g.fetch(int(column), rows); err != nil {
				return nil, err
			}
		}
		outcome, err := c.branch.Eval(g.vectors, vector.AllRows(len(rows)))
		if err != nil {
			return nil, err
		}
		return expr.KeepTrue(rows, rows, outcome), nil
	})
}

// maxMaskedCodes is the most codes that are worth testing whole before other predicates have had their turn.
const maxMaskedCodes = 256

// worthMasking compares looking up every row with vector instructions to looking up those that are left one by one.
func worthMasking(g *group, left int) bool { return hasFastMasks && left > g.rows/3 }

func (c *condition) mask(g *group, mask []uint64, left int) (bool, error) {
	if len(c.branch.Columns()) != 1 {
		return false, nil
	}
	chunk, err := g.chunk(int(c.branch.Columns()[0]))
	if err != nil || chunk.MaxCode >= maxMaskedCodes || !c.tabulate(g, chunk, left) || c.passes[len(c.passes)-1] != 0 {
		return false, err
	}
	if low, high, ok := c.codeRange(); ok {
		maskCodes(mask, chunk, uint64(low), uint64(high))
	} else if worthMasking(g, left) {
		bitmap := make([]uint64, len(c.passes)/64+1)
		for code, passes := range c.passes {
			bitmap[code/64] |= uint64(passes) << (code % 64)
		}
		maskByBitmap(mask, chunk, 0, bitmap)
	} else {
		return false, nil
	}
	g.maskNulls(mask, int(c.branch.Columns()[0]))
	return true, nil
}

func maskByBitmap(mask []uint64, chunk *column.Chunk, offset uint32, bitmap []uint64) {
	switch {
	case chunk.Flat != nil:
		maskBitmap(mask, chunk.Flat.Ints, offset, bitmap)
	case chunk.Codes8 != nil:
		maskBitmap(mask, chunk.Codes8, offset, bitmap)
	case chunk.Codes16 != nil:
		maskBitmap(mask, chunk.Codes16, offset, bitmap)
	default:
		maskBitmap(mask, chunk.Codes32, offset, bitmap)
	}
}

// tabulate fills passes, if that is worth it. An error may concern a value that no row has, so it only gives up.
func (c *condition) tabulate(g *group, chunk *column.Chunk, rows int) bool {
	codes := int(chunk.MaxCode) + 1
	if chunk.Dict != nil {
		codes = chunk.Dict.Len
	}
	if chunk.Flat != nil || c.perRow || codes > rows/2 {
		return false
	}
	if len(c.passes) == codes+1 && c.dict == chunk.Dict && c.base == chunk.Base {
		return true
	}
	c.passes, c.dict, c.base = c.passes[:0], chunk.Dict, chunk.Base
	values := g.vectors.Columns[c.branch.Columns()[0]]
	for from := 0; from < codes; from += vector.BatchSize {
		count := min(vector.BatchSize, codes-from)
		if chunk.Dict != nil {
			values.Slice(chunk.Dict, from, from+count)
		} else {
			values.Reset(count)
			for i := range values.Ints {
				values.Ints[i] = chunk.Base + int64(from+i)
			}
		}
		if !c.appendOutcomes(g, count) {
			return false
		}
	}
	values.Reset(1)
	values.SetNull(0)
	return c.appendOutcomes(g, 1)
}

func (c *condition) appendOutcomes(g *group, count int) bool {
	g.vectors.Len = count
	outcome, err := c.branch.Eval(g.vectors, vector.AllRows(count))
	if err != nil {
		c.passes = c.passes[:0]
		return false
	}
	for i, value := range outcome.Ints {
		c.passes = append(c.passes, uint8(value)&uint8(vector.Bit(!outcome.IsNull(i))))
	}
	return true
}

// codeRange reports whether the codes that pass lie in one run.
func (c *condition) codeRange() (low, high int, ok bool) {
	if low = slices.Index(c.passes, 1); low < 0 {
		return 1, 0, true
	}
	length := slices.Index(c.passes[low:], 0)
	return low, low + length - 1, length > 0 && !slices.Contains(c.passes[low+length:], 1)
}

func (c *condition) keepByCode(out, rows []int32, chunk *column.Chunk) []int32 {
	switch {
	case chunk.Codes8 != nil:
		return keepPassing(out, rows, chunk.Codes8, chunk.Nulls, c.passes)
	case chunk.Codes16 != nil:
		return keepPassing(out, rows, chunk.Codes16, chunk.Nulls, c.passes)
	}
	return keepPassing(out, rows, chunk.Codes32, chunk.Nulls, c.passes)
}

//go:noinline
func keepPassing[T code](out, rows []int32, codes []T, nulls []bool, passes []uint8) []int32 {
	n := 0
	if nulls == nil {
		for _, row := range rows {
			out[n] = row
			n += int(passes[codes[row]])
		}
		return out[:n]
	}
	for _, row := range rows {
		at := int(codes[row])
		if nulls[row] {
			at = len(passes) - 1
		}
		out[n] = row
		n += int(passes[at])
	}
	return out[:n]
}

// joinKeys drops rows that a later join would not match.
type joinKeys struct {
	column  int
	filter  *keys.Filter
	scratch keys.Scratch
}

// mask works in 32 bits, so a value that is far beyond the bitmap may pass: the join itself is exact.
func (j *joinKeys) mask(g *group, mask []uint64, left int) (bool, error) {
	if j.filter.Bits == nil || len(j.filter.Bits) > 1<<26 || !worthMasking(g, left) {
		return false, nil
	}
	chunk, err := g.chunk(j.column)
	if err != nil {
		return false, err
	}
	maskByBitmap(mask, chunk, uint32(chunk.Base-j.filter.Low), j.filter.Bits)
	g.maskNulls(mask, j.column)
	return true, nil
}

func (j *joinKeys) keep(g *group, out, rows []int32) ([]int32, error) {
	chunk, err := g.chunk(j.column)
	if err != nil {
		return nil, err
	}
	offset := uint64(chunk.Base - j.filter.Low)
	switch bitmap := j.filter.Bits; {
	case bitmap == nil:
	case chunk.Codes8 != nil:
		return keepInBitmap(out, rows, chunk.Codes8, offset, bitmap), nil
	case chunk.Codes16 != nil:
		return keepInBitmap(out, rows, chunk.Codes16, offset, bitmap), nil
	case chunk.Codes32 != nil:
		return keepInBitmap(out, rows, chunk.Codes32, offset, bitmap), nil
	default:
		return keepInBitmap(out, rows, chunk.Flat.Ints, uint64(-j.filter.Low), bitmap), nil
	}
	return inBatches(out, rows, func(rows []int32) ([]int32, error) {
		if err := g.fetch(j.column, rows); err != nil {
			return nil, err
		}
		return j.filter.Keep(rows, g.vectors.Columns[j.column], &j.scratch), nil
	})
}

// keepInBitmap may pass a NULL, or a value beyond the bitmap: the join itself is exact.
//
//go:noinline
func keepInBitmap[T code | int64](out, rows []int32, codes []T, offset uint64, bitmap []uint64) []int32 {
	n := 0
	last := uint64(len(bitmap) - 1)
	for _, row := range rows {
		bit := uint64(codes[row]) + offset
		out[n] = row
		n += int(bitmap[min(bit/64, last)]>>(bit%64)) & vector.Bit(bit/64 <= last)
	}
	return out[:n]
}
