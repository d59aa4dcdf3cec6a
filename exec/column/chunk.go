// Package column holds decoded column chunks in the compact form that scans filter, and the cache that keeps them.
package column

import "skep/exec/vector"

// Chunk is one column of one row group. Either it is packed, and one of Codes8, Codes16 and Codes32 has a code for each
// row, or it is flat.
//
// A packed chunk of LayoutInt has the values Base+code. A packed chunk of LayoutBytes has the values Dict[code].
// The code under a NULL is in range.
type Chunk struct {
	Rows int
	// Nulls is nil if no row is NULL. A flat chunk's vector has the same slice.
	Nulls []bool

	Codes8  []uint8
	Codes16 []uint16
	Codes32 []uint32
	Base    int64
	// MaxCode is at least the largest code.
	MaxCode uint32
	// Dict is never reused or changed, even when the chunk's other buffers are: batches may keep it.
	Dict *vector.Vector

	// Entries, if set, has the values that Codes32 index. Only a chunk that is neither cached nor filtered has this form.
	Entries *vector.Vector

	// Flat holds all the rows of a chunk that is not packed. It has no dictionary, and its strings lie in row order;
	// but those inside a nested value may have a dictionary, and are then flattened.
	Flat *vector.Vector

	// Notice, if it is set, tells whoever reads the chunk of values that were read as NULL.
	Notice string
}
