// Package avro reads Avro's container files straight into vectors.
package avro

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"skep/exec/format/block"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Magic begins a file.
const Magic = "Obj\x01"

const (
	markerBytes = 16
	maxElements = 32 << 20
)

var errBlock = errors.New("a block is malformed or cut short")

// input is a block's values. After a fault it gives zeros.
type input struct {
	data   []byte
	failed bool
}

func (in *input) fail() { in.data, in.failed = nil, true }

func (in *input) take(n int64) []byte {
	if uint64(n) > uint64(len(in.data)) {
		in.fail()
		return nil
	}
	taken := in.data[:n]
	in.data = in.data[n:]
	return taken
}

func (in *input) long() int64 {
	n, size := binary.Varint(in.data)
	if size <= 0 {
		in.fail()
		return 0
	}
	in.data = in.data[size:]
	return n
}

func (in *input) fixed(size int64) uint64 {
	var word [8]byte
	copy(word[:], in.take(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (in *input) index(choices int) (int, bool) {
	n := in.long()
	if uint64(n) >= uint64(choices) {
		in.fail()
	}
	return int(n), !in.failed
}

// stream reads a file from an offset, and knows how far it has come.
type stream struct {
	*bufio.Reader
	section *io.SectionReader
	origin  int64
}

func (f *File) streamFrom(offset int64) stream {
	section := io.NewSectionReader(f.r, offset, f.size-offset)
	return stream{bufio.NewReaderSize(section, 64<<10), section, offset}
}

func (s stream) offset() int64 {
	read, _ := s.section.Seek(0, io.SeekCurrent) // it cannot fail
	return s.origin + read - int64(s.Buffered())
}

func (s stream) sized(buffer []byte) ([]byte, error) {
	size, err := binary.ReadVarint(s)
	if err != nil {
		return nil, errBlock
	}
	return block.Read(buffer, s, size)
}

// File is an open file.
type File struct {
	r          io.ReaderAt
	size       int64
	row        codec
	decompress block.Codec
	marker     []byte
	firstBlock int64
	// julian says that Spark or Hive counted days before 15 October 1582 in that calendar.
	julian bool
}

var codecs = map[string]block.Codec{
	"": block.None, "null": block.None, "deflate": block.Deflate, "snappy": checkedSnappy, "zstandard": block.Zstd, "bzip2": block.Bzip2,
}

func checkedSnappy(dst, src []byte, limit int) ([]byte, error) {
	if len(src) < 4 {
		return nil, errBlock
	}
	out, err := block.Snappy(dst, src[:len(src)-4], limit)
	if err == nil && crc32.ChecksumIEEE(out[len(dst):]) != binary.BigEndian.Uint32(src[len(src)-4:]) {
		err = errors.New("a block's checksum is wrong")
	}
	return out, err
}

// Open reads a file's header.
func Open(r io.ReaderAt, size int64) (*File, error) {
	f := &File{r: r, size: size}
	s := f.streamFrom(int64(len(Magic)))
	metadata, err := readMetadata(s)
	if err == nil {
		f.marker, err = block.Read(nil, s, markerBytes)
	}
	if err != nil {
		return nil, err
	}
	if f.firstBlock, f.decompress = s.offset(), codecs[metadata["avro.codec"]]; f.decompress == nil {
		return nil, sqlerr.Unsupported("the Avro codec " + metadata["avro.codec"])
	}
	f.julian = countedJulian(metadata)
	if f.row, err = (compiler{named: map[string]*codec{}}).compile([]byte(metadata["avro.schema"]), 0); err == nil && f.row.typ.Kind != types.KindStruct {
		err = sqlerr.Unsupported("an Avro file whose values are not records")
	}
	return f, err
}

func readMetadata(s stream) (map[string]string, error) {
	metadata := map[string]string{}
	for {
		count, err := binary.ReadVarint(s)
		if count < 0 {
			count = -count
			_, err = binary.ReadVarint(s)
		}
		if err != nil || count == 0 {
			return metadata, err
		}
		for range count {
			key, keyErr := s.sized(nil)
			value, err := s.sized(nil)
			if err = errors.Join(keyErr, err); err != nil {
				return nil, err
			}
			metadata[string(key)] = string(value)
		}
	}
}

// Columns lists the columns with the types that the file gives them.
func (f *File) Columns() []types.Field { return f.row.typ.Fields }

// seek finds the first block that begins at start or later: each follows a marker.
func (f *File) seek(start int64) (stream, error) {
	if start <= f.firstBlock {
		return f.streamFrom(f.firstBlock), nil
	}
	for s := f.streamFrom(start - markerBytes); ; {
		window, err := s.Peek(s.Size())
		skip := len(window) - markerBytes*vector.Bit(err == nil)
		at := bytes.Index(window, f.marker)
		if at >= 0 {
			skip = at + markerBytes
		}
		if _, _ = s.Discard(skip); at >= 0 || errors.Is(err, io.EOF) { // what has been peeked can be discarded
			return s, nil
		} else if err != nil {
			return s, err
		}
	}
}

// Read emits some columns of the blocks that begin from start to end.
func (f *File) Read(start, end int64, columns []int, emit func(*vector.Batch) error) error {
	s, err := f.seek(start)
	rows, shown := vector.New(f.row.typ), &vector.Batch{}
	for _, c := range columns {
		shown.Columns = append(shown.Columns, rows.Children[c])
	}
	var stored, values []byte
	for err == nil && s.offset() < min(end, f.size) {
		var count int64
		if count, err = binary.ReadVarint(s); err == nil {
			stored, err = s.sized(stored)
		}
		if marker, _ := block.Read(nil, s, markerBytes); err != nil || !bytes.Equal(marker, f.marker) {
			return errBlock
		}
		if values, err = f.decompress(values[:0], stored, block.MaxBytes); err != nil {
			return err
		}
		in := &input{data: values, failed: uint64(count) > uint64(len(values))}
		for ; count > 0 && !in.failed && err == nil; count -= int64(shown.Len) {
			shown.Len = int(min(count, vector.BatchSize))
			rows.Reset(shown.Len)
			for i := range shown.Len {
				f.row.read(in, rows, i)
			}
			if f.julian {
				leaveJulian(rows)
			}
			if !in.failed {
				err = emit(shown)
			}
		}
		if err == nil && (in.failed || len(in.data) > 0) {
			err = errBlock
		}
	}
	return err
}
