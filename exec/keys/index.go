package keys

import (
	"math/bits"

	"skep/exec/vector"
	"skep/sql/types"
)

// Index numbers the keys of a join's build side. Once made it is only read, so tasks share it.
type Index struct {
	count int

	// Integer keys are packed into a word. It is looked up by its rank in a bitmap if the words are dense, else hashed.
	fields []indexField
	bitmap *Filter
	ranks  []int32
	hashed wordTable

	general *table
}

type indexField struct {
	low          int64
	span, stride uint64
}

// outside is the word of a row that can match nothing. No key packs to it.
const outside = 1 << 63

// NewIndex keeps in. It also gives each row's id, which is Missing if a NULL keeps it from matching.
// Without keys, all rows have one id.
func NewIndex(in *vector.Batch, nullSafe []bool) (*Index, []int32) {
	x, ids := &Index{}, make([]int32, in.Len)
	switch span, packs := x.layOut(in, nullSafe); {
	case !packs:
		x.general, x.count = newRowTable(in, ids), in.Len
	case fitsBitmap(span, in.Len):
		x.bitmap = &Filter{Bits: make([]uint64, span/64+1)}
		part, s := vector.NewBatch(in.Types()), &Scratch{}
		for from := 0; from < in.Len; from += vector.BatchSize {
			part.Slice(in, from, min(from+vector.BatchSize, in.Len))
			setBits(x.bitmap.Bits, x.pack(part, s), span)
		}
		x.rankBits()
		inParallel(in, func(part *vector.Batch, from int, s *Scratch) { x.Find(part, ids[from:from+part.Len], s) })
	default:
		x.hashed, x.count = newWordTable(in.Len), in.Len
		words := make([]uint64, in.Len)
		inParallel(in, func(part *vector.Batch, from int, s *Scratch) { copy(words[from:], x.pack(part, s)) })
		inParallel(in, func(part *vector.Batch, from int, _ *Scratch) { x.hashed.claim(words, from, ids[from:from+part.Len]) })
	}
	for k, column := range in.Columns {
		if !nullSafe[k] {
			dropNulls(ids, column.Nulls)
		}
	}
	return x, ids
}

func dropNulls(ids []int32, nulls []bool) {
	for i, null := range nulls {
		ids[i] |= -int32(vector.Bit(null))
	}
}

// fitsBitmap reports whether a bit for each possible key costs little beside the rows themselves.
func fitsBitmap(span uint64, rows int) bool {
	return span <= max(min(1024*uint64(rows), 1<<26), 64*uint64(rows), 1<<16)
}

// layOut gives the number of possible words, if the keys fit in one.
func (x *Index) layOut(in *vector.Batch, nullSafe []bool) (words uint64, ok bool) {
	words = 1
	x.fields = make([]indexField, len(in.Columns))
	for k := len(in.Columns) - 1; k >= 0; k-- {
		column := in.Columns[k]
		if column.Type.Layout() != types.LayoutInt || column.Highs != nil || nullSafe[k] && column.Nulls != nil {
			return 0, false
		}
		low, high := column.Bounds()
		if low > high {
			low, high = 0, 0
		}
		x.fields[k] = indexField{low: low, span: uint64(high-low) + 1, stride: words}
		var overflow uint64
		if overflow, words = bits.Mul64(words, x.fields[k].span); overflow != 0 || words == 0 || words >= outside {
			return 0, false
		}
	}
	return words, true
}

func (x *Index) pack(in *vector.Batch, s *Scratch) []uint64 {
	s.words = vector.Resize(s.words, in.Len)
	clear(s.words)
	for k, column := range in.Columns {
		packOrMiss(s.words, column.Ints, x.fields[k])
		for i, null := range column.Nulls {
			s.words[i] |= uint64(vector.Bit(null)) << 63
		}
		for i, high := range column.Highs {
			s.words[i] |= uint64(vector.Bit(high != column.Ints[i]>>63)) << 63
		}
	}
	return s.words
}

//go:noinline
func packOrMiss(words []uint64, values []int64, field indexField) {
	for i, value := range values[:len(words)] {
		digit := uint64(value - field.low)
		word := words[i] + digit*field.stride
		if digit >= field.span {
			word = outside
		}
		words[i] = word
	}
}

//go:noinline
func setBits(bitmap, words []uint64, span uint64) {
	for _, word := range words {
		if word < span {
			bitmap[word/64] |= 1 << (word % 64)
		}
	}
}

func (x *Index) rankBits() {
	x.ranks = make([]int32, len(x.bitmap.Bits))
	for i, word := range x.bitmap.Bits {
		x.ranks[i] = int32(x.count)
		x.count += bits.OnesCount64(word)
	}
}

// Len is above every id.
func (x *Index) Len() int { return x.count }

// Find sets each row's id, or Missing. A Scratch serves one Index. The id of a key with a NULL may be one that no build row has.
func (x *Index) Find(in *vector.Batch, ids []int32, s *Scratch) {
	switch {
	case x.general != nil && len(in.Columns) == 1 && x.knowsDictionary(in.Columns[0], s):
		vector.GatherSlice(ids, s.dictIDs, in.Columns[0].Codes)
		for i, null := range in.Columns[0].Nulls {
			if null {
				ids[i] = s.dictIDs[s.dict.Len]
			}
		}
	case x.general != nil:
		x.general.look(in, ids, false, s)
	case x.bitmap == nil:
		x.hashed.find(x.pack(in, s), ids, s)
	case len(in.Columns) == 1 && in.Columns[0].Highs == nil:
		findRanks(x.bitmap.Bits, x.ranks, in.Columns[0].Ints, x.fields[0].low, ids)
		dropNulls(ids, in.Columns[0].Nulls)
	default:
		findRanks(x.bitmap.Bits, x.ranks, x.pack(in, s), 0, ids)
	}
}

// knowsDictionary looks up a column's whole dictionary, once it has met twice as many rows as that has strings.
func (x *Index) knowsDictionary(column *vector.Vector, s *Scratch) bool {
	if column.Dict != s.dict {
		s.dict, s.dictRows, s.dictIDs = column.Dict, 0, s.dictIDs[:0]
	}
	if s.dictRows += column.Len; s.dict == nil || len(s.dictIDs) > 0 || s.dictRows < 2*s.dict.Len {
		return len(s.dictIDs) > 0
	}
	s.dictIDs = vector.Resize(s.dictIDs, s.dict.Len+1)
	whole, part := &vector.Batch{Columns: []*vector.Vector{s.dict}}, vector.NewBatch([]types.Type{column.Type})
	for from := 0; from < s.dict.Len; from += vector.BatchSize {
		part.Slice(whole, from, min(from+vector.BatchSize, s.dict.Len))
		x.general.look(part, s.dictIDs[from:], false, s)
	}
	x.general.look(&vector.Batch{Len: 1, Columns: []*vector.Vector{vector.Of(column.Type, types.NullValue)}}, s.dictIDs[s.dict.Len:], false, s)
	return true
}

//go:noinline
func findRanks[T int64 | uint64](bitmap []uint64, ranks []int32, values []T, low T, ids []int32) {
	ids, ranks = ids[:len(values)], ranks[:len(bitmap)]
	for i, value := range values {
		bit := uint64(value - low)
		id := int32(Missing)
		if at := bit / 64; at < uint64(len(bitmap)) {
			upTo := bitmap[at] << (63 - bit%64)
			id = (ranks[at] + int32(bits.OnesCount64(upTo)) - 1) | ^int32(int64(upTo)>>63)
		}
		ids[i] = id
	}
}

// Filter describes the values of one key column, reusing the index's bitmap where it can.
func (x *Index) Filter(column *vector.Vector) *Filter {
	if x.bitmap == nil || len(x.fields) != 1 {
		return NewFilter(column)
	}
	field := x.fields[0]
	return &Filter{Bits: x.bitmap.Bits, HasRange: true, Low: field.low, High: field.low + int64(field.span-1), Full: uint64(x.count) == field.span}
}
