package keys

import (
	"math"
	"math/bits"
	"slices"

	"skep/exec/vector"
	"skep/sql/types"
)

type groupingForm uint8

// A Grouper starts with the cheapest form that its types allow, and moves down this list when the values demand it.
const (
	// byRuns needs no table: one integer key has never decreased.
	byRuns groupingForm = iota
	// byWords packs all the keys into a word, which indexes an array or is hashed.
	byWords
	byHash
)

const maxDirectSlots = 1 << 22

// Grouper numbers the distinct keys that it is shown, from zero. NULL is a key like any other.
type Grouper struct {
	// MayRepeat lets a key have several groups where that saves work, as a combiner may.
	MayRepeat bool

	general table
	form    groupingForm
	rows    int
	scratch Scratch

	fields []packedField
	direct []int32
	hashed wordTable

	memo *codeMemo
	// unindexed is set while an exact memo has seen every row, so that general has needed no slots.
	unindexed bool
	// memoRows and memoMisses add up all the memos so far.
	memoRows, memoMisses int
}

// packedField is a key's digit in a packed word: zero for NULL, else the value less low, plus one.
type packedField struct {
	low          int64
	span, stride uint64
	// seenLow and seenHigh bound the values met; the span is wider, so that it seldom has to grow.
	seenLow, seenHigh int64
}

// NewGrouper takes keys of the given types.
func NewGrouper(keyTypes []types.Type) *Grouper {
	g := &Grouper{general: table{keys: vector.NewBatch(keyTypes)}, form: byWords, fields: make([]packedField, len(keyTypes))}
	for i, t := range keyTypes {
		g.fields[i].seenLow, g.fields[i].seenHigh = math.MaxInt64, math.MinInt64
		switch t.Layout() {
		case types.LayoutInt:
			if len(keyTypes) == 1 {
				g.form = byRuns
			}
		default:
			g.form = byHash
		}
	}
	return g
}

// Keys holds each group's key, by id.
func (g *Grouper) Keys() *vector.Batch { return g.general.keys }

// Len counts the groups.
func (g *Grouper) Len() int { return g.general.keys.Len }

// Hashes reports whether keys are found by hashing, which is slow once the table outgrows the processor's cache.
func (g *Grouper) Hashes() bool { return g.form != byRuns && g.direct == nil }

// Size is the memory in use, in bytes.
func (g *Grouper) Size() int64 {
	size := g.Keys().KeptSize() + int64(8*len(g.general.slots)+4*len(g.direct)+16*len(g.hashed.slots))
	if g.memo != nil {
		size += g.memo.size()
	}
	return size
}

// Assign sets each row's group in ids, making new groups as needed.
func (g *Grouper) Assign(in *vector.Batch, ids []int32) {
	g.rows += in.Len
	if g.form == byRuns {
		if g.assignRuns(in, ids) {
			return
		}
		g.form = byWords
	}
	if g.form == byWords {
		if g.assignWords(in, ids) {
			return
		}
		g.form, g.fields, g.direct, g.hashed = byHash, nil, nil, wordTable{}
		g.general.indexKeys()
	}
	if g.prepareMemo(in) {
		g.memo.assign(in, ids, g.assignNewCodes)
		return
	}
	if g.memo != nil {
		// It will not know these rows' keys.
		g.memo.exact = false
	}
	g.assignByHash(in, ids)
}

func (g *Grouper) assignByHash(in *vector.Batch, ids []int32) {
	if g.unindexed {
		g.unindexed = false
		g.general.indexKeys()
	}
	g.general.look(in, ids, true, &g.scratch)
}

// assignNewCodes stops comparing strings once new codes have shown themselves to be new keys.
func (g *Grouper) assignNewCodes(in *vector.Batch, ids []int32) {
	const trialRows = 4000
	m, before := g.memo, g.Len()
	if m.exact || g.MayRepeat && m.compared > trialRows && m.proved > m.compared/20*19 {
		g.unindexed = g.unindexed || m.exact
		for i := range ids {
			ids[i] = int32(before + i)
		}
		g.Keys().Keep(in, nil)
		return
	}
	g.assignByHash(in, ids)
	m.compared, m.proved = m.compared+in.Len, m.proved+g.Len()-before
}

// prepareMemo reports whether the batch can go through a memo, and memos have not proved useless.
func (g *Grouper) prepareMemo(in *vector.Batch) bool {
	const trialRows, setUpCost = 100_000, 200
	if !slices.ContainsFunc(in.Columns, func(column *vector.Vector) bool { return column.Dict != nil }) {
		return false
	}
	if g.memo != nil {
		g.memoRows, g.memoMisses = g.memoRows+g.memo.rows, g.memoMisses+g.memo.misses
		g.memo.rows, g.memo.misses = 0, 0
	}
	switch fits := g.memo != nil && g.memo.fits(in); {
	case fits && g.memo.exact:
	case g.memoMisses > trialRows && g.memoMisses > g.memoRows/4*3:
		g.memo = nil
	case !fits:
		if g.memo, g.memoMisses = newCodeMemo(in, g.memo), g.memoMisses+setUpCost; g.memo != nil && g.Len() > 0 {
			g.memo.exact = false
		}
	}
	return g.memo != nil
}

func (g *Grouper) assignRuns(in *vector.Batch, ids []int32) bool {
	column, count := in.Columns[0], g.Len()
	if column.Nulls != nil || column.Highs != nil || column.Ints[0] == math.MinInt64 {
		return false
	}
	previous := int64(math.MinInt64)
	if count > 0 {
		previous = g.Keys().Columns[0].Ints[count-1]
	}
	g.scratch.created = vector.Resize(g.scratch.created, in.Len)
	created, rising := numberRuns(column.Ints, previous, int32(count-1), ids, g.scratch.created)
	if rising {
		g.Keys().AppendRows(in, created)
	}
	return rising
}

//go:noinline
func numberRuns(values []int64, previous int64, last int32, ids, created []int32) ([]int32, bool) {
	ids = ids[:len(values)]
	n := 0
	for i, value := range values {
		if value < previous {
			return nil, false
		}
		created[n] = int32(i)
		n += vector.Bit(value != previous)
		ids[i] = last + int32(n)
		previous = value
	}
	return created[:n], true
}

func (g *Grouper) assignWords(in *vector.Batch, ids []int32) bool {
	for _, column := range in.Columns {
		if column.Highs != nil {
			return false
		}
	}
	for g.direct == nil && 2*(g.Len()+in.Len) > len(g.hashed.slots) || !g.pack(in) {
		if !g.layOut(in) {
			return false
		}
	}
	g.Keys().AppendRows(in, g.insertWords(ids, g.Len()))
	return true
}

func (g *Grouper) insertWords(ids []int32, count int) []int32 {
	s := &g.scratch
	if g.direct != nil {
		s.created = insertDirect(g.direct, s.words, ids, int32(count), s.created[:0])
	} else {
		s.created = g.hashed.insert(s.words, ids, int32(count), s.created[:0])
	}
	return s.created
}

//go:noinline
func insertDirect(direct []int32, words []uint64, ids []int32, count int32, created []int32) []int32 {
	ids = ids[:len(words)]
	for i, word := range words {
		next := direct[word]
		if next == 0 {
			count++
			next, direct[word] = count, count
			created = append(created, int32(i))
		}
		ids[i] = next - 1
	}
	return created
}

// pack fills the scratch words, unless a value lies outside its field.
func (g *Grouper) pack(in *vector.Batch) bool {
	g.scratch.words = vector.Resize(g.scratch.words, in.Len)
	words := g.scratch.words
	clear(words)
	for i, column := range in.Columns {
		field := &g.fields[i]
		if !packDigits(words, column.Ints, column.Nulls, field.low, field.span, field.stride) {
			return false
		}
	}
	return true
}

//go:noinline
func packDigits(words []uint64, values []int64, nulls []bool, low int64, span, stride uint64) bool {
	if nulls == nil {
		for i, value := range values[:len(words)] {
			digit := uint64(value - low)
			if digit >= span {
				return false
			}
			words[i] += (digit + 1) * stride
		}
		return true
	}
	nulls = nulls[:len(words)]
	for i, value := range values[:len(words)] {
		digit := (uint64(value-low) + 1) & uint64(vector.Bit(nulls[i])-1)
		if digit > span || digit == 0 && !nulls[i] {
			return false
		}
		words[i] += digit * stride
	}
	return true
}

// layOut widens the fields to hold in, and rebuilds the table. It fails if the keys no longer fit in a word.
func (g *Grouper) layOut(in *vector.Batch) bool {
	slots, old, same := uint64(1), g.hashed, true
	for i, column := range in.Columns {
		field, before := &g.fields[i], g.fields[i]
		if !field.cover(column, g.Keys().Columns[i]) {
			return false
		}
		field.stride, same = slots, same && field.low == before.low && field.span == before.span
		var overflow uint64
		if overflow, slots = bits.Mul64(slots, field.span+1); overflow != 0 {
			return false
		}
	}
	g.direct, g.hashed = nil, wordTable{}
	if slots <= uint64(max(min(32*g.rows, maxDirectSlots), 16*g.Len())) {
		g.direct = make([]int32, slots)
	} else {
		g.hashed = newWordTable(max(g.Len()*3/2, min(3*g.Len(), cachedBytes/8)) + 2*in.Len)
		if same && old.slots != nil {
			g.hashed.takeOver(&old)
			return true
		}
	}
	stored, ids := vector.NewBatch(g.Keys().Types()), make([]int32, min(g.Len(), vector.BatchSize))
	for from := 0; from < g.Len(); from += vector.BatchSize {
		stored.Slice(g.Keys(), from, min(from+vector.BatchSize, g.Len()))
		g.pack(stored)
		g.insertWords(ids, from)
	}
	return true
}

func (f *packedField) cover(column, stored *vector.Vector) bool {
	for _, v := range []*vector.Vector{column, stored} {
		low, high := v.Bounds()
		f.seenLow, f.seenHigh = min(f.seenLow, low), max(f.seenHigh, high)
	}
	if f.seenLow > f.seenHigh || uint64(f.seenLow-f.low) < f.span && uint64(f.seenHigh-f.low) < f.span {
		return true
	}
	const limit = 1 << 60
	if f.seenLow < -limit || f.seenHigh > limit {
		return false
	}
	// A first batch in random order shows nearly the whole range; after a miss, leave room to double.
	width := f.seenHigh - f.seenLow + 1
	margin := width / 64
	if f.span > 0 {
		margin = width / 2
	}
	f.low, f.span = f.seenLow-margin, uint64(width+2*margin)
	return true
}
