// Package text reads and writes files of lines: Hive's delimited text, CSV, JSON and the lines of RegexSerDe.
package text

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"

	"skep/exec/files"
	"skep/exec/vector"
	"skep/sql/sqlerr"
)

const (
	readBytes = 256 << 10
	// batchBytes ends a batch of long records early.
	batchBytes = 16 << 20
	// lineCountingBytes is how far into a file a split may start and still count the lines before it for a notice.
	lineCountingBytes = 256 << 20
)

var errSplitInQuotes = sqlerr.New(sqlerr.BadFileFormat, "a quoted line break lies where the file was cut to be read in parallel").
	WithHint("Give the option parallel => false.")

// Splittable reports whether parts of a file can be scanned on their own. Only a reader that starts at the top of a CSV
// file knows whether a line break is inside quotes, so one is split only if a sample of it had none, and Scan fails
// if that turns out to matter.
func Splittable(ref files.Ref, format files.TextFormat) bool {
	if checked := format.Checked; checked != nil {
		return checked.Codec == "" && !checked.Serial && checked.Rejects != files.RejectsOnly && format.Encoding == "" && format.FooterLines == 0
	}
	return decompressors[codecOf(ref, &format)] == nil && !format.CSV && format.FooterLines == 0
}

// Scan emits the wanted columns of the records whose first bytes lie from start to end; of a file that cannot be split,
// the range that starts at zero has them all. A batch lasts until emit returns. The notices tell of what was not read.
func Scan(ctx context.Context, r io.ReaderAt, ref files.Ref, start, end int64, format files.TextFormat,
	columns []files.Column, wanted []int, emit func(*vector.Batch) error) (notices []string, err error) {
	if !Splittable(ref, format) {
		if start > 0 {
			return nil, nil
		}
		end = 1<<63 - 1
	}
	s := &scanner{Reader: NewReader(r, ref, &format)}
	defer s.Close()
	if s.rows, err = newRowReader(&format, columns, wanted, &s.line, ref.Path); err != nil {
		return nil, err
	}
	if set, _ := characterSet(format.Encoding); set != nil && format.Checked == nil {
		s.decoder = set.NewDecoder()
	}
	if err := s.SeekRecord(start); err != nil {
		return nil, s.Explain(err)
	}
	for more := true; more; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if more, err = s.fillBatch(end); err != nil {
			return nil, s.Explain(err)
		}
		if batch := s.rows.finish(); batch.Len > 0 {
			if err := emit(batch); err != nil {
				return nil, err
			}
		}
	}
	if format.Checked != nil && start == 0 {
		notices = format.Checked.Notes
	}
	return append(notices[:len(notices):len(notices)], s.rows.notices(func(line int64) string { return s.place(line, lineCountingBytes) })...), nil
}

// rowReader turns records into a batch.
type rowReader interface {
	start()
	read(record []byte) error
	finish() *vector.Batch
	notices(place func(line int64) string) []string
}

// newRowReader takes a pointer to the number of the line in hand.
func newRowReader(format *files.TextFormat, columns []files.Column, wanted []int, line *int64, path string) (rowReader, error) {
	if err := Check(*format); err != nil {
		return nil, err
	}
	if format.Checked != nil {
		return newCheckedReader(format, wanted, line, path), nil
	}
	return newSerDe(format, columns, wanted, line), nil
}

type heldRecord struct {
	text []byte
	line int64
}

type scanner struct {
	*Reader
	rows rowReader
	// decoder is nil for UTF-8.
	decoder *encoding.Decoder
	// held are the latest records, which are the footer if no more come.
	held []heldRecord
}

func (s *scanner) nextRecord() ([]byte, error) {
	for {
		record, err := s.Next()
		if err != nil || s.format.FooterLines == 0 {
			return record, err
		}
		if s.format.Checked != nil && isBlank(record, s.format) {
			continue
		}
		if s.held = append(s.held, heldRecord{bytes.Clone(record), s.line}); len(s.held) > s.format.FooterLines {
			record, s.line, s.held = s.held[0].text, s.held[0].line, s.held[1:]
			return record, nil
		}
	}
}

func (s *scanner) fillBatch(end int64) (more bool, err error) {
	s.rows.start()
	limit := min(end, s.records.offset+batchBytes)
	for count := 0; count < vector.BatchSize && s.records.offset < limit; count++ {
		offset := s.records.offset
		record, err := s.nextRecord()
		if errors.Is(err, io.EOF) {
			return false, nil
		}
		if s.decoder != nil && err == nil && len(record) > 0 {
			record, err = s.decoder.Bytes(record)
		}
		if err == nil && s.records.offset > end && bytes.IndexByte(record[min(end-1-offset, int64(len(record))):], s.records.newline()) >= 0 {
			err = errSplitInQuotes
		}
		if err == nil {
			err = s.rows.read(record)
		}
		if err != nil {
			return false, err
		}
	}
	return s.records.offset < end, nil
}

// ScanValues is Scan for records that another format has cut out. Next gives io.EOF after the last.
func ScanValues(next func() ([]byte, error), path string, format files.TextFormat,
	columns []files.Column, wanted []int, emit func(*vector.Batch) error) (notices []string, err error) {
	var number int64
	rows, err := newRowReader(&format, columns, wanted, &number, path)
	for err == nil {
		rows.start()
		for count, size := 0, 0; count < vector.BatchSize && size < batchBytes && err == nil; count++ {
			var record []byte
			if record, err = next(); err == nil {
				number, size = number+1, size+len(record)
				err = rows.read(record)
			}
		}
		if batch := rows.finish(); batch.Len > 0 && (err == nil || errors.Is(err, io.EOF)) {
			err = cmp.Or(emit(batch), err)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return rows.notices(func(number int64) string { return fmt.Sprintf("record %d of %s", number, path) }), nil
}
