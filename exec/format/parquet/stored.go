package parquet

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"skep/exec/format/parquet/encoding"
	"skep/exec/format/parquet/metadata"
	"skep/exec/vector"
	"skep/sql/sqlerr"
)

var errChunkTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded,
	"a column of one row group holds more than %d values or 2 GiB", maxChunkValues).WithHint("Write the file with smaller row groups.")

// stored is values of one physical type, none of them NULL. Booleans and integers are ints; INT96 and both kinds of
// byte array are spans of data.
type stored struct {
	count  int
	ints   []int64
	floats []float64
	spans  []vector.Span
	data   []byte

	// While the numbers are borrowed from a page, their own buffers wait here.
	borrowed  bool
	ownInts   []int64
	ownFloats []float64

	view    vector.Vector
	numbers []int64
	levels  []int32
}

func (s *stored) reset() {
	if s.borrowed {
		s.ints, s.floats, s.borrowed = s.ownInts, s.ownFloats, false
	}
	s.count, s.ints, s.floats, s.spans, s.data = 0, s.ints[:0], s.floats[:0], s.spans[:0], s.data[:0]
}

// grow lengthens a slice and returns the new part, whose content is unspecified.
func grow[T any](values *[]T, n int) []T {
	start := len(*values)
	*values = slices.Grow(*values, n)[:start+n]
	return (*values)[start:]
}

func isBytes(e *metadata.Element) bool { return e.Type == format.Int96 || e.Type >= format.ByteArray }

// valueBytes is the size of a value, or zero for a boolean or a byte array.
func valueBytes(e *metadata.Element) int {
	switch e.Type {
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	case format.FixedLenByteArray:
		return e.Length
	}
	return 0
}

// appendBound adds a minimum or a maximum from the footer.
func (s *stored) appendBound(e *metadata.Element, bound []byte) bool {
	if e.Type == format.ByteArray {
		bound = append(binary.LittleEndian.AppendUint32(nil, uint32(len(bound))), bound...)
	} else if len(bound) != max(valueBytes(e), 1) {
		return false
	}
	s.data = append(s.data, bound...)
	return s.appendPage(e, format.Plain, s.data[len(s.data)-len(bound):], 1) == nil
}

// borrowPage takes a plain page of 64-bit numbers as all the values, where it lies. It reports false for any other.
func (s *stored) borrowPage(e *metadata.Element, page []byte, n int) bool {
	if e.Type != format.Int64 && e.Type != format.Double || n > len(page)/8 {
		return false
	}
	s.ownInts, s.ownFloats, s.borrowed, s.count = s.ints, s.floats, true, n
	if e.Type == format.Int64 {
		s.ints = unsafecast.Slice[int64](page)[:n:n]
	} else {
		s.floats = unsafecast.Slice[float64](page)[:n:n]
	}
	return true
}

// appendPage adds n values. Bytes are not copied: for their types the page must be the end of s.data.
func (s *stored) appendPage(e *metadata.Element, scheme format.Encoding, page []byte, n int) error {
	if n == 0 {
		return nil
	}
	s.count += n
	integer := e.Type == format.Int32 || e.Type == format.Int64
	switch {
	case scheme == format.Plain && e.Type == format.Boolean:
		return s.appendBits(page, n)
	case scheme == format.Plain && e.Type == format.ByteArray:
		return s.appendPrefixed(page, n)
	case scheme == format.Plain:
		return s.appendFixed(e, page, n)
	case scheme == format.ByteStreamSplit && valueBytes(e) > 0:
		return s.appendSplit(e, page, n)
	case scheme == format.RLE && e.Type == format.Boolean:
		return s.appendBooleanRuns(page, n)
	case scheme == format.DeltaBinaryPacked && integer:
		out := grow(&s.ints, n)
		_, err := encoding.ReadDelta(out, page)
		if e.Type == format.Int32 {
			for i, value := range out {
				out[i] = int64(int32(value))
			}
		}
		return err
	case scheme == format.DeltaLengthByteArray && e.Type == format.ByteArray:
		return s.appendMeasured(page, n)
	case scheme == format.DeltaByteArray && e.Type >= format.ByteArray:
		return s.appendFrontCoded(e, page, n)
	}
	return sqlerr.Unsupported("the encoding " + scheme.String() + " for " + e.Type.String())
}

func (s *stored) appendBits(page []byte, n int) error {
	if n > 8*len(page) {
		return encoding.ErrTruncated
	}
	out := grow(&s.ints, n)
	for i := range out {
		out[i] = int64(page[i/8] >> (i % 8) & 1)
	}
	return nil
}

func (s *stored) appendBooleanRuns(page []byte, n int) error {
	if len(page) < 4 {
		return encoding.ErrTruncated
	}
	s.levels = vector.Resize(s.levels, n)
	err := encoding.ReadHybrid(s.levels, page[4:], 1)
	widen(grow(&s.ints, n), s.levels)
	return err
}

//go:noinline
func widen[From int32 | float32, To int64 | float64](out []To, in []From) {
	in = in[:len(out)]
	for i, value := range in {
		out[i] = To(value)
	}
}

// appendFixed casts the page, as Skep runs only on little-endian machines.
func (s *stored) appendFixed(e *metadata.Element, page []byte, n int) error {
	size := valueBytes(e)
	if n > len(page)/size {
		return encoding.ErrTruncated
	}
	switch e.Type {
	case format.Int32:
		widen(grow(&s.ints, n), unsafecast.Slice[int32](page))
	case format.Int64:
		copy(unsafecast.Slice[byte](grow(&s.ints, n)), page)
	case format.Float:
		widen(grow(&s.floats, n), unsafecast.Slice[float32](page))
	case format.Double:
		copy(unsafecast.Slice[byte](grow(&s.floats, n)), page)
	default:
		start := len(s.data) - len(page)
		spans := grow(&s.spans, n)
		for i := range spans {
			spans[i] = vector.Span{Start: uint32(start + i*size), Len: uint32(size)}
		}
	}
	return nil
}

// appendSplit puts each value's bytes together again.
func (s *stored) appendSplit(e *metadata.Element, page []byte, n int) error {
	size := valueBytes(e)
	if n > len(page)/size {
		return encoding.ErrTruncated
	}
	streams := slices.Clone(page)
	if !isBytes(e) {
		page = make([]byte, n*size)
	}
	for b := range size {
		for i, c := range streams[b*n : (b+1)*n] {
			page[i*size+b] = c
		}
	}
	return s.appendFixed(e, page, n)
}

func (s *stored) appendPrefixed(page []byte, n int) error {
	if n > len(page)/4 {
		return encoding.ErrTruncated
	}
	data, at := s.data, len(s.data)-len(page)
	spans := grow(&s.spans, n)
	for i := range spans {
		if at+4 > len(data) {
			return encoding.ErrTruncated
		}
		length := binary.LittleEndian.Uint32(data[at : at+4])
		spans[i] = vector.Span{Start: uint32(at + 4), Len: length}
		at += 4 + int(length)
	}
	if at > len(data) {
		return encoding.ErrTruncated
	}
	return nil
}

// appendMeasured reads all the lengths, and then all the bytes.
func (s *stored) appendMeasured(page []byte, n int) error {
	s.numbers = vector.Resize(s.numbers, n)
	rest, err := encoding.ReadDelta(s.numbers, page)
	if err != nil {
		return err
	}
	at, spans := uint64(len(s.data)-len(rest)), grow(&s.spans, n)
	for i, length := range s.numbers {
		spans[i] = vector.Span{Start: uint32(at), Len: uint32(length)}
		at += uint64(uint32(length))
	}
	if at > uint64(len(s.data)) {
		return encoding.ErrTruncated
	}
	return nil
}

// appendFrontCoded reads values that each begin with a part of the one before.
func (s *stored) appendFrontCoded(e *metadata.Element, page []byte, n int) error {
	shared := make([]int64, n)
	rest, err := encoding.ReadDelta(shared, page)
	if err == nil {
		err = s.appendMeasured(rest, n)
	}
	if err != nil {
		return err
	}
	spans := s.spans[len(s.spans)-n:]
	total, previous := uint64(len(s.data)), uint64(0)
	for i, suffix := range spans {
		if uint64(shared[i]) > previous {
			return encoding.ErrTruncated
		}
		previous = uint64(shared[i]) + uint64(suffix.Len)
		if total += previous; e.Type == format.FixedLenByteArray && previous != uint64(e.Length) {
			return encoding.ErrTruncated
		}
	}
	if total > maxChunkBytes {
		return errChunkTooLarge
	}
	start := 0
	for i, suffix := range spans {
		next := len(s.data)
		s.data = append(s.data, s.data[start:start+int(shared[i])]...)
		s.data = append(s.data, s.data[suffix.Start:suffix.Start+suffix.Len]...)
		spans[i], start = vector.Span{Start: uint32(next), Len: uint32(len(s.data) - next)}, next
	}
	return nil
}

// appendCoded adds copies of a dictionary's values.
func (s *stored) appendCoded(e *metadata.Element, dictionary *stored, codes []int32) error {
	if err := checkCodes(codes, dictionary.count); err != nil {
		return err
	}
	s.count += len(codes)
	switch {
	case e.Type == format.Float || e.Type == format.Double:
		vector.GatherSlice(grow(&s.floats, len(codes)), dictionary.floats, codes)
	case !isBytes(e):
		vector.GatherSlice(grow(&s.ints, len(codes)), dictionary.ints, codes)
	default:
		spans := grow(&s.spans, len(codes))
		vector.GatherSlice(spans, dictionary.spans, codes)
		if totalLength(spans)+int64(len(s.data)) > math.MaxInt32 {
			return errChunkTooLarge
		}
		for i, span := range spans {
			spans[i].Start = uint32(len(s.data))
			s.data = append(s.data, dictionary.data[span.Start:span.Start+span.Len]...)
		}
	}
	return nil
}

func totalLength(spans []vector.Span) (total int64) {
	for _, span := range spans {
		total += int64(span.Len)
	}
	return total
}
