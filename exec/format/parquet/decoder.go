package parquet

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"

	"skep/exec/column"
	"skep/exec/vector"
	"skep/sql/types"
)

// Decoder turns column chunks into column.Chunks. It belongs to one goroutine at a time.
type Decoder struct {
	// FewRows says that the next chunk will only have some of its rows fetched, so its values need not be put in their places.
	FewRows bool

	pages pageReader

	// keep says that the chunk in hand must not use the buffers below.
	keep    bool
	chunk   column.Chunk
	flat    vector.Vector
	nulls   []bool
	packed  []byte
	offsets []int32
	spread  []int32
	// identity counts from zero.
	identity []int32
	// refused counts the values of the chunk in hand that its type cannot hold.
	refused int
}

// NewDecoder makes a Decoder with no buffers yet.
func NewDecoder() *Decoder { return &Decoder{} }

// Decode reads a column of a row group as a wanted type. With keep, the chunk is new and as small as it can be made.
// Without, it lasts until the Decoder's next use.
func (d *Decoder) Decode(r io.ReaderAt, f *File, group, index int, want types.Type, keep bool) (*column.Chunk, error) {
	top := f.columns[index]
	chunk := &d.chunk
	if d.keep = keep; keep {
		chunk = &column.Chunk{}
	}
	*chunk = column.Chunk{Rows: f.Rows(group)}
	d.refused = 0
	var err error
	if top.element == nil || want.IsNested() {
		err = assembler{d, r, f, group}.fill(chunk, top, want)
	} else if err = d.pages.read(r, f, group, top, true); err == nil {
		err = d.fill(chunk, want)
	}
	if err != nil {
		return nil, explain(f.path, fmt.Errorf("column %q of row group %d: %w", top.name, group, err))
	}
	if d.refused > 0 {
		chunk.Notice = fmt.Sprintf("column %s has %d value(s) that type %s cannot hold, read as NULL, in row group %d of %s",
			top.name, d.refused, want, group, f.path)
	}
	return chunk, nil
}

// buffer returns n elements of new or of reused memory.
func buffer[T any](reused *[]T, n int, keep bool) []T {
	if keep {
		return make([]T, n)
	}
	*reused = vector.Resize(*reused, n)
	return *reused
}

func (d *Decoder) fill(chunk *column.Chunk, want types.Type) error {
	pages := &d.pages
	if present := len(pages.codes) + pages.values.count; present < chunk.Rows {
		chunk.Nulls = buffer(&d.nulls, chunk.Rows, d.keep)
		copy(chunk.Nulls, pages.absent)
		for i, level := range pages.definitions {
			chunk.Nulls[i] = level == 0
		}
	}
	if pages.coded() {
		dictionary, err := pages.dictionary.as(pages.leaf, want)
		if err != nil {
			return err
		}
		return d.fillCoded(chunk, dictionary, pages.codes)
	}
	values, err := pages.values.as(pages.leaf, want)
	if err != nil {
		return err
	}
	if chunk.Nulls != nil && d.defers(values) {
		for len(d.identity) < values.Len {
			d.identity = append(d.identity, int32(len(d.identity)))
		}
		d.fillEntries(chunk, values, d.identity[:values.Len])
		return nil
	}
	if d.keep && values.Len > 0 && values.Nulls == nil {
		if least, span, ok := integerRange(values); ok {
			chunk.Base, chunk.MaxCode = least, span
			d.packIntegers(chunk, values.Ints)
			return nil
		}
		if dictionary, codes, ok := findDictionary(values); ok {
			return d.fillCoded(chunk, dictionary, codes)
		}
	}
	d.fillFlat(chunk, values)
	return nil
}

// integerRange reports whether the values are integers that lie within 32 bits of the least.
func integerRange(v *vector.Vector) (least int64, span uint32, ok bool) {
	if v.Type.Layout() != types.LayoutInt || v.Highs != nil || v.Nulls != nil {
		return 0, 0, false
	}
	least, most := v.Bounds()
	return least, uint32(most - least), uint64(most-least) <= math.MaxUint32
}

func (d *Decoder) fillCoded(chunk *column.Chunk, dictionary *vector.Vector, codes []int32) error {
	if err := checkCodes(codes, dictionary.Len); err != nil {
		return err
	}
	if dictionary.Type.Layout() == types.LayoutBytes && dictionary.Nulls == nil {
		d.fillText(chunk, dictionary, codes)
		return nil
	}
	if d.defers(dictionary) {
		d.fillEntries(chunk, dictionary, codes)
		return nil
	}
	least, span, ok := integerRange(dictionary)
	if !ok {
		values := &vector.Vector{Type: dictionary.Type}
		values.Gather(dictionary, codes)
		d.fillFlat(chunk, values)
		return nil
	}
	chunk.Base, chunk.MaxCode = least, span
	d.offsets = vector.Resize(d.offsets, dictionary.Len)
	consecutive := true
	for code, value := range dictionary.Ints {
		d.offsets[code] = int32(value - least)
		consecutive = consecutive && value-least == int64(code)
	}
	if consecutive {
		d.packCodes(chunk, codes, nil)
	} else {
		d.packCodes(chunk, codes, d.offsets)
	}
	return nil
}

func (d *Decoder) defers(values *vector.Vector) bool {
	return d.FewRows && !d.keep && values.Nulls == nil && values.Len > 0
}

func (d *Decoder) fillEntries(chunk *column.Chunk, entries *vector.Vector, codes []int32) {
	if chunk.Nulls != nil {
		codes = spreadCodes(buffer(&d.spread, chunk.Rows, false), codes, chunk.Nulls)
	}
	chunk.Entries, chunk.Codes32 = entries, unsafecast.Slice[uint32](codes)
}

// fillText shares the dictionary of a chunk that is kept, if it is so small that other chunks are likely to have the same.
func (d *Decoder) fillText(chunk *column.Chunk, dictionary *vector.Vector, codes []int32) {
	const rowsPerString = 8
	var renumbered []int32
	if d.keep && dictionary.Len <= min(vector.BatchSize, len(codes)/rowsPerString) {
		chunk.Dict, renumbered = column.Share(dictionary)
	} else {
		chunk.Dict = ownCopy(dictionary).Lasting()
	}
	chunk.MaxCode = uint32(chunk.Dict.Len - 1)
	d.packCodes(chunk, codes, renumbered)
}

func ownCopy(v *vector.Vector) *vector.Vector {
	own := vector.New(v.Type)
	own.Reserve(v.Len, int(totalLength(v.Spans)))
	own.Append(v)
	return own
}

func (d *Decoder) fillFlat(chunk *column.Chunk, values *vector.Vector) {
	if chunk.Flat = &d.flat; d.keep {
		chunk.Flat = ownCopy(values)
	} else {
		d.flat = *values
	}
	d.spreadVector(chunk.Flat, chunk.Nulls)
	chunk.Nulls = chunk.Flat.Nulls
}

// spreadVector puts a NULL between the values wherever nulls says, in place if there is room.
func (d *Decoder) spreadVector(v *vector.Vector, nulls []bool) {
	refusals := v.Nulls
	for _, refused := range refusals {
		d.refused += vector.Bit(refused)
	}
	if nulls == nil {
		return
	}
	if v.Len, v.Nulls = len(nulls), nulls; refusals != nil {
		v.AddNulls(spread(slices.Clone(refusals), nulls))
	}
	switch v.Type.Layout() {
	case types.LayoutInt:
		if v.Ints = spread(v.Ints, nulls); v.Highs != nil {
			v.Highs = spread(v.Highs, nulls)
		}
	case types.LayoutFloat:
		v.Floats = spread(v.Floats, nulls)
	default:
		// The empty spans are kept in order with the rest, for searches that run over the whole of Data.
		v.Spans = spread(v.Spans, nulls)
		var end uint32
		for i, span := range v.Spans {
			if nulls[i] {
				v.Spans[i].Start = end
			} else {
				end = span.Start + span.Len
			}
		}
	}
}

// spread leaves zeros under the NULLs.
func spread[T any](values []T, nulls []bool) []T {
	if nulls == nil {
		return values
	}
	var zero T
	next := len(values)
	grow(&values, len(nulls)-next)
	for i := len(nulls) - 1; i >= next; i-- {
		if nulls[i] {
			values[i] = zero
		} else {
			next--
			values[i] = values[next]
		}
	}
	return values
}
