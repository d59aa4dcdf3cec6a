package scan

import (
	"skep/exec/column"
	"skep/exec/vector"
	"skep/sql/types"
)

// group is the rows being scanned: a row group, or a batch of text. A column is loaded when it is first needed, so one
// that only surviving rows would use is never read if none survive.
type group struct {
	rows   int
	load   func(column int) (*column.Chunk, error)
	chunks []*column.Chunk
	// vectors has a place for some rows of each column.
	vectors *vector.Batch
	codes   []int32
	// notNull marks the columns whose NULLs a filter has dropped.
	notNull []bool
	// fewRows is set once the filters have dropped most of the rows.
	fewRows bool
}

func (g *group) reset(rows int, load func(column int) (*column.Chunk, error)) {
	g.rows, g.load, g.fewRows = rows, load, false
	clear(g.chunks)
	g.notNull = append(g.notNull[:0], make([]bool, len(g.chunks))...)
}

// maskNulls drops the rows in which a column, which has been loaded, is NULL.
func (g *group) maskNulls(mask []uint64, column int) {
	if nulls := g.chunks[column].Nulls; nulls != nil {
		maskRange(mask, vector.BoolBytes(nulls), 0, 0)
		g.notNull[column] = true
	}
}

func (g *group) chunk(column int) (*column.Chunk, error) {
	var err error
	if g.chunks[column] == nil {
		g.chunks[column], err = g.load(column)
	}
	return g.chunks[column], err
}

// fetch puts up to a batch of rows, which are in rising order, into the column's vector.
func (g *group) fetch(column int, rows []int32) error {
	chunk, err := g.chunk(column)
	if err != nil {
		return err
	}
	out, first := g.vectors.Columns[column], int(rows[0])
	g.vectors.Len = len(rows)
	contiguous := int(rows[len(rows)-1])-first == len(rows)-1
	switch {
	case chunk.Flat != nil && contiguous:
		out.Slice(chunk.Flat, first, first+len(rows))
		return nil
	case chunk.Flat != nil:
		out.Gather(chunk.Flat, rows)
		return nil
	case chunk.Entries != nil:
		g.codes = vector.Resize(g.codes, len(rows))
		unpack(g.codes, chunk, 0, rows, contiguous)
		out.Gather(chunk.Entries, g.codes)
	case chunk.Dict != nil:
		unpack(out.ResetCodes(len(rows), chunk.Dict), chunk, 0, rows, contiguous)
	default:
		out.Reset(len(rows))
		unpack(out.Ints, chunk, chunk.Base, rows, contiguous)
	}
	switch {
	case chunk.Nulls == nil || g.notNull[column]:
	case contiguous:
		out.Nulls = chunk.Nulls[first : first+len(rows)]
	default:
		out.GatherNulls(chunk.Nulls, rows)
	}
	return nil
}

func unpack[W int32 | int64](out []W, chunk *column.Chunk, base W, rows []int32, contiguous bool) {
	switch {
	case chunk.Codes8 != nil:
		unpackCodes(out, chunk.Codes8, base, rows, contiguous)
	case chunk.Codes16 != nil:
		unpackCodes(out, chunk.Codes16, base, rows, contiguous)
	default:
		unpackCodes(out, chunk.Codes32, base, rows, contiguous)
	}
}

//go:noinline
func unpackCodes[W int32 | int64, T code](out []W, codes []T, base W, rows []int32, contiguous bool) {
	out = out[:len(rows)]
	if contiguous {
		widen(out, codes[rows[0]:], base)
		return
	}
	i := 0
	for ; i+4 <= len(rows); i += 4 {
		r, o := rows[i:i+4:i+4], out[i:i+4:i+4]
		o[0], o[1], o[2], o[3] = base+W(codes[r[0]]), base+W(codes[r[1]]), base+W(codes[r[2]]), base+W(codes[r[3]])
	}
	for ; i < len(rows); i++ {
		out[i] = base + W(codes[rows[i]])
	}
}

// constant makes a chunk in which every row is value; zeros has a zero for each row.
func constant(t types.Type, value types.Value, zeros []uint8) *column.Chunk {
	chunk := &column.Chunk{Rows: len(zeros), Codes8: zeros, Base: value.Int}
	switch {
	case !value.Null && t.Layout() == types.LayoutBytes:
		chunk.Dict = vector.Of(t, value)
	case value.Null || t.Layout() != types.LayoutInt || value.Excess != 0:
		return flat(vector.Repeat(t, value, len(zeros)))
	}
	return chunk
}

func flat(v *vector.Vector) *column.Chunk { return &column.Chunk{Rows: v.Len, Nulls: v.Nulls, Flat: v} }
