package keys

import (
	"math/bits"
	"slices"

	"skep/exec/vector"
	"skep/sql/types"
)

// codeMemo remembers the group of each combination of dictionary codes and integers, so that strings are hashed and
// compared once for each combination, not for each row. It holds for as long as the dictionaries stay the same.
type codeMemo struct {
	columns []memoColumn
	// groups has each combination's group plus one. It is indexed by the codes themselves, or else by numbers' ids.
	groups  []int32
	numbers *Grouper

	// exact says that a new combination is sure to be a new key.
	exact bool

	rows, misses int
	// compared counts the combinations that were looked up by their strings, and proved those that were new keys.
	compared, proved int
	codes            *vector.Vector
	unknown          []int32
	picked           *vector.Batch
}

// memoColumn says what a key adds to the one number that stands for all the codes of a row.
type memoColumn struct {
	dict *vector.Vector
	// twin is an earlier column with the same codes, as the columns from one side of a join have, or else this one.
	twin               int
	stride, nullStride int64
}

// directCodesPerRow bounds the combinations that index an array, by the rows of the first batch.
const directCodesPerRow = 64

// newCodeMemo gives nil unless every key is an integer or has a dictionary. It also fits all that previous did.
func newCodeMemo(in *vector.Batch, previous *codeMemo) *codeMemo {
	m := &codeMemo{columns: make([]memoColumn, len(in.Columns)), codes: vector.New(types.BigInt), picked: vector.NewBatch(in.Types())}
	m.exact = !slices.ContainsFunc(in.Columns, func(column *vector.Vector) bool {
		return column.Dict != nil && (column.Nulls != nil || !column.Dict.IsDistinct())
	})
	numberTypes, combinations := []types.Type{types.BigInt}, int64(1)
	for c, column := range in.Columns {
		if column.Dict == nil {
			if numberTypes = append(numberTypes, column.Type); column.Type.Layout() != types.LayoutInt {
				return nil
			}
			continue
		}
		own := &m.columns[c]
		own.dict, own.twin = column.Dict, slices.IndexFunc(in.Columns, func(other *vector.Vector) bool { return sameCodes(column, other) })
		if previous != nil && previous.columns[c].dict == own.dict && previous.columns[c].twin != own.twin {
			own.twin = c
		}
		if bits.Len64(uint64(combinations))+bits.Len(uint(own.dict.Len))*vector.Bit(own.twin == c) > 60 {
			return nil
		}
		if own.twin == c {
			own.stride, combinations = combinations, combinations*int64(own.dict.Len)
		}
		if column.Nulls != nil || previous != nil && previous.columns[c].nullStride != 0 {
			own.nullStride, combinations = combinations, combinations*2
		}
	}
	if len(numberTypes) == 1 && combinations <= directCodesPerRow*int64(in.Len) {
		m.groups = make([]int32, combinations)
	} else {
		m.numbers = NewGrouper(numberTypes)
	}
	return m
}

func sameCodes(a, b *vector.Vector) bool {
	return b.Dict != nil && a.Dict.Len == b.Dict.Len && slices.Equal(a.Codes, b.Codes)
}

func (m *codeMemo) fits(in *vector.Batch) bool {
	for c, column := range in.Columns {
		own := m.columns[c]
		if column.Dict != own.dict || own.dict != nil &&
			(column.Nulls != nil && own.nullStride == 0 || own.twin != c && !sameCodes(column, in.Columns[own.twin])) {
			return false
		}
	}
	return true
}

func (m *codeMemo) size() int64 {
	if m.numbers == nil {
		return 4 * int64(len(m.groups))
	}
	return 4*int64(len(m.groups)) + m.numbers.Size()
}

// assign sets ids, and calls lookUp for the rows whose combination is new.
func (m *codeMemo) assign(in *vector.Batch, ids []int32, lookUp func(*vector.Batch, []int32)) {
	m.codes.Reset(in.Len)
	codes := m.codes.Ints
	clear(codes)
	numbers := &vector.Batch{Len: in.Len, Columns: []*vector.Vector{m.codes}}
	for c, column := range in.Columns {
		switch own := m.columns[c]; {
		case own.dict == nil:
			numbers.Columns = append(numbers.Columns, column)
		case own.twin == c:
			addDigits(codes, column.Codes, own.stride)
			fallthrough
		default:
			addDigits(codes[:len(column.Nulls)], vector.BoolBytes(column.Nulls), own.nullStride)
		}
	}
	if m.numbers != nil {
		m.numbers.Assign(numbers, ids)
		m.groups = append(m.groups, make([]int32, m.numbers.Len()-len(m.groups))...)
		for i, id := range ids[:in.Len] {
			codes[i] = int64(id)
		}
	}
	m.rows += in.Len
	if m.unknown = recall(m.groups, codes, ids, m.unknown[:0]); len(m.unknown) == 0 {
		return
	}
	m.misses += len(m.unknown)
	m.picked.Gather(in, m.unknown)
	lookUp(m.picked, ids[:len(m.unknown)])
	for i, row := range m.unknown {
		m.groups[codes[row]] = ids[i] + 1
	}
	recall(m.groups, codes, ids, nil)
}

//go:noinline
func addDigits[T int32 | uint8](sums []int64, digits []T, stride int64) {
	for i, digit := range digits[:len(sums)] {
		sums[i] += int64(digit) * stride
	}
}

// recall appends to unknown the first row of each combination that has no group yet.
//
//go:noinline
func recall(groups []int32, codes []int64, ids, unknown []int32) []int32 {
	const pending = -1
	ids = ids[:len(codes)]
	for i, code := range codes {
		next := groups[code]
		if next == 0 {
			groups[code], unknown = pending, append(unknown, int32(i))
		}
		ids[i] = next - 1
	}
	return unknown
}
