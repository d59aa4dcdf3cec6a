// Package text reads and writes Hive's delimited text files, and the CSV files of OpenCSVSerde.
package text

import (
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"

	"skep/exec/convert"
	"skep/exec/files"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

const (
	readBytes = 256 << 10
	// batchBytes ends a batch of long records early.
	batchBytes = 16 << 20
	// lineCountingBytes is how far into a file a split may start and still count the lines before it for a message.
	lineCountingBytes = 256 << 20
)

// decompressors are chosen by a file's extension.
var decompressors = map[string]func(io.Reader) (io.ReadCloser, error){
	".gz":      func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
	".bz2":     func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil },
	".deflate": zlib.NewReader,
	".zst": func(r io.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	},
}

func extension(ref files.Ref) string { return strings.ToLower(path.Ext(ref.Path)) }

// Splittable reports whether parts of a file can be scanned on their own. A CSV file's cannot, since only a reader
// that starts at the top knows whether a line break is inside quotes.
func Splittable(ref files.Ref, format files.TextFormat) bool {
	return decompressors[extension(ref)] == nil && !format.CSV && format.FooterLines == 0
}

// Scan emits the wanted columns of the records whose first bytes lie from start to end; of a file that cannot be split,
// the range that starts at zero has them all. A batch lasts until emit returns. The notices tell of values read as NULL.
func Scan(ctx context.Context, r io.ReaderAt, ref files.Ref, start, end int64, format files.TextFormat,
	columns []files.Column, wanted []int, emit func(*vector.Batch) error) (notices []string, err error) {
	if !Splittable(ref, format) {
		if start > 0 {
			return nil, nil
		}
		end = 1<<63 - 1
	}
	if err := Check(format); err != nil {
		return nil, err
	}
	s := newScanner(&watchedFile{ReaderAt: r}, ref, &format, columns, wanted)
	defer s.close()
	if err := s.seek(start); err != nil {
		return nil, s.explain(err)
	}
	for more := true; more; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if more, err = s.fillBatch(end); err != nil {
			return nil, s.explain(err)
		}
		if s.batch.Len > 0 {
			if err := emit(s.batch); err != nil {
				return nil, err
			}
		}
	}
	return s.notices(), nil
}

// watchedFile remembers a failure of the storage, so that it is not mistaken for damage.
type watchedFile struct {
	io.ReaderAt
	failure error
}

func (f *watchedFile) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := f.ReaderAt.ReadAt(buffer, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		f.failure = err
	}
	return n, err
}

// slot is a column of the file. Out is nil if the column is not wanted.
type slot struct {
	name           string
	out            *vector.Vector
	read, verbatim fieldReader

	refusals  int64
	firstLine int64
	firstText string
}

type heldRecord struct {
	text []byte
	line int64
}

type scanner struct {
	file         *watchedFile
	ref          files.Ref
	format       *files.TextFormat
	decompressor io.ReadCloser
	records      records
	// decoder is nil for UTF-8.
	decoder *encoding.Decoder
	// origin is the offset from which records counts lines; line is the current record's.
	origin, line int64
	// held are the latest records, which are the footer if no more come.
	held []heldRecord

	slots []slot
	// restSlot is the column that takes the rest of a line, or -1.
	restSlot int
	// filled has a vector for each wanted column; batch shows its finished rows.
	filled, batch *vector.Batch
}

func newScanner(file *watchedFile, ref files.Ref, format *files.TextFormat, columns []files.Column, wanted []int) *scanner {
	s := &scanner{file: file, ref: ref, format: format, restSlot: -1, filled: &vector.Batch{}}
	if set, _ := characterSet(format.Encoding); set != nil {
		s.decoder = set.NewDecoder()
	}
	if format.LastTakesRest {
		s.restSlot = len(columns) - 1
	}
	for _, c := range wanted {
		s.slots = append(s.slots, make([]slot, max(c+1-len(s.slots), 0))...)
	}
	for _, c := range wanted {
		column := &s.slots[c]
		if column.out == nil {
			readers := fieldReaders{format, func(text string, t types.Type) {
				if column.refusals++; column.refusals == 1 {
					column.firstLine, column.firstText = s.line, fmt.Sprintf("%q is not a valid %s", convert.Excerpt(text), t)
				}
			}}
			column.name, column.out = columns[c].Name, vector.New(columns[c].Type)
			column.read, column.verbatim = readers.nullable(columns[c].Type, 1), readers.present(columns[c].Type, 1)
			if format.CSV && format.Null == "" {
				column.read = column.verbatim
			}
		}
		s.filled.Columns = append(s.filled.Columns, column.out)
	}
	s.batch = vector.NewBatch(s.filled.Types())
	return s
}

func (s *scanner) close() {
	if s.decompressor != nil {
		s.decompressor.Close()
	}
}

func (s *scanner) readFrom(offset int64) {
	buffer := s.records.buffer
	if buffer == nil {
		buffer = make([]byte, min(readBytes, s.ref.Size+4096))
	}
	s.origin = offset
	s.records = records{source: io.NewSectionReader(s.file, offset, s.ref.Size-offset), format: s.format, buffer: buffer, offset: offset, line: 1}
}

// seek moves past the header to the first record that begins at start or later.
func (s *scanner) seek(start int64) error {
	s.readFrom(0)
	if open := decompressors[extension(s.ref)]; open != nil && s.ref.Size > 0 {
		stream, err := open(s.records.source)
		if err != nil {
			return err
		}
		s.decompressor, s.records.source = stream, stream
	}
	err := s.records.skipByteOrderMark()
	for n := 0; n < s.format.HeaderLines && err == nil; n++ {
		_, err = s.records.next()
	}
	if err == nil && s.records.offset < start {
		s.readFrom(start - 1)
		_, err = s.records.next()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (s *scanner) nextRecord() ([]byte, error) {
	for {
		s.line = s.records.line
		record, err := s.records.next()
		if err != nil || s.format.FooterLines == 0 {
			return record, err
		}
		if s.held = append(s.held, heldRecord{bytes.Clone(record), s.line}); len(s.held) > s.format.FooterLines {
			record, s.line, s.held = s.held[0].text, s.held[0].line, s.held[1:]
			return record, nil
		}
	}
}

func (s *scanner) fillBatch(end int64) (more bool, err error) {
	s.filled.Reset(vector.BatchSize)
	rows, limit := 0, min(end, s.records.offset+batchBytes)
	for more = true; more && rows < vector.BatchSize && s.records.offset < limit; {
		record, err := s.nextRecord()
		if s.decoder != nil && err == nil && len(record) > 0 {
			record, err = s.decoder.Bytes(record)
		}
		if more = err == nil; more {
			s.readRecord(record, rows)
			rows++
		} else if !errors.Is(err, io.EOF) {
			return false, err
		}
	}
	s.batch.Slice(s.filled, 0, rows)
	return more && s.records.offset < end, nil
}

func (s *scanner) readRecord(rest []byte, row int) {
	between, escape := separator(s.format, 0), s.format.Escape
	hasQuoting := s.format.CSV && len(s.slots) > 0 &&
		(bytes.IndexByte(rest, s.format.Quote) >= 0 || bytes.IndexByte(rest, escape) >= 0)
	if s.format.CSV {
		escape = 0
	}
	for c := range s.slots {
		column, field, quoted := &s.slots[c], rest, false
		switch {
		case rest == nil || c == s.restSlot:
		case hasQuoting:
			field, rest, quoted = cutCSV(rest, s.format)
		default:
			field, rest = cut(rest, between, escape)
		}
		switch {
		case column.out == nil:
		case field == nil:
			setNull(column.out, row)
		case quoted:
			column.verbatim(column.out, row, field)
		default:
			column.read(column.out, row, field)
		}
	}
}

// place names a line that was counted from s.origin.
func (s *scanner) place(line int64) string {
	if s.origin <= lineCountingBytes {
		before := make([]byte, readBytes)
		for offset := int64(0); offset < s.origin; offset += readBytes {
			n, _ := s.file.ReadAt(before[:min(readBytes, s.origin-offset)], offset)
			line += int64(bytes.Count(before[:n], []byte{'\n'}))
		}
		return fmt.Sprintf("line %d of %s", line, s.ref.Path)
	}
	return fmt.Sprintf("line %d after byte %d of %s", line, s.origin, s.ref.Path)
}

func (s *scanner) explain(err error) error {
	if s.file.failure != nil {
		return fmt.Errorf("reading %s: %w", s.ref.Path, s.file.failure)
	}
	if classed, ok := errors.AsType[*sqlerr.Error](err); ok {
		placed := *classed
		placed.Message = s.place(s.records.line) + ": " + placed.Message
		return &placed
	}
	return sqlerr.New(sqlerr.DataCorrupted, "file %s cannot be decompressed: %v", s.ref.Path, err)
}

func (s *scanner) notices() (notices []string) {
	for _, column := range s.slots {
		if column.refusals > 0 {
			notices = append(notices, fmt.Sprintf("column %s has %d bad value(s), read as NULL; the first is on %s: %s",
				column.name, column.refusals, s.place(column.firstLine), column.firstText))
		}
	}
	return notices
}
