package parquet

import (
	"skep/exec/column"
	"skep/exec/vector"
)

// Pack makes a chunk to keep of a flat vector that another format has decoded. It shares no memory with the vector.
func (d *Decoder) Pack(values *vector.Vector) *column.Chunk {
	d.keep = true
	chunk, bare := &column.Chunk{Rows: values.Len}, *values
	// What lies under a NULL is a value like any other.
	bare.Nulls = nil
	if least, span, ok := integerRange(&bare); ok {
		chunk.Base, chunk.MaxCode = least, span
		d.packIntegers(chunk, bare.Ints)
	} else if dictionary, codes, ok := findDictionary(&bare); ok {
		d.fillText(chunk, dictionary, codes)
	} else {
		chunk.Flat = ownCopy(values)
		chunk.Nulls = chunk.Flat.Nulls
		return chunk
	}
	if values.Nulls != nil {
		chunk.Nulls = append(chunk.Nulls, values.Nulls...)
	}
	return chunk
}
