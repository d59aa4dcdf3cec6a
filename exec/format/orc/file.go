// Package orc reads ORC files. Field numbers and kinds are those of the specification's orc_proto.proto.
package orc

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"

	"skep/exec/format/block"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Magic begins a file.
const Magic = "ORC"

// Limits on what is read. A column's streams in one stripe are decompressed whole.
const (
	maxStreamBytes = 1 << 30
	maxTypeDepth   = 50
	maxElements    = 32 << 20
)

var errMalformed = errors.New("its metadata is malformed")

// message is a protocol buffer's fields by number. Packed numbers stay bytes.
type message struct {
	numbers map[protowire.Number][]uint64
	bytes   map[protowire.Number][][]byte
}

func parseMessage(data []byte) (message, error) {
	m := message{map[protowire.Number][]uint64{}, map[protowire.Number][][]byte{}}
	for len(data) > 0 {
		id, kind, size := protowire.ConsumeTag(data)
		if size < 0 {
			return m, errMalformed
		}
		switch data = data[size:]; kind {
		case protowire.VarintType:
			var n uint64
			n, size = protowire.ConsumeVarint(data)
			m.numbers[id] = append(m.numbers[id], n)
		case protowire.BytesType:
			var value []byte
			value, size = protowire.ConsumeBytes(data)
			m.bytes[id] = append(m.bytes[id], value)
		default:
			size = protowire.ConsumeFieldValue(id, kind, data)
		}
		if size < 0 {
			return m, errMalformed
		}
		data = data[size:]
	}
	return m, nil
}

// number is zero if the field is missing, and small enough that a few can be added.
func (m message) number(id protowire.Number) int64 {
	if values := m.numbers[id]; values != nil {
		return int64(min(values[0], 1<<56))
	}
	return 0
}

func (m message) messages(id protowire.Number) (list []message, err error) {
	list = make([]message, len(m.bytes[id]))
	for i := 0; i < len(list) && err == nil; i++ {
		list[i], err = parseMessage(m.bytes[id][i])
	}
	return list, err
}

// File is an open file.
type File struct {
	r         io.ReaderAt
	size      int64
	codec     block.Codec
	blockSize int
	stripes   []message
	root      *node
	// julian says that days before 15 October 1582 are counted in the Julian calendar.
	julian bool
}

var codecs = map[int64]block.Codec{0: nil, 1: block.Deflate, 2: block.Snappy, 4: block.LZ4, 5: block.Zstd}

// Open reads a file's footer.
func Open(r io.ReaderAt, size int64) (*File, error) {
	f := &File{r: r, size: size}
	last, err := f.stream(nil, size-1, 1)
	if err != nil {
		return nil, err
	}
	end := size - 1 - int64(last[0])
	postscript, err := f.message(end, int64(last[0]))
	if err != nil || len(postscript.numbers[1]) == 0 {
		return nil, errors.New("it does not end with a postscript")
	}
	var known bool
	if f.codec, known = codecs[postscript.number(2)]; !known {
		return nil, sqlerr.Unsupported("ORC's LZO or Brotli compression")
	}
	f.blockSize = int(min(cmp.Or(postscript.number(3), 256<<10), block.MaxBytes))
	footer, err := f.message(end-postscript.number(1), postscript.number(1))
	if err != nil {
		return nil, err
	}
	const javaWriter, prolepticCalendar = 0, 2
	f.julian = footer.number(9) == javaWriter && footer.number(11) != prolepticCalendar
	if f.stripes, err = footer.messages(3); err != nil {
		return nil, err
	}
	var rows int64
	for _, stripe := range f.stripes {
		rows += stripe.number(5)
	}
	described, err := footer.messages(4)
	if err == nil {
		next := 0
		f.root, err = readType(described, &next, 0)
	}
	switch {
	case err != nil:
		return nil, err
	case rows != footer.number(6) || f.root.kind != kindStruct:
		return nil, errMalformed
	case footer.bytes[10] != nil:
		return nil, sqlerr.Unsupported("ORC encryption")
	case len(f.root.children) == 6 && f.root.typ.Fields[0].Name == "operation" && f.root.typ.Fields[5].Name == "row":
		return nil, sqlerr.Unsupported("a file of Hive's transactional tables").WithHint("In Hive, copy the table into an external one.")
	}
	return f, nil
}

// buffers holds the streams of stripes that have been read, since new memory costs as much as decoding does.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// stream reads and decompresses a range, into out if it fits. Its result has spare capacity, into which unpacking may read.
func (f *File) stream(out []byte, offset, length int64) ([]byte, error) {
	if offset < 0 || length > min(f.size-offset, maxStreamBytes) {
		return nil, errors.New("a part of it lies outside the file")
	}
	scratch := &out
	if f.codec != nil {
		scratch = buffers.Get().(*[]byte)
		defer buffers.Put(scratch)
	}
	*scratch = slices.Grow((*scratch)[:0], int(length)+padding)
	stored := (*scratch)[:length]
	if n, err := f.r.ReadAt(stored, offset); n < len(stored) {
		return nil, err
	}
	if f.codec == nil {
		return stored, nil
	}
	out = slices.Grow(out[:0], 2*int(length))
	for len(stored) > 0 {
		if len(stored) < 3 {
			return nil, errTruncated
		}
		header := int(stored[0]) | int(stored[1])<<8 | int(stored[2])<<16
		codec, end := f.codec, 3+header>>1
		if header&1 == 1 {
			codec = block.None
		}
		if end > len(stored) || len(out) > maxStreamBytes {
			return nil, errTruncated
		}
		var err error
		if out, err = codec(out, stored[3:end], f.blockSize); err != nil {
			return nil, err
		}
		stored = stored[end:]
	}
	return slices.Grow(out, padding), nil
}

func (f *File) message(offset, length int64) (message, error) {
	data, err := f.stream(nil, offset, length)
	if err != nil {
		return message{}, err
	}
	return parseMessage(data)
}

// Columns lists the columns with the types that the file gives them.
func (f *File) Columns() []types.Field { return f.root.typ.Fields }

// Stripe is a run of rows that is stored together.
type Stripe struct {
	// Middle is the offset by which it is dealt to a range of the file.
	Middle, Rows int64
	described    message
}

// Stripes lists those whose middles lie from start to end.
func (f *File) Stripes(start, end int64) (stripes []Stripe) {
	for _, described := range f.stripes {
		// One that claims to lie outside the file must still come to a reader, which reports it.
		if middle := min(described.number(1)+(described.number(2)+described.number(3))/2, f.size-1); middle >= start && middle < end {
			stripes = append(stripes, Stripe{middle, described.number(5), described})
		}
	}
	return stripes
}

// Read emits some columns of the Stripes from start to end. A column of text may come with a dictionary.
func (f *File) Read(start, end int64, columns []int, emit func(*vector.Batch) error) error {
	batch := &vector.Batch{}
	for _, c := range columns {
		batch.Columns = append(batch.Columns, vector.New(f.root.children[c].typ))
	}
	for _, stripe := range f.Stripes(start, end) {
		s, err := f.openStripe(stripe.described)
		readers := make([]columnReader, len(columns))
		for i := 0; i < len(columns) && err == nil; i++ {
			readers[i] = s.reader(f.root.children[columns[i]])
		}
		for left := stripe.Rows; left > 0 && err == nil; left -= int64(batch.Len) {
			batch.Len = int(min(left, vector.BatchSize))
			for i := 0; i < len(readers) && err == nil; i++ {
				if readers[i](batch.Columns[i], batch.Len, nil); s.err != nil {
					err = fmt.Errorf("column %q: %w", f.Columns()[columns[i]].Name, s.err)
				}
			}
			if err == nil {
				err = emit(batch)
			}
		}
		if err != nil {
			return err
		}
		for _, buffer := range s.borrowed {
			buffers.Put(buffer)
		}
	}
	return nil
}
