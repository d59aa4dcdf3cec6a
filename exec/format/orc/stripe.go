package orc

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"skep/exec/calendar"
	"skep/exec/vector"
	"skep/sql/types"
)

// The kinds of stream.
const (
	streamPresent    = 0
	streamData       = 1
	streamLength     = 2
	streamDictionary = 3
	streamSecondary  = 5
)

type streamKey struct{ column, kind int64 }

// stripe makes the readers of one stripe's columns. Their first fault is kept in err.
type stripe struct {
	*File
	places    map[streamKey][2]int64
	encodings []message
	zone      *time.Location
	borrowed  []*[]byte
	err       error
}

func (f *File) openStripe(described message) (*stripe, error) {
	offset := described.number(1)
	footer, err := f.message(offset+described.number(2)+described.number(3), described.number(4))
	if err != nil {
		return nil, err
	}
	s := &stripe{File: f, places: map[streamKey][2]int64{}}
	streams, err := footer.messages(1)
	if err != nil {
		return nil, err
	}
	for _, stream := range streams {
		s.places[streamKey{stream.number(2), stream.number(1)}] = [2]int64{offset, stream.number(3)}
		offset += stream.number(3)
	}
	if names := footer.bytes[3]; names != nil && len(names[0]) > 0 {
		var known bool
		if s.zone, known = calendar.Zone(string(names[0])); !known {
			return nil, errors.New("it was written in an unknown time zone")
		}
	}
	s.encodings, err = footer.messages(2)
	return s, err
}

// input is empty for a stream that is left out.
func (s *stripe) input(n *node, kind int64) *input {
	place := s.places[streamKey{int64(n.id), kind}]
	buffer := buffers.Get().(*[]byte)
	data, err := s.stream(*buffer, place[0], place[1])
	*buffer, s.borrowed, s.err = data, append(s.borrowed, buffer), cmp.Or(s.err, err)
	return &input{data, &s.err}
}

func (s *stripe) encoding(n *node) (dictionary, secondVersion bool) {
	if n.id >= len(s.encodings) {
		s.err = errMalformed
		return false, false
	}
	kind := s.encodings[n.id].number(1)
	return kind%2 == 1, kind >= 2
}

func (s *stripe) integers(n *node, kind int64, signed bool) *runs {
	r := &runs{input: *s.input(n, kind), signed: signed, next: nextIntegers1}
	if _, r.secondVersion = s.encoding(n); r.secondVersion {
		r.next = nextIntegers2
	}
	return r
}

// columnReader makes out the next rows. Those in which a parent is NULL have nothing stored.
type columnReader func(out *vector.Vector, rows int, parentNulls []bool)

// valueReader fills out, whose NULLs are marked, from so many stored values.
type valueReader func(out *vector.Vector, stored int)

func (s *stripe) reader(n *node) columnReader {
	var present *runs
	if s.places[streamKey{int64(n.id), streamPresent}][1] > 0 {
		present = &runs{input: *s.input(n, streamPresent), next: nextBits}
	}
	read := s.values(n)
	var flags []int64
	return func(out *vector.Vector, rows int, parentNulls []bool) {
		out.Reset(rows)
		out.Nulls = parentNulls
		stored := rows
		for _, null := range parentNulls {
			stored -= vector.Bit(null)
		}
		if present != nil {
			flags = vector.Resize(flags, stored)
			present.read(flags)
			nulls, next := out.WritableNulls(), 0
			for i, null := range nulls {
				if !null {
					nulls[i], stored, next = flags[next] == 0, stored-int(1-flags[next]), next+1
				}
			}
		}
		read(out, stored)
	}
}

// spread moves the first so many values to the rows that are not NULL.
func spread[T any](values []T, stored int, nulls []bool) {
	var zero T
	for i := len(nulls) - 1; i >= stored; i-- {
		if nulls[i] {
			values[i] = zero
		} else {
			stored--
			values[i] = values[stored]
		}
	}
}

// aligned reads one number for each row of out; under a NULL it is zero.
func (r *runs) aligned(buffer []int64, out *vector.Vector, stored int) []int64 {
	buffer = vector.Resize(buffer, out.Len)
	r.read(buffer[:stored])
	spread(buffer, stored, out.Nulls)
	return buffer
}

func (s *stripe) values(n *node) valueReader {
	switch n.kind {
	case kindFloat, kindDouble:
		return s.floats(n)
	case kindString, kindBinary, kindVarchar, kindChar:
		return s.strings(n)
	case kindDecimal:
		return s.decimals(n)
	case kindTimestamp, kindInstant:
		return s.timestamps(n)
	case kindList, kindMap, kindStruct:
		return s.nested(n)
	}
	data := s.integers(n, streamData, true)
	if next := map[int64]func(*runs) []int64{kindBoolean: nextBits, kindByte: nextBytes}[n.kind]; next != nil {
		data.next = next
	}
	return func(out *vector.Vector, stored int) {
		data.aligned(out.Ints, out, stored)
		for i := 0; n.kind == kindDate && s.julian && i < out.Len; i++ {
			out.Ints[i] = calendar.FromJulian(out.Ints[i])
		}
	}
}

func (s *stripe) floats(n *node) valueReader {
	data := s.input(n, streamData)
	return func(out *vector.Vector, stored int) {
		if n.kind == kindFloat {
			for i, bytes := 0, data.take(4*stored); i < len(bytes)/4; i++ {
				out.Floats[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(bytes[4*i:])))
			}
		} else {
			for i, bytes := 0, data.take(8*stored); i < len(bytes)/8; i++ {
				out.Floats[i] = math.Float64frombits(binary.LittleEndian.Uint64(bytes[8*i:]))
			}
		}
		spread(out.Floats, stored, out.Nulls)
	}
}

// layOut puts spans end to end, and gives their total, or -1 if that is past a limit.
func layOut(spans []vector.Span, lengths []int64, limit int) int {
	var total uint64
	for i, length := range lengths {
		spans[i] = vector.Span{Start: uint32(total), Len: uint32(length)}
		total += min(uint64(length), math.MaxUint32)
	}
	if total > uint64(limit) {
		clear(spans)
		return -1
	}
	return int(total)
}

func (s *stripe) strings(n *node) valueReader {
	lengths := s.integers(n, streamLength, false)
	var numbers []int64
	if dictionary, _ := s.encoding(n); !dictionary {
		data := s.input(n, streamData)
		return func(out *vector.Vector, stored int) {
			numbers = lengths.aligned(numbers, out, stored)
			out.Data = data.take(layOut(out.Spans, numbers, len(data.data)))
		}
	}
	// A dictionary's entries differ, so at most one is empty.
	data, codes := s.input(n, streamDictionary), s.integers(n, streamData, false)
	numbers = make([]int64, min(s.encodings[n.id].number(2), int64(len(data.data))+1))
	lengths.read(numbers)
	entries := make([]vector.Span, max(len(numbers), 1))
	text := data.take(layOut(entries, numbers, len(data.data)))
	if len(entries) <= maxSharedEntries && slices.Contains(s.root.children, n) {
		return s.coded(codes, &vector.Vector{Type: n.typ, Len: len(entries), Spans: entries, Data: slices.Clone(text)})
	}
	return func(out *vector.Vector, stored int) {
		numbers, out.Data = codes.aligned(numbers, out, stored), text
		for i, code := range numbers {
			if uint64(code) >= uint64(len(entries)) {
				codes.fail()
				return
			}
			out.Spans[i] = entries[code]
		}
	}
}

// maxSharedEntries keeps a dictionary, which each stripe copies and each operator works through, smaller than a batch.
const maxSharedEntries = vector.BatchSize / 2

func (s *stripe) coded(codes *runs, dictionary *vector.Vector) valueReader {
	var numbers []int64
	var nulls []bool
	return func(out *vector.Vector, stored int) {
		numbers, nulls = codes.aligned(numbers, out, stored), append(nulls[:0], out.Nulls...)
		narrow, largest := out.ResetCodes(out.Len, dictionary)[:len(numbers)], uint64(0)
		for i, code := range numbers {
			narrow[i], largest = int32(code), max(largest, uint64(code))
		}
		if largest >= uint64(dictionary.Len) {
			clear(narrow)
			codes.fail()
		}
		if stored < out.Len {
			out.Nulls = nulls
		}
	}
}

func (s *stripe) decimals(n *node) valueReader {
	data, scales := s.input(n, streamData), s.integers(n, streamSecondary, true)
	var numbers []int64
	return func(out *vector.Vector, stored int) {
		if scales.skipRepeats(int64(n.typ.Scale), stored) {
			if data.shortVarints(out.Ints[:stored]) {
				spread(out.Ints, stored, out.Nulls)
				return
			}
			numbers = append(numbers[:0], slices.Repeat([]int64{int64(n.typ.Scale)}, out.Len)...)
		} else {
			numbers = scales.aligned(numbers, out, stored)
		}
		if !slices.ContainsFunc(numbers, func(scale int64) bool { return scale != int64(n.typ.Scale) }) && out.Nulls == nil && data.shortVarints(out.Ints) {
			return
		}
		for i, scale := range numbers {
			if out.IsNull(i) {
				continue
			}
			digits, fits := data.wideVarint(), true
			if scale != int64(n.typ.Scale) {
				digits, fits = digits.Shift(int(n.typ.Scale) - int(int32(scale)))
			}
			if out.SetWide(i, digits); !fits {
				data.fail()
			}
		}
	}
}

// timestamps are seconds since 2015 began in the writer's zone, and nanoseconds without their trailing zeros.
func (s *stripe) timestamps(n *node) valueReader {
	seconds, fractions, zone := s.integers(n, streamData, true), s.integers(n, streamSecondary, false), s.zone
	if n.kind == kindInstant {
		zone = nil
	}
	epoch := calendar.Instant(calendar.Date(2015, 1, 1)*calendar.Day, zone)
	var numbers []int64
	return func(out *vector.Vector, stored int) {
		seconds.aligned(out.Ints, out, stored)
		numbers = fractions.aligned(numbers, out, stored)
		for i, fraction := range numbers {
			nanos, instant := fraction>>3, epoch+out.Ints[i]*calendar.Second
			if zeros := int(fraction & 7); zeros != 0 {
				nanos *= types.NarrowPow10(zeros + 1)
			}
			// Writers round the seconds of a time before 1970 up, if it has a millisecond or more.
			if instant < 0 && nanos >= 1e6 {
				instant -= calendar.Second
			}
			wall := calendar.WallClock(instant+calendar.FloorDiv(nanos, 1000), zone)
			if out.Ints[i] = wall; s.julian {
				out.Ints[i] = calendar.TimestampFromJulian(wall)
			}
		}
	}
}

func (s *stripe) nested(n *node) valueReader {
	var children []columnReader
	for _, child := range n.children {
		children = append(children, s.reader(child))
	}
	lengths := s.integers(n, streamLength, false)
	var numbers []int64
	return func(out *vector.Vector, stored int) {
		rows, nulls := out.Len, out.Nulls
		if n.kind != kindStruct {
			numbers = lengths.aligned(numbers, out, stored)
			if rows, nulls = layOut(out.Spans, numbers, maxElements), nil; rows < 0 {
				lengths.fail()
				return
			}
		}
		for c, read := range children {
			read(out.Children[c], rows, nulls)
		}
	}
}
