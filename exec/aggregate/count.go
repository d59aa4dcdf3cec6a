package aggregate

import (
	"bytes"

	"skep/exec/vector"
	"skep/sql/types"
)

type counter struct {
	counts []int64
	nulls  vector.Vector
}

func (c *counter) Grow(groups int)          { c.counts = grow(c.counts, groups) }
func (c *counter) Size() int64              { return 8 * int64(cap(c.counts)) }
func (c *counter) StateTypes() []types.Type { return []types.Type{types.BigInt} }

func (c *counter) Update(groups []int32, args *vector.Batch) error {
	c.nulls.Len, c.nulls.Nulls = args.Len, nil
	for _, arg := range args.Columns {
		c.nulls.AddNulls(arg.Nulls)
	}
	switch {
	case c.nulls.Nulls != nil && groups == nil:
		c.counts[0] += int64(bytes.Count(vector.BoolBytes(c.nulls.Nulls), []byte{0}))
	case c.nulls.Nulls != nil:
		for row, null := range c.nulls.Nulls {
			c.counts[groups[row]] += int64(vector.Bit(!null))
		}
	case groups == nil:
		c.counts[0] += int64(args.Len)
	case len(c.counts) <= fewGroups:
		countFew(c.counts, groups)
	default:
		countRows(c.counts, groups)
	}
	return nil
}

//go:noinline
func countRows(counts []int64, groups []int32) {
	for _, group := range groups {
		counts[group]++
	}
}

func (c *counter) Merge(groups []int32, state *vector.Batch) error {
	for row, count := range state.Columns[0].Ints {
		c.counts[groupOf(groups, row)] += count
	}
	return nil
}

func (c *counter) State(first int, out []*vector.Vector) { copy(out[0].Ints, c.counts[first:]) }

func (c *counter) Final(first int, out *vector.Vector) error {
	copy(out.Ints, c.counts[first:])
	return nil
}

//go:noinline
func countFew(counts []int64, groups []int32) {
	var l lanes
	for ; len(groups) >= 4; groups = groups[4:] {
		l[0][groups[0]&(fewGroups-1)]++
		l[1][groups[1]&(fewGroups-1)]++
		l[2][groups[2]&(fewGroups-1)]++
		l[3][groups[3]&(fewGroups-1)]++
	}
	l.addTo(counts)
	countRows(counts, groups)
}
