package parquet

import (
	"strings"

	"skep/sql/types"
)

// Summary is what a planner wants to know of a file. Its statistics serve only for estimates.
type Summary struct {
	Rows int64
	// Stats is by the lower-case names of the columns.
	Stats map[string]Estimate
	// Columns is nil, and Unsupported says why, if one of them cannot be read.
	Columns     []types.Field
	Unsupported error
}

// Estimate describes a column as its type in the file.
type Estimate struct {
	types.ColumnStats
	Type types.Type
}

// Summary describes all the row groups together.
func (f *File) Summary() *Summary {
	s := &Summary{Stats: map[string]Estimate{}}
	s.Columns, s.Unsupported = f.Columns()
	for _, group := range f.groups {
		s.Rows += group.Rows
	}
	for i, field := range s.Columns {
		s.Stats[strings.ToLower(field.Name)] = Estimate{ColumnStats: f.estimate(i, field.Type), Type: field.Type}
	}
	return s
}

func (f *File) estimate(index int, t types.Type) types.ColumnStats {
	var all, largest types.ColumnStats
	var largestRows int64
	for g, group := range f.groups {
		own := f.Stats(g, index, t)
		if own.Distinct == 0 && t.Layout() == types.LayoutBytes {
			own.Distinct = f.dictionarySize(g, index)
		}
		if all = all.Covering(own); group.Rows > largestRows {
			largest, largestRows = own, group.Rows
		}
	}
	// One group's count tells the file's only if its values repeat, and it has about the file's range, as a sorted date has not.
	const repeats = 10
	if len(f.groups) > 1 && (largest.Distinct*repeats > largestRows || 2*largest.Width() < all.Width()) || largest.Distinct == 0 {
		all.Distinct = 0
	}
	return all
}

// dictionarySize guesses the count of a chunk's strings from their bytes, for the writers that do not give it.
func (f *File) dictionarySize(group, index int) int64 {
	const headerBytes, bytesPerString, fullBytes = 14, 10, 256 << 10
	if leaf := f.columns[index]; leaf.element != nil {
		chunk := &f.groups[group].Chunks[leaf.index]
		if size := chunk.DataOffset - chunk.DictionaryOffset; chunk.DictionaryOffset > 0 && size > 0 && size < fullBytes {
			return max((size-headerBytes)/bytesPerString, 2)
		}
	}
	return 0
}
